//! `rolecast install` and `rolecast uninstall`

use super::generate::{self, Written};
use super::{Exit, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::text;
use crate::ops::drift;
use crate::ops::install::{self, Home, Installation, Job, Origin, Request};
use crate::pack::builtin;
use crate::plan::Drift;
use crate::policy::{Access, Host, Policy};
use crate::render::{self, Flags, Scope, UserScope};
use crate::system::State;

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

const COMMAND: &str = "rolecast install";

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let request = Request {
        origin: origin(args, session)?,
        set_main: args.set_main,
        full_access: args.full_access,
        all_settings: args.all_settings,
    };
    let loaded = request.origin.load()?;
    let policy = &loaded.policy;
    session.terminal.diagnostics(&loaded.warnings);
    let homes = install::all_homes(&policy.packs)?;
    let (wanted, others): (Vec<_>, Vec<_>) =
        chosen(&homes, &args.targets)?.into_iter().partition(|home| home.host_in(policy).is_some());
    if wanted.is_empty() || !args.targets.is_empty() && !others.is_empty() {
        let message = "the policy does not target that host, or no host of its has a user-wide folder";
        return Err(Diagnostic::error(Code::Usage, message).help("add the host to `targets`").into());
    }
    // The policy that was installed before may have had more hosts.
    let mut leaving = Vec::new();
    for home in others {
        if home.has_outputs(&homes)? {
            leaving.push(home);
        }
    }
    let jobs = wanted.iter().map(|home| Job::new(&loaded, &request, home, &wanted)).collect::<Result<_>>()?;
    let installation = Installation::new(&homes, jobs, &leaving)?;

    // Nothing is written in any home until all of them can be.
    let options = generate::Args { dry_run: args.dry_run, force: args.force, ..Default::default() };
    let mut surveys = Vec::new();
    for job in &installation.jobs {
        let survey = installation.survey(job)?;
        installation.require_others_unharmed(job, &survey)?;
        surveys.push((job, survey));
    }
    for home in &leaving {
        installation.removal(home)?;
    }
    if surveys.iter().any(|(_, survey)| !options.allows(survey)) {
        surveys.retain(|(_, survey)| !options.allows(survey));
    }

    let (mut exit, mut changed) = (Exit::Clean, false);
    for (job, mut survey) in surveys {
        heading(session, job.home)?;
        let has_work = survey.has_work() || job.home.request.as_ref() != Some(&request);
        let mut applied = None;
        if has_work && !args.dry_run && options.allows(&survey) {
            (survey, applied) = installation.apply(job, |survey| options.allows(survey))?;
        }
        changed |= applied.is_some() && !survey.is_clean();
        let mut remarks = job.remarks.clone();
        if let Some(host) = job.host.filter(|_| args.full_access) {
            remarks.push(full_access_notice(policy, host)?);
        }
        let written = Written { survey, applied };
        exit = exit.max(written.report(&options, session, policy, remarks, COMMAND)?);
    }
    if exit == Exit::Clean {
        for home in leaving {
            remove(&installation, home, args.dry_run, session)?;
        }
    }
    if changed {
        session.terminal.status("\nThis takes effect in newly started sessions. `rolecast verify --user` proves it, and `rolecast uninstall` undoes it.\n");
    }
    Ok(exit)
}

pub(super) fn uninstall(args: &UninstallArgs, session: &Session) -> Result<Exit> {
    let (homes, unreadable_policy) = session.homes()?;
    let mut leaving = Vec::new();
    for home in chosen(&homes, &args.targets)? {
        if home.is_used(&homes)? {
            leaving.push(home);
        }
    }
    if leaving.is_empty() {
        // The policy here may have a pack whose home would not be empty.
        if let Some(mut problems) = unreadable_policy {
            let message =
                "nothing is installed for the hosts that are known, but the policy's targets cannot be read";
            problems.push(Diagnostic::error(Code::NotInstalled, message));
            return Err(problems);
        }
        session.terminal.out("nothing is installed\n")?;
    }
    let installation = Installation::new(&homes, Vec::new(), &leaving)?;
    // A file that cannot be read in one home should show before another is changed.
    for home in &leaving {
        installation.removal(home)?;
    }
    for home in leaving {
        remove(&installation, home, args.dry_run, session)?;
    }
    Ok(Exit::Clean)
}

