//! `allow`: reads its entries, finds those that accept nothing, and words the line that would accept more.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::syntax::{self, Allowed};
use super::{Layers, Policy};
use crate::base::allow::{Allow, Allowance};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::text;
use crate::format::quote;
use crate::pack::{Pack, builtin};

/// For more names than this, a suggested entry has the code alone.
const MAX_SUGGESTED_NAMES: usize = 3;

/// `check` cannot tell that an entry for one of these is of no use: another command gives it, or it
/// depends on the machine.
const FOUND_ELSEWHERE: [Code; 19] = [
    Code::FullAccess,
    Code::GuardIdle,
    Code::HiddenRole,
    Code::HiddenSkill,
    Code::HidesFile,
    Code::IgnoredOutput,
    Code::LegacyModel,
    Code::LostState,
    Code::NoLogs,
    Code::NotLoaded,
    Code::NotProved,
    Code::Overridden,
    Code::PrivateFile,
    Code::RateAlert,
    Code::SkippedLogs,
    Code::UnusedAllow,
    Code::Version,
    Code::WiderRole,
    Code::WithheldSetting,
];

/// Code to the names that it is accepted for. `None` stands for all.
type Entries<'a> = IndexMap<&'a str, Option<IndexSet<&'a str>>>;

/// The entries, each with its code as Rolecast or its pack spells it.
pub(super) fn read(
    written: &syntax::Policy,
    targets: &[Arc<Pack>],
    layers: &Layers,
    problems: &mut Diagnostics,
) -> Allow {
    let mut entries = Vec::new();
    let mut code_places = Vec::new();
    for (index, allowed) in written.allow.iter().enumerate() {
        let index = index.to_string();
        match allowed {
            Allowed::Code(code) => {
                let place = layers.place(&["allow", &index]);
                code_places.push(place.clone());
                entries.push(Allowance::new(code, None, place));
            }
            Allowed::Subjects(by_code) => {
                for (code, subjects) in by_code {
                    let code_place = layers.place(&["allow", &index, code]).key();
                    if subjects.is_empty() {
                        let problem =
                            Diagnostic::error(Code::BadValue, format!("`{code}` has no name to go with"))
                                .help("list some, or write the code alone to accept it for all");
                        problems.push(problem.at(code_place.clone()));
                    }
                    for (position, subject) in subjects.iter().enumerate() {
                        let place = layers.place(&["allow", &index, code, &position.to_string()]);
                        code_places.push(code_place.clone());
                        entries.push(Allowance::new(code, Some(subject), place));
                    }
                }
            }
        }
    }

    let known = known_codes(&entries, targets, problems);
    let mut unknown_codes = Diagnostics::default();
    for (entry, place) in entries.iter_mut().zip(code_places) {
        match text::pick("code", &entry.code, &known) {
            Ok(code) => entry.code = code.to_owned(),
            Err(unknown) => unknown_codes.push(unknown.at(place)),
        }
    }
    unknown_codes.merge_repeats();
    problems.extend(unknown_codes);
    Allow { entries }
}

fn known_codes(entries: &[Allowance], targets: &[Arc<Pack>], problems: &mut Diagnostics) -> IndexSet<String> {
    let mut known: IndexSet<String> = Code::ALL.iter().map(|&(code, _)| code.to_owned()).collect();
    known.extend(targets.iter().flat_map(|pack| pack.codes()));
    // A code stays valid while the built-in target that gives it is switched off.
    if entries.iter().any(|entry| !known.contains(&entry.code)) {
        for pack in builtin::packs().filter_map(|name| problems.keep(Pack::builtin(name))) {
            known.extend(pack.codes());
        }
    }
    known
}

impl Policy {
    /// Ends the help of each warning with the `allow` that accepts it.
    pub fn offer_allow(&self, diagnostics: &mut Diagnostics) {
        // A preset that is installed by its name has no file to put the line in.
        if self.layers.top().origin.file().is_none() {
            return;
        }
        let mut lines = IndexMap::new();
        for (code, subjects) in suggested_entries(diagnostics) {
            lines.insert(code.to_owned(), self.line_with(Entries::from([(code, subjects)])));
        }
        for warning in diagnostics.0.iter_mut().filter(|diagnostic| diagnostic.severity == Severity::Warning)
        {
            let offer = format!("`{}` accepts this", lines[warning.code.as_str()]);
            match &mut warning.help {
                Some(help) if help.contains("`allow: [") => {}
                Some(help) => *help += &format!("\n{offer}"),
                None => warning.help = Some(offer),
            }
        }
    }

