//! What a plan's steps mean to the user: what is out of step, and what to do about it.

pub mod diff;

use std::borrow::Cow;

use indexmap::IndexSet;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::inputs::File;
use crate::base::path::LOCK;
use crate::base::{parallel, text};
use crate::format::quote;
use crate::plan::{Drift, Finding, KeyChange, Part, Step};

/// The steps that a report tells of. As JSON it is a list with an entry for each finding.
#[derive(Default)]
pub struct Changes(pub Vec<Step>);

/// A finding with the file that it is in.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub step: &'a Step,
    pub finding: &'a Finding,
}

/// One way in which a file is not as the policy has it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Drift")]
struct DriftJson<'a> {
    path: &'a str,
    status: Status,
    part: PartName,
    /// The dotted keys concerned, if `part` is `keys`.
    keys: Vec<String>,
    /// Whether it takes `--force` to go on.
    blocks_generate: bool,
    /// What the diff alone would not tell.
    remark: Option<String>,
    /// A unified diff of at most 100 lines. It is empty for content that may be the user's own.
    diff: String,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    /// It is wanted and not there.
    Missing,
    /// The policy has moved on since it was written.
    Stale,
    /// It is no longer wanted.
    Orphaned,
    /// It was changed by hand.
    Edited,
    /// Something of the user's is in the way.
    Conflict,
}

/// What Rolecast owns of the file.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PartName {
    File,
    Block,
    Keys,
}

/// A part of a file as it is, and as it should be.
#[derive(Default)]
struct Sides {
    old: String,
    new: String,
}

pub fn items(steps: &[Step]) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    for step in steps {
        for finding in &step.findings {
            items.push(Item { step, finding });
        }
    }
    items
}

/// `3 stale, 1 edited by hand`
pub fn summary(steps: &[Step]) -> String {
    text::tally(items(steps).into_iter().map(Item::label))
}

/// The error for steps in files that the host with this title reads. `command` writes them.
pub fn in_hosts_files(title: &str, steps: &[Step], command: &str) -> Diagnostic {
    let paths: Vec<_> = steps.iter().map(|step| step.path.as_str()).collect();
    let message = format!(
        "{title} reads files that are out of step with the policy ({}): {}",
        summary(steps),
        text::names(&paths)
    );
    Diagnostic::error(Code::Drift, message).help(remedies(steps, command))
}

/// One line for each different remedy. If there are conflicts, only theirs are given, since nothing
/// else can be done first. `command` is the one that writes, such as `rolecast generate`.
pub fn remedies(steps: &[Step], command: &str) -> String {
    // A new lock would no longer know which of the settings are Rolecast's.
    if let [only] = steps
        && is_missing_lock(only)
    {
        return format!("commit {LOCK} from where it was generated; only if it is lost, run `{command}`");
    }
    let is_blocked = steps.iter().any(Step::has_conflict);
    let mut remedies = IndexSet::new();
    for item in items(steps) {
        if item.finding.drift.is_conflict() == is_blocked {
            remedies.insert(item.remedy(command));
        }
    }
    remedies.into_iter().collect::<Vec<_>>().join("\n")
}

fn is_missing_lock(step: &Step) -> bool {
    step.path.as_str() == LOCK && step.before.is_none()
}

