//! One AIR of a statement, with its values.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jaxfield_air::Graph;
use p3_field::PrimeField64;
use p3_matrix::dense::RowMajorMatrix;
use serde::Deserialize;
use serde_json::Value;

use super::Rejected;
use super::options::Options;
use crate::case::check_canonical;
use crate::files::read_text;

type Columns = Vec<Vec<u64>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// A graph, or the path of one.
    air: Value,
    #[serde(default)]
    public: Vec<u64>,
    #[serde(default)]
    fixed: Columns,
    #[serde(default)]
    trace: Columns,
    log_height: Option<u8>,
}

pub struct Table {
    pub graph: Graph,
    public: Vec<u64>,
    fixed: Columns,
    trace: Columns,
    /// `None` if the proof may choose it.
    log_height: Option<usize>,
}

impl Table {
    /// Checks every shape. A path to the AIR starts from `directory`.
    pub fn new(entry: Entry, directory: &Path) -> Result<Self> {
        let graph = Graph::from_json(&match &entry.air {
            Value::String(path) => read_text(&directory.join(path))?,
            document => document.to_string(),
        })?;
        let Entry {
            public,
            fixed,
            trace,
            ..
        } = entry;
        for (what, given, wanted, is_optional) in [
            ("public values", public.len(), graph.num_public, false),
            ("fixed columns", fixed.len(), graph.fixed_width, true),
            ("trace columns", trace.len(), graph.width, true),
        ] {
            ensure!(
                given == wanted || (is_optional && given == 0),
                "there are {given} {what}, but the AIR has {wanted}"
            );
        }
        let mut log_height = entry.log_height.map(usize::from);
        for height in trace.iter().chain(&fixed).map(Vec::len) {
            ensure!(
                height.is_power_of_two(),
                "a column's height, {height}, is not a power of two"
            );
            let own = height.ilog2() as usize;
            let agreed = *log_height.get_or_insert(own);
            ensure!(own == agreed, "a column has 2^{own} rows, not 2^{agreed}");
        }
        ensure!(
            graph.fixed_width == 0 || log_height.is_some(),
            "an AIR with fixed columns needs `fixed` or `log_height`"
        );
        Ok(Self {
            graph,
            public,
            fixed,
            trace,
            log_height,
        })
    }

    pub fn public<F: PrimeField64>(&self) -> Result<Vec<F>> {
        elements(&self.public)
    }

    pub fn trace<F: PrimeField64>(&self) -> Result<RowMajorMatrix<F>> {
        ensure!(!self.trace.is_empty(), "a table has no `trace` to prove");
        matrix(&self.trace).context("in a trace")
    }

    /// Of width 0 if the AIR has no fixed columns.
    pub fn fixed<F: PrimeField64>(&self) -> Result<RowMajorMatrix<F>> {
        ensure!(
            self.fixed.len() == self.graph.fixed_width,
            "a table lacks `fixed`; only a verifier with a `fixed_commitment` can do without"
        );
        matrix(&self.fixed).context("in the fixed columns")
    }

    /// The log height that a proof's `degree_bits` claims, if the statement allows it.
    pub fn accept_height(
        &self,
        degree_bits: usize,
        options: &Options,
        two_adicity: usize,
    ) -> Result<usize> {
        let claimed = degree_bits
            .checked_sub(usize::from(options.hiding))
            .filter(|claimed| claimed.saturating_add(options.log_growth()) <= two_adicity)
            .ok_or_else(|| {
                Rejected::because(format!("degree_bits {degree_bits} is out of range"))
            })?;
        let stated = self.log_height.unwrap_or(claimed);
        ensure!(
            claimed == stated,
            Rejected::because(format!("the proof is of 2^{claimed} rows, not 2^{stated}"))
        );
        Ok(claimed)
    }
}

pub fn elements<F: PrimeField64>(values: &[u64]) -> Result<Vec<F>> {
    check_canonical(values, F::ORDER_U64)?;
    Ok(values.iter().copied().map(F::from_u64).collect())
}

fn matrix<F: PrimeField64>(columns: &Columns) -> Result<RowMajorMatrix<F>> {
    let height = columns.first().map_or(0, Vec::len);
    let cells: Vec<_> = (0..height)
        .flat_map(|row| columns.iter().map(move |column| column[row]))
        .collect();
    Ok(RowMajorMatrix::new(elements(&cells)?, columns.len()))
}
