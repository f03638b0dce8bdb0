//! Merkle caps as canonical integers.

use anyhow::{Result, anyhow, ensure};
use p3_field::PrimeField64;
use p3_symmetric::MerkleCap;

use super::table::elements;

pub type Digests = Vec<Vec<u64>>;

pub trait Cap: Sized {
    fn from_digests(digests: &Digests) -> Result<Self>;
    fn to_digests(&self) -> Digests;
}

impl<F: PrimeField64, const DIGEST: usize> Cap for MerkleCap<F, [F; DIGEST]> {
    fn from_digests(digests: &Digests) -> Result<Self> {
        ensure!(
            digests.len().is_power_of_two(),
            "the number of digests in a commitment must be a power of two"
        );
        let roots = digests.iter().map(|digest| {
            <[F; DIGEST]>::try_from(elements::<F>(digest)?)
                .map_err(|_| anyhow!("a digest must have {DIGEST} elements"))
        });
        Ok(Self::new(roots.collect::<Result<_>>()?))
    }

    fn to_digests(&self) -> Digests {
        let canonical = |digest: &[F; DIGEST]| digest.iter().map(F::as_canonical_u64).collect();
        self.roots().iter().map(canonical).collect()
    }
}
