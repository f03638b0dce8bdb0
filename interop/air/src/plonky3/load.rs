//! A graph's constraints as a Plonky3 AIR.

use std::borrow::Cow;

use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_field::PrimeField;
use p3_matrix::dense::RowMajorMatrix;

use super::decimal;
use crate::error::require;
use crate::{Decimal, Error, Graph, Leaf, Node, NodeId, evaluate};

/// A graph without lookups, as an AIR for any of Plonky3's builders.
#[derive(Debug, Clone)]
pub struct LoadedAir<F> {
    width: usize,
    fixed_width: usize,
    num_public: usize,
    next_columns: Vec<usize>,
    fixed_next_columns: Vec<usize>,
    degree_hint: Option<usize>,
    periodic: Vec<Vec<F>>,
    nodes: Vec<Node<F>>,
    constraints: Vec<NodeId>,
    fixed: Option<RowMajorMatrix<F>>,
}

impl<F: PrimeField> LoadedAir<F> {
    /// Refuses a graph with lookups, which [`LoadedLookupAir`](super::LoadedLookupAir) takes.
    pub fn new(graph: &Graph) -> Result<Self, Error> {
        require!(
            graph.lookups.is_empty(),
            Unsupported,
            "it has lookups, so it needs LoadedLookupAir"
        );
        Self::ignoring_lookups(graph)
    }

    /// Only the constraints of `graph`. A proof of this AIR says nothing about its lookups.
    pub fn ignoring_lookups(graph: &Graph) -> Result<Self, Error> {
        graph.validate()?;
        graph.check_modulus(&decimal(F::order()))?;
        let reduce = |value: &Decimal| value.reduce(F::from_u8);
        Ok(Self {
            width: graph.width,
            fixed_width: graph.fixed_width,
            num_public: graph.num_public,
            next_columns: graph.next_columns.clone(),
            fixed_next_columns: graph.fixed_next_columns.clone(),
            degree_hint: graph.degree_hint,
            periodic: graph
                .periodic
                .iter()
                .map(|period| period.iter().map(reduce).collect())
                .collect(),
            nodes: graph
                .nodes
                .iter()
                .map(|node| node.map_constant(reduce))
                .collect(),
            constraints: graph.constraints.clone(),
            fixed: None,
        })
    }

    /// Supplies the fixed columns, which Plonky3 takes from the AIR when it commits to them.
    pub fn with_fixed(mut self, fixed: RowMajorMatrix<F>) -> Result<Self, Error> {
        let (given, wanted) = (fixed.width, self.fixed_width);
        require!(
            given == wanted,
            Malformed,
            "it has {wanted} fixed columns, but the table has {given}"
        );
        self.fixed = (wanted > 0).then_some(fixed);
        Ok(self)
    }

    /// Asserts the constraints, and returns the value of every node.
    pub(super) fn assert_constraints<AB: AirBuilder<F = F>>(
        &self,
        builder: &mut AB,
    ) -> Vec<AB::Expr> {
        let main = builder.main();
        let values = evaluate(&self.nodes, |leaf| -> AB::Expr {
            match *leaf {
                Leaf::Row(column) => main.current_slice()[column].into(),
                Leaf::Next(column) => main.next_slice()[column].into(),
                Leaf::Fixed(column) => builder.preprocessed().current_slice()[column].into(),
                Leaf::FixedNext(column) => builder.preprocessed().next_slice()[column].into(),
                Leaf::Public(index) => builder.public_values()[index].into(),
                Leaf::Periodic(column) => builder.periodic_values()[column].into(),
                Leaf::IsFirst => builder.is_first_row(),
                Leaf::IsLast => builder.is_last_row(),
                Leaf::IsTransition => builder.is_transition(),
                Leaf::Constant(value) => value.into(),
            }
        });
        for &constraint in &self.constraints {
            builder.assert_zero(values[constraint].clone());
        }
        values
    }
}

impl<F: PrimeField> BaseAir<F> for LoadedAir<F> {
    fn width(&self) -> usize {
        self.width
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        self.fixed.clone()
    }

    fn preprocessed_width(&self) -> usize {
        self.fixed_width
    }

    fn num_periodic_columns(&self) -> usize {
        self.periodic.len()
    }

    fn periodic_columns(&self) -> Cow<'_, [Vec<F>]> {
        Cow::Borrowed(&self.periodic)
    }

    fn main_next_row_columns(&self) -> Vec<usize> {
        self.next_columns.clone()
    }

    fn preprocessed_next_row_columns(&self) -> Vec<usize> {
        self.fixed_next_columns.clone()
    }

    fn max_constraint_degree(&self) -> Option<usize> {
        self.degree_hint
    }

    fn num_public_values(&self) -> usize {
        self.num_public
    }
}

impl<F: PrimeField, AB: AirBuilder<F = F>> Air<AB> for LoadedAir<F> {
    fn eval(&self, builder: &mut AB) {
        self.assert_constraints(builder);
    }
}
