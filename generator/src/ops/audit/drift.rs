//! Children that did not run as the policy says.

use std::collections::BTreeMap;

use serde::Serialize;

use super::entry::{Entry, is_model};
use super::period::Time;
use crate::base::source::Position;
use crate::host::logs::Agent;
use crate::policy::{Access, Policy};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Model,
    Effort,
    NoRole,
    Wrote,
    Delegated,
}

/// The runs of one role that strayed in one way.
#[derive(Serialize)]
pub struct Drift {
    pub kind: Kind,
    pub role: String,
    pub host: &'static str,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub runs: usize,
    /// When the latest of them began, and its log.
    pub last: Time,
    pub log: String,
    /// The line of the policy that it went against.
    pub at: Option<Position>,
}

/// The kind, what the policy says, and what the log says.
type Finding<'a> = (Kind, Option<&'a str>, Option<&'a str>);

pub fn drift(entries: &[Entry], policy: &Policy) -> Vec<Drift> {
    let mut groups: BTreeMap<_, Vec<&Entry>> = BTreeMap::new();
    for entry in entries {
        for finding in findings(entry) {
            groups.entry((entry.name, entry.thread.host, finding)).or_default().push(entry);
        }
    }
    let drift = groups.into_iter().filter_map(|((role, host, (kind, expected, actual)), runs)| {
        let last = runs.last()?;
        let field = match kind {
            Kind::Model => "model",
            Kind::Effort => "effort",
            Kind::Wrote => "access",
            Kind::NoRole | Kind::Delegated => "delegate",
        };
        Some(Drift {
            kind,
            role: role.to_owned(),
            host,
            expected: expected.map(str::to_owned),
            actual: actual.map(str::to_owned),
            runs: runs.len(),
            last: Time(last.run.start),
            log: last.thread.file.display().to_string(),
            at: last
                .host
                .zip(last.role)
                .map(|(host, role)| policy.origin(host, Some(role), field).position()),
        })
    });
    drift.collect()
}

fn findings<'a>(entry: &Entry<'a>) -> Vec<Finding<'a>> {
    let Some(host) = entry.host else { return Vec::new() };
    let Some(role) = entry.role else {
        let roleless = matches!(entry.thread.agent, Agent::Unnamed(_));
        return Vec::from_iter(roleless.then_some((Kind::NoRole, None, None)));
    };
    let mut found = Vec::new();
    for usage in &entry.run.usage {
        let (model, effort) = (role.choice.model.as_deref(), role.choice.effort.as_deref());
        if model.zip(usage.model.as_deref()).is_some_and(|(model, logged)| !is_model(host, model, logged)) {
            found.push((Kind::Model, model, usage.model.as_deref()));
        }
        if effort.zip(usage.effort.as_deref()).is_some_and(|(effort, logged)| effort != logged) {
            found.push((Kind::Effort, effort, usage.effort.as_deref()));
        }
    }
    if let Some(access @ (Access::ReadOnly | Access::Run)) = role.access
        && !entry.run.edits.is_empty()
    {
        found.push((Kind::Wrote, Some(access.as_str()), None));
    }
    if entry.delegated && !role.delegate {
        found.push((Kind::Delegated, None, None));
    }
    found.sort_unstable();
    found.dedup();
    found
}

impl Drift {
    /// What happened, to follow the role's name.
    pub fn describe(&self) -> String {
        let [expected, actual] =
            [&self.expected, &self.actual].map(|text| text.as_deref().unwrap_or_default());
        match self.kind {
            Kind::Model => format!("ran on {actual}, not {expected}"),
            Kind::Effort => format!("ran at effort {actual}, not {expected}"),
            Kind::NoRole => "was started without a role".to_owned(),
            Kind::Wrote => format!("edited files, but its access is {expected}"),
            Kind::Delegated => "started a child of its own".to_owned(),
        }
    }
}
