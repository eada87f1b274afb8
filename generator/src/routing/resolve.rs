//! Checks every name in `routing`, and turns conditions into bit sets.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::facts::{FLAG_VALUES, MAX_FACTS, MAX_VALUES};
use super::invariants::how_to_drop;
use super::syntax::{self, Word};
use super::{
    Assignees, Case, Destination, Example, Expectation, Fact, Facts, Invariant, Part, Recovery, Row, Stage,
    Table, Term,
};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::{Place, Places};
use crate::base::text;

// What may stand in place of a role, under each key that takes one.
const IN_ROLE: &[Destination] = &[Destination::Main, Destination::Skip, Destination::Human];
const IN_FROM: &[Destination] = &[Destination::Main];
const IN_TO: &[Destination] = &[Destination::Main, Destination::Human];
const IN_NEXT: &[Destination] = &[Destination::Main, Destination::Human, Destination::Done];

/// The routing among `parts`, which are all the roles, enabled or not. It goes on after an error in
/// order to find the others, and the result is then not fit for use.
pub fn resolve(
    written: &syntax::Routing,
    parts: IndexMap<String, Part>,
    places: &dyn Places,
    problems: &mut Diagnostics,
) -> Table {
    let known_outcomes = parts.values().flat_map(|part| &part.returns).cloned().collect();
    let routing = Table { parts, ..Table::default() };
    let mut resolver = RoutingResolver { routing, known_outcomes, places, problems };

    if written.facts.len() > MAX_FACTS {
        let message = format!("past the limit of {MAX_FACTS} facts");
        resolver.fail(&["facts"], Diagnostic::error(Code::PastLimit, message));
    }
    for (name, fact) in &written.facts {
        let fact = resolver.fact(name, fact);
        resolver.routing.facts.push(fact);
    }
    resolver.require_distinct("facts", written.facts.keys());
    resolver.require_distinct("stages", written.stages.keys());
    for (name, rows) in &written.stages {
        let stage = resolver.stage(name, rows);
        resolver.routing.stages.push(stage);
    }
    resolver.routing.success = resolver.outcomes(&["success"], &written.success);
    for (index, row) in written.recovery.iter().enumerate() {
        let row = resolver.recovery(index, row);
        resolver.routing.recovery.push(row);
    }
    for (index, example) in written.examples.iter().enumerate() {
        let example = resolver.example(index, example);
        resolver.routing.examples.push(example);
    }
    for (name, invariant) in &written.invariants {
        let invariant = resolver.invariant(name, invariant);
        resolver.routing.invariants.push(invariant);
    }
    resolver.routing
}

/// An invariant that was written for another routing, in the terms of this one. `None` if it names
/// something that this one lacks.
pub(super) fn invariant_in(
    routing: &Table,
    name: &str,
    written: &syntax::Invariant,
    places: &dyn Places,
) -> Option<Invariant> {
    let problems = &mut Diagnostics::default();
    let mut resolver =
        RoutingResolver { routing: routing.clone(), known_outcomes: IndexSet::new(), places, problems };
    let invariant = resolver.invariant(name, written);
    if problems.has_errors() { None } else { Some(invariant) }
}

/// Each `path` that its methods take is a key path below `routing`.
struct RoutingResolver<'a> {
    /// What has been resolved so far. Later parts look names up in it.
    routing: Table,
    /// The outcomes that some role returns.
    known_outcomes: IndexSet<String>,
    places: &'a dyn Places,
    problems: &'a mut Diagnostics,
}

