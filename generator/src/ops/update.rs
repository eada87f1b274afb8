//! `update --models`: moves a policy off the models that its hosts have retired.
//!
//! Without `--models`, `layers` does the work.
//!
//! For each host, `mentions` finds where the policy names a model, and `succession` chooses the new ones.
//! `rewrite` then edits the files that hold those lines.

pub mod layers;
mod mentions;
mod rewrite;
mod succession;

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Serialize;

use self::mentions::Mention;
use self::rewrite::{Assignment, Rewrite};
use self::succession::{Models, Verdict};
use super::drift::diff;
use super::project::Project;
use super::verify;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::key_path::KeyPath;
use crate::base::text;
use crate::plan::lock::Lock;
use crate::policy::{Choice, Host, Policy};
use crate::system::{self, State};

/// What `rolecast update --models` did.
#[derive(Default, Serialize, JsonSchema)]
pub struct UpdateReport {
    /// Whether the policy on the disk now has no retired model, but for those that it accepts.
    pub ok: bool,
    /// Whether a file changed.
    pub written: bool,
    pub models: Vec<ModelChange>,
    /// The efforts that a new model lacks.
    pub efforts: Vec<EffortChange>,
    pub files: Vec<FileChange>,
    pub diagnostics: Diagnostics,
    /// A retired model has to stay, for want of one to take its place.
    #[serde(skip)]
    pub leaves_retired: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ModelChange {
    pub host: String,
    /// The dotted key of the policy, such as `models.light.HOST`.
    pub key: String,
    /// Null for an id in a profile or among a host's native keys.
    pub tier: Option<String>,
    pub from: String,
    pub to: String,
    /// The host's own suggestion, if another tier has that.
    pub instead_of: Option<String>,
    pub catalogue: CatalogueKind,
}

/// Who says that a model is retired.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CatalogueKind {
    /// The program on PATH.
    Host,
    Pack,
}

/// A new entry of `hosts.<host>.efforts`.
#[derive(Serialize, JsonSchema)]
pub struct EffortChange {
    pub host: String,
    /// The model that lacks the effort.
    pub model: String,
    pub from: String,
    pub to: String,
}

#[derive(Serialize, JsonSchema)]
pub struct FileChange {
    pub path: String,
    /// A unified diff of at most 100 lines.
    pub diff: String,
}

/// The policy's models that the packs call retired. No host is asked.
pub fn retired_models(policy: &Policy) -> Vec<String> {
    let mut retired = IndexSet::new();
    for host in policy.hosts.values() {
        for mention in mentions::find(policy, host) {
            if host.spec().successors.contains_key(&mention.id) {
                retired.insert(mention.id);
            }
        }
    }
    retired.into_iter().collect()
}

/// Nothing is written unless the result loads and renders.
pub fn models(project: &Project, dry_run: bool) -> Result<UpdateReport> {
    let mut update =
        Update { policy: &project.policy, report: UpdateReport::default(), assignments: Vec::new() };
    for host in project.policy.hosts.values() {
        let listed = verify::catalogue_with_successors(project, host).unwrap_or_else(|problems| {
            update.report.diagnostics.push(host_failed(host, &problems));
            None
        });
        update.add_host(host, &Models::new(host.spec(), listed));
    }
    let Update { mut report, mut assignments, .. } = update;
    report.diagnostics.accept(&project.policy.allow);
    report.leaves_retired = report.diagnostics.0.iter().any(|problem| problem.code == Code::LegacyModel);

    if !assignments.is_empty() {
        let expected = expected_ids(&project.policy, &report.models);
        let mut rewrite = Rewrite::new(project, &assignments)?;
        let mut trial = try_out(project, &rewrite, &expected);
        if trial.is_err() {
            assignments.extend(borrowed_ids(&project.policy, &report.models));
            rewrite = Rewrite::new(project, &assignments)?;
            trial = try_out(project, &rewrite, &expected);
        }
        report.diagnostics.extend(trial.map_err(nothing_written)?);
        for file in &rewrite.files {
            let diff = diff::unified(file.path.as_str(), &file.old_text, &file.new_text);
            report.files.push(FileChange { path: file.path.to_string(), diff });
        }
        if !dry_run {
            system::apply_steps(&State::acquire(&project.tree)?, &rewrite.steps(), None)?;
            report.written = true;
        }
    }
    report.ok = !report.leaves_retired && (report.written || assignments.is_empty());
    Ok(report)
}

