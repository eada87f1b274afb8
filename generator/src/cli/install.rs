//! `rolecast install` and `rolecast uninstall`

use std::collections::HashSet;

use super::generate::{self, Written};
use super::{Exit, Session};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::disk::installed::{Home, Origin, Request};
use crate::disk::{self, State, Survey};
use crate::output::{Desired, Output, Want};
use crate::pack::builtin;
use crate::plan::Drift;
use crate::policy::{Host, Policy};
use crate::render::{self, Scope};
use crate::report::drift;
use crate::text;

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
    let request =
        Request { origin: origin(args, session)?, set_main: args.set_main, full_access: args.full_access };
    let (policy, warnings) = request.origin.load()?;
    session.terminal.diagnostics(&warnings);
    let homes = chosen(Home::all(&policy.packs)?, &args.targets)?;
    let host_of = |home: &Home| policy.rendered_hosts().find(|host| host.name == home.host);
    let (wanted, others): (Vec<_>, Vec<_>) = homes.iter().partition(|home| host_of(home).is_some());
    if wanted.is_empty() || !args.targets.is_empty() && !others.is_empty() {
        let problem = Diagnostic::error(
            "the policy does not target that host, or no host of its has a user-wide folder",
        );
        return Err(problem.help("add the host to `targets`").into());
    }

    // Nothing is written in any home until all of them can be.
    let options = generate::Args { dry_run: args.dry_run, force: args.force, ..Default::default() };
    let mut jobs = Vec::new();
    for (home, host) in wanted.into_iter().filter_map(|home| Some((home, host_of(home)?))) {
        let (desired, remarks) = outputs(&policy, host, &request)?;
        let survey = Survey::take(&home.tree, &desired).map_err(|problems| in_home(home, problems))?;
        jobs.push((home, host, desired, remarks, survey));
    }
    if jobs.iter().any(|(.., survey)| !options.allows(survey)) {
        jobs.retain(|(.., survey)| !options.allows(survey));
    }

    let (mut exit, mut changed) = (Exit::Clean, false);
    for (home, host, desired, mut remarks, mut survey) in jobs {
        heading(session, home)?;
        let has_work = survey.has_work() || home.request.as_ref() != Some(&request);
        let state = (has_work && !args.dry_run && options.allows(&survey))
            .then(|| State::acquire(&home.tree))
            .transpose()?;
        if state.is_some() {
            survey = Survey::take(&home.tree, &desired)?;
        }
        let state = state.filter(|_| options.allows(&survey));
        let applied = home.install(&mut survey, &request, state.as_ref())?;
        changed |= applied.is_some() && !survey.is_clean();
        remarks.0.extend(full_access_notice(&policy, host, &request)?);
        let written = Written { survey, applied };
        exit = exit.max(written.report(&options, session, remarks, COMMAND)?);
    }
    if exit == Exit::Clean {
        // The policy that was installed before may have had more hosts.
        others
            .into_iter()
            .filter(|home| home.request.is_some())
            .try_for_each(|home| remove(home, args.dry_run, session))?;
    }
    if changed {
        session.terminal.status("\nThis takes effect in newly started sessions. `rolecast verify --user` proves it, and `rolecast uninstall` undoes it.\n");
    }
    Ok(exit)
}

pub(super) fn uninstall(args: &UninstallArgs, session: &Session) -> Result<Exit> {
    let homes = chosen(session.homes()?, &args.targets)?;
    let used: Vec<_> = homes.iter().filter(|home| home.is_used()).collect();
    if used.is_empty() {
        session.terminal.out("nothing is installed\n")?;
    }
    // A file that cannot be read in one home should show before another is changed.
    used.iter().try_for_each(|home| home.way_back().map(drop).map_err(|problems| in_home(home, problems)))?;
    used.into_iter().try_for_each(|home| remove(home, args.dry_run, session))?;
    Ok(Exit::Clean)
}

fn remove(home: &Home, dry_run: bool, session: &Session) -> Result<()> {
    let (terminal, paint) = (&session.terminal, session.terminal.paint);
    heading(session, home)?;
    if dry_run {
        return terminal
            .out(&format!("{}dry run, nothing removed\n", drift::diffs(&home.way_back()?, |_| true, paint)));
    }
    let (steps, saved) = home.uninstall()?;
    let saved =
        saved.map(|folder| format!("; earlier copies are still in {}", folder.display())).unwrap_or_default();
    let kept = drift::diffs(&steps, |drift| drift == Drift::Released, paint);
    terminal.out(&format!("{kept}{}uninstalled{saved}\n", drift::actions(&steps, paint)))
}

