//! The bounds that a layer from git sets: its roles' limits, its invariants and its enforcement.
//!
//! Each such layer is resolved by itself, and the finished policy is compared with that. So it does not
//! matter which file or which kind of key has made the difference. Going past a bound is an error, unless
//! `allow` names it.

mod baseline;
mod enforcement;
mod roles;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;

use self::baseline::Baseline;
use super::Policy;
use super::extends::Parsed;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::inputs::Inputs;
use crate::base::source::{Origin, Place};

/// One way in which a policy goes past a layer's bounds.
struct Excess {
    /// Its name in `allow`.
    subject: String,
    /// A clause that says what has changed.
    change: String,
    place: Place,
}

/// A policy beside one of its layers from git.
struct Comparison<'a> {
    policy: &'a Policy,
    baseline: &'a Baseline,
    found: Vec<Excess>,
}

/// `git_layers` has each layer from git after all that it extends.
pub(super) fn check(
    policy: &Policy,
    git_layers: Vec<Vec<Parsed>>,
    inputs: &dyn Inputs,
    problems: &mut Diagnostics,
) {
    let mut baselines = Vec::new();
    for lineage in git_layers {
        baselines.extend(problems.keep(Baseline::resolve(lineage, policy, inputs)));
    }

    // Several hosts and several layers may show the same excess.
    let mut errors = IndexMap::new();
    for baseline in &baselines {
        let mut comparison = Comparison { policy, baseline, found: Vec::new() };
        comparison.compare_roles();
        comparison.compare_enforcement();
        for Excess { subject, change, place } in comparison.found {
            if !is_allowed(&subject, baseline, policy, &baselines) {
                let message = format!("this goes beyond {}: {change}", name_of(baseline, policy));
                let error = Diagnostic::error(Code::WidensLayer, message).at(place).about([&subject]);
                errors.entry(subject).or_insert(error);
            }
        }
    }

    let subjects: Vec<_> = errors.keys().cloned().collect();
    for (index, (subject, error)) in errors.into_iter().enumerate() {
        let line = policy.allow_line_for(&Code::WidensLayer, &[subject]);
        let mut help = format!("undo it, or say in {} that you mean it: `{line}`", policy.layers.name());
        if index > 0 && index == subjects.len() - 1 {
            let line = policy.allow_line_for(&Code::WidensLayer, &subjects);
            help += &format!("\nfor all {} at once: `{line}`", subjects.len());
        }
        problems.push(error.help(help));
    }
}

/// A layer from git cannot speak for the project. It can only answer for what it does to its own bases,
/// and the project is then held to that layer's bounds.
fn is_allowed(subject: &str, baseline: &Baseline, policy: &Policy, all: &[Baseline]) -> bool {
    let is_the_projects = |origin: &Origin| origin.file().is_some() && !origin.is_fetched();
    if policy.allow.grants(&Code::WidensLayer, subject, is_the_projects) {
        return true;
    }
    let mut upper_layers = all.iter().filter(|upper| upper.has_layer(baseline.origin()));
    upper_layers
        .any(|upper| upper.allow.grants(&Code::WidensLayer, subject, |origin| !baseline.has_layer(origin)))
}

/// `company.yaml from https://example.com/agents.git (v3)`
fn name_of(baseline: &Baseline, policy: &Policy) -> String {
    let path = baseline.origin().to_string();
    for remote in policy.layers.remotes() {
        if let Some(file) = path.strip_prefix(&format!("{}/", remote.folder())) {
            return format!("{file} from {remote}");
        }
    }
    path
}

impl Comparison<'_> {
    /// Where the key at `path` is written, if that is not where the layer has it from.
    fn changed_at(&self, path: &[&str]) -> Option<Place> {
        let place = self.policy.layers.place(path).key();
        let is_changed = place.source.origin != self.baseline.layers.place(path).source.origin;
        if is_changed && place.is_written() { Some(place) } else { None }
    }

    /// The same for the nearest key that is written, since a `null` removes all below it.
    fn blame(&self, path: &[&str]) -> Place {
        for length in (1..=path.len()).rev() {
            if let Some(place) = self.changed_at(&path[..length]) {
                return place;
            }
        }
        Place::value(self.policy.layers.top(), &["extends"]).key()
    }

    fn report(&mut self, subject: &[&str], change: String, place: Place) {
        self.found.push(Excess { subject: subject.join("."), change, place });
    }

    /// Reports a change of the key at `path`, which is also its name in `allow`.
    fn report_key(&mut self, path: &[&str], change: String) {
        self.report(path, change, self.blame(path));
    }
}
