//! A plan as people and scripts read it: what is out of step, and what was done about it.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::diff;
use crate::base::diagnostic::Severity;
use crate::base::inputs::File;
use crate::base::source::Position;
use crate::base::text;
use crate::cli::text::{Paint, diagnostics};
use crate::format::quote;
use crate::plan::{Drift, Finding, KeyChange, Part, Step};

/// Past this many findings a terminal gets the headings alone, and then only their number.
const DIFFS: usize = 40;
const HEADINGS: usize = 200;

/// The word for a kind of drift in JSON, which is a contract.
fn status(drift: Drift) -> &'static str {
    match drift {
        Drift::Missing => "missing",
        Drift::Stale | Drift::Merged | Drift::Retired | Drift::Imposed { .. } => "stale",
        Drift::Orphaned | Drift::Released | Drift::Spared => "orphaned",
        Drift::Edited => "edited",
        Drift::Foreign | Drift::Linked | Drift::ReadOnly | Drift::Obstacle => "conflict",
    }
}

fn label(drift: Drift) -> &'static str {
    if drift == Drift::Edited { "edited by hand" } else { status(drift) }
}

/// A finding with the file that it is in.
#[derive(Clone, Copy)]
struct Item<'a> {
    step: &'a Step,
    finding: &'a Finding,
}

fn items(steps: &[Step]) -> impl Iterator<Item = Item<'_>> + Clone {
    steps.iter().flat_map(|step| step.findings.iter().map(move |finding| Item { step, finding }))
}

fn content(file: Option<&File>) -> Option<&str> {
    file.map_or(Some(""), |file| str::from_utf8(&file.bytes).ok().filter(|text| !text.contains('\0')))
}

impl Item<'_> {
    /// The part that may be shown, before and after. `None` if it is not text.
    fn sides(self) -> Option<(String, String)> {
        let listing = |keys: &[KeyChange], side: fn(&KeyChange) -> &Option<Value>| {
            let pair = |key: &KeyChange| {
                let value = side(key).as_ref()?;
                Some(format!(
                    "{} = {}\n",
                    quote::dotted(&key.path),
                    value.as_str().map_or_else(|| value.to_string(), quote::toml_text)
                ))
            };
            keys.iter().filter_map(pair).collect()
        };
        match &self.finding.part {
            _ if self.is_not_ours_to_show() => Some(Default::default()),
            Part::File => Some((
                content(self.step.before.as_ref())?.to_owned(),
                content(self.step.after.as_ref())?.to_owned(),
            )),
            Part::Block { old, new } => Some((old.clone(), new.clone())),
            Part::Keys(keys) => Some((listing(keys, |key| &key.old), listing(keys, |key| &key.new))),
        }
    }

    /// Whether the content is the user's, or may be, and so may hold a secret.
    fn is_not_ours_to_show(self) -> bool {
        let is_doubtful_deletion = self.step.in_doubt && self.step.after.is_none();
        is_doubtful_deletion
            || matches!(
                self.finding.drift,
                Drift::Released | Drift::Spared | Drift::ReadOnly | Drift::Obstacle
            )
    }

    fn diff(self) -> String {
        self.sides().map(|(old, new)| diff::unified(self.step.path.as_str(), &old, &new)).unwrap_or_default()
    }

    fn keys(self) -> Vec<String> {
        let Part::Keys(keys) = &self.finding.part else { return Vec::new() };
        keys.iter()
            .map(|key| quote::dotted(&key.path))
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect()
    }

    fn part(self) -> &'static str {
        match self.finding.part {
            Part::File => "file",
            Part::Block { .. } => "block",
            Part::Keys(_) => "keys",
        }
    }

    /// What the diff alone would not tell.
    fn remark(self) -> Option<String> {
        let bare = |text: &str| text.replace(|c: char| c.is_whitespace() || matches!(c, '"' | '\''), "");
        let remark = match (self.finding.drift, &self.finding.part, self.sides()) {
            (Drift::Released, Part::Keys(_), _) => {
                return Some(format!(
                    "{} changed by hand, so it stays and is yours now",
                    text::names(&self.keys())
                ));
            }
            (Drift::Released, ..) => "changed by hand, so it stays and is yours now",
            (Drift::Spared, ..) => "it may have been there before Rolecast, so it stays and is yours now",
            (Drift::ReadOnly, ..) => "it has to change, and is read-only",
            (Drift::Obstacle, ..) => {
                "an output needs a folder in its place, or a file in the place of its folder"
            }
            (Drift::Merged, ..) => "left in dispute by a git merge",
            (Drift::Retired, ..) => "a retired key, which the host does not take beside the new ones",
            (Drift::Linked, ..) => "a symbolic link, and the host cannot start a role through one",
            (Drift::Foreign, Part::Keys(_), _) => "already set to another value",
            (Drift::Foreign, ..) => "Rolecast did not write this",
            (.., None) => "binary content",
            (Drift::Stale, Part::Block { old, new }, _) if old == new => {
                "it lies past the part of the file that the host reads"
            }
            (Drift::Stale, Part::File, Some((old, new))) if old == new => "only the run bit differs",
            (Drift::Stale, Part::File, Some((old, new))) if text::lf(&old) == text::lf(&new) => {
                "only the line endings differ"
            }
            (Drift::Edited, _, Some((old, new))) if bare(&old) == bare(&new) => {
                "only spacing or quotes differ; exclude the file from your formatter"
            }
            _ => return None,
        };
        Some(remark.to_owned())
    }

    fn heading(self, paint: Paint) -> String {
        let (drift, label) = (self.finding.drift, format!("{}:", label(self.finding.drift)));
        let part = if matches!(self.finding.part, Part::File) {
            String::new()
        } else {
            format!(" ({})", self.part())
        };
        let label = if drift.is_conflict() { paint.bad(&label) } else { paint.notable(&label) };
        format!(
            "{label} {}{part}{}\n",
            paint.bold(self.step.path.as_str()),
            self.remark().map(|remark| format!(": {remark}")).unwrap_or_default()
        )
    }

    /// What to do about it. `command` is the one that writes, such as `rolecast generate`.
    fn remedy(self, command: &str) -> String {
        let force = format!("`{command} --force` saves a copy and replaces it");
        match (self.finding.drift, &self.finding.part) {
            (Drift::Edited, _) => format!("move a hand edit into the policy; {force}"),
            (Drift::Foreign, Part::Keys(_)) => {
                format!(
                    "to keep a value of yours, say `main.pin: false` or set the key to null under `hosts.<host>.settings`; {force}"
                )
            }
            (Drift::Foreign, _) => format!(
                "move your file away, rename the role, or start from your agents with `rolecast import`; {force}"
            ),
            (Drift::Linked, _) => format!("remove the link; {force}"),
            (Drift::ReadOnly, _) => format!("make the file writable; {force}"),
            (Drift::Obstacle, _) => format!("move the file away; {force}"),
            _ => format!("run `{command}`"),
        }
    }

    /// The line to annotate.
    fn line(self) -> usize {
        let sides = content(self.step.before.as_ref()).zip(content(self.step.after.as_ref()));
        sides.map_or(1, |(old, new)| diff::first_change(old, new).min(old.lines().count().max(1)))
    }
}

