//! The likely cause of a mismatch.

use super::{Check, Run};
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::host::probe::finding::{Field, Finding};
use crate::host::probe::script::Trace;
use crate::policy::Role;
use crate::routing::MAIN;

impl Run<'_> {
    /// What accounts for a mismatch. If none of the findings does, one is added.
    pub(super) fn cause(
        &self,
        role: Option<&Role>,
        check: &Check,
        trace: &Trace,
        findings: &mut Vec<Finding>,
    ) -> Diagnostic {
        let agent = role.map_or(MAIN, |role| &role.id);
        let able = findings.iter().enumerate().filter(|(_, finding)| finding.can_explain(agent, check.field));
        if let Some((index, _)) = able.min_by_key(|(_, finding)| finding.diagnostic.severity) {
            findings[index].explain(agent, check.field);
            return findings[index].diagnostic.clone();
        }
        let mismatch = self.mismatch(role, check, trace);
        findings.push(Finding::from(mismatch.clone()).about([agent]));
        mismatch
    }

    fn mismatch(&self, role: Option<&Role>, check: &Check, trace: &Trace) -> Diagnostic {
        let (subject, key) = (self.setup.subject, check.field.key());
        let (declared, observed) = (check.declared.as_deref(), check.observed.as_deref().unwrap_or("unset"));
        let values = format!("`{observed}`, not `{}`", declared.unwrap_or("the parent's"));
        let (what, likely) = match check.field {
            Field::Start if declared == Some("disabled") => (
                "started, though it is disabled there".to_owned(),
                "the host loads another host's file or a leftover; remove that, or enable the role",
            ),
            Field::Start if !trace.requests.is_empty() => (
                format!("was {observed}"),
                "the host also loads another host's file for it; give the two files the same path below their folders",
            ),
            Field::Start => (
                format!("was {observed}"),
                "the host dropped or refused it; look at the role's `extra` keys, its model, and settings that deny agents",
            ),
            Field::Model => (
                format!("ran on {values}"),
                "the host replaces this model, or a setting of yours does; name in `models` the one that it sends",
            ),
            Field::Effort => (
                format!("ran at the effort {values}"),
                "the model lacks this effort, or a setting of yours changes it; choose another, or map it in `hosts.<host>.efforts`",
            ),
            Field::Instructions | Field::Routing => (
                format!("got its {key} {observed}"),
                "the host leaves out or expands part of the text; look for a setting that excludes it, and for `@path` or `${name}` in it",
            ),
            Field::Access | Field::Delegation => (
                format!("has `{key}` {values}"),
                "the role's `extra` keys or your own settings change its tools, or its model is not offered them; change those, or the policy",
            ),
            Field::Outcome | Field::RoleRequired | Field::Overrides => (
                format!("was not held to `{key}`"),
                "the host did not run the guard, or the `rolecast` on PATH is another version; upgrade both",
            ),
        };
        // A role's name may be an ordinary word, so it counts only in quotes or as a file's stem.
        let marks = [("`", "`"), ("'", "'"), ("\"", "\""), ("/", "."), ("\\", ".")];
        let names =
            role.iter().flat_map(|role| marks.map(|(open, close)| format!("{open}{}{close}", role.id)));
        let names: Vec<_> =
            names.chain(declared.filter(|_| check.field == Field::Model).map(str::to_owned)).collect();
        let is_about = |line: &&str| names.iter().any(|name| line.contains(name));
        let refusal = trace.spawned.lines().next().filter(|_| trace.requests.is_empty());
        let said = self.complaints.iter().map(String::as_str).filter(is_about).take(2).chain(refusal);
        let help: String = said.map(|line| format!("\nit said: {line}")).collect();
        let who = role.map_or("the main agent".to_owned(), |role| format!("`{}`", role.id));
        let place = match (check.field, role) {
            (Field::Model | Field::Effort | Field::Access, _) if declared.is_some() => {
                subject.policy.origin(subject.host, role, key)
            }
            (_, Some(role)) => subject.policy.layers.place(&["roles", &role.id]).key(),
            (_, None) => subject.policy.layers.place(&["targets"]).key(),
        };
        Diagnostic::error(Code::Mismatch, format!("on {}, {who} {what}", self.setup.title()))
            .at(place)
            .help(format!("likely, {likely}{help}"))
    }
}
