//! `rolecast init`

use super::text::drift;
use super::{Exit, Session, generate};
use crate::base::diagnostic::Result;
use crate::base::text;
use crate::ops::init::{self, InitReport};
use crate::pack::builtin;
use crate::plan::Drift;

/// Write a complete, commented policy, and generate its outputs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast init --preset task-aware")]
pub struct Args {
    /// The workflow to start from: contract-loop, task-aware or harness
    #[arg(long, default_value = builtin::DEFAULT_PRESET)]
    preset: String,
    /// The hosts to write files for, or other packs [default: the preset's]
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<String>,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let terminal = &session.terminal;
    match init::init(&session.new_policy_file()?, &args.preset, &args.targets)? {
        InitReport::Refused { in_shared_files, problems } => {
            terminal.out(&drift::diffs(&in_shared_files.0, Drift::is_conflict, terminal.paint))?;
            Err(problems)
        }
        InitReport::Created { name, unpinned, kept_settings, retired_models, generated } => {
            terminal.out(&format!("{} {name}\n", terminal.paint.good("created")))?;
            generate::print(&generated, terminal)?;
            if unpinned {
                terminal.status("This project already sets a main model, so the policy says `pin: false` and leaves it.\n");
            }
            if !kept_settings.is_empty() {
                terminal.status(&format!(
                    "Your own {} stayed; see `hosts` in {name}.\n",
                    text::names(&kept_settings)
                ));
            }
            if !retired_models.is_empty() {
                terminal.status(&format!(
                    "The preset has retired models: {}. `rolecast update --models` replaces them.\n",
                    text::names(&retired_models)
                ));
            }
            terminal.status(&format!(
                "\nEdit {name} and run `rolecast generate`. Commit the outputs and rolecast.lock with it.\n"
            ));
            Ok(if generated.ok { Exit::Clean } else { Exit::Failed })
        }
    }
}
