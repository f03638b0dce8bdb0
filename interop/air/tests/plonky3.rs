//! Plonky3 AIRs through JSON and back.

#![cfg(feature = "plonky3")]

use std::borrow::Cow;

use jaxfield_air::plonky3::{LoadedAir, LoadedLookupAir, export};
use jaxfield_air::{Bus, Direction, Graph, Node};
use p3_air::{Air, AirBuilder, BaseAir, ExtensionBuilder, WindowAccess, check_all_constraints};
use p3_field::PrimeCharacteristicRing;
use p3_koala_bear::KoalaBear as F;
use p3_lookup::{
    Count, IndexedLookupBuilder, InteractionBuilder, InteractionSymbolicBuilder, LookupBus,
    Lookups, PermutationCheckBus,
};
use p3_matrix::dense::RowMajorMatrix;

/// Column 0 starts at the first public value, and each step adds a periodic value and the growth of
/// the fixed column. It ends at the second public value.
struct Steps;

impl BaseAir<F> for Steps {
    fn width(&self) -> usize {
        2
    }

    fn preprocessed_width(&self) -> usize {
        1
    }

    fn num_public_values(&self) -> usize {
        2
    }

    fn num_periodic_columns(&self) -> usize {
        1
    }

    fn periodic_columns(&self) -> Cow<'_, [Vec<F>]> {
        vec![vec![F::TWO, F::NEG_ONE]].into()
    }

    fn main_next_row_columns(&self) -> Vec<usize> {
        vec![0]
    }

    fn max_constraint_degree(&self) -> Option<usize> {
        Some(2)
    }
}

impl<AB: AirBuilder<F = F>> Air<AB> for Steps {
    fn eval(&self, builder: &mut AB) {
        let (main, fixed) = (builder.main(), builder.preprocessed().clone());
        let (value, next) = (main.current_slice()[0], main.next_slice()[0]);
        let step =
            fixed.next_slice()[0] - fixed.current_slice()[0] + builder.periodic_values()[0].into();
        let (start, end) = (builder.public_values()[0], builder.public_values()[1]);
        builder.when_first_row().assert_eq(value, start);
        builder.when_transition().assert_zero(-step + next - value);
        builder.when_last_row().assert_eq(value, end);
    }
}

type Builder = InteractionSymbolicBuilder<F>;

/// An AIR of three columns, written as a function.
struct Scripted(fn(&mut Builder, [<Builder as AirBuilder>::Expr; 3]));

impl BaseAir<F> for Scripted {
    fn width(&self) -> usize {
        3
    }
}

impl Air<Builder> for Scripted {
    fn eval(&self, builder: &mut Builder) {
        let main = builder.main();
        self.0(
            builder,
            std::array::from_fn(|column| main.current_slice()[column].into()),
        );
    }
}

const EVERY_LOOKUP: Scripted = Scripted(|builder, [a, b, c]| {
    let (table, wires) = (LookupBus::new("table"), PermutationCheckBus::new("7"));
    table.lookup_key_exclusive(
        builder,
        [(a.clone(), vec![b.clone()]), (b.clone(), vec![c.clone()])],
    );
    table.lookup_key(
        builder,
        [a.clone() * b.clone()],
        Count::bounded(c.clone(), 5),
    );
    table.table_entry(builder, [b.clone()], c.clone());
    wires.receive(builder, [a.clone(), c.clone()], 2);
    builder.push_local_interaction([(vec![a], 1.into()), (vec![b], Count::provided(-c))]);
});

fn through_json(air: &impl Air<Builder>) -> Graph {
    Graph::from_json(&export("test", air).unwrap().to_json()).unwrap()
}

fn table(values: &[u32], width: usize) -> RowMajorMatrix<F> {
    RowMajorMatrix::new(values.iter().copied().map(F::from_u32).collect(), width)
}

#[test]
fn a_loaded_air_exports_the_graph_it_came_from() {
    let graph = through_json(&Steps);
    assert_eq!(
        (&graph.next_columns, &graph.fixed_next_columns),
        (&vec![0], &vec![0])
    );
    assert_eq!(graph.degree_hint, Some(2));
    assert_eq!(through_json(&LoadedAir::new(&graph).unwrap()), graph);
}

