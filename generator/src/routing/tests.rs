//! Compares the proofs and the decisions with brute force, on small random tables.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Facts, Part, Table, Undecided, prove_team, prove_whole, resolve, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::{Place, Places, Source};
use crate::format::yaml;

/// The roles of every table.
const ROLES: [&str; 3] = ["a", "b", "c"];

struct PlacesIn(Arc<Source>);

impl Places for PlacesIn {
    fn place(&self, path: &[&str]) -> Place {
        Place::value(&self.0, path)
    }
}

/// A routing, with all that its proofs found.
struct Proved {
    routing: Table,
    problems: Diagnostics,
}

impl Proved {
    /// Reads and proves the `routing` of a document, among roles that all return `returns`.
    #[track_caller]
    fn new(document: &str, returns: &[&str]) -> Proved {
        #[derive(Deserialize)]
        struct Document {
            routing: syntax::Routing,
        }

        let source = Source::file("rolecast.yaml", document);
        let written: Document = yaml::read(&source).unwrap();
        let mut parts = IndexMap::new();
        for role in ROLES {
            let returns = returns.iter().map(|&outcome| outcome.to_owned()).collect();
            parts.insert(role.to_owned(), Part { returns, ..Part::default() });
        }

        let places = PlacesIn(source);
        let mut problems = Diagnostics::default();
        let routing = resolve(&written.routing, parts, &places, &mut problems);
        assert!(!problems.has_errors(), "{problems:?}");
        prove_whole(&routing, &places, &mut problems);
        prove_team(&routing, &places, &mut problems);
        Proved { routing, problems }
    }

    fn with_code(&self, code: Code) -> Vec<&Diagnostic> {
        self.problems.0.iter().filter(|problem| problem.code == code).collect()
    }
}

const FACTS: usize = 3;
const VALUES: u8 = 3;
const ANY_VALUE: u8 = 0b111;

/// A value for each fact.
type Point = [u8; FACTS];

/// For each fact, a bit for each value that matches.
type ValueSets = [u8; FACTS];

/// One stage. Each row is a list of cases, of which one must match.
#[derive(Debug)]
struct StageTable {
    rows: Vec<Vec<ValueSets>>,
}

fn all_points() -> Vec<Point> {
    let mut points = Vec::new();
    for first in 0..VALUES {
        for second in 0..VALUES {
            for third in 0..VALUES {
                points.push([first, second, third]);
            }
        }
    }
    points
}

fn has_value(set: u8, value: u8) -> bool {
    set & (1 << value) != 0
}

impl StageTable {
    /// The line of the first row in `document`.
    const FIRST_LINE: usize = 5;

    fn random(rng: &mut Rng) -> StageTable {
        let mut rows = Vec::new();
        for _ in 0..rng.usize(1..6) {
            let mut cases = Vec::new();
            for _ in 0..rng.usize(1..3) {
                let mut case = [ANY_VALUE; FACTS];
                for set in &mut case {
                    if !rng.bool() {
                        *set = rng.u8(1..ANY_VALUE);
                    }
                }
                cases.push(case);
            }
            rows.push(cases);
        }
        StageTable { rows }
    }

    fn winner(&self, point: Point) -> Option<usize> {
        let matches = |case: &ValueSets| (0..FACTS).all(|fact| has_value(case[fact], point[fact]));
        self.rows.iter().position(|cases| cases.iter().any(matches))
    }

    fn winners(&self, points: Vec<Point>) -> BTreeSet<usize> {
        points.into_iter().filter_map(|point| self.winner(point)).collect()
    }

    /// Row `n` has the route `Rn`.
    fn document(&self) -> String {
        let mut document = "routing:\n".to_owned();
        document += "  facts: { f0: &v { values: [0, 1, 2] }, f1: *v, f2: *v }\n";
        document += "  stages:\n";
        document += "    s:\n";
        for (index, cases) in self.rows.iter().enumerate() {
            let when: Value = cases.iter().map(written_case).collect();
            document += &format!("    - {{ route: R{index}, role: a, when: {when} }}\n");
        }
        document
    }
}

