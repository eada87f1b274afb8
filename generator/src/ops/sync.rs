//! `check` and `generate`: compare a project's outputs with its policy, and bring them up to date.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::drift::{self, Changes};
use super::project::{self, Project, Purpose};
use super::vendor;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::{path, text};
use crate::host::drivers::Driver;
use crate::host::foreign;
use crate::plan::Step;
use crate::policy::Policy;
use crate::system::{self, Applied, History, TreePlan};

const GENERATE: &str = "rolecast generate";

/// How a command that writes outputs goes about it.
#[derive(Clone, Copy, Default)]
pub struct WriteOptions {
    pub dry_run: bool,
    /// Conflicts do not stop it.
    pub force: bool,
}

/// What `rolecast check` found.
#[derive(Serialize, JsonSchema)]
pub struct CheckReport {
    /// Whether every output is up to date, and each host loads it. With `--strict`, also whether
    /// no warning is left.
    pub ok: bool,
    pub drift: Changes,
    /// The files in the hosts' folders that are not Rolecast's.
    pub foreign: Vec<String>,
    pub diagnostics: Diagnostics,
    /// The number of files that Rolecast owns, whole or in part.
    #[serde(skip)]
    pub outputs: usize,
    /// The command that mends drift.
    #[serde(skip)]
    pub command: String,
    /// The line of the policy that would accept the warnings.
    #[serde(skip)]
    allow_line: String,
}

/// What `rolecast generate` did.
#[derive(Serialize, JsonSchema)]
pub struct GenerateReport {
    /// False if something of the user's is in the way, so that nothing was written.
    pub ok: bool,
    /// Whether a file changed.
    pub written: bool,
    /// What was out of step before the run.
    pub drift: Changes,
    /// The folder with copies of what was replaced, if any were saved.
    pub saved: Option<PathBuf>,
    pub diagnostics: Diagnostics,
    /// The codes of the notes among `diagnostics` that ask the user to approve what this run writes.
    #[serde(skip)]
    pub approvals: Vec<String>,
    /// The number of files that Rolecast owns, whole or in part.
    #[serde(skip)]
    pub outputs: usize,
}

pub fn check(project: &Project) -> Result<CheckReport> {
    let mut history = History::of_lock(&project.tree)?;
    let of_copies = vendor::review(project, &mut history.known.pins)?;
    let has_altered_copies = of_copies.has_errors();
    let (desired, mut diagnostics) = project.render(&history.known)?;
    diagnostics.extend(of_copies);
    let plan = project.plan(&desired, history, Purpose::Check)?;
    let foreign = foreign::find(&project.tree, &project.policy, &[&plan.plan.lock, &plan.history.known]);
    let mut report = CheckReport::new(plan, &project.policy, diagnostics, GENERATE);
    report.foreign = foreign;
    if has_altered_copies {
        // The outputs were compared with what an edit would make of them, which nobody should generate.
        report.drift.0.clear();
        report.ok = false;
    }
    report.diagnostics.extend(project.policy.unused_allowances());
    Ok(report)
}

pub fn generate(project: &Project, options: WriteOptions) -> Result<GenerateReport> {
    let Project { tree, policy, .. } = project;
    let mut lock = History::of_lock(tree)?.known;
    let found_pins = lock.pins.clone();
    let mut of_copies = vendor::review(project, &mut lock.pins)?;
    of_copies.stop_on_error()?;
    let (desired, mut diagnostics) = project.render(&lock)?;
    diagnostics.extend(of_copies);
    project::refuse_user_wide_folder(tree, &policy.packs)?;
    let make_plan = || {
        let mut history = History::read(tree)?;
        // If `update` has run in the meantime, its pins stay.
        if history.known.pins == found_pins {
            history.known.pins = lock.pins.clone();
        }
        project.plan(&desired, history, Purpose::Write)
    };
    let (plan, state) = if options.dry_run {
        (make_plan()?, None)
    } else {
        TreePlan::take_to_write(tree, make_plan, |plan| options.allows(plan))?
    };
    if !plan.is_clean() {
        warn_of_private_sources(project, &mut diagnostics)?;
    }
    let applied = match state {
        Some(state) => Some(plan.apply(&state)?),
        None => None,
    };
    Ok(GenerateReport::new(plan, applied, options, policy, diagnostics, GENERATE))
}

/// A file that the policy names goes into the outputs, which are shared even if the file is not.
fn warn_of_private_sources(project: &Project, warnings: &mut Diagnostics) -> Result<()> {
    let tree = &project.tree;
    let policy_file = project.policy.layers.name();
    let mut private = Vec::new();
    let named: Vec<_> = tree.sources().named_files().cloned().collect();
    for file in named {
        let Ok(path) = file.strip_prefix(tree.dir()).map(system::with_slashes) else { continue };
        if path != policy_file && !path::is_vendored(&path) && tree.is_private(&path)? {
            private.push(path);
        }
    }
    // Whoever keeps the policy itself private does not mean to share its outputs either.
    if !private.is_empty() && !tree.is_private(&policy_file)? {
        let message = format!("the outputs hold text from what is private: {}", text::names(&private));
        let help = "git would commit that text with the outputs, and no clone could generate them again";
        warnings.push(Diagnostic::warning(Code::PrivateFile, message).help(help).about(private));
    }
    Ok(())
}

