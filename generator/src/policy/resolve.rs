//! Resolves the agents for one host: a role's own fields, then that host's overrides.

mod keys;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::grants::{Ground, Wording};
use super::prose::Prose;
use super::values::TemplateValues;
use super::{Access, Holding, Layers, Main, Role, Style, Team, native, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::inputs::Inputs;
use crate::base::path::RelPath;
use crate::format::yaml::Budget;
use crate::pack::{Delegate, Grants, HostSpec, McpGrant, OptionalField, Pack};

/// In place of a tier, an effort or an access: the parent's.
pub(super) const INHERIT: &str = "inherit";

pub(super) struct Resolver<'a> {
    pub written: &'a syntax::Policy,
    pub layers: &'a Layers,
    prose: Prose<'a>,
    problems: Diagnostics,
    /// A mistake in a role is met again for each host, and is reported once.
    reported: HashSet<String>,
    /// For the host at hand. Most roles have the same grants as many others.
    holdings: HashMap<(Grants, Wording), Arc<Holding>>,
}

/// The host that a team is resolved for.
#[derive(Clone, Copy)]
pub(super) struct TargetHost<'a> {
    pub name: &'a str,
    pub spec: &'a HostSpec,
    pub ground: Ground<'a>,
}

/// A value, with the key path that it is written at.
pub(super) struct Written<'a, V> {
    pub value: &'a V,
    pub path: Vec<&'a str>,
}

/// Looks up the fields of one agent, in its overrides for a host first.
struct Lookup<'a, T> {
    path: &'a [&'a str],
    base: &'a T,
    /// The host's name, and what the agent has under it.
    overrides: Option<(&'a str, &'a T)>,
    /// The fields that were found among the overrides.
    overridden: Vec<&'static str>,
}

impl<'a, T> Lookup<'a, T> {
    fn new(path: &'a [&'a str], base: &'a T) -> Self {
        Lookup { path, base, overrides: None, overridden: Vec::new() }
    }

    fn on(mut self, host: Option<TargetHost<'a>>, by_host: &'a IndexMap<String, T>) -> Self {
        if let Some(host) = host
            && let Some(overrides) = by_host.get(host.name)
        {
            self.overrides = Some((host.name, overrides));
        }
        self
    }

    fn find<V>(&mut self, key: &'static str, field: fn(&T) -> &Option<V>) -> Option<Written<'a, V>> {
        if let Some((host, overrides)) = self.overrides
            && let Some(value) = field(overrides)
        {
            self.overridden.push(key);
            return Some(Written { value, path: [self.path, &["hosts", host, key]].concat() });
        }
        let value = field(self.base).as_ref()?;
        Some(Written { value, path: [self.path, &[key]].concat() })
    }

    fn get<V: Clone + 'a>(&mut self, key: &'static str, field: fn(&T) -> &Option<V>) -> Option<V> {
        Some(self.find(key, field)?.value.clone())
    }

    fn limit<V: Clone + 'a>(
        &mut self,
        key: &'static str,
        field: fn(&T) -> &Option<syntax::OrInherit<V>>,
    ) -> Option<V> {
        self.find(key, field)?.value.value().cloned()
    }
}

pub(super) fn is_enabled_on(role: &syntax::Role, host: &str) -> bool {
    if role.only.as_ref().is_some_and(|only| !only.iter().any(|name| name == host)) {
        return false;
    }
    let on_host = role.hosts.get(host).and_then(|overrides| overrides.enabled);
    on_host.or(role.enabled).unwrap_or(true)
}

impl<'a> Resolver<'a> {
    pub fn new(
        written: &'a syntax::Policy,
        layers: &'a Layers,
        inputs: &'a dyn Inputs,
        budget: &'a Budget,
    ) -> Self {
        let prose = Prose::new(written, layers, inputs, budget);
        Resolver {
            written,
            layers,
            prose,
            problems: Diagnostics::default(),
            reported: HashSet::new(),
            holdings: HashMap::new(),
        }
    }

    pub fn finish(self) -> Diagnostics {
        self.problems
    }

    /// The team that belongs to no host. It checks every role, and keeps those that one of `hosts` has.
    pub fn common_team(&mut self, hosts: &[&Pack]) -> Team {
        self.check_main_keys();
        for (id, role) in &self.written.roles {
            self.check_role_keys(id, role);
        }
        let mut team = self.team_without_texts(None);
        team.roles.retain(|id, _| {
            let role = &self.written.roles[id];
            if hosts.is_empty() {
                return role.enabled.unwrap_or(true);
            }
            hosts.iter().any(|host| is_enabled_on(role, &host.name))
        });
        self.add_texts(&mut team, None, hosts);
        team
    }

    /// `servers` are the names of those that the host gets.
    pub fn team_of(&mut self, pack: &Pack, servers: &[String], enforce: bool) -> Team {
        self.holdings.clear();
        let host = pack.spec().map(|spec| TargetHost {
            name: &pack.name,
            spec,
            ground: Ground { spec, servers, enforce, detached: self.written.detached },
        });
        let mut team = self.team_without_texts(host);
        self.add_texts(&mut team, host, &[pack]);
        team
    }