/// Each finding whose kind `wanted` picks, with its diff.
pub fn diffs(steps: &[Step], wanted: impl Fn(Drift) -> bool, paint: Paint) -> String {
    let picked: Vec<_> = items(steps).filter(|item| wanted(item.finding.drift)).collect();
    let one = |(index, item): (usize, &Item<'_>)| match index < DIFFS {
        true => format!("{}{}\n", item.heading(paint), diff::painted(&item.diff(), paint)),
        false => item.heading(paint),
    };
    picked.iter().take(HEADINGS).enumerate().map(one).collect::<String>() + &more(picked.len())
}

fn more(total: usize) -> String {
    if total > HEADINGS { format!("... and {} more\n", total - HEADINGS) } else { String::new() }
}

fn tally(words: impl Iterator<Item = &'static str>) -> String {
    let mut counts: IndexMap<_, usize> = IndexMap::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    counts.iter().map(|(word, count)| format!("{count} {word}")).collect::<Vec<_>>().join(", ")
}

/// `3 stale, 1 edited by hand`
pub fn summary(steps: &[Step]) -> String {
    tally(items(steps).map(|item| label(item.finding.drift)))
}

/// One line for each different remedy. Where there is a conflict, that comes first and alone.
pub fn remedies(steps: &[Step], command: &str) -> String {
    let blocked = steps.iter().any(Step::has_conflict);
    let relevant = items(steps).filter(|item| item.finding.drift.is_conflict() == blocked);
    relevant
        .map(|item| item.remedy(command))
        .collect::<indexmap::IndexSet<_>>()
        .into_iter()
        .collect::<Vec<_>>()
        .join("\n")
}

fn action(step: &Step) -> &'static str {
    match (&step.before, &step.after) {
        _ if !step.changes_file() => "kept",
        (None, _) => "created",
        (_, None) => "deleted",
        _ => "updated",
    }
}

/// What applying the steps did, a line each.
pub fn actions(steps: &[Step], paint: Paint) -> String {
    let line = |step: &Step| format!("{} {}\n", paint.good(&format!("{:>7}", action(step))), step.path);
    steps.iter().take(HEADINGS).map(line).collect::<String>() + &more(steps.len())
}

/// `2 created, 1 updated`
pub fn action_summary(steps: &[Step]) -> String {
    tally(steps.iter().map(action))
}

pub fn json(steps: &[Step]) -> Value {
    let one = |item: &Item<'_>| {
        json!({
            "path": item.step.path,
            "status": status(item.finding.drift),
            "part": item.part(),
            "keys": item.keys(),
            "blocks_generate": item.finding.drift.is_conflict(),
            "remark": item.remark(),
            "diff": item.diff(),
        })
    };
    crate::base::parallel::map(&items(steps).collect::<Vec<_>>(), one).into()
}

pub fn github(steps: &[Step], folder: &str, command: &str) -> String {
    let one = |item: Item<'_>| {
        let position = Position { file: item.step.path.to_string(), line: item.line(), column: 1 };
        let message =
            format!("{}{}help: {}", item.heading(Paint::default()), item.diff(), item.remedy(command));
        diagnostics::annotation(
            Severity::Error,
            folder,
            Some(position),
            &format!("rolecast: {}", label(item.finding.drift)),
            &message,
        )
    };
    items(steps).map(one).collect()
}
