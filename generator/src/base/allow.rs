//! The warnings and notes that a policy accepts.

use std::sync::atomic::{AtomicBool, Ordering};

use super::code::Code;
use super::diagnostic::{Diagnostic, Severity};
use super::source::{Origin, Place};

#[derive(Default)]
pub struct Allow {
    pub entries: Vec<Allowance>,
}

/// A code, for all that it can be about or for one name.
pub struct Allowance {
    pub code: String,
    pub subject: Option<String>,
    pub place: Place,
    /// Diagnostics are dropped at each step of a run, so the entry has to remember that it met one.
    has_matched: AtomicBool,
}

impl Allow {
    /// An error cannot be accepted, and what is about several names needs each of them listed.
    pub fn accepts(&self, diagnostic: &Diagnostic) -> bool {
        if diagnostic.severity == Severity::Error {
            return false;
        }
        if diagnostic.subjects.is_empty() {
            return self.matches(&diagnostic.code, None, |_| true);
        }
        let mut has_all = true;
        for subject in &diagnostic.subjects {
            has_all &= self.accepts_for(&diagnostic.code, subject);
        }
        has_all
    }

    pub fn accepts_for(&self, code: &Code, subject: &str) -> bool {
        self.matches(code, Some(subject), |_| true)
    }

    /// The same, where an entry counts only if it is written in a file that `may_grant` it.
    pub fn grants(&self, code: &Code, subject: &str, may_grant: impl Fn(&Origin) -> bool) -> bool {
        self.matches(code, Some(subject), may_grant)
    }

    fn matches(&self, code: &Code, subject: Option<&str>, counts: impl Fn(&Origin) -> bool) -> bool {
        let mut is_found = false;
        for entry in &self.entries {
            if entry.code == code.as_str() && entry.covers(subject) && counts(&entry.place.source.origin) {
                entry.has_matched.store(true, Ordering::Relaxed);
                is_found = true;
            }
        }
        is_found
    }
}

impl Allowance {
    pub fn new(code: &str, subject: Option<&str>, place: Place) -> Allowance {
        let subject = subject.map(str::to_owned);
        Allowance { code: code.to_owned(), subject, place, has_matched: AtomicBool::new(false) }
    }

    pub fn has_matched(&self) -> bool {
        self.has_matched.load(Ordering::Relaxed)
    }

    fn covers(&self, subject: Option<&str>) -> bool {
        match (&self.subject, subject) {
            (None, _) => true,
            (Some(listed), Some(subject)) => listed.eq_ignore_ascii_case(subject),
            (Some(_), None) => false,
        }
    }
}
