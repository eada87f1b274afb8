//! Fills the context for each pack, and for each set of packs that share an output.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, Serde, Value};

use super::context::{self, Context, MARK};
use super::engine::Engine;
use super::{Scope, guarded, routing, rules};
use crate::base::diagnostic::Result;
use crate::base::parallel;
use crate::pack::Pack;
use crate::policy::{Defaults, Field, Holding, Host, Policy, Role, Team};

pub(super) struct Contexts<'a> {
    policy: &'a Policy,
    pub scope: Scope<'a>,
    targets: Vec<&'a str>,
    guide: Option<&'a str>,
    hosts: IndexMap<&'a str, HostValues<'a>>,
    /// Only an output that several hosts read needs the common team.
    common: OnceLock<TeamValues<'a>>,
    of_packs: IndexMap<&'a str, Value>,
}

struct HostValues<'a> {
    host: Value,
    team: TeamValues<'a>,
}

/// A team, converted for templates once however many outputs use it.
struct TeamValues<'a> {
    team: &'a Team,
    each_role: Vec<(&'a Role, Value)>,
    roles: Value,
    subagents: Value,
    main: Value,
}

impl<'a> Contexts<'a> {
    pub fn new(policy: &'a Policy, scope: Scope<'a>, engines: &[Engine<'a>]) -> Result<Contexts<'a>> {
        let mut hosts = IndexMap::new();
        for host in policy.hosts.values() {
            let engine = engines.iter().find(|engine| engine.pack.name == host.name);
            hosts.insert(host.name.as_str(), HostValues::new(policy, scope, host, engine)?);
        }
        let mut targets = Vec::new();
        let mut guide = None;
        for Engine { pack, .. } in engines {
            if scope.is_target(pack) {
                targets.push(pack.name.as_str());
            }
            for output in &pack.manifest.outputs {
                if output.guide && guide.is_none() && scope.is_project() {
                    guide = output.path.as_deref();
                }
            }
        }
        let mut contexts = Contexts {
            policy,
            scope,
            targets,
            guide,
            hosts,
            common: OnceLock::new(),
            of_packs: IndexMap::new(),
        };
        for Engine { pack, .. } in engines {
            let context = contexts.build(&[pack]);
            contexts.of_packs.insert(&pack.name, context);
        }
        Ok(contexts)
    }

    pub fn of_pack(&self, pack: &Pack) -> Value {
        self.of_packs[pack.name.as_str()].clone()
    }

    /// For an output that these packs share.
    pub fn of_packs(&self, packs: &[&Pack]) -> Value {
        if let [pack] = packs { self.of_pack(pack) } else { self.build(packs) }
    }

    /// The roles that `each: role` goes through.
    pub fn roles_of(&self, pack: &Pack, of: Option<&str>) -> &[(&'a Role, Value)] {
        let Some(host) = of else { return &self.team(&self.readers(&[pack])).each_role };
        match self.hosts.get(host) {
            Some(values) => &values.team.each_role,
            None => &[],
        }
    }

    /// The hosts that read an output of these packs. A pack that is no host writes for all of them.
    pub fn readers(&self, packs: &[&Pack]) -> Vec<&'a Host> {
        let is_for_all = packs.iter().any(|pack| pack.spec().is_none());
        let mut readers = Vec::new();
        for host in self.policy.hosts.values() {
            if is_for_all && host.rendered || packs.iter().any(|pack| pack.name == host.name) {
                readers.push(host);
            }
        }
        readers
    }

    fn team(&self, readers: &[&Host]) -> &TeamValues<'a> {
        match readers {
            [host] => &self.hosts[host.name.as_str()].team,
            _ => self.common.get_or_init(|| TeamValues::new(&self.policy.common, self.scope)),
        }
    }

    fn build(&self, packs: &[&Pack]) -> Value {
        let policy = self.policy;
        let readers = self.readers(packs);
        let TeamValues { team, roles, subagents, main, .. } = self.team(&readers);
        let value_of = |host: &Host| self.hosts[host.name.as_str()].host.clone();
        let only_host = if let [pack] = packs { policy.hosts.get(&pack.name) } else { None };
        let (on_demand, delegates) = by_demand(&readers, team);
        Value::from(Serde(Context {
            scope: if self.scope.is_project() { "project" } else { "user" },
            full_access: matches!(self.scope, Scope::User(user) if user.flags.full_access),
            policy: policy.layers.name(),
            targets: self.targets.clone(),
            language: policy.language,
            mark: policy.language.phrase(MARK),
            detached: policy.detached,
            host: only_host.map(value_of),
            readers: readers.iter().copied().map(value_of).collect(),
            hosts: Value::from_pairs(policy.hosts.values().map(|host| (host.name.as_str(), value_of(host)))),
            main: main.clone(),
            roles: roles.clone(),
            subagents: subagents.clone(),
            on_demand,
            delegates,
            role: None,
            rule: None,
            command: None,
            launch: None,
            rules: rules::in_standing_text(policy, self.scope, &readers),
            sections: &team.sections,
            style: team.style.as_ref().map(|style| context::Style {
                name: &style.name,
                description: &style.description,
                text: &style.text,
            }),
            limits: policy.limits,
            delegation: delegation(policy),
            enforce: only_host.map_or(policy.enforce, |host| host.enforce),
            hold: only_host.map_or(policy.hold, |host| host.hold),
            guarded: only_host.map(|host| guarded::promises(policy, host)).unwrap_or_default(),
            charter: charter_as_json(policy, only_host),
            handoff: policy.handoff.values().map(|field| handoff_field(policy, field)).collect(),
            routings: routing::distinct(&readers, team),
            guide: self.guide,
            brief: false,
            frontmatter: serde_json::Map::new(),
            imported: None,
        }))
    }
}

/// The ids of the readers' subagents that wait to be asked for, and whether they have any other.
fn by_demand<'a>(readers: &[&Host], team: &'a Team) -> (Vec<&'a str>, bool) {
    let mut on_demand = Vec::new();
    let mut has_other = false;
    for role in team.roles.values() {
        if has_other && !role.on_demand {
            continue;
        }
        let is_subagent_on = |host: &&Host| host.team.roles.get(&role.id).is_some_and(Role::is_subagent);
        let is_offered =
            if readers.is_empty() { role.is_subagent() } else { readers.iter().any(is_subagent_on) };
        if is_offered && role.on_demand {
            on_demand.push(role.id.as_str());
        } else if is_offered {
            has_other = true;
        }
    }
    (on_demand, has_other)
}