#[test]
fn plonky3_accepts_a_true_trace_and_finds_the_broken_row_of_a_false_one() {
    let air = LoadedAir::new(&through_json(&Steps)).unwrap();
    let air = air.with_fixed(table(&[0, 10, 30, 60], 1)).unwrap();
    let broken_rows = |trace: [u32; 4], public: [u32; 2]| -> Vec<usize> {
        let trace = table(trace.map(|value| [value, 0]).as_flattened(), 2);
        let report = check_all_constraints(&air, &trace, &public.map(F::from_u32), None);
        report.failures.iter().map(|failure| failure.row).collect()
    };
    assert!(broken_rows([5, 17, 36, 68], [5, 68]).is_empty());
    assert_eq!(broken_rows([5, 17, 36, 68], [6, 69]), [0, 3]);
    assert_eq!(broken_rows([5, 17, 37, 69], [5, 69]), [1]);
}

#[test]
fn lookups_keep_their_columns_signs_and_bounds() {
    let graph = through_json(&EVERY_LOOKUP);
    let summary = |lookup: &jaxfield_air::Lookup| (lookup.kind, lookup.bound_or_default());
    let (send, receive) = (Direction::Send, Direction::Receive);
    assert_eq!(
        graph.lookups.iter().map(summary).collect::<Vec<_>>(),
        [
            (send, 1),
            (receive, 0),
            (send, 5),
            (receive, 0),
            (receive, 2),
            (send, 1),
            (send, 1)
        ]
    );
    assert_eq!(graph.lookups[4].bus, Bus::Number(7));

    let loaded = LoadedLookupAir::<F>::new(&graph).unwrap();
    assert_eq!(
        format!("{:?}", Lookups::<F>::from_air::<F, _>(&loaded)),
        format!("{:?}", Lookups::<F>::from_air::<F, _>(&EVERY_LOOKUP))
    );
}

#[test]
fn equal_subexpressions_become_one_node() {
    let graph = through_json(&Scripted(|builder, [a, b, _]| {
        builder.assert_zero((a.clone() + b.clone()) * (a + b));
    }));
    assert_eq!(graph.nodes[2..], [Node::Add(0, 1), Node::Multiply(2, 2)]);
}

#[test]
fn a_deep_graph_neither_overflows_the_stack_nor_unfolds() {
    const DEPTH: usize = 100_000;
    let graph = through_json(&Scripted(|builder, [a, ..]| {
        builder.assert_zero((0..DEPTH).fold(a, |sum, _| sum.clone() + sum));
    }));
    assert_eq!(graph.nodes.len(), DEPTH + 1);
    assert_eq!(through_json(&LoadedAir::new(&graph).unwrap()), graph);
}

#[test]
fn what_the_format_cannot_hold_is_refused() {
    let refusal = |air: Scripted| export("test", &air).unwrap_err().to_string();
    let extension = Scripted(|builder, [a, ..]| builder.assert_zero_ext(a));
    assert!(refusal(extension).contains("extension-field constraints"));
    let indexed = Scripted(|builder, _| builder.push_indexed_read("table", 0, [1]));
    assert!(refusal(indexed).contains("indexed lookups"));
}

#[test]
fn what_plonky3_would_misread_is_refused() {
    let graph = through_json(&EVERY_LOOKUP);
    assert!(
        LoadedAir::<F>::new(&graph)
            .unwrap_err()
            .to_string()
            .contains("it has lookups")
    );
    let loaded = LoadedLookupAir::<F>::new(&graph).unwrap();
    assert!(
        loaded
            .with_fixed(table(&[1], 1))
            .unwrap_err()
            .to_string()
            .contains("0 fixed columns")
    );

    let refusal = |change: fn(&mut Graph)| {
        let mut graph = graph.clone();
        change(&mut graph);
        LoadedLookupAir::<F>::new(&graph).unwrap_err().to_string()
    };
    assert!(refusal(|graph| graph.modulus = Some(7.into())).contains("its modulus is 7"));
    assert!(refusal(|graph| graph.constraints.push(99)).contains("reads node 99"));
    assert!(refusal(|graph| graph.lookups[2].values.push(0)).contains("tuples of 2 and of 1"));
    assert!(refusal(|graph| graph.lookups[2].bus = Bus::Name("7".into())).contains("cannot tell"));
}
