//! What `rolecast verify` says while the hosts run.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::base::text;
use crate::cli::text::Terminal;
use crate::format::quote;
use crate::ops::verify::{Announcement, StillRunning};

/// How often a log gets a line for each host. A terminal has one line, which is always current.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress<'a> {
    terminal: &'a Terminal,
    /// It is hidden unless standard error is a terminal.
    spinner: ProgressBar,
    last_logged: Mutex<Instant>,
}

impl<'a> Progress<'a> {
    pub fn new(terminal: &'a Terminal) -> Progress<'a> {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
        let spinner = ProgressBar::new_spinner().with_style(style);
        Progress { terminal, spinner, last_logged: Mutex::new(Instant::now()) }
    }

    pub fn update(&self, running: &[StillRunning<'_>]) {
        if !self.spinner.is_hidden() {
            let hosts: Vec<_> =
                running.iter().map(|host| format!("{} ({})", host.title, host.children_started)).collect();
            self.spinner.set_message(quote::visible(&format!("roles started: {}", hosts.join(", "))));
            self.spinner.tick();
            return;
        }
        let mut last_logged = self.last_logged.lock().unwrap_or_else(PoisonError::into_inner);
        if last_logged.elapsed() < LOG_INTERVAL {
            return;
        }
        *last_logged = Instant::now();
        for host in running {
            let roles = text::count(host.children_started, "role");
            self.terminal.status(&format!("{} is still running: {roles} started so far\n", host.title));
        }
    }

    pub fn announce(&self, command: &Announcement<'_>) {
        self.spinner.suspend(|| self.terminal.status(&announcement(command)));
    }

    pub fn clear(&self) {
        self.spinner.finish_and_clear();
    }
}

fn announcement(command: &Announcement<'_>) -> String {
    let mut text =
        format!("{}'s own probe starts: {}", command.title, word(&command.program.to_string_lossy()));
    for argument in &command.arguments {
        text += &format!(" {}", word(argument));
    }
    text.push('\n');
    for (name, value) in &command.variables {
        text += &format!("  with {name}={}\n", word(value));
    }
    if let Some(input) = command.input {
        text += &format!("  with the input {}\n", word(input));
    }
    for (name, content) in command.files.into_iter().flatten() {
        text += &format!("  with the file {name}: {content}\n");
    }
    if !command.is_fenced {
        text += "  this system cannot keep it from writing outside the scratch folder\n";
    }
    text
}

/// A text as one word of a shell, on one line.
fn word(text: &str) -> String {
    match shlex::try_quote(text) {
        Ok(quoted) if !text.contains('\n') => quoted.into_owned(),
        _ => format!("{text:?}"),
    }
}
