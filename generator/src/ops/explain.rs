//! `rolecast explain`: what each role resolves to on each host.

mod engine;
mod prompts;
mod report;
mod trace;

pub use self::engine::Engine;
pub use self::prompts::{ExplainedCommand, Prompts, Timing, prompts};
pub use self::report::{ExplainReport, report};
pub use self::trace::{AgentTrace, SetBy, TracedValue, trace};
use super::project::Project;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;
use crate::policy::{Defaults, Host, Main, Policy, Team};
use crate::render;
use crate::routing::MAIN;

/// The word for a value that comes from the parent.
pub const INHERITED: &str = "inherited";

/// The part of a policy that the user asks about.
pub struct Selection<'a> {
    policy: &'a Policy,
    hosts: Vec<&'a Host>,
    /// For each of `hosts`.
    defaults: Vec<Defaults>,
    /// The id of one role, or `main`. `None` asks about all.
    pub agent: Option<&'a str>,
}

/// Every agent on each selected host. All the lists for hosts have one order.
pub struct Overview<'a> {
    pub host_titles: Vec<&'a str>,
    /// The main agent on each host.
    pub main: Vec<&'a Main>,
    /// Each role's id, and the role on each host. `None` is a host where it is disabled.
    pub roles: Vec<(&'a str, Vec<Option<Engine<'a>>>)>,
    pub prompts: Prompts<'a>,
}

/// The agents of one host. Where no host is a target, they are the policy's own, which have tiers
/// and no model ids.
#[derive(Clone, Copy)]
struct HostTeam<'s, 'a> {
    host: Option<&'a Host>,
    team: &'a Team,
    defaults: &'s Defaults,
}

static NO_DEFAULTS: Defaults = Defaults { model: None, effort: None };

pub fn overview<'a>(selection: &Selection<'a>) -> Overview<'a> {
    let teams = selection.teams();
    let mut roles = Vec::new();
    for id in selection.role_ids() {
        let mut on_each_host = Vec::new();
        for &host_team in &teams {
            on_each_host.push(host_team.team.roles.get(id).map(|role| Engine::new(host_team, role)));
        }
        roles.push((id, on_each_host));
    }
    Overview {
        host_titles: teams.iter().map(|host_team| host_team.title()).collect(),
        main: teams.iter().map(|host_team| &host_team.team.main).collect(),
        roles,
        prompts: prompts(selection),
    }
}

/// The host's arguments for running the selected role in a process of its own.
pub fn arguments(selection: &Selection<'_>) -> Result<Vec<String>> {
    let (id, host) = match (selection.agent, selection.hosts.as_slice()) {
        (Some(id), [host]) if id != MAIN => (id, host),
        _ => {
            let problem = Diagnostic::error(Code::Usage, "`--format args` is for one role on one host");
            return Err(problem.help("give a ROLE and `--host`").into());
        }
    };
    let title = &host.spec().title;
    let Some(role) = host.team.roles.get(id) else {
        return Err(Diagnostic::error(Code::Usage, format!("`{id}` is disabled on {title}")).into());
    };
    let Some(arguments) = render::arguments(selection.policy, host, role)? else {
        let message = format!("{title} has no way to run a role as declared in a process of its own");
        return Err(Diagnostic::error(Code::Usage, message).into());
    };
    Ok(arguments)
}

impl<'a> Selection<'a> {
    /// Both names may be in any letter case.
    pub fn new(project: &'a Project, host: Option<&str>, agent: Option<&str>) -> Result<Selection<'a>> {
        let policy = &project.policy;
        let hosts = policy.chosen_hosts(host)?;
        let defaults = hosts.iter().map(|host| engine::defaults(host, &project.tree)).collect();
        let mut selection = Selection { policy, hosts, defaults, agent: None };
        if let Some(agent) = agent {
            selection.agent = Some(text::pick("role", agent, selection.role_ids().chain([MAIN]))?);
        }
        Ok(selection)
    }

    /// Every role of the policy, whichever hosts have it.
    fn role_ids(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.policy.routing.parts.keys().map(String::as_str)
    }

    fn teams(&self) -> Vec<HostTeam<'_, 'a>> {
        if self.hosts.is_empty() {
            return vec![HostTeam { host: None, team: &self.policy.common, defaults: &NO_DEFAULTS }];
        }
        let hosts = self.hosts.iter().zip(&self.defaults);
        hosts.map(|(&host, defaults)| HostTeam { host: Some(host), team: &host.team, defaults }).collect()
    }
}

impl<'a> HostTeam<'_, 'a> {
    /// The host's name in prose.
    fn title(self) -> &'a str {
        self.host.map_or("Any host", |host| &host.spec().title)
    }

    /// The host's key in JSON.
    fn name(self) -> &'a str {
        self.host.map_or("any", |host| &host.name)
    }
}
