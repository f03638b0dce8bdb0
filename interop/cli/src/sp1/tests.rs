//! Every RISC-V chip, exported and loaded again, against the original.

use jaxfield_air::Graph;
use jaxfield_air::sp1::{LoadedChip, export};
use slop_air::BaseAir;
use slop_algebra::{AbstractField, PrimeField64};
use sp1_core_machine::riscv::RiscvAir;
use sp1_hypercube::air::MachineAir;
use sp1_hypercube::{Chip, Interaction, InteractionKind, PROOF_MAX_NUM_PVS};
use sp1_primitives::SP1Field;

use super::folder::fold;
use crate::case::{Tables, noise, row};

/// Each lookup's kind, then its values and multiplicity on the first row.
fn evaluate(
    lookups: &[Interaction<SP1Field>],
    tables: &Tables,
) -> Vec<(InteractionKind, Vec<SP1Field>)> {
    let main = row(&tables.trace, 0, SP1Field::from_canonical_u64);
    let fixed = row(&tables.fixed, 0, SP1Field::from_canonical_u64);
    let evaluate_one = |lookup: &Interaction<SP1Field>| {
        let forms = lookup.values.iter().chain([&lookup.multiplicity]);
        (
            lookup.kind,
            forms.map(|form| form.apply(&fixed, &main)).collect(),
        )
    };
    lookups.iter().map(evaluate_one).collect()
}

#[test]
fn loaded_chips_fold_and_look_up_like_the_originals() {
    let machine = RiscvAir::<SP1Field>::machine();
    assert!(!machine.chips().is_empty());
    for chip in machine.chips() {
        let name = chip.name();
        let graph = Graph::from_json(&export(chip).unwrap().to_json()).unwrap();
        let loaded = Chip::new(LoadedChip::new(&graph).unwrap());
        let (tables, alpha) = noise(
            SP1Field::ORDER_U64,
            chip.width(),
            chip.preprocessed_width(),
            PROOF_MAX_NUM_PVS,
        );

        assert_eq!(loaded.name(), name);
        assert_eq!(loaded.num_constraints, chip.num_constraints, "{name}");
        assert_eq!(
            fold(&*loaded.air, &tables, &alpha),
            fold(&*chip.air, &tables, &alpha),
            "{name}"
        );
        assert_eq!(
            evaluate(loaded.sends(), &tables),
            evaluate(chip.sends(), &tables),
            "{name}"
        );
        assert_eq!(
            evaluate(loaded.receives(), &tables),
            evaluate(chip.receives(), &tables),
            "{name}"
        );
    }
}
