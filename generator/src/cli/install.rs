//! `rolecast install` and `rolecast uninstall`

use super::text::drift;
use super::{Exit, Session, generate};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::ops::install::{self, HomeName, InstallReport, KnownHomes, Origin, RemovalReport, Request};
use crate::ops::sync::WriteOptions;
use crate::plan::Drift;

/// Put the roles into the hosts' user-wide folders, for every project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast install --preset task-aware --dry-run")]
pub struct Args {
    /// Install this preset, and read no policy
    #[arg(long)]
    preset: Option<String>,
    /// Only these hosts; the others stay as they are [default: the policy's]
    #[arg(long = "target", visible_alias = "host", value_name = "HOST", value_delimiter = ',')]
    targets: Vec<String>,
    /// Lay this profile of the policy over it
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Also set the main agent's model and effort
    #[arg(long)]
    set_main: bool,
    /// Also turn off approvals and the sandbox, in every project, on hosts whose pack can
    #[arg(long)]
    full_access: bool,
    /// Also install the keys of `hosts.<host>.settings` that are not known to be harmless
    #[arg(long)]
    all_settings: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace hand edits and files in the way, after saving a copy of each
    #[arg(long)]
    force: bool,
}

/// Return the hosts' user-wide folders to how they were before the first install
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast uninstall --dry-run")]
pub struct UninstallArgs {
    /// Only these hosts [default: all]
    #[arg(long = "target", visible_alias = "host", value_name = "HOST", value_delimiter = ',')]
    targets: Vec<String>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let mut request = Request {
        origin: origin(args, session)?,
        set_main: args.set_main,
        full_access: args.full_access,
        all_settings: args.all_settings,
        profile: args.profile.clone(),
    };
    let loaded = request.load()?;
    // It is recorded as the policy spells it.
    request.profile.clone_from(&loaded.policy.variant.profile);
    session.terminal.diagnostics(&loaded.warnings);
    let options = WriteOptions { dry_run: args.dry_run, force: args.force };
    let report = install::install(&loaded, &request, &args.targets, options)?;
    let exit = print(&report, options, session)?;
    if report.installed.iter().any(|(_, generated)| generated.written) {
        session.terminal.status(
            "\nThis takes effect in newly started sessions. `rolecast verify --user` proves it, \
             and `rolecast uninstall` undoes it.\n",
        );
    }
    Ok(exit)
}

pub(super) fn uninstall(args: &UninstallArgs, session: &Session) -> Result<Exit> {
    let known = KnownHomes::find(session.policy_file().ok().as_deref())?;
    let options = WriteOptions { dry_run: args.dry_run, force: false };
    let report = install::uninstall(&known, &args.targets, options)?;
    if report.removed.is_empty() && report.failure.is_none() {
        session.terminal.out("nothing is installed\n")?;
        session.terminal.status(
            "If a variable named a host's folder when you installed, set it again to uninstall from there.\n",
        );
    }
    print(&report, options, session)
}

fn origin(args: &Args, session: &Session) -> Result<Origin> {
    if let Some(preset) = &args.preset {
        if session.policy.is_some() {
            return Err(Diagnostic::error(Code::Usage, "give `--preset` or `--policy`, not both").into());
        }
        return Origin::of_preset(preset, &args.targets);
    }
    let Ok(file) = session.policy_file() else {
        let problem = Diagnostic::error(Code::MissingFile, "there is no policy here to install");
        return Err(problem.help("give `--preset task-aware`, or `--policy FILE`").into());
    };
    Origin::of_file(&file)
}

fn print(report: &InstallReport, options: WriteOptions, session: &Session) -> Result<Exit> {
    for (home, generated) in &report.installed {
        print_heading(home, session)?;
        generate::print(generated, &session.terminal)?;
    }
    for removal in &report.removed {
        print_removal(removal, options, session)?;
    }
    if let Some(problems) = &report.failure {
        return Err(problems.clone());
    }
    Ok(if report.installed.iter().all(|(_, generated)| generated.ok) { Exit::Clean } else { Exit::Failed })
}

fn print_removal(removal: &RemovalReport, options: WriteOptions, session: &Session) -> Result<()> {
    let RemovalReport { home, steps, saved, warnings } = removal;
    let paint = session.terminal.paint;
    print_heading(home, session)?;
    let mut out = String::new();
    if options.dry_run {
        out += &drift::diffs(steps, |_| true, paint);
        out += "dry run, nothing removed";
    } else {
        out += &drift::diffs(steps, |drift| matches!(drift, Drift::Released | Drift::Spared), paint);
        out += &drift::actions(steps, paint);
        out += "uninstalled";
    }
    if let Some(folder) = saved {
        out += &format!("; earlier copies are still in {}", folder.display());
    }
    session.terminal.out(&format!("{out}\n"))?;
    session.terminal.diagnostics(warnings);
    Ok(())
}

pub(super) fn print_heading(home: &HomeName, session: &Session) -> Result<()> {
    let title = session.terminal.paint.bold(&format!("{}:", home.title));
    session.terminal.out(&format!("{title} {}\n", home.dir.display()))
}
