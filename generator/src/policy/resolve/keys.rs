//! Finds the keys of an agent that are missing, in the wrong place or at odds with each other.

use super::{Resolver, is_enabled_on};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::policy::syntax;

impl Resolver<'_> {
    pub(super) fn check_main_keys(&mut self) {
        for (host, overrides) in &self.written.main.hosts {
            if !overrides.hosts.is_empty() {
                self.report_key(&["main", "hosts", host, "hosts"], nested_hosts());
            }
        }
    }

    /// A role and its overrides have one type, which cannot say what belongs in only one of the two.
    pub(super) fn check_role_keys(&mut self, id: &str, role: &syntax::Role) {
        let keys_for_one_host = [
            ("name", role.name.is_some()),
            ("path", role.path.is_some()),
            ("extra", !role.extra.is_empty()),
            ("ignored", !role.ignored.is_empty()),
        ];
        for (key, is_set) in keys_for_one_host {
            if is_set {
                let problem = Diagnostic::error(Code::BadValue, format!("`{key}` is for one host"));
                self.report_key(&["roles", id, key], problem.help("move it under the role's `hosts.<host>`"));
            }
        }
        for (host, overrides) in &role.hosts {
            if !overrides.hosts.is_empty() {
                self.report_key(&["roles", id, "hosts", host, "hosts"], nested_hosts());
            }
            for (key, is_set) in
                [("only", overrides.only.is_some()), ("on_demand", overrides.on_demand.is_some())]
            {
                if is_set {
                    let problem = Diagnostic::error(Code::BadValue, format!("`{key}` is not for one host"));
                    self.report_key(
                        &["roles", id, "hosts", host, key],
                        problem.help("move it out of `hosts`"),
                    );
                }
            }
            if overrides.enabled == Some(true) && !is_enabled_on(role, host) {
                let message = format!("the role is enabled for `{host}`, which its `only` leaves out");
                let problem =
                    Diagnostic::error(Code::BadValue, message).help(format!("add `{host}` to `only`"));
                self.report(&["roles", id, "hosts", host, "enabled"], problem);
            }
        }
        let judges = std::iter::once(role).chain(role.hosts.values()).any(|variant| variant.judges.is_some());
        if judges && role.on_demand == Some(true) {
            let message = format!("`{id}` judges a stage, so every goal would wait for it");
            let problem = Diagnostic::error(Code::BadValue, message)
                .help("remove `judges`, or give it a row and `on_demand: false`");
            self.report(&["roles", id, "on_demand"], problem);
        }
        if role.only.as_ref().is_some_and(Vec::is_empty) {
            let help = "name a host; `enabled: false` leaves the role out everywhere";
            self.report(
                &["roles", id, "only"],
                Diagnostic::error(Code::BadValue, "`only` names no host").help(help),
            );
        }
        for (key, text) in [("description", &role.description), ("instructions", &role.instructions)] {
            if text.is_none() {
                let mut problem =
                    Diagnostic::error(Code::MissingKey, format!("the role `{id}` has no `{key}`"));
                if let Some(meant) = self.misspelled_role(id, role) {
                    problem = problem.help(format!("did you mean `{meant}`?"));
                }
                self.report(&["roles", id, key], problem.at(self.layers.place(&["roles", id]).key()));
            }
        }
    }

    /// An entry with no description may be meant to change a role that has one, and not to be a new role.
    fn misspelled_role(&self, id: &str, role: &syntax::Role) -> Option<String> {
        if role.description.is_some() {
            return None;
        }
        let described = self.written.roles.iter().filter(|(_, other)| other.description.is_some());
        let ids: Vec<_> = described.map(|(id, _)| id).collect();
        text::nearest(id, &ids).map(str::to_owned)
    }
}

fn nested_hosts() -> Diagnostic {
    Diagnostic::error(Code::BadValue, "`hosts` cannot stand inside `hosts`")
}
