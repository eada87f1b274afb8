//! `rolecast launch`: starts a host on a variant of the policy, and changes no tracked file.
//!
//! The project's files stay those of the policy as it is committed. All that the variant has otherwise goes
//! to the host in arguments, variables and private files.

pub mod record;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::record::Record;
use super::drift;
use super::goal::PROFILE_VARIABLE;
use super::profile::ProfileRequest;
use super::project::Project;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::text;
use crate::host::launch::Comparison;
use crate::pack::{Above, Launch, builtin};
use crate::plan::{self, lock::Lock};
use crate::policy::{Host, Policy};
use crate::render::launch::{self, Changes, Circumstances};
use crate::render::output::Desired;
use crate::system::{self, History, Tree, TreeView};

pub struct LaunchRequest<'a> {
    pub policy_file: &'a Path,
    pub profile: ProfileRequest<'a>,
    pub host: &'a str,
    pub cwd: &'a Path,
    /// The user's own arguments for the host.
    pub args: &'a [OsString],
}

/// A command whose files are in place.
pub struct PreparedLaunch {
    pub program: String,
    pub args: Vec<OsString>,
    pub variables: Vec<(String, String)>,
    /// What is started, in a line. It is `None` if that is the host as it would be without `launch`.
    pub summary: Option<String>,
    pub warnings: Diagnostics,
    title: String,
    project_folder: PathBuf,
    record: Option<Record>,
}

/// A project as it is committed, with its outputs.
pub struct PlainProject<'a> {
    pub project: &'a Project,
    pub desired: Desired,
    /// All that loading and rendering had to say, which `check` has said too.
    remarks: Diagnostics,
    lock: Lock,
}

pub fn prepare(request: &LaunchRequest<'_>) -> Result<PreparedLaunch> {
    let variant = Project::open_variant(request.policy_file, request.profile)?;
    let policy = &variant.policy;
    let names = policy.rendered_hosts().map(|host| &host.name);
    let host = &policy.hosts[text::pick("host", request.host, names)?];
    let Some(how) = &host.spec().launch else { return Err(not_launchable(policy, host).into()) };
    let committed = if policy.variant.is_plain() { None } else { Some(Project::open(request.policy_file)?) };
    let plain = PlainProject::render(committed.as_ref().unwrap_or(&variant))?;

    let tree = &plain.project.tree;
    let cwd = Tree::real_folder(request.cwd);
    let comparison = plain.compare(&variant, host, &cwd);
    let (changes, mut warnings) = plain.changes(&variant, &comparison)?;
    if let Some(mut stale) = plain.stale_outputs(host)? {
        // A role would lose an edit of its file, or run beside rules of the guard that do not have it.
        if !changes.roles.is_empty() {
            return Err(stale.into());
        }
        stale.severity = Severity::Warning;
        warnings.push(stale);
    }
    warnings.0.extend(settings_out_of_reach(host, tree, &cwd));

    let base = files_base(tree, how)?;
    let own_args: Vec<_> = request.args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let folder = system::launch::folder_in(&base);
    let circumstances = Circumstances { folder: &folder, args: &own_args, trusted: comparison.is_trusted() };
    let mut command = launch::command(policy, host, how, &changes, circumstances)?;
    system::launch::store(&base, &command.files)?;
    warnings.extend(command.warnings);
    warnings.accept(&policy.allow);

    if let Some(label) = policy.variant.label() {
        command.variables.push((PROFILE_VARIABLE.to_owned(), label.to_owned()));
    }
    Ok(PreparedLaunch {
        program: how.program.clone(),
        args: command.args.into_iter().map(OsString::from).chain(request.args.iter().cloned()).collect(),
        variables: command.variables,
        summary: summary(policy, host, &changes),
        warnings,
        title: host.spec().title.clone(),
        project_folder: tree.dir().to_owned(),
        record: Record::of_launch(policy, host, &changes),
    })
}

impl PreparedLaunch {
    /// Notes the launch for `audit`, and hands over to the host. Where that returns, it gives the exit code.
    pub fn start(&self, warn: &dyn Fn(&Diagnostics)) -> Result<i32> {
        let mut command = self.command()?;
        if let Some(record) = &self.record
            && let Err(error) = record.append(&self.project_folder)
        {
            let message =
                format!("cannot note this launch, so `audit` may take its models for drift: {error}");
            warn(&Diagnostic::warning(Code::Io, message).into());
        }
        Ok(system::launch::hand_over(&mut command)
            .map_err(|error| Diagnostic::io("run", &self.program, &error))?)
    }