fn written_case(case: &ValueSets) -> Value {
    let mut terms = json!({});
    for (fact, &set) in case.iter().enumerate() {
        terms[format!("f{fact}")] = (0..VALUES).filter(|&value| has_value(set, value)).collect();
    }
    terms
}

/// Whether a point has the values that a message names. The other facts may have any.
fn fits_message(point: Point, message: &str) -> bool {
    for (fact, value) in point.iter().enumerate() {
        if message.contains(&format!("f{fact}=")) && !message.contains(&format!("f{fact}={value}")) {
            return false;
        }
    }
    true
}

#[test]
fn gaps_and_dead_rows_are_exactly_those_that_enumeration_finds() {
    let mut rng = Rng::with_seed(5);
    let mut kinds_seen = BTreeSet::new();
    for _ in 0..1000 {
        let table = StageTable::random(&mut rng);
        let proved = Proved::new(&table.document(), &[]);

        let winners = table.winners(all_points());
        let dead_rows: Vec<usize> = (0..table.rows.len()).filter(|row| !winners.contains(row)).collect();
        let mut reported_rows = Vec::new();
        for problem in proved.with_code(Code::DeadRow) {
            reported_rows.push(problem.position().unwrap().line - StageTable::FIRST_LINE);
        }
        assert_eq!(reported_rows, dead_rows, "{table:?}");

        let has_gap = all_points().into_iter().any(|point| table.winner(point).is_none());
        let gaps = proved.with_code(Code::RoutingGap);
        assert_eq!(gaps.len(), usize::from(has_gap), "{table:?}");
        for gap in gaps {
            // The counterexample must hold whatever the values of the facts that it leaves out.
            let mut points = all_points();
            points.retain(|&point| fits_message(point, &gap.message));
            assert!(table.winners(points).is_empty(), "{} for {table:?}", gap.message);
        }
        kinds_seen.insert((has_gap, dead_rows.is_empty()));
    }
    assert_eq!(kinds_seen.len(), 4, "the tables should be of every kind");
}

#[test]
fn a_missing_fact_is_an_error_exactly_when_it_matters() {
    let mut rng = Rng::with_seed(6);
    let mut kinds_seen = BTreeSet::new();
    for _ in 0..1000 {
        // A last row for any facts closes the gaps, and the rows that never win are then dropped.
        let mut table = StageTable::random(&mut rng);
        table.rows.push(vec![[ANY_VALUE; FACTS]]);
        table.rows = table.winners(all_points()).into_iter().map(|row| table.rows[row].clone()).collect();
        let Proved { routing, problems } = Proved::new(&table.document(), &[]);
        assert!(!problems.has_errors(), "{problems:?}");

        let mut facts = Facts::default();
        let mut possible_points = all_points();
        for fact in 0..FACTS {
            if rng.bool() {
                let value = rng.u8(..VALUES);
                facts.set(&routing, &format!("f{fact}"), &value.to_string()).unwrap();
                possible_points.retain(|point| point[fact] == value);
            }
        }
        let answers = table.winners(possible_points);

        match routing.decide(&routing.stages[0], &facts) {
            Ok(row) => assert_eq!(answers, BTreeSet::from([row.index]), "{facts:?} for {table:?}"),
            Err(Undecided::Needs(fact)) => {
                assert!(answers.len() > 1, "{facts:?} for {table:?}");
                assert_eq!(facts.get(&routing.facts[fact]), None, "{facts:?} for {table:?}");
            }
            Err(other) => panic!("{other:?} with {facts:?} for {table:?}"),
        }
        kinds_seen.insert(answers.len() == 1);
    }
    assert_eq!(kinds_seen.len(), 2, "some questions should have an answer, and some not");
}

