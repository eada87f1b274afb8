//! What cannot be data in a pack: a host's own checks of the user's setup, how it words its hook
//! events, and how it writes its logs. A pack names its driver under `host.driver`. Most hosts need none.

pub mod claude;
pub mod codex;
mod gemini;

use std::sync::Arc;

use super::hook::{HookDialect, SessionFolders};
use super::logs::LogFormat;
use super::probe::ProbeDriver;
use crate::pack::{HostSpec, Pack};

pub struct Driver {
    /// Also the name of the host's built-in pack.
    pub name: &'static str,
    pub probe: &'static dyn ProbeDriver,
    pub hooks: Option<&'static dyn HookDialect>,
    pub logs: Option<&'static dyn LogFormat>,
    /// Whether the user has told the host to trust the project of a session.
    pub is_trusted: Option<fn(&HostSpec, &SessionFolders<'_>) -> bool>,
}

pub static DRIVERS: [Driver; 3] = [
    Driver {
        name: "codex",
        probe: &codex::probe::Codex,
        hooks: Some(&codex::hooks::CodexHooks),
        logs: Some(&codex::logs::CodexLogs),
        is_trusted: Some(codex::trust::is_session_trusted),
    },
    Driver {
        name: "claude",
        probe: &claude::probe::Claude,
        hooks: Some(&claude::hooks::ClaudeHooks),
        logs: Some(&claude::logs::ClaudeLogs),
        is_trusted: Some(claude::trust::is_session_trusted),
    },
    Driver { name: "gemini", probe: &gemini::Gemini, hooks: None, logs: None, is_trusted: None },
];

impl Driver {
    pub fn named(name: &str) -> Option<&'static Driver> {
        DRIVERS.iter().find(|driver| driver.name == name)
    }

    /// The driver that a pack names.
    pub fn of(spec: &HostSpec) -> Option<&'static Driver> {
        Driver::named(spec.driver.as_deref()?)
    }

    /// The built-in pack of this driver's host. What the real program reads is taken from here and
    /// never from a project's pack, which could otherwise have any file copied or run.
    pub fn pack(&self) -> Arc<Pack> {
        Pack::builtin(self.name).expect("each driver has a built-in pack of its name")
    }
}
