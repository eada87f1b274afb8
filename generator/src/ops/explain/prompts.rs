//! How each rule and command reaches each host of a project.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::Selection;
use crate::pack::Each;

/// The rules and commands by id, then by host. One is not listed for a host that `only` leaves out.
#[derive(Default, Serialize, JsonSchema)]
pub struct Prompts<'a> {
    /// The rules by id, then by host.
    pub rules: IndexMap<&'a str, IndexMap<&'a str, ExplainedRule<'a>>>,
    /// The commands by name, then by host.
    pub commands: IndexMap<&'a str, IndexMap<&'a str, ExplainedCommand<'a>>>,
    /// The hosts' keys, in the order of a table's columns.
    #[serde(skip)]
    pub hosts: Vec<&'a str>,
}

/// A rule on one host.
#[derive(Serialize, JsonSchema)]
pub struct ExplainedRule<'a> {
    /// Its globs. There are none if it always applies.
    pub paths: &'a [String],
    /// When its text arrives.
    pub arrives: Timing,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Timing {
    /// At the start of a session.
    Always,
    /// When the host touches a matching file.
    OnMatch,
    /// The routing text names its file, and the model has to read that.
    ByIndex,
    /// The host's pack has no place for it.
    Never,
}

/// A command on one host.
#[derive(Serialize, JsonSchema)]
pub struct ExplainedCommand<'a> {
    /// What a person types. Null if the host's pack has no place for commands.
    pub call: Option<String>,
    /// The id of the role that gets it. Null for the main agent.
    pub role: Option<&'a str>,
    /// Whether the host starts that role, with no decision by a model.
    pub starts_role: bool,
    /// Whether it is left out where the user has a command of its name.
    pub yields: bool,
}

/// With one agent selected, only the commands that start it.
pub fn prompts<'a>(selection: &Selection<'a>) -> Prompts<'a> {
    let mut prompts = Prompts::default();
    for &host in &selection.hosts {
        prompts.hosts.push(&host.name);
        let has_rule_files = host.pack.renders_each(Each::Rule, true);
        let has_standing_text = host.pack.manifest.outputs.iter().any(|output| output.is_standing_text());
        for rule in selection.policy.common.rules.values() {
            if selection.agent.is_some() || !rule.is_for(host) {
                continue;
            }
            let arrives = if !has_rule_files && !has_standing_text {
                Timing::Never
            } else if rule.paths.is_empty() {
                Timing::Always
            } else if has_rule_files {
                Timing::OnMatch
            } else {
                Timing::ByIndex
            };
            prompts
                .rules
                .entry(&rule.id)
                .or_default()
                .insert(&host.name, ExplainedRule { paths: &rule.paths, arrives });
        }
        for command in host.team.commands.values() {
            if selection.agent.is_some() && selection.agent != command.role.as_deref() {
                continue;
            }
            let mut call = None;
            if host.pack.renders_each(Each::Command, true) {
                call = Some(host.spec().commands.call(&command.id));
            }
            let explained = ExplainedCommand {
                call,
                role: command.role.as_deref(),
                starts_role: command.starts_role(host),
                yields: command.yields,
            };
            prompts.commands.entry(&command.id).or_default().insert(&host.name, explained);
        }
    }
    prompts
}
