//! Calls into SP1.

pub mod fixtures;
mod folder;
pub mod programs;
#[cfg(test)]
mod tests;
