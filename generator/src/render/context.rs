//! What templates see. These types are version 1 of the context, and their doc comments are its
//! reference: a field may be added, and none may change or go.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use minijinja::context;
use minijinja::value::{Object, Serde, Value};
use schemars::JsonSchema;
use serde::Serialize;

use super::Scope;
use super::engine::Engine;
use super::routing::{self, Routing};
use crate::diagnostic::Result;
use crate::pack::Pack;
use crate::parallel;
use crate::policy::{self, Access, Cast, History, Language, Limits, Overrides, Policy};

/// The names that every template, path and expression of a pack can use.
#[derive(Serialize, JsonSchema)]
pub struct Context<'a> {
    /// `project`, or `user` under `rolecast install`.
    scope: &'static str,
    /// Whether `install --full-access` was given.
    full_access: bool,
    /// The policy's file name.
    policy: &'a str,
    /// The names of the packs being rendered.
    targets: Vec<&'a str>,
    /// The language that `t` translates to.
    language: Language,
    /// The pack's own host. It is none in a pack that is no host, and in a file that several hosts share.
    #[schemars(with = "Option<Host>")]
    host: Option<Value>,
    /// The hosts that will read this output.
    #[schemars(with = "Vec<Host>")]
    readers: Vec<Value>,
    /// Every host, by name, with those that a pack `needs`.
    #[schemars(with = "BTreeMap<String, Host>")]
    hosts: Value,
    /// The main agent: the reader's if there is one reader, else without any host's values.
    #[schemars(with = "Main")]
    main: Value,
    /// The enabled roles by id, likewise.
    #[schemars(with = "BTreeMap<String, Role>")]
    roles: Value,
    /// With `each: role`, the role at hand.
    #[schemars(with = "Role")]
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Value>,
    /// The policy's sections, title to text.
    sections: &'a IndexMap<String, Arc<str>>,
    /// The policy's reporting style, if it has one.
    style: Option<Style<'a>>,
    /// The policy's limits.
    limits: Limits,
    /// How children may be started.
    delegation: Delegation,
    /// Whether the guard should hold what the host does not.
    enforce: bool,
    /// The fields of a handoff, in order.
    handoff: Vec<Field<'a>>,
    /// The routing. There are several if the readers have different roles, and none if the policy has none.
    routings: Vec<Routing<'a>>,
    /// The path of the main agent's guide, if a target renders one in this scope.
    guide: Option<&'a str>,
    /// True in the second rendering of an output that was past its `budget`.
    brief: bool,
}

#[derive(Serialize, JsonSchema)]
struct Host<'a> {
    /// Its key in a policy.
    name: &'a str,
    /// Its name in prose.
    title: &'a str,
    /// One line on how a main agent starts a role there, if its pack has one.
    start: Option<String>,
    /// The main agent on this host.
    #[schemars(with = "Main")]
    main: Value,
    /// The roles enabled on this host, by id.
    #[schemars(with = "BTreeMap<String, Role>")]
    roles: Value,
    /// What a child without a role runs on.
    unnamed: Unnamed<'a>,
    /// `hosts.<host>.settings`, as written.
    settings: &'a serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize, JsonSchema)]
struct Main<'a> {
    /// Its tier, or none.
    tier: Option<&'a str>,
    /// Its model id, or none.
    model: Option<&'a str>,
    /// Its effort, or none.
    effort: Option<&'a str>,
    /// Whether to write the model and effort to the host's settings.
    pin: bool,
    /// Its own job; may be empty.
    instructions: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Unnamed<'a> {
    /// The model id, or none.
    model: Option<&'a str>,
    /// The effort, or none.
    effort: Option<&'a str>,
    /// False if the pack's catalogue lacks the model.
    known: bool,
}

#[derive(Serialize, JsonSchema)]
struct Role<'a> {
    /// Its key under `roles`, and its file stem.
    id: &'a str,
    /// What the host calls it.
    name: &'a str,
    /// The path that the policy gives its file, or none.
    path: Option<&'a str>,
    /// When to use it.
    #[schemars(with = "String")]
    description: Value,
    /// All that the child is told: its instructions, then its reply format.
    #[schemars(with = "String")]
    prompt: Value,
    /// Its tier, or none for the parent's.
    tier: Option<&'a str>,
    /// Its model id, or none for the parent's.
    model: Option<&'a str>,
    /// True if the policy says `model: inherit`.
    inherit: bool,
    /// Its effort, or none for the parent's.
    effort: Option<&'a str>,
    /// `read-only`, `run` or `write`, or none for the parent's.
    #[schemars(with = "Option<String>")]
    access: Option<Access>,
    /// Whether it may start children.
    delegate: bool,
    /// Its outcomes.
    returns: &'a [String],
    /// The stage that it judges, or none.
    judges: Option<&'a str>,
    /// Native keys for its file.
    extra: &'a serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize, JsonSchema)]
