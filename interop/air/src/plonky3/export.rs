//! A Plonky3 AIR as a graph.

use p3_air::Air;
use p3_air::symbolic::{AirLayout, BaseLeaf, SymbolicExpr, SymbolicExpression};
use p3_field::PrimeField;
use p3_lookup::{Count, InteractionSymbolicBuilder};

use super::flatten::Flattener;
use super::{bus_from_name, canonical, decimal};
use crate::error::require;
use crate::{Branch, Bus, Direction, Error, Graph, Lookup};

/// The constraints and lookups of `air`, as Plonky3's symbolic builder records them.
///
/// The values of preprocessed columns are not part of a graph.
pub fn export<F, A>(name: &str, air: &A) -> Result<Graph, Error>
where
    F: PrimeField,
    A: Air<InteractionSymbolicBuilder<F>>,
{
    // Declared first, so that it is dropped after the builder.
    let mut flattener = Flattener::new();
    let builder = InteractionSymbolicBuilder::from_air(air, AirLayout::from_air(air));

    let mut graph = Graph::new(name, air.width());
    graph.modulus = Some(decimal(F::order()));
    graph.fixed_width = air.preprocessed_width();
    graph.num_public = air.num_public_values();
    graph.next_columns = air.main_next_row_columns();
    graph.fixed_next_columns = air.preprocessed_next_row_columns();
    graph.degree_hint = air.max_constraint_degree();
    for period in air.periodic_columns().iter() {
        graph.periodic.push(period.iter().map(canonical).collect());
    }
    for constraint in builder.base_constraints() {
        graph.constraints.push(flattener.flatten(&constraint)?);
    }
    graph.lookups = lookups(&mut flattener, &builder)?;
    graph.nodes = flattener.take_nodes();

    // Dropping any of these silently would export a weaker AIR.
    require!(
        builder.extension_constraints().is_empty(),
        Unsupported,
        "it has extension-field constraints"
    );
    require!(
        builder.indexed_reads().is_empty() && builder.indexed_tables().is_empty(),
        Unsupported,
        "it has indexed lookups"
    );
    require!(
        air.public_boundary_io().is_empty(),
        Unsupported,
        "it binds public values outside its constraints"
    );
    require!(
        !air.assumes_boolean_trace(),
        Unsupported,
        "it assumes a boolean trace"
    );
    graph.validate()?;
    Ok(graph)
}

/// In the order in which Plonky3 gives them columns: local, plain, exclusive.
fn lookups<F: PrimeField>(
    flattener: &mut Flattener<F>,
    builder: &InteractionSymbolicBuilder<F>,
) -> Result<Vec<Lookup>, Error> {
    let mut lookups = Vec::new();
    for (number, interaction) in (0..).zip(builder.local_interactions()) {
        for (values, count) in &interaction.tuples {
            let tuple = lookup(flattener, Bus::Number(number), values, count.clone())?;
            lookups.push(Lookup {
                local: true,
                ..tuple
            });
        }
    }
    for interaction in builder.global_interactions() {
        let count = Count::bounded(interaction.count.clone(), interaction.count_weight);
        let bus = bus_from_name(&interaction.bus_name);
        lookups.push(lookup(flattener, bus, &interaction.fields, count)?);
    }
    for (group, interaction) in builder.exclusive_interactions().iter().enumerate() {
        for branch in &interaction.branches {
            let count = Count::bounded(branch.count.clone(), branch.count_weight);
            let bus = bus_from_name(&interaction.bus_name);
            let tuple = lookup(flattener, bus, &branch.fields, count)?;
            let flag = flattener.flatten(&branch.flag)?;
            lookups.push(Lookup {
                exclusive: Some(Branch { group, flag }),
                ..tuple
            });
        }
    }
    Ok(lookups)
}

fn lookup<F: PrimeField>(
    flattener: &mut Flattener<F>,
    bus: Bus,
    values: &[SymbolicExpression<F>],
    count: Count<SymbolicExpression<F>>,
) -> Result<Lookup, Error> {
    let (count, bound) = count.into_parts();
    let (kind, multiplicity) = split_sign(count);
    let values = values
        .iter()
        .map(|value| flattener.flatten(value))
        .collect::<Result<_, _>>()?;
    let mut lookup = Lookup::new(kind, bus, values, flattener.flatten(&multiplicity)?);
    if bound != lookup.bound_or_default() {
        lookup.bound = Some(bound);
    }
    Ok(lookup)
}

/// Plonky3 has no receives, only negated counts, and it folds the negation of a constant.
fn split_sign<F: PrimeField>(count: SymbolicExpression<F>) -> (Direction, SymbolicExpression<F>) {
    match count {
        SymbolicExpr::Neg { x, .. } => (Direction::Receive, (*x).clone()),
        SymbolicExpr::Leaf(BaseLeaf::Constant(value))
            if (-value).as_canonical_biguint() < value.as_canonical_biguint() =>
        {
            (Direction::Receive, -count)
        }
        _ => (Direction::Send, count),
    }
}
