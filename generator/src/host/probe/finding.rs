//! Something wrong with a host's files, and the mismatches that it accounts for.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::source::Place;
use crate::base::text;
use crate::pack::probe::Symptom;

/// A diagnostic, with what is needed to blame it for a mismatch that a run shows later.
pub struct HostFinding {
    pub diagnostic: Diagnostic,
    /// Its few words in the table's row of an agent that it fails.
    pub label: Option<&'static str>,
    /// The roles that it is about, or `main`. An error fails them, whatever the scratch copy shows.
    agents: Vec<String>,
    /// What it can make go wrong for those agents, or for any agent if it names none.
    aspects: Vec<Aspect>,
    /// It is no fault in itself, and is reported only if it is blamed for a mismatch.
    is_suspect: bool,
    /// The mismatches that it is blamed for, each as `AGENT.ASPECT`.
    mismatches: Vec<String>,
}

/// What is compared between the policy and a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// The role was loaded once and started, or did not start where it is disabled.
    Started,
    /// The model that the agent ran on.
    Model,
    /// The effort that the agent ran at.
    Effort,
    /// The role's instructions arrived whole.
    Instructions,
    /// The main agent's routing text arrived whole.
    Routing,
    /// The user's own instruction files arrived as they would without Rolecast.
    YourText,
    /// Whether the role could edit files and run commands.
    Access,
    /// Whether the agent could start a child.
    Delegate,
    /// Whether the role was offered a tool for the web.
    Web,
    /// The MCP tools that answered the agent, each with its server's variables.
    Mcp,
    /// The skills that the role could load.
    Skills,
    /// How many requests the role could make.
    Turns,
    /// The role must end with one of its outcomes.
    Returns,
    /// The main agent cannot start a child without a role.
    RoleRequired,
    /// The main agent cannot override a role's effort.
    Overrides,
}

impl Aspect {
    pub const ALL: &[Aspect] = &[
        Aspect::Started,
        Aspect::Model,
        Aspect::Effort,
        Aspect::Instructions,
        Aspect::Routing,
        Aspect::YourText,
        Aspect::Access,
        Aspect::Delegate,
        Aspect::Web,
        Aspect::Mcp,
        Aspect::Skills,
        Aspect::Turns,
        Aspect::Returns,
        Aspect::RoleRequired,
        Aspect::Overrides,
    ];
    /// All that a role's file decides.
    pub const ROLE_FILE: &[Aspect] = &[
        Aspect::Started,
        Aspect::Model,
        Aspect::Effort,
        Aspect::Instructions,
        Aspect::Access,
        Aspect::Delegate,
        Aspect::Web,
        Aspect::Mcp,
        Aspect::Skills,
        Aspect::Turns,
    ];
    /// All that a settings file decides, its hooks included.
    pub const SETTINGS_FILE: &[Aspect] =
        &[Aspect::Model, Aspect::Effort, Aspect::Returns, Aspect::RoleRequired, Aspect::Overrides];
    pub const MODEL_AND_EFFORT: &[Aspect] = &[Aspect::Model, Aspect::Effort];
    /// All that the guard can hold.
    pub const PROMISES: &[Aspect] = &[
        Aspect::Access,
        Aspect::Delegate,
        Aspect::Mcp,
        Aspect::Returns,
        Aspect::RoleRequired,
        Aspect::Overrides,
    ];

    /// Its name in messages, which is also its key in the JSON report.
    pub fn key(self) -> &'static str {
        match self {
            Aspect::Started => "started",
            Aspect::Model => "model",
            Aspect::Effort => "effort",
            Aspect::Instructions => "instructions",
            Aspect::Routing => "routing",
            Aspect::YourText => "your_text",
            Aspect::Access => "access",
            Aspect::Delegate => "delegate",
            Aspect::Web => "web",
            Aspect::Mcp => "mcp",
            Aspect::Skills => "skills",
            Aspect::Turns => "turns",
            Aspect::Returns => "returns",
            Aspect::RoleRequired => "role_required",
            Aspect::Overrides => "overrides",
        }
    }
}

