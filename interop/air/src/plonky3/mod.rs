//! Plonky3's AIRs, in both directions.

mod export;
mod flatten;
mod load;
mod load_lookups;

pub use export::export;
pub use load::LoadedAir;
pub use load_lookups::LoadedLookupAir;
use p3_field::PrimeField;

use crate::{Bus, Decimal};

fn decimal(integer: impl ToString) -> Decimal {
    Decimal::try_from(integer.to_string()).expect("an integer prints as decimal digits")
}

fn canonical<F: PrimeField>(value: &F) -> Decimal {
    decimal(value.as_canonical_biguint())
}

/// Plonky3's buses have only names, so a numbered bus goes by its digits.
fn bus_from_name(name: &str) -> Bus {
    match name.parse::<u64>() {
        Ok(number) if number.to_string() == name => Bus::Number(number),
        _ => Bus::Name(name.to_owned()),
    }
}