    /// All that is wrong with the agents' models and efforts, on no host and on each of `hosts`.
    pub fn check_choices(mut self, hosts: &[Arc<Pack>]) -> Diagnostics {
        self.team_without_texts(None);
        for pack in hosts {
            let Some(spec) = pack.spec() else { continue };
            let ground = Ground { spec, servers: &[], enforce: true, detached: false };
            self.team_without_texts(Some(TargetHost { name: &pack.name, spec, ground }));
        }
        self.problems
    }

    /// Reports a problem with the value at `path`, and points there unless it has a place already.
    pub fn report(&mut self, path: &[&str], mut problem: Diagnostic) {
        if self.reported.insert(format!("{path:?} {}", problem.message)) {
            problem.place.get_or_insert_with(|| self.layers.place(path));
            self.problems.push(problem);
        }
    }

    fn report_key(&mut self, path: &[&str], problem: Diagnostic) {
        self.report(path, problem.at(self.layers.place(path).key()));
    }

    /// The texts come later, since a template among them may refer to any of this.
    fn team_without_texts(&mut self, host: Option<TargetHost<'_>>) -> Team {
        let written = self.written;
        let mut team = Team::default();

        let mut main = Lookup::new(&["main"], &written.main).on(host, &written.main.hosts);
        let tier = main.find("model", |main| &main.model);
        let effort = main.find("effort", |main| &main.effort);
        team.main = Main {
            choice: self.choice(host, tier, effort),
            pin: main.get("pin", |main| &main.pin).unwrap_or(true),
            instructions: Arc::default(),
            overridden: main.overridden,
        };

        let mut unnamed = Lookup::new(&["delegation", "unnamed"], &written.delegation.unnamed);
        let tier = unnamed.find("model", |unnamed| &unnamed.model);
        let effort = unnamed.find("effort", |unnamed| &unnamed.effort);
        team.unnamed = self.choice(host, tier, effort);

        team.roles.reserve(written.roles.len());
        for (id, role) in &written.roles {
            if host.is_none_or(|host| is_enabled_on(role, host.name)) {
                team.roles.insert(id.clone(), self.role(id, role, host));
            }
        }
        team
    }

    fn role(&mut self, id: &str, written: &syntax::Role, host: Option<TargetHost<'_>>) -> Role {
        let path = ["roles", id];
        let mut fields = Lookup::new(&path, written).on(host, &written.hosts);
        let tier = fields.find("model", |role| &role.model);
        let file = fields.find("path", |role| &role.path);
        let effort = fields.find("effort", |role| &role.effort);
        let mut role = Role {
            id: id.to_owned(),
            inherit: tier.as_ref().is_some_and(|tier| tier.value.eq_ignore_ascii_case(INHERIT)),
            choice: self.choice(host, tier, effort),
            name: fields.get("name", |role| &role.name).unwrap_or_else(|| id.to_owned()),
            grants: self.grants(&mut fields, host),
            returns: fields.get("returns", |role| &role.returns).unwrap_or_default(),
            judges: fields.get("judges", |role| &role.judges),
            on_demand: written.on_demand == Some(true),
            overridden: fields.overridden,
            ..Role::default()
        };
        if let Some(file) = file {
            match RelPath::new(file.value) {
                Ok(path) => role.path = Some(path),
                Err(problem) => self.report(&file.path, problem),
            }
        }
        if let (Some(host), Some((_, overrides))) = (host, fields.overrides) {
            role.extra.clone_from(&overrides.extra);
            let names_model = written.model.is_some() || overrides.model.is_some();
            for (key, value) in &role.extra {
                for problem in native::check_extra(host, &role, (key, value), names_model) {
                    self.report_key(&["roles", id, "hosts", host.name, "extra", key], problem);
                }
            }
        }
        role
    }

    fn grants(&self, fields: &mut Lookup<'_, syntax::Role>, host: Option<TargetHost<'_>>) -> Grants {
        let access = fields.get("access", |role| &role.access);
        let mut grants = Grants {
            access: access.filter(|&access| access != Access::Inherit),
            web: fields.limit("web", |role| &role.web),
            skills: fields.limit("skills", |role| &role.skills),
            turns: fields.limit("turns", |role| &role.turns),
            ..Grants::default()
        };
        grants.mcp = match fields.find("mcp", |role| &role.mcp) {
            Some(mcp) => {
                mcp.value.value().map(|names| names.iter().map(|name| McpGrant::parse(name)).collect())
            }
            None => grants.default_mcp(),
        };
        grants.delegate = match fields.find("delegate", |role| &role.delegate).map(|delegate| delegate.value)
        {
            None | Some(syntax::Delegate::Switch(false)) => Delegate::No,
            Some(syntax::Delegate::Switch(true)) => Delegate::Any,
            Some(syntax::Delegate::Roles(ids)) => {
                Delegate::only(ids.iter().filter_map(|id| self.name_on(host, id)).collect())
            }
        };
        grants
    }

