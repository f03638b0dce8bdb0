//! A challenger that logs what passes through it, and grinds serially.

use std::fs;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use p3_challenger::{CanObserve, CanSample, CanSampleBits, FieldChallenger, GrindingChallenger};
use p3_field::{BasedVectorSpace, PrimeField64};
use p3_symmetric::MerkleCap;
use serde::Serialize;

#[derive(Serialize)]
#[serde(untagged)]
enum Event {
    Observe {
        observe: u64,
    },
    Sample {
        sample: u64,
    },
    Bits {
        sample: u64,
        bits: usize,
        value: usize,
    },
}

/// Clones share their events.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<Event>>>);

impl Log {
    fn events(&self) -> MutexGuard<'_, Vec<Event>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut text = Vec::new();
        for event in self.events().iter() {
            serde_json::to_writer(&mut text, event)?;
            text.push(b'\n');
        }
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Every challenge comes from `inner`.
#[derive(Clone)]
pub struct Recorder<F, C> {
    inner: C,
    log: Log,
    field: PhantomData<F>,
}

impl<F, C> Recorder<F, C> {
    pub fn new(inner: C, log: &Log) -> Self {
        Self {
            inner,
            log: log.clone(),
            field: PhantomData,
        }
    }
}

impl<F: PrimeField64, C: CanObserve<F>> CanObserve<F> for Recorder<F, C> {
    fn observe(&mut self, value: F) {
        let observe = value.as_canonical_u64();
        self.log.events().push(Event::Observe { observe });
        self.inner.observe(value);
    }
}

impl<F, C, const DIGEST: usize> CanObserve<MerkleCap<F, [F; DIGEST]>> for Recorder<F, C>
where
    F: PrimeField64,
    C: CanObserve<MerkleCap<F, [F; DIGEST]>>,
{
    fn observe(&mut self, cap: MerkleCap<F, [F; DIGEST]>) {
        let values = cap.roots().iter().flatten().map(F::as_canonical_u64);
        self.log
            .events()
            .extend(values.map(|observe| Event::Observe { observe }));
        self.inner.observe(cap);
    }
}

impl<F: PrimeField64, E: BasedVectorSpace<F>, C: CanSample<E>> CanSample<E> for Recorder<F, C> {
    fn sample(&mut self) -> E {
        let element = self.inner.sample();
        let values = element
            .as_basis_coefficients_slice()
            .iter()
            .map(F::as_canonical_u64);
        self.log
            .events()
            .extend(values.map(|sample| Event::Sample { sample }));
        element
    }
}

impl<F: PrimeField64, C: FieldChallenger<F> + Clone> CanSampleBits<usize> for Recorder<F, C> {
    fn sample_bits(&mut self, bits: usize) -> usize {
        let sample = self.inner.clone().sample().as_canonical_u64();
        let value = self.inner.sample_bits(bits);
        self.log.events().push(Event::Bits {
            sample,
            bits,
            value,
        });
        value
    }
}

impl<F: PrimeField64, C: FieldChallenger<F> + Clone> FieldChallenger<F> for Recorder<F, C> {}

impl<F, C> GrindingChallenger for Recorder<F, C>
where
    F: PrimeField64,
    C: FieldChallenger<F> + GrindingChallenger<Witness = F> + Clone,
{
    type Witness = F;

    /// The least witness. Plonky3's own search promises only some witness.
    fn grind(&mut self, bits: usize) -> F {
        let witness = (0..F::ORDER_U64)
            .map(F::from_u64)
            .find(|&witness| self.inner.clone().check_witness(bits, witness))
            .expect("no element of the field is a witness");
        assert!(self.check_witness(bits, witness));
        witness
    }
}
