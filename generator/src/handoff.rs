//! The handoff: a blank form from the policy, and the check of one that was filled in.

mod read;

use indexmap::{IndexMap, IndexSet};

pub use self::read::read;
use crate::policy::{Field, Policy};
use crate::routing::{Fact, Facts, Routing, Row, SKIP};
use crate::{quote, text};

/// What an approval reads as when none is cited.
pub const NOT_PROVIDED: &str = "not provided";

const FACTS_HEADING: &str = "Routing facts";

/// A handoff as it was filled in. Empty fields are not listed.
#[derive(Debug, Default)]
pub struct Filled {
    /// By the field's name.
    pub fields: IndexMap<String, String>,
    /// Facts stated by their own names, with the text given for each.
    pub facts: Vec<(String, String)>,
}

/// Something that makes a handoff incomplete.
#[derive(Debug, serde::Serialize)]
pub struct Flaw {
    pub field: String,
    pub problem: String,
}

fn hint(policy: &Policy, field: &Field) -> String {
    let routing = &policy.common.routing;
    let values = field
        .fact
        .iter()
        .filter_map(|fact| routing.fact(fact).ok())
        .flat_map(|fact| &routing.facts[fact].values);
    let rows = field.stage.iter().filter_map(|stage| routing.stage(stage).ok()).flat_map(|stage| &stage.rows);
    let choices: IndexSet<_> = values.chain(rows.map(|row| &row.route)).map(String::as_str).collect();
    let parts = [
        field.required.then(|| "Required.".to_owned()),
        Some(quote::line(&field.ask)).filter(|ask| !ask.is_empty()),
        (!choices.is_empty()).then(|| format!("One of: {}.", Vec::from_iter(choices).join(", "))),
        field.ids.as_ref().map(|prefix| format!("Number them {prefix}-1, {prefix}-2 and so on.")),
        field
            .covers
            .as_ref()
            .map(|list| format!("Mention every id under \"{}\".", policy.handoff[list].title)),
        field.approval.then(|| "Cite it; never infer one.".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The facts that no field states.
fn other_facts(policy: &Policy) -> impl Iterator<Item = (&Fact, &str)> {
    let unstated =
        |fact: &&Fact| !policy.handoff.values().any(|field| field.fact.as_ref() == Some(&fact.name));
    policy
        .routing
        .facts
        .iter()
        .filter(unstated)
        .map(|fact| (fact, fact.default.map_or("", |value| fact.values[value].as_str())))
}

fn fact_hint(fact: &Fact) -> String {
    let values = if fact.is_flag() { String::new() } else { format!(" One of: {}.", fact.values.join(", ")) };
    format!("{}{values}", quote::line(&fact.ask)).trim().to_owned()
}

pub fn markdown_form(policy: &Policy) -> String {
    let comment = |hint: String| {
        if hint.is_empty() { hint } else { format!("<!-- {} -->", hint.replace("-->", "-- >")) }
    };
    let mut form = "# Handoff\n".to_owned();
    for field in policy.handoff.values() {
        let content = if field.approval { NOT_PROVIDED } else { "" };
        form += format!("\n## {}\n{}\n{content}", quote::line(&field.title), comment(hint(policy, field)))
            .trim_end();
        form += "\n";
    }
    let line = |(fact, default): (&Fact, &str)| {
        format!("- {}: {default} {}", fact.name, comment(fact_hint(fact))).trim_end().to_owned() + "\n"
    };
    let facts: String = other_facts(policy).map(line).collect();
    if facts.is_empty() { form } else { format!("{form}\n## {FACTS_HEADING}\n{facts}") }
}

pub fn yaml_form(policy: &Policy) -> String {
    let entry = |indent: &str, hint: String, key: &str, value: &str| {
        let comment = if hint.is_empty() { hint } else { format!("{indent}# {hint}\n") };
        format!("{comment}{indent}{}: {value}", quote::yaml_word(key)).trim_end().to_owned() + "\n"
    };
    let field = |(name, field): (&String, &Field)| {
        entry("", hint(policy, field), name, if field.approval { NOT_PROVIDED } else { "" })
    };
    let fact = |(fact, default): (&Fact, &str)| {
        let default =
            if fact.is_flag() || default.is_empty() { default.to_owned() } else { quote::yaml_word(default) };
        entry("  ", fact_hint(fact), &fact.name, &default)
    };
    let (fields, facts): (String, String) =
        (policy.handoff.iter().map(field).collect(), other_facts(policy).map(fact).collect());
    if facts.is_empty() { fields } else { format!("{fields}routing_facts:\n{facts}") }
}

/// The choice that a text opens with, as in `**LOW**: one file only`. `None` if it opens with
/// none, or offers several.
fn stated<'a>(text: &str, choices: &[&'a str]) -> Option<&'a str> {
    let line = text.lines().next()?.trim_start_matches(|c: char| !c.is_alphanumeric());
    let in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let opening = |line: &str| {
        let ends =
            line.char_indices().filter(|&(_, c)| !in_word(c)).map(|(at, _)| at).chain([line.len()]).take(8);
        let matching = |end| {
            choices
                .iter()
                .find(|choice| text::fold(choice) == text::fold(&line[..end]))
                .map(|&choice| (choice, end))
        };
        ends.filter_map(matching).last()
    };
    let (choice, end) = opening(line)?;
    let rest = line[end..].trim_start_matches(|c: char| " `*".contains(c));
    let alternative = ["/", "|", "or "].iter().find_map(|word| rest.strip_prefix(word));
    let offers_another = alternative
        .and_then(|rest| opening(rest.trim_start_matches(|c: char| !c.is_alphanumeric())))
        .is_some();
    (!offers_another).then_some(choice)
}