impl Session {
    /// The homes of the built-in hosts, and of the project's own packs if there is a project.
    pub(super) fn homes(&self) -> Result<Vec<Home>> {
        Home::all(&self.project().map(|project| project.policy.packs).unwrap_or_default())
    }
}

pub(super) fn heading(session: &Session, home: &Home) -> Result<()> {
    session.terminal.out(&format!(
        "{} {}\n",
        session.terminal.paint.bold(&format!("{}:", home.title)),
        home.tree.dir().display()
    ))
}

pub(super) fn in_home(home: &Home, mut problems: Diagnostics) -> Diagnostics {
    problems
        .0
        .iter_mut()
        .for_each(|problem| problem.message.insert_str(0, &format!("in {}: ", home.tree.dir().display())));
    problems
}

fn origin(args: &Args, session: &Session) -> Result<Origin> {
    match &args.preset {
        Some(_) if session.policy.is_some() => {
            Err(Diagnostic::error("give `--preset` or `--policy`, not both").into())
        }
        Some(name) => {
            let targets = args
                .targets
                .iter()
                .map(|target| text::pick("target", target.trim(), builtin::packs()).map(str::to_owned));
            Ok(Origin::Preset {
                name: builtin::preset(name)?.0.to_owned(),
                targets: targets.collect::<std::result::Result<_, _>>()?,
            })
        }
        None => {
            let no_policy = |_| {
                Diagnostic::error("there is no policy here to install")
                    .help("give `--preset task-aware`, or `--policy FILE`")
            };
            let (tree, name) = disk::project_tree(&session.policy_file().map_err(no_policy)?)?;
            Ok(Origin::Policy(tree.dir().join(name)))
        }
    }
}

fn chosen(mut homes: Vec<Home>, targets: &[String]) -> Result<Vec<Home>> {
    let names = targets.iter().map(|target| {
        text::pick("host", target.trim(), homes.iter().map(|home| &home.host)).map(str::to_owned)
    });
    let names = names.collect::<std::result::Result<Vec<_>, _>>()?;
    homes.retain(|home| names.is_empty() || names.contains(&home.host));
    Ok(homes)
}

fn key_paths(desired: &Desired) -> HashSet<(&str, &[String])> {
    desired
        .iter()
        .flat_map(|(path, output)| output.keys().iter().map(|key| (path.as_str(), key.path.as_slice())))
        .collect()
}

/// One host's outputs. A flag is the user's leave to replace the values of the keys that it adds.
fn outputs(policy: &Policy, host: &Host, request: &Request) -> Result<(Desired, Diagnostics)> {
    let (mut desired, remarks) = render::render(policy, request.scope(host))?;
    if request.set_main || request.full_access {
        let (plain, _) = render::render(policy, Scope::User { host, set_main: false, full_access: false })?;
        let unasked = key_paths(&plain);
        for (path, output) in &mut desired {
            let Output::Keys(keys) = output else { continue };
            for key in keys.keys.iter_mut().filter(|key| !unasked.contains(&(path.as_str(), &key.path))) {
                if let Want::Value(value) = &key.want {
                    key.want = Want::Imposed(value.clone());
                }
            }
        }
    }
    Ok((desired, remarks))
}

/// Says what `--full-access` reaches on a host, or that it does nothing there.
fn full_access_notice(policy: &Policy, host: &Host, request: &Request) -> Result<Option<Diagnostic>> {
    if !request.full_access {
        return Ok(None);
    }
    let render = |full_access| {
        render::render(policy, Scope::User { host, set_main: false, full_access }).map(|(desired, _)| desired)
    };
    let title = &host.facts().title;
    if render(true)? == render(false)? {
        return Ok(Some(Diagnostic::warning(format!("`--full-access` changes nothing on {title}"))));
    }
    let reached =
        host.cast.roles.values().filter(|role| role.access != Some(crate::policy::Access::ReadOnly));
    let reached: Vec<_> = std::iter::once("main").chain(reached.map(|role| role.id.as_str())).collect();
    let message = format!(
        "full access: {title} runs with no sandbox and asks for no approval, in every project, for {}",
        text::names(&reached)
    );
    Ok(Some(
        Diagnostic::warning(message).help(
            "a read-only role is then held by the guard alone; install again without the flag to go back",
        ),
    ))
}
