//! Takes one host through every step, from reading the user's files to judging its session.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::arrival::{self, Arrivals};
use super::commands::CommandsTrial;
use super::goal::{self, Following, GoalTrial};
use super::judge::{AgentChecks, AspectCheck, Judge};
use super::rules::RulesTrial;
use super::stage::{Stage, Transcript};
use super::{Depth, VerifyOptions, doubts, preflight, trial};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::host::probe::catalogue::Catalogue;
use crate::host::probe::finding::HostFinding;
use crate::host::probe::play::Play;
use crate::host::probe::scratch::{Runner, Scratch};
use crate::host::probe::setup::{Setup, Subject};
use crate::host::probe::{Probe, system_files};
use crate::system::process::{self, Supervisor};

/// A host of the policy that has a probe and is installed.
pub struct RunnableHost<'a> {
    pub subject: Subject<'a>,
    pub probe: Arc<Probe>,
    pub program: PathBuf,
    /// How far its session has got.
    pub children_started: AtomicUsize,
}

/// All that was learnt of a host, however far its examination got.
#[derive(Default)]
pub struct Examination {
    pub version: Option<String>,
    pub findings: Vec<HostFinding>,
    /// The main agent and then the roles. It is empty if no session was judged.
    pub agents: Vec<AgentChecks>,
    pub rules: Arrivals,
    pub commands: Arrivals,
    /// Why the examination could not be finished.
    pub failure: Option<Diagnostics>,
    pub transcript: Transcript,
}

/// Whatever happens, no process or folder is left.
pub fn examine(
    host: &RunnableHost<'_>,
    options: &VerifyOptions<'_>,
    supervisor: &Supervisor<'_>,
) -> Examination {
    let mut examination = Examination::default();
    if let Err(problems) = examination.take_steps_on_stage(host, options, supervisor) {
        examination.failure = Some(problems);
    }
    let allow = &host.subject.policy.allow;
    examination
        .findings
        .retain(|finding| !finding.reported().is_some_and(|diagnostic| allow.accepts(&diagnostic)));
    examination
}

impl Examination {
    fn take_steps_on_stage(
        &mut self,
        host: &RunnableHost<'_>,
        options: &VerifyOptions<'_>,
        supervisor: &Supervisor<'_>,
    ) -> Result<()> {
        let stage = Stage::start(&host.probe, options.transcript.is_some())?;
        let runner = Runner { program: &host.program, supervisor, announce: options.announce };
        let result = self.take_steps(host, options, runner, &stage);
        self.transcript = mem::take(&mut stage.state().transcript);
        // A template that has failed accounts for whatever went wrong after it.
        if let Err(failure) = host.probe.require_sound() {
            self.findings.clear();
            self.agents.clear();
            return Err(failure);
        }
        result
    }

    fn take_steps(
        &mut self,
        host: &RunnableHost<'_>,
        options: &VerifyOptions<'_>,
        runner: Runner<'_>,
        stage: &Stage,
    ) -> Result<()> {
        let mut setup = Setup::read(host.subject, &host.probe)?;
        let scratch = Scratch::new(&setup, runner, stage.url())?;
        stage.state().endpoints.clone_from(&scratch.launch.endpoints);

        self.version = scratch.version()?;
        if let Some(version) = &self.version
            && let Some(finding) = preflight::too_old(&setup, version)
        {
            // Such a host may also lack the switches that keep a run safe, so it is not run again.
            self.findings.push(finding);
            return Ok(());
        }
        if let Some(driver) = host.probe.driver() {
            self.findings.extend(driver.preflight(&mut setup, &scratch)?);
        }
        self.findings.extend(preflight::findings(&setup)?);
        self.findings.extend(doubts::unopened_files(&setup));

        match options.depth {
            Depth::Preflight => Ok(()),
            Depth::Session => self.run_session(host, &setup, &scratch, stage, options.all_commands),
        }
    }

