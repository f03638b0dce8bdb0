//! A graph as an SP1 chip.

use std::mem::MaybeUninit;

use slop_air::{Air, BaseAir, PairBuilder};
use slop_algebra::AbstractField;
use slop_matrix::Matrix;
use slop_matrix::dense::RowMajorMatrix;
use sp1_hypercube::air::{AirInteraction, InteractionScope, MachineAir, SP1AirBuilder};
use sp1_hypercube::{InteractionKind, MAX_CONSTRAINT_DEGREE, PROOF_MAX_NUM_PVS};
use sp1_primitives::SP1Field;

use super::{FixedTables, Traces, modulus};
use crate::error::require;
use crate::{Bus, Decimal, Direction, Error, Graph, Leaf, Lookup, Node, NodeId, evaluate};

/// A graph as a `MachineAir`, ready for `Chip::new`. Its tables come from [`Traces`] and
/// [`FixedTables`], under its name.
#[derive(Debug, Clone)]
pub struct LoadedChip {
    name: &'static str,
    width: usize,
    fixed_width: usize,
    nodes: Vec<Node<SP1Field>>,
    constraints: Vec<NodeId>,
    lookups: Vec<(InteractionKind, Lookup)>,
}

impl LoadedChip {
    /// Refuses what SP1 cannot prove. Leaks the name, because SP1 wants a `&'static str`.
    pub fn new(graph: &Graph) -> Result<Self, Error> {
        graph.validate()?;
        graph.check_modulus(&modulus())?;
        check_expressible(graph)?;
        let reduce = |value: &Decimal| value.reduce(SP1Field::from_canonical_u8);
        let with_kind = |lookup: &Lookup| Ok((interaction_kind(&lookup.bus)?, lookup.clone()));
        Ok(Self {
            lookups: graph
                .lookups
                .iter()
                .map(with_kind)
                .collect::<Result<_, Error>>()?,
            name: graph.name.clone().leak(),
            width: graph.width,
            fixed_width: graph.fixed_width,
            nodes: graph
                .nodes
                .iter()
                .map(|node| node.map_constant(reduce))
                .collect(),
            constraints: graph.constraints.clone(),
        })
    }

    fn copy_table(
        &self,
        table: Option<&RowMajorMatrix<SP1Field>>,
        out: &mut [MaybeUninit<SP1Field>],
    ) {
        let table = table.unwrap_or_else(|| panic!("there is no table for {}", self.name));
        out[..table.values.len()].write_copy_of_slice(&table.values);
    }

    /// SP1 trusts height times width cells to be written, so the width must be the declared one.
    fn height(&self, table: &RowMajorMatrix<SP1Field>, width: usize) -> usize {
        assert_eq!(
            table.width(),
            width,
            "a table for {} has the wrong width",
            self.name
        );
        table.height()
    }
}

fn interaction_kind(bus: &Bus) -> Result<InteractionKind, Error> {
    InteractionKind::all_kinds()
        .into_iter()
        .find(|&kind| *bus == Bus::Number(kind as u64))
        .ok_or_else(|| {
            Error::Unsupported(format!(
                "bus {bus} is not the number of an SP1 InteractionKind"
            ))
        })
}

