//! Checks every name in `routing`, and turns conditions into bit sets.

use indexmap::{IndexMap, IndexSet};

use super::syntax::{self, Word};
use super::{Case, DONE, Example, Fact, Facts, HUMAN, MAIN, Part, Recovery, Routing, Row, SKIP, Stage, Term};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Places;
use crate::base::text;

const MAX_FACTS: usize = 256;
const MAX_VALUES: usize = u64::BITS as usize;

/// The routing among `parts`, which are all the roles, enabled or not.
pub fn resolve(
    written: &syntax::Routing,
    parts: IndexMap<String, Part>,
    places: &dyn Places,
    problems: &mut Diagnostics,
) -> Routing {
    let outcomes = parts.values().flat_map(|part| part.returns.iter().cloned()).collect();
    let routing = Routing { parts, ..Routing::default() };
    let mut resolver = Resolver { routing, outcomes, places, problems };
    if written.facts.len() > MAX_FACTS {
        resolver.fail(
            &["facts"],
            Diagnostic::error(Code::PastLimit, format!("past the limit of {MAX_FACTS} facts")),
        );
    }
    resolver.routing.facts = written.facts.iter().map(|(name, fact)| resolver.fact(name, fact)).collect();
    resolver.distinct("facts", written.facts.keys());
    resolver.distinct("stages", written.stages.keys());
    resolver.routing.stages = written.stages.iter().map(|(name, rows)| resolver.stage(name, rows)).collect();
    resolver.routing.success = resolver.outcomes(&["success"], &written.success);
    resolver.routing.recovery =
        written.recovery.iter().enumerate().map(|(index, row)| resolver.recovery(index, row)).collect();
    resolver.routing.examples =
        written.examples.iter().enumerate().map(|(index, case)| resolver.example(index, case)).collect();
    resolver.routing
}

struct Resolver<'a> {
    routing: Routing,
    outcomes: IndexSet<String>,
    places: &'a dyn Places,
    problems: &'a mut Diagnostics,
}

