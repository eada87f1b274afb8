//! `rolecast audit`

mod show;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use self::show::Sheet;
use super::{Exit, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::text;
use crate::host::logs;
use crate::ops::audit::scan::{Coverage, Logs};
use crate::ops::audit::{Period, Report};
use crate::ops::project::Project;
use crate::pack::Pack;
use crate::policy::{self, Policy};

/// Measure the routing from the logs of Codex and Claude Code
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolecast audit --since 7d --check\n  rolecast audit --format html > audit.html"
)]
pub struct Args {
    /// Read the logs below this folder, of whatever project [default: this project's, in the hosts' homes]
    #[arg(long, value_name = "DIR")]
    logs: Vec<PathBuf>,
    /// Read the logs of every project in the hosts' homes
    #[arg(long)]
    all_projects: bool,
    /// Leave out what began earlier: a day in UTC (2027-01-31), a moment, or an age (7d)
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Leave out what began later. A day is included
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Exit 1 on drift, or on a rate that is past its alert
    #[arg(long)]
    check: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Which table `--format csv` prints [default: roles]
    #[arg(long, value_enum)]
    table: Option<Sheet>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    Csv,
    /// One self-contained page with charts
    Html,
}

/// A run that is over sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == Format::Json, audit(args, session))
}

fn audit(args: &Args, session: &Session) -> Result<Exit> {
    if args.table.is_some() && args.format != Format::Csv {
        return Err(Diagnostic::error(Code::Usage, "`--table` goes with `--format csv`").into());
    }
    let period = Period::new(args.since.as_deref(), args.until.as_deref(), jiff::Timestamp::now())?;
    let needs_policy = args.check || !matches!(args.table, None | Some(Sheet::Roles));
    let (policy, project) = match session.policy_file() {
        Ok(file) => {
            Project::open(&file).map(|project| (Some(project.policy), project.tree.dir().to_owned()))?
        }
        Err(missing) => match installed()? {
            None if needs_policy => return Err(missing),
            policy => {
                (policy, crate::ops::project::project_tree(Path::new(policy::FILE_NAME))?.0.root().to_owned())
            }
        },
    };
    let project = (args.logs.is_empty() && !args.all_projects).then_some(&*project);

    let folders = folders(args)?;
    let logs = Logs::find(&folders);
    let (threads, coverage) = with_progress(logs.bytes(), |progress| logs.read(project, progress));
    let why_empty = why_empty(&coverage, &folders);
    let report = Report::new(&threads, coverage, policy.as_ref(), period);
    drop(threads);

    let terminal = &session.terminal;
    match args.format {
        Format::Human => terminal.out(&show::terminal(&report, terminal.paint))?,
        Format::Json => terminal.data(&show::json(&report))?,
        Format::Csv => terminal.data(&show::csv(&report, args.table.unwrap_or_default()))?,
        Format::Html => terminal.data(&show::html(&report))?,
    }
    let mut remarks = report.alerts();
    if args.format == Format::Csv {
        // The other formats have a place for this.
        remarks
            .0
            .extend(show::skipped(&report).map(|skipped| Diagnostic::warning(Code::SkippedLogs, skipped)));
    }
    remarks.0.extend(report.is_empty().then_some(why_empty));
    remarks.accept(policy.as_ref().map_or(&[], |policy| &policy.allow));
    terminal.diagnostics(&remarks);
    Ok(Exit::finding_if(args.check && !report.ok))
}

/// The policy that is installed user-wide, for the hosts that have that same one.
fn installed() -> Result<Option<Policy>> {
    let mut found = Vec::new();
    let homes = crate::ops::install::builtin_homes()?;
    for (host, _) in logs::HOSTS {
        let request = homes.iter().find(|home| home.host == host).and_then(|home| home.request.as_ref());
        if let Some(request) = request {
            found.push((host, request.origin.reload()?.policy));
        }
    }
    let source = |policy: &Policy| policy.layers.top().text.clone();
    let first = found.first().map(|(_, policy)| source(policy));
    let hosts: Vec<_> =
        found.iter().filter(|(_, policy)| Some(source(policy)) == first).map(|(host, _)| *host).collect();
    Ok(found.into_iter().next().map(|(_, mut policy)| {
        policy.hosts.retain(|host, _| hosts.contains(&host.as_str()));
        policy
    }))
}

/// Those that the user named, which must exist, or else those that the hosts have.
fn folders(args: &Args) -> Result<Vec<PathBuf>> {
    for folder in &args.logs {
        folder.metadata().map_err(|error| Diagnostic::io("read", folder.display(), &error))?;
    }
    let mut folders = args.logs.clone();
    if folders.is_empty() {
        for (name, below) in logs::HOSTS {
            let home = Pack::builtin(name)?.manifest.host.as_ref().and_then(crate::host::home::host_home);
            folders.extend(home.iter().flat_map(|home| below.iter().map(|folder| home.join(folder))));
        }
        folders.retain(|folder| folder.exists());
    }
    Ok(folders)
}

/// The bar goes to standard error, and only if that is a terminal.
fn with_progress<T>(bytes: u64, work: impl FnOnce(&(dyn Fn(u64) + Sync)) -> T) -> T {
    let style = ProgressStyle::with_template("reading logs {wide_bar} {bytes}/{total_bytes}");
    let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden())
        .with_style(style.expect("the template is valid"));
    let (started, shown) = (Instant::now(), std::sync::Once::new());
    let result = work(&|bytes| {
        if started.elapsed() > PATIENCE {
            shown.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        bar.inc(bytes);
    });
    bar.finish_and_clear();
    result
}

fn why_empty(coverage: &Coverage, folders: &[PathBuf]) -> Diagnostic {
    let searched: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
    match coverage {
        Coverage { files: 1.., .. } => {
            Diagnostic::warning(Code::NoLogs, "the logs have no run in this period")
        }
        Coverage { other_projects: count @ 1.., .. } => {
            Diagnostic::warning(Code::NoLogs, "no session was started in this project")
                .help(format!("`--all-projects` reads the {} of others", text::count(*count, "log")))
        }
        _ if searched.is_empty() => {
            Diagnostic::warning(Code::NoLogs, "neither Codex nor Claude Code has logs in its home")
                .help("`--logs DIR` reads them from elsewhere")
        }
        _ => Diagnostic::warning(
            Code::NoLogs,
            format!("there is no log of Codex or Claude Code in {}", text::choices(&searched)),
        ),
    }
}
