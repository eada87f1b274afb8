//! Something wrong with a host's files, and the mismatches that it accounts for.

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::text;

/// What can be compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    Start,
    Model,
    Effort,
    Instructions,
    Routing,
    Access,
    Delegation,
    Outcome,
    RoleRequired,
    Overrides,
}

impl Field {
    pub const ALL: &[Field] = &[
        Field::Start,
        Field::Model,
        Field::Effort,
        Field::Instructions,
        Field::Routing,
        Field::Access,
        Field::Delegation,
        Field::Outcome,
        Field::RoleRequired,
        Field::Overrides,
    ];
    /// All that a role's file decides.
    pub const ROLE: &[Field] =
        &[Field::Start, Field::Model, Field::Effort, Field::Instructions, Field::Access, Field::Delegation];
    pub const CHOICE: &[Field] = &[Field::Model, Field::Effort];
    /// All that a settings file decides, its hooks included.
    pub const SETTINGS: &[Field] =
        &[Field::Model, Field::Effort, Field::Outcome, Field::RoleRequired, Field::Overrides];
    pub const PROMISES: &[Field] =
        &[Field::Access, Field::Delegation, Field::Outcome, Field::RoleRequired, Field::Overrides];

    /// Its key in JSON, which is a contract.
    pub fn key(self) -> &'static str {
        match self {
            Field::Start => "started",
            Field::Model => "model",
            Field::Effort => "effort",
            Field::Instructions => "instructions",
            Field::Routing => "routing",
            Field::Access => "access",
            Field::Delegation => "delegate",
            Field::Outcome => "returns",
            Field::RoleRequired => "role_required",
            Field::Overrides => "overrides",
        }
    }
}

pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The roles that it is about, or `main`. An error fails them, whatever the scratch copy shows.
    agents: Vec<String>,
    /// What it can make go wrong, for those agents or, with none, for any.
    fields: &'static [Field],
    /// It is no fault in itself, and is told only if something that it can cause was seen.
    suspect: bool,
    /// Its few words in the row of an agent that it fails.
    pub label: Option<&'static str>,
    explained: Vec<(String, Field)>,
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Finding {
        Finding {
            diagnostic,
            agents: Vec::new(),
            fields: &[],
            suspect: false,
            label: None,
            explained: Vec::new(),
        }
    }
}

impl Finding {
    pub fn new(
        code: Code,
        severity: Severity,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Finding {
        Diagnostic::new(code, severity, message).help(fix).into()
    }

    pub fn error(code: Code, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding::new(code, Severity::Error, message, fix)
    }

    pub fn suspect(code: Code, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { suspect: true, ..Finding::new(code, Severity::Warning, message, fix) }
    }

    pub fn about(self, agents: impl IntoIterator<Item: Into<String>>) -> Finding {
        Finding { agents: agents.into_iter().map(Into::into).collect(), ..self }
    }

    pub fn causing(self, fields: &'static [Field]) -> Finding {
        Finding { fields, ..self }
    }

    pub fn labelled(self, label: &'static str) -> Finding {
        Finding { label: Some(label), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error || !self.explained.is_empty()
    }

    pub fn fails(&self, agent: &str) -> bool {
        self.diagnostic.severity == Severity::Error && self.agents.iter().any(|own| own == agent)
    }

    /// Whether it keeps the guard from running in the user's own sessions.
    pub fn idles_guard(&self) -> bool {
        self.is_error() && self.fields == Field::PROMISES
    }

    pub fn can_explain(&self, agent: &str, field: Field) -> bool {
        self.fields.contains(&field) && (self.agents.is_empty() || self.agents.iter().any(|own| own == agent))
    }

    pub fn explain(&mut self, agent: &str, field: Field) {
        self.explained.push((agent.to_owned(), field));
    }

    /// What to tell the user, if anything.
    pub fn shown(&self) -> Option<Diagnostic> {
        let mut diagnostic = self.diagnostic.clone();
        if self.explained.is_empty() {
            return (!self.suspect).then_some(diagnostic);
        }
        let seen: Vec<_> =
            self.explained.iter().map(|(agent, field)| format!("{agent}.{}", field.key())).collect();
        diagnostic.severity = Severity::Error;
        diagnostic
            .help
            .get_or_insert_default()
            .push_str(&format!("\nthis is the likely cause of {}", text::names(&seen)));
        Some(diagnostic)
    }
}
