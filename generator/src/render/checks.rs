//! Runs a manifest's `checks`, by which a pack refuses a policy or says what its host lacks.

use minijinja::Value;

use super::contexts::{self, Contexts};
use super::engine::Engine;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::source::Place;
use crate::base::{parallel, text};
use crate::pack::{Check, Level};
use crate::policy::{Policy, Role};

pub(super) fn run(policy: &Policy, engines: &[&Engine<'_>], contexts: &Contexts<'_>) -> Diagnostics {
    let mut checks = Vec::new();
    for engine in engines {
        checks.extend(PackCheck::all(policy, engine, &engine.pack.manifest.checks, &["checks"]));
    }
    let mut problems = Diagnostics::default();
    let run = |check: &PackCheck<'_>| {
        let pack = check.engine.pack;
        let roles = if check.check.each.is_some() { contexts.roles_of(pack, check.of()) } else { &[] };
        check.run(&contexts.of_pack(pack), roles)
    };
    for result in parallel::map_of_size(policy.common.roles.len(), &checks, run) {
        if let Some(Some(diagnostic)) = problems.keep(result) {
            problems.push(diagnostic);
        }
    }
    for host in engines.iter().filter_map(|engine| policy.hosts.get(&engine.pack.name)) {
        problems.extend(host.notes_on_grants());
        if contexts.scope.is_project() {
            problems.extend(host.ignored_project_settings(&policy.layers));
        }
    }
    problems
}

pub(super) struct PackCheck<'a> {
    policy: &'a Policy,
    engine: &'a Engine<'a>,
    check: &'a Check,
    /// The key path of its list in the manifest, and its index there.
    list: &'a [&'a str],
    index: String,
}

impl<'a> PackCheck<'a> {
    /// The checks of the list at a key path of the manifest.
    pub fn all(
        policy: &'a Policy,
        engine: &'a Engine<'a>,
        checks: &'a [Check],
        list: &'a [&'a str],
    ) -> Vec<PackCheck<'a>> {
        let numbered = checks.iter().enumerate();
        numbered
            .map(|(index, check)| PackCheck { policy, engine, check, list, index: index.to_string() })
            .collect()
    }

    /// The host whose roles it goes through, if that is not the pack's own.
    pub fn of(&self) -> Option<&str> {
        self.check.of.as_deref()
    }

    pub fn run(&self, values: &Value, roles: &[(&Role, Value)]) -> Result<Option<Diagnostic>> {
        let condition = self.engine.condition(&self.check.when, &self.key_path("when"))?;
        if self.check.each.is_none() {
            if !condition.holds(values)? {
                return Ok(None);
            }
            return Ok(Some(self.diagnostic(values, None)?));
        }

        let mut matching = Vec::new();
        for (role, role_value) in roles {
            let values = contexts::with_role(values, role_value);
            if condition.holds(&values)? {
                matching.push((*role, values));
            }
        }
        // One message names all the roles, and is worded and placed for the first.
        let Some((first, values)) = matching.first() else { return Ok(None) };
        let ids: Vec<_> = matching.iter().map(|(role, _)| &role.id).collect();
        let mut diagnostic = self.diagnostic(values, Some(first))?;
        diagnostic.message += &format!(" ({})", text::names(&ids));
        Ok(Some(diagnostic.about(ids)))
    }

    fn key_path<'k>(&'k self, key: &'k str) -> Vec<&'k str> {
        [self.list, &[&self.index, key]].concat()
    }

    fn diagnostic(&self, values: &Value, role: Option<&Role>) -> Result<Diagnostic> {
        let fill = |template, key| self.engine.inline(template, &self.key_path(key), values.clone());
        let code = match &self.check.code {
            Some(code) => Code::OfPack(code.clone()),
            None => Code::PackCheck,
        };
        let severity = match self.check.level {
            Level::Error => Severity::Error,
            Level::Warning => Severity::Warning,
            Level::Note => Severity::Note,
        };
        let mut diagnostic = Diagnostic::new(code, severity, fill(&self.check.message, "message")?);
        if let Some(help) = &self.check.help {
            diagnostic = diagnostic.help(fill(help, "help")?);
        }
        if let Some(dotted) = &self.check.at {
            diagnostic = diagnostic.at(self.place(dotted, role));
        }
        Ok(diagnostic)
    }

    /// Where the check's `at` is written. An agent's own field may have been set for this host alone.
    fn place(&self, dotted: &str, role: Option<&Role>) -> Place {
        let path: Vec<_> = dotted.split('.').collect();
        let host = self.policy.hosts.get(self.check.of.as_ref().unwrap_or(&self.engine.pack.name));
        match (role, host, path.as_slice()) {
            (Some(_), Some(host), [field]) | (None, Some(host), ["main", field]) => {
                self.policy.origin(host, role, field)
            }
            (Some(role), _, path) => self.policy.layers.place(&[&["roles", &role.id], path].concat()),
            (None, _, path) => self.policy.layers.place(path),
        }
    }
}
