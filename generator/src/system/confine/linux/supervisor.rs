//! Waits for a script, and ends all its processes if this one is told to end.
//!
//! The script stays in this process's group, so that it can use the terminal, and so that a host which
//! kills the group gets it too. Its processes are therefore found one generation at a time: each whose
//! parent ends becomes a child of this one.

use std::collections::HashSet;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// How long the script's processes have to end by themselves before they are killed.
const GRACE: Duration = Duration::from_secs(1);

/// When to stop waiting for a process that even a kill does not end.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A shell reports a process that a signal ended as this plus the signal's number.
const SIGNAL_BASE: i32 = 128;

pub struct Supervisor {
    signals: Signals,
}

impl Supervisor {
    /// From here on a signal does not end this process, but is kept for [`Supervisor::wait`].
    pub fn start() -> io::Result<Supervisor> {
        process::set_child_subreaper(Some(process::getpid()))?;
        Ok(Supervisor { signals: Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])? })
    }

    /// Gives the script's exit code, or that of the signal which cut it short.
    pub fn wait(mut self, script: Pid) -> io::Result<i32> {
        loop {
            while let Some((ended, status)) = process::wait(WaitOptions::NOHANG)? {
                if ended == script {
                    return Ok(exit_code(status));
                }
            }
            if let Some(signal) = self.signals.wait().find(|&signal| signal != SIGCHLD) {
                end_all(script, Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
                return Ok(SIGNAL_BASE + signal);
            }
        }
    }
}

fn end_all(script: Pid, signal: Signal) {
    let start = Instant::now();
    let mut told = HashSet::new();
    while has_running_children() && start.elapsed() < LONGEST_WAIT {
        for child in processes().into_iter().chain([script]) {
            if !is_child(child) {
                continue;
            }
            // Sending fails only if the process has ended meanwhile.
            if start.elapsed() >= GRACE {
                let _ = process::kill_process(child, Signal::KILL);
            } else if told.insert(child) {
                let _ = process::kill_process(child, signal);
            }
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// Collects the children that have ended, and says whether any is left.
fn has_running_children() -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Every process of the system, or none if the host's sandbox hides them.
fn processes() -> Vec<Pid> {
    let mut processes = Vec::new();
    let Ok(entries) = fs::read_dir("/proc") else { return processes };
    for entry in entries.flatten() {
        if let Ok(number) = entry.file_name().to_string_lossy().parse() {
            processes.extend(Pid::from_raw(number));
        }
    }
    processes
}

/// The kernel is asked, because inside a sandbox `/proc` may number the processes of another namespace.
fn is_child(pid: Pid) -> bool {
    let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    process::waitid(WaitId::Pid(pid), only_look).is_ok()
}

fn exit_code(status: WaitStatus) -> i32 {
    match status.exit_status() {
        Some(code) => code,
        None => SIGNAL_BASE + status.terminating_signal().unwrap_or_default(),
    }
}
