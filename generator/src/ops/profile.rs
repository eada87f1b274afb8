//! Opens a project with a profile and the personal layer laid over its policy.
//!
//! Nothing else reads `rolecast.local.yaml`, so a command that does not come here cannot depend on it.

use std::path::Path;

use super::project::{self, Project};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::source::Source;
use crate::policy::{self, LOCAL_FILE, Overlays};
use crate::system::{Exclusion, Tree};

/// Which variant of the policy a command is about.
#[derive(Clone, Copy)]
pub struct ProfileRequest<'a> {
    pub name: Option<&'a str>,
    pub reads_local: bool,
}

impl Project {
    /// Opens a variant of the policy, and changes nothing.
    pub fn open_variant(policy_file: &Path, request: ProfileRequest<'_>) -> Result<Project> {
        let (tree, name) = project::project_tree(policy_file)?;
        let mut overlays = Overlays { profile: request.name, local: None };
        if request.reads_local
            && let Some(file) = tree.peek(LOCAL_FILE)?
        {
            overlays.local = Some(Source::decode(LOCAL_FILE, file.bytes)?);
        }
        let (policy, warnings) = policy::load_variant(tree.source(&name)?, &tree, &overlays)?;
        Ok(Project { tree, policy, warnings })
    }
}

/// Has git ignore the personal layer, if there is one. What there is to say of that never stops a command.
pub fn keep_local_out_of_git(policy_file: &Path) -> Result<Diagnostics> {
    let (tree, _) = project::project_tree(policy_file)?;
    let mut remarks = Diagnostics::default();
    if tree.dir().join(LOCAL_FILE).symlink_metadata().is_ok() {
        remarks.0.extend(exclude(&tree));
    }
    Ok(remarks)
}

fn exclude(tree: &Tree) -> Option<Diagnostic> {
    let warning = |what: &str, help: String| {
        let message = format!("{LOCAL_FILE} is meant for you alone, but {what}");
        Some(Diagnostic::warning(Code::PersonalFile, message).help(help))
    };
    match tree.exclude_from_git(LOCAL_FILE) {
        Ok(Exclusion::NotNeeded) => None,
        Ok(Exclusion::Added) => Some(Diagnostic::note(
            Code::PersonalFile,
            format!("git now ignores {LOCAL_FILE}, by a line in .git/info/exclude"),
        )),
        Ok(Exclusion::Tracked) => warning(
            "git tracks it",
            format!(
                "run `git rm --cached {LOCAL_FILE}`, and put what the team shares under `profiles` in the policy"
            ),
        ),
        Ok(Exclusion::Overruled) => warning(
            "git would commit it",
            "remove the `!` line of a .gitignore that lets it through".to_owned(),
        ),
        Err(problems) => {
            warning("git may commit it", format!("{}; add it to .gitignore", problems.0.first()?.message))
        }
    }
}