    /// One line that accepts these warnings, and all that the policy accepts already.
    pub fn allow_line(&self, diagnostics: &Diagnostics) -> String {
        self.line_with(suggested_entries(diagnostics))
    }

    /// The same for one code and these names.
    pub(super) fn allow_line_for(&self, code: &Code, subjects: &[String]) -> String {
        self.line_with(Entries::from([(code.as_str(), Some(subjects.iter().map(String::as_str).collect()))]))
    }

    /// A policy has one `allow`, which also replaces its base's. So the line repeats what is accepted now.
    fn line_with(&self, additions: Entries<'_>) -> String {
        let mut entries = Entries::new();
        for entry in &self.allow.entries {
            // Such an entry has no force where it is, and would get it by being copied.
            if entry.code == Code::WidensLayer.as_str() && entry.place.source.origin.is_fetched() {
                continue;
            }
            add(&mut entries, &entry.code, entry.subject.as_deref());
        }
        for (code, subjects) in additions {
            match subjects {
                Some(subjects) => {
                    for subject in subjects {
                        add(&mut entries, code, Some(subject));
                    }
                }
                None => add(&mut entries, code, None),
            }
        }
        line(entries)
    }

    /// A note for each entry that has matched nothing in a whole run of `check`. A base's entries are
    /// also for other policies, and are passed over.
    pub fn unused_allowances(&self) -> Diagnostics {
        let mut notes = Diagnostics::default();
        for entry in &self.allow.entries {
            if entry.has_matched()
                || entry.place.source.origin != self.layers.top().origin
                || FOUND_ELSEWHERE.iter().any(|code| code.as_str() == entry.code)
            {
                continue;
            }
            let message = match &entry.subject {
                Some(subject) => format!("there is no `{}` about `{subject}` to accept", entry.code),
                None => format!("there is no `{}` to accept", entry.code),
            };
            let help = "remove the entry, unless it is for another command than `check`";
            let note = Diagnostic::note(Code::UnusedAllow, message).help(help).about([&entry.code]);
            notes.push(note.at(entry.place.clone()));
        }
        notes.accept(&self.allow);
        notes
    }
}

/// The narrowest entries of a sensible length that accept all the warnings.
fn suggested_entries(diagnostics: &Diagnostics) -> Entries<'_> {
    let mut entries = Entries::new();
    for warning in diagnostics.0.iter().filter(|diagnostic| diagnostic.severity == Severity::Warning) {
        if warning.subjects.is_empty() {
            add(&mut entries, warning.code.as_str(), None);
        }
        for subject in &warning.subjects {
            add(&mut entries, warning.code.as_str(), Some(subject));
        }
    }
    for subjects in entries.values_mut() {
        if subjects.as_ref().is_some_and(|subjects| subjects.len() > MAX_SUGGESTED_NAMES) {
            *subjects = None;
        }
    }
    entries
}

fn add<'a>(entries: &mut Entries<'a>, code: &'a str, subject: Option<&'a str>) {
    let subjects = entries.entry(code).or_insert_with(|| Some(IndexSet::new()));
    match (subjects.as_mut(), subject) {
        (Some(subjects), Some(subject)) => {
            subjects.insert(subject);
        }
        _ => *subjects = None,
    }
}

fn line(entries: Entries<'_>) -> String {
    let mut list = Vec::new();
    for (code, subjects) in entries {
        list.push(match subjects {
            None => json!(code),
            Some(subjects) if subjects.len() == 1 => json!({ code: subjects[0] }),
            Some(subjects) => json!({ code: subjects.into_iter().collect::<Value>() }),
        });
    }
    format!("allow: {}", quote::yaml(&Value::Array(list)))
}
