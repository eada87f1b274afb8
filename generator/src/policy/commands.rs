//! Commands: prompts that a person starts by name.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::mirror::{Mirror, SKILLS};
use super::resolve::{Resolver, Written};
use super::values::TemplateValues;
use super::{Host, Layers, prompts, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::path::RelPath;
use crate::base::text;
use crate::pack::{Nature, SkillsAsCommands};

/// Where a command is a skill, its name can be no longer.
const MAX_NAME_BYTES: usize = 64;

/// The length of a description that is taken from the text.
const MAX_SUMMARY_BYTES: usize = 100;

/// A command as one host gets it.
#[derive(Clone, Default)]
pub struct Command {
    /// The key under `commands`, and its name.
    pub id: String,
    pub description: String,
    /// In the host's own language.
    pub text: Arc<str>,
    /// The text is as its author wrote it, and the host may run what it finds there.
    pub native: bool,
    /// The id of a role that the host has.
    pub role: Option<String>,
    pub yields: bool,
    /// Replaces the pack's path in a project.
    pub path: Option<RelPath>,
    pub extra: Map<String, Value>,
}

impl Command {
    /// What the host calls its role.
    pub fn role_name<'h>(&self, host: &'h Host) -> Option<&'h str> {
        Some(&host.team.roles.get(self.role.as_ref()?)?.name)
    }

    /// Whether the host starts the role, with no decision by a model.
    pub fn starts_role(&self, host: &Host) -> bool {
        self.role.is_some() && host.spec().commands.fields.role.is_some()
    }

    /// The keys of its file, without its text.
    pub fn keys(&self, host: &Host) -> Map<String, Value> {
        let facts = &host.spec().commands;
        let mut description = self.description.as_str();
        if description.is_empty() && facts.fields.name.is_some() {
            let line = self.text.trim().lines().next().unwrap_or_default();
            description = &line[..line.floor_char_boundary(MAX_SUMMARY_BYTES)];
        }
        prompts::with_extra(facts.keys(&self.id, description, self.role_name(host)), &self.extra)
    }
}

impl Resolver<'_> {
    /// Their texts are still as written, and their roles unchecked. [`settle`] sees to both.
    pub(super) fn commands(&mut self, host: &str, values: &TemplateValues) -> IndexMap<String, Command> {
        let mut commands = IndexMap::new();
        let no_overrides = syntax::CommandOnHost::default();
        for (id, written) in &self.written.commands {
            if !prompts::is_for(written.only.as_deref(), host) {
                continue;
            }
            let own = written.hosts.get(host).unwrap_or(&no_overrides);
            let text = own.text.as_ref().unwrap_or(&written.text);
            let command = Command {
                id: id.clone(),
                description: own.description.as_ref().unwrap_or(&written.description).trim().to_owned(),
                text: self.prompt_text(&Written { value: text, path: text_key(id, written, host) }, values),
                native: own.native,
                role: written.role.clone(),
                yields: written.yields,
                path: self.own_path(own.path.as_ref(), &["commands", id, "hosts", host, "path"]),
                extra: own.extra.clone(),
            };
            commands.insert(id.clone(), command);
        }
        commands
    }
}

/// Checks each command's name, and gives its role the policy's own spelling.
pub(super) fn check(written: &mut syntax::Policy, layers: &Layers, problems: &mut Diagnostics) {
    for (id, command) in &mut written.commands {
        let is_fit = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            && id.len() <= MAX_NAME_BYTES
            && RelPath::new(id).is_ok();
        if !is_fit {
            let message = format!("`{}` cannot name a command on every host", id.escape_debug());
            let help = format!(
                "use up to {MAX_NAME_BYTES} ASCII letters, digits, `_` and `-`, with no `/` before them"
            );
            let place = layers.place(&["commands", id]).key();
            problems.push(Diagnostic::error(Code::BadName, message).at(place).help(help));
        }
        let Some(role) = command.role.take() else { continue };
        match text::pick("role", &role, written.roles.keys()) {
            Ok(spelling) => command.role = Some(spelling.to_owned()),
            Err(mut unknown) => {
                unknown.message += &format!(" in the command `{id}`");
                problems.push(unknown.at(layers.place(&["commands", id, "role"])));
            }
        }
    }
}

