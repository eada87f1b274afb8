//! Catches a fact that a handoff speaks of without stating it, so that no layout loses one in silence.

use super::choice::Values;
use super::words::{self, Occurrence};
use super::{Filled, Flaw, how_to_state};
use crate::policy::Policy;
use crate::routing::{Fact, Facts, Table};

/// The indexes of the values of a flag.
const FALSE: usize = 0;
const TRUE: usize = 1;

impl Filled {
    /// A flaw for each fact that is left at its default, though the text gives it a value that would change
    /// a route.
    pub(super) fn check_mentions(&self, policy: &Policy, facts: &Facts) -> Vec<Flaw> {
        let table = &*policy.common.routing;
        let mut flaws = Vec::new();
        for fact in &table.facts {
            if facts.given(fact).is_some() || fact.default.is_none() {
                continue;
            }
            let mut values = self.mentioned_values(fact);
            values.sort_unstable();
            values.dedup();
            if values.into_iter().any(|value| changes_a_route(table, facts, fact, value)) {
                let problem = format!(
                    "mentioned but not stated, and it decides a route; {}",
                    how_to_state(policy, fact)
                );
                flaws.push(Flaw::new(&fact.name, problem));
            }
        }
        flaws
    }

    fn mentioned_values(&self, fact: &Fact) -> Vec<usize> {
        let values = Values::of(fact);
        let mut mentioned = Vec::new();
        for mention in words::occurrences(&self.plain_text, &[&fact.name]) {
            let after_name = mention.after.trim_start_matches([' ', '"', '\'']);
            let after_sign =
                words::after(after_name, "is").or(after_name.strip_prefix([':', '=', '|', '(', 'は']));
            if let Some((value, rest)) =
                after_sign.and_then(|text| values.leading(text.trim_start_matches([' ', '"', '='])))
            {
                // In `interface: no change`, the word is no value.
                if value == TRUE
                    || !fact.is_flag()
                    || !rest.trim_start_matches(' ').starts_with(words::is_spelled)
                {
                    mentioned.push(value);
                }
            } else if fact.is_flag() && stands_alone(&mention) {
                mentioned.push(TRUE);
            }
        }

        // Beside a fact or a route, a flag's name is no ordinary word.
        for claim in &self.claims {
            let first_paragraph = claim.text.split("\n\n").next().unwrap_or_default();
            for mention in words::occurrences(first_paragraph, &[&fact.name]) {
                if fact.is_flag() && !is_in_denying_clause(&mention) {
                    mentioned.push(TRUE);
                }
            }
        }
        // Nor is it in a list of facts, as in `all defaults, apart from sensitive`.
        for list in &self.fact_lists {
            for mention in words::occurrences(list, &[&fact.name]) {
                if fact.is_flag() {
                    mentioned.push(if is_in_denying_clause(&mention) { FALSE } else { TRUE });
                }
            }
        }
        mentioned
    }
}

/// Whether a name is a whole clause or a list's item, as in `Tags: sensitive, noisy`.
fn stands_alone(mention: &Occurrence<'_>) -> bool {
    let is_first = words::is_one_of(mention.before, &["", "x", "and"]) && !mention.before.contains("[ ]");
    let after = mention.after.trim_start_matches(' ');
    let is_last =
        after.is_empty() || after.starts_with([',', ';', '\n']) || words::after(after, "and").is_some();
    is_first && is_last
}

fn is_in_denying_clause(mention: &Occurrence<'_>) -> bool {
    let rest_of_clause = words::first_clause(mention.after.trim_start_matches([' ', ':']));
    mention.is_denied()
        || words::has_any(mention.before, &["no", "not", "nothing", "neither", "without"])
        || words::has_any(rest_of_clause, &["false", "unchanged", "untouched"])
}

fn changes_a_route(table: &Table, facts: &Facts, fact: &Fact, value: usize) -> bool {
    let mut with_value = facts.clone();
    if with_value.set(table, &fact.name, &fact.values[value]).is_err() {
        return false;
    }
    table.stages.iter().any(|stage| match (table.decide(stage, facts), table.decide(stage, &with_value)) {
        (Ok(row), Ok(other_row)) => row.role != other_row.role,
        (before, after) => before.is_ok() != after.is_ok(),
    })
}
