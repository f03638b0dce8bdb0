//! The JSON document that says what is proved.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::cap::Digests;
use super::options::Options;
use super::table::{Entry, Table};
use crate::files::read_text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    config: Options,
    table: Option<Entry>,
    tables: Option<Vec<Entry>>,
    fixed_commitment: Option<Digests>,
}

pub struct Statement {
    pub options: Options,
    pub tables: Vec<Table>,
    /// Whether the proof is `p3-batch-stark`'s. If not, there is exactly one table.
    pub is_batch: bool,
    /// The verifier takes this, if given, instead of committing to the fixed columns.
    pub fixed_commitment: Option<Digests>,
}

impl Statement {
    pub fn read(path: &Path) -> Result<Self> {
        let document: Document =
            serde_json::from_str(&read_text(path)?).context("malformed statement")?;
        document.config.check()?;
        let (entries, is_batch) = match (document.table, document.tables) {
            (Some(entry), None) => (vec![entry], false),
            (None, Some(entries)) if !entries.is_empty() => (entries, true),
            _ => bail!("a statement needs either `table` or a non-empty list `tables`"),
        };
        let directory = path.parent().unwrap_or(path);
        let tables = (entries.into_iter().enumerate())
            .map(|(index, entry)| {
                Table::new(entry, directory).with_context(|| format!("in table {index}"))
            })
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            document.fixed_commitment.is_none()
                || tables.iter().any(|table| table.graph.fixed_width > 0),
            "there is a `fixed_commitment`, but no AIR has fixed columns"
        );
        Ok(Self {
            options: document.config,
            tables,
            is_batch,
            fixed_commitment: document.fixed_commitment,
        })
    }
}
