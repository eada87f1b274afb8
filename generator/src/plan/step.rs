//! What has to happen to one file, and why.

use crate::base::inputs::File;
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;

#[derive(Debug)]
pub struct Step {
    pub path: RelPath,
    pub before: Option<File>,
    /// `None` deletes the file.
    pub after: Option<File>,
    /// The file also holds the user's own text, which no run could make again.
    pub shared: bool,
    /// What is replaced or deleted may be the user's, though nothing says so.
    pub in_doubt: bool,
    pub findings: Vec<Finding>,
}

#[derive(Debug)]
pub struct Finding {
    pub drift: Drift,
    pub part: Part,
}

/// What a finding is about, with as much as may be shown of it.
#[derive(Debug)]
pub enum Part {
    File,
    Block {
        old: String,
        new: String,
    },
    /// Only the keys concerned, since the rest of such a file may hold secrets.
    Keys(Vec<KeyChange>),
}

#[derive(Debug)]
pub struct KeyChange {
    pub path: KeyPath,
    pub old: Option<serde_json::Value>,
    pub new: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Drift {
    /// It is wanted and not there.
    Missing,
    /// It is as it was last written, and the policy has moved on.
    Stale,
    /// A git merge left it in a state that neither side wrote.
    Merged,
    /// A key of the user's that the host no longer takes beside ours.
    Retired,
    /// A value of the user's that they asked to have replaced. The install record holds it, unless
    /// it is an edit of ours.
    Imposed { edited: bool },
    /// It is no longer wanted, and untouched.
    Orphaned,
    /// It is no longer wanted but was edited, so it stays and becomes the user's.
    Released,
    /// It is no longer wanted, but may have been there before Rolecast, so it stays.
    Spared,
    /// It differs from what was last written.
    Edited,
    /// Something that Rolecast never wrote is in its place.
    Foreign,
    /// It is a symbolic link, which its host cannot use.
    Linked,
    /// It has to change, and its mode forbids that.
    ReadOnly,
    /// It is a file where an output needs a folder, or lies in a folder where one needs a file.
    Obstacle,
}

impl Drift {
    /// Whether it takes `--force` to go on.
    pub fn is_conflict(self) -> bool {
        matches!(self, Drift::Edited | Drift::Foreign | Drift::Linked | Drift::ReadOnly | Drift::Obstacle)
    }

    /// Whether going on replaces something that Rolecast did not write.
    fn needs_copy(self) -> bool {
        self.is_conflict() || matches!(self, Drift::Merged | Drift::Retired | Drift::Imposed { edited: true })
    }
}

impl Step {
    /// A step for a new file that no lock will list.
    pub fn create(path: RelPath, bytes: Vec<u8>) -> Step {
        let findings = vec![Finding { drift: Drift::Missing, part: Part::File }];
        Step {
            path,
            before: None,
            after: Some(File { bytes, ..File::default() }),
            shared: false,
            in_doubt: false,
            findings,
        }
    }

    /// A step for a file that is the user's too, with no drift to report.
    pub fn edit(path: RelPath, before: Option<File>, after: Option<File>) -> Step {
        Step { path, before, after, shared: true, in_doubt: false, findings: Vec::new() }
    }

    pub fn has_conflict(&self) -> bool {
        self.findings.iter().any(|finding| finding.drift.is_conflict())
    }

    pub fn needs_copy(&self) -> bool {
        self.in_doubt || self.findings.iter().any(|finding| finding.drift.needs_copy())
    }

    /// Makes it a conflict if it would change a read-only file.
    pub fn respect_read_only(&mut self) {
        if self.changes_file() && self.before.as_ref().is_some_and(|file| file.read_only) {
            self.findings.insert(0, Finding { drift: Drift::ReadOnly, part: Part::File });
        }
    }

    pub fn changes_file(&self) -> bool {
        self.before != self.after
    }
}