impl Resolver<'_> {
    fn fail(&mut self, path: &[&str], problem: Diagnostic) {
        self.problems.push(problem.at(self.places.place(&[&["routing"], path].concat())));
    }

    fn fail_key(&mut self, path: &[&str], problem: Diagnostic) {
        self.problems.push(problem.at(self.places.place(&[&["routing"], path].concat()).key()));
    }

    fn keep<T>(&mut self, path: &[&str], result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.fail(path, problem)).ok()
    }

    /// Names are matched in any letter case, so two must not differ by that alone.
    fn distinct<'n>(&mut self, key: &str, names: impl Iterator<Item = &'n String>) {
        let mut seen = IndexMap::new();
        for name in names {
            if let Some(other) = seen.insert(name.to_lowercase(), name) {
                let clash = Diagnostic::error(
                    Code::Duplicate,
                    format!("`{name}` and `{other}` differ only in letter case"),
                );
                self.fail_key(&[key, name], clash.help("rename one of them"));
            }
        }
    }

    fn fact(&mut self, name: &str, written: &syntax::Fact) -> Fact {
        let flag = || vec!["false".to_owned(), "true".to_owned()];
        let mut values =
            written.values.as_ref().map_or_else(flag, |list| list.iter().map(|v| v.0.clone()).collect());
        let distinct: IndexSet<_> = values.iter().map(|value| value.to_lowercase()).collect();
        if !(1..=MAX_VALUES).contains(&values.len()) || distinct.len() < values.len() {
            let message = format!("a fact needs 1 to {MAX_VALUES} values, each listed once");
            self.fail(&["facts", name, "values"], Diagnostic::error(Code::BadValue, message));
            values.truncate(MAX_VALUES);
            values.resize(values.len().max(1), String::new());
        }
        let mut fact =
            Fact { name: name.to_owned(), values, ask: written.ask.trim().to_owned(), default: None };
        if let Some(Word(default)) = &written.default {
            fact.default = self.keep(&["facts", name, "default"], fact.value(default));
        }
        fact
    }

    fn stage(&mut self, name: &str, written: &[syntax::Row]) -> Stage {
        let mut rows = Vec::new();
        for (index, row) in written.iter().enumerate() {
            let at = ["stages", name, &index.to_string()];
            let role = self.role(&[&at[..], &["role"]].concat(), &row.role, &[MAIN, SKIP, HUMAN]);
            let when = match &row.when {
                None => vec![Case::new()],
                Some(cases) => {
                    let case = |(number, case)| {
                        self.case(&[&at[..], &["when", &usize::to_string(&number)]].concat(), case)
                    };
                    cases.iter().enumerate().map(case).collect()
                }
            };
            let route = row.route.clone().unwrap_or_else(|| role.clone());
            rows.push(Row { index, route, role, when, why: row.why.clone() });
        }
        Stage { name: name.to_owned(), rows }
    }

    fn case(&mut self, at: &[&str], written: &IndexMap<String, Vec<Word>>) -> Case {
        let mut case = Case::new();
        for (name, words) in written {
            let at = [at, &[name]].concat();
            let Ok(fact) = self.routing.fact(name).map_err(|problem| self.fail_key(&at, problem)) else {
                continue;
            };
            let mut values = 0;
            for (number, Word(word)) in words.iter().enumerate() {
                let value = self.routing.facts[fact].value(word);
                values |=
                    self.keep(&[&at[..], &[&number.to_string()]].concat(), value).map_or(0, |bit| 1 << bit);
            }
            if case.iter().any(|term| term.fact == fact) {
                self.fail_key(
                    &at,
                    Diagnostic::error(
                        Code::Duplicate,
                        format!("`{name}` is given twice, in different letter case"),
                    ),
                );
            }
            case.push(Term { fact, values });
        }
        case
    }

    fn role(&mut self, at: &[&str], name: &str, reserved: &[&str]) -> String {
        let role = self.routing.role(name, reserved).map(str::to_owned);
        self.keep(at, role).unwrap_or_default()
    }

    fn outcomes(&mut self, at: &[&str], names: &[String]) -> Vec<String> {
        let mut outcomes = Vec::new();
        for (number, name) in names.iter().enumerate() {
            let outcome =
                text::pick("outcome", name, &self.outcomes).map(str::to_owned).map_err(|mut unknown| {
                    unknown.message += ": no role has it in `returns`";
                    unknown
                });
            outcomes.extend(self.keep(&[at, &[&number.to_string()]].concat(), outcome));
        }
        outcomes
    }

    fn recovery(&mut self, index: usize, written: &syntax::Recovery) -> Recovery {
        let number = index.to_string();
        let at = |key| ["recovery", &number, key];
        let from = written.from.as_ref().map(|names| {
            let role = |(n, name): (usize, &String)| {
                self.role(&[&at("from")[..], &[&n.to_string()]].concat(), name, &[MAIN])
            };
            names.iter().enumerate().map(role).collect()
        });
        if written.max == Some(0) {
            self.fail(
                &at("max"),
                Diagnostic::error(Code::BadValue, "`max` must be 1 or more")
                    .help("to switch a row off, remove it"),
            );
        }
        Recovery {
            index,
            from,
            outcomes: self.outcomes(&at("outcome"), &written.outcome),
            to: self.role(&at("to"), &written.to, &[MAIN, HUMAN]),
            max: written.max,
            alert: written.alert.as_ref().and_then(|Word(share)| self.keep(&at("alert"), percentage(share))),
            why: written.why.clone(),
        }
    }

    fn example(&mut self, index: usize, written: &syntax::Example) -> Example {
        let number = index.to_string();
        let at = |key, item| ["examples", &number, key, item];
        let mut facts = Facts::default();
        for (name, Word(value)) in &written.facts {
            let set = facts.set(&self.routing, name, value);
            self.keep(&at("facts", name), set);
        }
        let mut expect = Vec::new();
        for (name, wanted) in &written.expect {
            let found = self.routing.stage(name).and_then(|stage| {
                let roles = self.routing.parts.keys().map(String::as_str).chain([MAIN, SKIP, HUMAN]);
                let known = stage.rows.iter().map(|row| row.route.as_str()).chain(roles);
                Ok((stage.name.clone(), text::pick("role or route", wanted, known)?.to_owned()))
            });
            expect.extend(self.keep(&at("expect", name), found));
        }
        let mut after = Vec::new();
        for (step, event) in written.after.iter().enumerate() {
            let event = self.routing.event(event);
            after.extend(self.keep(&["examples", &number, "after", &step.to_string()], event));
        }
        if written.after.is_empty() == written.next.is_some() {
            self.fail(
                &["examples", &number],
                Diagnostic::error(Code::MissingKey, "`after` and `next` go together"),
            );
        } else if written.expect.is_empty() && written.next.is_none() {
            let empty = Diagnostic::error(Code::MissingKey, "this example expects nothing")
                .help("give `expect`, or `after` and `next`");
            self.fail(&["examples", &number], empty);
        }
        let next = written
            .next
            .as_ref()
            .map(|next| self.role(&["examples", &number, "next"], next, &[MAIN, HUMAN, DONE]));
        Example { index, name: written.name.clone(), facts, expect, after, next }
    }
}

fn percentage(share: &str) -> Result<f64, Diagnostic> {
    let number = share.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let share_of_one = number.filter(|number| (0.0..=100.0).contains(number)).map(|number| number / 100.0);
    share_of_one.ok_or_else(|| {
        Diagnostic::error(Code::BadValue, format!("`{share}` is not a percentage"))
            .help("write it like `15%`")
    })
}
