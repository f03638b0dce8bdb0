//! `stark-prove` and `stark-verify`, run as a user would.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const HEIGHT: u64 = 32;

/// A directory in which to run the commands.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, command: &str, statement: &Value) -> Output {
        self.write("statement.json", statement.to_string());
        program()
            .current_dir(self.0.path())
            .args([
                command,
                "statement.json",
                "proof.bin",
                "--transcript",
                "log",
            ])
            .output()
            .unwrap()
    }

    fn prove(&self, statement: &Value) -> (Vec<u8>, Value) {
        let output = self.run("stark-prove", statement);
        expect(&output, 0, "");
        let report = serde_json::from_slice(&output.stdout).unwrap();
        (self.read("proof.bin"), report)
    }

    fn verify(&self, statement: &Value, proof: &[u8]) -> Output {
        self.write("proof.bin", proof);
        self.run("stark-verify", statement)
    }
}

fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_jaxfield-interop"))
}

#[track_caller]
fn expect(output: &Output, status: i32, reason: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{message}");
    assert!(message.contains(reason), "{message}");
}

fn column(height: u64, cell: impl Fn(u64) -> u64) -> Vec<u64> {
    (0..height).map(cell).collect()
}

/// A column that starts at a public value, and grows by a fixed column.
fn counter() -> Value {
    json!({
        "air": {
            "format": "jaxfield-air", "version": 1, "name": "counter",
            "width": 1, "fixed_width": 1, "num_public": 1, "next_columns": [0],
            "nodes": [
                ["row", 0], ["next", 0], ["fixed", 0], ["public", 0], ["is_first"],
                ["is_transition"], ["subtract", 0, 3], ["multiply", 4, 6], ["subtract", 1, 0],
                ["subtract", 8, 2], ["multiply", 5, 9]
            ],
            "constraints": [7, 10]
        },
        "public": [5], "fixed": [column(HEIGHT, |_| 2)], "trace": [column(HEIGHT, |row| 5 + 2 * row)]
    })
}

/// A column of values that are each sent or received `count` times.
fn bus_end(kind: &str, count: &str, values: &[u64]) -> Value {
    json!({
        "air": {
            "format": "jaxfield-air", "version": 1, "name": kind, "width": 1,
            "nodes": [["row", 0], ["constant", count]], "constraints": [],
            "lookups": [{"kind": kind, "bus": "range", "values": [0], "multiplicity": 1}]
        },
        "trace": [values]
    })
}

/// One statement for each of Plonky3's two provers.
fn statements(options: &Value) -> [Value; 2] {
    let mut config = json!({"challenge_field": "KoalaBear4", "log_blowup": 2, "num_queries": 4});
    config
        .as_object_mut()
        .unwrap()
        .extend(options.as_object().unwrap().clone());
    let sender = bus_end("send", "1", &column(2 * HEIGHT, |row| row % HEIGHT));
    let receiver = bus_end("receive", "2", &column(HEIGHT, |row| row));
    [
        json!({"config": config, "table": counter()}),
        json!({"config": config, "tables": [sender, counter(), receiver]}),
    ]
}

fn counter_in(statement: &mut Value) -> &mut Value {
    let path = if statement["table"].is_null() {
        "/tables/1"
    } else {
        "/table"
    };
    statement.pointer_mut(path).unwrap()
}

fn check_round_trip(options: &Value) {
    let desk = Desk::new();
    for statement in statements(options) {
        let (mut proof, _) = desk.prove(&statement);
        assert_eq!(desk.prove(&statement).0, proof);
        let transcript = desk.read("log");
        expect(&desk.verify(&statement, &proof), 0, "");
        assert!(!transcript.is_empty() && desk.read("log") == transcript);
        for position in [1, proof.len() / 2, proof.len() - 4] {
            proof[position] ^= 1;
            expect(&desk.verify(&statement, &proof), 2, "rejected");
            proof[position] ^= 1;
        }
    }
}

#[test]
fn each_field_accepts_its_proof_and_rejects_a_changed_byte() {
    for field in ["KoalaBear4", "BabyBear4", "Goldilocks2"] {
        for hiding in [false, true] {
            check_round_trip(&json!({"challenge_field": field, "hiding": hiding}));
        }
    }
    for field in ["KoalaBear5", "BabyBear5"] {
        check_round_trip(&json!({"challenge_field": field}));
    }
}

