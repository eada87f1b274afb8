//! Refuses names of roles and tiers that are reserved, unfit for a file, or too much alike.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::path::RelPath;
use crate::base::text;
use crate::policy::resolve::INHERIT;
use crate::policy::{Host, Layers, Role, syntax};
use crate::routing::RESERVED;

/// This is long enough for any real name, and short enough for a file name with its endings.
const MAX_NAME_BYTES: usize = 128;

/// Checks the roles' ids, the names that each host knows them by, and the names of the tiers.
pub fn role_names(
    written: &syntax::Policy,
    hosts: &IndexMap<String, Host>,
    layers: &Layers,
    problems: &mut Diagnostics,
) {
    let mut taken = TakenNames::default();
    for id in written.roles.keys() {
        if let Err(problem) = check_id(id, &mut taken) {
            problems.push(problem.at(layers.place(&["roles", id]).key()));
        }
    }
    for host in hosts.values() {
        check_native_names(host, layers, problems);
    }
    if let Some(tier) = written.models.keys().find(|tier| tier.eq_ignore_ascii_case(INHERIT)) {
        let message = "`inherit` is reserved: it stands for the parent's model";
        let place = layers.place(&["models", tier]).key();
        problems.push(Diagnostic::error(Code::BadName, message).help("rename the tier").at(place));
    }
}

fn check_id<'a>(id: &'a str, taken: &mut TakenNames<'a>) -> Result<(), Diagnostic> {
    if !can_name_a_file(id) {
        let message = format!("`{}` cannot name a role, since it is also a file's name", id.escape_debug());
        let help = format!(
            "use up to {MAX_NAME_BYTES} letters, digits, `_`, `-` and `.`; \
            `hosts.<host>.name` sets the name that a host shows"
        );
        return Err(Diagnostic::error(Code::BadName, message).help(help));
    }
    if text::position(id, RESERVED).is_some() {
        let message = format!("`{id}` is reserved: in routing it stands in place of a role");
        let help = format!("choose another name, such as `{id}_agent`");
        return Err(Diagnostic::error(Code::BadName, message).help(help));
    }
    taken.take(id)
}

fn can_name_a_file(id: &str) -> bool {
    id.starts_with(char::is_alphanumeric)
        && id.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && id.len() <= MAX_NAME_BYTES
        && RelPath::new(id).is_ok()
}

fn check_native_names(host: &Host, layers: &Layers, problems: &mut Diagnostics) {
    let roles = &host.team.roles;
    // The ids have been compared with each other already, so only a new name can clash with one.
    let mut taken = TakenNames::default();
    if roles.values().any(is_renamed) {
        for role in roles.values().filter(|role| !is_renamed(role)) {
            taken.insert(&role.name);
        }
    }
    for role in roles.values() {
        let Err(problem) = check_native_name(host, role, &mut taken) else { continue };
        let place = if is_renamed(role) {
            layers.place(&["roles", &role.id, "hosts", &host.name, "name"])
        } else {
            layers.place(&["roles", &role.id]).key()
        };
        problems.push(problem.at(place));
    }
}

fn check_native_name<'a>(host: &Host, role: &'a Role, taken: &mut TakenNames<'a>) -> Result<(), Diagnostic> {
    let name = &role.name;
    let spec = host.spec();
    // A role takes a built-in agent's place only if its author spells the name out for this host.
    if spec.is_reserved(name) && (spec.keeps_name(name) || !role.overridden.contains(&"name")) {
        let message = format!("`{name}` is reserved on {}", spec.title);
        let mut help = format!("rename the role, or give it a `name` under `hosts.{}`", host.name);
        if !spec.keeps_name(name) {
            help += &format!("; `name: {name}` there says that you mean this one");
        }
        return Err(Diagnostic::error(Code::BadName, message).help(help));
    }
    if !is_renamed(role) {
        return Ok(());
    }
    if name.is_empty() || name.trim() != name || name.contains(char::is_control) {
        return Err(Diagnostic::error(Code::BadName, "a name is one line of text, with no space around it"));
    }
    taken.take(name)
}

fn is_renamed(role: &Role) -> bool {
    role.name != role.id
}

/// The names that are in use. They are compared without the differences that hosts overlook.
#[derive(Default)]
struct TakenNames<'a> {
    by_folded_name: HashMap<String, &'a str>,
}

impl<'a> TakenNames<'a> {
    /// Notes a name, and gives the earlier one that it collides with.
    fn insert(&mut self, name: &'a str) -> Option<&'a str> {
        self.by_folded_name.insert(text::fold(name), name)
    }

    /// Notes a name, and fails if it collides with an earlier one.
    fn take(&mut self, name: &'a str) -> Result<(), Diagnostic> {
        let Some(other) = self.insert(name) else { return Ok(()) };
        let message = format!("the role name `{name}` collides with `{other}`");
        let help = "hosts and file systems overlook letter case, `-` and `_`: rename one of them";
        Err(Diagnostic::error(Code::Duplicate, message).help(help))
    }
}
