//! Runs a chip through SP1's own folder, row by row.

use std::marker::PhantomData;

use slop_air::Air;
use slop_algebra::{AbstractExtensionField, AbstractField, PrimeField64};
use slop_matrix::dense::RowMajorMatrixView;
use sp1_hypercube::VerifierConstraintFolder;
use sp1_primitives::{SP1ExtensionField, SP1Field};

use crate::case::{Coefficients, Tables, row};

/// The constraints of each row, combined by Horner's rule in `alpha`.
pub fn fold<A>(air: &A, tables: &Tables, alpha: &[u64]) -> Vec<Coefficients>
where
    A: for<'a> Air<VerifierConstraintFolder<'a, SP1Field, SP1ExtensionField>>,
{
    let alpha = SP1ExtensionField::from_base_fn(|index| SP1Field::from_canonical_u64(alpha[index]));
    let public: Vec<_> = tables
        .public
        .iter()
        .copied()
        .map(SP1Field::from_canonical_u64)
        .collect();
    let fold_row = |index| {
        let main = row(&tables.trace, index, SP1ExtensionField::from_canonical_u64);
        let fixed = row(&tables.fixed, index, SP1ExtensionField::from_canonical_u64);
        let mut folder = VerifierConstraintFolder {
            preprocessed: RowMajorMatrixView::new_row(&fixed),
            main: RowMajorMatrixView::new_row(&main),
            alpha,
            accumulator: SP1ExtensionField::zero(),
            public_values: &public,
            _marker: PhantomData,
        };
        air.eval(&mut folder);
        let coefficients: &[SP1Field] = folder.accumulator.as_base_slice();
        coefficients
            .iter()
            .map(PrimeField64::as_canonical_u64)
            .collect()
    };
    (0..tables.height()).map(fold_row).collect()
}
