//! `rolecast import`

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::text::drift;
use super::{Exit, Format, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result, Severity};
use crate::base::path::{self, RelPath};
use crate::base::text;
use crate::ops::import::{self, Import};
use crate::pack::{Pack, builtin};
use crate::plan::lock::{self, Unit};
use crate::plan::recognise::{self, Places};
use crate::plan::{Drift, Finding, Part, Step};
use crate::system::{History, Tree, TreePlan, TreeView};

/// Turn existing agent files into a policy
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rolecast import --dry-run")]
pub struct Args {
    /// Show the policy and what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The hosts whose agents to take, or folders of packs [default: all that have some]
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(args.format == Format::Json, adopt(args, session))
}

fn adopt(args: &Args, session: &Session) -> Result<Exit> {
    let (tree, name) = crate::ops::project::project_tree(&session.new_policy_file()?)?;
    let targets = targets(args, &tree)?;
    let packs: Vec<_> = targets.iter().map(|(_, pack)| pack.clone()).collect();
    crate::ops::project::refuse_user_wide_folder(&tree, &packs)?;
    let import = import::import(&tree, &name, &targets)?;
    let originals: HashSet<_> = import.roles.values().flat_map(|hosts| hosts.values()).collect();
    let take = || {
        let (view, mut history) = (TreeView::of(&tree), History::read(&tree)?);
        if history.is_blank() {
            // An import takes nothing away, so only what it writes anew is recognised.
            let mut recognised = recognise::without_lock(&Places::in_project(&packs), &import.desired, &view);
            recognised.records.retain(|path, records| {
                let is_hook = records.iter().any(|record| matches!(record.unit, Unit::Entry(_)));
                import.desired.contains_key(path) && !is_hook
            });
            history.recognise(recognised);
        }
        TreePlan::take(&view, history, &import.desired, Some(&name))
    };
    let proceed = |survey: &TreePlan| refuse_clashes(survey, &originals).is_ok();
    let (mut survey, state) =
        if args.dry_run { (take()?, None) } else { TreePlan::take_to_write(&tree, take, proceed)? };
    refuse_clashes(&survey, &originals)?;

    // A copy is saved of what is foreign: of each original, and never of a settings file, which may
    // hold secrets.
    for Step { path, findings, .. } in &mut survey.plan.steps {
        for finding in findings {
            if originals.contains(path) {
                finding.drift = Drift::Foreign;
            } else if respells_paths(path, finding) {
                finding.drift = Drift::Stale;
            }
        }
    }
    // In one plan, so that a full disk stops the run before any original is replaced.
    let new = import.files.iter().map(|(path, text)| Step::create(path.clone(), text.clone().into_bytes()));
    survey.plan.steps.splice(0..0, new);
    let saved = state.map(|state| survey.apply(&state)).transpose()?.and_then(|applied| applied.saved);
    report(args, session, &import, &survey, saved)
}

/// Each pack, with the way that a policy names it.
fn targets(args: &Args, tree: &Tree) -> Result<Vec<(String, Arc<Pack>)>> {
    let target = |name: &str| match crate::pack::is_folder(name) {
        true => Pack::read(name, tree).map(|pack| (name.to_owned(), pack)),
        false => Pack::builtin(name).map(|pack| (pack.name.clone(), pack)),
    };
    let mut targets: Vec<_> = args.targets.iter().map(|name| target(name.trim())).collect::<Result<_>>()?;
    if targets.is_empty() {
        targets = builtin::packs().map(target).collect::<Result<_>>()?;
        targets.retain(|(_, pack)| pack.manifest.host.as_ref().is_some_and(|host| host.agents.is_some()));
    }
    let mut seen = HashSet::new();
    targets.retain(|(_, pack)| seen.insert(pack.name.clone()));
    Ok(targets)
}

/// Only the originals may be replaced, and nothing may be taken away.
fn refuse_clashes(survey: &TreePlan, originals: &HashSet<&RelPath>) -> Result<()> {
    let paths = |clashes: &dyn Fn(&RelPath, &Finding) -> bool| -> Vec<_> {
        let is_read_only = |step: &Step| step.findings.iter().any(|finding| finding.drift == Drift::ReadOnly);
        let steps =
            survey.plan.steps.iter().filter(|step| !originals.contains(&step.path) || is_read_only(step));
        let steps = steps.filter(|step| step.findings.iter().any(|finding| clashes(&step.path, finding)));
        steps.map(|step| step.path.as_str()).collect()
    };
    let blocked = paths(&|path, finding| finding.drift.is_conflict() && !respells_paths(path, finding));
    let orphaned = paths(&|_, finding| finding.drift == Drift::Orphaned);
    let problem = if !blocked.is_empty() {
        Diagnostic::error(
            Code::Conflict,
            format!("nothing was written: the policy's outputs clash with {}", text::names(&blocked)),
        )
        .help("move that away or make it writable, or leave its host out with `--target`")
    } else if !orphaned.is_empty() || survey.cause().is_some_and(|cause| cause.severity == Severity::Error) {
        Diagnostic::error(
            Code::OtherPolicy,
            format!("nothing was written: {} lists another policy's outputs", lock::FILE_NAME),
        )
        .help("bring that policy back, or delete the lock and the outputs that you no longer want")
    } else {
        return Ok(());
    };
    Err(problem.into())
}

/// Whether the keys would only get another spelling of the paths that they hold, as without `./`.
fn respells_paths(file: &RelPath, finding: &Finding) -> bool {
    let Part::Keys(keys) = &finding.part else { return false };
    let meaning = |value: &Option<Value>| Some(path::beside(file.as_str(), value.as_ref()?.as_str()?));
    keys.iter().all(|key| meaning(&key.old).is_some_and(|old| Some(old) == meaning(&key.new)))
}

fn report(
    args: &Args,
    session: &Session,
    import: &Import,
    survey: &TreePlan,
    saved: Option<PathBuf>,
) -> Result<Exit> {
    let (terminal, steps, (name, policy)) = (&session.terminal, &survey.plan.steps, &import.files[0]);
    let mut warnings = import.warnings.clone();
    warnings.extend(survey.plan.warnings.clone());
    warnings.extend(import.remarks.clone());

    if args.format == Format::Json {
        terminal.json(&json!({
            "ok": true,
            "written": !args.dry_run,
            "policy": policy,
            "roles": import.roles,
            "skipped": import.skipped,
            "files": steps.iter().map(|step| &step.path).collect::<Vec<_>>(),
            "saved": saved,
            "diagnostics": warnings,
        }))?;
        return Ok(Exit::Clean);
    }
    let files = import.roles.values().map(|hosts| hosts.len()).sum();
    let mut tally =
        format!("{} from {}", text::count(import.roles.len(), "role"), text::count(files, "file"));
    if !import.skipped.is_empty() {
        tally += &format!(", {} skipped", import.skipped.len());
    }
    let actions = drift::actions(steps, terminal.paint);
    terminal.diagnostics(&warnings);
    if args.dry_run {
        terminal.out(&format!("{policy}\n{actions}dry run, nothing written: {tally}\n"))?;
    } else {
        let saved = saved.map(|folder| format!("; the originals are in {}", folder.display()));
        terminal.out(&format!("{actions}imported {tally}{}\n", saved.unwrap_or_default()))?;
        terminal.status(&format!(
            "\nFrom now on edit {name} and run `rolecast generate`. Commit the outputs and {} with it.\n",
            lock::FILE_NAME
        ));
    }
    Ok(Exit::Clean)
}
