//! Tables on which to evaluate an AIR, as canonical integers.

use anyhow::{Result, ensure};
use jaxfield_air::{Decimal, Graph};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

/// The coefficients of an element of the challenge field, constant first.
pub type Coefficients = Vec<u64>;

/// A real trace, and optionally a random one with the peer's fold on each of its rows.
#[derive(Serialize, Deserialize)]
pub struct Case {
    pub modulus: Decimal,
    #[serde(flatten)]
    pub real: Tables,
    pub alpha: Coefficients,
    pub noise: Option<Tables>,
    #[serde(default)]
    pub folded: Vec<Coefficients>,
}

/// Everything that constraints read. `trace` and `fixed` are lists of columns.
#[derive(Serialize, Deserialize)]
pub struct Tables {
    pub trace: Vec<Vec<u64>>,
    #[serde(default)]
    pub fixed: Vec<Vec<u64>>,
    #[serde(default)]
    pub public: Vec<u64>,
}

impl Case {
    /// Adds seeded noise and a quartic challenge to `real`. `fold` is the peer's folder.
    pub fn generate(
        modulus: u64,
        real: Tables,
        fold: impl FnOnce(&Tables, &[u64]) -> Vec<Coefficients>,
    ) -> Self {
        let (noise, alpha) = noise(
            modulus,
            real.trace.len(),
            real.fixed.len(),
            real.public.len(),
        );
        let folded = fold(&noise, &alpha);
        Self {
            modulus: modulus.into(),
            real,
            alpha,
            noise: Some(noise),
            folded,
        }
    }
}

/// Seeded tables of a given shape, and a quartic challenge.
pub fn noise(
    modulus: u64,
    width: usize,
    fixed_width: usize,
    num_public: usize,
) -> (Tables, Coefficients) {
    // Noise does not compress, so the widest AIRs get fewer rows of it.
    let height = if width > 1000 { 2 } else { 4 };
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut draw = |count| {
        (0..count)
            .map(|_| generator.random::<u64>() % modulus)
            .collect::<Vec<_>>()
    };
    let alpha = draw(4);
    let trace = (0..width).map(|_| draw(height)).collect();
    let fixed = (0..fixed_width).map(|_| draw(height)).collect();
    (
        Tables {
            trace,
            fixed,
            public: draw(num_public),
        },
        alpha,
    )
}

impl Tables {
    pub fn height(&self) -> usize {
        self.trace.first().map_or(0, Vec::len)
    }

    /// Checks that these tables have the shape that `graph` reads, and canonical values.
    pub fn check(&self, graph: &Graph, modulus: u64) -> Result<()> {
        for (what, given, wanted) in [
            ("trace columns", self.trace.len(), graph.width),
            ("fixed columns", self.fixed.len(), graph.fixed_width),
            ("public values", self.public.len(), graph.num_public),
        ] {
            ensure!(
                given == wanted,
                "the case has {given} {what}, but the AIR has {wanted}"
            );
        }
        ensure!(self.height() > 0, "the trace has no rows");
        for column in self.trace.iter().chain(&self.fixed) {
            ensure!(
                column.len() == self.height(),
                "the columns differ in height"
            );
            check_canonical(column, modulus)?;
        }
        check_canonical(&self.public, modulus)
    }
}

pub fn check_canonical(values: &[u64], modulus: u64) -> Result<()> {
    for &value in values {
        ensure!(
            value < modulus,
            "{value} is not below the modulus {modulus}"
        );
    }
    Ok(())
}

/// The columns of a table that is given by its rows.
pub fn columns<T>(rows: &[&[T]], canonical: impl Fn(&T) -> u64) -> Vec<Vec<u64>> {
    let width = rows.first().map_or(0, |row| row.len());
    (0..width)
        .map(|column| rows.iter().map(|row| canonical(&row[column])).collect())
        .collect()
}

/// One row of a table that is given by its columns.
pub fn row<T>(columns: &[Vec<u64>], index: usize, convert: impl Fn(u64) -> T) -> Vec<T> {
    columns
        .iter()
        .map(|column| convert(column[index]))
        .collect()
}
