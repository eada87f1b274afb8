//! What a successful write promises for a target, judged by the host's requests alone.

use std::fs;
use std::path::Path;

use super::case::Fault;
use super::host::Host;
use super::layout::{HOME, Layout};
use super::observation::{Observation, Offer};
use super::policy::Policy;

pub struct Change<'a> {
    pub host: Host,
    pub layout: &'a Layout,
    pub project: &'a Path,
    pub policy: &'a Policy,
    pub before: &'a Observation,
    pub after: &'a Observation,
    /// All that `generate` or `install` printed.
    pub output: &'a str,
}

impl Change<'_> {
    pub fn broken_promises(&self) -> Vec<Fault> {
        let mut faults = self.losses();
        // These two read settings, agents and skills only in the folder in which they start.
        let stays_at_start = matches!(self.host, Host::Gemini | Host::Qwen);
        let is_out_of_reach = stays_at_start && !self.layout.start.is_empty() && !self.policy.is_installed;
        if !is_out_of_reach {
            faults.extend(self.shortfalls());
        }
        faults
    }

    /// What the user had before and has no longer.
    fn losses(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for marker in self.before.text.keys() {
            if self.after.count(marker) == 0 {
                let detail = format!("{marker} of {} no longer arrives", self.layout.origins[marker]);
                faults.push(Fault { kind: "user's text lost", detail });
            }
        }
        for offer in &self.before.offers {
            let is_replaced =
                self.policy.offers.iter().any(|ours| ours.kind == offer.kind && ours.name == offer.name);
            // Among several files of one name these two may choose anew at each start.
            let is_there = match self.host {
                Host::OpenCode | Host::Kilo => !self.after.named(offer.kind, &offer.name).is_empty(),
                _ => self.after.offers.contains(offer),
            };
            if !is_there && !is_replaced {
                faults.push(Fault { kind: "user's agent or skill lost", detail: offer.to_string() });
            }
        }
        if !self.policy.sets_main_model && self.before.model != self.after.model {
            let detail = format!("{:?} became {:?}", self.before.model, self.after.model);
            faults.push(Fault { kind: "user's model changed", detail });
        }
        if self.after.warns_of_hooks && !self.before.warns_of_hooks {
            let detail = "the host now warns of hooks in two files".to_owned();
            faults.push(Fault { kind: "hooks split", detail });
        }
        faults
    }

    /// What of the policy does not arrive exactly once.
    fn shortfalls(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        let may_repeat = self.output.contains("[sent-twice]");
        let count = self.after.count(&self.policy.text);
        let detail = format!("{} arrives {count} times", self.policy.text);
        // Claude Code follows no import from above its folder, so there it gets only a line that names the file.
        let gets_pointer = self.host == Host::Claude
            && !self.layout.start.is_empty()
            && self.before.text.keys().any(|marker| self.layout.origins[marker].ends_with("CLAUDE.local.md"));
        if count == 0 && !gets_pointer && !self.is_installed_text_switched_off() {
            faults.push(Fault { kind: "our text missing", detail });
        } else if count > 1 && !may_repeat {
            faults.push(Fault { kind: "our text repeated", detail });
        }

        for ours in &self.policy.offers {
            let count = self.after.offers.iter().filter(|offer| *offer == ours).count();
            let detail = format!("{ours} is listed {count} times");
            if count == 0 && !self.may_be_hidden(ours) {
                faults.push(Fault { kind: "our role or skill missing", detail });
            } else if count > 1 && !may_repeat {
                faults.push(Fault { kind: "our role or skill repeated", detail });
            }
        }
        faults
    }

    /// Qwen Code reads only the files that a project lists, also in the home, and `install` knows no project.
    fn is_installed_text_switched_off(&self) -> bool {
        let settings = fs::read_to_string(self.project.join(self.layout.start).join(".qwen/settings.json"));
        self.host == Host::Qwen
            && self.policy.is_installed
            && settings.is_ok_and(|text| text.contains("fileName"))
    }

    /// Whether the name is taken by a file of the user's that is not the command's business. A
    /// project may override an installation. A home may override a project, if `generate` says so.
    fn may_be_hidden(&self, ours: &Offer) -> bool {
        for offer in self.after.named(ours.kind, &ours.name) {
            let Some(marker) = &offer.marker else { continue };
            let is_excused = match self.layout.origins[marker].strip_prefix(HOME) {
                Some(path) => !self.policy.is_installed && self.output.contains(path),
                None => self.policy.is_installed,
            };
            if is_excused {
                return true;
            }
        }
        false
    }
}
