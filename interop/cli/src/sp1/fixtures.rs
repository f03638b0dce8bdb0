//! Cases for SP1's RISC-V chips, cut from real shards.

use anyhow::{Result, ensure};
use slop_algebra::{Field, PrimeField64};
use slop_matrix::Matrix;
use slop_matrix::dense::RowMajorMatrix;
use sp1_core_executor::ExecutionRecord;
use sp1_core_machine::riscv::RiscvAir;
use sp1_hypercube::air::MachineAir;
use sp1_hypercube::{Chip, MachineRecord};
use sp1_primitives::SP1Field;

use super::folder::fold;
use crate::case::{Case, Tables, columns};

type RiscvChip = Chip<SP1Field, RiscvAir<SP1Field>>;

/// One row's main and fixed values.
type Row<'a> = (&'a [SP1Field], &'a [SP1Field]);

/// SP1 pads every trace that has events to a multiple of this height.
const HEIGHT: usize = 32;

/// A case from the shard where `chip` is tallest, if it has events in any.
pub fn case(chip: &RiscvChip, shards: &[ExecutionRecord]) -> Result<Option<Case>> {
    let included = shards.iter().filter(|shard| chip.included(shard));
    let Some(shard) = included.max_by_key(|shard| chip.num_rows(shard)) else {
        return Ok(None);
    };
    let trace = chip.generate_trace(shard, &mut ExecutionRecord::default());
    let fixed = chip.generate_preprocessed_trace(&shard.program);
    if trace.height() < HEIGHT {
        return Ok(None);
    }
    let fixed_row = |index| fixed.as_ref().map_or(&[][..], |fixed| row(fixed, index));
    let rows = (0..trace.height()).map(|index| (row(&trace, index), fixed_row(index)));
    let (main, fixed): (Vec<_>, Vec<_>) = sample(chip, rows).into_iter().unzip();

    let real = Tables {
        trace: columns(&main, SP1Field::as_canonical_u64),
        fixed: columns(&fixed, SP1Field::as_canonical_u64),
        public: shard
            .public_values::<SP1Field>()
            .iter()
            .map(SP1Field::as_canonical_u64)
            .collect(),
    };
    let air = &*chip.air;
    let case = Case::generate(SP1Field::ORDER_U64, real, |noise, alpha| {
        fold(air, noise, alpha)
    });
    ensure!(
        fold(air, &case.real, &case.alpha)
            .iter()
            .flatten()
            .all(|&value| value == 0),
        "SP1 rejects its own rows of {}",
        chip.name()
    );
    Ok(Some(case))
}

fn row(table: &RowMajorMatrix<SP1Field>, index: usize) -> &[SP1Field] {
    &table.values[index * table.width..][..table.width]
}

/// An even spread of the rows that have events, then padding rows if those are too few. No
/// constraint reads another row, so any selection is a valid trace.
fn sample<'a>(chip: &RiscvChip, rows: impl Iterator<Item = Row<'a>>) -> Vec<Row<'a>> {
    let has_event = |&(main, fixed): &Row| {
        let mut lookups = chip.sends().iter().chain(chip.receives());
        lookups.any(|lookup| {
            !lookup
                .multiplicity
                .apply::<SP1Field, _>(fixed, main)
                .is_zero()
        })
    };
    let (mut events, padding): (Vec<_>, Vec<_>) = rows.partition(has_event);
    // Some chips' rows come in the order of a randomly seeded hash map.
    events.sort_unstable();
    let count = events.len().min(HEIGHT);
    let spread = (0..count).map(|index| events[index * events.len() / count]);
    spread.chain(padding).take(HEIGHT).collect()
}
