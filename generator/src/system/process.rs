//! Runs a host so that it ends, with all that it started, on a time-out or an interrupt.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;

/// What ends a run early, and who hears how it goes.
pub struct Watch<'a> {
    /// How long a host may go without starting another child.
    pub timeout: Duration,
    pub interrupted: &'a AtomicBool,
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// What a host printed.
#[derive(Default)]
pub struct ProcessOutput {
    pub stdout: String,
    pub stderr: String,
}

/// What to ask a server, which runs until it is stopped.
pub struct Question<'a> {
    pub input: &'a str,
    pub is_answered: &'a dyn Fn(&ProcessOutput) -> bool,
}

const POLL: Duration = Duration::from_millis(10);
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// A process and its group, which end when this is dropped.
struct Running(Child);

impl Watch<'_> {
    /// `started` counts the children so far.
    pub fn run(
        &self,
        title: &str,
        mut command: Command,
        question: Option<&Question<'_>>,
        started: &dyn Fn() -> usize,
    ) -> Result<ProcessOutput> {
        let failed = |error| Diagnostic::io("run", title, &error);
        // Not pipes, which a process that outlives the host would hold open.
        let (stdout, stderr) = (NamedTempFile::new().map_err(failed)?, NamedTempFile::new().map_err(failed)?);
        let said = || -> Result<ProcessOutput> {
            Ok(ProcessOutput {
                stdout: content(stdout.path()).map_err(failed)?,
                stderr: content(stderr.path()).map_err(failed)?,
            })
        };
        command.stdin(if question.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(stdout.reopen().map_err(failed)?).stderr(stderr.reopen().map_err(failed)?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);

        let mut running = Running(command.spawn().map_err(failed)?);
        if let Some((stdin, question)) = running.0.stdin.as_mut().zip(question) {
            // A server that has already ended shows that in what it said.
            _ = stdin.write_all(question.input.as_bytes());
        }
        let (mut count, mut moved, mut told) = (0, Instant::now(), Instant::now());
        while running.0.try_wait().map_err(failed)?.is_none() {
            if self.interrupted.load(Ordering::Relaxed) {
                return Err(Diagnostic::error(
                    Code::Interrupted,
                    format!("interrupted while {title} was running"),
                )
                .into());
            }
            if let Some(question) = question
                && (question.is_answered)(&said()?)
            {
                break;
            }
            if started() != count {
                (count, moved) = (started(), Instant::now());
            }
            if moved.elapsed() > self.timeout {
                let seconds = text::count(self.timeout.as_secs() as usize, "second");
                let message = format!("{title} made no progress for {seconds}, and was stopped");
                return Err(Diagnostic::error(Code::HostFailed, message)
                    .help("`--timeout SECONDS` allows it more")
                    .into());
            }
            if told.elapsed() > PROGRESS_EVERY {
                (self.progress)(&format!(
                    "{title} is still running: {} started so far\n",
                    text::count(count, "role")
                ));
                told = Instant::now();
            }
            thread::sleep(POLL);
        }
        drop(running);
        said()
    }
}

fn content(file: &Path) -> io::Result<String> {
    let bytes = std::fs::read(file)?;
    Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string())
}

impl Drop for Running {
    // Each call fails only if there is nothing left to end.
    #[cfg(unix)]
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
        let group = Pid::from_child(&self.0);
        _ = kill_process_group(group, Signal::KILL);
        _ = self.0.wait();
        // One that is still dying could write to the scratch folder while that is being removed.
        for _ in (0..20).take_while(|_| test_kill_process_group(group).is_ok()) {
            thread::sleep(POLL);
        }
    }

    #[cfg(not(unix))]
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            _ = Command::new("taskkill").args(["/F", "/T", "/PID", &self.0.id().to_string()]).output();
            _ = self.0.kill();
            _ = self.0.wait();
        }
    }
}

impl ProcessOutput {
    pub fn errors(&self) -> Vec<String> {
        self.stderr.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    /// The JSON lines of its standard output.
    pub fn events(&self) -> impl Iterator<Item = serde_json::Value> {
        self.stdout.lines().filter_map(|line| serde_json::from_str(line).ok())
    }
}

/// The end of a host's complaints, as the help for its failure.
pub fn last_words(complaints: &[String]) -> String {
    match &complaints[complaints.len().saturating_sub(6)..] {
        [] => "it said nothing".to_owned(),
        lines => format!("it said: {}", lines.join("\n")),
    }
}
