//! The arguments by which a command is about a variant of the policy.

use super::Session;
use crate::base::diagnostic::Result;
use crate::ops::profile::{self, ProfileRequest};
use crate::ops::project::Project;

#[derive(clap::Args)]
pub struct ProfileArgs {
    /// Lay this profile over the policy [default: the one that rolecast.local.yaml names]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Do not read rolecast.local.yaml
    #[arg(long)]
    no_local: bool,
}

impl ProfileArgs {
    /// If the personal layer is to be read, it is first kept out of git.
    pub(super) fn request(&self, session: &Session) -> Result<ProfileRequest<'_>> {
        if !self.no_local {
            session.terminal.diagnostics(&profile::keep_local_out_of_git(&session.policy_file()?)?);
        }
        Ok(ProfileRequest { name: self.profile.as_deref(), reads_local: !self.no_local })
    }

    /// The project, with its warnings not yet shown. What was laid over it unasked is named.
    pub(super) fn project(&self, session: &Session) -> Result<Project> {
        let project = Project::open_variant(&session.policy_file()?, self.request(session)?)?;
        let variant = &project.policy.variant;
        if (variant.is_personal || self.profile.is_none())
            && let Some(words) = variant.in_words()
        {
            session.terminal.status(&format!("With {words}; `--no-local` leaves your own choices out.\n"));
        }
        Ok(project)
    }

    pub(super) fn names_profile(&self) -> bool {
        self.profile.is_some()
    }
}
