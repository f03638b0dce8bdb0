//! An SP1 chip as a graph.

use slop_air::{Air, BaseAir, PairCol, VirtualPairCol};
use slop_algebra::{Field, PrimeField32};
use sp1_gpu_air::ir::{ConstraintDag, DagBuilder, DagNode, TraceSource, build_dag};
use sp1_hypercube::air::{InteractionScope, MachineAir};
use sp1_hypercube::{Chip, Interaction, PROOF_MAX_NUM_PVS};
use sp1_primitives::SP1Field;

use super::modulus;
use crate::error::require;
use crate::{Bus, Direction, Error, Graph, Interner, Leaf, Lookup, Node, NodeId};

/// The constraints of `chip` as SP1's own graph builder records them, then its sends and receives.
pub fn export<A>(chip: &Chip<SP1Field, A>) -> Result<Graph, Error>
where
    A: MachineAir<SP1Field> + for<'a> Air<DagBuilder<'a>>,
{
    let mut interner = Interner::default();
    let mut graph = Graph::new(chip.name(), chip.width());
    graph.modulus = Some(modulus());
    graph.fixed_width = chip.preprocessed_width();
    graph.num_public = PROOF_MAX_NUM_PVS;
    graph.constraints = constraints(&mut interner, &build_dag(&*chip.air))?;
    for (kind, interactions) in [
        (Direction::Send, chip.sends()),
        (Direction::Receive, chip.receives()),
    ] {
        for interaction in interactions {
            graph
                .lookups
                .push(lookup(&mut interner, kind, interaction)?);
        }
    }
    graph.nodes = interner.into_nodes();
    graph.validate()?;
    Ok(graph)
}

fn constraints(interner: &mut Interner, dag: &ConstraintDag) -> Result<Vec<NodeId>, Error> {
    // SP1 records every column and every intermediate value, whether or not a constraint reads it.
    let mut used = vec![false; dag.nodes.len()];
    for constraint in &dag.constraints {
        used[constraint.root as usize] = true;
    }
    for position in (0..dag.nodes.len()).rev() {
        if used[position] {
            for operand in convert(dag.nodes[position], |id| id as usize)?.operands() {
                used[operand] = true;
            }
        }
    }

    let mut ids = vec![NodeId::MAX; dag.nodes.len()];
    for position in (0..dag.nodes.len()).filter(|&position| used[position]) {
        ids[position] = interner.intern(convert(dag.nodes[position], |id| ids[id as usize])?);
    }
    Ok(dag
        .constraints
        .iter()
        .map(|constraint| ids[constraint.root as usize])
        .collect())
}

fn convert(node: DagNode, id: impl Fn(u32) -> NodeId) -> Result<Node, Error> {
    Ok(match node {
        DagNode::InputLeaf { source, col } => Node::Leaf(match source {
            TraceSource::MainLocal => Leaf::Row(col as usize),
            TraceSource::PreprocessedLocal => Leaf::Fixed(col as usize),
        }),
        DagNode::PublicValue { idx } => Node::Leaf(Leaf::Public(idx as usize)),
        DagNode::ConstF { value } => constant(value),
        DagNode::AddF { a, b } => Node::Add(id(a), id(b)),
        DagNode::SubF { a, b } => Node::Subtract(id(a), id(b)),
        DagNode::MulF { a, b } => Node::Multiply(id(a), id(b)),
        DagNode::NegF { a } => Node::Negate(id(a)),
        other => return Err(Error::Unsupported(format!("a constraint uses {other:?}"))),
    })
}

fn constant(value: SP1Field) -> Node {
    Node::Leaf(Leaf::Constant(u64::from(value.as_canonical_u32()).into()))
}

fn lookup(
    interner: &mut Interner,
    kind: Direction,
    interaction: &Interaction<SP1Field>,
) -> Result<Lookup, Error> {
    require!(
        interaction.scope == InteractionScope::Local,
        Unsupported,
        "it has a lookup that spans shards"
    );
    let bus = Bus::Number(interaction.argument_index() as u64);
    let values = interaction
        .values
        .iter()
        .map(|value| affine(interner, value))
        .collect();
    Ok(Lookup::new(
        kind,
        bus,
        values,
        affine(interner, &interaction.multiplicity),
    ))
}

/// A weighted sum of columns plus a constant.
fn affine(interner: &mut Interner, form: &VirtualPairCol<SP1Field>) -> NodeId {
    let mut terms = Vec::new();
    for &(column, weight) in &form.column_weights {
        let mut term = interner.intern(Node::Leaf(match column {
            PairCol::Main(column) => Leaf::Row(column),
            PairCol::Preprocessed(column) => Leaf::Fixed(column),
        }));
        if !weight.is_one() {
            let weight = interner.intern(constant(weight));
            term = interner.intern(Node::Multiply(term, weight));
        }
        terms.push(term);
    }
    if terms.is_empty() || !form.constant.is_zero() {
        terms.push(interner.intern(constant(form.constant)));
    }
    terms[1..]
        .iter()
        .fold(terms[0], |sum, &term| interner.intern(Node::Add(sum, term)))
}
