//! Reading and writing documents.

use jaxfield_air::{Decimal, Graph};
use serde_json::{Value, json};

/// Uses every key and every operation.
fn document() -> Value {
    json!({
        "format": "jaxfield-air", "version": 1, "name": "Everything", "modulus": "2130706433",
        "width": 2, "fixed_width": 2, "num_public": 1, "periodic": [["1", "0"]],
        "next_columns": [0], "fixed_next_columns": [1], "degree_hint": 3,
        "nodes": [
            ["row", 0], ["next", 0], ["fixed", 0], ["fixed_next", 1], ["public", 0],
            ["periodic", 0], ["is_first"], ["is_last"], ["is_transition"], ["constant", "-5"],
            ["add", 0, 1], ["subtract", 2, 3], ["multiply", 10, 11], ["negate", 12]
        ],
        "constraints": [12, 13],
        "lookups": [
            {"kind": "send", "bus": 3, "values": [0, 1], "multiplicity": 9, "bound": 1},
            {"kind": "receive", "bus": "memory", "values": [0], "multiplicity": 9},
            {"kind": "receive", "bus": 0, "values": [0], "multiplicity": 9, "local": true},
            {"kind": "send", "bus": 4, "values": [], "multiplicity": 9, "exclusive": {"group": 0, "flag": 0}},
            {"kind": "send", "bus": 4, "values": [], "multiplicity": 9, "exclusive": {"group": 0, "flag": 2}}
        ]
    })
}

fn refusal(text: &str) -> String {
    Graph::from_json(text).unwrap_err().to_string()
}

#[test]
fn a_document_is_written_as_it_was_read() {
    let graph = Graph::from_json(&document().to_string()).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&graph.to_json()).unwrap(),
        document()
    );
}

#[test]
fn each_broken_rule_is_named() {
    for (pointer, value, reason) in [
        ("/format", json!("other"), "the format is \"other\""),
        ("/version", json!(2), "the version is 2"),
        ("/modulus", json!(7), "expected a string"),
        ("/width", json!(0), "width must be positive"),
        ("/width", json!(1_u64 << 40), "above 1048576"),
        ("/periodic/0", json!([]), "period 0"),
        ("/periodic/0", json!(["1", "2", "3"]), "period 3"),
        ("/next_columns", json!([0, 2]), "lists column 2"),
        ("/next_columns", json!([0, 0]), "twice"),
        ("/nodes/0", json!(["row", 2]), "outside width"),
        ("/nodes/0", json!(["next", 1]), "outside next_columns"),
        ("/nodes/0", json!(["fixed", 2]), "outside fixed_width"),
        (
            "/nodes/0",
            json!(["fixed_next", 0]),
            "outside fixed_next_columns",
        ),
        ("/nodes/0", json!(["public", 1]), "outside num_public"),
        ("/nodes/0", json!(["periodic", 1]), "outside periodic"),
        ("/nodes/0", json!(["row", -1]), "invalid value"),
        ("/nodes/0", json!(["row"]), "too few items"),
        ("/nodes/0", json!([]), "too few items"),
        ("/nodes/0", json!(["is_last", 0]), "too many items"),
        (
            "/nodes/0",
            json!(["divide", 0, 0]),
            "unknown operation \"divide\"",
        ),
        ("/nodes/0", json!(["constant", "0x10"]), "decimal digits"),
        ("/nodes/0", json!(["constant", "-"]), "decimal digits"),
        ("/nodes/3", json!(["add", 0, 3]), "node 3 reads node 3"),
        ("/nodes/3", json!(["negate", 4]), "node 3 reads node 4"),
        ("/constraints/1", json!(14), "constraint 1 reads node 14"),
        ("/lookups/0/kind", json!("take"), "unknown variant"),
        ("/lookups/0/bus", json!(-1), "a bus must be"),
        ("/lookups/0/values/1", json!(14), "lookup 0 reads node 14"),
        (
            "/lookups/1/multiplicity",
            json!(14),
            "lookup 1 reads node 14",
        ),
        (
            "/lookups/3/exclusive/flag",
            json!(14),
            "lookup 3 reads node 14",
        ),
        (
            "/lookups/4/bus",
            json!(5),
            "not on the bus of its exclusive group",
        ),
    ] {
        let mut broken = document();
        *broken.pointer_mut(pointer).unwrap() = value;
        let message = refusal(&broken.to_string());
        assert!(message.contains(reason), "{pointer}: {message}");
    }
}

#[test]
fn an_unknown_key_is_refused() {
    let mut misspelt = document();
    misspelt["lookup"] = json!([]);
    assert!(refusal(&misspelt.to_string()).contains("unknown field `lookup`"));
}

#[test]
fn truncated_and_deeply_nested_text_is_refused() {
    let text = document().to_string();
    for length in 0..text.len() {
        assert!(refusal(&text[..length]).starts_with("malformed AIR"));
    }
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert!(refusal(&text.replace("\"memory\"", &nested)).starts_with("malformed AIR"));
}

#[test]
fn a_decimal_has_any_sign_and_size() {
    let reduce = |text: &str| {
        let decimal = Decimal::try_from(text.to_owned()).unwrap();
        decimal
            .reduce(|digit| std::num::Wrapping(u64::from(digit)))
            .0
    };
    assert_eq!(reduce("-5"), 5_u64.wrapping_neg());
    assert_eq!(reduce(&((1_u128 << 100) + 7).to_string()), 7);
}
