//! Compares what a policy hands to a host in the host's own terms: settings, `extra` and MCP servers.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::report::{Concern, Recorder};
use super::{hidden, pairs, unordered};
use crate::base::key_path::KeyPath;
use crate::base::text;
use crate::format::document;
use crate::pack::{HostSpec, is_part_of};
use crate::policy::syntax::{Server, ServerValue};
use crate::policy::{Host, Policy};

type Keys = Map<String, Value>;

/// How the name of a key ends, on any host, if its value is a program or holds some. A key that is
/// missing here is marked all the same, as one whose effect is unknown.
const PROGRAM_KEYS: [&str; 8] =
    ["hooks", "command", "helper", "notify", "plugin", "plugins", "executor", "mcpservers"];

/// Whether a host's key is one of those.
pub fn holds_program(key: &str) -> bool {
    PROGRAM_KEYS.iter().any(|ending| text::fold(key).ends_with(ending))
}

/// Keys of an agent's, a command's or a skill's file that only say how it is shown or how it words things.
const COSMETIC_KEYS: [&str; 12] = [
    "name",
    "description",
    "displayname",
    "color",
    "argumenthint",
    "nicknamecandidates",
    "license",
    "metadata",
    "temperature",
    "topp",
    "personality",
    "modelverbosity",
];

/// A null in a policy keeps a pack's key out, which is not the same as saying nothing.
const LEFT_OUT: &str = "(left out)";

/// A key of `extra` that has changed. The values are fit to be shown.
pub(super) struct ExtraChange {
    /// Dotted, from `extra` on.
    pub key: String,
    /// The key of `extra` itself that it is, or is below.
    pub top_key: String,
    pub from: Value,
    pub to: Value,
    pub concern: Option<Concern>,
}

/// A value that differs between two trees of keys.
struct Difference<'a> {
    path: KeyPath,
    from: Option<&'a Value>,
    to: Option<&'a Value>,
}

pub(super) fn compare_settings(old: &Keys, new: &Keys, host: &Host, recorder: &mut Recorder) {
    let settings = &host.spec().settings;
    let (old, new) = (nested(old), nested(new));
    for difference in differences(&old, &new, host.spec()) {
        let Difference { path, from, to } = &difference;
        let concern = if settings.is_denial(path) {
            Concern::Access.when(!is_part_of(*from, *to) || *to == Some(&Value::Null))
        } else if settings.is_access(path) {
            Concern::Access.when(!difference.only_drops_grants())
        } else if settings.is_harmless(path) || settings.is_main(path) {
            None
        } else {
            Some(difference.program_or_unknown())
        };
        let is_set_of_rules = settings.is_denial(path) || settings.is_access(path);
        if !(is_set_of_rules && from.map(unordered) == to.map(unordered) && from.is_some_and(Value::is_array))
        {
            difference.record(&format!("hosts.{}.settings", host.name), concern, recorder);
        }
    }
}

/// Whether a key that gives or withholds tools now gives more is for the caller to say.
pub(super) fn extra_changes(old: &Keys, new: &Keys, spec: &HostSpec) -> Vec<ExtraChange> {
    let mut changes = Vec::new();
    for difference in differences(old, new, spec) {
        let top_key = difference.path[0].clone();
        if spec.lists_same_tools(&top_key, difference.from, difference.to) {
            continue;
        }
        let mut concern = Some(difference.program_or_unknown());
        if is_cosmetic(&top_key) || concern == Some(Concern::Unknown) && spec.says_what_role_may_use(&top_key)
        {
            concern = None;
        }
        let (key, from, to) = difference.shown("extra");
        changes.push(ExtraChange { key, top_key, from, to, concern });
    }
    changes
}

/// The gravest concern about the frontmatter of a file that is no role's, and so has no known limits.
pub(super) fn concern_of_keys(old: &Keys, new: &Keys, spec: &HostSpec) -> Option<Concern> {
    let mut differences = differences(old, new, spec);
    differences.retain(|difference| !is_cosmetic(&difference.path[0]));
    differences.iter().map(Difference::program_or_unknown).min()
}

pub(super) fn compare_servers(old: Option<(&Policy, &Host)>, new: (&Policy, &Host), recorder: &mut Recorder) {
    let (before, after) = (old.map(servers_of).unwrap_or_default(), servers_of(new));
    for (name, from, to) in pairs(&before, &after) {
        let concern = match to {
            Some(server) if server.contains_key("command") => Some(Concern::Program),
            Some(_) => Some(Concern::Access),
            None => None,
        };
        let key = format!("mcp.{name}");
        if let (Some(from), Some(to)) = (from, to) {
            for difference in differences(from, to, new.1.spec()) {
                difference.record(&key, concern, recorder);
            }
        } else {
            let shown = |server| hidden::value(&[], &json!(server));
            recorder.changed_key(&key, shown(from), shown(to), concern);
        }
    }
}

