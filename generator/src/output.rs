//! What should be on disk: the result of rendering, and the input of a plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::path::RelPath;

pub type Desired = BTreeMap<RelPath, Output>;

/// The part of a file that Rolecast owns.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    File(WholeFile),
    Block(Block),
    Keys(Keys),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WholeFile {
    pub bytes: Arc<[u8]>,
    /// `None` leaves the run bit as it is.
    pub executable: Option<bool>,
    /// The host cannot use the file through a symbolic link.
    pub no_link: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The lines between the markers.
    pub text: String,
    /// The host reads only this many bytes of the file.
    pub within: Option<usize>,
    /// The settings file and key by which the user can change that.
    pub within_key: Option<(RelPath, Vec<String>)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keys {
    pub keys: Vec<Key>,
    /// The host ignores the whole file if it is not plain JSON.
    pub strict_json: bool,
    /// Settings of the policy's that the pack left out, as dotted keys.
    pub withheld: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub path: Vec<String>,
    pub want: Want,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Want {
    Value(Value),
    /// The value, in the place of whatever the user has.
    Imposed(Value),
    /// The value, but only if the user's file already has the key's table.
    Amendment(Value),
    /// One entry of the list at the key.
    Entry(Value),
    /// A retired key, which is removed whoever wrote it.
    Absent,
    /// A key of the user's that would defeat the others, and so stops the run.
    Refused,
}

impl Output {
    /// Empty unless it is a keys output.
    pub fn keys(&self) -> &[Key] {
        if let Output::Keys(keys) = self { &keys.keys } else { &[] }
    }

    /// A whole file of text.
    pub fn text(text: &str) -> Output {
        Output::File(WholeFile { bytes: text.as_bytes().into(), ..WholeFile::default() })
    }
}