impl WriteOptions {
    pub fn allows(self, plan: &TreePlan) -> bool {
        self.force || !plan.is_blocked()
    }
}

impl CheckReport {
    pub(super) fn new(
        plan: TreePlan,
        policy: &Policy,
        mut diagnostics: Diagnostics,
        command: &str,
    ) -> CheckReport {
        diagnostics.extend(plan.plan.warnings.clone());
        if let Some(cause) = plan.cause() {
            diagnostics.push(cause);
        }
        diagnostics.extend(plan.harm.clone());
        diagnostics.accept(&policy.allow);
        policy.offer_allow(&mut diagnostics);
        CheckReport {
            allow_line: policy.allow_line(&diagnostics),
            ok: plan.is_clean() && !plan.harm.has_errors(),
            outputs: plan.plan.lock.records.len(),
            drift: Changes(plan.into_reported_steps()),
            foreign: Vec::new(),
            diagnostics,
            command: command.to_owned(),
        }
    }

    /// For a policy whose outputs could not be compared.
    pub(super) fn of_failure(diagnostics: Diagnostics) -> CheckReport {
        CheckReport {
            ok: false,
            drift: Changes::default(),
            foreign: Vec::new(),
            diagnostics,
            outputs: 0,
            command: GENERATE.to_owned(),
            allow_line: String::new(),
        }
    }

    /// Makes it a failure that a warning is left.
    pub fn refuse_warnings(&mut self) {
        let count =
            self.diagnostics.0.iter().filter(|diagnostic| diagnostic.severity == Severity::Warning).count();
        if count > 0 {
            let message = format!("`--strict` fails on {}", text::count(count, "warning"));
            let help =
                format!("mend each, or accept them all with this line in the policy:\n{}", self.allow_line);
            self.diagnostics.push(Diagnostic::error(Code::Unaccepted, message).help(help));
            self.ok = false;
        }
    }
}

impl GenerateReport {
    /// `command` is the one to run again with `--force`.
    pub(super) fn new(
        plan: TreePlan,
        applied: Option<Applied>,
        options: WriteOptions,
        policy: &Policy,
        mut diagnostics: Diagnostics,
        command: &str,
    ) -> GenerateReport {
        let ok = options.allows(&plan);
        diagnostics.extend(plan.plan.warnings.clone());
        diagnostics.accept(&policy.allow);
        policy.offer_allow(&mut diagnostics);
        if !ok && let Some(cause) = plan.cause() {
            diagnostics.push(cause);
        }
        for mut harm in plan.harm.0.clone() {
            if ok {
                harm.severity = Severity::Warning;
            }
            diagnostics.push(harm);
        }
        let is_harmful = plan.harm.has_errors();
        diagnostics.accept(&policy.allow);

        let outputs = plan.plan.lock.records.len();
        let steps = plan.into_reported_steps();
        let approvals = keep_due_approvals(policy, if ok { &steps } else { &[] }, &mut diagnostics);
        let blocked = steps.iter().filter(|step| step.has_conflict()).count();
        if !ok && blocked > 0 {
            let message = format!("nothing was written: {} in the way", text::count(blocked, "file"));
            diagnostics
                .push(Diagnostic::error(Code::Conflict, message).help(drift::remedies(&steps, command)));
        } else if !ok && is_harmful && !steps.is_empty() {
            let help = format!("mend what is named above; `{command} --force` writes all the same");
            diagnostics.push(Diagnostic::error(Code::Conflict, "nothing was written").help(help));
        }
        GenerateReport {
            ok,
            written: applied.is_some() && !steps.is_empty(),
            drift: Changes(steps),
            saved: applied.and_then(|applied| applied.saved),
            diagnostics,
            approvals,
            outputs,
        }
    }
}

/// Drops each note that asks for an approval of the guard, unless the steps make a new one necessary.
/// Gives the codes of those that stay.
pub(super) fn keep_due_approvals(
    policy: &Policy,
    steps: &[Step],
    diagnostics: &mut Diagnostics,
) -> Vec<String> {
    let mut due = Vec::new();
    for host in policy.hosts.values() {
        let Some(code) = &host.spec().hooks.approval else { continue };
        let Some(dialect) = Driver::of(host.spec()).and_then(|driver| driver.hooks) else { continue };
        if steps.iter().any(|step| dialect.needs_approval(step)) {
            due.push(code.clone());
        } else {
            diagnostics.0.retain(|diagnostic| diagnostic.code.as_str() != code);
        }
    }
    due
}
