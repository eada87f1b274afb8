//! The files of a host's commands.

use minijinja::context;
use minijinja::value::Serde;

use super::context;
use super::engine::OutputSpec;
use super::output::{Item, Output};
use super::renderer::Renderer;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::path::{RelPath, folders_of};
use crate::base::text;
use crate::pack::{ARGUMENTS, Each};
use crate::policy::{Command, Host};

impl Renderer<'_> {
    pub(super) fn each_command(&self, spec: &OutputSpec<'_>) -> Result<Vec<(RelPath, Output)>> {
        let mut outputs = Vec::new();
        let Some(host) = self.policy.hosts.get(&spec.pack().name) else { return Ok(outputs) };
        if host.team.commands.is_empty() {
            return Ok(outputs);
        }
        let path_rule = spec.path_rule()?;
        let pack_values = self.contexts.of_pack(spec.pack());
        for command in host.team.commands.values() {
            let own_path = command.path.as_ref().filter(|_| self.scope.is_project());
            let values =
                context! { command => Serde(values_of(command, host, own_path)), ..pack_values.clone() };
            let Some(mut path) = path_rule.path(&values)? else { continue };
            if spec.is_first_of_its_kind()
                && let Some(own_path) = own_path
            {
                path = own_path.clone();
            }
            let item = Item {
                kind: Each::Command,
                id: command.id.clone(),
                host: Some(host.name.clone()),
                is_companion: !spec.is_first_of_its_kind(),
            };
            outputs.push((path.clone(), self.item_file(spec, &path, values, item)?));
        }
        Ok(outputs)
    }

    /// A command that yields is an offer, and is not missed.
    pub(super) fn note_lost_commands(&self, host: &Host, notes: &mut Diagnostics) {
        if host.pack.renders_each(Each::Command, self.scope.is_project()) {
            return;
        }
        let lost = host.team.commands.values().filter(|command| !command.yields);
        let ids: Vec<_> = lost.map(|command| &command.id).collect();
        if !ids.is_empty() {
            let message =
                format!("{} has no place for commands, and lacks {}", host.spec().title, text::names(&ids));
            let place = self.policy.layers.place(&["commands"]).key();
            notes.push(Diagnostic::note(Code::UnusedEntry, message).at(place).about(ids));
        }
    }
}

fn values_of<'a>(
    command: &'a Command,
    host: &'a Host,
    own_path: Option<&'a RelPath>,
) -> context::Command<'a> {
    context::Command {
        id: &command.id,
        folder: own_path.and_then(|path| folders_of(path.as_str()).next_back()),
        description: &command.description,
        text: &command.text,
        role: command.role_name(host),
        asks_for_role: command.role.is_some() && !command.starts_role(host),
        has_unfilled_argument: host.spec().commands.argument.is_none()
            && !command.native
            && command.text.contains(ARGUMENTS),
        keys: command.keys(host),
    }
}
