//! Turns Plonky3's symbolic expressions into a list of nodes, without recursion.

use std::collections::HashMap;
use std::sync::Arc;

use p3_air::symbolic::{BaseEntry, BaseLeaf, SymbolicExpr, SymbolicExpression};
use p3_field::PrimeField;

use super::canonical;
use crate::{Error, Interner, Leaf, Node, NodeId};

type Shared<F> = Arc<SymbolicExpression<F>>;

/// Must be dropped after the expressions that it has seen; its `Drop` says why.
pub(super) struct Flattener<F> {
    interner: Interner,
    /// By address, so that a shared subexpression is walked once.
    ids: HashMap<*const SymbolicExpression<F>, NodeId>,
    /// Operands before their users. Holding them also keeps their addresses from being reused.
    visited: Vec<Shared<F>>,
}

impl<F: PrimeField> Flattener<F> {
    pub(super) fn new() -> Self {
        Self {
            interner: Interner::default(),
            ids: HashMap::new(),
            visited: Vec::new(),
        }
    }

    pub(super) fn flatten(&mut self, root: &SymbolicExpression<F>) -> Result<NodeId, Error> {
        let root = Arc::new(root.clone());
        let mut path = vec![&root];
        while let Some(&expression) = path.last() {
            if let Some(operand) = self.unvisited_operand(expression) {
                path.push(operand);
                continue;
            }
            let node = self.node(expression)?;
            self.ids
                .insert(Arc::as_ptr(expression), self.interner.intern(node));
            self.visited.push(Arc::clone(expression));
            path.pop();
        }
        Ok(self.id(&root))
    }

    pub(super) fn take_nodes(&mut self) -> Vec<Node> {
        std::mem::take(&mut self.interner).into_nodes()
    }

    fn id(&self, expression: &Shared<F>) -> NodeId {
        self.ids[&Arc::as_ptr(expression)]
    }

    fn unvisited_operand<'a>(
        &self,
        expression: &'a SymbolicExpression<F>,
    ) -> Option<&'a Shared<F>> {
        let unvisited = |operand: &&Shared<F>| !self.ids.contains_key(&Arc::as_ptr(operand));
        match expression {
            SymbolicExpr::Leaf(_) => None,
            SymbolicExpr::Neg { x, .. } => Some(x).filter(unvisited),
            SymbolicExpr::Add { x, y, .. }
            | SymbolicExpr::Sub { x, y, .. }
            | SymbolicExpr::Mul { x, y, .. } => [x, y].into_iter().find(unvisited),
        }
    }

    fn node(&self, expression: &SymbolicExpression<F>) -> Result<Node, Error> {
        Ok(match expression {
            SymbolicExpr::Leaf(leaf) => Node::Leaf(convert_leaf(leaf)?),
            SymbolicExpr::Add { x, y, .. } => Node::Add(self.id(x), self.id(y)),
            SymbolicExpr::Sub { x, y, .. } => Node::Subtract(self.id(x), self.id(y)),
            SymbolicExpr::Mul { x, y, .. } => Node::Multiply(self.id(x), self.id(y)),
            SymbolicExpr::Neg { x, .. } => Node::Negate(self.id(x)),
        })
    }
}

impl<F> Drop for Flattener<F> {
    /// Freeing an expression recurses into the operands that it alone owns, which overflows the
    /// stack on a deep one. Releasing users before their operands frees one level at a time.
    fn drop(&mut self) {
        while self.visited.pop().is_some() {}
    }
}

fn convert_leaf<F: PrimeField>(leaf: &BaseLeaf<F>) -> Result<Leaf, Error> {
    Ok(match leaf {
        BaseLeaf::IsFirstRow => Leaf::IsFirst,
        BaseLeaf::IsLastRow => Leaf::IsLast,
        BaseLeaf::IsTransition => Leaf::IsTransition,
        BaseLeaf::Constant(value) => Leaf::Constant(canonical(value)),
        BaseLeaf::Variable(variable) => match variable.entry {
            BaseEntry::Main { offset: 0 } => Leaf::Row(variable.index),
            BaseEntry::Main { offset: 1 } => Leaf::Next(variable.index),
            BaseEntry::Preprocessed { offset: 0 } => Leaf::Fixed(variable.index),
            BaseEntry::Preprocessed { offset: 1 } => Leaf::FixedNext(variable.index),
            BaseEntry::Public => Leaf::Public(variable.index),
            BaseEntry::Periodic => Leaf::Periodic(variable.index),
            BaseEntry::Main { offset } | BaseEntry::Preprocessed { offset } => {
                return Err(Error::Unsupported(format!("it reads {offset} rows ahead")));
            }
        },
    })
}
