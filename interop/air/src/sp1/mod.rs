//! SP1's chips, in both directions. They are always over KoalaBear.

mod export;
mod load;
mod tables;

pub use export::export;
pub use load::LoadedChip;
use slop_algebra::PrimeField32;
use sp1_primitives::SP1Field;
pub use tables::{FixedTables, Traces};

use crate::Decimal;

fn modulus() -> Decimal {
    u64::from(SP1Field::ORDER_U32).into()
}
