//! The proofs and `route` against brute force, on small random tables.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Three facts of three values each. A case has a bit set of values for each fact.
type Case = [u8; 3];
type Point = [u8; 3];

fn points() -> impl Iterator<Item = Point> {
    (0..27).map(|n| [n % 3, n / 3 % 3, n / 9])
}

fn winner(rows: &[Vec<Case>], point: Point) -> Option<usize> {
    rows.iter()
        .position(|cases| cases.iter().any(|case| (0..3).all(|fact| case[fact] >> point[fact] & 1 == 1)))
}

fn random_rows(rng: &mut fastrand::Rng) -> Vec<Vec<Case>> {
    let case = |rng: &mut fastrand::Rng| [(); 3].map(|()| if rng.bool() { 7 } else { rng.u8(1..7) });
    (0..rng.usize(1..6)).map(|_| (0..rng.usize(1..3)).map(|_| case(rng)).collect()).collect()
}

/// Row `n` is on line `FIRST_ROW + n`.
const FIRST_ROW: u64 = 8;

fn policy(rows: &[Vec<Case>]) -> String {
    let term = |case: &Case, fact: usize| {
        (format!("f{fact}"), (0..3).filter(|value| case[fact] >> value & 1 == 1).collect::<Value>())
    };
    let when = |cases: &Vec<Case>| {
        cases.iter().map(|case| (0..3).map(|fact| term(case, fact)).collect::<Value>()).collect::<Value>()
    };
    let rows: String = rows
        .iter()
        .enumerate()
        .map(|(n, cases)| format!("    - {{ route: R{n}, role: a, when: {} }}\n", when(cases)))
        .collect();
    "version: 1\ntargets: [base-md]\nroles: { a: { description: x, instructions: x } }\nrouting:\n".to_owned()
        + "  facts: { f0: &v { values: [0, 1, 2] }, f1: *v, f2: *v }\n  stages:\n    s:\n"
        + &rows
}

fn errors(sandbox: &Sandbox) -> Vec<Value> {
    let report = sandbox.run("explain --format json").json();
    report["diagnostics"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|found| found["severity"] == "error")
        .cloned()
        .collect()
}

#[test]
fn gaps_and_dead_rows_are_exactly_those_that_enumeration_finds() {
    let (mut rng, mut seen) = (fastrand::Rng::with_seed(5), BTreeSet::new());
    for _ in 0..200 {
        let rows = random_rows(&mut rng);
        let errors = errors(&Sandbox::with_policy(&policy(&rows)));
        let saying = |words: &'static str| {
            errors.iter().filter(move |error| error["message"].as_str().unwrap().contains(words))
        };
        let dead: Vec<_> = (0..rows.len())
            .filter(|&row| points().all(|point| winner(&rows, point) != Some(row)))
            .map(|row| row as u64)
            .collect();
        assert_eq!(
            saying("never win")
                .map(|error| error["at"]["line"].as_u64().unwrap() - FIRST_ROW)
                .collect::<Vec<_>>(),
            dead,
            "{rows:?}"
        );

        let gap = saying("has no row").next().map(|error| error["message"].as_str().unwrap());
        assert_eq!(gap.is_some(), points().any(|point| winner(&rows, point).is_none()), "{rows:?}");
        // The counterexample holds whatever the facts that it leaves out.
        let fits = |point: &Point| {
            gap.is_some_and(|gap| {
                (0..3)
                    .all(|f| !gap.contains(&format!("f{f}=")) || gap.contains(&format!("f{f}={}", point[f])))
            })
        };
        assert!(points().filter(fits).all(|point| winner(&rows, point).is_none()), "{gap:?} for {rows:?}");
        seen.insert((gap.is_some(), dead.is_empty()));
    }
    assert_eq!(seen.len(), 4, "the tables should be of every kind");
}

