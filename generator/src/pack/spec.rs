//! All that is known of a host: the `host` section of its pack's manifest. The doc comments here are
//! the JSON Schema's descriptions and the reference's text.

mod agents;
mod commands;
mod ignored;
mod instructions;
mod launch;
mod loading;
mod rules;
mod servers;
mod skills;
mod tools;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::agents::*;
pub use self::commands::*;
pub use self::ignored::*;
pub use self::instructions::*;
pub use self::launch::*;
pub use self::loading::*;
pub use self::rules::*;
pub use self::servers::*;
pub use self::skills::*;
pub use self::tools::*;
use crate::base::key_path::KeyPath;
use crate::base::text;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HostSpec {
    /// The host's name in prose. Default: the pack's name.
    pub title: String,
    /// The built-in host that this one is a copy of, for `guard` and `audit`. `verify` uses that
    /// host's probe unless the pack has its own. Default: the one with the pack's name, if there is one.
    pub driver: Option<String>,
    /// The host's user-wide folder, which the `user` paths of outputs are relative to.
    pub home: Option<Home>,
    /// The efforts that the host takes, weakest first. With `[]`, no agent has one there. Default: any.
    pub efforts: Option<Vec<String>>,
    /// Only the main agent has an effort, and every child runs at that one.
    pub main_effort_only: bool,
    /// The known models. Any other id draws a warning. Default: any id, with no warning.
    pub models: Vec<Models>,
    /// Model ids that the host replaces, to the id that it sends.
    pub aliases: IndexMap<String, String>,
    /// Retired model ids, to the id that the host suggests in their place. `update --models` goes by these
    /// where it cannot ask the host.
    pub successors: IndexMap<String, String>,
    /// Names that a role cannot have, such as those of the built-in agents.
    pub reserved: Vec<String>,
    /// How the host finds and reads role files.
    pub agents: Option<Agents>,
    /// A template for one line that tells a main agent how to start a role on this host. It sees
    /// `delegation` and `guarded`.
    pub start: Option<String>,
    /// A template of the arguments that run `role` in a process of its own, as a JSON list.
    pub args: Option<String>,
    /// How `launch` starts it with a profile. Default: it cannot be launched.
    pub launch: Option<Launch>,
    /// The files that it takes standing instructions from.
    pub instructions: Instructions,
    /// Where it finds skills.
    pub skills: Skills,
    /// How its own files hold a rule, for an output with `each: rule`.
    pub rules: RuleFiles,
    /// How it finds and reads the commands that a person starts.
    pub commands: CommandFiles,
    /// The files in a project that each person keeps to themselves. Outputs never depend on them.
    pub personal: Vec<String>,
    /// Its settings files, and what their keys can do.
    pub settings: Settings,
    /// Where it finds hooks.
    pub hooks: Hooks,
    /// What it also reads in the folders between its working directory and the repository's root.
    /// Default `nothing`.
    pub above: Above,
    /// What its tools can do.
    pub tools: Tools,
    /// How a parent starts a child.
    pub spawn: Spawn,
    /// The promises that it keeps by itself. A role's limits need no entry where `agents.grants` or
    /// `agents.access` shows that.
    pub holds: Vec<Promise>,
    /// The limits of a role that the guard can hold there.
    pub guards: Vec<Promise>,
    /// How it is told of MCP servers.
    pub servers: Option<Servers>,
    /// The folders of its home that hold session logs.
    pub logs: Vec<String>,
    /// The host's folder for each kind of mirror.
    pub mirrors: IndexMap<String, Paths>,
    /// How the host holds each promise of a policy, for the table of hosts.
    pub supports: IndexMap<String, String>,
}

