//! One comparison between the policy and a session, and how it came out.

use crate::base::diagnostic::Diagnostic;
use crate::host::probe::finding::Aspect;
use crate::policy::Holder;

/// One agent, as declared and as observed.
pub struct AgentChecks {
    /// A role's id, or `main`.
    pub name: String,
    pub checks: Vec<AspectCheck>,
    /// The tools that it was offered.
    pub tools: Vec<String>,
}

#[derive(Clone)]
pub struct AspectCheck {
    pub aspect: Aspect,
    /// `None` where the policy leaves it open.
    pub declared: Option<String>,
    pub observed: Option<String>,
    pub judgement: Judgement,
    /// For a mismatch, what accounts for it.
    pub cause: Option<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Judgement {
    Right,
    Wrong,
    NotProved,
    /// The aspect is a promise, and this is what keeps it.
    Held(Holder),
}

impl AgentChecks {
    pub fn has(&self, judgement: Judgement) -> bool {
        self.checks.iter().any(|check| check.judgement == judgement)
    }

    pub fn observed(&self, aspect: Aspect) -> Option<String> {
        let check = self.checks.iter().find(|check| check.aspect == aspect)?;
        check.observed.clone()
    }
}

impl AspectCheck {
    pub(super) fn new(
        aspect: Aspect,
        declared: Option<&str>,
        observed: Option<&str>,
        judgement: Judgement,
    ) -> AspectCheck {
        AspectCheck {
            aspect,
            declared: declared.map(str::to_owned),
            observed: observed.map(str::to_owned),
            judgement,
            cause: None,
        }
    }

    /// A check that is right if the two values are equal.
    pub(super) fn comparing(aspect: Aspect, declared: &str, observed: &str) -> AspectCheck {
        AspectCheck::new(aspect, Some(declared), Some(observed), Judgement::right_if(declared == observed))
    }

    /// A check of something that could not be observed.
    pub(super) fn not_proved(aspect: Aspect, declared: Option<&str>) -> AspectCheck {
        AspectCheck::new(aspect, declared, None, Judgement::NotProved)
    }
}

impl Judgement {
    pub(super) fn right_if(is_right: bool) -> Judgement {
        if is_right { Judgement::Right } else { Judgement::Wrong }
    }
}
