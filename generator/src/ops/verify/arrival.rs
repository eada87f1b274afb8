//! How a rule or a command fared in a run.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::report::CheckVerdict;
use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::host::probe::finding::HostFinding;
use crate::host::probe::setup::Setup;

/// By the id of the rule or the command.
pub type Arrivals = IndexMap<String, Arrival>;

/// Whether a rule or a command reached the model.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Arrival {
    /// How the comparison came out.
    pub verdict: CheckVerdict,
    /// How it arrived, what went wrong, or why it is not proved.
    pub observed: String,
}

impl Arrival {
    pub(super) fn ok(how: impl Into<String>) -> Arrival {
        Arrival { verdict: CheckVerdict::Ok, observed: how.into() }
    }

    pub(super) fn wrong(what: impl Into<String>) -> Arrival {
        Arrival { verdict: CheckVerdict::Mismatch, observed: what.into() }
    }

    pub(super) fn not_proved(reason: impl Into<String>) -> Arrival {
        Arrival { verdict: CheckVerdict::NotProved, observed: reason.into() }
    }
}

/// An error for each mismatch. `kind` is `rule` or `command`.
pub(super) fn faults(setup: &Setup<'_>, kind: &str, arrivals: &Arrivals) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for (id, arrival) in arrivals.iter().filter(|(_, arrival)| arrival.verdict == CheckVerdict::Mismatch) {
        let message = format!("on {}, the {kind} `{id}` fails: {}", setup.title(), arrival.observed);
        let help = format!(
            "`rolecast explain --host {} --loads` shows what it reads, and what hides what",
            setup.subject.host.name
        );
        findings.push(Diagnostic::error(Code::Mismatch, message).help(help).about([id]).into());
    }
    findings
}
