//! Tells which part of the form a heading, a label or a key names.

use super::FACTS_HEADING;
use crate::base::text;
use crate::policy::Policy;

/// People who write in Japanese type the full-width colon.
pub const COLONS: [char; 2] = [':', '：'];

/// A part of the form.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot<'a> {
    /// A field, by its name.
    Field(&'a str),
    /// A fact that no field states, by its index in the routing.
    Fact(usize),
    /// The list of such facts.
    FactList,
}

/// A part of the form, with the text that was written for it.
pub struct Statement<'a> {
    pub slot: Slot<'a>,
    pub text: String,
}

/// The part that a label names, whatever its case, numbering and markup.
pub fn slot<'a>(policy: &'a Policy, label: &str) -> Option<Slot<'a>> {
    let spellings = [folded(label), folded(without_number_and_remark(label))];
    let matches = |name: &str| spellings.contains(&folded(name));

    for (name, field) in &policy.handoff {
        if matches(name) || matches(&field.title) || field.fact.as_deref().is_some_and(matches) {
            return Some(Slot::Field(name));
        }
    }
    if let Some(index) = policy.routing.facts.iter().position(|fact| matches(&fact.name)) {
        return Some(Slot::Fact(index));
    }
    if matches(FACTS_HEADING) || matches("facts") || matches(policy.language.phrase(FACTS_HEADING)) {
        return Some(Slot::FactList);
    }
    None
}

/// Reads `Label: value`, or a label alone.
pub fn statement<'a>(policy: &'a Policy, line: &str) -> Option<Statement<'a>> {
    let (label, value) = line.split_once(COLONS).unwrap_or((line, ""));
    let slot = slot(policy, label)?;
    // In `**Label:** value` the label's markup ends after the colon.
    let value = value.trim_start_matches(['*', '_']).trim();
    Some(Statement { slot, text: value.to_owned() })
}

fn folded(label: &str) -> String {
    text::fold(label.trim_matches(|c: char| !c.is_alphanumeric()))
}

/// `2. Goal (required)` as `Goal `.
fn without_number_and_remark(label: &str) -> &str {
    let unnumbered = label.trim_start_matches(|c: char| !c.is_alphabetic());
    unnumbered.split(['(', '（']).next().unwrap_or_default()
}
