//! What `verify` needs of a driver to run its host offline.
//!
//! Which files a host reads and what its tools are called is data in its built-in pack. A [`Probe`]
//! adds what must not be data, because a mistake in it could leak a secret or run a user's command:
//! the [`SafetyLists`], and how to launch the host.

pub mod catalogue;
pub mod finding;
pub mod play;
pub mod redact;
pub mod scratch;
pub mod script;
pub mod setup;
pub mod system_files;

use std::process::Command;

use serde_json::{Map, Value};

use self::catalogue::Catalogue;
use self::finding::HostFinding;
use self::scratch::Scratch;
use self::script::ToolSyntax;
use self::setup::{HostFile, Setup};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::pack::HostSpec;
use crate::policy::Role;
use crate::system::process::ProcessOutput;
use crate::system::standin::ModelRequest;

/// How one host is run against the stand-in model. The methods are in the order in which they are used.
pub trait Probe: ToolSyntax {
    fn safety(&self) -> &'static SafetyLists;

    fn oldest_version(&self) -> Option<OldestVersion> {
        None
    }

    /// The host's own checks of the user's real files and environment. It may take files out of the
    /// setup that the host would drop.
    fn preflight(&self, _setup: &mut Setup<'_>, _scratch: &Scratch<'_>) -> Result<Vec<HostFinding>> {
        Ok(Vec::new())
    }

    /// Why the host must not be run with this setup.
    fn refusal(&self, _setup: &Setup<'_>) -> Option<Diagnostic> {
        None
    }

    /// Changes the copy of a settings file, once it has only its allowed keys.
    fn adjust_settings(&self, _setup: &Setup<'_>, _file: &HostFile, _keys: &mut Map<String, Value>) {}

    /// The command that has the host run the main agent's cue against the stand-in. The files are
    /// copied by now.
    fn launch(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command>;

    /// The warnings and errors in the output of a session.
    fn complaints(&self, session: &ProcessOutput) -> Vec<String> {
        session.error_lines()
    }

    /// The models that the host knows, if there is a way to tell.
    fn catalogue(
        &self,
        _setup: &Setup<'_>,
        _scratch: &Scratch<'_>,
        _session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        Ok(None)
    }

    /// Whether the host's settings choose the main agent's model and effort offline too.
    fn shows_main_choice(&self) -> bool {
        true
    }

    /// Whether `sent` is the model that the policy means by `declared`.
    fn is_same_model(&self, spec: &HostSpec, declared: &str, sent: &str) -> bool {
        sent == spec.sent_model(declared)
    }

    /// The effort that a request was made with.
    fn effort(&self, request: &ModelRequest) -> Option<String> {
        request.effort.clone()
    }

    /// Whether a request would not show this effort even if it were in force.
    fn hides_effort(&self, _effort: &str, _request: &ModelRequest) -> bool {
        false
    }

    /// Why a role that is just as its author wants it cannot start in a run.
    fn reason_not_to_start(&self, _role: &Role) -> Option<&'static str> {
        None
    }

    /// What decides whether a child is offered the spawn tool.
    fn spawn_condition(&self) -> &'static str {
        "a setting of yours may deny the spawn tool, or limit how deep children nest"
    }

    /// The roles that a parent is offered, on a host that can load one twice.
    fn offered_roles(&self, _parent: &ModelRequest) -> Vec<String> {
        Vec::new()
    }
}

/// What keeps the user's commands, servers and credentials out of a run.
pub struct SafetyLists {
    /// The dotted keys of a settings file that are copied. `*` matches any one key. Of `hooks`, only
    /// the guard is copied.
    pub settings_keys: &'static [&'static str],
    /// The keys of a role's file that are left out of its copy.
    pub unsafe_role_keys: &'static [&'static str],
    /// Globs for the host's system-wide settings, which apply whatever its home is.
    pub system_files: &'static [&'static str],
}

/// The oldest version of a host that takes the outputs.
pub struct OldestVersion {
    pub version: &'static str,
    /// What is wrong with older ones.
    pub reason: &'static str,
}
