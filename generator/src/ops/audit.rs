//! `rolecast audit`: measures the routing from the hosts' logs.
//!
//! [`sources`] finds the policy and the folders of logs. [`scan`] streams the logs through the hosts'
//! readers, which keep counts and fingerprints and no text. Only those two touch the disk, and they only
//! read. [`Report::new`] then sets what was read against the policy.

mod built_in;
mod drift;
mod entry;
mod figures;
mod goals;
mod hosts;
mod period;
mod recovery;
mod report;
mod roles;
mod routes;
mod scan;
mod share;
mod sources;
mod transitions;
mod workflow;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use self::built_in::RefusedAgents;
pub use self::drift::{Drift, DriftKind};
pub use self::figures::{Figures, Sum};
pub use self::goals::Goal;
pub use self::hosts::drivers_with_logs;
use self::period::Period;
pub use self::recovery::{AlertState, RecoveryRate};
pub use self::report::Report;
pub use self::roles::{ModelFigures, UNKNOWN};
pub use self::routes::RouteFigures;
pub use self::scan::FileRead;
use self::scan::{Coverage, LogFiles};
pub use self::share::Share;
pub use self::transitions::Transition;
use super::project::{self, Project};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::policy::{self, Policy};

/// What to audit.
pub struct AuditRequest<'a> {
    /// The project's policy file, or the reason why none was found.
    pub policy_file: Result<PathBuf>,
    /// Whether it is an error to have no policy, neither in the project nor user-wide.
    pub needs_policy: bool,
    pub logs: LogSelection<'a>,
    /// The start of the period, as the user wrote it.
    pub since: Option<&'a str>,
    /// The end of the period, as the user wrote it.
    pub until: Option<&'a str>,
}

/// Which logs to read.
#[derive(Clone, Copy)]
pub enum LogSelection<'a> {
    /// Those in the hosts' homes whose sessions were started in the project.
    ThisProject,
    /// All those in the hosts' homes.
    AllProjects,
    /// All those below these folders.
    Below(&'a [PathBuf]),
}

pub struct Audit {
    pub report: Report,
    /// These tell of rates past their alert, of skipped logs, and of why a report is empty. The ones
    /// that the policy allows are left out.
    pub warnings: Diagnostics,
}

/// `on_read` is called as each log has been read, from any thread.
pub fn audit(request: AuditRequest<'_>, on_read: &(dyn Fn(FileRead) + Sync)) -> Result<Audit> {
    let period = Period::new(request.since, request.until, Timestamp::now())?;
    let policy;
    let project_folder;
    match request.policy_file {
        Ok(file) => {
            let project = Project::open(&file)?;
            project_folder = project.tree.dir().to_owned();
            policy = Some(project.policy);
        }
        Err(no_policy_file) => {
            policy = sources::installed_policy()?;
            if policy.is_none() && request.needs_policy {
                return Err(no_policy_file);
            }
            // With no policy to mark it, the project is the repository, or else the working directory.
            let (tree, _) = project::project_tree(Path::new(policy::FILE_NAME))?;
            project_folder = tree.root().to_owned();
        }
    }
    let policy = policy.as_ref();

    let folders = match request.logs {
        LogSelection::Below(folders) => sources::named_folders(folders)?,
        LogSelection::ThisProject | LogSelection::AllProjects => sources::folders_in_homes(policy),
    };
    let only_project = match request.logs {
        LogSelection::ThisProject => Some(project_folder.as_path()),
        LogSelection::AllProjects | LogSelection::Below(_) => None,
    };
    let (threads, coverage) = LogFiles::find(&folders).read(only_project, on_read);
    let refused = RefusedAgents::find(policy, &project_folder);
    let report = Report::new(&threads, coverage, policy, &refused, period);
    let warnings = warnings(&report, &folders, policy);
    Ok(Audit { report, warnings })
}

fn warnings(report: &Report, folders: &[PathBuf], policy: Option<&Policy>) -> Diagnostics {
    let mut warnings = Diagnostics::default();
    for rate in report.alerts() {
        warnings.push(rate.alert_warning());
    }
    if let Some(skipped) = report.logs.what_was_skipped() {
        warnings.push(Diagnostic::warning(Code::SkippedLogs, skipped));
    }
    if report.is_empty() {
        warnings.push(why_empty(&report.logs, folders));
    }
    if let Some(policy) = policy {
        warnings.accept(&policy.allow);
    }
    warnings
}

fn why_empty(coverage: &Coverage, folders: &[PathBuf]) -> Diagnostic {
    if coverage.files > 0 {
        return Diagnostic::warning(Code::NoLogs, "the logs have no run in this period");
    }
    if coverage.other_projects > 0 {
        let help =
            format!("`--all-projects` reads the {} of others", text::count(coverage.other_projects, "log"));
        return Diagnostic::warning(Code::NoLogs, "no session was started in this project").help(help);
    }
    let titles = hosts::titles();
    if folders.is_empty() {
        let message = format!("neither {} has logs in its home", titles.join(" nor "));
        return Diagnostic::warning(Code::NoLogs, message).help("`--logs DIR` reads them from elsewhere");
    }
    let searched: Vec<String> = folders.iter().map(|folder| folder.display().to_string()).collect();
    let message = format!("there is no log of {} in {}", titles.join(" or "), text::choices(&searched));
    Diagnostic::warning(Code::NoLogs, message)
}
