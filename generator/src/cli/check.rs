//! `rolecast check`

use serde_json::{Value, json};

use super::text::diagnostics;
use super::{Exit, Session, install};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::text;
use crate::host::foreign::{self, ForeignFile};
use crate::ops::drift;
use crate::ops::install::{Installed, require_records};
use crate::ops::project::Project;
use crate::policy::Policy;
use crate::system::{History, TreePlan};

/// Report drift between the policy and its outputs, and write nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast check --format github")]
pub struct Args {
    /// Check the user-wide installation against the policy that it came from
    #[arg(long)]
    user: bool,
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

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let result = if args.user { user(args, session) } else { project(args, session) };
    if let (Format::Github, Err(problems)) = (args.format, &result) {
        session.terminal.out(&diagnostics::github(problems, &folder(session)))?;
    }
    session.as_json_if(args.format == Format::Json, result)
}

fn project(args: &Args, session: &Session) -> Result<Exit> {
    let (project, lock) = Project::open_with_outputs(&session.policy_file()?)?;
    let Project { tree, policy, .. } = &project;
    let (desired, mut remarks) = project.render(&lock)?;
    let survey = project.survey(&desired, History::of_lock(tree)?)?;
    let strangers = foreign::strangers(tree, policy, &[&survey.plan.lock, &survey.history.known]);
    remarks.extend(hidden_roles(&strangers));
    let checked = Checked { strangers, ..Checked::new(survey, policy, remarks, "rolecast generate") };
    match args.format {
        Format::Json => session.terminal.json(&checked.json())?,
        format => checked.print(format, session)?,
    }
    let exit = Exit::finding_if(!checked.survey.is_clean());
    // The process is about to end, and freeing a large policy piece by piece would only delay that.
    std::mem::forget((project, lock, desired, checked));
    Ok(exit)
}

fn user(args: &Args, session: &Session) -> Result<Exit> {
    let (homes, _) = session.homes()?;
    require_records(&homes)?;
    let all = Installed::all(&homes, session.policy.as_deref())?;
    let installation = Installed::installation(&homes, &all)?;
    let (mut reports, mut clean) = (serde_json::Map::new(), true);
    for (Installed { home, loaded, .. }, job) in all.iter().zip(&installation.jobs) {
        let mut remarks = loaded.warnings.clone();
        remarks.extend(job.remarks.clone());
        let checked = Checked::new(installation.survey(job)?, &loaded.policy, remarks, "rolecast install");
        clean &= checked.survey.is_clean();
        if args.format == Format::Json {
            reports.insert(home.host.clone(), checked.json());
        } else {
            install::heading(session, home)?;
            checked.print(args.format, session)?;
        }
    }
    if args.format == Format::Json {
        session.terminal.json(&json!({ "ok": clean, "hosts": reports }))?;
    }
    Ok(Exit::finding_if(!clean))
}

/// The result for one tree.
struct Checked {
    survey: TreePlan,
    remarks: Diagnostics,
    strangers: Vec<ForeignFile>,
    /// The command that mends drift there.
    command: &'static str,
}

impl Checked {
    fn new(survey: TreePlan, policy: &Policy, mut remarks: Diagnostics, command: &'static str) -> Checked {
        remarks.extend(survey.plan.warnings.clone());
        remarks.0.extend(survey.cause());
        remarks.accept(&policy.allow);
        Checked { survey, remarks, strangers: Vec::new(), command }
    }

    fn foreign(&self) -> Vec<&str> {
        self.strangers.iter().map(|stranger| stranger.path.as_str()).collect()
    }

    fn json(&self) -> Value {
        json!({
            "ok": self.survey.is_clean(),
            "drift": drift::json(self.survey.news()),
            "foreign": self.foreign(),
            "diagnostics": self.remarks,
        })
    }

    fn print(&self, format: Format, session: &Session) -> Result<()> {
        let (terminal, steps) = (&session.terminal, self.survey.news());
        // What a host cannot express was said when the files were written, and would only nag here.
        let mut warnings = self.remarks.clone();
        warnings.0.retain(|remark| remark.severity != Severity::Note || remark.code == Code::Version);
        terminal.diagnostics(&warnings);
        let mut report = if format == Format::Github {
            let folder = folder(session);
            diagnostics::github(&warnings, &folder) + &drift::github(steps, &folder, self.command)
        } else {
            drift::diffs(steps, |_| true, terminal.paint)
        };
        if !self.strangers.is_empty() {
            report += &format!("not Rolecast's, left alone: {}\n", text::names(&self.foreign()));
        }
        report += &match self.survey.is_clean() {
            true => format!("{} up to date\n", text::count(self.survey.plan.lock.records.len(), "output")),
            false => {
                format!("out of step: {}\n{}\n", drift::summary(steps), drift::remedies(steps, self.command))
            }
        };
        terminal.out(&report)
    }
}

pub(super) fn hidden_roles(strangers: &[ForeignFile]) -> Diagnostics {
    let warning = |stranger: &ForeignFile| {
        let message = format!(
            "{} declares the same name as the role `{}`, and the host may load it instead",
            stranger.path,
            stranger.hides.as_ref()?
        );
        Some(
            Diagnostic::warning(Code::HiddenRole, message)
                .help("rename one of the two, or move that file out of the host's folder"),
        )
    };
    Diagnostics(strangers.iter().filter_map(warning).collect())
}

/// The policy's folder in the repository, which is what GitHub's paths are relative to.
fn folder(session: &Session) -> String {
    let Ok((tree, _)) = session.policy_file().and_then(|file| crate::ops::project::project_tree(&file))
    else {
        return String::new();
    };
    let inside = tree.dir().strip_prefix(tree.root()).into_iter().flatten();
    inside.map(|part| format!("{}/", part.to_string_lossy())).collect()
}
