//! `time-fold` and `time-stark`, at sizes too small to mean anything.

use std::process::Command;

use serde_json::Value;

fn width(command: &str, name: &str, log_size: &str) -> u64 {
    let output = Command::new(env!("CARGO_BIN_EXE_jaxfield-interop"))
        .args([command, name, log_size, "--runs", "1"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["seconds"].as_f64().unwrap() > 0.0);
    report["width"].as_u64().unwrap()
}

#[test]
fn each_air_is_folded() {
    for (name, columns) in [("keccak", 2633), ("poseidon2", 164), ("blake3", 9168)] {
        assert_eq!(width("time-fold", name, "2"), columns);
    }
}

#[test]
fn a_timed_proof_verifies() {
    assert_eq!(width("time-stark", "cubes32", "5"), 32);
}
