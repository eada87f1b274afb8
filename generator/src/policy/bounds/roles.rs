//! Whether the roles of a layer from git may do more in the finished policy.

use std::collections::HashMap;

use super::Comparison;
use crate::base::path::vendor_folder;
use crate::base::source::{Origin, Place};
use crate::policy::diff::holds_program;
use crate::policy::widening::{RoleOnHost, Widening, widenings};
use crate::policy::{Host, Role};

/// The keys of a server, in the order in which they are blamed for a change.
const SERVER_KEYS: [&str; 8] = ["command", "url", "external", "args", "env", "bearer", "headers", "hosts"];

impl Comparison<'_> {
    pub(super) fn compare_roles(&mut self) {
        let (policy, baseline) = (self.policy, self.baseline);
        for host in policy.rendered_hosts() {
            let old_host = &baseline.hosts[&host.name];
            let pairs = pair_roles(old_host, host);
            for &(old, new) in &pairs {
                self.compare_role(RoleOnHost { host: old_host, role: old }, RoleOnHost { host, role: new });
            }
            let roles: Vec<_> = pairs.into_iter().map(|(_, new)| new).collect();
            self.compare_servers(old_host, host, &roles);
            if !roles.is_empty() {
                self.compare_pack(host);
            }
        }
    }

    fn compare_role(&mut self, old: RoleOnHost<'_>, new: RoleOnHost<'_>) {
        let (id, host) = (new.role.id.as_str(), new.host.name.as_str());
        let mut found = widenings(Some(old), new);
        if self.baseline.disabled.contains(&(old.role.id.clone(), host.to_owned())) {
            found.insert(0, Widening::Host);
        }
        // The host runs a role's hooks whatever its access is.
        for (key, value) in &new.role.extra {
            let is_new = !value.is_null() && old.role.extra.get(key) != Some(value);
            if is_new && holds_program(key) && old.role.grants.has_narrow_access() {
                found.push(Widening::Extra { key: key.clone() });
            }
        }
        let has_wider_access = found.iter().any(|widening| widening.key() == "access");
        for widening in &found {
            // The first of these that has changed is the cause, and else the last of them.
            let keys = match widening {
                Widening::Host => vec!["only", "enabled"],
                Widening::Extra { key } => {
                    let place = self.blame(&["roles", id, "hosts", host, "extra", key]);
                    self.report(&["roles", id, "extra", key], format!("for `{id}`, {widening}"), place);
                    continue;
                }
                Widening::Limit { limit, .. }
                    if has_wider_access && self.follows_from_access(old, limit.key()) =>
                {
                    vec![limit.key(), "access"]
                }
                Widening::Limit { limit, .. } | Widening::Enforcement { limit, .. } => vec![limit.key()],
            };
            let changed = keys.iter().find_map(|&key| Some((key, self.role_key_changed_at(new, key)?)));
            let (key, place) = changed.unwrap_or_else(|| (keys[keys.len() - 1], self.blame_role(new)));
            let change = match widening {
                Widening::Host => format!("`{id}` is not for {}", new.host.spec().title),
                _ => format!("for `{id}`, {widening}"),
            };
            self.report(&["roles", id, key], change, place);
        }
    }

    /// A narrow access brings limits on the web and on MCP tools with it, unless the layer states them.
    fn follows_from_access(&self, old: RoleOnHost<'_>, key: &str) -> bool {
        let place = self.baseline.layers.place(&old.host.key_path(Some(old.role), key));
        matches!(key, "web" | "mcp") && !place.key().is_written()
    }

    fn role_key_changed_at(&self, new: RoleOnHost<'_>, key: &str) -> Option<Place> {
        let (id, host) = (&new.role.id, &new.host.name);
        self.changed_at(&["roles", id, "hosts", host, key]).or_else(|| self.changed_at(&["roles", id, key]))
    }

    /// For a limit whose own key has not changed.
    fn blame_role(&self, new: RoleOnHost<'_>) -> Place {
        self.blame(&["roles", &new.role.id, "hosts", &new.host.name, "extra"])
    }

    /// A role that may use a server may do whatever the program behind that name does.
    fn compare_servers(&mut self, old: &Host, new: &Host, roles: &[&Role]) {
        for name in self.baseline.written.mcp.keys() {
            // Where the policy has no entry, whatever the user has under that name takes its place.
            let is_granted = |role: &&&Role| match &role.grants.mcp {
                Some(grants) => grants.iter().any(|grant| grant.server == *name),
                None => new.servers.entries.contains_key(name),
            };
            if new.servers.names.contains(name)
                && old.servers.entries.get(name) != new.servers.entries.get(name)
                && let Some(role) = roles.iter().find(is_granted)
            {
                let changed = SERVER_KEYS.iter().find_map(|key| self.changed_at(&["mcp", name, key]));
                let place = changed.unwrap_or_else(|| self.blame(&["mcp", name]));
                let change =
                    format!("`{}` may use the server `{name}`, which is set up differently", role.id);
                self.report(&["mcp", name], change, place);
            }
        }
    }

    /// Templates can write anything, so only a built-in pack or the layer's own is known to keep a limit.
    fn compare_pack(&mut self, host: &Host) {
        let Some(manifest) = host.pack.source.origin.file() else { return };
        let folder = vendor_folder(manifest);
        let mut files = self.baseline.origins.iter().filter_map(Origin::file);
        if folder.is_some() && files.any(|file| vendor_folder(file) == folder) {
            return;
        }
        let index = self.policy.packs.iter().position(|pack| pack.name == host.name).unwrap_or_default();
        let place = self.policy.layers.place(&["targets", &index.to_string()]);
        let change = format!("its roles are written by {manifest}, which may leave their limits out");
        self.report(&["targets", &host.name], change, place);
    }
}

/// Each of the layer's roles, with each that stands for it now: by its id, or by the name that the host sees.
fn pair_roles<'a>(old: &'a Host, new: &'a Host) -> Vec<(&'a Role, &'a Role)> {
    let by_id: HashMap<_, _> = old.team.roles.values().map(|role| (role.id.to_lowercase(), role)).collect();
    let by_name: HashMap<_, _> =
        old.team.roles.values().map(|role| (role.name.to_lowercase(), role)).collect();
    let mut pairs = Vec::new();
    for role in new.team.roles.values() {
        let same_id = by_id.get(&role.id.to_lowercase());
        pairs.extend(same_id.map(|&old| (old, role)));
        if let Some(&same_name) = by_name.get(&role.name.to_lowercase())
            && same_id.is_none_or(|old| old.id != same_name.id)
        {
            pairs.push((same_name, role));
        }
    }
    pairs
}
