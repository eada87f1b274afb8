//! `rolecast check`

use serde_json::json;

use super::{Exit, Session};
use crate::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::disk::agents::{self, Stranger};
use crate::disk::{self, Project, Survey};
use crate::render::{self, Scope};
use crate::report::{diagnostics, drift};
use crate::text;

/// Report drift between the policy and its outputs, and write nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast check --format github")]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    /// Annotations for GitHub Actions
    Github,
}

const COMMAND: &str = "rolecast generate";

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let result = session.project().and_then(|project| check(args, session, project));
    if let (Format::Github, Err(problems)) = (args.format, &result) {
        session.terminal.out(&diagnostics::github(problems, &folder(session)))?;
    }
    session.as_json_if(args.format == Format::Json, result)
}

fn check(args: &Args, session: &Session, project: Project) -> Result<Exit> {
    let Project { tree, policy, mut warnings } = project;
    let (desired, remarks) = render::render(&policy, Scope::Project)?;
    let survey = Survey::take(&tree, &desired)?;
    let strangers = agents::strangers(&tree, &policy, &[&survey.plan.lock, &survey.known]);
    // What a host cannot express was said when the files were written, and would only nag here.
    warnings.0.extend(remarks.0.into_iter().filter(|remark| remark.severity != Severity::Note));
    warnings.extend(survey.plan.warnings.clone());
    warnings.extend(hidden_roles(&strangers));
    warnings.0.extend(survey.version_note());

    let (terminal, steps) = (&session.terminal, survey.news());
    let foreign: Vec<_> = strangers.iter().map(|stranger| &stranger.path).collect();
    terminal.diagnostics(&warnings);
    let verdict = match survey.is_clean() {
        true => format!("{} up to date\n", text::count(desired.len(), "output")),
        false => format!("out of step: {}\n{}\n", drift::summary(steps), drift::remedies(steps, COMMAND)),
    };
    match args.format {
        Format::Human => {
            let listed = if foreign.is_empty() {
                String::new()
            } else {
                format!("not Rolecast's, left alone: {}\n", text::names(&foreign))
            };
            terminal.out(&(drift::diffs(steps, |_| true, terminal.paint) + &listed + &verdict))?;
        }
        Format::Json => terminal.json(&json!({
            "ok": survey.is_clean(),
            "drift": drift::json(steps),
            "foreign": foreign,
            "diagnostics": diagnostics::json(&warnings),
        }))?,
        Format::Github => {
            let folder = folder(session);
            terminal.out(
                &(diagnostics::github(&warnings, &folder)
                    + &drift::github(steps, &folder, COMMAND)
                    + &verdict),
            )?;
        }
    }
    let exit = Exit::finding_if(!survey.is_clean());
    // The process is about to end, and freeing a large policy piece by piece would only delay that.
    std::mem::forget((policy, desired, survey));
    Ok(exit)
}

pub(super) fn hidden_roles(strangers: &[Stranger]) -> Diagnostics {
    let warning = |stranger: &Stranger| {
        let message = format!(
            "{} declares the same name as the role `{}`, and the host may load it instead",
            stranger.path,
            stranger.hides.as_ref()?
        );
        Some(
            Diagnostic::warning(message)
                .help("rename one of the two, or move that file out of the host's folder"),
        )
    };
    Diagnostics(strangers.iter().filter_map(warning).collect())
}

/// The policy's folder in the repository, which is what GitHub's paths are relative to.
fn folder(session: &Session) -> String {
    let Ok((tree, _)) = session.policy_file().and_then(|file| disk::project_tree(&file)) else {
        return String::new();
    };
    let inside = tree.dir().strip_prefix(tree.root()).into_iter().flatten();
    inside.map(|part| format!("{}/", part.to_string_lossy())).collect()
}