/// Fits the commands to each host that gets files, and refuses what one cannot take.
pub(super) fn settle(
    written: &syntax::Policy,
    hosts: &mut IndexMap<String, Host>,
    mirrors: &[Mirror],
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    for (id, written) in &written.commands {
        let mut review = Review { id, written, layers, problems };
        let having: Vec<_> =
            hosts.values().filter(|host| host.rendered && host.team.commands.contains_key(id)).collect();
        let has_namesake = having.iter().any(|host| has_mirrored_skill(host, id, mirrors));
        if has_namesake && written.yields {
            for host in hosts.values_mut() {
                host.team.commands.shift_remove(id);
            }
            continue;
        }
        if has_namesake {
            review.refuse_namesake();
        }
        review.check_role(&having);
        review.check_built_in(&having);
        for host in hosts.values_mut().filter(|host| host.rendered) {
            review.escape_text(host);
        }
    }
}

struct Review<'a> {
    id: &'a str,
    written: &'a syntax::Command,
    layers: &'a Layers,
    problems: &'a mut Diagnostics,
}

impl Review<'_> {
    fn refuse_namesake(&mut self) {
        let message = format!("the command `{}` has the name of a mirrored skill", self.id);
        let problem = Diagnostic::error(Code::HiddenCommand, message).help("rename one of the two");
        self.problems.push(problem.at(self.layers.place(&["commands", self.id]).key()));
    }

    fn check_role(&mut self, hosts: &[&Host]) {
        let Some(id) = &self.written.role else { return };
        let mut lacking = Vec::new();
        for host in hosts {
            let can_start = match host.team.roles.get(id) {
                None => false,
                Some(role) if host.spec().commands.fields.role.is_some() => role.nature != Nature::Disabled,
                Some(role) => role.is_subagent(),
            };
            if !can_start {
                lacking.push(host.spec().title.as_str());
            }
        }
        if lacking.is_empty() {
            return;
        }
        let message = format!(
            "the command `{}` starts `{id}`, which is disabled or no sub-agent on {}",
            self.id,
            lacking.join(", ")
        );
        let help = "enable the role, name another, or keep the command to the other hosts with `only`";
        let place = self.layers.place(&["commands", self.id, "role"]);
        self.problems.push(Diagnostic::error(Code::NotASubagent, message).at(place).help(help));
    }

    fn check_built_in(&mut self, hosts: &[&Host]) {
        let id = self.id;
        let mut replacing = Vec::new();
        let mut keeping = Vec::new();
        for spec in hosts.iter().map(|host| host.spec()) {
            if text::position(id, &spec.commands.reserved).is_some() {
                keeping.push(spec.title.as_str());
            } else if text::position(id, &spec.commands.built_in).is_some() {
                replacing.push(spec.title.as_str());
            }
        }
        let place = || self.layers.place(&["commands", id]).key();
        if !keeping.is_empty() {
            let message =
                format!("`{id}` is a built-in command that keeps its name on {}", keeping.join(", "));
            let problem = Diagnostic::warning(Code::BuiltInCommand, message).at(place()).about([id]);
            self.problems.push(problem.help("rename the command"));
        }
        if !replacing.is_empty() {
            let message =
                format!("`{id}` replaces the built-in command of that name on {}", replacing.join(", "));
            self.problems.push(Diagnostic::note(Code::BuiltInCommand, message).at(place()).about([id]));
        }
    }

    fn escape_text(&mut self, host: &mut Host) {
        let Some(command) = host.team.commands.get(self.id) else { return };
        if command.native {
            return;
        }
        let piece = match host.spec().commands.escape(&command.text) {
            Ok(text) => {
                host.team.commands[self.id].text = text.into();
                return;
            }
            Err(piece) => piece,
        };
        let message = format!(
            "{} would act on `{piece}` in the command `{}`, and has no way to escape it",
            host.spec().title,
            self.id
        );
        let help = format!(
            "reword it, here or under `hosts.{0}.text`; or say `hosts.{0}.native: true` if that is meant",
            host.name
        );
        let place = self.layers.place_of_words(&text_key(self.id, self.written, &host.name), &piece);
        self.problems.push(Diagnostic::error(Code::HostExpands, message).at(place).help(help));
    }
}

fn has_mirrored_skill(host: &Host, name: &str, mirrors: &[Mirror]) -> bool {
    let Some(mirror) = mirrors.iter().find(|mirror| mirror.kind == SKILLS) else { return false };
    host.spec().commands.skills != SkillsAsCommands::Apart
        && mirror.folders(&host.name).keys().any(|folder| folder.eq_ignore_ascii_case(name))
}

/// Where the text that a host gets is written.
fn text_key<'a>(id: &'a str, written: &syntax::Command, host: &'a str) -> Vec<&'a str> {
    if written.hosts.get(host).is_some_and(|own| own.text.is_some()) {
        vec!["commands", id, "hosts", host, "text"]
    } else {
        vec!["commands", id, "text"]
    }
}
