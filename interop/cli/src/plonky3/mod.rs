//! Calls into Plonky3.

pub mod configs;
pub mod fixtures;
pub mod folder;