/// Something that a policy says an agent will or will not do.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Promise {
    /// A role edits files and runs commands only as its `access` says.
    Access,
    /// A role with `web: false` does not use the web.
    Web,
    /// A role calls only the MCP tools that it is granted.
    Mcp,
    /// A role uses only its `skills`.
    Skills,
    /// A role without `delegate` starts no child.
    NoDelegation,
    /// A role starts only the roles that its `delegate` lists.
    DelegationList,
    /// A role ends within its `turns`.
    Turns,
    /// A role ends with one of its `returns`.
    Returns,
    /// No child is started without a role.
    RoleRequired,
    /// A child never sees its parent's conversation.
    NoHistory,
    /// A child sees it only if the caller asks.
    HistoryOnRequest,
    /// A caller cannot replace a model or an effort that a role sets.
    OwnChoice,
    /// A caller cannot set a model or an effort that a role inherits.
    InheritedChoice,
    /// Each goal is followed through the routing. Only a pack that registers the guard for all of its
    /// host's events may list this under `guards`.
    Routing,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    /// The files in a project that hold only hooks, beside any in its settings.
    pub project: Vec<String>,
    /// The same in the host's home.
    pub user: Vec<String>,
    /// It warns where both these and the settings have hooks, so Rolecast's go where the user's are.
    pub one_form: bool,
    /// The code of the pack's check that asks the user to approve the guard. A write gives that note
    /// when, and only when, it adds or changes one of the guard's entries.
    pub approval: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Above {
    #[default]
    Nothing,
    /// Its settings count only where it starts.
    Roles,
    Everything,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spawn {
    /// The argument of the spawn tool that names the role, on a host where a rule can bind it.
    pub role: Option<String>,
    /// The argument that replaces the role's effort, likewise.
    pub effort: Option<String>,
    /// The host's own names for a child without a role.
    pub unnamed: Vec<String>,
    /// Its other built-in agents. None of them is a role, unless a file replaces it.
    pub built_in: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The files in a project, weakest first.
    pub project: Vec<String>,
    /// The files in the host's home, weakest first. `$NAME` is the file that a variable names.
    pub user: Vec<String>,
    /// Those of a project's that are another host's. Rolecast puts nothing there for this one.
    pub borrowed: Vec<String>,
    /// Those of a project's that are read in every folder, beat the others, and are strongest at the root.
    pub outermost_wins: Vec<String>,
    /// The dotted keys that name the main agent's model, strongest first.
    pub main_model: Vec<String>,
    /// Dotted keys whose lists add up across the files. Default: the strongest file's list counts.
    pub joined: Vec<String>,
    /// It drops a file that has comments or trailing commas.
    pub plain_json: bool,
    /// Dotted keys that `install` writes without a flag, since they run nothing, send nothing
    /// elsewhere and grant nothing. A key stands for all below it, and `*` for any one key. One that
    /// no list here has takes `--all-settings`.
    pub harmless: Vec<String>,
    /// Those among them that list what is withheld. `diff` counts the loss of an entry as wider access.
    pub denials: Vec<String>,
    /// Those for the main agent's model and effort, which take `--set-main`.
    pub main: Vec<String>,
    /// Those for approvals and the sandbox, which take `--full-access`.
    pub access: Vec<String>,
    /// Keys that have no effect in a project's settings.
    pub ignored: Ignored,
    /// Dotted keys that turn the guard off, or hold one of the policy's `limits`. A policy needs `allow` to
    /// set one otherwise than its layer from git does.
    pub enforcing: Vec<String>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Home {
    /// Places to try first, such as `$XDG_CONFIG_HOME/acme`. One counts if its variable is set.
    #[serde(default)]
    pub env: Vec<String>,
    /// The folder otherwise, relative to the user's home.
    pub default: String,
    /// Folders that it reads like its home and that beat a project's, weakest first. Each starts with
    /// `~/` or a variable. Where `env` has one of them, the next place is read too.
    #[serde(default)]
    pub stronger: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Models {
    /// Model ids.
    pub ids: Vec<String>,
    /// The efforts that these take. Default: all of the host's.
    pub efforts: Option<Vec<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paths {
    /// The folder in a project.
    pub path: Option<String>,
    /// The folder in the host's home.
    pub user: Option<String>,
}

impl Promise {
    /// Those that are no limit of a role's grants.
    pub const OTHERS: [Promise; 6] = [
        Promise::Returns,
        Promise::RoleRequired,
        Promise::NoHistory,
        Promise::HistoryOnRequest,
        Promise::OwnChoice,
        Promise::InheritedChoice,
    ];

    /// The key of a policy that makes it.
    pub fn key(self) -> &'static str {
        match self {
            Promise::Access => "access",
            Promise::Web => "web",
            Promise::Mcp => "mcp",
            Promise::Skills => "skills",
            Promise::NoDelegation | Promise::DelegationList => "delegate",
            Promise::Turns => "turns",
            Promise::Returns => "returns",
            Promise::RoleRequired => "role_required",
            Promise::NoHistory | Promise::HistoryOnRequest => "history",
            Promise::OwnChoice | Promise::InheritedChoice => "overrides",
            Promise::Routing => "hold",
        }
    }
}

impl HostSpec {
    pub fn model_ids(&self) -> impl Iterator<Item = &String> + Clone {
        self.models.iter().flat_map(|group| &group.ids)
    }

    /// Whether the id is in the catalogue, or there is none to ask.
    pub fn knows(&self, model: &str) -> bool {
        self.models.is_empty() || self.model_ids().any(|id| id == model)
    }

    /// The efforts that a model takes, or `None` if the pack does not say.
    pub fn efforts_of(&self, model: Option<&str>) -> Option<&[String]> {
        for group in &self.models {
            if group.efforts.is_some() && group.ids.iter().any(|id| Some(id.as_str()) == model) {
                return group.efforts.as_deref();
            }
        }
        self.efforts.as_deref()
    }

    /// Empty if the host takes any effort, or none.
    pub fn listed_efforts(&self) -> &[String] {
        self.efforts.as_deref().unwrap_or_default()
    }

    pub fn takes_no_effort(&self) -> bool {
        self.efforts.as_ref().is_some_and(Vec::is_empty)
            && self.models.iter().all(|group| group.efforts.is_none())
    }

    /// The id that goes over the wire for a model of the policy.
    pub fn sent_model<'a>(&'a self, model: &'a str) -> &'a str {
        self.aliases.get(model).map_or(model, String::as_str)
    }

    /// False for a manifest that leaves it open whether its templates limit a role.
    pub fn says_what_it_holds(&self) -> bool {
        !self.holds.is_empty()
            || !self.guards.is_empty()
            || self.agents.as_ref().is_some_and(Agents::says_how_to_grant)
    }

    pub fn is_reserved(&self, name: &str) -> bool {
        text::position(name, &self.reserved).is_some()
    }

    /// Whether the host keeps this very name for an agent of its own, whatever a file says.
    pub fn keeps_name(&self, name: &str) -> bool {
        let is_listed = |names: &[String]| names.iter().any(|listed| listed == name);
        is_listed(&self.reserved)
            && !self.agents.as_ref().is_some_and(|agents| is_listed(&agents.loading.replaceable))
    }
}

impl Settings {
    /// Whether the manifest says nothing of what the keys can do.
    pub fn is_unstated(&self) -> bool {
        self.harmless.is_empty() && self.main.is_empty() && self.access.is_empty()
    }

    pub fn is_harmless(&self, key: &KeyPath) -> bool {
        self.harmless.iter().any(|pattern| key.is_within(pattern))
    }

    pub fn is_denial(&self, key: &KeyPath) -> bool {
        self.denials.iter().any(|pattern| key.is_within(pattern))
    }

    pub fn is_main(&self, key: &KeyPath) -> bool {
        self.main.iter().any(|pattern| key.is_within(pattern))
    }

    /// A `null` above such a key removes it too.
    pub fn is_enforcing(&self, key: &KeyPath) -> bool {
        self.enforcing.iter().any(|dotted| KeyPath::dotted(dotted).starts_with(key))
    }

    pub fn is_access(&self, key: &KeyPath) -> bool {
        self.access.iter().any(|pattern| key.is_within(pattern))
    }
}
