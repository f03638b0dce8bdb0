//! Tuples that an AIR sends or receives on a bus.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::NodeId;

/// Whether a lookup adds to its bus or takes from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Send,
    Receive,
}

/// A channel whose sends and receives must balance.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a bus must be a non-negative integer or a name")]
pub enum Bus {
    Number(u64),
    Name(String),
}

impl fmt::Display for Bus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => f.write_str(name),
        }
    }
}

/// A lookup's place in a group of which at most one member is active on a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    pub group: usize,
    /// One where this member is active, and zero elsewhere.
    pub flag: NodeId,
}

/// A tuple that each row sends or receives some number of times.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub kind: Direction,
    pub bus: Bus,
    pub values: Vec<NodeId>,
    pub multiplicity: NodeId,
    /// The largest multiplicity on one row; see [`Lookup::bound_or_default`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<u32>,
    /// Whether the bus belongs to this AIR alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub local: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exclusive: Option<Branch>,
}

impl Lookup {
    /// A lookup on a shared bus, with the default bound.
    pub fn new(kind: Direction, bus: Bus, values: Vec<NodeId>, multiplicity: NodeId) -> Self {
        let bound = (kind == Direction::Send).then_some(1);
        Self {
            kind,
            bus,
            values,
            multiplicity,
            bound,
            local: false,
            exclusive: None,
        }
    }

    /// The bound, which defaults to 1 for a send and 0 for a receive.
    pub fn bound_or_default(&self) -> u32 {
        self.bound
            .unwrap_or(u32::from(self.kind == Direction::Send))
    }

    /// Every node that this lookup reads.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        let flag = self.exclusive.map(|branch| branch.flag);
        self.values
            .iter()
            .copied()
            .chain([self.multiplicity])
            .chain(flag)
    }
}
