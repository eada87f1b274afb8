//! Reads whole contracts for `contract-loop`, which are in `tests/contracts/`. Models wrote them, and
//! `intended.json` is model-labelled: it has the facts that each one means, or else its flawed fields.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::support::Sandbox;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Intended {
    Facts(String),
    Flaws(Vec<String>),
}

/// Checks every contract, once `save` has turned it into the bytes of a file.
fn check_contracts(save: fn(&str) -> String) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/contracts");
    let labels = fs::read_to_string(folder.join("intended.json")).unwrap();
    let labels: BTreeMap<String, Intended> = serde_json::from_str(&labels).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), labels.len() + 1, "each contract needs a label");

    let sandbox = Sandbox::with_policy("extends: contract-loop\ntargets: [base-md]\n");
    let any_task = sandbox.run("route --after planner:NEEDS_DECISION --format json").exits(0).json();
    for (name, intended) in labels {
        sandbox.write(&name, save(&fs::read_to_string(folder.join(&name)).unwrap()));
        let answer = sandbox.run(&format!("route --handoff {name} --format json")).json();
        let problems = answer["handoff"]["problems"].as_array().unwrap();
        match intended {
            Intended::Facts(facts) => {
                let mut expected = any_task["facts"].clone();
                for fact in facts.split(' ') {
                    let (fact, value) = fact.split_once('=').unwrap();
                    expected[fact] = Value::from(value);
                }
                assert!(problems.is_empty(), "{name}: {problems:?}");
                assert_eq!(answer["facts"], expected, "{name}");
            }
            Intended::Flaws(expected) => {
                let fields: Vec<&str> = problems.iter().map(|flaw| flaw["field"].as_str().unwrap()).collect();
                assert_eq!(fields, expected, "{name}");
                for flaw in problems {
                    assert!(flaw["problem"].as_str().unwrap().contains("write `"), "{name}: {flaw}");
                }
            }
        }
    }
}

fn each_contract_is_read_as_intended_or_told_what_to_write() {
    check_contracts(str::to_owned);
}

fn a_contract_that_windows_saved_reads_the_same() {
    check_contracts(|text| format!("\u{feff}{}\r\n", text.replace('\n', " \r\n")));
}

crate::tests! {
    each_contract_is_read_as_intended_or_told_what_to_write,
    a_contract_that_windows_saved_reads_the_same,
}
