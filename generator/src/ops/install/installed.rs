//! What is installed now, for `check --user` and `verify --user`.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Home, HomeName, Installation, Job, Loaded, Origin, Request};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::sync::CheckReport;

/// What `rolecast check --user` found.
#[derive(Serialize, JsonSchema)]
pub struct UserCheckReport {
    /// Whether every home is up to date.
    pub ok: bool,
    /// By the name of each host that has an installation.
    pub hosts: IndexMap<String, HomeCheck>,
}

/// What was found in one host's home.
#[derive(Serialize, JsonSchema)]
pub struct HomeCheck {
    #[serde(skip)]
    pub home: HomeName,
    /// The profile that it was installed with, if there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(flatten)]
    pub report: CheckReport,
}

/// Compares each home with the policy that it was installed from, or with `policy` if that is given.
pub fn check(homes: &[Home], policy: Option<&Path>) -> Result<UserCheckReport> {
    require_records(homes)?;
    let all = Installed::all(homes, policy)?;
    let installation = Installed::installation(homes, &all)?;
    let mut hosts = IndexMap::new();
    for (Installed { home, loaded, request }, job) in all.iter().zip(&installation.jobs) {
        let mut diagnostics = loaded.warnings.clone();
        diagnostics.extend(job.diagnostics.clone());
        let report =
            CheckReport::new(installation.plan(job)?, &loaded.policy, diagnostics, &request.command());
        hosts.insert(
            home.host.clone(),
            HomeCheck { home: home.name(), profile: request.profile.clone(), report },
        );
    }
    Ok(UserCheckReport { ok: hosts.values().all(|home| home.report.ok), hosts })
}

impl UserCheckReport {
    /// Makes it a failure that a warning is left in some home.
    pub fn refuse_warnings(&mut self) {
        for home in self.hosts.values_mut() {
            home.report.refuse_warnings();
            self.ok &= home.report.ok;
        }
    }
}

/// A home with the policy that it was installed from, as that policy is now.
pub struct Installed<'a> {
    pub home: &'a Home,
    pub request: Request,
    pub loaded: Arc<Loaded>,
}

impl<'a> Installed<'a> {
    /// Each of `homes` that has an install record. `policy` replaces the recorded one.
    pub fn all(homes: &'a [Home], policy: Option<&Path>) -> Result<Vec<Installed<'a>>> {
        let mut all: Vec<Installed<'a>> = Vec::new();
        for home in homes {
            // A host that has moved to another folder no longer reads this one.
            if all.iter().any(|installed| installed.home.host == home.host) {
                continue;
            }
            let Some(mut request) = home.request.clone() else { continue };
            if let Some(file) = policy {
                request.origin = Origin::Policy(file.to_owned());
            }
            let is_alike =
                |other: &Request| other.origin == request.origin && other.profile == request.profile;
            let loaded = match all.iter().find(|other| is_alike(&other.request)) {
                Some(other) => other.loaded.clone(),
                None => Arc::new(request.reload()?),
            };
            all.push(Installed { home, loaded, request });
        }
        Ok(all)
    }

    /// The run that would bring all of them up to date.
    pub fn installation(homes: &'a [Home], all: &'a [Installed<'a>]) -> Result<Installation<'a>> {
        let together: Vec<_> = all.iter().map(|installed| installed.home).collect();
        let mut jobs = Vec::new();
        for installed in all {
            jobs.push(Job::new(&installed.loaded, &installed.request, installed.home, &together)?);
        }
        Installation::new(homes, jobs, &[])
    }
}

/// Refuses to judge an installation if there is none, or if a home has lost the record of its policy.
pub fn require_records(homes: &[Home]) -> Result<()> {
    for home in homes {
        if home.request.is_none() && home.has_outputs(homes)? {
            let message = "Rolecast's files are here, but not the record of the policy that they came from";
            let help = "`rolecast install` writes a new record, and `rolecast uninstall` removes the files";
            return Err(home.blame(Diagnostic::error(Code::LostState, message).help(help).into()));
        }
    }
    if homes.iter().all(|home| home.request.is_none()) {
        let problem = Diagnostic::error(Code::NotInstalled, "nothing is installed user-wide");
        return Err(problem.help("`rolecast install` does that").into());
    }
    Ok(())
}
