//! The AIR of the smallest benchmarks: column `count + i` is the cube of column `i`.

use p3_air::{Air, AirBuilder, BaseAir, WindowAccess};
use p3_field::PrimeCharacteristicRing;
use p3_koala_bear::KoalaBear;
use p3_matrix::dense::RowMajorMatrix;

use super::random_matrix;

pub struct CubesAir {
    pub count: usize,
}

impl CubesAir {
    /// As Plonky3's generators do, this leaves room for the extension.
    pub fn trace(&self, height: usize, log_blowup: usize) -> RowMajorMatrix<KoalaBear> {
        let width = 2 * self.count;
        let mut values = Vec::with_capacity((height * width) << log_blowup);
        for roots in random_matrix(height, self.count).row_slices() {
            values.extend(roots);
            values.extend(roots.iter().map(KoalaBear::cube));
        }
        RowMajorMatrix::new(values, width)
    }
}

impl<F> BaseAir<F> for CubesAir {
    fn width(&self) -> usize {
        2 * self.count
    }

    fn main_next_row_columns(&self) -> Vec<usize> {
        Vec::new()
    }
}

impl<AB: AirBuilder> Air<AB> for CubesAir {
    fn eval(&self, builder: &mut AB) {
        let main = builder.main();
        let (roots, cubes) = main.current_slice().split_at(self.count);
        for (&root, &cube) in roots.iter().zip(cubes) {
            builder.assert_eq(root * root * root, cube);
        }
    }
}
