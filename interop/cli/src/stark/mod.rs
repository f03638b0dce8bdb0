//! The `stark-prove` and `stark-verify` commands.

mod batch;
mod cap;
mod dispatch;
mod hashes;
mod options;
mod recorder;
mod security;
mod statement;
mod table;
mod uni;
mod verdict;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use recorder::Log;
use security::Security;
use statement::Statement;
pub use verdict::Rejected;

#[derive(clap::Args)]
pub struct Files {
    /// The statement, as .json or .json.xz.
    statement: PathBuf,
    /// The proof's postcard bytes.
    proof: PathBuf,
    /// Write each element that the challenger observes or samples to this file, as JSON lines.
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
}

enum Task<'a> {
    Prove,
    Verify(&'a [u8]),
}

/// What either command prints when it succeeds.
#[derive(Serialize)]
pub struct Report {
    log_heights: Vec<usize>,
    fixed_commitment: Option<cap::Digests>,
    #[serde(skip_serializing_if = "Option::is_none")]
    security: Option<Security>,
    #[serde(skip)]
    proof: Vec<u8>,
}

pub fn prove(files: &Files) -> Result<Report> {
    let report = run(files, &Task::Prove)?;
    fs::write(&files.proof, &report.proof)
        .with_context(|| format!("cannot write {}", files.proof.display()))?;
    Ok(report)
}

/// The error is a [`Rejected`] if the proof is at fault.
pub fn verify(files: &Files) -> Result<Report> {
    let bytes =
        fs::read(&files.proof).with_context(|| format!("cannot read {}", files.proof.display()))?;
    run(files, &Task::Verify(&bytes))
}

fn run(files: &Files, task: &Task) -> Result<Report> {
    let statement = Statement::read(&files.statement)?;
    let log = Log::default();
    // The tables of a batch draw masks from one generator, so threads would reorder the draws.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let result = pool
        .install(|| verdict::catch(|| dispatch::run(&statement, task, &log)))
        .context("Plonky3 refused the statement");
    if let Some(path) = &files.transcript {
        log.write(path)?;
    }
    result?
}
