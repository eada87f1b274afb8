//! Runs a host so that it ends, with all that it started, on a time-out or an interrupt.

pub mod fence;

use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;

/// Runs hosts, and stops one that hangs or that the user interrupts.
pub struct Supervisor<'a> {
    /// How long a host may go without starting another child.
    pub timeout: Duration,
    pub interrupted: &'a AtomicBool,
}

/// One start of a host's program.
pub struct Job<'a> {
    /// The host's name in messages.
    pub title: &'a str,
    pub command: Command,
    /// Its standard input, which stays open unless the purpose is for it to end by itself.
    pub input: Option<&'a str>,
    pub purpose: Purpose<'a>,
    /// The only folder in which it may write, if [`fence`] is to hold it to one.
    pub fence: Option<&'a Path>,
}

/// What a host is started for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// It prints something and ends.
    Command,
    /// It runs a session. Each child that it starts gives it the whole time-out again. One with
    /// `is_over` does not end by itself.
    Session { children_started: &'a dyn Fn() -> usize, is_over: Option<&'a dyn Fn() -> bool> },
    /// It is a server, which is stopped once it has answered.
    Question { is_answered: &'a dyn Fn(&ProcessOutput) -> bool },
}

/// What a host printed, without colour codes.
#[derive(Clone, Default)]
pub struct ProcessOutput {
    pub stdout: String,
    pub stderr: String,
}

const POLL_INTERVAL: Duration = Duration::from_millis(10);

impl Supervisor<'_> {
    /// Runs a job to its end.
    pub fn run(&self, job: Job<'_>) -> Result<ProcessOutput> {
        let Job { title, purpose, .. } = job;
        let failed = |error| Diagnostic::io("run", title, &error);
        let files = OutputFiles::new().map_err(failed)?;
        let mut group = ProcessGroup::start(job, &files).map_err(failed)?;

        let mut children = 0;
        let mut last_progress = Instant::now();
        while group.is_running().map_err(failed)? {
            if self.interrupted.load(Ordering::Relaxed) {
                let message = format!("interrupted while {title} was running");
                return Err(Diagnostic::error(Code::Interrupted, message).into());
            }
            match purpose {
                Purpose::Command => {}
                Purpose::Session { children_started, is_over } => {
                    if is_over.is_some_and(|is_over| is_over()) {
                        break;
                    }
                    let count = children_started();
                    if count != children {
                        children = count;
                        last_progress = Instant::now();
                    }
                }
                Purpose::Question { is_answered } => {
                    if is_answered(&files.read().map_err(failed)?) {
                        break;
                    }
                }
            }
            if last_progress.elapsed() > self.timeout {
                return Err(self.timed_out(title, &files.read().map_err(failed)?).into());
            }
            thread::sleep(POLL_INTERVAL);
        }

        // The output is complete only when no process is left to write to it.
        drop(group);
        Ok(files.read().map_err(failed)?)
    }

    fn timed_out(&self, title: &str, output: &ProcessOutput) -> Diagnostic {
        let seconds = text::count(self.timeout.as_secs() as usize, "second");
        let message = format!("{title} made no progress for {seconds}, and was stopped");
        let mut help = "`--timeout SECONDS` allows it more".to_owned();
        let complaints = output.error_lines();
        if !complaints.is_empty() {
            help += &format!("\n{}", failure_help(&complaints));
        }
        Diagnostic::error(Code::HostFailed, message).help(help)
    }
}

impl ProcessOutput {
    /// The lines of its standard error that are not blank.
    pub fn error_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for line in self.stderr.lines().map(str::trim) {
            if !line.is_empty() {
                lines.push(line.to_owned());
            }
        }
        lines
    }

    /// The lines of its standard output that are JSON.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

/// The end of a host's complaints, as the help for its failure.
pub fn failure_help(complaints: &[String]) -> String {
    const LINES_SHOWN: usize = 6;
    if complaints.is_empty() {
        return "it said nothing".to_owned();
    }
    let first_shown = complaints.len().saturating_sub(LINES_SHOWN);
    format!("it said: {}", complaints[first_shown..].join("\n"))
}

/// Where a host's output goes. A process that outlives the host would hold a pipe open, and reading
/// it would never end, so these are files.
struct OutputFiles {
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl OutputFiles {
    fn new() -> io::Result<OutputFiles> {
        Ok(OutputFiles { stdout: NamedTempFile::new()?, stderr: NamedTempFile::new()? })
    }

    fn read(&self) -> io::Result<ProcessOutput> {
        Ok(ProcessOutput { stdout: plain_text(&self.stdout)?, stderr: plain_text(&self.stderr)? })
    }
}

fn plain_text(file: &NamedTempFile) -> io::Result<String> {
    let bytes = fs::read(file.path())?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(anstream::adapter::strip_str(&text).to_string())
}

/// A process and all that it starts. They are killed when this is dropped.
struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    fn start(job: Job<'_>, files: &OutputFiles) -> io::Result<ProcessGroup> {
        let Job { mut command, input, purpose, fence, .. } = job;
        command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(files.stdout.reopen()?);
        command.stderr(files.stderr.reopen()?);
        #[cfg(unix)]
        command.process_group(0);

        let leader = match fence {
            Some(folder) => fence::spawn(&mut command, &[folder, files.stdout.path(), files.stderr.path()])?,
            None => command.spawn()?,
        };
        let mut group = ProcessGroup { leader };
        if let Some(input) = input
            && let Some(stdin) = &mut group.leader.stdin
        {
            // This fails if the program has already ended, and then its output says why.
            let _ = stdin.write_all(input.as_bytes());
        }
        if matches!(purpose, Purpose::Command | Purpose::Session { is_over: None, .. }) {
            group.leader.stdin = None;
        }
        Ok(group)
    }

    fn is_running(&mut self) -> io::Result<bool> {
        Ok(self.leader.try_wait()?.is_none())
    }
}

/// Errors are ignored here, since each call fails only if there is nothing left to end.
impl Drop for ProcessGroup {
    #[cfg(unix)]
    fn drop(&mut self) {
        const MAX_POLLS: usize = 20;
        let group = Pid::from_child(&self.leader);
        let _ = kill_process_group(group, Signal::KILL);
        let _ = self.leader.wait();
        // A process that is still dying could write to the scratch folder while that is being removed.
        for _ in 0..MAX_POLLS {
            if test_kill_process_group(group).is_err() {
                break;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    #[cfg(not(unix))]
    fn drop(&mut self) {
        if self.is_running().unwrap_or(false) {
            let id = self.leader.id().to_string();
            let _ = Command::new("taskkill").args(["/F", "/T", "/PID", &id]).output();
            let _ = self.leader.kill();
            let _ = self.leader.wait();
        }
    }
}
