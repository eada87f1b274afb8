//! What a comparison finds, and how it is gathered host by host.

use std::collections::HashSet;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::text;
use crate::routing::Destination;
use crate::routing::compare::{Condition, RecoveryStep};

/// What behaves differently. In each list, the changes that have a `concern` come first.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Diff {
    /// Whether anything does.
    pub changed: bool,
    /// The hosts that were compared.
    pub hosts: Vec<String>,
    pub roles: Vec<RoleChange>,
    /// No two entries for one stage and host hold for the same facts.
    pub routes: Vec<RouteChange>,
    /// The stages on which the solver gave up. They may differ in more than `routes` says.
    pub unsolved: Vec<String>,
    pub recovery: Vec<RecoveryChange>,
    /// Every other value: MCP servers, settings, hooks, enforcement, facts and so on.
    pub keys: Vec<KeyChange>,
    /// Texts, files and invariants, whose content is not quoted.
    pub texts: Vec<TextChange>,
}

/// Why a change is to be read first: it runs a `program`, widens `access`, lowers a `review`, loosens
/// `enforcement`, or has an effect that is `unknown`. A change that may do so counts as one that does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Concern {
    Program,
    Access,
    Review,
    Enforcement,
    Unknown,
}

/// One field of one role on one host.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RoleChange {
    /// A role, or `main`.
    pub role: String,
    /// It is empty if no target is a host.
    pub host: String,
    /// Its key in a policy, such as `model` or `extra.tools`. A role that comes or goes has `enabled`.
    pub field: String,
    /// Null if it was not set.
    pub from: Value,
    pub to: Value,
    pub concern: Option<Concern>,
}

/// Facts for which a stage goes somewhere else than it did.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RouteChange {
    pub stage: String,
    /// Each of these facts has one of the values listed. The other facts make no difference.
    pub facts: Condition,
    /// A role, `skip`, `main` or `human`. Null if one of the values is new.
    pub from: Option<Destination>,
    pub to: Destination,
    /// False if the entries with this `stage`, `from` and `to` are too many to list them all.
    pub complete: bool,
    pub hosts: Vec<String>,
    pub concern: Option<Concern>,
}

