//! Tells which part of the form a heading, a label or a key names.

use super::choice::{self, Values};
use super::{FACTS_HEADING, synonyms, words};
use crate::base::text;
use crate::policy::Policy;

/// A longer text is a sentence, and is not looked up.
const MAX_LABEL_BYTES: usize = 160;

/// A part of the form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    /// It is a list of facts in which some fields were stated too.
    pub has_fields: bool,
}

impl<'a> Statement<'a> {
    pub fn new(slot: Slot<'a>, text: &str) -> Statement<'a> {
        Statement { slot, text: text.to_owned(), has_fields: false }
    }

    /// Whether the text shows that this part is meant. That takes a value of the fact; any text may be a
    /// route, and no text shows it for a field of prose.
    pub fn has_fitting_value(&self, policy: &Policy) -> bool {
        let fact = match self.slot {
            Slot::FactList => return false,
            Slot::Fact(index) => index,
            Slot::Field(name) => {
                let field = &policy.handoff[name];
                match field.fact.as_ref().map(|fact| policy.routing.fact(fact)) {
                    Some(Ok(index)) => index,
                    _ => return field.stage.is_some(),
                }
            }
        };
        // A value that is hedged fits too, and is reported later.
        let text = words::plain(&self.text);
        let fact = &policy.routing.facts[fact];
        let values = Values::of(fact);
        match values.leading(choice::opening(&text)) {
            Some((_, rest)) if fact.is_flag() => !rest.trim_start().starts_with(words::is_spelled),
            Some(_) => true,
            None => false,
        }
    }
}

impl Slot<'_> {
    /// Whether it states a fact or a route.
    pub fn decides_route(self, policy: &Policy) -> bool {
        match self {
            Slot::Field(name) => policy.handoff[name].fact.is_some() || policy.handoff[name].stage.is_some(),
            Slot::Fact(_) | Slot::FactList => true,
        }
    }
}

/// The part that a label names, whatever its case, numbering and markup. The policy's own words come
/// before their synonyms.
pub fn slot<'a>(policy: &'a Policy, label: &str) -> Option<Slot<'a>> {
    let spellings = spellings(label);
    if let Some(slot) = find(policy, &|name| spellings.contains(&folded(name))) {
        return Some(slot);
    }
    let groups: Vec<_> = spellings.iter().flat_map(|spelling| synonyms::groups_of(spelling)).collect();
    if groups.is_empty() {
        return None;
    }
    find(policy, &|name| synonyms::include(&groups, name))
}

fn find<'a>(policy: &'a Policy, matches: &dyn Fn(&str) -> bool) -> Option<Slot<'a>> {
    for (name, field) in &policy.handoff {
        if matches(name) || matches(&field.title) || field.fact.as_deref().is_some_and(matches) {
            return Some(Slot::Field(name));
        }
    }
    if let Some(index) = policy.routing.facts.iter().position(|fact| matches(&fact.name)) {
        return Some(Slot::Fact(index));
    }
    if matches(FACTS_HEADING) { Some(Slot::FactList) } else { None }
}

/// The name of the stage that a label names, as in `review: TERRA` in a list of facts.
pub fn stage<'a>(policy: &'a Policy, label: &str) -> Option<&'a str> {
    let spellings = spellings(label);
    let groups: Vec<_> = spellings.iter().flat_map(|spelling| synonyms::groups_of(spelling)).collect();
    let mut names = policy.routing.stages.iter().map(|stage| stage.name.as_str());
    let name = names.find(|name| spellings.contains(&folded(name)) || synonyms::include(&groups, name))?;
    // A fact may have the name of a stage.
    if policy.routing.fact(name).is_ok() { None } else { Some(name) }
}

/// The ways to read a label, each folded: whole, and without its number and a remark in brackets. Of
/// `目的 (Goal)` or `Goal / 目的`, either half will do.
fn spellings(label: &str) -> Vec<String> {
    if label.len() > MAX_LABEL_BYTES {
        return Vec::new();
    }
    let label = words::plain(label);
    let (_, label) = words::split_checkbox(words::after_bullet(&label).unwrap_or(&label));
    let unnumbered = label.trim_start_matches(|c: char| !c.is_alphabetic());
    let (before_remark, remark) = unnumbered.split_once('(').unwrap_or((unnumbered, ""));
    let mut spellings = vec![label, before_remark];
    if !words::bare(before_remark).is_ascii() {
        spellings.push(remark);
        spellings.extend(before_remark.split('/'));
    }
    spellings.into_iter().map(folded).filter(|spelling| !spelling.is_empty()).collect()
}

fn folded(label: &str) -> String {
    text::fold(words::bare(label))
}