fn charter_as_json(policy: &Policy, host: Option<&Host>) -> Option<String> {
    let host = host.filter(|host| host.follows_goals(policy))?;
    Some(serde_json::to_string(&policy.charter(Some(host))).expect("a charter has only text for keys"))
}

impl<'a> HostValues<'a> {
    /// A host that another pack only `needs` has no engine, and so no `start` line.
    fn new(policy: &Policy, scope: Scope<'_>, host: &'a Host, engine: Option<&Engine<'_>>) -> Result<Self> {
        let spec = host.spec();
        let mut start = None;
        if let (Some(engine), Some(template)) = (engine, &spec.start) {
            let guarded = Serde(guarded::promises(policy, host));
            let values = minijinja::context! { delegation => Serde(delegation(policy)), guarded };
            start = Some(engine.inline(template, &["host", "start"], values)?.trim().to_owned());
        }
        let team = TeamValues::new(&host.team, scope);
        let unnamed = &host.team.unnamed;
        let value = context::Host {
            name: &host.name,
            title: &spec.title,
            start,
            main: team.main.clone(),
            roles: team.roles.clone(),
            subagents: team.subagents.clone(),
            defaults: role_defaults(host),
            unnamed: context::Unnamed {
                model: unnamed.model.as_deref(),
                effort: unnamed.effort.as_deref(),
                known: unnamed.model.as_ref().is_none_or(|model| spec.knows(model)),
            },
            servers: host.servers.entries.keys().collect(),
            servers_with_variables: &host.servers.with_variables,
            settings: &host.settings,
        };
        Ok(HostValues { host: Serde(value).into(), team })
    }
}

