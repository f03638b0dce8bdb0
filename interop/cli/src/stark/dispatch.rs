//! Picks one of the configurations that are built in. Each one adds to the build time.

use anyhow::{Result, bail};
use p3_baby_bear::{BabyBear, default_babybear_poseidon2_16, default_babybear_poseidon2_24};
use p3_field::TwoAdicField;
use p3_field::extension::{BinomialExtensionField, QuinticTrinomialExtensionField};
use p3_goldilocks::{Goldilocks, default_goldilocks_poseidon2_8};
use p3_koala_bear::{KoalaBear, default_koalabear_poseidon2_16, default_koalabear_poseidon2_24};
use p3_symmetric::CryptographicPermutation;

use super::hashes::{Hashes, Sponge};
use super::options::{ChallengeField, Options};
use super::recorder::Log;
use super::statement::Statement;
use super::{Report, Task, batch, uni};

type KoalaBear4 = BinomialExtensionField<KoalaBear, 4>;
type KoalaBear5 = QuinticTrinomialExtensionField<KoalaBear>;
type BabyBear4 = BinomialExtensionField<BabyBear, 4>;
type BabyBear5 = BinomialExtensionField<BabyBear, 5>;
type Goldilocks2 = BinomialExtensionField<Goldilocks, 2>;

pub fn run(statement: &Statement, task: &Task, log: &Log) -> Result<Report> {
    let options = &statement.options;
    let koalabear = || {
        small_field::<KoalaBear, _>(
            default_koalabear_poseidon2_16(),
            default_koalabear_poseidon2_24(),
            options,
        )
    };
    let babybear = || {
        small_field::<BabyBear, _>(
            default_babybear_poseidon2_16(),
            default_babybear_poseidon2_24(),
            options,
        )
    };
    let goldilocks = || match options.leaf_width.unwrap_or(8) {
        8 => Ok(Hashes::<Goldilocks, _, 8, 4> {
            permutation: default_goldilocks_poseidon2_8(),
            leaves: Sponge::new::<8, 4>(default_goldilocks_poseidon2_8()),
        }),
        width => bail!("leaf_width must be 8 in this field, not {width}"),
    };
    // A function would have to repeat the bounds of all four callees.
    macro_rules! run {
        ($config:expr) => {{
            let config = $config;
            match (task, statement.is_batch) {
                (Task::Prove, false) => uni::prove(&config, statement),
                (Task::Prove, true) => batch::prove(&config, statement),
                (Task::Verify(bytes), false) => uni::verify(&config, statement, bytes),
                (Task::Verify(bytes), true) => batch::verify(&config, statement, bytes),
            }
        }};
    }
    use ChallengeField as Name;
    match (options.challenge_field, options.hiding) {
        (Name::KoalaBear4, false) => run!(koalabear()?.plain::<KoalaBear4>(options, log)),
        (Name::KoalaBear4, true) => run!(koalabear()?.hiding::<KoalaBear4>(options, log)),
        (Name::KoalaBear5, false) => run!(koalabear()?.plain::<KoalaBear5>(options, log)),
        (Name::BabyBear4, false) => run!(babybear()?.plain::<BabyBear4>(options, log)),
        (Name::BabyBear4, true) => run!(babybear()?.hiding::<BabyBear4>(options, log)),
        (Name::BabyBear5, false) => run!(babybear()?.plain::<BabyBear5>(options, log)),
        (Name::Goldilocks2, false) => run!(goldilocks()?.plain::<Goldilocks2>(options, log)),
        (Name::Goldilocks2, true) => run!(goldilocks()?.hiding::<Goldilocks2>(options, log)),
        (name @ (Name::KoalaBear5 | Name::BabyBear5), true) => {
            bail!("hiding is not built in for {name:?}; use a quartic or quadratic field")
        }
    }
}

fn small_field<F: TwoAdicField, P>(
    permutation: P,
    wide: impl CryptographicPermutation<[F; 24]> + Send + 'static,
    options: &Options,
) -> Result<Hashes<F, P, 16, 8>>
where
    P: CryptographicPermutation<[F; 16]> + Send + 'static,
{
    let leaves = match options.leaf_width.unwrap_or(16) {
        16 => Sponge::new::<16, 8>(permutation.clone()),
        24 => Sponge::new::<24, 16>(wide),
        width => bail!("leaf_width must be 16 or 24 in this field, not {width}"),
    };
    Ok(Hashes {
        permutation,
        leaves,
    })
}
