//! Whether a host runs each role from Rolecast's file, and keeps the user's agents.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Comparison;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::text;
use crate::host::view::{Clash, ClashKind, OwnFile, RoleFile, State};
use crate::plan::recognise;
use crate::policy::{Host, Role};
use crate::render::output::Output;

impl Comparison<'_> {
    pub(super) fn review_roles(&self, host: &Host, found: &mut Diagnostics) -> Result<()> {
        let Some(facts) = &self.spec.agents else { return Ok(()) };
        let mut files: Vec<(PathBuf, &Host, &Role)> = Vec::new();
        for (path, output) in self.change.desired {
            let Output::File(file) = output else { continue };
            let Some((owner, role)) = file.role.map(|role| role.find(self.change.policy)) else { continue };
            if owner.name == host.name || !facts.also_reads.is_empty() {
                files.push((self.change.tree.dir().join(path.as_str()), owner, role));
            }
        }
        let mut roles = Vec::new();
        let mut others = Vec::new();
        for (path, owner, role) in &files {
            if owner.name == host.name {
                roles.push(RoleFile { role, path, is_link: false });
            } else {
                others.push(OwnFile { path, name: &role.name, is_link: false });
            }
        }
        let clashes = self.view(self.after).clashes(&roles, &others)?;
        let mut running_now = HashSet::new();
        if !self.change.steps.is_empty()
            && clashes.iter().any(|clash| matches!(clash.kind, ClashKind::Hides { .. }))
        {
            let agents = self.view(self.now).agents(&[])?.into_iter();
            running_now.extend(
                agents.filter(|agent| agent.state == State::Loaded).map(|agent| (agent.path, agent.name)),
            );
        }
        for clash in clashes {
            let is_new = match &clash.kind {
                ClashKind::Hides { name } => running_now.contains(&(clash.file.clone(), name.clone())),
                _ => false,
            };
            if let Some(diagnostic) = self.describe_clash(&clash, is_new) {
                found.push(diagnostic.about([&clash.role.id]));
            }
        }
        Ok(())
    }

    /// `is_new` says that the role hides an agent which the host runs as the files are now.
    fn describe_clash(&self, clash: &Clash<'_>, is_new: bool) -> Option<Diagnostic> {
        let title = &self.spec.title;
        let role = &clash.role.id;
        let file = self.change.tree.show(&clash.file);
        // A file beside the outputs is the team's business. One in another layer is only this user's.
        let is_beside = clash.file.starts_with(self.change.tree.dir())
            && clash.layer.is_none_or(|layer| self.site.layers[layer].folder == self.change.tree.dir());
        let grave = if is_beside || self.is_for_user { Severity::Error } else { Severity::Warning };
        let move_away = "rename one of the two, or move that file out of the host's folders";
        let (code, severity, message, help) = match &clash.kind {
            ClashKind::Replaced => {
                let message = format!("{title} runs {file} in the place of the role `{role}`");
                (Code::HiddenRole, grave, message, move_away)
            }
            ClashKind::Contested => {
                let message = format!("{file} has the name of the role `{role}`, and {title} may run either");
                (Code::HiddenRole, grave, message, move_away)
            }
            ClashKind::Unstartable { .. } => {
                let message = format!("{file} keeps {title} from starting the role `{role}`");
                (Code::HiddenRole, grave, message, "remove that entry, or disable the role for this host")
            }
            ClashKind::Amended { keys } => {
                let severity = if self.changes_what_it_is(keys) { grave } else { Severity::Warning };
                let message = format!("on {title}, {file} sets {} of the role `{role}`", text::names(keys));
                (
                    Code::HiddenRole,
                    severity,
                    message,
                    "remove that there, and say in the policy what you want of it",
                )
            }
            ClashKind::NotLoaded { reason } => {
                let message = format!("{title} does not load {file}, since {reason}");
                (Code::NotLoaded, Severity::Warning, message, "give the role another `path`, or none")
            }
            ClashKind::Hides { name } => {
                let is_rendered = self
                    .now
                    .read(&clash.file)
                    .is_some_and(|file| recognise::starts_with_mark(file.text.as_bytes()));
                let severity = match (is_beside, is_new) {
                    (true, true) => Severity::Error,
                    (true, false) => Severity::Warning,
                    // It is the purpose of a nearer policy to replace the roles of one further out.
                    (false, _) if is_rendered => return None,
                    (false, _) => Severity::Note,
                };
                let message = format!("on {title} the role `{role}` hides the agent `{name}` of {file}");
                (Code::HidesFile, severity, message, move_away)
            }
        };
        Some(Diagnostic::new(code, severity, message).help(help))
    }

    /// Whether any of these native keys is one that the policy decides.
    fn changes_what_it_is(&self, keys: &[String]) -> bool {
        let Some(facts) = &self.spec.agents else { return false };
        keys.iter().any(|key| {
            facts.fields.keys().any(|(_, field)| field == key)
                || facts.is_grant_key(key)
                || facts.always.contains_key(key)
        })
    }
}