struct Style<'a> {
    /// The name to select it by.
    name: &'a str,
    /// One line about it.
    description: &'a str,
    /// How to report.
    text: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Delegation {
    /// Whether a child without a role is refused.
    role_required: bool,
    /// Whether a caller may replace a role's model or effort.
    overrides: Overrides,
    /// What a child sees of its parent's conversation.
    history: History,
}

#[derive(Serialize, JsonSchema)]
struct Field<'a> {
    /// Its heading.
    title: &'a str,
    /// What belongs in it; may be empty.
    ask: &'a str,
    /// Whether it must be filled in.
    required: bool,
    /// The fact that it states, or none.
    fact: Option<&'a str>,
    /// The stage whose route it states, or none.
    stage: Option<&'a str>,
    /// The prefix of its items' ids, or none.
    ids: Option<&'a str>,
    /// The title of the field whose ids it must all mention, or none.
    covers: Option<&'a str>,
    /// Whether it cites an approval.
    approval: bool,
}

pub(super) fn role(role: &policy::Role) -> Value {
    Value::from(Serde(Role {
        id: &role.id,
        name: &role.name,
        path: role.path.as_ref().map(|path| path.as_str()),
        description: (&role.description).into(),
        prompt: (&role.prompt).into(),
        tier: role.choice.tier.as_deref(),
        model: role.choice.model.as_deref(),
        inherit: role.inherit,
        effort: role.choice.effort.as_deref(),
        access: role.access,
        delegate: role.delegate,
        returns: &role.returns,
        judges: role.judges.as_deref(),
        extra: &role.extra,
    }))
}

/// `context` with `role` set. It is made thousands of times, and a merged map would be slower.
pub(super) fn with_role(context: &Value, role: &Value) -> Value {
    #[derive(Debug)]
    struct WithRole(Value, Value);

    impl Object for WithRole {
        fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
            self.get_value_by_str(key.as_str()?)
        }

        fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
            if key == "role" { Some(self.1.clone()) } else { self.0.as_object()?.get_value_by_str(key) }
        }
    }

    Value::from_object(WithRole(context.clone(), role.clone()))
}

/// A cast, converted for templates once however many outputs use it.
struct Converted<'a> {
    cast: &'a Cast,
    each: Vec<(&'a policy::Role, Value)>,
    roles: Value,
    main: Value,
}

impl<'a> Converted<'a> {
    fn new(cast: &'a Cast, scope: Scope<'_>) -> Converted<'a> {
        let each = parallel::map(&cast.roles.values().collect::<Vec<_>>(), |&own| (own, role(own)));
        let roles = Value::from_pairs(each.iter().map(|(role, value)| (role.id.as_str(), value.clone())));
        let (choice, instructions) = (&cast.main.choice, &cast.main.instructions);
        let pin = if let Scope::User { set_main, .. } = scope { set_main } else { cast.main.pin };
        let main = Main {
            tier: choice.tier.as_deref(),
            model: choice.model.as_deref(),
            effort: choice.effort.as_deref(),
            pin,
            instructions,
        };
        Converted { cast, each, roles, main: Serde(main).into() }
    }
}

/// Makes the context for each set of readers.
pub(super) struct Contexts<'a> {
    policy: &'a Policy,
    scope: Scope<'a>,
    targets: Vec<&'a str>,
    guide: Option<&'a str>,
    hosts: IndexMap<&'a str, (Converted<'a>, Value)>,
    common: OnceLock<Converted<'a>>,
    of_packs: IndexMap<&'a str, Value>,
}

