//! The `time-fold` command.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use p3_air::BaseAir;
use p3_blake3_air::Blake3Air;
use p3_commit::PolynomialSpace;
use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_field::{BasedVectorSpace, PrimeCharacteristicRing, TwoAdicField};
use p3_keccak_air::KeccakAir;
use p3_koala_bear::KoalaBear;
use p3_matrix::bitrev::BitReversibleMatrix;
use p3_uni_stark::{
    AirLayout, QuotientAir, StarkGenericConfig, get_constraint_layout, get_log_num_quotient_chunks,
    quotient_values,
};
use serde::Serialize;

use super::{Challenge, Config, Times, config, random_matrix};
use crate::plonky3::fixtures::poseidon2;

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Name {
    Keccak,
    Poseidon2,
    Blake3,
}

#[derive(Serialize)]
pub struct Report {
    air: Name,
    log_rows: usize,
    width: usize,
    constraints: usize,
    /// The part of `seconds` that is a symbolic pass over the AIR, whatever the number of rows.
    symbolic_seconds: f64,
    #[serde(flatten)]
    times: Times,
}

pub fn run(name: Name, log_rows: usize, runs: NonZeroUsize) -> Result<Report> {
    match name {
        Name::Keccak => time(name, &KeccakAir {}, log_rows, runs),
        Name::Poseidon2 => time(name, &poseidon2(), log_rows, runs),
        Name::Blake3 => time(name, &Blake3Air {}, log_rows, runs),
    }
}

/// The rows stand for the trace's extension to the quotient domain.
fn time<A>(name: Name, air: &A, log_rows: usize, runs: NonZeroUsize) -> Result<Report>
where
    A: BaseAir<KoalaBear> + QuotientAir<Config>,
{
    const MOST: usize = KoalaBear::TWO_ADICITY;
    ensure!(
        (2..=MOST).contains(&log_rows),
        "log_rows must be from 2 to {MOST}"
    );
    let layout = AirLayout {
        main_width: air.width(),
        num_periodic_columns: air.num_periodic_columns(),
        ..AirLayout::default()
    };
    let log_chunks = get_log_num_quotient_chunks::<KoalaBear, A>(air, layout, 1 << log_rows, 0);
    let trace_domain = TwoAdicMultiplicativeCoset::new(KoalaBear::ONE, log_rows - log_chunks)
        .expect("the height was checked");
    let quotient_domain = trace_domain.create_disjoint_domain(1 << log_rows);

    let config = config(1, 1);
    let alpha = Challenge::from_basis_coefficients_slice(&random_matrix(1, 4).values)
        .expect("the challenge field is quartic");
    let matrix = random_matrix(1 << log_rows, air.width());
    // The prover too reads its committed rows through a bit reversal.
    let rows = matrix.as_cow().bit_reverse_rows();
    let fold = |()| {
        quotient_values::<Config, A, _>(
            config.pcs(),
            air,
            &[],
            layout,
            trace_domain,
            quotient_domain,
            &rows,
            None,
            alpha,
        )
    };
    let (times, _) = Times::measure(runs, || (), fold);
    let symbolic = |()| get_constraint_layout::<KoalaBear, KoalaBear, A>(air, layout);
    let (symbolic_times, constraints) = Times::measure(runs, || (), symbolic);
    Ok(Report {
        air: name,
        log_rows,
        width: air.width(),
        constraints: constraints.total_constraints(),
        symbolic_seconds: symbolic_times.seconds,
        times,
    })
}