    fn run_session(
        &mut self,
        host: &RunnableHost<'_>,
        setup: &Setup<'_>,
        scratch: &Scratch<'_>,
        stage: &Stage,
        all_commands: bool,
    ) -> Result<()> {
        let probe = &setup.probe;
        if let Some(refusal) = refusal(setup) {
            return Err(refusal.into());
        }
        scratch.copy_files(setup)?;
        scratch.write_probes_files()?;
        scratch.mocks.write(setup, scratch)?;
        goal::set_following(setup, scratch, Following::Off)?;
        if let Some(driver) = probe.driver() {
            driver.give_consent(setup, scratch)?;
        }

        let plan = trial::plan(setup, &scratch.mocks, &scratch.cwd);
        let rules = RulesTrial::prepare(setup, scratch)?;
        let mut commands = CommandsTrial::prepare(setup, scratch)?;
        let children_started = || {
            let count = stage.state().play.children_started();
            host.children_started.store(count, Ordering::Relaxed);
            count
        };
        let play_all = |command: Option<&str>| -> Result<_> {
            let mut play = Play::new(Arc::clone(probe), plan.script.clone().together(rules.reads()));
            play.instructions = trial::instructions(setup);
            stage.state().play = play;
            let output =
                scratch.run_session_with(command, &children_started, &|| stage.state().play.is_over())?;
            Ok((output, stage.state().play.trace()))
        };
        let opener = commands.take_opener();
        let (mut output, mut trace) = play_all(opener.as_ref().map(|opener| opener.name.as_str()))?;
        if let Some(opener) = &opener {
            commands.judge(opener, &trace);
            // The roles must not fail by a command that does not start.
            if !trace.has_started() {
                (output, trace) = play_all(None)?;
            }
        }
        stage.state().transcript.stdout.clone_from(&output.stdout);
        stage.state().transcript.stderr.clone_from(&output.stderr);

        let complaints = probe.complaints(&output);
        let Some(main_request) = trace.requests.first() else {
            return Err(no_request(setup, stage, &complaints).into());
        };
        if let Some(catalogue) = Catalogue::ask(setup, scratch, &output)? {
            self.findings.extend(catalogue.review(setup));
        }
        self.findings.extend(doubts::unlisted_tools(setup, &trace));
        if !probe.is_builtin() {
            self.findings.extend(doubts::after_session(setup, &trace));
        }
        self.rules = rules.check(&trace);
        self.commands = commands.finish(scratch, stage, &output.stdout, all_commands)?;
        let goal = play_goal(setup, scratch, stage)?;
        let judge =
            Judge { setup, probe, plan: &plan, main: &trace, main_request, complaints: &complaints, goal };
        self.agents = judge.judge(&mut self.findings);
        self.findings.extend(arrival::faults(setup, "rule", &self.rules));
        self.findings.extend(arrival::faults(setup, "command", &self.commands));
        Ok(())
    }
}

fn play_goal(setup: &Setup<'_>, scratch: &Scratch<'_>, stage: &Stage) -> Result<Option<AspectCheck>> {
    let Some(trial) = GoalTrial::of(setup) else { return Ok(None) };
    goal::set_following(setup, scratch, Following::Advising)?;
    stage.state().play = Play::new(Arc::clone(&setup.probe), trial.script(&scratch.cwd));
    scratch.run_session(&|| stage.state().play.children_started(), &|| stage.state().play.is_over())?;
    let main = stage.state().play.trace();
    Ok(Some(trial.check(&main)))
}

/// Why the host must not be run with this setup.
fn refusal(setup: &Setup<'_>) -> Option<Diagnostic> {
    if let Some(driver) = setup.probe.driver()
        && let Some(refusal) = driver.refusal(setup)
    {
        return Some(refusal);
    }
    preflight::unserved_model(setup).or_else(|| system_files::refusal(&setup.probe))
}

/// The failure of a session in which the main agent never asked anything.
fn no_request(setup: &Setup<'_>, stage: &Stage, complaints: &[String]) -> Diagnostic {
    let state = stage.state();
    let mut help = process::failure_help(complaints);
    if state.play.strays > 0 {
        let message =
            format!("{} asked its model, but never with the prompt that it was given", setup.title());
        let problem = Diagnostic::error(Code::HostFailed, message).help(help);
        return problem.at(setup.probe.file.place(&["session"]).key());
    }
    if !state.transcript.refused.is_empty() {
        help +=
            &format!("\nthe stand-in refused {}", text::names(&Vec::from_iter(&state.transcript.refused)));
    }
    let message = format!("{} did not get as far as asking its model", setup.title());
    Diagnostic::error(Code::HostFailed, message).help(help)
}
