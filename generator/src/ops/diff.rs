//! `rolecast diff`: compares the policy in the work tree with the one that a revision has.

use schemars::JsonSchema;
use serde::Serialize;

use super::project::Project;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::inputs::Inputs;
use crate::base::source::Source;
use crate::policy::diff::{self, Diff};
use crate::policy::{self, Policy};
use crate::system::Snapshot;

#[derive(Serialize, JsonSchema)]
pub struct DiffReport {
    /// The revision, as it was named.
    pub revision: String,
    #[serde(flatten)]
    pub diff: Diff,
    pub diagnostics: Diagnostics,
}

pub fn diff(project: &Project, revision: &str) -> Result<DiffReport> {
    let name = project.policy.layers.name();
    let mut diagnostics = Diagnostics::default();
    let mut all_is_new = |cause: String| {
        diagnostics.push(Diagnostic::note(Code::MissingFile, format!("{cause}, so everything is new")));
    };
    let mut old = None;
    if let Some(snapshot) = Snapshot::at(&project.tree, revision)? {
        old = load(&snapshot, &name).map_err(|problems| blame(revision, problems))?;
        if old.is_none() {
            all_is_new(format!("`{revision}` has no {name} in this folder"));
        }
    } else {
        all_is_new("the repository has no commit".to_owned());
    }
    let diff = diff::between(old.as_ref(), &project.policy);
    Ok(DiffReport { revision: revision.to_owned(), diff, diagnostics })
}

/// Its warnings are of no more use to anyone.
pub(super) fn load(snapshot: &Snapshot<'_>, name: &str) -> Result<Option<Policy>> {
    let Some(file) = snapshot.read(name)? else { return Ok(None) };
    let (policy, _) = policy::load(Source::decode(name, file.bytes)?, snapshot)?;
    Ok(Some(policy))
}

/// Says of each error that it is the revision's, since the files have the same names as today's.
fn blame(revision: &str, mut problems: Diagnostics) -> Diagnostics {
    problems.0.retain(|problem| problem.severity == Severity::Error);
    for problem in &mut problems.0 {
        problem.message = format!("at `{revision}`: {}", problem.message);
    }
    let message = format!("the policy at `{revision}` does not load, so there is nothing to compare with");
    let help = "the work tree's policy is sound; name a revision whose policy loads, or read `git diff`";
    problems.push(Diagnostic::error(Code::Usage, message).help(help));
    problems
}
