//! Plonky3's estimates for a proof of one AIR.

use jaxfield_air::plonky3::LoadedAir;
use p3_air::BaseAir;
use p3_field::coset::TwoAdicMultiplicativeCoset;
use p3_field::{ExtensionField, PrimeField64, TwoAdicField};
use p3_uni_stark::{
    AirLayout, ConjecturedSecurity, GrindingSites, OpeningShape, ProvenSecurity,
    StarkSecurityParams,
};
use serde::Serialize;

use super::options::Options;

/// In bits. The proven level is the greater of the last two.
#[derive(Serialize)]
pub struct Security {
    conjectured: usize,
    unique_decoding: usize,
    list_decoding: usize,
}

impl Security {
    pub fn new<F, E>(air: &LoadedAir<F>, log_height: usize, options: &Options) -> Self
    where
        F: PrimeField64 + TwoAdicField,
        E: ExtensionField<F>,
    {
        let fri = options.fri(());
        let reads_next = !air.main_next_row_columns().is_empty()
            || !air.preprocessed_next_row_columns().is_empty();
        let digest_elements = if F::bits() > 32 { 4 } else { 8 };
        let openings = if options.hiding {
            OpeningShape::hiding(options.num_random_codewords())
        } else {
            OpeningShape::TwoAdic
        };
        let parameters = StarkSecurityParams::from_air::<F, E, _>(
            fri.security_regime(),
            air,
            AirLayout::from_air(air),
            TwoAdicMultiplicativeCoset::new(F::ONE, log_height).expect("the height was proved"),
            E::bits(),
            digest_elements * F::bits() / 2,
            1 + usize::from(reads_next),
            openings,
            GrindingSites {
                out_of_domain: options.ood_proof_of_work_bits,
                ..fri.grinding_sites()
            },
        );
        let degree_bits = log_height + usize::from(options.hiding);
        let proven = ProvenSecurity::compute_from_proof(degree_bits, &parameters);
        Self {
            conjectured: ConjecturedSecurity::compute_from_params(&parameters, degree_bits)
                .security_bits,
            unique_decoding: proven.unique_decoding_bits,
            list_decoding: proven.list_decoding_bits,
        }
    }
}
