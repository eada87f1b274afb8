//! Proves a policy on the real hosts, with no key and no tokens.
//!
//! For each host: read the user's files as they are (`setup`), judge what a scratch home would hide
//! (`situation`), copy the harmless part of them (`scratch`), have the stand-in model make the parent
//! start every role there (`trial`), and compare what the host sent with the policy (`judge`).

// Pure.
mod judge;
pub mod report;
mod trial;

// Effects.
mod preflight;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use self::judge::Proof;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::host::probe::Probe;
use crate::host::probe::finding::Finding;
use crate::host::probe::redact;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::{Agent, Play};
use crate::host::probe::setup::Setup;
use crate::host::probe::setup::Subject;
use crate::system::process::{self, Watch};
use crate::system::standin::StandIn;

/// What became of one host.
pub struct Outcome {
    /// The host's key in a policy.
    pub host: String,
    pub title: String,
    pub version: Option<String>,
    /// `None` if the host was not run.
    proof: Option<Proof>,
    findings: Vec<Finding>,
    /// Why the job could not be finished.
    pub failure: Option<Diagnostics>,
}

/// How far to go.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Situation,
    Proof,
}

/// Verifies a host with its `program`. Whatever happens, no process or folder is left.
pub fn verify(
    probe: &'static dyn Probe,
    program: &Path,
    subject: Subject<'_>,
    depth: Depth,
    watch: &Watch<'_>,
) -> Outcome {
    let mut outcome = Outcome {
        host: subject.host.name.clone(),
        title: subject.host.spec().title.clone(),
        version: None,
        proof: None,
        findings: Vec::new(),
        failure: None,
    };
    outcome.failure = outcome.fill(probe, program, subject, depth, watch).err();
    outcome.findings.retain(|finding| {
        finding.is_error()
            || !subject.policy.allow.iter().any(|code| code == finding.diagnostic.code.as_str())
    });
    outcome
}

impl Outcome {
    fn fill(
        &mut self,
        probe: &'static dyn Probe,
        program: &Path,
        subject: Subject<'_>,
        depth: Depth,
        watch: &Watch<'_>,
    ) -> Result<()> {
        let mut setup = Setup::read(subject, probe.profile())?;
        let play = Arc::new(Mutex::new(Play::new(probe, Agent::new())));
        let playing = || play.lock().unwrap_or_else(PoisonError::into_inner);
        let script = Arc::clone(&play);
        let server = StandIn::start(move |request| {
            script.lock().unwrap_or_else(PoisonError::into_inner).answer(request)
        })
        .map_err(|error| Diagnostic::io("start", "the stand-in model", &error))?;
        let scratch = Scratch::new(&setup, program, server.url(), watch)?;

        let version = self.version.insert(scratch.version()?);
        if let Some(too_old) = preflight::too_old(&setup, version) {
            // It may also lack the switches that keep a run harmless.
            self.findings.push(too_old);
            return Ok(());
        }
        self.findings.extend(probe.inspect(&mut setup, &scratch)?);
        self.findings.extend(preflight::inspect(&setup));
        if depth == Depth::Situation {
            return Ok(());
        }
        if let Some(refusal) = probe.refusal(&setup).or_else(|| redact::refusal(&setup)) {
            return Err(refusal.into());
        }

        for file in &setup.files {
            scratch.copy(file, redact::copy(file, &setup, probe))?;
        }
        let (main, plan) = trial::plan(&setup, &scratch.cwd);
        *playing() = Play::new(probe, main);
        let said = scratch.run(probe.launch(&setup, &scratch)?, &|| playing().started())?;
        let trace = playing().trace();
        let complaints = probe.complaints(&said);
        if trace.requests.is_empty() {
            return Err(Diagnostic::error(
                Code::HostFailed,
                format!("{} did not get as far as asking its model", self.title),
            )
            .help(process::last_words(&complaints))
            .into());
        }
        if let Some(catalogue) = probe.catalogue(&setup, &scratch, &said)? {
            self.findings.extend(catalogue.review(&setup));
        }
        let run = judge::Run { setup: &setup, probe, complaints, landed: &|path| path.exists() };
        self.proof = Some(run.judge(&plan, &trace, &mut self.findings));
        Ok(())
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    pub fn diagnostics(&self) -> Diagnostics {
        let findings = self.findings.iter().filter_map(Finding::shown);
        Diagnostics(findings.chain(self.failure.iter().flat_map(|failure| failure.0.clone())).collect())
    }
}
