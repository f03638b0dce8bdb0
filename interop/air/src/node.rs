//! The nodes of an expression graph, and their form as JSON arrays.

use std::collections::HashMap;
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Decimal;

/// A position in a list of nodes.
pub type NodeId = usize;

/// A node without operands. Constants have type `C`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Leaf<C = Decimal> {
    Row(usize),
    Next(usize),
    Fixed(usize),
    FixedNext(usize),
    Public(usize),
    Periodic(usize),
    IsFirst,
    IsLast,
    IsTransition,
    Constant(C),
}

/// A leaf, or an operation on earlier nodes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Node<C = Decimal> {
    Leaf(Leaf<C>),
    Add(NodeId, NodeId),
    Subtract(NodeId, NodeId),
    Multiply(NodeId, NodeId),
    Negate(NodeId),
}

impl<C> Node<C> {
    /// The nodes that this one reads.
    pub fn operands(&self) -> impl Iterator<Item = NodeId> + use<C> {
        let operands = match *self {
            Self::Leaf(_) => [None, None],
            Self::Negate(x) => [Some(x), None],
            Self::Add(x, y) | Self::Subtract(x, y) | Self::Multiply(x, y) => [Some(x), Some(y)],
        };
        operands.into_iter().flatten()
    }

    /// The same node with its constant, if it is one, converted.
    pub fn map_constant<D>(&self, convert: impl FnOnce(&C) -> D) -> Node<D> {
        match *self {
            Self::Add(x, y) => Node::Add(x, y),
            Self::Subtract(x, y) => Node::Subtract(x, y),
            Self::Multiply(x, y) => Node::Multiply(x, y),
            Self::Negate(x) => Node::Negate(x),
            Self::Leaf(ref leaf) => Node::Leaf(match *leaf {
                Leaf::Row(column) => Leaf::Row(column),
                Leaf::Next(column) => Leaf::Next(column),
                Leaf::Fixed(column) => Leaf::Fixed(column),
                Leaf::FixedNext(column) => Leaf::FixedNext(column),
                Leaf::Public(index) => Leaf::Public(index),
                Leaf::Periodic(column) => Leaf::Periodic(column),
                Leaf::IsFirst => Leaf::IsFirst,
                Leaf::IsLast => Leaf::IsLast,
                Leaf::IsTransition => Leaf::IsTransition,
                Leaf::Constant(ref value) => Leaf::Constant(convert(value)),
            }),
        }
    }
}

/// The value of every node of a validated graph, given the value of each leaf.
pub fn evaluate<C, E>(nodes: &[Node<C>], read: impl Fn(&Leaf<C>) -> E) -> Vec<E>
where
    E: Clone + Add<Output = E> + Sub<Output = E> + Mul<Output = E> + Neg<Output = E>,
{
    let mut values: Vec<E> = Vec::with_capacity(nodes.len());
    for node in nodes {
        values.push(match *node {
            Node::Leaf(ref leaf) => read(leaf),
            Node::Add(x, y) => values[x].clone() + values[y].clone(),
            Node::Subtract(x, y) => values[x].clone() - values[y].clone(),
            Node::Multiply(x, y) => values[x].clone() * values[y].clone(),
            Node::Negate(x) => -values[x].clone(),
        });
    }
    values
}

/// Builds a list of nodes in which equal nodes appear once.
#[derive(Debug, Default)]
pub struct Interner {
    nodes: Vec<Node>,
    ids: HashMap<Node, NodeId>,
}

impl Interner {
    /// The number of `node`, which is appended if it is new.
    pub fn intern(&mut self, node: Node) -> NodeId {
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    /// The nodes, in the order of their numbers.
    pub fn into_nodes(self) -> Vec<Node> {
        self.nodes
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Leaf(Leaf::Row(column)) => ("row", column).serialize(out),
            Self::Leaf(Leaf::Next(column)) => ("next", column).serialize(out),
            Self::Leaf(Leaf::Fixed(column)) => ("fixed", column).serialize(out),
            Self::Leaf(Leaf::FixedNext(column)) => ("fixed_next", column).serialize(out),
            Self::Leaf(Leaf::Public(index)) => ("public", index).serialize(out),
            Self::Leaf(Leaf::Periodic(column)) => ("periodic", column).serialize(out),
            Self::Leaf(Leaf::IsFirst) => ("is_first",).serialize(out),
            Self::Leaf(Leaf::IsLast) => ("is_last",).serialize(out),
            Self::Leaf(Leaf::IsTransition) => ("is_transition",).serialize(out),
            Self::Leaf(Leaf::Constant(value)) => ("constant", value).serialize(out),
            Self::Add(x, y) => ("add", x, y).serialize(out),
            Self::Subtract(x, y) => ("subtract", x, y).serialize(out),
            Self::Multiply(x, y) => ("multiply", x, y).serialize(out),
            Self::Negate(x) => ("negate", x).serialize(out),
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a node such as ["add", 0, 1]"#)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let operation: String = next_item(&mut items)?;
        let mut number = || next_item::<usize, A>(&mut items);
        let node = match operation.as_str() {
            "row" => Node::Leaf(Leaf::Row(number()?)),
            "next" => Node::Leaf(Leaf::Next(number()?)),
            "fixed" => Node::Leaf(Leaf::Fixed(number()?)),
            "fixed_next" => Node::Leaf(Leaf::FixedNext(number()?)),
            "public" => Node::Leaf(Leaf::Public(number()?)),
            "periodic" => Node::Leaf(Leaf::Periodic(number()?)),
            "is_first" => Node::Leaf(Leaf::IsFirst),
            "is_last" => Node::Leaf(Leaf::IsLast),
            "is_transition" => Node::Leaf(Leaf::IsTransition),
            "constant" => Node::Leaf(Leaf::Constant(next_item(&mut items)?)),
            "add" => Node::Add(number()?, number()?),
            "subtract" => Node::Subtract(number()?, number()?),
            "multiply" => Node::Multiply(number()?, number()?),
            "negate" => Node::Negate(number()?),
            _ => {
                return Err(de::Error::custom(format!(
                    "unknown operation {operation:?}"
                )));
            }
        };
        match items.next_element::<IgnoredAny>()? {
            None => Ok(node),
            Some(_) => Err(de::Error::custom("a node has too many items")),
        }
    }
}

fn next_item<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(items: &mut A) -> Result<T, A::Error> {
    items
        .next_element()?
        .ok_or_else(|| de::Error::custom("a node has too few items"))
}