impl<'a> Contexts<'a> {
    pub fn new(policy: &'a Policy, scope: Scope<'a>, engines: &[Engine<'a>]) -> Result<Contexts<'a>> {
        let outputs =
            engines.iter().flat_map(|engine| &engine.pack.manifest.outputs).filter(|output| output.guide);
        let guide = outputs.filter(|_| scope.is_project()).find_map(|output| output.path.as_deref());
        let targets = engines.iter().map(|engine| engine.pack.name.as_str()).collect();
        let mut contexts = Contexts {
            policy,
            scope,
            targets,
            guide,
            hosts: IndexMap::new(),
            common: OnceLock::new(),
            of_packs: IndexMap::new(),
        };
        for host in policy.hosts.values() {
            let (facts, unnamed) = (host.facts(), &host.cast.unnamed);
            let engine = engines.iter().find(|engine| engine.pack.name == host.name);
            let start = engine.zip(facts.start.as_ref()).map(|(engine, start)| {
                engine.inline(start, &["host", "start"], context! { delegation => Serde(delegation(policy)) })
            });
            let converted = Converted::new(&host.cast, scope);
            let value = Serde(Host {
                name: &host.name,
                title: &facts.title,
                start: start.transpose()?.map(|line| line.trim().to_owned()),
                main: converted.main.clone(),
                roles: converted.roles.clone(),
                unnamed: Unnamed {
                    model: unnamed.model.as_deref(),
                    effort: unnamed.effort.as_deref(),
                    known: unnamed.model.as_ref().is_none_or(|model| facts.knows(model)),
                },
                settings: &host.settings,
            });
            contexts.hosts.insert(&host.name, (converted, value.into()));
        }
        contexts.of_packs = engines
            .iter()
            .map(|engine| (engine.pack.name.as_str(), contexts.build(&[engine.pack])))
            .collect();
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
    pub fn roles_of(&self, pack: &Pack, of: Option<&str>) -> &[(&'a policy::Role, Value)] {
        match of {
            Some(host) => self.hosts.get(host).map_or(&[], |(cast, _)| &cast.each),
            None => &self.cast(&self.readers(&[pack])).each,
        }
    }

    /// A pack that is no host writes for all of them.
    fn readers(&self, packs: &[&Pack]) -> Vec<&'a policy::Host> {
        let reads = |host: &&policy::Host| {
            packs.iter().any(|pack| pack.name == host.name || pack.manifest.host.is_none() && host.rendered)
        };
        self.policy.hosts.values().filter(reads).collect()
    }

    fn cast(&self, readers: &[&policy::Host]) -> &Converted<'a> {
        match readers {
            [host] => &self.hosts[host.name.as_str()].0,
            _ => self.common.get_or_init(|| Converted::new(&self.policy.common, self.scope)),
        }
    }

    fn build(&self, packs: &[&Pack]) -> Value {
        let (policy, readers) = (self.policy, self.readers(packs));
        let Converted { cast, roles, main, .. } = self.cast(&readers);
        let host = |name: &str| self.hosts.get(name).map(|(_, value)| value.clone());
        Value::from(Serde(Context {
            scope: if self.scope.is_project() { "project" } else { "user" },
            full_access: matches!(self.scope, Scope::User { full_access: true, .. }),
            policy: &policy.layers.top().name,
            targets: self.targets.clone(),
            language: policy.language,
            host: if let [pack] = packs { host(&pack.name) } else { None },
            readers: readers.iter().filter_map(|reader| host(&reader.name)).collect(),
            hosts: Value::from_pairs(self.hosts.iter().map(|(&name, (_, value))| (name, value.clone()))),
            main: main.clone(),
            roles: roles.clone(),
            role: None,
            sections: &cast.sections,
            style: cast.style.as_ref().map(|style| Style {
                name: &style.name,
                description: &style.description,
                text: &style.text,
            }),
            limits: policy.limits,
            delegation: delegation(policy),
            enforce: policy.enforce,
            handoff: policy.handoff.values().map(|own| field(policy, own)).collect(),
            routings: routing::distinct(&readers, cast),
            guide: self.guide,
            brief: false,
        }))
    }
}

fn delegation(policy: &Policy) -> Delegation {
    let policy::Delegation { role_required, overrides, history } = policy.delegation;
    Delegation { role_required, overrides, history }
}

fn field<'a>(policy: &'a Policy, field: &'a policy::Field) -> Field<'a> {
    Field {
        title: &field.title,
        ask: field.ask.trim(),
        required: field.required,
        fact: field.fact.as_deref(),
        stage: field.stage.as_deref(),
        ids: field.ids.as_deref(),
        covers: field.covers.as_ref().map(|name| policy.handoff[name].title.as_str()),
        approval: field.approval,
    }
}