#[test]
fn an_invariant_is_refused_exactly_when_some_facts_break_it() {
    let mut rng = Rng::with_seed(8);
    let mut kinds_seen = BTreeSet::new();
    for _ in 0..1000 {
        let mut table = StageTable::random(&mut rng);
        table.rows.push(vec![[ANY_VALUE; FACTS]]);
        let condition = StageTable { rows: vec![StageTable::random(&mut rng).rows.remove(0)] };
        let named_rows = [rng.usize(..table.rows.len()), rng.usize(..table.rows.len())];
        let key = if rng.bool() { "expect" } else { "never" };

        let when: Value = condition.rows[0].iter().map(written_case).collect();
        let invariant = json!({ "when": when, key: { "s": named_rows.map(|row| format!("R{row}")) } });
        let proved = Proved::new(&format!("{}  invariants: {{ i: {invariant} }}\n", table.document()), &[]);

        let is_broken_at = |point: Point| {
            let is_named = named_rows.contains(&table.winner(point).unwrap());
            condition.winner(point).is_some() && is_named == (key == "never")
        };
        let is_broken = all_points().into_iter().any(is_broken_at);
        let breaches = proved.with_code(Code::BrokenInvariant);
        assert_eq!(breaches.len(), usize::from(is_broken), "{invariant} for {table:?}");
        for breach in breaches {
            let mut points = all_points();
            points.retain(|&point| fits_message(point, &breach.message));
            assert!(points.into_iter().all(is_broken_at), "{} for {table:?}", breach.message);
        }
        kinds_seen.insert((key, is_broken));
    }
    assert_eq!(kinds_seen.len(), 4, "each kind of claim should sometimes hold, and sometimes not");
}

/// A recovery row for the outcome `FAIL`.
#[derive(Debug)]
struct FailureRow {
    from: &'static str,
    to: &'static str,
    max: Option<u32>,
}

fn random_failure_rows(rng: &mut Rng) -> Vec<FailureRow> {
    let mut rows = Vec::new();
    for _ in 0..rng.usize(1..6) {
        let from = ROLES[rng.usize(..ROLES.len())];
        let to = ROLES.get(rng.usize(..ROLES.len() + 1)).copied().unwrap_or("human");
        let max = if rng.bool() { Some(rng.u32(1..3)) } else { None };
        rows.push(FailureRow { from, to, max });
    }
    rows
}

/// Whether work that fails every time is still going round after far more steps than any bound allows.
fn goes_on_for_ever(rows: &[&FailureRow], first_worker: &str) -> bool {
    let mut worker = first_worker;
    let mut uses = vec![0; rows.len()];
    for _ in 0..100 {
        let has_uses_left = |index: usize| rows[index].max.is_none_or(|max| uses[index] < max);
        let Some(index) = (0..rows.len()).find(|&index| rows[index].from == worker && has_uses_left(index))
        else {
            return false;
        };
        uses[index] += 1;
        worker = rows[index].to;
    }
    true
}

#[test]
fn a_loop_is_refused_exactly_when_failures_can_go_on_for_ever() {
    let mut rng = Rng::with_seed(7);
    let mut kinds_seen = BTreeSet::new();
    for _ in 0..1000 {
        let rows = random_failure_rows(&mut rng);
        let all_rows: Vec<&FailureRow> = rows.iter().collect();
        // Once the bounded rows are used up, only the others are left.
        let unbounded_rows: Vec<&FailureRow> = rows.iter().filter(|row| row.max.is_none()).collect();
        let is_endless = ROLES
            .iter()
            .any(|role| goes_on_for_ever(&all_rows, role) || goes_on_for_ever(&unbounded_rows, role));

        let mut recovery = Vec::new();
        for row in &rows {
            recovery.push(json!({ "from": row.from, "outcome": "FAIL", "to": row.to, "max": row.max }));
        }
        let document = json!({ "routing": { "recovery": recovery } });
        let proved = Proved::new(&document.to_string(), &["FAIL"]);
        assert_eq!(proved.with_code(Code::EndlessLoop).len(), usize::from(is_endless), "{rows:?}");
        kinds_seen.insert(is_endless);
    }
    assert_eq!(kinds_seen.len(), 2, "some tables should have an endless loop, and some not");
}
