//! Whether a host gets each of its rules once, and none of the others.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::Comparison;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::host::place::Target;
use crate::host::view::{Search, State};
use crate::pack::Each;
use crate::render::output;

impl Comparison<'_> {
    pub(super) fn review_rules(&self, target: &Target<'_>, found: &mut Diagnostics) {
        if self.change.policy.common.rules.is_empty() || self.spec.instructions.project.is_empty() {
            return;
        }
        let mut files = output::items(self.change.desired);
        files.retain(|(_, item)| item.kind == Each::Rule);
        let own_files = output::files_of(self.change.desired, Each::Rule, target.host);
        let paths: Vec<_> = files.iter().map(|(path, _)| target.absolute(path)).collect();
        let mut states = HashMap::new();
        for instruction in self.view(self.after).instructions(Search::Among(&paths)) {
            states.insert(instruction.file.real.clone(), instruction.state);
        }

        let mut missed: IndexMap<&str, Vec<&str>> = IndexMap::new();
        let mut surplus = Vec::new();
        for ((name, item), path) in files.iter().zip(&paths) {
            let Some(file) = self.after.read(path) else { continue };
            let state = states.get(&file.real);
            let arrives = matches!(state, Some(State::Loaded | State::OnDemand));
            if !item.is_file_of(Each::Rule, target.host) {
                let own = own_files.get(item.id.as_str());
                if arrives && own.is_none_or(|own| self.after.real(&target.absolute(own)) != file.real) {
                    surplus.push(name.as_str());
                }
            } else if !arrives {
                let reason = match state {
                    Some(State::Dropped { reason }) => reason,
                    _ => "it does not look there",
                };
                missed.entry(reason).or_default().push(name.as_str());
            }
        }

        let title = &self.spec.title;
        for (reason, names) in missed {
            let message = format!("{title} passes over {}, since {reason}", text::names(&names));
            found.push(
                Diagnostic::warning(Code::NotLoaded, message).help(self.pointer_to_loads()).about(names),
            );
        }
        if !surplus.is_empty() {
            let message = format!(
                "{title} also reads rules that are written for other hosts: {}",
                text::names(&surplus)
            );
            found.push(
                Diagnostic::note(Code::SentTwice, message).help(self.pointer_to_loads()).about(surplus),
            );
        }
    }
}