/// Each model id of a policy, by its dotted key.
fn all_ids(policy: &Policy) -> IndexMap<String, String> {
    let mut ids = IndexMap::new();
    for host in policy.hosts.values() {
        for mention in mentions::find(policy, host) {
            ids.insert(mention.path.to_string(), mention.id);
        }
    }
    ids
}

fn expected_ids(policy: &Policy, changes: &[ModelChange]) -> IndexMap<String, String> {
    let mut ids = all_ids(policy);
    for change in changes {
        ids.insert(change.key.clone(), change.to.clone());
    }
    ids
}

/// A tier may take an id from the presets because it shares a model with one of theirs. Once that model is
/// replaced, the id has to be written out.
fn borrowed_ids(policy: &Policy, changes: &[ModelChange]) -> Vec<Assignment> {
    let mut assignments = Vec::new();
    for host in policy.hosts.values() {
        for Mention { path, tier, id } in mentions::find(policy, host) {
            let of_tier: Vec<_> = changes.iter().filter(|change| change.tier == tier).collect();
            let stays = of_tier.iter().all(|change| change.host != host.name);
            if policy.layers.is_supplied(&path) && !of_tier.is_empty() && stays {
                assignments.push(Assignment { path, value: id });
            }
        }
    }
    assignments
}

/// Loads and renders the policy as it would be, and returns the warnings that are new.
fn try_out(
    project: &Project,
    rewrite: &Rewrite<'_>,
    expected: &IndexMap<String, String>,
) -> Result<Diagnostics> {
    let updated = rewrite.load()?;
    let ids = all_ids(&updated.policy);
    for (key, id) in expected {
        if ids.get(key) != Some(id) {
            let message = format!("`{key}` would not come out as `{id}`");
            return Err(Diagnostic::error(Code::BadValue, message).help("change the models by hand").into());
        }
    }
    let (_, mut warnings) = updated.render(&Lock::default())?;
    let (_, old_warnings) = project.render(&Lock::default())?;
    let known: HashSet<_> = old_warnings.0.iter().map(|warning| &warning.message).collect();
    warnings.0.retain(|warning| !known.contains(&warning.message));
    Ok(warnings)
}

fn nothing_written(mut problems: Diagnostics) -> Diagnostics {
    let message = "nothing was written: the policy would not work with the new models";
    problems.push(
        Diagnostic::error(Code::LegacyModel, message).help("mend what is named above, and run this again"),
    );
    problems
}

fn host_failed(host: &Host, problems: &Diagnostics) -> Diagnostic {
    let message = format!("{} did not list its models, so this goes by its pack", host.spec().title);
    let causes: Vec<_> = problems.0.iter().map(|problem| problem.message.as_str()).collect();
    Diagnostic::warning(Code::HostFailed, message).help(causes.join("\n"))
}

struct Update<'a> {
    policy: &'a Policy,
    report: UpdateReport,
    assignments: Vec<Assignment>,
}

