//! Whether any role would get more than its author or the user has given it.

use indexmap::IndexMap;

use super::Comparison;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::text;
use crate::format::quote;
use crate::host::view::State;
use crate::pack::{Promise, Rules};
use crate::policy::{Host, LimitElsewhere, Policy, Role};
use crate::render::output::Output;

/// Whether any role's file allows something on a host where that comes after the user's own rules.
pub fn can_override_denials(policy: &Policy) -> bool {
    for host in policy.rendered_hosts() {
        let spec = host.spec();
        let Some(facts) = spec.agents.as_ref().and_then(|agents| agents.grants.as_ref()) else { continue };
        let allows = |role: &Role| Rules::of(&spec.tools, facts, &role.holding.keys).has_grants();
        if facts.rules.is_some() && host.team.roles.values().any(allows) {
            return true;
        }
    }
    false
}

impl Comparison<'_> {
    /// A role that is new to this host must be as limited as it is on the others.
    pub(super) fn review_new_roles(&self, host: &Host, found: &mut Diagnostics) {
        let policy = self.change.policy;
        let mut new_roles: Vec<(&Host, &Role)> = Vec::new();
        for step in self.change.steps.iter().filter(|step| step.before.is_none()) {
            if let Some(Output::File(file)) = self.change.desired.get(&step.path)
                && !self.change.lock.records.contains_key(&step.path)
            {
                new_roles.extend(file.role.map(|role| role.find(policy)));
            }
        }

        let mut by_remedy: IndexMap<(String, String), Vec<&Role>> = IndexMap::new();
        for &(_, role) in new_roles.iter().filter(|(owner, _)| owner.name == host.name) {
            // An author who writes a role for several hosts at once may well tune it for one of them.
            let counts = |other: &LimitElsewhere| {
                let is_new_too =
                    |(owner, new): &(&Host, &Role)| owner.name == other.host && new.id == role.id;
                other.limit == Promise::Access && other.is_in_extra
                    || self.site.layers.iter().all(|layer| !layer.is_home())
                        && !new_roles.iter().any(is_new_too)
            };
            let limits: Vec<_> = policy.limits_elsewhere(host, role).into_iter().filter(counts).collect();
            let Some(first) = limits.first() else { continue };
            let mut keys: IndexMap<&str, String> = IndexMap::new();
            for other in &limits {
                let key = other.limit.key();
                keys.entry(key).or_insert_with(|| format!("{key}: {}", quote::yaml(&other.value)));
            }
            let keys: Vec<_> = keys.into_values().collect();
            by_remedy.entry((first.title.clone(), text::names(&keys))).or_default().push(role);
        }

        for ((other, keys), roles) in by_remedy {
            let ids: Vec<_> = roles.iter().map(|role| &role.id).collect();
            let title = &self.spec.title;
            let message = format!("{title} would give {} more than {other} does", text::names(&ids));
            let name = &host.name;
            let mut help = format!(
                "say {keys} in the role; or, to let it have more, `inherit` for each under its `hosts.{name}`"
            );
            if !host.enforce && !self.spec.guards.is_empty() {
                help += &format!(
                    "\nand say `enforce: true` under `hosts.{name}`, since only the guard holds limits there"
                );
            }
            let place = policy.layers.place(&["roles", &roles[0].id]).key();
            found.push(Diagnostic::error(Code::WiderRole, message).at(place).help(help).about(ids));
        }
    }

    /// On a host where a role's rules follow the user's own, a grant takes back any denial that it meets.
    pub(super) fn review_denials(&self, host: &Host, found: &mut Diagnostics) {
        let Some(facts) = self.spec.agents.as_ref().and_then(|agents| agents.grants.as_ref()) else { return };
        if facts.rules.is_none() {
            return;
        }
        let view = self.view(self.after);
        let mut users_rules = Rules::default();
        let mut files = Vec::new();
        for file in &view.settings {
            let rules = file.keys().map(|keys| Rules::of(&self.spec.tools, facts, keys)).unwrap_or_default();
            if rules.has_denials() {
                files.push(self.change.tree.show(&file.path));
            }
            users_rules.extend(rules);
        }
        if files.is_empty() {
            return;
        }

        let mut by_denial: IndexMap<String, Vec<&String>> = IndexMap::new();
        for role in host.team.roles.values() {
            for denial in
                Rules::of(&self.spec.tools, facts, &role.holding.keys).overridden_denials(&users_rules)
            {
                by_denial.entry(denial).or_default().push(&role.id);
            }
        }
        for (denial, ids) in by_denial {
            let (title, roles, files) = (&self.spec.title, text::names(&ids), files.join(" or "));
            let message = format!(
                "on {title}, what {roles} is granted would override the denial of `{denial}` in {files}"
            );
            let help = format!(
                "take that grant back under the role's `hosts.{}`; or, to make an exception, write the role's rules in `extra` there",
                host.name
            );
            found.push(Diagnostic::error(Code::WiderRole, message).help(help).about(ids));
        }
    }

    /// A new file of servers may keep the host from reading the user's.
    pub(super) fn review_servers(&self, found: &mut Diagnostics) {
        if self.spec.servers.as_ref().is_none_or(|facts| facts.project.len() < 2) {
            return;
        }
        let after = self.view(self.after).servers();
        for server in self.view(self.users).servers().iter().filter(|server| server.state == State::Loaded) {
            let now = after.iter().find(|other| other.path == server.path && other.name == server.name);
            if let Some(State::Hidden { by }) = now.map(|now| &now.state)
                && !after.iter().any(|other| other.name == server.name && other.state == State::Loaded)
            {
                let (path, by) = (self.change.tree.show(&server.path), self.change.tree.show(by));
                let message = format!(
                    "{} would no longer read the servers of {path}, since {by} hides it",
                    self.spec.title
                );
                found.push(
                    Diagnostic::error(Code::HidesFile, message)
                        .help(format!("move them into {by}, or into the policy")),
                );
                return;
            }
        }
    }
}
