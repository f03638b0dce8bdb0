//! Plonky3's hash AIRs over KoalaBear, with traces from their own generators.

use anyhow::Result;
use jaxfield_air::Graph;
use p3_air::{Air, BaseAir};
use p3_blake3_air::Blake3Air;
use p3_field::PrimeField64;
use p3_keccak_air::KeccakAir;
use p3_koala_bear::{
    GenericPoseidon2LinearLayersKoalaBear, KOALABEAR_POSEIDON2_RC_16_EXTERNAL_FINAL,
    KOALABEAR_POSEIDON2_RC_16_EXTERNAL_INITIAL, KOALABEAR_POSEIDON2_RC_16_INTERNAL, KoalaBear,
};
use p3_lookup::InteractionSymbolicBuilder;
use p3_matrix::dense::RowMajorMatrix;
use p3_poseidon2_air::{Poseidon2Air, RoundConstants};
use p3_uni_stark::VerifierConstraintFolder;

use super::configs::KoalaBearConfig;
use super::folder::fold;
use crate::case::{Case, Tables, columns};

/// Width 16, a cubic S-box with no extra registers, 4 + 4 full rounds and 20 partial ones.
pub type Poseidon2 =
    Poseidon2Air<KoalaBear, GenericPoseidon2LinearLayersKoalaBear, 16, 3, 0, 4, 20>;

/// The AIR of the default permutation.
pub fn poseidon2() -> Poseidon2 {
    Poseidon2::new(RoundConstants::new(
        KOALABEAR_POSEIDON2_RC_16_EXTERNAL_INITIAL,
        KOALABEAR_POSEIDON2_RC_16_INTERNAL,
        KOALABEAR_POSEIDON2_RC_16_EXTERNAL_FINAL,
    ))
}

/// Each fixture under the name of its files.
pub fn all() -> Result<[(&'static str, (Graph, Case)); 3]> {
    let (keccak, blake3) = (KeccakAir {}, Blake3Air {});
    let poseidon2 = poseidon2();
    Ok([
        (
            "keccak",
            fixture("Keccak", &keccak, keccak.generate_random_trace_rows(1, 0))?,
        ),
        (
            "poseidon2",
            fixture(
                "Poseidon2",
                &poseidon2,
                poseidon2.generate_random_trace_rows(2, 0),
            )?,
        ),
        (
            "blake3",
            fixture("Blake3", &blake3, blake3.generate_random_trace_rows(2, 0))?,
        ),
    ])
}

fn fixture<A>(name: &str, air: &A, trace: RowMajorMatrix<KoalaBear>) -> Result<(Graph, Case)>
where
    A: BaseAir<KoalaBear>
        + Air<InteractionSymbolicBuilder<KoalaBear>>
        + for<'a> Air<VerifierConstraintFolder<'a, KoalaBearConfig>>,
{
    let rows: Vec<_> = trace.row_slices().collect();
    let trace = columns(&rows, KoalaBear::as_canonical_u64);
    let real = Tables {
        trace,
        fixed: Vec::new(),
        public: Vec::new(),
    };
    let case = Case::generate(KoalaBear::ORDER_U64, real, |noise, alpha| {
        fold::<KoalaBearConfig, A>(air, noise, alpha)
    });
    Ok((
        jaxfield_air::plonky3::export::<KoalaBear, A>(name, air)?,
        case,
    ))
}
