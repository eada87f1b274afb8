//! Compares the routes that a handoff states with those that the policy gives.

use indexmap::{IndexMap, IndexSet};

use super::{Filled, Flaw, Subject, choice, words};
use crate::base::text;
use crate::policy::Policy;
use crate::routing::{Destination, Row, Stage, Table};

/// The words by which people say that a stage is left out.
const WORDS_FOR_SKIP: [&str; 9] =
    ["skip", "skipped", "none", "no", "not needed", "n/a", "なし", "省略", "不要"];

/// The stems of the words by which they say that recovery has moved the work up.
const STEMS_OF_ESCALATION: [&str; 6] =
    ["escalated", "escalation from", "upgraded", "エスカレーション", "昇格", "格上げ"];

impl Filled {
    /// A flaw for each stated route that is not what the policy gives. `decided` has the row that decides
    /// each stage, by the stage's name. `agents_so_far` are those that the goal is known to have reached.
    pub fn check_routes(
        &self,
        policy: &Policy,
        table: &Table,
        decided: &IndexMap<&str, &Row>,
        agents_so_far: &[&Destination],
    ) -> Vec<Flaw> {
        let is_skipped =
            |stage: &Stage| decided.get(stage.name.as_str()).is_some_and(|row| row.role == Destination::Skip);
        let is_before_work = table.stages.get(table.work_stage()).is_some_and(is_skipped);
        let mut flaws = Vec::new();
        for claim in &self.claims {
            let Subject::Route(stage_name) = &claim.subject else { continue };
            let Ok(stage) = table.stage(stage_name) else { continue };
            let Some(&row) = decided.get(stage.name.as_str()) else { continue };
            // While the facts skip the work itself, as before a plan, a route is only a forecast.
            if is_before_work && is_skipped(stage) {
                continue;
            }
            let stated = StatedRoute::read(stage, &claim.text);
            if stated.agrees_with(row) || stated.is_escalation(table, stage, row, agents_so_far) {
                continue;
            }

            let mut problem = format!(
                "states {}, but the policy gives {} (`{}`)",
                words::quoted(&claim.text),
                row.route,
                row.role
            );
            // The usual cause is a fact that the writer had in mind and did not write down.
            let unstated = self.unstated_facts(table, &stated, row);
            if !unstated.is_empty() {
                problem += &format!("; the handoff does not state {}", text::choices(&unstated));
            }
            problem += &format!(
                "; correct the facts, or write `{}: {}`",
                policy.handoff[&claim.field].title, row.route
            );
            if let Some(first) = stated.rows.first()
                && first.role != row.role
                && table.escalates(stage, &row.role, &first.role)
            {
                problem += &format!(", or after a failure `{} (escalated)`", first.route);
            }
            flaws.push(Flaw::new(&claim.field, problem));
        }
        flaws
    }

    /// The facts that the handoff leaves at their defaults, where the stated route needs another value.
    fn unstated_facts<'a>(&self, table: &'a Table, stated: &StatedRoute<'_>, decided: &Row) -> Vec<&'a str> {
        let mut unstated = IndexSet::new();
        for row in stated.rows.iter().filter(|row| row.role != decided.role) {
            for term in row.when.iter().flatten() {
                let fact = &table.facts[term.fact];
                let Some(default) = fact.default else { continue };
                let default_matches = term.values & (1 << default) != 0;
                let is_stated = self.claims.iter().any(|claim| claim.subject == Subject::Fact(term.fact));
                if !default_matches && !is_stated {
                    unstated.insert(fact.name.as_str());
                }
            }
        }
        unstated.into_iter().collect()
    }
}

/// What a text says of one stage's route.
struct StatedRoute<'a> {
    /// The rows whose route or role it opens with.
    rows: Vec<&'a Row>,
    /// The roles of the other routes that it puts forward.
    other_roles: Vec<&'a Destination>,
    says_skip: bool,
    says_escalated: bool,
}

impl<'a> StatedRoute<'a> {
    fn read(stage: &'a Stage, text: &str) -> StatedRoute<'a> {
        let text = choice::without_unticked(text);
        let opening = choice::opening(&text);
        // Row `n` has the names at `2n` and `2n + 1`.
        let names: Vec<&str> =
            stage.rows.iter().flat_map(|row| [row.route.as_str(), row.role.as_str()]).collect();
        let lower_case = text.to_lowercase();
        let mut stated = StatedRoute {
            rows: Vec::new(),
            other_roles: Vec::new(),
            says_skip: words::after_any(opening, &WORDS_FOR_SKIP).is_some(),
            says_escalated: STEMS_OF_ESCALATION.iter().any(|stem| lower_case.contains(stem)),
        };
        let Some((first, rest)) = words::longest(opening, &names) else { return stated };
        stated.rows = stage.rows.iter().filter(|row| row.is_named(names[first])).collect();
        for other in words::occurrences(rest, &names) {
            let role = &stage.rows[other.name / 2].role;
            // A route in lower case is more likely the name of a model, unless it follows `or` or a slash.
            let is_alternative = words::is_one_of(other.before, &["or", "to"]) || other.before.trim() == "/";
            let is_named = other.written == names[other.name] && role.role().is_some() || is_alternative;
            if is_named && *role != stated.rows[0].role && choice::is_offered(&other) {
                stated.other_roles.push(role);
            }
        }
        stated
    }

    fn agrees_with(&self, decided: &Row) -> bool {
        let opens_with_it =
            self.rows.iter().any(|row| row.route == decided.route && row.role == decided.role);
        let agrees_to_skip = self.says_skip && decided.role == Destination::Skip;
        (opens_with_it || agrees_to_skip) && self.other_roles.is_empty()
    }

    /// Whether it names only routes that recovery leads up to, and says or is known to have got there so.
    /// Without that, a higher route is the sign of a fact that was left out.
    fn is_escalation(
        &self,
        table: &Table,
        stage: &Stage,
        decided: &Row,
        agents_so_far: &[&Destination],
    ) -> bool {
        let Some(first) = self.rows.first() else { return false };
        let mut roles = self.other_roles.clone();
        roles.push(&first.role);
        let is_shown = self.says_escalated || roles.iter().all(|role| agents_so_far.contains(role));
        let goes_up = roles.iter().any(|role| **role != decided.role);
        is_shown && goes_up && roles.iter().all(|role| table.escalates(stage, &decided.role, role))
    }
}