/// An outcome of one agent's work that leads somewhere else than it did.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RecoveryChange {
    /// Who did the work: a role or `main`.
    pub role: Destination,
    pub outcome: String,
    /// The steps in their order. A success has none. Null if the work could not end so.
    pub from: Option<Vec<RecoveryStep>>,
    /// If it equals `from`, a `max` is shared with other outcomes than before.
    pub to: Vec<RecoveryStep>,
    pub hosts: Vec<String>,
    pub concern: Option<Concern>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct KeyChange {
    /// Its dotted key in a policy.
    pub key: String,
    /// Null if it was not set. What may be a secret reads `(hidden)`.
    pub from: Value,
    pub to: Value,
    /// Empty for what belongs to no host.
    pub hosts: Vec<String>,
    pub concern: Option<Concern>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TextChange {
    /// Its dotted key in a policy, or a file's path.
    pub name: String,
    pub edit: Edit,
    /// Empty for what belongs to no host.
    pub hosts: Vec<String>,
    pub concern: Option<Concern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    Added,
    Changed,
    Removed,
}

impl Concern {
    pub(super) fn when(self, applies: bool) -> Option<Concern> {
        if applies { Some(self) } else { None }
    }

    /// Sorts the gravest first, and no concern last.
    pub fn rank(concern: Option<Concern>) -> impl Ord + use<> {
        (concern.is_none(), concern)
    }
}

impl Edit {
    pub(super) fn of(was_there: bool, is_there: bool) -> Edit {
        match (was_there, is_there) {
            (false, _) => Edit::Added,
            (true, true) => Edit::Changed,
            (true, false) => Edit::Removed,
        }
    }
}

#[derive(Default)]
pub(super) struct Recorder {
    /// The host that is being compared.
    pub host: Option<String>,
    pub roles: Vec<RoleChange>,
    pub unsolved: Vec<String>,
    routes: ByHost<RouteChange>,
    recovery: ByHost<RecoveryChange>,
    keys: ByHost<KeyChange>,
    texts: ByHost<TextChange>,
    text_names: HashSet<String>,
}

/// Changes by their JSON, each with the hosts that have it.
struct ByHost<T>(IndexMap<String, (T, Vec<String>)>);

impl Recorder {
    /// Records the value of a key if it has changed.
    pub fn key<T: Serialize + PartialEq>(&mut self, key: &str, from: T, to: T, concern: Option<Concern>) {
        if from != to {
            self.changed_key(key, json!(from), json!(to), concern);
        }
    }

    pub fn changed_key(&mut self, key: &str, from: Value, to: Value, concern: Option<Concern>) {
        self.keys.add(KeyChange { key: key.to_owned(), from, to, hosts: Vec::new(), concern }, &self.host);
    }

    /// Records that the names which both lists have are in another order.
    pub fn order<'a>(
        &mut self,
        key: &str,
        old: impl Iterator<Item = &'a String>,
        new: impl Iterator<Item = &'a String>,
        concern: Option<Concern>,
    ) {
        let (mut from, mut to): (Vec<_>, Vec<_>) = (old.collect(), new.collect());
        let (old_names, new_names): (HashSet<_>, HashSet<_>) =
            (from.iter().copied().collect(), to.iter().copied().collect());
        from.retain(|name| new_names.contains(name));
        to.retain(|name| old_names.contains(name));
        self.key(key, from, to, concern);
    }

    /// Records a text if it has changed. One that is blank is not there.
    pub fn text<T: AsRef<str>>(
        &mut self,
        name: &str,
        old: Option<T>,
        new: Option<T>,
        concern: Option<Concern>,
    ) {
        let (old, new) = (old.as_ref().map_or("", T::as_ref), new.as_ref().map_or("", T::as_ref));
        if !is_same_text(old, new) {
            self.edit(name, Edit::of(!old.trim().is_empty(), !new.trim().is_empty()), concern);
        }
    }

    pub fn edit(&mut self, name: &str, edit: Edit, concern: Option<Concern>) {
        self.text_names.insert(name.to_owned());
        self.texts.add(TextChange { name: name.to_owned(), edit, hosts: Vec::new(), concern }, &self.host);
    }

    pub fn has_text(&self, name: &str) -> bool {
        self.text_names.contains(name)
    }

    pub fn route(&mut self, change: RouteChange) {
        self.routes.add(change, &self.host);
    }

    pub fn recovery(&mut self, change: RecoveryChange) {
        self.recovery.add(change, &self.host);
    }

    pub fn finish(self, hosts: Vec<String>) -> Diff {
        let mut diff = Diff {
            changed: false,
            hosts,
            roles: self.roles,
            routes: self.routes.with_hosts(|change| &mut change.hosts),
            unsolved: self.unsolved,
            recovery: self.recovery.with_hosts(|change| &mut change.hosts),
            keys: self.keys.with_hosts(|change| &mut change.hosts),
            texts: self.texts.with_hosts(|change| &mut change.hosts),
        };
        let Diff { changed, hosts: _, roles, routes, unsolved, recovery, keys, texts } = &mut diff;
        roles.sort_by_key(|change| Concern::rank(change.concern));
        routes.sort_by_key(|change| Concern::rank(change.concern));
        recovery.sort_by_key(|change| Concern::rank(change.concern));
        keys.sort_by_key(|change| Concern::rank(change.concern));
        texts.sort_by_key(|change| Concern::rank(change.concern));
        *changed =
            roles.len() + routes.len() + unsolved.len() + recovery.len() + keys.len() + texts.len() > 0;
        diff
    }
}

impl<T> Default for ByHost<T> {
    fn default() -> Self {
        ByHost(IndexMap::new())
    }
}

impl<T: Serialize> ByHost<T> {
    fn add(&mut self, change: T, host: &Option<String>) {
        let identity = serde_json::to_string(&change).expect("a change has only text for keys");
        let (_, hosts) = self.0.entry(identity).or_insert((change, Vec::new()));
        if let Some(host) = host
            && !hosts.contains(host)
        {
            hosts.push(host.clone());
        }
    }

    fn with_hosts(self, field: fn(&mut T) -> &mut Vec<String>) -> Vec<T> {
        let mut changes = Vec::new();
        for (mut change, hosts) in self.0.into_values() {
            *field(&mut change) = hosts;
            changes.push(change);
        }
        changes
    }
}

/// A checkout may have other line endings than the commit, and an editor may add a mark or a last line.
pub(super) fn is_same_text(old: &str, new: &str) -> bool {
    let plain = |text| text::lf(str::trim_start_matches(text, '\u{feff}').trim_end());
    old == new || plain(old) == plain(new)
}