    /// What a host calls a role. `None` if it does not have it.
    fn name_on(&self, host: Option<TargetHost<'_>>, id: &String) -> Option<String> {
        let role = self.written.roles.get(id)?;
        let Some(host) = host else { return Some(id.clone()) };
        let name = role.hosts.get(host.name).and_then(|overrides| overrides.name.as_ref());
        if is_enabled_on(role, host.name) { Some(name.unwrap_or(id).clone()) } else { None }
    }

    /// Works out who holds each of the role's limits. Its instructions must be known.
    fn hold(&mut self, role: &mut Role, host: TargetHost<'_>) {
        let wording = Wording {
            names_mcp: self.written.roles[&role.id].mcp.is_some() || role.overridden.contains(&"mcp"),
            has_returns: !role.returns.is_empty(),
            has_instructions: !role.instructions.is_empty(),
        };
        if role.extra.is_empty() {
            let holding = self.holdings.entry((role.grants.clone(), wording));
            let hold = || Arc::new(host.ground.hold(&mut role.grants, &role.extra, wording).0);
            role.holding = holding.or_insert_with(hold).clone();
            return;
        }
        let (holding, problems) = host.ground.hold(&mut role.grants, &role.extra, wording);
        role.holding = Arc::new(holding);
        for problem in problems {
            self.report(&["roles", &role.id, "hosts", host.name, "extra"], problem.about([&role.id]));
        }
    }

    /// `readers` are the hosts that will read the texts.
    fn add_texts(&mut self, team: &mut Team, host: Option<TargetHost<'_>>, readers: &[&Pack]) {
        let written = self.written;
        let values = TemplateValues::new(written, team, host.map(|host| host.name), readers);

        let mut main = Lookup::new(&["main"], &written.main).on(host, &written.main.hosts);
        if let Some(instructions) = main.find("instructions", |main| &main.instructions) {
            team.main.instructions = self.text(&instructions, &values).unwrap_or_default();
        }
        team.main.overridden.extend(main.overridden);

        let agents = host.and_then(|host| host.spec.agents.as_ref());
        let may_lack = |field| match host {
            Some(_) => agents.is_some_and(|agents| !agents.loading.needs(field)),
            // Each host that has the role will judge for itself.
            None => !readers.is_empty(),
        };
        for (id, role) in &mut team.roles {
            let path = ["roles", id];
            let mut fields = Lookup::new(&path, &written.roles[id]).on(host, &written.roles[id].hosts);
            if let Some(description) = fields.find("description", |role| &role.description) {
                role.description =
                    self.role_text(&description, &values, may_lack(OptionalField::Description));
            }
            if let Some(instructions) = fields.find("instructions", |role| &role.instructions) {
                role.instructions =
                    self.role_text(&instructions, &values, may_lack(OptionalField::Instructions));
            }
            role.overridden.extend(fields.overridden);
            if let Some(host) = host {
                self.hold(role, host);
            }
            role.prompt = self.problems.keep(self.prose.prompt(role)).unwrap_or_default();
            // Only the author's own keys, or a missing description, can make a role anything else.
            if let Some(agents) = agents
                && (!role.extra.is_empty() || role.description.is_empty())
            {
                role.nature = agents.nature(&role.name, &role.native_keys(agents));
            }
        }
        match host {
            Some(host) => team.commands = self.commands(host.name, &values),
            None => team.rules = self.rules(&values),
        }
        for (title, section) in &written.sections {
            if let Some(text) = self.text(&Written { value: section, path: vec!["sections", title] }, &values)
                && !text.trim().is_empty()
            {
                team.sections.insert(title.clone(), text);
            }
        }
        if let Some(style) = &written.style
            && let Some(text) =
                self.text(&Written { value: &style.text, path: vec!["style", "text"] }, &values)
        {
            team.style =
                Some(Style { name: style.name.clone(), description: style.description.clone(), text });
        }
    }

    pub fn text(&mut self, text: &Written<'_, syntax::Text>, values: &TemplateValues) -> Option<Arc<str>> {
        match self.prose.resolve(text.value, &text.path, values) {
            Ok(resolved) => Some(resolved),
            Err(problems) => {
                for problem in problems.0 {
                    self.report(&text.path, problem);
                }
                None
            }
        }
    }

    /// Only `""` says that a role has no such text. A file or a template that gives nothing is a slip.
    fn role_text(
        &mut self,
        text: &Written<'_, syntax::Text>,
        values: &TemplateValues,
        may_lack: bool,
    ) -> Arc<str> {
        let Some(resolved) = self.text(text, values) else { return Arc::default() };
        if !resolved.trim().is_empty() {
            return resolved;
        }
        if !matches!(text.value, syntax::Text::Literal(literal) if literal.is_empty()) {
            let problem = Diagnostic::error(Code::BadValue, "this text is blank");
            self.report(&text.path, problem.help("if the role is meant to have none, write `\"\"`"));
        } else if !may_lack {
            let problem = Diagnostic::error(Code::BadValue, "this text is blank, and hosts drop such a role");
            self.report(&text.path, problem);
        }
        resolved
    }
}