impl From<Symptom> for Aspect {
    fn from(symptom: Symptom) -> Aspect {
        match symptom {
            Symptom::Started => Aspect::Started,
            Symptom::Model => Aspect::Model,
            Symptom::Effort => Aspect::Effort,
            Symptom::Routing => Aspect::Routing,
            Symptom::Access => Aspect::Access,
            Symptom::Delegate => Aspect::Delegate,
            Symptom::Web => Aspect::Web,
            Symptom::Mcp => Aspect::Mcp,
            Symptom::Skills => Aspect::Skills,
        }
    }
}

impl From<Diagnostic> for HostFinding {
    fn from(diagnostic: Diagnostic) -> HostFinding {
        HostFinding {
            diagnostic,
            label: None,
            agents: Vec::new(),
            aspects: Vec::new(),
            is_suspect: false,
            mismatches: Vec::new(),
        }
    }
}

impl HostFinding {
    pub fn new(
        code: Code,
        severity: Severity,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> HostFinding {
        Diagnostic::new(code, severity, message).help(fix).into()
    }

    pub fn error(code: Code, message: impl Into<String>, fix: impl Into<String>) -> HostFinding {
        HostFinding::new(code, Severity::Error, message, fix)
    }

    pub fn warning(code: Code, message: impl Into<String>, fix: impl Into<String>) -> HostFinding {
        HostFinding::new(code, Severity::Warning, message, fix)
    }

    /// Something that is reported only if a run shows a mismatch that it can cause.
    pub fn suspect(code: Code, message: impl Into<String>, fix: impl Into<String>) -> HostFinding {
        HostFinding { is_suspect: true, ..HostFinding::warning(code, message, fix) }
    }

    /// An error that keeps the guard from running in the user's own sessions.
    pub fn idle_guard(message: impl Into<String>, fix: impl Into<String>) -> HostFinding {
        HostFinding::error(Code::GuardIdle, message, fix).causing(Aspect::PROMISES)
    }

    pub fn at(self, place: Place) -> HostFinding {
        HostFinding { diagnostic: self.diagnostic.at(place), ..self }
    }

    pub fn about(self, agents: impl IntoIterator<Item: Into<String>>) -> HostFinding {
        HostFinding { agents: agents.into_iter().map(Into::into).collect(), ..self }
    }

    pub fn causing(self, aspects: &[Aspect]) -> HostFinding {
        HostFinding { aspects: aspects.to_vec(), ..self }
    }

    pub fn labelled(self, label: &'static str) -> HostFinding {
        HostFinding { label: Some(label), ..self }
    }

    /// Whether it fails an agent, whatever a run shows.
    pub fn fails(&self, agent: &str) -> bool {
        self.diagnostic.severity == Severity::Error && self.is_about(agent)
    }

    /// Whether it keeps the guard from running in the user's own sessions.
    pub fn idles_guard(&self) -> bool {
        self.diagnostic.code == Code::GuardIdle
    }

    pub fn can_cause(&self, agent: &str, aspect: Aspect) -> bool {
        self.aspects.contains(&aspect) && (self.agents.is_empty() || self.is_about(agent))
    }

    /// Records it as the likely cause of a mismatch.
    pub fn blame_for(&mut self, agent: &str, aspect: Aspect) {
        self.mismatches.push(format!("{agent}.{}", aspect.key()));
    }

    /// What to tell the user, if anything. One that is blamed for a mismatch becomes an error.
    pub fn reported(&self) -> Option<Diagnostic> {
        if self.is_suspect && self.mismatches.is_empty() {
            return None;
        }
        let mut diagnostic = self.diagnostic.clone();
        if !self.mismatches.is_empty() {
            diagnostic.severity = Severity::Error;
            let help = diagnostic.help.get_or_insert_default();
            help.push_str(&format!("\nthis is the likely cause of {}", text::names(&self.mismatches)));
        }
        Some(diagnostic)
    }

    pub fn is_about(&self, agent: &str) -> bool {
        self.agents.iter().any(|name| name == agent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_aspect_has_one_name_in_messages_and_in_json() {
        for aspect in Aspect::ALL {
            assert_eq!(serde_json::to_value(aspect).unwrap(), aspect.key());
        }
    }
}
