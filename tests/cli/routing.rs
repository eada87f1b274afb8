//! The limits of the routing's proofs. `generator/src/routing/tests.rs` compares the proofs with brute
//! force, and `tests/cases/routing/` has their messages.

mod goals;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// A project with the true-or-false facts `f0`, `f1` and so on, and one stage with a row for each `when`.
fn project(fact_count: usize, whens: Vec<Value>) -> Sandbox {
    let mut facts = json!({});
    for fact in 0..fact_count {
        facts[format!("f{fact}")] = json!({});
    }
    let rows: Value = whens.into_iter().map(|when| json!({ "role": "a", "when": when })).collect();
    let policy = json!({
        "version": 1,
        "targets": ["base-md"],
        "roles": { "a": { "description": "x", "instructions": "x" } },
        "routing": { "facts": facts, "stages": { "s": rows } },
    });
    Sandbox::with_policy(&policy.to_string())
}

fn forty_facts_and_two_hundred_rows_are_decided() {
    let mut rng = fastrand::Rng::with_seed(8);
    let mut whens = Vec::new();
    for _ in 0..199 {
        let mut when = json!({});
        for _ in 0..5 {
            let fact = format!("f{}", rng.usize(..40));
            when[fact] = json!(rng.bool());
        }
        whens.push(when);
    }
    let always = json!({});
    whens.push(always);
    project(40, whens).run("explain").exits(0);
}

/// That 13 pigeons do not fit into 12 holes has no short proof by cases. The one row here matches if a
/// pigeon has no hole or two pigeons share one, so it always matches.
fn a_table_too_hard_to_decide_is_refused() {
    const PIGEONS: usize = 13;
    const HOLES: usize = 12;
    let sits_in = |pigeon: usize, hole: usize| format!("f{}", pigeon * HOLES + hole);

    let mut cases = Vec::new();
    for pigeon in 0..PIGEONS {
        let has_no_hole: Value = (0..HOLES).map(|hole| (sits_in(pigeon, hole), false)).collect();
        cases.push(has_no_hole);
    }
    for hole in 0..HOLES {
        for one in 0..PIGEONS {
            for other in 0..one {
                cases.push(json!({ sits_in(one, hole): true, sits_in(other, hole): true }));
            }
        }
    }
    let sandbox = project(PIGEONS * HOLES, vec![Value::Array(cases)]);
    sandbox.run("explain").exits(2).says("past the limit of what can be proved");
}

crate::tests! {
    modules: [goals],
    forty_facts_and_two_hundred_rows_are_decided,
    a_table_too_hard_to_decide_is_refused,
}
