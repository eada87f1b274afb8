//! Plans the outputs as they are without Rolecast. Wherever the user has changed one, the user wins.

use std::collections::BTreeSet;

use super::files::Files;
use super::merge::{self, Merged};
use super::{DetachReport, as_text};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result, Severity};
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::splice::block::Markers;
use crate::format::{Format, document};
use crate::host::hook::RULES_FILE;
use crate::ops::project::{Project, Purpose};
use crate::plan::lock::{self, Hash, Lock, Unit};
use crate::plan::{Drift, KeyChange, Part, Step, recognise};
use crate::policy;
use crate::render::SCHEMA_FILE;
use crate::render::output::{Desired, Key, Output, Want};
use crate::system::{History, TreePlan};

pub struct OutputPlan {
    pub steps: Vec<Step>,
    /// What any run has written, and what these steps may.
    pub journal: Lock,
    /// The outputs as `generate` writes them.
    pub attached: Desired,
}

/// Decides on each step of the plan.
struct Reviser<'a> {
    /// The outputs as `generate` writes them.
    attached: &'a Desired,
    detached: &'a Desired,
    /// What finished runs have written.
    written: &'a Lock,
    /// With what an interrupted one may have, and what was recognised for want of a lock.
    known: &'a Lock,
    hand_edits: BTreeSet<String>,
    /// The files in which a hand edit stands in the way of a change.
    incomplete: Vec<String>,
}

/// `None` if Rolecast has no outputs in the project.
pub fn plan(attached: &Project, detached: &Project, report: &mut DetachReport) -> Result<Option<OutputPlan>> {
    let tree = &detached.tree;
    let history = History::read(tree)?;
    let (generated, _) = attached.render(&history.known)?;
    let (mut desired, _) = detached.render(&history.known)?;
    remove_marks(&mut desired);
    let mut plan = detached.plan(&desired, history, Purpose::Check)?;
    if plan.history.is_blank() {
        return Ok(None);
    }

    let mut written = History::of_lock(tree)?;
    written.add_unshared(tree)?;
    let hand_edits = release_users_keys(&mut desired, &plan.plan.steps, &written.known);
    plan = detached.plan(&desired, History::read(tree)?, Purpose::Write)?;
    require_no_harm(&plan, &written.known)?;

    let TreePlan { plan, history, .. } = plan;
    let mut reviser = Reviser {
        attached: &generated,
        detached: &desired,
        written: &written.known,
        known: &history.known,
        hand_edits,
        incomplete: Vec::new(),
    };
    let mut steps = plan.steps;
    steps.retain(|step| step.path.as_str() != lock::FILE_NAME);
    // With the lock lost, nothing else tells of the schema.
    let schema = RelPath::new(SCHEMA_FILE)?;
    if generated.contains_key(&schema) && !steps.iter().any(|step| step.path == schema) {
        steps.extend(Files::on_disk(tree).change(&schema, None)?);
    }
    for step in &mut steps {
        reviser.revise(step)?;
    }
    let Reviser { hand_edits, incomplete, .. } = reviser;
    report.hand_edits = hand_edits.into_iter().collect();
    if !incomplete.is_empty() {
        let message =
            format!("a line that was to change is edited by hand, and stays: {}", text::names(&incomplete));
        let help = "if it is a role's file, add the limits that lapse to its instructions";
        report
            .diagnostics
            .push(Diagnostic::warning(Code::LeftAttached, message).help(help).about(incomplete));
    }

    let mut journal = history.known;
    journal.absorb(plan.lock);
    journal.policy.get_or_insert_with(|| policy::FILE_NAME.to_owned());
    Ok(Some(OutputPlan { steps, journal, attached: generated }))
}

fn remove_marks(desired: &mut Desired) {
    for output in desired.values_mut() {
        match output {
            Output::File(file) if !file.is_copy => {
                file.bytes = merge::without_mark(&String::from_utf8_lossy(&file.bytes)).into_bytes().into();
            }
            Output::Block(block) => block.text = merge::without_mark(&block.text),
            Output::File(_) | Output::Keys(_) => {}
        }
    }
}

/// What is amiss already is no reason to stay. But a policy that has moved on may bring new files, and
/// those are held to the same as in `generate`.
fn require_no_harm(plan: &TreePlan, written: &Lock) -> Result<()> {
    if let Some(cause) = plan.cause()
        && cause.severity == Severity::Error
    {
        return Err(cause.help("detach with the policy and the version that wrote the outputs").into());
    }
    let is_new = |step: &Step| step.before.is_none() && !written.records.contains_key(&step.path);
    if !plan.harm.has_errors() || !plan.plan.steps.iter().any(is_new) {
        return Ok(());
    }
    let mut problems = plan.harm.clone();
    problems.push(out_of_step("the policy has outputs that were never generated"));
    Err(problems)
}

fn out_of_step(cause: &str) -> Diagnostic {
    Diagnostic::error(Code::Conflict, format!("nothing was written: {cause}"))
        .help("run `rolecast generate` first")
}

