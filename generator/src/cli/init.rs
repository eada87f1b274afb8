//! `rolecast init`

use std::collections::HashSet;
use std::path::Path;

use super::{Exit, Session, generate};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result, Severity};
use crate::base::path::RelPath;
use crate::base::source::Source;
use crate::base::text;
use crate::host::foreign;
use crate::ops::drift;
use crate::ops::init::starter::{self, Fit};
use crate::ops::project::Project;
use crate::pack::builtin;
use crate::plan::{Drift, Part, Step};
use crate::policy::{self, Policy};
use crate::render::output::{Desired, Want};
use crate::system::{self, History, State, Tree, TreePlan};

/// Write a complete, commented policy, and generate its outputs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast init --preset task-aware --target codex,claude")]
pub struct Args {
    /// The workflow to start from: contract-loop, task-aware or harness
    #[arg(long, default_value = builtin::DEFAULT_PRESET)]
    preset: String,
    /// The packs to render [default: the preset's]
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<String>,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    let file = session.new_policy_file()?;
    let (tree, name) = crate::ops::project::project_tree(&file)?;
    let (_, preset) = builtin::preset(&args.preset)?;
    let mut fit = Fit::default();
    for target in args.targets.iter().map(|target| target.trim()) {
        let is_folder = crate::pack::is_folder(target);
        fit.targets.push(
            if is_folder { target } else { text::pick("target", target, builtin::packs())? }.to_owned(),
        );
    }
    let try_out = |fit: &Fit| Trial::new(&file, &starter::text(preset, fit));

    let pinned = try_out(&fit)?;
    fit.unpin = true;
    let unpinned = try_out(&fit)?;
    fit.unpin = pinned.keys_of_the_users().any(|key| !unpinned.sets(key));
    let trial = if fit.unpin { unpinned } else { pinned };
    fit.leave = trial.settings_in_the_way();
    let trial = if fit.leave.is_empty() { trial } else { try_out(&fit)? };
    trial.refuse_clashes(&tree, session)?;

    create(&tree, [(RelPath::new(&name)?, starter::text(preset, &fit))])?;
    session.terminal.out(&format!("{} {name}\n", session.terminal.paint.good("created")))?;
    let exit =
        generate::generate(&generate::Args::default(), session, &Project::open(&file)?, &Default::default())?;
    if fit.unpin {
        session.terminal.status(
            "This project already sets a main model, so the policy says `pin: false` and leaves it.\n",
        );
    }
    if !fit.leave.is_empty() {
        let keys: Vec<_> = fit.leave.iter().map(|(_, key)| key).collect();
        session.terminal.status(&format!("Your own {} stayed; see `hosts` in {name}.\n", text::names(&keys)));
    }
    session.terminal.status(&format!(
        "\nEdit {name} and run `rolecast generate`. Commit the outputs and rolecast.lock with it.\n"
    ));
    Ok(exit)
}

/// Writes new files of the user's own. None may exist.
pub(super) fn create(tree: &Tree, files: impl IntoIterator<Item = (RelPath, String)>) -> Result<()> {
    let steps: Vec<_> = files.into_iter().map(|(path, text)| Step::create(path, text.into_bytes())).collect();
    system::apply_steps(&State::acquire(tree)?, &steps, None).map(drop)
}

impl Session {
    /// Where a new policy goes. There must be none yet.
    pub(super) fn new_policy_file(&self) -> Result<std::path::PathBuf> {
        let file = self.policy.clone().unwrap_or_else(|| Path::new(policy::FILE_NAME).to_owned());
        if file.symlink_metadata().is_ok() {
            let problem = Diagnostic::error(
                Code::AlreadyExists,
                format!("{} already exists, and a policy is never replaced", file.display()),
            );
            return Err(problem
                .help("edit it and run `rolecast generate`, or move it away to start again")
                .into());
        }
        Ok(file)
    }
}

/// A candidate policy, planned against the project but not written.
struct Trial {
    policy: Policy,
    desired: Desired,
    survey: TreePlan,
}

