//! Asks a host for its models alone, as safely as a run does.

use std::time::Duration;

use super::stage::Stage;
use super::{INTERRUPTED, Readiness, preflight, readiness};
use crate::base::diagnostic::Result;
use crate::host::probe::catalogue::Catalogue;
use crate::host::probe::scratch::{Runner, Scratch};
use crate::host::probe::setup::{Setup, Subject};
use crate::ops::project::Project;
use crate::policy::Host;
use crate::render::output::Desired;
use crate::system::process::{ProcessOutput, Supervisor};

const TIMEOUT: Duration = Duration::from_secs(30);

/// `None` if the host is not installed, is too old, or does not say which models it has retired.
pub fn catalogue_with_successors(project: &Project, host: &Host) -> Result<Option<Catalogue>> {
    let sources = project.tree.sources().clone();
    let subject = Subject {
        policy: &project.policy,
        host,
        desired: &Desired::new(),
        tree: &project.tree,
        sources: &sources,
        cwd: Some(project.tree.dir()),
        pins_main: host.team.main.pin,
        launched: None,
    };
    let Readiness::Ready(runnable) = readiness(subject, false)? else { return Ok(None) };
    let Some(driver) = runnable.probe.driver() else { return Ok(None) };
    if !driver.names_successors() {
        return Ok(None);
    }

    let stage = Stage::start(&runnable.probe, false)?;
    let supervisor = Supervisor { timeout: TIMEOUT, interrupted: &INTERRUPTED };
    let runner = Runner { program: &runnable.program, supervisor: &supervisor, announce: &|_| {} };
    let setup = Setup::read(subject, &runnable.probe)?;
    let scratch = Scratch::new(&setup, runner, stage.url())?;
    if let Some(version) = scratch.version()?
        && preflight::too_old(&setup, &version).is_some()
    {
        return Ok(None);
    }
    driver.catalogue(&setup, &scratch, &ProcessOutput::default())
}
