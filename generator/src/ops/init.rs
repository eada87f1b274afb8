//! `init`: writes a preset as the project's policy, fitted to the settings that the project has.

mod starter;

use std::path::Path;

use self::starter::{Fit, Setting};
use super::drift::Changes;
use super::project::{self, Project, Purpose};
use super::sync::{self, GenerateReport, WriteOptions};
use super::update;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::source::Source;
use crate::base::text;
use crate::pack::{self, builtin};
use crate::plan::{Drift, Part, Step};
use crate::policy::{self, Host};
use crate::render::output::{Desired, Want};
use crate::system::{self, History, State, Tree, TreePlan};

pub enum InitReport {
    Created {
        /// The name of the policy's file.
        name: String,
        /// The project sets a main model, so the policy does not.
        unpinned: bool,
        /// The dotted keys of other settings that the policy leaves as the project has them.
        kept_settings: Vec<String>,
        /// The preset's models that a target has retired.
        retired_models: Vec<String>,
        generated: GenerateReport,
    },
    /// Files of the user's are in the way, so nothing was written.
    Refused {
        /// The steps for the files that are partly the user's, to show what is in the way there.
        in_shared_files: Changes,
        problems: Diagnostics,
    },
}

/// Writes the policy to `file`, and generates its outputs. With no `targets` it has the preset's.
pub fn init(file: &Path, preset: &str, targets: &[String]) -> Result<InitReport> {
    let (_, preset) = builtin::preset(preset)?;
    let mut fit = Fit::default();
    for target in targets {
        let target = target.trim();
        let target =
            if pack::is_folder(target) { target } else { text::pick("target", target, builtin::packs())? };
        fit.targets.push(target.to_owned());
    }

    let mut trial = Trial::new(file, preset, &fit)?;
    if trial.project_sets_main_model(file, preset, &fit)? {
        fit.unpin = true;
        trial = Trial::new(file, preset, &fit)?;
    }
    fit.leave = trial.settings_in_the_way();
    if !fit.leave.is_empty() {
        trial = Trial::new(file, preset, &fit)?;
    }
    if let Some(cause) = trial.plan.cause()
        && cause.severity == Severity::Error
    {
        return Err(cause.help("move that away first, or start in another folder").into());
    }
    if let Some(problem) = trial.clash() {
        let mut problems = trial.plan.harm;
        problems.push(problem);
        let mut steps = trial.plan.plan.steps;
        steps.retain(|step| step.shared);
        return Ok(InitReport::Refused { in_shared_files: Changes(steps), problems });
    }

    let (tree, name) = project::project_tree(file)?;
    create(&tree, vec![(RelPath::new(&name)?, starter::text(preset, &fit))])?;
    Ok(InitReport::Created {
        name,
        unpinned: fit.unpin,
        kept_settings: fit.leave.into_iter().map(|setting| setting.dotted_key).collect(),
        retired_models: update::retired_models(&trial.project.policy),
        generated: sync::generate(&Project::open(file)?, WriteOptions::default())?,
    })
}

/// Writes new files of the user's own. None may exist.
pub fn create(tree: &Tree, files: Vec<(RelPath, String)>) -> Result<()> {
    let steps: Vec<_> = files.into_iter().map(|(path, text)| Step::create(path, text.into_bytes())).collect();
    system::apply_steps(&State::acquire(tree)?, &steps, None)?;
    Ok(())
}

/// A candidate policy, planned against the project but not written.
struct Trial {
    project: Project,
    desired: Desired,
    plan: TreePlan,
}

/// A key that a trial's policy sets to a single value.
struct WantedKey<'a> {
    file: &'a RelPath,
    path: &'a KeyPath,
    /// How the project differs. `None` if it has that very value.
    drift: Option<Drift>,
}

impl Trial {
    fn new(file: &Path, preset: &str, fit: &Fit) -> Result<Trial> {
        let (tree, name) = project::project_tree(file)?;
        let (policy, _) = policy::load(Source::file(&name, starter::text(preset, fit)), &tree)?;
        project::refuse_user_wide_folder(&tree, &policy.packs)?;
        let project = Project { tree, policy, warnings: Diagnostics::default() };
        let history = History::read(&project.tree)?;
        let (desired, _) = project.render(&history.known)?;
        let plan = project.plan(&desired, history, Purpose::Write)?;
        Ok(Trial { project, desired, plan })
    }

    fn wanted_keys(&self) -> Vec<WantedKey<'_>> {
        let mut wanted = Vec::new();
        for (file, output) in &self.desired {
            for key in output.keys() {
                if matches!(key.want, Want::Value(_)) {
                    wanted.push(WantedKey { file, path: &key.path, drift: self.drift_of(file, &key.path) });
                }
            }
        }
        wanted
    }

    fn drift_of(&self, file: &RelPath, path: &KeyPath) -> Option<Drift> {
        let step = self.plan.plan.steps.iter().find(|step| step.path == *file)?;
        for finding in &step.findings {
            if let Part::Keys(changes) = &finding.part
                && changes.iter().any(|change| change.path == *path)
            {
                return Some(finding.drift);
            }
        }
        None
    }

    /// The host whose `hosts.<host>.settings` go into a file.
    fn host_of(&self, file: &RelPath) -> Option<&Host> {
        self.project.policy.rendered_hosts().find(|host| host.pack.takes_settings_in(file))
    }

    /// Whether the project has any value for a key by which the policy would pin the main agent.
    fn project_sets_main_model(&self, file: &Path, preset: &str, fit: &Fit) -> Result<bool> {
        for key in self.wanted_keys() {
            if key.drift == Some(Drift::Missing) {
                continue;
            }
            let is_main = match self.host_of(key.file).map(|host| &host.spec().settings) {
                Some(settings) if !settings.is_unstated() => settings.is_main(key.path),
                // A manifest need not say which keys those are. They are then the ones that `pin` adds.
                _ => {
                    let unpinned = Trial::new(file, preset, &Fit { unpin: true, ..fit.clone() })?;
                    !unpinned
                        .wanted_keys()
                        .iter()
                        .any(|other| other.file == key.file && other.path == key.path)
                }
            };
            if is_main {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The settings for which the project has another value.
    fn settings_in_the_way(&self) -> Vec<Setting> {
        let mut settings = Vec::new();
        for key in self.wanted_keys() {
            if key.drift == Some(Drift::Foreign)
                && let Some(host) = self.host_of(key.file)
            {
                settings.push(Setting { host: host.name.clone(), dotted_key: key.path.join(".") });
            }
        }
        settings
    }

    /// Says that the preset cannot be written, with the files that are in the way of an output.
    fn clash(&self) -> Option<Diagnostic> {
        let mut clashes = Vec::new();
        for step in &self.plan.plan.steps {
            if step.has_conflict() {
                clashes.push(step.path.to_string());
            }
        }
        if clashes.is_empty() && !self.plan.harm.has_errors() {
            return None;
        }
        let mut message = "nothing was written".to_owned();
        if !clashes.is_empty() {
            message += &format!(": the preset clashes with {}", text::names(&clashes));
        }
        let help = "`rolecast import` makes a policy from the agents that you have; or remove what is in the way, \
                    or choose another `--preset` or `--target`";
        Some(Diagnostic::error(Code::Conflict, message).help(help))
    }
}