type KeyIn<'a> = (&'a RelPath, &'a [String]);

impl Trial {
    fn new(file: &Path, text: &str) -> Result<Trial> {
        let (tree, name) = crate::ops::project::project_tree(file)?;
        let (policy, _) = policy::load(Source::file(&name, text), &tree)?;
        crate::ops::project::refuse_user_wide_folder(&tree, &policy.packs)?;
        let project = Project { tree, policy, warnings: Default::default() };
        let (desired, _) = project.render(&Default::default())?;
        let survey = project.survey(&desired, History::read(&project.tree)?)?;
        Ok(Trial { policy: project.policy, desired, survey })
    }

    fn wants(&self) -> impl Iterator<Item = (KeyIn<'_>, &Want)> {
        self.desired.iter().flat_map(|(path, output)| {
            output.keys().iter().map(move |key| ((path, key.path.as_slice()), &key.want))
        })
    }

    fn sets(&self, key: KeyIn<'_>) -> bool {
        self.wants().any(|(own, _)| own == key)
    }

    fn keys_found(&self, drift: Drift) -> HashSet<KeyIn<'_>> {
        let findings = self
            .survey
            .plan
            .steps
            .iter()
            .flat_map(|step| step.findings.iter().map(move |finding| (&step.path, finding)));
        let keys = findings.filter(|(_, finding)| finding.drift == drift).flat_map(|(path, finding)| {
            let keys = if let Part::Keys(keys) = &finding.part { keys.as_slice() } else { &[] };
            keys.iter().map(move |key| (path, key.path.as_slice()))
        });
        keys.collect()
    }

    /// The keys that the policy would set and the project has set already, to any value.
    fn keys_of_the_users(&self) -> impl Iterator<Item = KeyIn<'_>> {
        let missing = self.keys_found(Drift::Missing);
        self.wants()
            .filter(move |(key, want)| matches!(want, Want::Value(_)) && !missing.contains(key))
            .map(|(key, _)| key)
    }

    /// The settings that hold another value, as host and dotted key.
    fn settings_in_the_way(&self) -> Vec<(String, String)> {
        let foreign = self.keys_found(Drift::Foreign);
        let host_of = |path: &RelPath| {
            let is_settings = |output: &crate::pack::Output| {
                output.settings && output.path.as_deref() == Some(path.as_str())
            };
            self.policy.rendered_hosts().find(|host| host.pack.manifest.outputs.iter().any(is_settings))
        };
        let clashing =
            self.wants().filter(|(key, want)| matches!(want, Want::Value(_)) && foreign.contains(key));
        clashing.filter_map(|((path, key), _)| Some((host_of(path)?.name.clone(), key.join(".")))).collect()
    }

    fn refuse_clashes(&self, tree: &Tree, session: &Session) -> Result<()> {
        if let Some(cause) = self.survey.cause().filter(|cause| cause.severity == Severity::Error) {
            return Err(cause.help("move that away first, or start in another folder").into());
        }
        let blocked = self
            .survey
            .plan
            .steps
            .iter()
            .filter(|step| step.has_conflict())
            .map(|step| step.path.to_string());
        let strangers = foreign::strangers(tree, &self.policy, &[&self.survey.plan.lock]);
        let hiding =
            strangers.into_iter().filter(|stranger| stranger.hides.is_some()).map(|stranger| stranger.path);
        let clashes: Vec<_> = blocked.chain(hiding).collect();
        if clashes.is_empty() {
            return Ok(());
        }
        let in_shared_files = self.survey.plan.steps.iter().filter(|step| step.shared);
        let diffs = in_shared_files
            .map(|step| drift::diffs(std::slice::from_ref(step), Drift::is_conflict, session.terminal.paint));
        session.terminal.out(&diffs.collect::<String>())?;
        Err(Diagnostic::error(Code::Conflict, format!("nothing was written: the preset clashes with {}", text::names(&clashes)))
            .help("`rolecast import` makes a policy from the agents that you have; or remove what is in the way, or choose another `--preset` or `--target`")
            .into())
    }
}
