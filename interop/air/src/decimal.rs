//! Integers of any size, which the format writes as strings.

use std::fmt;
use std::ops::{Add, Mul, Neg};

use serde::{Deserialize, Serialize};

/// An integer of any sign and size, in decimal digits.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Decimal(String);

impl Decimal {
    /// The value in a ring, given that ring's small integers.
    pub fn reduce<F>(&self, from_u8: impl Fn(u8) -> F) -> F
    where
        F: Add<Output = F> + Mul<Output = F> + Neg<Output = F>,
    {
        let digits = self.0.trim_start_matches('-').bytes();
        let magnitude = digits.fold(from_u8(0), |value, digit| {
            value * from_u8(10) + from_u8(digit - b'0')
        });
        if self.0.starts_with('-') {
            -magnitude
        } else {
            magnitude
        }
    }
}

impl TryFrom<String> for Decimal {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let digits = text.strip_prefix('-').unwrap_or(&text);
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return Err("expected a string of decimal digits, with an optional minus sign");
        }
        Ok(Self(text))
    }
}

impl From<u64> for Decimal {
    fn from(value: u64) -> Self {
        Self(value.to_string())
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
