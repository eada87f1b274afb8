//! Holds the comparison of two tables to brute force, on small random ones.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Comparison, Condition, compare};
use crate::routing::{Case, Destination, Fact, Row, Stage, Table, Term};

const FACT_NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const VALUE_NAMES: [&str; 3] = ["x", "y", "z"];
const STAGE: &str = "work";

/// A value for each fact of either table.
type Point<'a> = BTreeMap<&'a str, &'a str>;

fn fact(name: &str, values: &[&str]) -> Fact {
    let values = values.iter().map(|&value| value.to_owned()).collect();
    Fact { name: name.to_owned(), values, ask: String::new(), default: None }
}

/// Two tables need not have the same facts or values, nor have them in the same order.
fn random_facts(rng: &mut Rng) -> Vec<Fact> {
    let mut names = FACT_NAMES;
    rng.shuffle(&mut names);
    let mut facts = Vec::new();
    for name in &names[..rng.usize(4..=5)] {
        let mut values = VALUE_NAMES;
        rng.shuffle(&mut values);
        facts.push(fact(name, &values[..if rng.u8(..4) == 0 { 2 } else { 3 }]));
    }
    facts
}

fn row(role: &str, when: Vec<Case>) -> Row {
    Row { index: 0, route: role.to_owned(), role: Destination::named(role), when, why: None }
}

fn random_row(rng: &mut Rng, facts: &[Fact], terms: usize) -> Row {
    let mut when = Vec::new();
    for _ in 0..rng.usize(1..3) {
        let chosen = rng.choose_multiple(0..facts.len(), terms);
        when.push(
            chosen
                .into_iter()
                .map(|fact| Term { fact, values: rng.u64(1..facts[fact].all_values()) })
                .collect(),
        );
    }
    row(["one", "two", "main", "skip"][rng.usize(..4)], when)
}

fn random_rows(rng: &mut Rng, facts: &[Fact]) -> Vec<Row> {
    let mut rows = Vec::new();
    for _ in 0..rng.usize(1..7) {
        let terms = rng.usize(1..4);
        rows.push(random_row(rng, facts, terms));
    }
    rows
}

/// A last row takes what the others leave.
fn table(facts: &[Fact], rows: &[Row]) -> Table {
    let rows = [rows, &[row("one", vec![Case::new()])]].concat();
    Table { facts: facts.to_vec(), stages: vec![Stage { name: STAGE.to_owned(), rows }], ..Table::default() }
}

/// `None` if the table does not know one of the values.
fn decide<'a>(table: &'a Table, point: &Point<'_>) -> Option<&'a Destination> {
    let mut bits = Vec::new();
    for fact in &table.facts {
        bits.push(1 << fact.values.iter().position(|value| value == point[fact.name.as_str()])?);
    }
    let matches = |case: &Case| case.iter().all(|term| term.values & bits[term.fact] != 0);
    Some(&table.stages[0].rows.iter().find(|row| row.when.iter().any(matches))?.role)
}

fn all_points<'a>(old: &'a Table, new: &'a Table) -> Vec<Point<'a>> {
    // A fact of both tables can now have only the new one's values.
    let facts: BTreeMap<_, _> =
        old.facts.iter().chain(&new.facts).map(|fact| (&fact.name, &fact.values)).collect();
    let mut points = vec![Point::new()];
    for (name, values) in facts {
        let mut longer = Vec::new();
        for point in &points {
            for value in values {
                longer.push(point.clone().into_iter().chain([(name.as_str(), value.as_str())]).collect());
            }
        }
        points = longer;
    }
    points
}

fn holds(condition: &Condition, point: &Point<'_>) -> bool {
    condition.iter().all(|(fact, values)| values.iter().any(|value| value == point[fact.as_str()]))
}

/// What each condition that holds at a point says of it.
fn claims<'a>(
    comparison: &'a Comparison,
    point: &Point<'_>,
) -> Vec<(Option<&'a Destination>, &'a Destination)> {
    let mut claims = Vec::new();
    for shift in &comparison.routes {
        for _ in shift.conditions.iter().filter(|condition| holds(condition, point)) {
            claims.push((shift.from.as_ref(), &shift.to));
        }
    }
    claims
}

