//! Whether a command's name leads to that command, and to no other.

use std::path::Path;

use super::Comparison;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::host::place::{Target, is_rendered};
use crate::host::view::{Command, HostView, State};
use crate::pack::Each;
use crate::policy;
use crate::render::output;

/// One of the policy's commands, with all that a host finds.
struct Case<'a> {
    target: &'a Target<'a>,
    view: &'a HostView<'a>,
    command: &'a policy::Command,
    all: &'a [Command],
}

impl Comparison<'_> {
    pub(super) fn review_commands(&self, target: &Target<'_>, found: &mut Diagnostics) {
        let host = target.host;
        let facts = &self.spec.commands;
        let is_described = !facts.folders.is_empty() || facts.fields.name.is_some();
        if host.team.commands.is_empty()
            || !is_described
            || !host.pack.renders_each(Each::Command, !target.in_home)
        {
            return;
        }
        let mirrored = target.mirrored_skills(self.change.policy, self.change.sources);
        let view = self.view(self.after);
        let all = view.commands(&|folder| mirrored.contains(folder));
        let own_files = output::files_of(self.change.desired, Each::Command, host);
        for command in host.team.commands.values() {
            let case = Case { target, view: &view, command, all: &all };
            let remarks = match own_files.get(command.id.as_str()) {
                Some(path) => self.review_command(&case, &target.absolute(path)),
                None => self.note_yield(&case).into_iter().collect(),
            };
            for remark in remarks {
                let place = self.change.policy.layers.place(&["commands", &command.id]).key();
                found.push(remark.at(place).about([&command.id]));
            }
        }
    }

    fn review_command(&self, case: &Case<'_>, path: &Path) -> Vec<Diagnostic> {
        // A file that is not there, or is not Rolecast's, is drift or a conflict already.
        let Some(file) = self.after.read(path).filter(|file| is_rendered(file)) else { return Vec::new() };
        let own = case.all.iter().rfind(|command| command.file.real == file.real);
        let reason = match own.map(|own| &own.state) {
            None => "it does not look there",
            Some(State::Dropped { reason }) => reason,
            Some(_) => "",
        };
        let Some(own) = own.filter(|_| reason.is_empty()) else {
            let message =
                format!("{} passes over {}, since {reason}", self.spec.title, self.change.tree.show(path));
            return vec![Diagnostic::warning(Code::NotLoaded, message).help(self.pointer_to_loads())];
        };
        let mut remarks = Vec::new();
        for other in case.all {
            let is_dropped = matches!(other.state, State::Dropped { .. });
            if other.name == own.name && other.file.real != own.file.real && !is_dropped {
                remarks.extend(self.describe_namesake(case, own, other));
            }
        }
        remarks
    }

    fn describe_namesake(&self, case: &Case<'_>, own: &Command, other: &Command) -> Option<Diagnostic> {
        let title = &self.spec.title;
        let id = &case.command.id;
        let call = self.spec.commands.call(&own.name);
        let both = format!("{} and {}", self.change.tree.show(&own.path), self.change.tree.show(&other.path));
        let loses_both = case.view.loses_both(own, other);
        if is_rendered(&other.file) && !loses_both {
            // Another host's form says the same, but cannot start the role by itself.
            let is_other_form = other.is_skill != own.is_skill && matches!(own.state, State::Hidden { .. });
            if !is_other_form || !case.command.starts_role(case.target.host) {
                return None;
            }
            let message = format!(
                "{title} takes another host's form of `{call}`, which only asks for the role: {both}"
            );
            let help = "remove the link between the two hosts' folders of skills";
            return Some(Diagnostic::warning(Code::HiddenCommand, message).help(help));
        }

        let message = if loses_both {
            format!("{title} finds `{call}` twice, and then starts neither: {both}")
        } else {
            format!("{title} takes only one of two commands called `{call}`: {both}")
        };
        // What is in a home, or is only offered, must not stop everyone's outputs.
        let is_teams = case.target.in_home || other.path.starts_with(self.change.tree.root());
        let is_new = self.change.step_at(&own.path).is_some_and(|step| step.before.is_none());
        let is_fault =
            is_teams && !case.command.yields && !is_rendered(&other.file) && (is_new || loses_both);
        let severity = if is_fault { Severity::Error } else { Severity::Warning };
        let help = format!(
            "rename one of the two, or take `{id}` out of the policy; `null` removes an inherited one"
        );
        Some(Diagnostic::new(Code::HiddenCommand, severity, message).help(help))
    }

    fn note_yield(&self, case: &Case<'_>) -> Option<Diagnostic> {
        let id = &case.command.id;
        let users = case.all.iter().find(|other| other.name == *id && !is_rendered(&other.file))?;
        let message = format!(
            "the command `{id}` is left out, since {} has its name",
            self.change.tree.show(&users.path)
        );
        let help = format!(
            "rename yours to have both, or take `{id}` out of the policy; `null` removes an inherited one"
        );
        Some(Diagnostic::note(Code::HiddenCommand, message).help(help))
    }
}
