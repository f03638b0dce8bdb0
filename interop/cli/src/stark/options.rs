//! The `config` object of a statement.

use anyhow::{Result, ensure};
use p3_fri::FriParameters;
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde::Deserialize;

/// The field of the challenges, under jaxfield's name. It also gives the field of the traces.
#[derive(Debug, Clone, Copy, Deserialize)]
pub enum ChallengeField {
    KoalaBear4,
    KoalaBear5,
    BabyBear4,
    BabyBear5,
    Goldilocks2,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub challenge_field: ChallengeField,
    log_blowup: usize,
    num_queries: usize,
    #[serde(default)]
    log_final_poly_len: usize,
    #[serde(default = "binary")]
    max_log_arity: usize,
    #[serde(default)]
    pub lookup_proof_of_work_bits: usize,
    #[serde(default)]
    pub ood_proof_of_work_bits: usize,
    #[serde(default)]
    batch_proof_of_work_bits: usize,
    #[serde(default)]
    commit_proof_of_work_bits: usize,
    #[serde(default)]
    query_proof_of_work_bits: usize,
    #[serde(default)]
    pub cap_height: usize,
    pub leaf_width: Option<usize>,
    #[serde(default)]
    pub hiding: bool,
    num_random_codewords: Option<usize>,
    #[serde(default)]
    seed: u64,
}

const fn binary() -> usize {
    1
}

/// The users of random numbers. Each has a generator of its own.
#[derive(Clone, Copy)]
pub enum Stream {
    Masks,
    InputSalts,
    FriSalts,
}

impl Options {
    /// Refuses values on which Plonky3 would blame the proof, overflow or run out of memory.
    pub fn check(&self) -> Result<()> {
        let bits = |name, value| (name, value, 0..=30);
        for (name, value, range) in [
            ("log_blowup", self.log_blowup, 1..=16),
            ("num_queries", self.num_queries, 1..=65536),
            ("log_final_poly_len", self.log_final_poly_len, 0..=24),
            ("max_log_arity", self.max_log_arity, 1..=24),
            ("cap_height", self.cap_height, 0..=32),
            (
                "num_random_codewords",
                self.num_random_codewords(),
                self.challenge_degree()..=1024,
            ),
            bits("lookup_proof_of_work_bits", self.lookup_proof_of_work_bits),
            bits("ood_proof_of_work_bits", self.ood_proof_of_work_bits),
            bits("batch_proof_of_work_bits", self.batch_proof_of_work_bits),
            bits("commit_proof_of_work_bits", self.commit_proof_of_work_bits),
            bits("query_proof_of_work_bits", self.query_proof_of_work_bits),
        ] {
            ensure!(
                range.contains(&value),
                "{name} must be from {} to {}, not {value}",
                range.start(),
                range.end()
            );
        }
        Ok(())
    }

    const fn challenge_degree(&self) -> usize {
        match self.challenge_field {
            ChallengeField::Goldilocks2 => 2,
            ChallengeField::KoalaBear4 | ChallengeField::BabyBear4 => 4,
            ChallengeField::KoalaBear5 | ChallengeField::BabyBear5 => 5,
        }
    }

    pub fn num_random_codewords(&self) -> usize {
        self.num_random_codewords.unwrap_or(self.challenge_degree())
    }

    /// How much taller than a trace its committed extension is, as a logarithm.
    pub fn log_growth(&self) -> usize {
        self.log_blowup + usize::from(self.hiding)
    }

    pub const fn fri<M>(&self, mmcs: M) -> FriParameters<M> {
        FriParameters {
            log_blowup: self.log_blowup,
            log_final_poly_len: self.log_final_poly_len,
            max_log_arity: self.max_log_arity,
            num_queries: self.num_queries,
            batch_proof_of_work_bits: self.batch_proof_of_work_bits,
            commit_proof_of_work_bits: self.commit_proof_of_work_bits,
            query_proof_of_work_bits: self.query_proof_of_work_bits,
            mmcs,
        }
    }

    pub fn generator(&self, stream: Stream) -> StdRng {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        key[8] = stream as u8;
        StdRng::from_seed(key)
    }
}
