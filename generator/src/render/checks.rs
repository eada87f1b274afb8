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
        for (index, check) in engine.pack.manifest.checks.iter().enumerate() {
            checks.push(PackCheck { policy, engine, check, index: index.to_string() });
        }
    }
    let mut problems = Diagnostics::default();
    for result in parallel::map_of_size(policy.common.roles.len(), &checks, |check| check.run(contexts)) {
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

struct PackCheck<'a> {
    policy: &'a Policy,
    engine: &'a Engine<'a>,
    check: &'a Check,
    /// Its index among the manifest's checks.
    index: String,
}

impl PackCheck<'_> {
    fn run(&self, contexts: &Contexts<'_>) -> Result<Option<Diagnostic>> {
        let pack = self.engine.pack;
        let values = contexts.of_pack(pack);
        let condition = self.engine.condition(&self.check.when, &["checks", &self.index, "when"])?;
        if self.check.each.is_none() {
            if !condition.holds(&values)? {
                return Ok(None);
            }
            return Ok(Some(self.diagnostic(&values, None)?));
        }

        let mut matching = Vec::new();
        for (role, role_value) in contexts.roles_of(pack, self.check.of.as_deref()) {
            let values = contexts::with_role(&values, role_value);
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

    fn diagnostic(&self, values: &Value, role: Option<&Role>) -> Result<Diagnostic> {
        let fill =
            |template, key| self.engine.inline(template, &["checks", &self.index, key], values.clone());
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