impl<'a> Item<'a> {
    pub fn label(self) -> &'static str {
        match self.status() {
            Status::Missing => "missing",
            Status::Stale => "stale",
            Status::Orphaned => "orphaned",
            Status::Edited => "edited by hand",
            Status::Conflict => "conflict",
        }
    }

    fn status(self) -> Status {
        match self.finding.drift {
            Drift::Missing => Status::Missing,
            Drift::Stale | Drift::Merged | Drift::Retired | Drift::Imposed { .. } => Status::Stale,
            Drift::Orphaned | Drift::Released | Drift::Spared => Status::Orphaned,
            Drift::Edited => Status::Edited,
            Drift::Foreign | Drift::Linked | Drift::ReadOnly | Drift::Obstacle => Status::Conflict,
        }
    }

    pub fn diff(self) -> String {
        self.diff_as(self.step.path.as_str())
    }

    /// The same with another path in its header.
    pub fn diff_as(self, path: &str) -> String {
        match self.sides() {
            Some(Sides { old, new }) => diff::unified(path, &old, &new),
            None => String::new(),
        }
    }

    /// What the diff alone would not tell.
    pub fn remark(self) -> Option<String> {
        let is_about_keys = matches!(self.finding.part, Part::Keys(_));
        let remark = match self.finding.drift {
            Drift::Released if is_about_keys => {
                return Some(format!(
                    "{} changed by hand, so it stays and is yours now",
                    text::names(&self.keys())
                ));
            }
            Drift::Released => "changed by hand, so it stays and is yours now",
            Drift::Spared => "it may have been there before Rolecast, so it stays and is yours now",
            Drift::ReadOnly => "it has to change, and is read-only",
            Drift::Obstacle => "an output needs a folder in its place, or a file in the place of its folder",
            Drift::Merged => "left in dispute by a git merge",
            Drift::Retired => "a retired key, which the host does not take beside the new ones",
            Drift::Linked => "a symbolic link, and the host cannot start a role through one",
            Drift::Foreign if is_about_keys => "already set to another value",
            Drift::Foreign => "Rolecast did not write this",
            _ => self.remark_on_content()?,
        };
        Some(remark.to_owned())
    }

    /// Explains a diff that is empty, or looks so.
    fn remark_on_content(self) -> Option<&'static str> {
        let Some(Sides { old, new }) = self.sides() else { return Some("binary content") };
        let bare = |text: &str| text.replace(|c: char| c.is_whitespace() || matches!(c, '"' | '\''), "");
        match (self.finding.drift, &self.finding.part) {
            (Drift::Stale, Part::Block { .. }) if old == new => {
                Some("it lies past the part of the file that the host reads")
            }
            (Drift::Stale, Part::File) if old == new => Some("only the run bit differs"),
            (Drift::Stale, Part::File) if text::lf(&old) == text::lf(&new) => {
                Some("only the line endings differ")
            }
            (Drift::Edited, _) if bare(&old) == bare(&new) => {
                Some("only spacing or quotes differ; exclude the file from your formatter")
            }
            _ => None,
        }
    }

    /// What to do about it. `command` is the one that writes.
    pub fn remedy(self, command: &str) -> String {
        let by_hand = match (self.finding.drift, &self.finding.part) {
            (Drift::Edited, Part::File) => {
                "move a hand edit into the policy, as `rolecast import --add` does for a role's file"
            }
            (Drift::Edited, _) => "move a hand edit into the policy",
            (Drift::Foreign, Part::Keys(_)) => {
                "to keep a value of yours, say `main.pin: false` or set the key to null under `hosts.<host>.settings`"
            }
            (Drift::Foreign, _) => {
                "move your file away, rename the role, or start from your agents with `rolecast import`"
            }
            (Drift::Linked, _) => "remove the link",
            (Drift::ReadOnly, _) => "make the file writable",
            (Drift::Obstacle, _) => "move the file away",
            _ => return format!("run `{command}`"),
        };
        format!("{by_hand}; `{command} --force` saves a copy and replaces it")
    }

    /// The line to point at in the file as it is now.
    pub fn line(self) -> usize {
        let (Some(old), Some(new)) = (as_text(&self.step.before), as_text(&self.step.after)) else {
            return 1;
        };
        let last_line = old.lines().count().max(1);
        diff::first_change(old, new).min(last_line)
    }

    /// As much of the part as may be shown. `None` if it is not text.
    fn sides(self) -> Option<Sides> {
        if self.may_hold_secret() || is_missing_lock(self.step) {
            return Some(Sides::default());
        }
        Some(match &self.finding.part {
            Part::File => Sides {
                old: as_text(&self.step.before)?.to_owned(),
                new: as_text(&self.step.after)?.to_owned(),
            },
            Part::Block { old, new } => Sides { old: old.clone(), new: new.clone() },
            Part::Keys(keys) => {
                let mut sides = Sides::default();
                for KeyChange { path, old, new } in keys {
                    if let Some(value) = old {
                        sides.old += &format!("{path} = {}\n", shown(value));
                    }
                    if let Some(value) = new {
                        sides.new += &format!("{path} = {}\n", shown(value));
                    }
                }
                sides
            }
        })
    }

    /// Whether the content is the user's, or may be.
    fn may_hold_secret(self) -> bool {
        let is_doubtful_deletion = self.step.in_doubt && self.step.after.is_none();
        is_doubtful_deletion
            || matches!(
                self.finding.drift,
                Drift::Released | Drift::Spared | Drift::ReadOnly | Drift::Obstacle
            )
    }

    fn keys(self) -> Vec<String> {
        let Part::Keys(keys) = &self.finding.part else { return Vec::new() };
        let distinct: IndexSet<_> = keys.iter().map(|key| key.path.to_string()).collect();
        distinct.into_iter().collect()
    }

    fn to_json(self) -> DriftJson<'a> {
        DriftJson {
            path: self.step.path.as_str(),
            status: self.status(),
            part: match self.finding.part {
                Part::File => PartName::File,
                Part::Block { .. } => PartName::Block,
                Part::Keys(_) => PartName::Keys,
            },
            keys: self.keys(),
            blocks_generate: self.finding.drift.is_conflict(),
            remark: self.remark(),
            diff: self.diff(),
        }
    }
}

/// A file's content, which is empty if there is no file. `None` if it is not text.
fn as_text(file: &Option<File>) -> Option<&str> {
    let Some(file) = file else { return Some("") };
    let text = str::from_utf8(&file.bytes).ok()?;
    if text.contains('\0') { None } else { Some(text) }
}

/// A text of several lines keeps them, so that the diff shows which one changed.
fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => quote::toml_text(text),
        _ => value.to_string(),
    }
}

// The diffs are made only now, since text for people shows just the first few.
impl Serialize for Changes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        parallel::map(&items(&self.0), |item| item.to_json()).serialize(serializer)
    }
}

impl JsonSchema for Changes {
    fn schema_name() -> Cow<'static, str> {
        "Changes".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        <Vec<DriftJson<'_>>>::json_schema(generator)
    }
}
