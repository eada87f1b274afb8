//! `rolecast audit`: measures the routing from the hosts' logs.
//!
//! [`sources`] finds the policy and the folders of logs. [`scan`] streams the logs through the hosts'
//! readers, which keep counts and fingerprints and no text. [`ledger`] reads the goals that the guard
//! has recorded. Only those three touch the disk, and they only read. [`Report::new`] then sets what was
//! read against the policy.

mod built_in;
mod comparison;
mod drift;
mod entry;
mod estimate;
mod figures;
mod goals;
mod hosts;
mod ledger;
mod period;
mod profiles;
mod recovery;
mod report;
mod roles;
mod routes;
mod scan;
mod share;
mod sources;
mod transitions;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use self::built_in::RefusedAgents;
pub use self::comparison::{Change, Comparison, Finding, Group, Grouping, Measure};
pub use self::drift::{Drift, DriftKind};
pub use self::estimate::{Estimate, MIN_ACCEPTED};
pub use self::figures::{Figures, Sum};
pub use self::goals::{Goal, Source};
pub use self::hosts::{drivers_with_logs, policy_host};
pub use self::ledger::Ledgers;
use self::period::Period;
pub use self::profiles::ProfileUse;
use self::profiles::Profiles;
pub use self::recovery::{AlertState, RecoveryRate};
pub use self::report::Report;
pub use self::roles::{ModelFigures, UNKNOWN};
pub use self::routes::RouteFigures;
pub use self::scan::FileRead;
use self::scan::{Coverage, LogFiles, ProjectSessions};
pub use self::share::Share;
pub use self::sources::installed_policy;
pub use self::transitions::Transition;
use super::project::{self, Project};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::host::logs::Thread;
use crate::policy::{self, Policy};
use crate::routing::ledger::GoalRecord;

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
    /// What to compare the recorded goals by.
    pub by: Option<Grouping>,
}

/// Which logs to read.
#[derive(Clone, Copy)]
pub enum LogSelection<'a> {
    /// Those in the hosts' homes whose sessions were started in the project, in any of its checkouts.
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
    let mut project_file = None;
    match request.policy_file {
        Ok(file) => {
            let project = Project::open(&file)?;
            project_folder = project.tree.dir().to_owned();
            policy = Some(project.policy);
            project_file = Some(file);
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
    let Evidence { threads, records, coverage } = read(&folders, request.logs, &project_folder, on_read);
    let refused = RefusedAgents::find(policy, &project_folder);
    let profiles = Profiles::read(project_file.as_deref(), &project_folder, &records);
    let mut report = Report::new(&threads, &records, coverage, policy, &refused, &profiles, period);
    if let Some(by) = request.by {
        report.compare(by);
    }
    let warnings = warnings(&report, &folders, policy);
    Ok(Audit { report, warnings })
}

/// What the logs and the ledgers say.
struct Evidence {
    threads: Vec<Thread>,
    records: Vec<GoalRecord>,
    coverage: Coverage,
}

fn read(
    folders: &[PathBuf],
    selection: LogSelection<'_>,
    project_folder: &Path,
    on_read: &(dyn Fn(FileRead) + Sync),
) -> Evidence {
    let mut ledgers = Ledgers::default();
    ledgers.read_project(project_folder);
    let mut only_project = None;
    if matches!(selection, LogSelection::ThisProject) {
        // The ledger also knows the sessions of a worktree that has been removed.
        only_project = Some(ProjectSessions {
            folders: sources::in_each_checkout(project_folder),
            ids: ledgers.sessions(),
        });
    }
    let (threads, mut coverage) = LogFiles::find(folders).read(only_project.as_ref(), on_read);
    ledgers.read_above(&threads);
    coverage.unreadable_files += ledgers.unreadable_files;
    coverage.unreadable_ledger_lines = ledgers.unreadable_lines;

    // A goal outlives its logs, unless the user has asked for certain logs or it is another project's.
    let mut records = ledgers.into_records();
    if !matches!(selection, LogSelection::AllProjects) {
        let mut sessions = only_project.map(|project| project.ids).unwrap_or_default();
        sessions.extend(threads.iter().map(|thread| thread.session.clone()));
        records.retain(|record| sessions.contains(&record.session));
    }
    Evidence { threads, records, coverage }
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
