//! A graph's constraints and lookups as a Plonky3 AIR.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;

use p3_air::{Air, BaseAir};
use p3_field::PrimeField;
use p3_lookup::{Count, InteractionBuilder};
use p3_matrix::dense::RowMajorMatrix;

use super::{LoadedAir, bus_from_name};
use crate::error::require;
use crate::{Direction, Error, Graph, Lookup};

/// Any graph, as an AIR for the builders that take lookups, such as `p3-batch-stark`'s.
///
/// It is apart from [`LoadedAir`] because `p3-uni-stark`'s builders take none.
#[derive(Debug, Clone)]
pub struct LoadedLookupAir<F> {
    constraints: LoadedAir<F>,
    local: Vec<Vec<Lookup>>,
    plain: Vec<Lookup>,
    exclusive: Vec<Vec<Lookup>>,
}

impl<F: PrimeField> LoadedLookupAir<F> {
    /// Refuses a bus whose tuples differ in width, on which Plonky3 would panic.
    pub fn new(graph: &Graph) -> Result<Self, Error> {
        let constraints = LoadedAir::ignoring_lookups(graph)?;
        let lookups = &graph.lookups;
        check_buses(lookups)?;
        let is_plain = |lookup: &&Lookup| !lookup.local && lookup.exclusive.is_none();
        Ok(Self {
            constraints,
            local: group_by(lookups, |lookup| lookup.local.then(|| lookup.bus.clone())),
            plain: lookups.iter().filter(is_plain).cloned().collect(),
            exclusive: group_by(lookups, |lookup| {
                lookup.exclusive.map(|branch| branch.group)
            }),
        })
    }

    /// As [`LoadedAir::with_fixed`].
    pub fn with_fixed(mut self, fixed: RowMajorMatrix<F>) -> Result<Self, Error> {
        self.constraints = self.constraints.with_fixed(fixed)?;
        Ok(self)
    }
}

fn check_buses(lookups: &[Lookup]) -> Result<(), Error> {
    let mut widths = HashMap::new();
    for Lookup {
        bus, local, values, ..
    } in lookups
    {
        require!(
            bus_from_name(&bus.to_string()) == *bus,
            Unsupported,
            "Plonky3 cannot tell the bus named \"{bus}\" from bus number {bus}"
        );
        let (width, first) = (
            values.len(),
            *widths.entry((bus, local)).or_insert(values.len()),
        );
        require!(
            width == first,
            Unsupported,
            "bus {bus} has tuples of {first} and of {width} values"
        );
    }
    Ok(())
}

/// The lookups that have a key, grouped in order of first appearance.
fn group_by<K: Eq + Hash>(
    lookups: &[Lookup],
    key: impl Fn(&Lookup) -> Option<K>,
) -> Vec<Vec<Lookup>> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<Lookup>> = Vec::new();
    for lookup in lookups {
        let Some(key) = key(lookup) else { continue };
        let position = *positions.entry(key).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[position].push(lookup.clone());
    }
    groups
}

impl<F: PrimeField> BaseAir<F> for LoadedLookupAir<F> {
    fn width(&self) -> usize {
        self.constraints.width()
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        self.constraints.preprocessed_trace()
    }

    fn preprocessed_width(&self) -> usize {
        self.constraints.preprocessed_width()
    }

    fn num_periodic_columns(&self) -> usize {
        self.constraints.num_periodic_columns()
    }

    fn periodic_columns(&self) -> Cow<'_, [Vec<F>]> {
        self.constraints.periodic_columns()
    }

    fn main_next_row_columns(&self) -> Vec<usize> {
        self.constraints.main_next_row_columns()
    }

    fn preprocessed_next_row_columns(&self) -> Vec<usize> {
        self.constraints.preprocessed_next_row_columns()
    }

    fn max_constraint_degree(&self) -> Option<usize> {
        self.constraints.max_constraint_degree()
    }

    fn num_public_values(&self) -> usize {
        self.constraints.num_public_values()
    }
}

impl<F: PrimeField, AB: InteractionBuilder<F = F>> Air<AB> for LoadedLookupAir<F> {
    fn eval(&self, builder: &mut AB) {
        let values = self.constraints.assert_constraints(builder);
        let tuple = |lookup: &Lookup| -> Vec<AB::Expr> {
            lookup.values.iter().map(|&id| values[id].clone()).collect()
        };
        let count = |lookup: &Lookup| {
            let count = Count::bounded(
                values[lookup.multiplicity].clone(),
                lookup.bound_or_default(),
            );
            match lookup.kind {
                Direction::Send => count,
                Direction::Receive => -count,
            }
        };
        for group in &self.local {
            builder
                .push_local_interaction(group.iter().map(|lookup| (tuple(lookup), count(lookup))));
        }
        for lookup in &self.plain {
            builder.push_interaction(&lookup.bus.to_string(), tuple(lookup), count(lookup));
        }
        for group in &self.exclusive {
            let branches = group.iter().filter_map(|lookup| {
                Some((
                    values[lookup.exclusive?.flag].clone(),
                    count(lookup),
                    tuple(lookup),
                ))
            });
            builder.push_exclusive_interaction(&group[0].bus.to_string(), branches);
        }
    }
}