fn remove<'a>(
    installation: &Installation<'a>,
    home: &'a Home,
    dry_run: bool,
    session: &Session,
) -> Result<()> {
    let (terminal, paint) = (&session.terminal, session.terminal.paint);
    heading(session, home)?;
    let state = if dry_run { None } else { Some(State::acquire(&home.tree)?) };
    let removal = installation.removal(home)?;
    let steps = &removal.steps;
    match state {
        None => {
            terminal.out(&format!("{}dry run, nothing removed\n", drift::diffs(steps, |_| true, paint)))?
        }
        Some(state) => {
            let mut report =
                drift::diffs(steps, |drift| matches!(drift, Drift::Released | Drift::Spared), paint);
            report += &drift::actions(steps, paint);
            report += "uninstalled";
            if let Some(folder) = removal.apply(state)?.saved {
                report += &format!("; earlier copies are still in {}", folder.display());
            }
            terminal.out(&format!("{report}\n"))?;
        }
    }
    terminal.diagnostics(&removal.warnings);
    Ok(())
}

impl Session {
    /// Every home that is known, with those of the project's own packs if there is a project. A
    /// policy whose targets cannot be read is no obstacle, and its problems are returned.
    pub(super) fn homes(&self) -> Result<(Vec<Home>, Option<Diagnostics>)> {
        match self.policy_file().map(|file| crate::ops::project::packs_of(&file)) {
            Ok(Ok(packs)) => Ok((install::all_homes(&packs)?, None)),
            Ok(Err(problems)) => Ok((install::all_homes(&[])?, Some(problems))),
            Err(_) => Ok((install::all_homes(&[])?, None)),
        }
    }
}

pub(super) fn heading(session: &Session, home: &Home) -> Result<()> {
    let title = session.terminal.paint.bold(&format!("{}:", home.title));
    session.terminal.out(&format!("{title} {}\n", home.tree.dir().display()))
}

fn origin(args: &Args, session: &Session) -> Result<Origin> {
    let Some(preset) = &args.preset else {
        let Ok(file) = session.policy_file() else {
            let problem = Diagnostic::error(Code::MissingFile, "there is no policy here to install");
            return Err(problem.help("give `--preset task-aware`, or `--policy FILE`").into());
        };
        let (tree, name) = crate::ops::project::project_tree(&file)?;
        return Ok(Origin::Policy(tree.dir().join(name)));
    };
    if session.policy.is_some() {
        return Err(Diagnostic::error(Code::Usage, "give `--preset` or `--policy`, not both").into());
    }
    let mut targets = Vec::new();
    for target in &args.targets {
        targets.push(text::pick("target", target.trim(), builtin::packs())?.to_owned());
    }
    Ok(Origin::Preset { name: builtin::preset(preset)?.0.to_owned(), targets })
}

/// The homes that `--target` names, or all of them.
fn chosen<'a>(homes: &'a [Home], targets: &[String]) -> Result<Vec<&'a Home>> {
    let mut names = Vec::new();
    for target in targets {
        names.push(text::pick("host", target.trim(), homes.iter().map(|home| &home.host))?);
    }
    Ok(homes.iter().filter(|home| names.is_empty() || names.contains(&home.host.as_str())).collect())
}

/// Says what `--full-access` reaches on a host, or that it does nothing there.
fn full_access_notice(policy: &Policy, host: &Host) -> Result<Diagnostic> {
    let render = |full_access| {
        let scope = UserScope { host, beside: &[], flags: Flags { full_access, ..Flags::default() } };
        render::render(policy, Scope::User(scope)).map(|(desired, _)| desired)
    };
    let title = &host.spec().title;
    if render(true)? == render(false)? {
        return Ok(Diagnostic::warning(
            Code::FullAccess,
            format!("`--full-access` changes nothing on {title}"),
        ));
    }
    let mut reached = vec!["main"];
    let not_read_only = host.team.roles.values().filter(|role| role.access != Some(Access::ReadOnly));
    reached.extend(not_read_only.map(|role| role.id.as_str()));
    let message = format!(
        "full access: {title} runs with no sandbox and asks for no approval, in every project, for {}",
        text::names(&reached)
    );
    let help = "a read-only role is then held by the guard alone; install again without the flag to go back";
    Ok(Diagnostic::warning(Code::FullAccess, message).help(help))
}
