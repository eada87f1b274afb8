//! No key of a policy is unknown to `rolecast diff`, and no order of keys means anything to it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use serde_json::Value;

use crate::support::Sandbox;

/// The maps whose order is documented to have a meaning.
const ORDERED_MAPS: [&str; 3] = ["stages", "handoff", "sections"];

/// The lists whose order has none.
const UNORDERED_LISTS: [&str; 9] =
    ["targets", "returns", "success", "values", "when", "from", "outcome", "examples", "mcp"];

/// A new key fails this test until a case shows what `diff` makes of it, if only that it is no change.
fn every_key_of_a_policy_is_in_a_case() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut cases = String::new();
    for entry in fs::read_dir(root.join("tests/cases/diff")).unwrap() {
        let case = fs::read_to_string(entry.unwrap().path()).unwrap();
        cases += &case.replace(['\n', '\''], " ");
    }
    let schema: Value =
        serde_json::from_slice(&fs::read(root.join("schemas/policy.schema.json")).unwrap()).unwrap();
    let mut keys = BTreeSet::new();
    collect_keys(&schema, &mut keys);
    assert!(keys.contains("roles") && keys.contains("cache_write"));
    keys.retain(|key| !cases.contains(&format!(" {key}: ")));
    assert!(keys.is_empty(), "no case in tests/cases/diff has {keys:?}");
}

fn collect_keys<'a>(schema: &'a Value, keys: &mut BTreeSet<&'a str>) {
    keys.extend(schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()));
    match schema {
        Value::Object(map) => map.values().for_each(|inner| collect_keys(inner, keys)),
        Value::Array(items) => items.iter().for_each(|inner| collect_keys(inner, keys)),
        _ => {}
    }
}

fn a_preset_in_any_order_is_no_change() {
    let mut rng = Rng::with_seed(19);
    for preset in ["contract-loop", "harness", "task-aware"] {
        let sandbox = Sandbox::with_policy(&format!("extends: {preset}\n"));
        let commit = "git init -q .; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm a";
        sandbox.shell(commit).0.exits(0);

        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("packs/presets/{preset}.yaml"));
        let mut written: serde_yaml::Value = serde_yaml::from_slice(&fs::read(file).unwrap()).unwrap();
        written.apply_merge().unwrap();
        let mut policy = serde_json::to_value(written).unwrap();
        for _ in 0..3 {
            shuffle("", &mut policy, &mut rng);
            sandbox.write("rolecast.yaml", policy.to_string());
            sandbox.run("diff").exits(0);
        }
    }
}

/// `key` is the one that the value stands under.
fn shuffle(key: &str, value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(map) => {
            let mut entries: Vec<_> = std::mem::take(map).into_iter().collect();
            // The tiers go from weak to strong, which the proof of escalations reads.
            if !ORDERED_MAPS.contains(&key) && key != "models" {
                rng.shuffle(&mut entries);
            }
            for (key, mut inner) in entries {
                shuffle(&key, &mut inner, rng);
                map.insert(key, inner);
            }
        }
        Value::Array(items) => {
            if UNORDERED_LISTS.contains(&key) {
                rng.shuffle(items);
            }
            for item in items {
                shuffle("", item, rng);
            }
        }
        _ => {}
    }
}

crate::tests! {
    every_key_of_a_policy_is_in_a_case,
    a_preset_in_any_order_is_no_change,
}