impl Update<'_> {
    fn add_host(&mut self, host: &Host, models: &Models<'_>) {
        let mentions = mentions::find(self.policy, host);
        let tiers = mentions.iter().filter(|mention| mention.tier.is_some());
        let tier_ids: Vec<_> = tiers.map(|mention| mention.id.as_str()).collect();
        let verdicts = models.for_tiers(&tier_ids);
        for mention in &mentions {
            // An id in a profile or among the native keys follows the tier that has it.
            let verdict = verdicts.get(mention.id.as_str()).cloned();
            let outcome = match verdict.or_else(|| models.successor(&mention.id).map(Verdict::Suggested)) {
                None => continue,
                Some(Verdict::Suggested(new)) => self.change(host, models, mention, new, None),
                Some(Verdict::Newest { newest, taken }) => {
                    self.change(host, models, mention, newest, Some(taken))
                }
                Some(Verdict::Taken(taken)) => Err(format!(
                    "another tier has its successor `{taken}`, and its family has no other model"
                )),
            };
            if let Err(reason) = outcome {
                let message =
                    format!("`{}` is retired on {}, and stays: {reason}", mention.id, host.spec().title);
                let warning = Diagnostic::warning(Code::LegacyModel, message).help("choose a model by hand");
                self.report.diagnostics.push(warning.at(mention.place(self.policy)).about([&mention.id]));
            }
        }
    }

    /// The error says why the model has to stay.
    fn change(
        &mut self,
        host: &Host,
        models: &Models<'_>,
        mention: &Mention,
        new: &str,
        instead_of: Option<&str>,
    ) -> std::result::Result<(), String> {
        for change in self.effort_changes(host, models, mention, new)? {
            if !self.report.efforts.iter().any(|other| other.host == change.host && other.from == change.from)
            {
                let path = KeyPath::from_iter(["hosts", &host.name, "efforts", &change.from]);
                self.assignments.push(Assignment { path, value: change.to.clone() });
                self.report.efforts.push(change);
            }
        }
        self.assignments.push(Assignment { path: mention.path.clone(), value: new.to_owned() });
        self.report.models.push(ModelChange {
            host: host.name.clone(),
            key: mention.path.to_string(),
            tier: mention.tier.clone(),
            from: mention.id.clone(),
            to: new.to_owned(),
            instead_of: instead_of.map(str::to_owned),
            catalogue: models.catalogue_of(&mention.id),
        });
        let Some(tier) = &mention.tier else { return Ok(()) };
        if self.policy.prices.get(tier).is_some_and(|prices| prices.contains_key(&host.name)) {
            let message = format!("this price was set for `{}`, and now counts for `{new}`", mention.id);
            let place = self.policy.layers.place(&["prices", tier, &host.name]).key();
            self.report.diagnostics.push(Diagnostic::note(Code::OldPrice, message).at(place));
        }
        Ok(())
    }

    /// For each effort of the tier's agents that the new model lacks, the next weaker one that it has.
    fn effort_changes(
        &self,
        host: &Host,
        models: &Models<'_>,
        mention: &Mention,
        new: &str,
    ) -> std::result::Result<Vec<EffortChange>, String> {
        let mut changes = Vec::new();
        let Some(supported) = models.efforts_of(new) else { return Ok(changes) };
        let spec = host.spec();
        let team = &host.team;
        let choices = team.roles.values().map(|role| &role.choice).chain([&team.main.choice, &team.unnamed]);
        let mut lacking = IndexSet::new();
        for Choice { tier, effort, instead_of, .. } in choices {
            if let Some(effort) = effort
                && tier.is_some()
                && *tier == mention.tier
                && !supported.contains(effort)
            {
                lacking.insert(instead_of.as_ref().unwrap_or(effort));
            }
        }

        for effort in lacking {
            if text::position(effort, supported).is_some() {
                continue;
            }
            // An entry of `efforts` takes effect only where the pack knows that the model lacks the effort.
            let pack_knows = spec.efforts_of(Some(new)).is_some_and(|efforts| !efforts.contains(effort));
            let place = self.policy.layers.place(&["hosts", &host.name, "efforts", effort]);
            if pack_knows && place.key().is_written() {
                continue;
            }
            let weaker = spec.listed_efforts().iter().take_while(|listed| *listed != effort);
            match weaker.filter(|listed| supported.contains(listed)).last() {
                Some(weaker) if pack_knows => changes.push(EffortChange {
                    host: host.name.clone(),
                    model: new.to_owned(),
                    from: effort.clone(),
                    to: weaker.clone(),
                }),
                _ => return Err(format!("`{new}` has no effort `{effort}`")),
            }
        }
        Ok(changes)
    }
}
