//! The rules of the format that JSON's own types do not enforce.

use std::collections::{HashMap, HashSet};

use crate::error::require;
use crate::{Error, Graph, Leaf, MAX_COLUMNS, Node, NodeId};

impl Graph {
    /// Checks that every number refers to something that exists, and that there is no cycle.
    pub fn validate(&self) -> Result<(), Error> {
        self.validate_shape()?;
        self.validate_nodes()?;
        for (index, &root) in self.constraints.iter().enumerate() {
            self.validate_root("constraint", index, root)?;
        }
        self.validate_lookups()
    }

    fn validate_shape(&self) -> Result<(), Error> {
        require!(self.width > 0, Malformed, "width must be positive");
        for (what, count) in [
            ("width", self.width),
            ("fixed_width", self.fixed_width),
            ("num_public", self.num_public),
            ("the number of periodic columns", self.periodic.len()),
        ] {
            require!(
                count <= MAX_COLUMNS,
                Malformed,
                "{what} is {count}, above {MAX_COLUMNS}"
            );
        }
        for (column, values) in self.periodic.iter().enumerate() {
            let period = values.len();
            require!(
                period.is_power_of_two(),
                Malformed,
                "periodic column {column} has period {period}, which is not a power of two"
            );
        }
        Ok(())
    }

    fn validate_nodes(&self) -> Result<(), Error> {
        let next = declared("next_columns", &self.next_columns, self.width)?;
        let fixed_next = declared(
            "fixed_next_columns",
            &self.fixed_next_columns,
            self.fixed_width,
        )?;
        for (id, node) in self.nodes.iter().enumerate() {
            for operand in node.operands() {
                require!(
                    operand < id,
                    Malformed,
                    "node {id} reads node {operand}, which is not earlier"
                );
            }
            let Node::Leaf(leaf) = node else { continue };
            let (index, exists, key) = match *leaf {
                Leaf::Row(index) => (index, index < self.width, "width"),
                Leaf::Next(index) => (index, next.contains(&index), "next_columns"),
                Leaf::Fixed(index) => (index, index < self.fixed_width, "fixed_width"),
                Leaf::FixedNext(index) => {
                    (index, fixed_next.contains(&index), "fixed_next_columns")
                }
                Leaf::Public(index) => (index, index < self.num_public, "num_public"),
                Leaf::Periodic(index) => (index, index < self.periodic.len(), "periodic"),
                Leaf::IsFirst | Leaf::IsLast | Leaf::IsTransition | Leaf::Constant(_) => continue,
            };
            require!(
                exists,
                Malformed,
                "node {id} reads index {index}, which is outside {key}"
            );
        }
        Ok(())
    }

    fn validate_lookups(&self) -> Result<(), Error> {
        let mut group_buses = HashMap::new();
        for (index, lookup) in self.lookups.iter().enumerate() {
            for root in lookup.roots() {
                self.validate_root("lookup", index, root)?;
            }
            let Some(branch) = lookup.exclusive else {
                continue;
            };
            require!(
                !lookup.local,
                Malformed,
                "lookup {index} is both local and exclusive"
            );
            require!(
                *group_buses.entry(branch.group).or_insert(&lookup.bus) == &lookup.bus,
                Malformed,
                "lookup {index} is not on the bus of its exclusive group"
            );
        }
        Ok(())
    }

    fn validate_root(&self, what: &str, index: usize, root: NodeId) -> Result<(), Error> {
        let count = self.nodes.len();
        require!(
            root < count,
            Malformed,
            "{what} {index} reads node {root}, but there are {count} nodes"
        );
        Ok(())
    }
}

fn declared(key: &str, columns: &[usize], width: usize) -> Result<HashSet<usize>, Error> {
    let mut seen = HashSet::new();
    for &column in columns {
        require!(
            column < width,
            Malformed,
            "{key} lists column {column}, but there are {width} columns"
        );
        require!(
            seen.insert(column),
            Malformed,
            "{key} lists column {column} twice"
        );
    }
    Ok(seen)
}
