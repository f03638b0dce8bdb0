//! Plonky3's folder takes its two fields from a whole STARK configuration. These types name the
//! fields, and are never instantiated.

use p3_baby_bear::{BabyBear, Poseidon2BabyBear};
use p3_challenger::DuplexChallenger;
use p3_commit::testing::TrivialPcs;
use p3_dft::NaiveDft;
use p3_field::extension::BinomialExtensionField;
use p3_goldilocks::{Goldilocks, Poseidon2Goldilocks};
use p3_koala_bear::{KoalaBear, Poseidon2KoalaBear};
use p3_uni_stark::StarkConfig;

type Config<F, const DEGREE: usize, Permutation> = StarkConfig<
    TrivialPcs<F, NaiveDft>,
    BinomialExtensionField<F, DEGREE>,
    DuplexChallenger<F, Permutation, 16, 8>,
>;

pub type KoalaBearConfig = Config<KoalaBear, 4, Poseidon2KoalaBear<16>>;
pub type BabyBearConfig = Config<BabyBear, 4, Poseidon2BabyBear<16>>;
pub type GoldilocksConfig = Config<Goldilocks, 2, Poseidon2Goldilocks<16>>;
