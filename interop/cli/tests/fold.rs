//! The `fold` command, run as a user would.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};

const KOALABEAR: u64 = 2130706433;
const BABYBEAR: u64 = 2013265921;
const GOLDILOCKS: u64 = 18446744069414584321;

fn fold_files(air: &Path, case: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jaxfield-interop"));
    command.arg("fold").args([air, case]).output().unwrap()
}

fn fold(air: &Value, case: &Value) -> Output {
    let directory = tempfile::tempdir().unwrap();
    let paths = ["air.json", "case.json"].map(|name| directory.path().join(name));
    fs::write(&paths[0], air.to_string()).unwrap();
    fs::write(&paths[1], case.to_string()).unwrap();
    fold_files(&paths[0], &paths[1])
}

fn report(output: Output) -> Value {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

/// A counter in any field: is_first * (row + -1), then is_transition * (next - row + -1).
fn counter() -> Value {
    json!({
        "format": "jaxfield-air", "version": 1, "name": "counter", "modulus": null,
        "width": 1, "next_columns": [0],
        "nodes": [
            ["row", 0], ["next", 0], ["constant", "-1"], ["is_first"], ["is_transition"],
            ["add", 0, 2], ["multiply", 3, 5], ["subtract", 1, 0], ["add", 7, 2], ["multiply", 4, 8]
        ],
        "constraints": [6, 9]
    })
}

/// The coefficients of `constant + linear * x`.
fn element(degree: usize, constant: u64, linear: u64) -> Vec<u64> {
    [constant, linear, 0, 0][..degree].to_vec()
}

#[test]
fn each_field_folds_the_first_constraint_highest() {
    for (modulus, degree) in [(KOALABEAR, 4), (BABYBEAR, 4), (GOLDILOCKS, 2)] {
        let case = json!({
            "modulus": modulus.to_string(), "alpha": element(degree, 0, 1),
            "trace": [[1, 2, 3]], "noise": {"trace": [[8, modulus - 1]]}
        });
        let zero = element(degree, 0, 0);
        let expected = json!({
            "trace": {"holds": true, "folded": [zero, zero, zero]},
            "noise": {"holds": false, "folded": [element(degree, modulus - 10, 7), zero]}
        });
        assert_eq!(report(fold(&counter(), &case)), expected);
    }
}

#[test]
fn constraints_that_cancel_in_the_fold_do_not_hold() {
    let case = json!({"modulus": KOALABEAR.to_string(), "alpha": [1, 0, 0, 0], "trace": [[2, 2]]});
    let expected = json!({"trace": {"holds": false, "folded": [[0, 0, 0, 0], [0, 0, 0, 0]]}});
    assert_eq!(report(fold(&counter(), &case)), expected);
}

#[test]
fn a_case_that_does_not_fit_is_refused() {
    for (key, value, reason) in [
        ("modulus", json!("7"), "the modulus 7 is not"),
        ("alpha", json!([1, 0]), "alpha needs 4 coefficients"),
        (
            "alpha",
            json!([KOALABEAR, 0, 0, 0]),
            "not below the modulus",
        ),
        ("trace", json!([[1], [2]]), "2 trace columns"),
        ("trace", json!([[]]), "no rows"),
        ("trace", json!([[KOALABEAR]]), "not below the modulus"),
        ("trace", json!([[-1]]), "malformed case"),
        ("public", json!([1]), "1 public values"),
        ("noise", json!({"trace": []}), "in the noise"),
    ] {
        let mut case =
            json!({"modulus": KOALABEAR.to_string(), "alpha": [1, 0, 0, 0], "trace": [[1]]});
        case[key] = value;
        let output = fold(&counter(), &case);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.contains(reason), "{message}");
    }
}

/// A stored `folded` comes from the original AIR, so this compares it with the loaded graph.
#[test]
fn every_stored_graph_accepts_its_trace_and_folds_like_its_original() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data/airs");
    let names: Vec<String> = fs::read_dir(&directory)
        .unwrap()
        .filter_map(|file| {
            Some(
                file.unwrap()
                    .file_name()
                    .to_str()?
                    .strip_suffix(".air.json.xz")?
                    .to_owned(),
            )
        })
        .collect();
    assert!(names.iter().any(|name| name == "plonky3_keccak"));
    for name in names {
        let [air, case] =
            ["air", "case"].map(|part| directory.join(format!("{name}.{part}.json.xz")));
        let report = report(fold_files(&air, &case));
        let stored = liblzma::decode_all(fs::File::open(case).unwrap()).unwrap();
        let stored: Value = serde_json::from_slice(&stored).unwrap();
        assert_eq!(report["trace"]["holds"], true, "{name}");
        assert_eq!(report["noise"]["folded"], stored["folded"], "{name}");
    }
}