impl<'a> TeamValues<'a> {
    fn new(team: &'a Team, scope: Scope<'_>) -> TeamValues<'a> {
        let members: Vec<_> = team.roles.values().collect();
        let each_role = parallel::map(&members, |&member| (member, role(member)));
        let roles =
            Value::from_pairs(each_role.iter().map(|(role, value)| (role.id.as_str(), value.clone())));
        let mut subagents = roles.clone();
        if !team.roles.values().all(Role::is_subagent) {
            let startable = each_role.iter().filter(|(role, _)| role.is_subagent());
            subagents = Value::from_pairs(startable.map(|(role, value)| (role.id.as_str(), value.clone())));
        }
        let main = context::Main {
            tier: team.main.choice.tier.as_deref(),
            model: team.main.choice.model.as_deref(),
            effort: team.main.choice.effort.as_deref(),
            pin: match scope {
                Scope::Project => team.main.pin,
                Scope::User(user) => user.flags.set_main,
            },
            instructions: &team.main.instructions,
        };
        TeamValues { team, each_role, roles, subagents, main: Serde(main).into() }
    }
}

fn role_defaults(host: &Host) -> BTreeMap<&str, context::Defaults> {
    let of_host = host.defaults();
    let mut by_role = BTreeMap::new();
    for (id, role) in &host.team.roles {
        if role.choice.model.is_some() && role.choice.effort.is_some() {
            continue;
        }
        let Defaults { model, effort } = of_host.of_role(host, role);
        if model.is_some() || effort.is_some() {
            let (model, effort) = (model.map(|model| model.value), effort.map(|effort| effort.value));
            by_role.insert(id.as_str(), context::Defaults { model, effort });
        }
    }
    by_role
}

pub(super) fn role(role: &Role) -> Value {
    Value::from(Serde(context::Role {
        id: &role.id,
        name: &role.name,
        path: role.path.as_ref().map(|path| path.as_str()),
        description: (&role.description).into(),
        prompt: (&role.prompt).into(),
        tier: role.choice.tier.as_deref(),
        model: role.choice.model.as_deref(),
        inherit: role.inherit,
        effort: role.choice.effort.as_deref(),
        access: role.grants.access,
        web: role.grants.web,
        mcp: role.grants.mcp.as_deref(),
        skills: role.grants.skills.as_deref(),
        turns: role.grants.turns,
        delegate: role.grants.may_delegate(),
        delegates_to: role.grants.delegate.names(),
        grants: Value::from_dyn_object(role.holding.clone()),
        returns: &role.returns,
        judges: role.judges.as_deref(),
        on_demand: role.on_demand,
        extra: &role.extra,
    }))
}

/// Many roles share one holding, so a template reads its keys in place.
impl Object for Holding {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(Serde(self.keys.get(key.as_str()?)?).into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.keys.keys().map(Value::from).collect())
    }
}

/// A context with `role` set.
pub(super) fn with_role(context: &Value, role: &Value) -> Value {
    Value::from_object(WithRole { context: context.clone(), role: role.clone() })
}

/// One of these is made for every role and output, and the engine's merged map is slower to make.
#[derive(Debug)]
struct WithRole {
    context: Value,
    role: Value,
}

impl Object for WithRole {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        if key == "role" { Some(self.role.clone()) } else { self.context.as_object()?.get_value_by_str(key) }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = self.context.try_iter().into_iter().flatten();
        Enumerator::Values(names.chain([Value::from("role")]).collect())
    }
}

fn delegation(policy: &Policy) -> context::Delegation {
    context::Delegation {
        role_required: policy.delegation.role_required,
        overrides: policy.delegation.overrides,
        history: policy.delegation.history,
    }
}

fn handoff_field<'a>(policy: &'a Policy, field: &'a Field) -> context::Field<'a> {
    context::Field {
        title: &field.title,
        ask: field.ask.trim(),
        required: field.required,
        for_stage: field.for_stage.as_deref(),
        fact: field.fact.as_deref(),
        stage: field.stage.as_deref(),
        ids: field.ids.as_deref(),
        covers: field.covers.as_ref().map(|name| policy.handoff[name].title.as_str()),
        approval: field.approval,
    }
}
