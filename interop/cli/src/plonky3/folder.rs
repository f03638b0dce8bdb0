//! Runs an AIR through Plonky3's own folder and checker, row by row.

use p3_air::{Air, BaseAir, DebugConstraintBuilder, RowWindow};
use p3_field::{BasedVectorSpace, ExtensionField, Field, PrimeCharacteristicRing, PrimeField64};
use p3_matrix::dense::RowMajorMatrixView;
use p3_matrix::stack::ViewPair;
use p3_uni_stark::{StarkGenericConfig, Val, VerifierConstraintFolder};

use crate::case::{Coefficients, Tables, row};

/// What the constraints of one row read, in the field `E`. The last row's next is the first.
struct Window<E> {
    main: [Vec<E>; 2],
    fixed: [Vec<E>; 2],
    periodic: Vec<E>,
    is_first: E,
    is_last: E,
    is_transition: E,
}

impl<E: Field> Window<E> {
    fn new<F: Field>(air: &impl BaseAir<F>, tables: &Tables, index: usize) -> Self
    where
        E: ExtensionField<F>,
    {
        let next = (index + 1) % tables.height();
        Self {
            main: [index, next].map(|index| row(&tables.trace, index, E::from_u64)),
            fixed: [index, next].map(|index| row(&tables.fixed, index, E::from_u64)),
            periodic: air
                .periodic_values(index)
                .into_iter()
                .map(E::from)
                .collect(),
            is_first: E::from_bool(index == 0),
            is_last: E::from_bool(next == 0),
            is_transition: E::from_bool(next != 0),
        }
    }
}

fn view<E: Field>([row, next]: &[Vec<E>; 2]) -> ViewPair<'_, E> {
    ViewPair::new(
        RowMajorMatrixView::new_row(row),
        RowMajorMatrixView::new_row(next),
    )
}

fn elements<F: Field>(values: &[u64]) -> Vec<F> {
    values.iter().copied().map(F::from_u64).collect()
}

/// The constraints of each row, combined by Horner's rule in `alpha`.
pub fn fold<SC, A>(air: &A, tables: &Tables, alpha: &[u64]) -> Vec<Coefficients>
where
    SC: StarkGenericConfig,
    A: BaseAir<Val<SC>> + for<'a> Air<VerifierConstraintFolder<'a, SC>>,
{
    let alpha =
        SC::Challenge::from_basis_coefficients_fn(|index| Val::<SC>::from_u64(alpha[index]));
    let public_values = elements(&tables.public);
    let fold_row = |index| {
        let window = Window::<SC::Challenge>::new::<Val<SC>>(air, tables, index);
        let mut folder = VerifierConstraintFolder::<SC> {
            main: view(&window.main),
            preprocessed: view(&window.fixed),
            preprocessed_window: RowWindow::from_two_rows(&window.fixed[0], &window.fixed[1]),
            periodic_values: &window.periodic,
            public_values: &public_values,
            is_first_row: window.is_first,
            is_last_row: window.is_last,
            is_transition: window.is_transition,
            alpha,
            accumulator: SC::Challenge::ZERO,
        };
        air.eval(&mut folder);
        let coefficients: &[Val<SC>] = folder.accumulator.as_basis_coefficients_slice();
        coefficients
            .iter()
            .map(PrimeField64::as_canonical_u64)
            .collect()
    };
    (0..tables.height()).map(fold_row).collect()
}

/// Whether each constraint is zero on each row. Unlike a fold, this cannot cancel by chance.
pub fn holds<F, A>(air: &A, tables: &Tables) -> bool
where
    F: Field,
    A: BaseAir<F> + for<'a> Air<DebugConstraintBuilder<'a, F>>,
{
    let public_values = elements(&tables.public);
    (0..tables.height()).all(|index| {
        let window = Window::<F>::new::<F>(air, tables, index);
        let mut checker = DebugConstraintBuilder::new(
            index,
            view(&window.main),
            view(&window.fixed),
            &public_values,
            window.is_first,
            window.is_last,
            window.is_transition,
            &window.periodic,
        );
        air.eval(&mut checker);
        !checker.has_failures()
    })
}