    fn command(&self) -> Result<Command> {
        let Some(mut command) = system::launch::find_program(&self.program) else {
            let message = format!("{} is not installed: there is no `{}` on PATH", self.title, self.program);
            return Err(Diagnostic::error(Code::HostFailed, message).into());
        };
        // A launch from inside another session must not be recorded under that one's profile.
        command.env_remove(PROFILE_VARIABLE);
        command.args(&self.args).envs(self.variables.iter().cloned());
        Ok(command)
    }
}

impl<'a> PlainProject<'a> {
    pub fn render(project: &'a Project) -> Result<PlainProject<'a>> {
        let lock = History::of_lock(&project.tree)?.known;
        let (desired, remarks) = project.render(&lock)?;
        Ok(PlainProject { project, desired, remarks, lock })
    }

    pub fn compare<'c>(&'c self, variant: &'c Project, host: &Host, cwd: &'c Path) -> Comparison<'c> {
        let Project { tree, policy, .. } = self.project;
        Comparison {
            tree,
            desired: &self.desired,
            plain: &policy.hosts[&host.name],
            variant: &variant.policy,
            cwd,
        }
    }

    /// The changes, with the warnings that only the variant draws.
    pub fn changes(&self, variant: &Project, comparison: &Comparison<'_>) -> Result<(Changes, Diagnostics)> {
        let (changes, more) = comparison.changes()?;
        let mut warnings = variant.warnings.clone();
        warnings.extend(more);
        // `check` has the same words for a committed profile, after the profile's name.
        let is_known = |warning: &Diagnostic| {
            self.remarks.0.iter().any(|known| known.message.ends_with(&warning.message))
        };
        warnings.0.retain(|warning| !is_known(warning));
        Ok((changes, warnings))
    }

    /// An error if one of the host's own outputs is missing, stale or edited.
    fn stale_outputs(&self, host: &Host) -> Result<Option<Diagnostic>> {
        let Project { tree, policy, .. } = self.project;
        let is_hosts = |path: &str| {
            let role =
                self.desired.get(path).and_then(|output| output.role()).map(|index| index.find(policy));
            role.is_some_and(|(owner, _)| owner.name == host.name) || host.pack.can_write(path, true)
        };
        let mut desired = self.desired.clone();
        let mut lock = self.lock.clone();
        desired.retain(|path, _| is_hosts(path.as_str()));
        lock.records.retain(|path, _| is_hosts(path.as_str()));
        let steps = plan::plan(&desired, &lock, builtin::revision(), &TreeView::of(tree))?.steps;
        if steps.is_empty() {
            return Ok(None);
        }
        Ok(Some(drift::in_hosts_files(&host.spec().title, &steps, "rolecast generate")))
    }
}

/// The real folder whose `.rolecast` takes the files of a launch.
pub fn files_base(tree: &Tree, how: &Launch) -> Result<PathBuf> {
    match &how.folder {
        Some(folder) => Ok(tree.locate(folder)?.real),
        None => Ok(tree.dir().to_owned()),
    }
}

pub fn not_launchable(policy: &Policy, host: &Host) -> Diagnostic {
    let message = format!("{} cannot be launched: its pack has no `host.launch`", host.spec().title);
    let mut help =
        "`rolecast install --profile NAME` puts a profile's roles into the home of any host".to_owned();
    let others: Vec<_> = policy
        .rendered_hosts()
        .filter(|other| other.spec().launch.is_some())
        .map(|other| &other.name)
        .collect();
    if !others.is_empty() {
        help = format!("launch {}\n{help}", text::choices(&others));
    }
    Diagnostic::error(Code::Usage, message).help(help)
}

fn settings_out_of_reach(host: &Host, tree: &Tree, cwd: &Path) -> Option<Diagnostic> {
    if cwd == tree.dir() || host.spec().above == Above::Everything {
        return None;
    }
    let message =
        format!("started here, {} gets neither the project's settings nor the guard", host.spec().title);
    Some(Diagnostic::warning(Code::NotLoaded, message).help(format!("run this in {}", tree.dir().display())))
}

fn summary(policy: &Policy, host: &Host, changes: &Changes) -> Option<String> {
    let variant = policy.variant.in_words()?;
    let mut changed = Vec::new();
    if !changes.main.is_empty() {
        changed.push(format!("the main agent on {}", host.team.main.choice));
    }
    if !changes.roles.is_empty() {
        changed.push(format!("{} replaced", text::count(changes.roles.len(), "role")));
    }
    if !changes.defaults.is_empty() {
        changed.push(format!("a child without a role on {}", host.team.unnamed));
    }
    let changed = if changed.is_empty() { "nothing differs".to_owned() } else { changed.join(", ") };
    Some(format!("{} with {variant}: {changed}", host.spec().title))
}