/// Stops wanting each key that the user has changed or removed, and returns the files of those.
fn release_users_keys(desired: &mut Desired, steps: &[Step], written: &Lock) -> BTreeSet<String> {
    let mut edited = BTreeSet::new();
    for step in steps {
        let Some(Output::Keys(wanted)) = desired.get_mut(&step.path) else { continue };
        for finding in &step.findings {
            let Part::Keys(changes) = &finding.part else { continue };
            for change in changes {
                let is_users = match finding.drift {
                    Drift::Edited | Drift::Foreign | Drift::Merged | Drift::Retired => true,
                    Drift::Missing => was_written(written, &step.path, change),
                    _ => false,
                };
                if is_users {
                    edited.insert(step.path.to_string());
                }
                if is_users || finding.drift == Drift::Missing && written.records.is_empty() {
                    wanted.keys.retain(|key| !is_about(change, key));
                }
            }
        }
    }
    edited
}

fn was_written(written: &Lock, file: &RelPath, change: &KeyChange) -> bool {
    written.records_of(file.as_str()).iter().any(|record| match &record.unit {
        Unit::Key(path) => *path == change.path,
        Unit::Entry(path) => {
            *path == change.path && change.new.as_ref().map(Hash::of_value) == Some(record.hash)
        }
        Unit::File | Unit::Block => false,
    })
}

fn is_about(change: &KeyChange, key: &Key) -> bool {
    match &key.want {
        Want::Entry(entry) => key.path == change.path && change.new.as_ref() == Some(entry),
        _ => key.path == change.path,
    }
}

impl Reviser<'_> {
    fn revise(&mut self, step: &mut Step) -> Result<()> {
        let drifts: Vec<_> = step.findings.iter().map(|finding| finding.drift).collect();
        if drifts.contains(&Drift::Obstacle) {
            return Err(out_of_step(&format!("{} is in the way of an output", step.path)).into());
        }
        // These are of use to nothing but Rolecast, so they go even if they were edited.
        if [RULES_FILE, SCHEMA_FILE].contains(&step.path.file_name()) {
            step.in_doubt |= step.after.is_some();
            step.after = None;
            return Ok(());
        }
        let Some(last) = step.findings.last() else { return Ok(()) };
        // With no lock, what is missing may have been detached before, and would then be there twice.
        let is_of_keys = matches!(last.part, Part::Keys(_));
        if !is_of_keys && last.drift == Drift::Missing && self.written.records.is_empty() {
            step.after.clone_from(&step.before);
            return Ok(());
        }
        let records = self.known.records_of(step.path.as_str());
        let is_users = match last.drift {
            _ if is_of_keys => false,
            Drift::Missing => self.written.records.contains_key(&step.path) && drifts.len() == 1,
            // With the lock lost, nothing tells whether a file was edited.
            Drift::Stale => records.iter().any(|record| record.recognised),
            Drift::Orphaned => false,
            _ => true,
        };
        if !is_users {
            return Ok(());
        }
        if !matches!(last.drift, Drift::Stale | Drift::Spared) {
            self.hand_edits.insert(step.path.to_string());
        }

        let mut kept = step.before.clone();
        if let Some(file) = &mut kept
            && let Some(current) = as_text(file)
        {
            let is_ours = !records.is_empty() || recognise::bears_mark(&step.path, &file.bytes);
            let text = match &last.part {
                Part::Block { old, .. } => self.edited_block(&step.path, current, old),
                _ if is_ours && last.drift != Drift::Linked => self.edited_file(&step.path, current),
                _ => None,
            };
            if let Some(text) = text {
                file.bytes = text.into_bytes();
            }
        }
        step.after = kept;
        // Nothing of the user's is replaced, so no copy is needed. No run could make the file again.
        step.findings.clear();
        step.in_doubt = false;
        step.shared = true;
        Ok(())
    }

    /// `None` leaves the file as it is.
    fn edited_file(&mut self, path: &RelPath, current: &str) -> Option<String> {
        let (Some(Output::File(attached)), Some(Output::File(detached))) =
            (self.attached.get(path), self.detached.get(path))
        else {
            return Some(merge::without_mark(current));
        };
        if detached.is_copy {
            return None;
        }
        let (attached, detached) =
            (str::from_utf8(&attached.bytes).ok()?, str::from_utf8(&detached.bytes).ok()?);
        let mut merged = merge::merge(attached, detached, current);
        let format = Format::of(path.as_str());
        if format != Format::Text && document::parse(format, &merged.text).is_err() {
            merged = Merged { text: merge::without_mark(current), is_complete: false };
        }
        Some(self.text_of(path, merged))
    }

    /// `None` leaves the file as it is.
    fn edited_block(&mut self, path: &RelPath, current: &str, body: &str) -> Option<String> {
        let (Some(Output::Block(attached)), Some(Output::Block(detached))) =
            (self.attached.get(path), self.detached.get(path))
        else {
            return None;
        };
        let markers = Markers::of(path.as_str());
        markers.find(current).ok()??;
        let body = self.text_of(path, merge::merge(&attached.text, &detached.text, body));
        markers.put(current, &body, None).ok()
    }

    fn text_of(&mut self, path: &RelPath, merged: Merged) -> String {
        if !merged.is_complete {
            self.incomplete.push(path.to_string());
        }
        merged.text
    }
}
