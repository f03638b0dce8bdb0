//! Graphs as SP1 chips. The command-line crate tests SP1's own chips through JSON and back.

#![cfg(feature = "sp1")]

use jaxfield_air::Graph;
use jaxfield_air::sp1::{FixedTables, LoadedChip, Traces};
use serde_json::{Value, json};
use slop_algebra::AbstractField;
use slop_matrix::dense::RowMajorMatrix;
use sp1_hypercube::air::MachineAir;
use sp1_hypercube::{Chip, InteractionKind, MachineRecord, PROOF_MAX_NUM_PVS};
use sp1_primitives::SP1Field;

fn document() -> Value {
    json!({
        "format": "jaxfield-air", "version": 1, "name": "Square",
        "width": 2, "fixed_width": 1, "num_public": 1,
        "nodes": [
            ["row", 0], ["fixed", 0], ["public", 0],
            ["multiply", 0, 0], ["subtract", 3, 1], ["multiply", 3, 3], ["add", 0, 2]
        ],
        "constraints": [4],
        "lookups": [{"kind": "send", "bus": 5, "values": [0], "multiplicity": 1}]
    })
}

fn load(document: &Value) -> Result<LoadedChip, jaxfield_air::Error> {
    LoadedChip::new(&Graph::from_json(&document.to_string()).unwrap())
}

fn table(count: u32, width: usize) -> RowMajorMatrix<SP1Field> {
    RowMajorMatrix::new(
        (0..count).map(SP1Field::from_canonical_u32).collect(),
        width,
    )
}

#[test]
fn a_chip_hands_sp1_the_tables_under_its_name() {
    let chip = Chip::new(load(&document()).unwrap());
    assert_eq!(
        (chip.num_constraints, chip.sends()[0].kind),
        (1, InteractionKind::Byte)
    );

    let tables = [("Square".to_owned(), table(64, 2))].into();
    let traces = Traces {
        tables,
        public: vec![SP1Field::two()],
    };
    assert!(chip.included(&traces) && !chip.included(&Traces::default()));
    assert_eq!(
        chip.generate_trace(&traces, &mut Traces::default()),
        table(64, 2)
    );
    let public = traces.public_values::<SP1Field>();
    assert_eq!(
        (public.len(), public[0]),
        (PROOF_MAX_NUM_PVS, SP1Field::two())
    );

    let fixed = FixedTables {
        tables: [("Square".to_owned(), table(32, 1))].into(),
    };
    assert_eq!(chip.generate_preprocessed_trace(&fixed), Some(table(32, 1)));
}

#[test]
#[should_panic(expected = "a table for Square has the wrong width")]
fn a_narrow_table_is_not_read_past_its_end() {
    let traces = Traces {
        tables: [("Square".to_owned(), table(32, 1))].into(),
        public: Vec::new(),
    };
    load(&document())
        .unwrap()
        .generate_trace(&traces, &mut Traces::default());
}

#[test]
fn what_sp1_cannot_prove_is_refused() {
    for (pointer, value, reason) in [
        ("/num_public", json!(188), "at most 187 public values"),
        ("/nodes/1", json!(["is_first"]), "a selector"),
        ("/constraints/0", json!(5), "its degree is 4"),
        ("/lookups/0/bus", json!("memory"), "InteractionKind"),
        ("/lookups/0/bus", json!(3), "InteractionKind"),
        ("/lookups/0/values/0", json!(3), "not an affine function"),
        (
            "/lookups/0/multiplicity",
            json!(6),
            "not an affine function",
        ),
    ] {
        let mut broken = document();
        *broken.pointer_mut(pointer).unwrap() = value;
        let message = load(&broken).unwrap_err().to_string();
        assert!(message.contains(reason), "{pointer}: {message}");
    }
}
