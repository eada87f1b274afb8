//! Whether the finished policy holds a session less firmly than a layer from git does.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Comparison;
use crate::base::key_path::KeyPath;
use crate::base::text;
use crate::policy::overlay::setting_paths;
use crate::policy::{Host, Overrides};
use crate::routing::Weakening;
use crate::routing::syntax::Hold;

impl Comparison<'_> {
    pub(super) fn compare_enforcement(&mut self) {
        self.compare_invariants();
        self.compare_limits();
        self.compare_delegation();
        let (policy, baseline) = (self.policy, self.baseline);
        for host in policy.rendered_hosts() {
            let old = &baseline.hosts[&host.name];
            self.compare_guard(old, host);
            self.compare_settings(old, host);
        }
    }

    /// `enforce` and `hold` have defaults, which say nothing in a layer that has only models or texts.
    fn has_routing_to_hold(&self) -> bool {
        let written = &self.baseline.written;
        !written.routing.stages.is_empty()
            || !written.routing.recovery.is_empty()
            || written.limits.writers.is_some()
            || written.routing.hold == Hold::Strict
    }

    fn has_anything_to_enforce(&self) -> bool {
        let written = &self.baseline.written;
        self.has_routing_to_hold()
            || !written.roles.is_empty()
            || written.enforce == Some(true)
            || written.hosts.values().any(|host| host.enforce == Some(true))
            || written.limits.concurrent.is_some()
            || written.delegation.role_required
            || written.delegation.overrides == Overrides::Refuse
    }

    fn compare_invariants(&mut self) {
        let original = &self.baseline.written.routing;
        for name in original.invariants.keys() {
            let Some(weakening) = self.policy.routing.weakening_of(name, original, &self.baseline.layers)
            else {
                continue;
            };
            let path = ["routing", "invariants", name];
            let place = match &weakening {
                Weakening::Removed | Weakening::NamesWhatIsGone => self.blame(&path),
                Weakening::FewerFacts(_) => self.blame(&["routing", "invariants", name, "when"]),
                Weakening::Claim { key, stage } => self.blame(&["routing", "invariants", name, key, stage]),
                Weakening::Route { stage, row, .. } => {
                    self.policy.layers.place(&["routing", "stages", stage, &row.to_string()])
                }
            };
            self.report(&path, format!("the invariant `{name}` {weakening}"), place);
        }
    }

    fn compare_limits(&mut self) {
        let (old, new) = (self.baseline.written.limits, self.policy.limits);
        for (key, old, new) in
            [("concurrent", old.concurrent, new.concurrent), ("writers", old.writers, new.writers)]
        {
            let change = match (old, new) {
                (Some(old), Some(new)) if new > old => format!("`limits.{key}` goes from {old} to {new}"),
                (Some(old), None) => format!("`limits.{key}` goes from {old} to no limit"),
                _ => continue,
            };
            self.report_key(&["limits", key], change);
        }
    }

    fn compare_delegation(&mut self) {
        let (old, new) = (&self.baseline.written.delegation, self.policy.delegation);
        if old.role_required && !new.role_required {
            self.report_key(&["delegation", "role_required"], "a child may start without a role".to_owned());
        }
        if old.overrides == Overrides::Refuse && new.overrides != Overrides::Refuse {
            let change = "a caller may replace a role's model or effort".to_owned();
            self.report_key(&["delegation", "overrides"], change);
        }
    }

    fn compare_guard(&mut self, old: &Host, new: &Host) {
        if old.enforce && !new.enforce && self.has_anything_to_enforce() {
            let for_one_host = ["hosts", &new.name, "enforce"];
            if self.changed_at(&for_one_host).is_some() || self.policy.enforce {
                self.report_key(&for_one_host, format!("nothing is enforced on {}", new.spec().title));
            } else {
                self.report_key(&["enforce"], "nothing is enforced".to_owned());
            }
        }
        if old.enforce && new.enforce && self.has_routing_to_hold() && firmness(new.hold) < firmness(old.hold)
        {
            let word = |hold: Hold| format!("{hold:?}").to_lowercase();
            let change = format!("`routing.hold` goes from {} to {}", word(old.hold), word(new.hold));
            self.report_key(&["routing", "hold"], change);
        }
    }

    /// The messages have no values, which may be secrets.
    fn compare_settings(&mut self, old: &Host, new: &Host) {
        let facts = &new.spec().settings;
        let (before, after) = (values_by_path(&old.settings), values_by_path(&new.settings));
        for path in before.keys().chain(after.keys()) {
            let (was, is) = (before.get(path), after.get(path));
            let is_weaker = if facts.is_denial(path) {
                let still_denied = is.and_then(|list| list.as_array());
                let mut denied = was.and_then(|list| list.as_array()).into_iter().flatten();
                denied.any(|entry| !still_denied.is_some_and(|list| list.contains(entry)))
            } else if facts.is_access(path) {
                was.is_some_and(|was| !was.is_null()) && was != is
            } else {
                facts.is_enforcing(path) && was != is && self.has_anything_to_enforce()
            };
            // A `null` also keeps the pack from writing denials of its own, as it does for `overrides: refuse`.
            let drops_denials = is.is_some_and(|is| is.is_null())
                && was != is
                && self.baseline.written.delegation.overrides == Overrides::Refuse
                && facts.denials.iter().any(|dotted| KeyPath::dotted(dotted).starts_with(path));
            if is_weaker || drops_denials {
                let dotted = path.to_string();
                let change =
                    format!("{} may allow more by its setting {}", new.spec().title, text::names(&[&dotted]));
                let mut nested = vec!["hosts", &new.name, "settings"];
                nested.extend(path.iter().map(String::as_str));
                let subject = ["hosts", &new.name, "settings", &dotted];
                let place = self.changed_at(&subject).unwrap_or_else(|| self.blame(&nested));
                self.report(&subject, change, place);
            }
        }
    }
}

fn values_by_path(settings: &Map<String, Value>) -> IndexMap<KeyPath, &Value> {
    setting_paths(settings).into_iter().map(|setting| (setting.path, setting.value)).collect()
}

fn firmness(hold: Hold) -> u8 {
    match hold {
        Hold::Off => 0,
        Hold::Advise => 1,
        Hold::Strict => 2,
    }
}
