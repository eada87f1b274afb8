//! One module for each host that can be run offline. To add one, write its [`Profile`], the
//! [`Dialect`] of its tools and its `launch`, and list it in [`probe`].

pub mod catalogue;
pub mod finding;
pub mod redact;
pub mod scratch;
pub mod script;
pub mod setup;

use std::process::Command;

use serde_json::{Map, Value};

use self::catalogue::Catalogue;
use self::finding::Finding;
use self::scratch::Scratch;
use self::script::Dialect;
use self::setup::{HostFile, Setup};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::pack::HostSpec;
use crate::policy::Role;
use crate::system::process::ProcessOutput;
use crate::system::standin::Request;

/// What a host reads, and how it behaves.
pub struct Profile {
    /// Its files in each folder of a project, weakest first. Its own roles come before others'.
    pub project: &'static [(&'static str, Kind)],
    /// The same in its user-wide folder.
    pub user: &'static [(&'static str, Kind)],
    /// Globs for its system-wide settings, which no scratch home hides.
    pub system: &'static [&'static str],
    /// Where it may find the routing text. The first that is an output counts.
    pub routing: &'static [&'static str],
    /// Keys of a role's file that are left out of its copy.
    pub unsafe_role_keys: &'static [&'static str],
    /// `None` if a role's tools are not limited, so that only trying shows what it can do.
    pub tools: Option<Tools>,
    /// The arguments of a spawn for the role and for an effort, where rules can bind them.
    pub spawn_arguments: Option<(&'static str, &'static str)>,
    /// The oldest version that takes the outputs, and what is wrong with older ones.
    pub oldest: Option<(&'static str, &'static str)>,
    pub above: Above,
    /// It can start a role whose file is a symbolic link.
    pub follows_links: bool,
    pub user_role_wins: bool,
    /// Its settings choose the main model offline too.
    pub shows_main: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A file that is copied as it is.
    Text,
    /// A folder of role files.
    Roles,
    /// A file of which only these dotted keys are copied, and of `hooks` only the guard.
    Settings(&'static [&'static str]),
}

/// What a host reads in the folders from its working directory up to the repository's root.
#[derive(Clone, Copy, PartialEq)]
pub enum Above {
    Nothing,
    /// Its settings count only where it starts, so it is started beside the policy.
    Roles,
    Everything,
}

/// The names of the tools that edit, run commands and start a child.
pub struct Tools {
    pub edit: &'static [&'static str],
    /// Those among `edit` that change one kind of file, and so are too little for a writer.
    pub narrow: &'static [&'static str],
    pub shell: &'static [&'static str],
    /// Empty if no child can ever start another.
    pub spawn: &'static [&'static str],
}

pub trait Probe: Dialect {
    fn profile(&self) -> &'static Profile;

    /// The host, set to run the main agent's cue against the stand-in. The files are copied by now.
    fn launch(&self, setup: &Setup<'_>, scratch: &Scratch<'_>) -> Result<Command>;

    /// Its own checks of the user's real situation. It may take out files that the host would drop.
    fn inspect(&self, _setup: &mut Setup<'_>, _scratch: &Scratch<'_>) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    /// Why the host must not be run with this setup.
    fn refusal(&self, _setup: &Setup<'_>) -> Option<Diagnostic> {
        None
    }

    /// Changes the copy of a settings file, once it has only its allowed keys.
    fn adjust(&self, _setup: &Setup<'_>, _file: &HostFile, _keys: &mut Map<String, Value>) {}

    /// The models that the host knows, given what it `said` in the run.
    fn catalogue(
        &self,
        _setup: &Setup<'_>,
        _scratch: &Scratch<'_>,
        _said: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        Ok(None)
    }

    fn complaints(&self, said: &ProcessOutput) -> Vec<String> {
        said.errors()
    }

    /// Whether `sent` is what the policy means by `declared`.
    fn is_model(&self, facts: &HostSpec, declared: &str, sent: &str) -> bool {
        sent == facts.sent_model(declared)
    }

    fn effort(&self, request: &Request) -> Option<String> {
        request.effort.clone()
    }

    /// Whether a request would not show this effort even if it were in force.
    fn hides(&self, _effort: &str, _request: &Request) -> bool {
        false
    }

    /// Why a role that is just as its author wants it cannot start in a run.
    fn excuse(&self, _role: &Role) -> Option<&'static str> {
        None
    }

    /// What decides whether a child is offered the spawn tool.
    fn spawn_condition(&self) -> &'static str {
        "a setting of yours may deny the spawn tool, or limit how deep children nest"
    }

    /// The roles that a parent is offered, on a host that can load one twice.
    fn offered(&self, _parent: &Request) -> Vec<String> {
        Vec::new()
    }
}

/// A patch in OpenAI's format that adds a file.
pub fn patch(path: &str, text: &str) -> Value {
    let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
    format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n").into()
}
