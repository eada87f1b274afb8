//! `rolecast generate`, and the way to write a plan that `init`, `import` and `install` share.

use std::mem::ManuallyDrop;

use serde_json::json;

use super::check::hidden_roles;
use super::{Exit, Format, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::text;
use crate::host::foreign;
use crate::ops::drift;
use crate::ops::project::Project;
use crate::plan::Drift;
use crate::plan::lock::Lock;
use crate::policy::Policy;
use crate::system::{Applied, History, TreePlan};

/// Bring the outputs up to date
#[derive(clap::Args, Default)]
#[command(after_help = "Example:\n  rolecast generate --dry-run")]
pub struct Args {
    /// Show what would change, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Replace hand edits and files in the way, after saving a copy of each
    #[arg(long)]
    pub force: bool,
    /// Keep running, and generate again whenever the policy or one of its files changes
    #[arg(long, conflicts_with = "force")]
    pub watch: bool,
    #[arg(long, value_enum, default_value_t)]
    pub(super) format: Format,
}

const COMMAND: &str = "rolecast generate";

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    if args.watch {
        return super::watch::watch(args, session);
    }
    let opened = session.policy_file().and_then(|file| Project::open_with_outputs(&file));
    // The process is about to end, and freeing a large policy piece by piece would only delay that.
    let result =
        opened.map(ManuallyDrop::new).and_then(|opened| generate(args, session, &opened.0, &opened.1));
    session.as_json_if(args.format == Format::Json, result)
}

/// `lock` is the one on disk if it is at hand, and only saves time.
pub(super) fn generate(args: &Args, session: &Session, project: &Project, lock: &Lock) -> Result<Exit> {
    let Project { tree, policy, .. } = project;
    let (desired, mut remarks) = project.render(lock)?;
    crate::ops::project::refuse_user_wide_folder(tree, &policy.packs)?;
    let take = || project.survey(&desired, History::read(tree)?);
    let (survey, state) = if args.dry_run {
        (take()?, None)
    } else {
        TreePlan::take_to_write(tree, take, |survey| args.allows(survey))?
    };
    let applied = state.map(|state| survey.apply(&state)).transpose()?;
    remarks.extend(hidden_roles(&foreign::strangers(
        tree,
        policy,
        &[&survey.plan.lock, &survey.history.known],
    )));
    Written { survey, applied }.report(args, session, policy, remarks, COMMAND)
}

/// A survey, and what became of it.
pub(super) struct Written {
    pub survey: TreePlan,
    pub applied: Option<Applied>,
}

impl Args {
    pub(super) fn allows(&self, survey: &TreePlan) -> bool {
        self.force || !survey.is_blocked()
    }
}

impl Written {
    /// Tells the user. `command` is the one to run again with `--force`.
    pub fn report(
        &self,
        args: &Args,
        session: &Session,
        policy: &Policy,
        mut remarks: Diagnostics,
        command: &str,
    ) -> Result<Exit> {
        let (terminal, survey, steps) = (&session.terminal, &self.survey, self.survey.news());
        let (paint, refused) = (terminal.paint, !args.allows(survey));
        let saved = self.applied.as_ref().and_then(|applied| applied.saved.as_ref());
        remarks.extend(survey.plan.warnings.clone());
        remarks.0.extend(survey.cause().filter(|_| refused));
        remarks.accept(&policy.allow);
        if refused && survey.plan.has_conflict() {
            let blocked = steps.iter().filter(|step| step.has_conflict()).count();
            let refusal = Diagnostic::error(
                Code::Conflict,
                format!("nothing was written: {} in the way", text::count(blocked, "file")),
            );
            remarks.push(refusal.help(drift::remedies(steps, command)));
        }

        if args.format == Format::Json {
            terminal.json(&json!({
                "ok": !refused,
                "written": self.applied.is_some() && !steps.is_empty(),
                "drift": drift::json(steps),
                "saved": saved,
                "diagnostics": remarks,
            }))?;
        } else if refused {
            terminal.out(&drift::diffs(steps, Drift::is_conflict, paint))?;
        } else if steps.is_empty() {
            terminal
                .out(&format!("{} up to date\n", text::count(survey.plan.lock.records.len(), "output")))?;
        } else if args.dry_run {
            terminal.out(&format!(
                "{}dry run, nothing written: {}\n",
                drift::diffs(steps, |_| true, paint),
                drift::summary(steps)
            ))?;
        } else {
            let notable = drift::diffs(
                steps,
                |drift| matches!(drift, Drift::Retired | Drift::Released | Drift::Spared),
                paint,
            );
            let saved = saved
                .map(|folder| format!("; copies of what was replaced are in {}", folder.display()))
                .unwrap_or_default();
            terminal.out(&format!(
                "{notable}{}{}{saved}\n",
                drift::actions(steps, paint),
                drift::action_summary(steps)
            ))?;
        }
        // What a host cannot express is said when its files are new, and not on every run.
        let is_new = !refused && steps.iter().any(|step| step.before.is_none());
        remarks.0.retain(|remark| remark.severity != Severity::Note || is_new);
        terminal.diagnostics(&remarks);
        Ok(if refused { Exit::Failed } else { Exit::Clean })
    }
}