#[test]
fn the_conditions_cover_exactly_the_facts_that_differ_and_none_overlap() {
    let mut rng = Rng::with_seed(19);
    let mut kinds_seen = BTreeSet::new();
    for _ in 0..600 {
        let mut facts = random_facts(&mut rng);
        let mut rows = random_rows(&mut rng, &facts);
        let old = table(&facts, &rows);
        match rng.u8(..4) {
            0 => rng.shuffle(&mut rows),
            1 => _ = rows.remove(rng.usize(..rows.len())),
            2 => rows.insert(rng.usize(..rows.len()), random_row(&mut rng, &facts, 2)),
            _ => {
                facts = random_facts(&mut rng);
                rows = random_rows(&mut rng, &facts);
            }
        }
        let new = table(&facts, &rows);

        let comparison = compare(&old, &new);
        assert!(comparison.too_hard.is_empty() && comparison.routes.iter().all(|shift| shift.is_whole));
        for point in all_points(&old, &new) {
            let (from, to) = (decide(&old, &point), decide(&new, &point).unwrap());
            let expected = if from == Some(to) { Vec::new() } else { vec![(from, to)] };
            assert_eq!(claims(&comparison, &point), expected, "{point:?}\n{old:?}\n{new:?}");
        }
        kinds_seen.insert(match comparison.routes.first() {
            None => "no change",
            Some(shift) if shift.from.is_none() => "a new value",
            Some(shift) if shift.conditions.len() > 1 => "several conditions",
            Some(_) => "one condition",
        });
    }
    assert_eq!(kinds_seen.len(), 4, "{kinds_seen:?}");
}

#[test]
fn a_condition_names_only_the_facts_that_matter() {
    let facts = ["a", "b", "c"].map(|name| fact(name, &["x", "y"]));
    let term = |fact, values| Term { fact, values };
    let rows =
        [row("two", vec![vec![term(0, 1), term(1, 1)]]), row("two", vec![vec![term(0, 1), term(1, 2)]])];
    let comparison = compare(&table(&facts, &[]), &table(&facts, &rows));
    assert_eq!(comparison.routes.len(), 1);
    assert_eq!(comparison.routes[0].conditions, [Condition::from([("a".to_owned(), vec!["x".to_owned()])])]);
}

/// There are too many combinations to try them all, so random ones stand for the rest.
#[test]
fn large_tables_give_true_conditions_and_say_when_there_are_more() {
    let mut rng = Rng::with_seed(40);
    let facts: Vec<_> = (0..40).map(|number| fact(&format!("f{number}"), &["x", "y"])).collect();
    let mut rows: Vec<_> = (0..200).map(|_| random_row(&mut rng, &facts, 7)).collect();
    let old = table(&facts, &rows);
    rows.remove(100);
    rows.swap(3, 150);
    let new = table(&facts, &rows);

    let comparison = compare(&old, &new);
    assert!(comparison.too_hard.is_empty());
    let mut differences = 0;
    for _ in 0..2000 {
        let mut point: Point<'_> =
            facts.iter().map(|fact| (&*fact.name, &*fact.values[rng.usize(..2)])).collect();
        let (from, to) = (decide(&old, &point), decide(&new, &point).unwrap());
        if from != Some(to) {
            differences += 1;
            let shift = comparison.routes.iter().find(|shift| shift.from.as_ref() == from && shift.to == *to);
            assert!(!shift.unwrap().is_whole || claims(&comparison, &point) == [(from, to)]);
        }

        let shift = rng.choice(&comparison.routes).unwrap();
        for (fact, values) in rng.choice(&shift.conditions).unwrap() {
            point.insert(fact, &values[0]);
        }
        assert_eq!(claims(&comparison, &point), [(decide(&old, &point), decide(&new, &point).unwrap())]);
    }
    assert!(differences > 0);
}
