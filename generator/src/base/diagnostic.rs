//! What went wrong, where, and how to fix it.

use std::borrow::Cow;

use indexmap::IndexMap;
use indexmap::map::Entry;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

use super::allow::Allow;
use super::code::Code;
use super::source::{Place, Position};
use super::text;

/// A failure carries every problem that was found, not only the first.
pub type Result<T> = std::result::Result<T, Diagnostics>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    /// A fact about a host that needs no action.
    Note,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    /// A lower-case phrase with no final full stop.
    pub message: String,
    pub place: Option<Place>,
    pub help: Option<String>,
    /// Every name that it is about. The message may list only the first few.
    pub subjects: Vec<String>,
}

impl Diagnostic {
    pub fn new(code: Code, severity: Severity, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity, code, message: message.into(), place: None, help: None, subjects: Vec::new() }
    }

    pub fn error(code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, Severity::Error, message)
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, Severity::Warning, message)
    }

    pub fn note(code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, Severity::Note, message)
    }

    /// A failed operation on a file, such as `cannot read a.toml: permission denied`.
    pub fn io(action: &str, path: impl std::fmt::Display, error: &std::io::Error) -> Diagnostic {
        Diagnostic::error(Code::Io, format!("cannot {action} {path}: {error}"))
    }

    /// A name that is none of the `known` ones, with the nearest as a suggestion.
    pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Diagnostic {
        let known: Vec<_> = known.into_iter().collect();
        let help = match text::nearest(name, &known) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => format!("no {what} is defined"),
            None => format!("use {}", text::choices(&known)),
        };
        Diagnostic::error(Code::UnknownName, format!("unknown {what} `{name}`")).help(help)
    }

    pub fn at(self, place: Place) -> Diagnostic {
        Diagnostic { place: Some(place), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Diagnostic {
        Diagnostic { help: Some(help.into()), ..self }
    }

    pub fn about(self, subjects: impl IntoIterator<Item: ToString>) -> Diagnostic {
        Diagnostic { subjects: subjects.into_iter().map(|subject| subject.to_string()).collect(), ..self }
    }

    pub fn position(&self) -> Option<Position> {
        self.place.as_ref().map(Place::position)
    }
}

/// Diagnostics in the order found.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    pub fn extend(&mut self, other: Diagnostics) {
        self.0.extend(other.0);
    }

    /// The value, or `None` with the failure noted, so that the caller can look for more.
    pub fn keep<T>(&mut self, result: std::result::Result<T, impl Into<Diagnostics>>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(problems) => {
                self.extend(problems.into());
                None
            }
        }
    }

    /// The order in which they are shown.
    pub fn errors_first(&self) -> Vec<&Diagnostic> {
        let mut sorted: Vec<_> = self.0.iter().collect();
        sorted.sort_by_key(|diagnostic| diagnostic.severity);
        sorted
    }

    /// Keeps these texts out of the lines that are quoted.
    pub fn mask(&mut self, secrets: &[String]) {
        for place in self.0.iter_mut().filter_map(|diagnostic| diagnostic.place.as_mut()) {
            place.mask(secrets);
        }
    }

    /// Makes one of those that say the same about the same place.
    pub fn merge_repeats(&mut self) {
        let mut merged: IndexMap<_, Diagnostic> = IndexMap::new();
        for diagnostic in std::mem::take(&mut self.0) {
            let place = diagnostic.position().map(|at| (at.file, at.line, at.column));
            match merged.entry((diagnostic.message.clone(), place)) {
                Entry::Occupied(mut first) if first.get().subjects != diagnostic.subjects => {
                    first.get_mut().subjects.extend(diagnostic.subjects);
                }
                Entry::Occupied(_) => {}
                Entry::Vacant(free) => {
                    free.insert(diagnostic);
                }
            }
        }
        self.0 = merged.into_values().collect();
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Fails with everything found so far, if an error is among it.
    pub fn stop_on_error(&mut self) -> Result<()> {
        if self.has_errors() { Err(std::mem::take(self)) } else { Ok(()) }
    }

    /// Drops the warnings and notes that a policy accepts.
    pub fn accept(&mut self, allow: &Allow) {
        self.0.retain(|diagnostic| !allow.accepts(diagnostic));
    }

    /// Gives a place to those that have none.
    pub fn or_at(mut self, place: &Place) -> Diagnostics {
        for diagnostic in &mut self.0 {
            diagnostic.place.get_or_insert_with(|| place.clone());
        }
        self
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Diagnostics {
        Diagnostics(vec![diagnostic])
    }
}

/// Something that is wrong, or worth knowing.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Diagnostic")]
struct DiagnosticJson<'a> {
    severity: Severity,
    /// Names the kind of problem, and stays the same when the message is reworded.
    code: &'a str,
    message: &'a str,
    help: Option<&'a str>,
    at: Option<Position>,
    /// Every name that it is about. The message may list only the first few.
    subjects: &'a [String],
}

impl Serialize for Diagnostics {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.errors_first().into_iter().map(|diagnostic| DiagnosticJson {
            severity: diagnostic.severity,
            code: diagnostic.code.as_str(),
            message: &diagnostic.message,
            help: diagnostic.help.as_deref(),
            at: diagnostic.position(),
            subjects: &diagnostic.subjects,
        }))
    }
}

impl JsonSchema for Diagnostics {
    fn schema_name() -> Cow<'static, str> {
        "Diagnostics".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        <Vec<DiagnosticJson<'_>>>::json_schema(generator)
    }
}