#[test]
fn each_option_reaches_plonky3() {
    let desk = Desk::new();
    let [_, base] = statements(&json!({"hiding": true}));
    for (key, value) in [
        ("log_blowup", 3),
        ("num_queries", 5),
        ("log_final_poly_len", 2),
        ("max_log_arity", 3),
        ("lookup_proof_of_work_bits", 3),
        ("ood_proof_of_work_bits", 3),
        ("batch_proof_of_work_bits", 3),
        ("commit_proof_of_work_bits", 3),
        ("query_proof_of_work_bits", 3),
        ("cap_height", 3),
        ("leaf_width", 24),
        ("num_random_codewords", 6),
    ] {
        let [_, changed] = statements(&json!({"hiding": true, key: value}));
        let (proof, _) = desk.prove(&changed);
        expect(&desk.verify(&changed, &proof), 0, "");
        expect(&desk.verify(&base, &proof), 2, "rejected");
    }
}

#[test]
fn a_proof_holds_only_for_its_own_bytes_and_statement() {
    let desk = Desk::new();
    for statement in statements(&json!({})) {
        let (proof, _) = desk.prove(&statement);
        expect(
            &desk.verify(&statement, &[&proof[..], &[0]].concat()),
            2,
            "left over",
        );
        expect(
            &desk.verify(&statement, &proof[..proof.len() - 1]),
            2,
            "decode",
        );
        for (key, value, reason) in [
            ("public", json!([6]), "rejected"),
            ("fixed", json!([column(HEIGHT, |_| 3)]), "rejected"),
            (
                "fixed",
                json!([column(2 * HEIGHT, |_| 2)]),
                "2^5 rows, not 2^6",
            ),
        ] {
            let mut other = statement.clone();
            counter_in(&mut other)["trace"] = json!([]);
            counter_in(&mut other)[key] = value;
            expect(&desk.verify(&other, &proof), 2, reason);
        }
    }
}

#[test]
fn wrong_traces_give_proofs_that_are_rejected() {
    let desk = Desk::new();
    let [mut single, mut batch] = statements(&json!({}));
    single["table"]["trace"][0][3] = json!(0);
    batch["tables"][0]["trace"][0][3] = json!(0);
    for statement in [single, batch] {
        let (proof, _) = desk.prove(&statement);
        expect(&desk.verify(&statement, &proof), 2, "rejected");
    }
}

#[test]
fn a_commitment_stands_for_salted_fixed_columns() {
    let desk = Desk::new();
    for mut statement in statements(&json!({"hiding": true, "seed": 7, "cap_height": 1})) {
        let (proof, report) = desk.prove(&statement);
        statement["config"]["seed"] = json!(8);
        expect(&desk.verify(&statement, &proof), 2, "rejected");
        desk.write("air.json", counter()["air"].to_string());
        *counter_in(&mut statement) = json!({"air": "air.json", "public": [5], "log_height": 5});
        expect(&desk.verify(&statement, &proof), 1, "lacks `fixed`");
        statement["fixed_commitment"] = report["fixed_commitment"].clone();
        expect(&desk.verify(&statement, &proof), 0, "");
    }
}

#[test]
fn bad_input_is_not_a_rejection() {
    let desk = Desk::new();
    let [good, batch] = statements(&json!({}));
    let (proof, _) = desk.prove(&good);
    let with_options = |options| statements(&options)[0].clone();
    let with_value = |key, value| {
        let mut statement = good.clone();
        statement["table"][key] = value;
        statement
    };
    for (statement, reason) in [
        (
            with_options(json!({"challenge_field": "KoalaBear5", "hiding": true})),
            "not built in",
        ),
        (
            with_options(json!({"challenge_field": "Mersenne31"})),
            "unknown variant",
        ),
        (with_options(json!({"leaf_width": 12})), "leaf_width"),
        (with_options(json!({"num_queries": 0})), "num_queries"),
        (with_options(json!({"queries": 1})), "unknown field"),
        (with_value("public", json!([])), "0 public values"),
        (with_value("public", json!([2130706433])), "modulus"),
        (with_value("trace", json!([[1, 2, 3]])), "power of two"),
        (
            json!({"config": good["config"], "table": batch["tables"][0]}),
            "lookups",
        ),
        (json!({"config": good["config"], "tables": []}), "non-empty"),
    ] {
        expect(&desk.verify(&statement, &proof), 1, reason);
        expect(&desk.run("stark-prove", &statement), 1, reason);
    }
    expect(&program().arg("stark-verify").output().unwrap(), 1, "Usage");
}
