//! Takes one host through every step, from reading the user's files to judging its session.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::judge::{AgentChecks, Judge};
use super::{Depth, preflight, trial};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::host::drivers::Driver;
use crate::host::probe::finding::HostFinding;
use crate::host::probe::play::Play;
use crate::host::probe::scratch::Scratch;
use crate::host::probe::script::Script;
use crate::host::probe::setup::{Setup, Subject};
use crate::host::probe::system_files;
use crate::system::process::{self, Supervisor};
use crate::system::standin::StandIn;

/// A host of the policy that has a driver and is installed.
pub struct RunnableHost<'a> {
    pub subject: Subject<'a>,
    pub driver: &'static Driver,
    pub program: PathBuf,
}

/// All that was learnt of a host, however far its examination got.
#[derive(Default)]
pub struct Examination {
    pub version: Option<String>,
    pub findings: Vec<HostFinding>,
    /// The main agent and then the roles. It is empty if no session was judged.
    pub agents: Vec<AgentChecks>,
    /// Why the examination could not be finished.
    pub failure: Option<Diagnostics>,
}

/// Whatever happens, no process or folder is left.
pub fn examine(host: &RunnableHost<'_>, depth: Depth, supervisor: &Supervisor<'_>) -> Examination {
    let mut examination = Examination::default();
    if let Err(problems) = examination.take_steps(host, depth, supervisor) {
        examination.failure = Some(problems);
    }
    let accepted_codes = &host.subject.policy.allow;
    examination.findings.retain(|finding| !is_accepted(finding, accepted_codes));
    examination
}

impl Examination {
    fn take_steps(
        &mut self,
        host: &RunnableHost<'_>,
        depth: Depth,
        supervisor: &Supervisor<'_>,
    ) -> Result<()> {
        let probe = host.driver.probe;
        let mut setup = Setup::read(host.subject, host.driver)?;

        // The stand-in is the host's proxy from its very first command, so it starts with an empty script.
        let play = Arc::new(Mutex::new(Play::new(probe, Script::new())));
        let server = serve(Arc::clone(&play))?;
        let scratch = Scratch::new(&setup, &host.program, server.url(), supervisor)?;

        let version = scratch.version()?;
        self.version = Some(version.clone());
        if let Some(finding) = preflight::too_old(&setup, &version) {
            // Such a host may also lack the switches that keep a run safe, so it is not run again.
            self.findings.push(finding);
            return Ok(());
        }
        self.findings.extend(probe.preflight(&mut setup, &scratch)?);
        self.findings.extend(preflight::findings(&setup)?);

        match depth {
            Depth::Preflight => Ok(()),
            Depth::Session => self.run_session(&setup, &scratch, &play),
        }
    }

    fn run_session(&mut self, setup: &Setup<'_>, scratch: &Scratch<'_>, play: &Mutex<Play>) -> Result<()> {
        let probe = setup.driver.probe;
        if let Some(refusal) = probe.refusal(setup) {
            return Err(refusal.into());
        }
        if let Some(refusal) = system_files::refusal(probe.safety()) {
            return Err(refusal.into());
        }

        scratch.copy_files(setup)?;
        let plan = trial::plan(setup, &scratch.cwd);
        *lock(play) = Play::new(probe, plan.script.clone());
        let command = probe.launch(setup, scratch)?;
        let output = scratch.run_session(command, &|| lock(play).children_started())?;
        let trace = lock(play).trace();

        let complaints = probe.complaints(&output);
        let Some(main_request) = trace.requests.first() else {
            let message = format!("{} did not get as far as asking its model", setup.title());
            let help = process::failure_help(&complaints);
            return Err(Diagnostic::error(Code::HostFailed, message).help(help).into());
        };
        if let Some(catalogue) = probe.catalogue(setup, scratch, &output)? {
            self.findings.extend(catalogue.review(setup));
        }
        let judge = Judge { setup, probe, plan: &plan, main: &trace, main_request, complaints: &complaints };
        self.agents = judge.judge(&mut self.findings);
        Ok(())
    }
}

fn serve(play: Arc<Mutex<Play>>) -> Result<StandIn> {
    let server = StandIn::start(move |request| lock(&play).answer(request));
    Ok(server.map_err(|error| Diagnostic::io("start", "the stand-in model", &error))?)
}

/// If answering one request has panicked, what the other agents did still counts.
fn lock(play: &Mutex<Play>) -> MutexGuard<'_, Play> {
    play.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the policy's `allow` lists a finding. An error cannot be accepted.
fn is_accepted(finding: &HostFinding, accepted_codes: &[String]) -> bool {
    let Some(diagnostic) = finding.reported() else { return false };
    diagnostic.severity != Severity::Error
        && accepted_codes.iter().any(|code| code == diagnostic.code.as_str())
}
