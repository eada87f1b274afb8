//! `rolecast audit`

mod goals;
mod hosts;
mod script;
#[path = "../../xtask/src/bench/logs.rs"]
mod synthetic;
mod volume;

use serde_json::Value;

const CONTRACT_LOOP: &str = "version: 1\nextends: contract-loop\n";

#[test]
fn cases() {
    crate::support::cases::run("audit");
}

/// Each member that `expected` has, at any depth, is the same in `actual`. Lists must be as long.
#[track_caller]
fn assert_has(actual: &Value, expected: &Value) {
    fn narrowed(actual: &Value, expected: &Value) -> Value {
        match (actual, expected) {
            (Value::Object(actual), Value::Object(expected)) if !expected.is_empty() => {
                let members = expected
                    .iter()
                    .filter_map(|(key, inner)| Some((key.clone(), narrowed(actual.get(key)?, inner))));
                members.collect()
            }
            (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
                actual.iter().zip(expected).map(|(actual, expected)| narrowed(actual, expected)).collect()
            }
            _ => actual.clone(),
        }
    }
    let actual = narrowed(actual, expected);
    let (actual_text, expected_text) = (format!("{actual:#}"), format!("{expected:#}"));
    let diff = similar::TextDiff::from_lines(&expected_text, &actual_text);
    assert!(actual == *expected, "\n{}", diff.unified_diff().context_radius(8).header("expected", "actual"));
}
