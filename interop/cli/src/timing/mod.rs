//! Times Plonky3's own code on its native AIRs.

mod cubes;
pub mod fold;
pub mod stark;

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Instant;

use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2DitParallel;
use p3_field::extension::BinomialExtensionField;
use p3_field::{Field, PackedValue};
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_koala_bear::{KoalaBear, Poseidon2KoalaBear, default_koalabear_poseidon2_16};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::StarkConfig;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde::Serialize;

const LOG_BLOWUP: usize = 1;

type Packing = <KoalaBear as Field>::Packing;
type Challenge = BinomialExtensionField<KoalaBear, 4>;
type Permutation = Poseidon2KoalaBear<16>;
type Trees = MerkleTreeMmcs<
    Packing,
    Packing,
    PaddingFreeSponge<Permutation, 16, 8, 8>,
    TruncatedPermutation<Permutation, 2, 8, 16>,
    2,
    8,
>;
type Pcs = TwoAdicFriPcs<
    KoalaBear,
    Radix2DitParallel<KoalaBear>,
    Trees,
    ExtensionMmcs<KoalaBear, Challenge, Trees>,
>;
type Config = StarkConfig<Pcs, Challenge, DuplexChallenger<KoalaBear, Permutation, 16, 8>>;

/// Blow-up 2 and 16 bits of grinding before the queries, with nothing between Plonky3's parts.
fn config(num_queries: usize, max_log_arity: usize) -> Config {
    let permutation = default_koalabear_poseidon2_16();
    let trees = Trees::new(
        PaddingFreeSponge::new(permutation.clone()),
        TruncatedPermutation::new(permutation.clone()),
        0,
    );
    let fri = FriParameters {
        log_blowup: LOG_BLOWUP,
        log_final_poly_len: 0,
        max_log_arity,
        num_queries,
        batch_proof_of_work_bits: 0,
        commit_proof_of_work_bits: 0,
        query_proof_of_work_bits: 16,
        mmcs: ExtensionMmcs::new(trees.clone()),
    };
    let pcs = Pcs::new(Radix2DitParallel::default(), trees, fri);
    Config::new(pcs, DuplexChallenger::new(permutation))
}

fn random_matrix(height: usize, width: usize) -> RowMajorMatrix<KoalaBear> {
    RowMajorMatrix::rand(&mut Xoshiro256PlusPlus::seed_from_u64(1), height, width)
}

/// Wall times, and what they depend on in this build and machine.
#[derive(Serialize)]
struct Times {
    /// The median of `runs`.
    seconds: f64,
    runs: Vec<f64>,
    threads: usize,
    lanes: usize,
}

impl Times {
    /// Times `work` after one run to warm up. Making its input and dropping its output are free.
    fn measure<I, O>(
        count: NonZeroUsize,
        mut input: impl FnMut() -> I,
        mut work: impl FnMut(I) -> O,
    ) -> (Self, O) {
        let mut output = work(input());
        let mut runs = Vec::new();
        for _ in 0..count.get() {
            let input = input();
            let start = Instant::now();
            let result = black_box(work(input));
            runs.push(start.elapsed().as_secs_f64());
            output = result;
        }
        let mut sorted = runs.clone();
        sorted.sort_by(f64::total_cmp);
        let times = Self {
            seconds: sorted[(runs.len() - 1) / 2].midpoint(sorted[runs.len() / 2]),
            runs,
            threads: p3_maybe_rayon::prelude::current_num_threads(),
            lanes: Packing::WIDTH,
        };
        (times, output)
    }
}
