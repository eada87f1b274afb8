//! Tests of `rolecast audit`, and what they share.

mod goals;
mod hosts;
mod ledger;
mod recorded;
mod script;
#[path = "../../xtask/src/bench/logs.rs"]
mod synthetic;
mod tokens;
mod volume;

use serde_json::{Map, Value};

const CONTRACT_LOOP: &str = "version: 1\nextends: contract-loop\n";

/// Asserts that each member of `expected`, at any depth, is the same in `actual`. Lists must be as long.
#[track_caller]
fn assert_has(actual: &Value, expected: &Value) {
    let actual = narrowed(actual, expected);
    let actual_text = format!("{actual:#}");
    let expected_text = format!("{expected:#}");
    let diff = similar::TextDiff::from_lines(&expected_text, &actual_text);
    assert!(actual == *expected, "\n{}", diff.unified_diff().context_radius(8).header("expected", "actual"));
}

/// `actual` without the members that `expected` does not have. An empty object is compared whole.
fn narrowed(actual: &Value, expected: &Value) -> Value {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) if !expected.is_empty() => {
            let mut members = Map::new();
            for (key, expected_member) in expected {
                if let Some(actual_member) = actual.get(key) {
                    members.insert(key.clone(), narrowed(actual_member, expected_member));
                }
            }
            Value::Object(members)
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            actual.iter().zip(expected).map(|(actual, expected)| narrowed(actual, expected)).collect()
        }
        _ => actual.clone(),
    }
}

/// The rates in a report of the recovery rows that applied to some goal.
fn rows_taken(report: &Value) -> Value {
    let rates = report["recovery"].as_array().unwrap();
    rates.iter().filter(|rate| rate["count"] != 0).cloned().collect()
}

crate::tests! {
    modules: [goals, hosts, ledger, recorded, tokens, volume],
}