fn stated_value<'a>(fact: &'a Fact, text: &str) -> Option<&'a str> {
    let words =
        fact.values.iter().map(String::as_str).chain(["yes", "no"].into_iter().filter(|_| fact.is_flag()));
    stated(text, &words.collect::<Vec<_>>())
}

impl Filled {
    /// Adds the facts that the handoff states to `facts`, and finds all that can be found without routing it.
    pub fn check(&self, policy: &Policy, facts: &mut Facts) -> Vec<Flaw> {
        let (routing, mut flaws) = (&policy.routing, Vec::new());
        let mut flaw = |field: &str, problem: String| flaws.push(Flaw { field: field.to_owned(), problem });
        let in_fields = policy
            .handoff
            .iter()
            .filter_map(|(name, field)| Some((name, field.fact.as_ref()?, self.fields.get(name)?)));
        for (field, name, text) in in_fields.chain(self.facts.iter().map(|(name, text)| (name, name, text))) {
            let Ok(fact) = routing.fact(name).map(|index| &routing.facts[index]) else { continue };
            match stated_value(fact, text).map(|value| facts.set(routing, name, value)) {
                Some(Ok(())) => {}
                Some(Err(twice)) => flaw(field, twice.message),
                None => flaw(
                    field,
                    format!("`{}` is not one of {}", quote::line(text), text::choices(&fact.values)),
                ),
            }
        }
        for (name, field) in &policy.handoff {
            let Some(content) = self.fields.get(name) else {
                if field.required {
                    flaw(
                        name,
                        format!("required, but {}", if field.approval { NOT_PROVIDED } else { "missing" }),
                    );
                }
                continue;
            };
            if let Some(prefix) = field.ids.as_ref().filter(|prefix| ids(content, prefix).is_empty()) {
                flaw(name, format!("has no ids: number its items {prefix}-1, {prefix}-2 and so on"));
            }
            let list = field
                .covers
                .as_ref()
                .and_then(|list| Some((self.fields.get(list)?, policy.handoff[list].ids.as_ref()?)));
            if let Some((list, prefix)) = list {
                let covered = ids(content, prefix);
                let omitted: Vec<_> = ids(list, prefix)
                    .difference(&covered)
                    .map(|number| format!("{prefix}-{number}"))
                    .collect();
                if !omitted.is_empty() {
                    flaw(name, format!("omits {}", omitted.join(", ")));
                }
            }
        }
        flaws
    }

    /// The stated routes that are not what the policy gives.
    pub fn check_routes(
        &self,
        policy: &Policy,
        routing: &Routing,
        decided: &IndexMap<&str, &Row>,
    ) -> Vec<Flaw> {
        let disagreement = |(name, field): (&String, &Field)| {
            let (stage, text) = (routing.stage(field.stage.as_ref()?).ok()?, self.fields.get(name)?);
            let row = decided.get(stage.name.as_str())?;
            let nothing = ["none", "skipped", "n/a"];
            let choices: Vec<_> =
                stage.rows.iter().flat_map(|row| [row.route.as_str(), &row.role]).chain(nothing).collect();
            let agrees = stated(text, &choices).is_some_and(|word| {
                word == row.route || word == row.role || row.role == SKIP && nothing.contains(&word)
            });
            let problem = format!(
                "states `{}`, but the policy gives {} (`{}`)",
                quote::line(text),
                row.route,
                row.role
            );
            (!agrees).then(|| Flaw { field: name.clone(), problem })
        };
        policy.handoff.iter().filter_map(disagreement).collect()
    }
}

/// The numbers of the ids in a text. `AC-2 to AC-4` and `AC-2..4` count as all three.
fn ids(text: &str, prefix: &str) -> IndexSet<u32> {
    const LONGEST_RANGE: u32 = 1000;
    let (text, prefix) = (text.to_lowercase(), prefix.to_lowercase());
    fn number(text: &str) -> Option<(u32, &str)> {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        Some((text[..text.len() - rest.len()].parse().ok()?, rest))
    }
    let id = |text| {
        str::strip_prefix(text, &prefix)
            .and_then(|rest| number(rest.strip_prefix(['-', '_', ' ', '\u{2011}']).unwrap_or(rest)))
    };
    let starts = text
        .match_indices(&prefix)
        .filter(|&(at, _)| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric()));
    let mut found = IndexSet::new();
    for (first, rest) in starts.filter_map(|(at, _)| id(&text[at..])) {
        let tight = ["...", "..", "–", "-", "~"]
            .iter()
            .find_map(|dash| rest.strip_prefix(dash))
            .and_then(|rest| id(rest).or(number(rest)));
        let spaced =
            [" to ", " through ", " – ", " .. "].iter().find_map(|word| rest.strip_prefix(word)).and_then(id);
        let last = tight
            .or(spaced)
            .map(|(last, _)| last)
            .filter(|last| last.checked_sub(first).is_some_and(|span| span < LONGEST_RANGE));
        found.extend(first..=last.unwrap_or(first));
    }
    found
}
