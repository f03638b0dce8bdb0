//! Plonky3's configurations, from a permutation and the options.

use std::sync::Arc;

use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2Dit;
use p3_field::TwoAdicField;
use p3_fri::{HidingFriPcs, TwoAdicFriPcs};
use p3_merkle_tree::{MerkleTreeHidingMmcs, MerkleTreeMmcs};
use p3_symmetric::{
    CryptographicHasher, CryptographicPermutation, PaddingFreeSponge, TruncatedPermutation,
};
use p3_uni_stark::StarkConfig;
use rand::rngs::StdRng;

use super::options::{Options, Stream};
use super::recorder::{Log, Recorder};

const SALT_ELEMENTS: usize = 4;

type HashFunction<F, const DIGEST: usize> = dyn Fn(Vec<F>) -> [F; DIGEST] + Send + Sync;

/// Any of Plonky3's sponges under one type, so that the choice does not multiply the build.
#[derive(Clone)]
pub struct Sponge<F, const DIGEST: usize>(Arc<HashFunction<F, DIGEST>>);

impl<F: TwoAdicField, const DIGEST: usize> Sponge<F, DIGEST> {
    pub fn new<const WIDTH: usize, const RATE: usize>(
        permutation: impl CryptographicPermutation<[F; WIDTH]> + Send + 'static,
    ) -> Self {
        let sponge = PaddingFreeSponge::<_, WIDTH, RATE, DIGEST>::new(permutation);
        Self(Arc::new(move |values| sponge.hash_iter(values)))
    }
}

impl<F: Clone, const DIGEST: usize> CryptographicHasher<F, [F; DIGEST]> for Sponge<F, DIGEST> {
    fn hash_iter<I: IntoIterator<Item = F>>(&self, input: I) -> [F; DIGEST] {
        self.0(input.into_iter().collect())
    }
}

// `W` is the width of the permutation `P`, and `D` is both its rate and the length of a digest.
type Compression<P, const W: usize, const D: usize> = TruncatedPermutation<P, 2, D, W>;
type Trees<F, P, const W: usize, const D: usize> =
    MerkleTreeMmcs<F, F, Sponge<F, D>, Compression<P, W, D>, 2, D>;
type SaltedTrees<F, P, const W: usize, const D: usize> =
    MerkleTreeHidingMmcs<F, F, Sponge<F, D>, Compression<P, W, D>, StdRng, 2, D, SALT_ELEMENTS>;
type PlainPcs<F, E, M> = TwoAdicFriPcs<F, Radix2Dit<F>, M, ExtensionMmcs<F, E, M>>;
type HidingPcs<F, E, M> = HidingFriPcs<F, Radix2Dit<F>, M, ExtensionMmcs<F, E, M>, StdRng>;
type Config<Pcs, F, E, P, const W: usize, const D: usize> =
    StarkConfig<Pcs, E, Recorder<F, DuplexChallenger<F, P, W, D>>>;
type Plain<F, E, P, const W: usize, const D: usize> =
    Config<PlainPcs<F, E, Trees<F, P, W, D>>, F, E, P, W, D>;
type Hiding<F, E, P, const W: usize, const D: usize> =
    Config<HidingPcs<F, E, SaltedTrees<F, P, W, D>>, F, E, P, W, D>;

/// `permutation` serves the compression and the challenger.
pub struct Hashes<F, P, const W: usize, const D: usize> {
    pub permutation: P,
    pub leaves: Sponge<F, D>,
}

impl<F, P, const W: usize, const D: usize> Hashes<F, P, W, D>
where
    F: TwoAdicField,
    P: CryptographicPermutation<[F; W]>,
{
    pub fn plain<E: Clone>(&self, options: &Options, log: &Log) -> Plain<F, E, P, W, D> {
        let trees = Trees::new(self.leaves.clone(), self.compression(), options.cap_height);
        let fri = options.fri(ExtensionMmcs::new(trees.clone()));
        self.config(
            PlainPcs::new(Radix2Dit::default(), trees, fri),
            options,
            log,
        )
    }

    pub fn hiding<E: Clone>(&self, options: &Options, log: &Log) -> Hiding<F, E, P, W, D> {
        let trees = |stream| {
            let (leaves, salts) = (self.leaves.clone(), options.generator(stream));
            SaltedTrees::new(leaves, self.compression(), options.cap_height, salts)
        };
        let pcs = HidingPcs::new(
            Radix2Dit::default(),
            trees(Stream::InputSalts),
            options.fri(ExtensionMmcs::new(trees(Stream::FriSalts))),
            options.num_random_codewords(),
            options.generator(Stream::Masks),
        );
        self.config(pcs, options, log)
    }

    fn compression(&self) -> Compression<P, W, D> {
        TruncatedPermutation::new(self.permutation.clone())
    }

    fn config<Pcs: Clone, E: Clone>(
        &self,
        pcs: Pcs,
        options: &Options,
        log: &Log,
    ) -> Config<Pcs, F, E, P, W, D> {
        let challenger = Recorder::new(DuplexChallenger::new(self.permutation.clone()), log);
        StarkConfig::new(pcs, challenger)
            .with_lookup_proof_of_work_bits(options.lookup_proof_of_work_bits)
            .with_ood_proof_of_work_bits(options.ood_proof_of_work_bits)
    }
}