/// The servers of a host in the policy's terms, so that a change reads the same for all hosts.
fn servers_of((policy, host): (&Policy, &Host)) -> IndexMap<String, Keys> {
    let plain = |value: &ServerValue| match value {
        ServerValue::Literal(text) => Value::from(text.as_str()),
        ServerValue::Variable { env } => Value::from(format!("${{{env}}}")),
    };
    let plain_map = |map: &IndexMap<String, ServerValue>| {
        Value::Object(map.iter().map(|(name, value)| (name.clone(), plain(value))).collect())
    };
    let mut servers = IndexMap::new();
    for name in &host.servers.names {
        let Server { command, args, env, url, bearer, headers, external, hosts } = &policy.servers[name];
        let fields = [
            ("command", json!(command)),
            ("args", args.iter().map(plain).collect()),
            ("env", plain_map(env)),
            ("url", json!(url)),
            ("bearer", json!(bearer.as_ref().map(plain))),
            ("headers", plain_map(headers)),
            ("external", json!(external)),
            ("extra", json!(hosts.get(&host.name).map(|on_host| &on_host.extra))),
        ];
        let unset = [Value::Null, json!(false), json!([]), json!({})];
        let set_fields = fields.into_iter().filter(|(_, value)| !unset.contains(value));
        servers.insert(name.clone(), set_fields.map(|(key, value)| (key.to_owned(), value)).collect());
    }
    servers
}

/// Settings with their dotted keys taken apart.
fn nested(settings: &Keys) -> Keys {
    let mut tree = Keys::new();
    for (dotted, value) in settings {
        let wrapped = dotted.rsplit('.').fold(value.clone(), |inner, key| json!({ key: inner }));
        if let Value::Object(keys) = wrapped {
            document::lay_over(&mut tree, keys);
        }
    }
    tree
}

fn differences<'a>(old: &'a Keys, new: &'a Keys, spec: &HostSpec) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    find_differences(&KeyPath::default(), Some(old), Some(new), spec, &mut found);
    found
}

fn find_differences<'a>(
    parent: &KeyPath,
    old: Option<&'a Keys>,
    new: Option<&'a Keys>,
    spec: &HostSpec,
    found: &mut Vec<Difference<'a>>,
) {
    let value_in = |keys: Option<&'a Keys>, key: &str| keys?.get(key);
    let gone = old.into_iter().flat_map(Keys::keys).filter(|key| value_in(new, key).is_none());
    for key in new.into_iter().flat_map(Keys::keys).chain(gone) {
        let (path, from, to) = (parent.child(key), value_in(old, key), value_in(new, key));
        let is_branch = |value: Option<&Value>| {
            value.is_none_or(|value| value.as_object().is_some_and(|keys| !keys.is_empty()))
        };
        if let Some(is_same) = spec.has_same_rules(key, from, to) {
            if !is_same {
                found.push(Difference { path, from, to });
            }
        } else if is_branch(from) && is_branch(to) {
            find_differences(
                &path,
                from.and_then(Value::as_object),
                to.and_then(Value::as_object),
                spec,
                found,
            );
        } else if from != to {
            found.push(Difference { path, from, to });
        }
    }
}

fn is_cosmetic(key: &str) -> bool {
    COSMETIC_KEYS.contains(&text::fold(key).as_str())
}

impl Difference<'_> {
    /// A list of grants with nothing left in it may mean that there is no limit.
    fn only_drops_grants(&self) -> bool {
        let lists_grants = self.path.last().is_some_and(|key| key.starts_with("allow"));
        let has_entries = self.to.and_then(Value::as_array).is_some_and(|entries| !entries.is_empty());
        lists_grants && has_entries && is_part_of(self.to, self.from)
    }

    /// A hook that goes away runs nothing, but it may have been what held an agent back.
    fn program_or_unknown(&self) -> Concern {
        let adds_something = !is_part_of(self.to, self.from) && !self.to.is_some_and(Value::is_null);
        let is_switch = self.path.len() == 1 && self.to.is_some_and(Value::is_boolean);
        if adds_something && !is_switch && self.path.iter().any(|key| holds_program(key)) {
            Concern::Program
        } else {
            Concern::Unknown
        }
    }

    fn shown(&self, parent: &str) -> (String, Value, Value) {
        let path: KeyPath = self.path.iter().map(|key| hidden::key(key)).collect();
        let shown = |value: Option<&Value>| match value {
            None => Value::Null,
            Some(Value::Null) => LEFT_OUT.into(),
            Some(value) => hidden::value(&self.path, value),
        };
        (format!("{parent}.{path}"), shown(self.from), shown(self.to))
    }

    fn record(&self, parent: &str, concern: Option<Concern>, recorder: &mut Recorder) {
        let (key, from, to) = self.shown(parent);
        recorder.changed_key(&key, from, to, concern);
    }
}