/// SP1 panics on most of these, and reads public values in a lookup as zero.
fn check_expressible(graph: &Graph) -> Result<(), Error> {
    require!(
        graph.num_public <= PROOF_MAX_NUM_PVS,
        Unsupported,
        "SP1 allows at most {PROOF_MAX_NUM_PVS} public values"
    );
    let mut degrees: Vec<usize> = Vec::new();
    let mut reads_public: Vec<bool> = Vec::new();
    for (id, node) in graph.nodes.iter().enumerate() {
        degrees.push(match *node {
            Node::Leaf(Leaf::Row(_) | Leaf::Fixed(_)) => 1,
            Node::Leaf(Leaf::Public(_) | Leaf::Constant(_)) => 0,
            Node::Leaf(_) => {
                return Err(Error::Unsupported(format!(
                    "node {id} reads the next row, a selector or a periodic column, and SP1 has none"
                )));
            }
            Node::Add(x, y) | Node::Subtract(x, y) => degrees[x].max(degrees[y]),
            Node::Multiply(x, y) => degrees[x].saturating_add(degrees[y]),
            Node::Negate(x) => degrees[x],
        });
        let is_public = matches!(node, Node::Leaf(Leaf::Public(_)));
        reads_public.push(is_public || node.operands().any(|operand| reads_public[operand]));
    }

    let degree = graph
        .constraints
        .iter()
        .map(|&id| degrees[id])
        .max()
        .unwrap_or(0);
    require!(
        degree <= MAX_CONSTRAINT_DEGREE,
        Unsupported,
        "its degree is {degree}, and SP1 allows {MAX_CONSTRAINT_DEGREE}"
    );
    require!(
        degree > 0 || !graph.lookups.is_empty(),
        Unsupported,
        "it constrains no column"
    );
    for (index, lookup) in graph.lookups.iter().enumerate() {
        require!(
            !lookup.local && lookup.exclusive.is_none(),
            Unsupported,
            "lookup {index} is local or exclusive, and SP1 has neither"
        );
        require!(
            lookup
                .roots()
                .all(|id| degrees[id] <= 1 && !reads_public[id]),
            Unsupported,
            "lookup {index} is not an affine function of the columns"
        );
    }
    Ok(())
}

impl BaseAir<SP1Field> for LoadedChip {
    fn width(&self) -> usize {
        self.width
    }
}

impl<AB: SP1AirBuilder<F = SP1Field> + PairBuilder> Air<AB> for LoadedChip {
    fn eval(&self, builder: &mut AB) {
        let (main, fixed) = (builder.main(), builder.preprocessed());
        let values = evaluate(&self.nodes, |leaf| -> AB::Expr {
            match *leaf {
                Leaf::Row(column) => main.get(0, column).into(),
                Leaf::Fixed(column) => fixed.get(0, column).into(),
                Leaf::Public(index) => builder.public_values()[index].into(),
                Leaf::Constant(value) => value.into(),
                _ => unreachable!("LoadedChip::new refuses every other leaf"),
            }
        });
        for &constraint in &self.constraints {
            builder.assert_zero(values[constraint].clone());
        }
        for (kind, lookup) in &self.lookups {
            let tuple = lookup.values.iter().map(|&id| values[id].clone()).collect();
            let message = AirInteraction::new(tuple, values[lookup.multiplicity].clone(), *kind);
            match lookup.kind {
                Direction::Send => builder.send(message, InteractionScope::Local),
                Direction::Receive => builder.receive(message, InteractionScope::Local),
            }
        }
    }
}

impl MachineAir<SP1Field> for LoadedChip {
    type Record = Traces;
    type Program = FixedTables;

    fn name(&self) -> &'static str {
        self.name
    }

    fn included(&self, traces: &Traces) -> bool {
        traces.tables.contains_key(self.name)
    }

    fn num_rows(&self, traces: &Traces) -> Option<usize> {
        Some(self.height(traces.tables.get(self.name)?, self.width))
    }

    // The traces are complete, so no chip adds events for another.
    fn generate_dependencies(&self, _: &Traces, _: &mut Traces) {}

    fn generate_trace_into(
        &self,
        traces: &Traces,
        _: &mut Traces,
        out: &mut [MaybeUninit<SP1Field>],
    ) {
        self.copy_table(traces.tables.get(self.name), out);
    }

    fn preprocessed_width(&self) -> usize {
        self.fixed_width
    }

    fn preprocessed_num_rows(&self, fixed: &FixedTables) -> Option<usize> {
        Some(self.height(fixed.tables.get(self.name)?, self.fixed_width))
    }

    fn generate_preprocessed_trace_into(
        &self,
        fixed: &FixedTables,
        out: &mut [MaybeUninit<SP1Field>],
    ) {
        self.copy_table(fixed.tables.get(self.name), out);
    }
}
