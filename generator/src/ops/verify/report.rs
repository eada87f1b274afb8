//! The report of `rolecast verify`. Its JSON is a contract, and the doc comments here are the
//! schema's descriptions.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::arrival::Arrivals;
use super::examine::Examination;
use super::judge::{AgentChecks, AspectCheck, Judgement};
use crate::base::diagnostic::Diagnostics;
use crate::host::probe::finding::{Aspect, HostFinding};
use crate::policy::Holder;

/// What the real hosts did, beside what the policy declares.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// Whether every host that was verified is free of faults.
    pub ok: bool,
    /// The hosts that were verified, by their names in the policy.
    pub hosts: IndexMap<String, HostReport>,
    /// The hosts that could not be verified here, each with the reason.
    pub skipped: IndexMap<String, String>,
    /// The diagnostics of all the hosts.
    pub diagnostics: Diagnostics,
}

/// What became of one host.
#[derive(Serialize, JsonSchema)]
pub struct HostReport {
    /// The host's name in prose.
    #[serde(skip)]
    pub title: String,
    /// Whether the job could be done. If not, the last of the diagnostics say why.
    #[serde(skip)]
    pub finished: bool,
    /// The version of the host's program, or null if it gave none.
    pub version: Option<String>,
    /// Whether the job could be done, and found no mismatch and no fault in the setup.
    pub ok: bool,
    /// Whether a session was run and judged.
    pub ran: bool,
    /// The main agent, or null if no session was judged.
    pub main: Option<AgentReport>,
    /// The roles, by id. A role that is disabled for the host is here only if it started.
    pub roles: IndexMap<String, AgentReport>,
    /// The rules that the host should get, by id.
    pub rules: Arrivals,
    /// The commands that it has a file for, by name.
    pub commands: Arrivals,
    /// The faults in the setup, the causes of mismatches, and advice.
    pub diagnostics: Diagnostics,
}

/// One agent, as declared and as observed.
#[derive(Serialize, JsonSchema)]
pub struct AgentReport {
    /// The model that the host asked for, or null if that was not observed.
    pub model: Option<String>,
    /// The effort that the host asked for, or null if it asked for none or that was not observed.
    pub effort: Option<String>,
    /// Whether the agent follows the policy in the user's own sessions. Null if nothing is wrong, but
    /// a part is not proved.
    pub ok: Option<bool>,
    /// The tools that the agent was offered.
    pub tools: Vec<String>,
    /// Each comparison that applies to the agent.
    pub checks: IndexMap<Aspect, CheckReport>,
    /// A few words on what fails the agent in the user's own sessions, whatever the scratch copy shows.
    #[serde(skip)]
    pub setup_fault: Option<&'static str>,
}

/// One comparison between the policy and the session.
#[derive(Serialize, JsonSchema)]
pub struct CheckReport {
    /// What the policy says, or null where it leaves this open.
    pub declared: Option<String>,
    /// What the session showed, or null where there is no value to show.
    pub observed: Option<String>,
    /// How the comparison came out.
    pub verdict: CheckVerdict,
    /// For a promise that is not broken, what keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_by: Option<Holder>,
    /// For a mismatch, its likely cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// For a mismatch, what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// How a comparison came out.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CheckVerdict {
    /// The session agrees with the policy.
    Ok,
    /// It could not be observed, which never counts as a pass.
    #[serde(rename = "not proved")]
    NotProved,
    /// The session contradicts the policy.
    Mismatch,
}

impl Report {
    pub(super) fn new(hosts: IndexMap<String, HostReport>, skipped: IndexMap<String, String>) -> Report {
        let ok = hosts.values().all(|host| host.ok);
        let mut diagnostics = Diagnostics::default();
        for host in hosts.values() {
            diagnostics.extend(host.diagnostics.clone());
        }
        Report { ok, hosts, skipped, diagnostics }
    }

    /// Whether the job could be done for every host that was verified.
    pub fn is_finished(&self) -> bool {
        self.hosts.values().all(|host| host.finished)
    }
}

impl HostReport {
    pub(super) fn new(title: &str, examination: Examination) -> HostReport {
        let Examination { version, findings, agents, rules, commands, failure, .. } = examination;
        let finished = failure.is_none();
        let mut diagnostics = Diagnostics(findings.iter().filter_map(HostFinding::reported).collect());
        if let Some(failure) = failure {
            diagnostics.extend(failure);
        }

        let mut main = None;
        let mut roles = IndexMap::new();
        if let Some((main_checks, role_checks)) = agents.split_first() {
            main = Some(AgentReport::new(main_checks, &findings));
            for role in role_checks {
                roles.insert(role.name.clone(), AgentReport::new(role, &findings));
            }
        }
        let ok = finished && !diagnostics.has_errors();
        let ran = main.is_some();
        HostReport {
            title: title.to_owned(),
            finished,
            version,
            ok,
            ran,
            main,
            roles,
            rules,
            commands,
            diagnostics,
        }
    }

    /// The checks of the main agent and then of each role.
    pub fn all_checks(&self) -> Vec<(Aspect, &CheckReport)> {
        let mut checks = Vec::new();
        for agent in self.main.iter().chain(self.roles.values()) {
            for (aspect, check) in &agent.checks {
                checks.push((*aspect, check));
            }
        }
        checks
    }
}

impl AgentReport {
    fn new(agent: &AgentChecks, findings: &[HostFinding]) -> AgentReport {
        let setup_fault = setup_fault(agent, findings);
        let ok = if agent.has(Judgement::Wrong) || setup_fault.is_some() {
            Some(false)
        } else if agent.has(Judgement::NotProved) {
            None
        } else {
            Some(true)
        };
        AgentReport {
            model: agent.observed(Aspect::Model),
            effort: agent.observed(Aspect::Effort),
            ok,
            tools: agent.tools.clone(),
            checks: agent.checks.iter().map(|check| (check.aspect, CheckReport::new(check))).collect(),
            setup_fault,
        }
    }

    pub fn has_mismatch(&self) -> bool {
        self.checks.values().any(|check| check.verdict == CheckVerdict::Mismatch)
    }
}

impl CheckReport {
    fn new(check: &AspectCheck) -> CheckReport {
        let (verdict, held_by) = match check.judgement {
            Judgement::Right => (CheckVerdict::Ok, None),
            Judgement::Held(holder) => (CheckVerdict::Ok, Some(holder)),
            Judgement::NotProved => (CheckVerdict::NotProved, None),
            Judgement::Wrong => (CheckVerdict::Mismatch, None),
        };
        CheckReport {
            declared: check.declared.clone(),
            observed: check.observed.clone(),
            verdict,
            held_by,
            cause: check.cause.as_ref().map(|cause| cause.message.clone()),
            fix: check.cause.as_ref().and_then(|cause| cause.help.clone()),
        }
    }
}

fn setup_fault(agent: &AgentChecks, findings: &[HostFinding]) -> Option<&'static str> {
    if let Some(finding) = findings.iter().find(|finding| finding.fails(&agent.name)) {
        return Some(finding.label.unwrap_or("see below"));
    }
    if agent.has(Judgement::Held(Holder::Stated)) && findings.iter().any(HostFinding::idles_guard) {
        return Some("guard not running");
    }
    None
}