#[test]
fn a_missing_fact_is_an_error_exactly_when_it_matters() {
    let (mut rng, mut seen) = (fastrand::Rng::with_seed(6), BTreeSet::new());
    for _ in 0..200 {
        let mut rows = random_rows(&mut rng);
        rows.push(vec![[7; 3]]);
        let live: BTreeSet<_> = points().filter_map(|point| winner(&rows, point)).collect();
        let rows: Vec<_> = live.into_iter().map(|row| rows[row].clone()).collect();
        let given = [(); 3].map(|()| rng.bool().then(|| rng.u8(..3)));
        let facts: String = (0..3).filter_map(|fact| Some(format!(" f{fact}={}", given[fact]?))).collect();
        let possible =
            points().filter(|point| (0..3).all(|fact| given[fact].is_none_or(|value| value == point[fact])));
        let answers: Vec<_> =
            possible.filter_map(|point| winner(&rows, point)).collect::<BTreeSet<_>>().into_iter().collect();
        let run = Sandbox::with_policy(&policy(&rows)).run(&format!("route --format json{facts}"));
        match answers[..] {
            [row] => assert_eq!(run.exits(0).json()["stages"]["s"]["route"], format!("R{row}")),
            _ => drop(run.exits(2).says("depends on the fact")),
        }
        seen.insert(answers.len() == 1);
    }
    assert_eq!(seen.len(), 2);
}

#[test]
fn a_loop_is_refused_exactly_when_failures_can_go_on_for_ever() {
    let (mut rng, mut seen) = (fastrand::Rng::with_seed(7), BTreeSet::new());
    for _ in 0..150 {
        // From, to (3 is a person) and max.
        let rows: Vec<_> = (0..rng.usize(1..6))
            .map(|_| (rng.usize(..3), rng.usize(..4), rng.bool().then(|| rng.u32(1..3))))
            .collect();
        let survives = |mut role: usize| {
            let mut uses = vec![0; rows.len()];
            (0..100).all(|_| {
                let row = (0..rows.len())
                    .find(|&row| rows[row].0 == role && rows[row].2.is_none_or(|max| uses[row] < max));
                row.inspect(|&row| (uses[row], role) = (uses[row] + 1, rows[row].1)).is_some()
            })
        };
        // Once the bounded rows are used up, only the others are left.
        let last_resort =
            |role: &usize| rows.iter().find(|row| row.0 == *role && row.2.is_none()).map(|row| row.1);
        let endless = (0..3)
            .any(|role| survives(role) || std::iter::successors(Some(role), last_resort).nth(4).is_some());
        let name = |role: usize| ["a", "b", "c", "human"][role];
        let recovery: Value = rows.iter().map(|&(from, to, max)| json!({ "from": name(from), "outcome": "FAIL", "to": name(to), "max": max })).collect();
        let roles: Value = (0..3)
            .map(|role| (name(role), json!({ "description": "x", "instructions": "x", "returns": ["FAIL"] })))
            .collect();
        let policy = json!({ "version": 1, "targets": ["base-md"], "roles": roles, "routing": { "recovery": recovery } });
        let refused = errors(&Sandbox::with_policy(&policy.to_string()))
            .iter()
            .any(|error| error["message"].as_str().unwrap().contains("no bound"));
        assert_eq!(refused, endless, "{rows:?}");
        seen.insert(endless);
    }
    assert_eq!(seen.len(), 2);
}

fn table(facts: usize, rows: impl Iterator<Item = Value>) -> Sandbox {
    let facts: Value = (0..facts).map(|fact| (format!("f{fact}"), json!({}))).collect();
    let rows: Value = rows.map(|when| json!({ "role": "a", "when": when })).collect();
    let roles = json!({ "a": { "description": "x", "instructions": "x" } });
    let policy = json!({ "version": 1, "targets": ["base-md"], "roles": roles, "routing": { "facts": facts, "stages": { "s": rows } } });
    Sandbox::with_policy(&policy.to_string())
}

#[test]
fn forty_facts_and_two_hundred_rows_are_decided() {
    let mut rng = fastrand::Rng::with_seed(8);
    let rows =
        (0..199).map(|_| (0..5).map(|_| (format!("f{}", rng.usize(..40)), rng.bool())).collect::<Value>());
    table(40, rows.chain([json!({})])).run("explain").exits(0);
}

#[test]
fn a_table_too_hard_to_decide_is_refused() {
    // That 13 pigeons do not fit 12 holes has no short proof by cases.
    let fact = |pigeon: usize, hole: usize| format!("f{}", pigeon * 12 + hole);
    let homeless = (0..13).map(|pigeon| (0..12).map(|hole| (fact(pigeon, hole), false)).collect::<Value>());
    let pairs = (0..12).flat_map(|hole| {
        (0..13).flat_map(move |one| {
            (0..one).map(move |other| json!({ fact(one, hole): true, fact(other, hole): true }))
        })
    });
    table(156, [homeless.chain(pairs).collect()].into_iter())
        .run("explain")
        .exits(2)
        .says("past the limit of what can be proved");
}
