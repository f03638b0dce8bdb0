//! The `time-stark` command.

use std::num::NonZeroUsize;

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use p3_air::{Air, DebugConstraintBuilder};
use p3_field::TwoAdicField;
use p3_keccak_air::{KeccakAir, NUM_ROUNDS};
use p3_koala_bear::KoalaBear;
use p3_matrix::dense::RowMajorMatrix;
use p3_uni_stark::{QuotientAir, VerifierConstraintFolder, prove, verify};
use serde::Serialize;

use super::cubes::CubesAir;
use super::{Config, LOG_BLOWUP, Times, config};
use crate::plonky3::fixtures::poseidon2;

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Name {
    Poseidon2,
    Keccak,
    Cubes32,
    Cubes2,
}

#[derive(clap::Args, Serialize)]
pub struct Work {
    #[arg(value_name = "NAME")]
    air: Name,
    /// The base-2 logarithm of the trace's height.
    log_height: usize,
    /// The base-2 logarithm of FRI's largest folding arity.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=8))]
    max_log_arity: u8,
    /// The number of timed runs, after one to warm up.
    #[arg(long, default_value = "5")]
    #[serde(skip)]
    runs: NonZeroUsize,
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    work: Work,
    width: usize,
    num_queries: usize,
    proof_bytes: usize,
    #[serde(flatten)]
    times: Times,
}

pub fn run(work: Work) -> Result<Report> {
    const MOST: usize = KoalaBear::TWO_ADICITY - LOG_BLOWUP;
    // One Keccak permutation needs 2^5 rows.
    ensure!(
        (5..=MOST).contains(&work.log_height),
        "log_height must be from 5 to {MOST}"
    );
    let height = 1 << work.log_height;
    let cubes = |work, count, num_queries| {
        time(work, &CubesAir { count }, num_queries, |air| {
            air.trace(height, LOG_BLOWUP)
        })
    };
    match work.air {
        Name::Poseidon2 => time(work, &poseidon2(), 100, |air| {
            air.generate_random_trace_rows(height, LOG_BLOWUP)
        }),
        Name::Keccak => time(work, &KeccakAir {}, 100, |air| {
            air.generate_random_trace_rows(height / NUM_ROUNDS, LOG_BLOWUP)
        }),
        Name::Cubes32 => cubes(work, 16, 84),
        Name::Cubes2 => cubes(work, 1, 100),
    }
}

fn time<A>(
    work: Work,
    air: &A,
    num_queries: usize,
    trace: impl Fn(&A) -> RowMajorMatrix<KoalaBear>,
) -> Result<Report>
where
    A: QuotientAir<Config>
        + for<'a> Air<VerifierConstraintFolder<'a, Config>>
        + for<'a> Air<DebugConstraintBuilder<'a, KoalaBear>>,
{
    let config = config(num_queries, work.max_log_arity.into());
    let to_bytes = |trace| {
        let proof = prove(&config, air, trace, &[])?;
        postcard::to_allocvec(&proof).map_err(|error| anyhow!("{error}"))
    };
    let (times, bytes) = Times::measure(work.runs, || trace(air), to_bytes);
    let bytes = bytes?;
    let proof = postcard::from_bytes(&bytes).map_err(|error| anyhow!("{error}"))?;
    verify(&config, air, &proof, &[]).map_err(|error| anyhow!("{error}"))?;
    Ok(Report {
        work,
        width: air.width(),
        num_queries,
        proof_bytes: bytes.len(),
        times,
    })
}
