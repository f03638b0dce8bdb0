//! Tells a bad proof from bad input.

use std::fmt::{self, Display};
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;

/// Why a proof was not accepted.
#[derive(Debug)]
pub struct Rejected(String);

impl Rejected {
    pub fn because(reason: impl Display) -> Self {
        Self(reason.to_string())
    }
}

impl Display for Rejected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Rejected {}

/// A proof that takes up all of `bytes`.
pub fn decode<P: DeserializeOwned>(bytes: &[u8]) -> Result<P> {
    let (proof, rest) = postcard::take_from_bytes(bytes)
        .map_err(|error| Rejected(format!("the bytes do not decode: {error}")))?;
    ensure!(
        rest.is_empty(),
        Rejected(format!("bytes are left over: {}", rest.len()))
    );
    Ok(proof)
}

/// Runs a verifier. If it panics, it has not accepted.
pub fn judge<E: Display>(verifier: impl FnOnce() -> Result<(), E>) -> Result<()> {
    let verdict =
        catch(verifier).map_err(|error| Rejected(format!("the verifier panicked: {error}")))?;
    Ok(verdict.map_err(Rejected::because)?)
}

/// Plonky3 reports much bad input by panicking. This makes an error of the message.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let literal = payload.downcast_ref::<&str>().copied();
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        anyhow!("{}", literal.or(formatted).unwrap_or("no message"))
    })
}