impl RoutingResolver<'_> {
    fn place(&self, path: &[&str]) -> Place {
        self.places.place(&[&["routing"], path].concat())
    }

    fn fail(&mut self, path: &[&str], problem: Diagnostic) {
        self.problems.push(problem.at(self.place(path)));
    }

    fn fail_at_key(&mut self, path: &[&str], problem: Diagnostic) {
        self.problems.push(problem.at(self.place(path).key()));
    }

    /// Names are matched in any letter case, so two must not differ by that alone.
    fn require_distinct<'n>(&mut self, key: &str, names: impl Iterator<Item = &'n String>) {
        let mut seen = HashMap::new();
        for name in names {
            if let Some(other) = seen.insert(name.to_lowercase(), name) {
                let message = format!("`{name}` and `{other}` differ only in letter case");
                let problem = Diagnostic::error(Code::Duplicate, message).help("rename one of them");
                self.fail_at_key(&[key, name], problem);
            }
        }
    }

    fn fact(&mut self, name: &str, written: &syntax::Fact) -> Fact {
        let values = match &written.values {
            Some(words) => self.values(name, words),
            None => FLAG_VALUES.map(str::to_owned).to_vec(),
        };
        let mut fact =
            Fact { name: name.to_owned(), values, ask: written.ask.trim().to_owned(), default: None };
        if let Some(Word(default)) = &written.default {
            match fact.value(default) {
                Ok(value) => fact.default = Some(value),
                Err(problem) => self.fail(&["facts", name, "default"], problem),
            }
        }
        fact
    }

    fn values(&mut self, fact: &str, words: &[Word]) -> Vec<String> {
        let mut values: Vec<String> = words.iter().map(|Word(word)| word.clone()).collect();
        let distinct: HashSet<String> = values.iter().map(|value| value.to_lowercase()).collect();
        if values.is_empty() || values.len() > MAX_VALUES || distinct.len() < values.len() {
            let message = format!("a fact needs 1 to {MAX_VALUES} values, each listed once");
            self.fail(&["facts", fact, "values"], Diagnostic::error(Code::BadValue, message));
            // The rest of the routing is still checked, and its bit sets need a count within the limits.
            values.resize(values.len().clamp(1, MAX_VALUES), String::new());
        }
        values
    }

    fn stage(&mut self, name: &str, written: &[syntax::Row]) -> Stage {
        let mut rows = Vec::new();
        for (index, row) in written.iter().enumerate() {
            rows.push(self.row(&["stages", name, &index.to_string()], index, row));
        }
        Stage { name: name.to_owned(), rows }
    }

    fn row(&mut self, path: &[&str], index: usize, written: &syntax::Row) -> Row {
        let role = self.destination(&below(path, "role"), &written.role, IN_ROLE);
        let when = match &written.when {
            Some(cases) => self.cases(&below(path, "when"), cases),
            None => vec![Case::new()],
        };
        let route = match &written.route {
            Some(route) => route.clone(),
            None => role.to_string(),
        };
        Row { index, route, role, when, why: written.why.clone() }
    }

    fn cases(&mut self, path: &[&str], written: &[IndexMap<String, Vec<Word>>]) -> Vec<Case> {
        let mut cases = Vec::new();
        for (index, case) in written.iter().enumerate() {
            cases.push(self.case(&below(path, &index.to_string()), case));
        }
        cases
    }

    fn case(&mut self, path: &[&str], written: &IndexMap<String, Vec<Word>>) -> Case {
        let mut case = Case::new();
        for (name, words) in written {
            let term_path = below(path, name);
            let fact = match self.routing.fact(name) {
                Ok(fact) => fact,
                Err(problem) => {
                    self.fail_at_key(&term_path, problem);
                    continue;
                }
            };
            let mut values = 0;
            for (index, Word(word)) in words.iter().enumerate() {
                match self.routing.facts[fact].value(word) {
                    Ok(value) => values |= 1 << value,
                    Err(problem) => self.fail(&below(&term_path, &index.to_string()), problem),
                }
            }
            if case.iter().any(|term| term.fact == fact) {
                let message = format!("`{name}` is given twice, in different letter case");
                self.fail_at_key(&term_path, Diagnostic::error(Code::Duplicate, message));
            }
            case.push(Term { fact, values });
        }
        case
    }

    /// An unknown name is reported, and a role with no name stands in for it.
    fn destination(&mut self, path: &[&str], name: &str, also_allowed: &[Destination]) -> Destination {
        match self.routing.destination(name, also_allowed) {
            Ok(destination) => destination,
            Err(problem) => {
                self.fail(path, problem);
                Destination::Role(String::new())
            }
        }
    }

    fn outcomes(&mut self, path: &[&str], names: &[String]) -> Vec<String> {
        let mut outcomes = Vec::new();
        for (index, name) in names.iter().enumerate() {
            match text::pick("outcome", name, &self.known_outcomes) {
                Ok(outcome) => outcomes.push(outcome.to_owned()),
                Err(mut problem) => {
                    problem.message += ": no role has it in `returns`";
                    self.fail(&below(path, &index.to_string()), problem);
                }
            }
        }
        outcomes
    }

    fn recovery(&mut self, index: usize, written: &syntax::Recovery) -> Recovery {
        let path = ["recovery", &index.to_string()];
        let from = written.from.as_ref().map(|names| self.workers(&below(&path, "from"), names));
        if written.max == Some(0) {
            let problem = Diagnostic::error(Code::BadValue, "`max` must be 1 or more");
            self.fail(&below(&path, "max"), problem.help("to switch a row off, remove it"));
        }
        let outcomes = self.outcomes(&below(&path, "outcome"), &written.outcome);
        let to = self.destination(&below(&path, "to"), &written.to, IN_TO);
        let mut alert = None;
        if let Some(Word(percentage)) = &written.alert {
            match parse_percentage(percentage) {
                Ok(share) => alert = Some(share),
                Err(problem) => self.fail(&below(&path, "alert"), problem),
            }
        }
        Recovery { index, from, outcomes, to, max: written.max, alert, why: written.why.clone() }
    }

    fn workers(&mut self, path: &[&str], names: &[String]) -> Vec<Destination> {
        let mut workers = Vec::new();
        for (index, name) in names.iter().enumerate() {
            workers.push(self.destination(&below(path, &index.to_string()), name, IN_FROM));
        }
        workers
    }

    fn example(&mut self, index: usize, written: &syntax::Example) -> Example {
        let number = index.to_string();
        let mut facts = Facts::default();
        for (name, Word(value)) in &written.facts {
            if let Err(problem) = facts.set(&self.routing, name, value) {
                self.fail(&["examples", &number, "facts", name], problem);
            }
        }
        let mut expect = Vec::new();
        for (stage, expected) in &written.expect {
            match self.expectation(stage, expected) {
                Ok(expectation) => expect.push(expectation),
                Err(problem) => self.fail(&["examples", &number, "expect", stage], problem),
            }
        }
        let mut after = Vec::new();
        for (step, entry) in written.after.iter().enumerate() {
            match self.routing.history_entry(entry) {
                Ok(entry) => after.push(entry),
                Err(problem) => self.fail(&["examples", &number, "after", &step.to_string()], problem),
            }
        }
        if let Err(problem) = require_a_claim(written) {
            self.fail(&["examples", &number], problem);
        }
        let next_path = ["examples", &number, "next"];
        let next = written.next.as_ref().map(|name| self.destination(&next_path, name, IN_NEXT));
        Example { index, name: written.name.clone(), facts, expect, after, next }
    }

    fn expectation(&self, stage: &str, expected: &str) -> Result<Expectation, Diagnostic> {
        let stage = self.routing.stage(stage)?;
        Ok(Expectation { stage: stage.name.clone(), route_or_role: self.route_or_role(stage, expected)? })
    }

    fn route_or_role(&self, stage: &Stage, name: &str) -> Result<String, Diagnostic> {
        let routes = stage.rows.iter().map(|row| row.route.as_str());
        let roles = self.routing.parts.keys().map(String::as_str);
        let others = IN_ROLE.iter().map(Destination::as_str);
        Ok(text::pick("role or route", name, routes.chain(roles).chain(others))?.to_owned())
    }

    fn invariant(&mut self, name: &str, written: &syntax::Invariant) -> Invariant {
        let path = ["invariants", name];
        let problems_before = self.problems.0.len();
        let when = match &written.when {
            Some(cases) => self.cases(&below(&path, "when"), cases),
            None => vec![Case::new()],
        };
        let expect = self.assignees(&below(&path, "expect"), &written.expect);
        let never = self.assignees(&below(&path, "never"), &written.never);
        // The invariant may be a base's, and name something that the layer above has removed.
        for problem in &mut self.problems.0[problems_before..] {
            if let Some(help) = &mut problem.help {
                *help += &format!("\n{}", how_to_drop(name));
            }
        }

        if written.expect.is_empty() && written.never.is_empty() {
            let problem = Diagnostic::error(Code::MissingKey, "this invariant claims nothing");
            self.fail_at_key(&path, problem.help("give `expect` or `never`"));
        }
        let matches_nothing = when.iter().all(|case| case.iter().any(|term| term.values == 0));
        if matches_nothing && self.problems.0.len() == problems_before {
            let problem = Diagnostic::error(Code::BadValue, "this `when` matches nothing");
            self.fail(&below(&path, "when"), problem.help("leave it out to cover all facts"));
        }
        Invariant { name: name.to_owned(), when, expect, never }
    }

    fn assignees(&mut self, path: &[&str], written: &IndexMap<String, Vec<String>>) -> Vec<Assignees> {
        let mut by_stage = Vec::new();
        for (stage_name, names) in written {
            let path = below(path, stage_name);
            let stage = match self.routing.stage(stage_name) {
                Ok(stage) => stage,
                Err(problem) => {
                    self.fail_at_key(&path, problem);
                    continue;
                }
            };
            let spellings: Result<Vec<_>, _> =
                names.iter().map(|name| self.route_or_role(stage, name)).collect();
            match spellings {
                Ok(spellings) if spellings.is_empty() => {
                    self.fail(&path, Diagnostic::error(Code::BadValue, "name at least one role or route"));
                }
                Ok(routes_or_roles) => {
                    by_stage.push(Assignees { stage: stage.name.clone(), routes_or_roles })
                }
                Err(problem) => self.fail(&path, problem),
            }
        }
        by_stage
    }
}

/// A key path with one more key at its end.
fn below<'a>(path: &[&'a str], key: &'a str) -> Vec<&'a str> {
    [path, &[key]].concat()
}

/// An example must claim something that can be checked.
fn require_a_claim(example: &syntax::Example) -> Result<(), Diagnostic> {
    let has_after = !example.after.is_empty();
    let has_next = example.next.is_some();
    if has_after != has_next {
        return Err(Diagnostic::error(Code::MissingKey, "`after` and `next` go together"));
    }
    if example.expect.is_empty() && !has_next {
        let problem = Diagnostic::error(Code::MissingKey, "this example expects nothing");
        return Err(problem.help("give `expect`, or `after` and `next`"));
    }
    Ok(())
}

/// Reads `15%` as 0.15.
fn parse_percentage(written: &str) -> Result<f64, Diagnostic> {
    if let Some(digits) = written.trim().strip_suffix('%')
        && let Ok(percent) = digits.trim().parse::<f64>()
        && (0.0..=100.0).contains(&percent)
    {
        return Ok(percent / 100.0);
    }
    let message = format!("`{written}` is not a percentage");
    Err(Diagnostic::error(Code::BadValue, message).help("write it like `15%`"))
}
