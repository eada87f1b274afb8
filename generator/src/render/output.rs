//! What should be on disk: the result of rendering, and the input of a plan.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;

use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::pack::Each;
use crate::policy::{Host, Policy, Role};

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
    /// It is a mirror's copy of a file of the user's.
    pub is_copy: bool,
    /// The host cannot use the file through a symbolic link.
    pub no_link: bool,
    /// It holds the text that a main agent reads on every turn.
    pub is_standing_text: bool,
    /// The role that a host loads from it.
    pub role: Option<RoleIndex>,
    /// The rule or command that it is for.
    pub item: Option<Arc<Item>>,
}

/// A rule or a command, as one file has it.
#[derive(Debug, PartialEq)]
pub struct Item {
    pub kind: Each,
    pub id: String,
    /// `None` for a rule's file that standing texts point to.
    pub host: Option<String>,
    /// The file only goes with the one that has the text.
    pub is_companion: bool,
}

impl Item {
    pub fn is_of(&self, kind: Each, host: &Host) -> bool {
        self.kind == kind && self.host.as_ref() == Some(&host.name)
    }

    /// Whether this host takes the text of such an item from the file.
    pub fn is_file_of(&self, kind: Each, host: &Host) -> bool {
        self.is_of(kind, host) && !self.is_companion
    }
}

/// The files of the rules and commands among some outputs.
pub fn items(desired: &Desired) -> Vec<(&RelPath, &Item)> {
    desired.iter().filter_map(|(path, output)| Some((path, output.item()?))).collect()
}

/// By id, the files from which a host takes its rules, or its commands.
pub fn files_of<'d>(desired: &'d Desired, kind: Each, host: &Host) -> HashMap<&'d str, &'d RelPath> {
    let own = items(desired).into_iter().filter(|(_, item)| item.is_file_of(kind, host));
    own.map(|(path, item)| (item.id.as_str(), path)).collect()
}

/// A role of one host, by where the two stand in the policy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoleIndex {
    host: usize,
    role: usize,
}

impl RoleIndex {
    pub(super) fn of(policy: &Policy, host: &str, role: &Role) -> Option<RoleIndex> {
        let (index, _, host) = policy.hosts.get_full(host)?;
        Some(RoleIndex { host: index, role: host.team.roles.get_index_of(&role.id)? })
    }

    pub fn find(self, policy: &Policy) -> (&Host, &Role) {
        let host = &policy.hosts[self.host];
        (host, &host.team.roles[self.role])
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The lines between the markers.
    pub text: String,
    pub is_standing_text: bool,
    /// The host reads only this many bytes of the file.
    pub within: Option<usize>,
    /// The settings file and key by which the user can change that.
    pub within_key: Option<(RelPath, KeyPath)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keys {
    pub keys: Vec<Key>,
    /// The host ignores the whole file if it is not plain JSON.
    pub strict_json: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub path: KeyPath,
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

impl Keys {
    fn combine(&mut self, mut other: Keys) -> Result<(), String> {
        self.join_tables(&mut other);
        let mut known: HashMap<&KeyPath, Vec<&Want>> = HashMap::new();
        for key in &self.keys {
            known.entry(&key.path).or_default().push(&key.want);
        }
        let mut new = Vec::new();
        for key in other.keys {
            match (known.get(&key.path), &key.want) {
                (Some(wants), want) if wants.contains(&want) => {}
                (None, _) | (_, Want::Entry(_)) => new.push(key),
                _ => return Err(format!("different values for `{}`", key.path)),
            }
        }
        self.keys.extend(new);
        self.strict_json |= other.strict_json;
        Ok(())
    }

    /// Two hosts may each give one server a key that the other does not. Both then want all of them.
    fn join_tables(&mut self, other: &mut Keys) {
        for theirs in &mut other.keys {
            if let Want::Value(Value::Object(their_table)) = &mut theirs.want
                && let Some(ours) = self.keys.iter_mut().find(|ours| ours.path == theirs.path)
                && let Want::Value(Value::Object(table)) = &mut ours.want
                && their_table.iter().all(|(key, value)| table.get(key).is_none_or(|own| own == value))
            {
                table.extend(their_table.clone());
                their_table.clone_from(table);
            }
        }
    }
}

impl Output {
    /// Empty unless it is a keys output.
    pub fn keys(&self) -> &[Key] {
        if let Output::Keys(keys) = self { &keys.keys } else { &[] }
    }

    /// Adds a second output for the same file. The error says what the two disagree about.
    pub fn combine(&mut self, other: Output) -> Result<(), String> {
        match (self, other) {
            (Output::File(first), Output::File(second)) if first.bytes == second.bytes => {
                first.no_link |= second.no_link;
                Ok(())
            }
            (Output::Keys(first), Output::Keys(second)) => first.combine(second),
            (Output::Block(first), Output::Block(second)) => {
                if first.text != second.text {
                    first.text = format!("{}\n{}", first.text, second.text);
                }
                first.within = match (first.within, second.within) {
                    (Some(one), Some(other)) => Some(one.min(other)),
                    (one, other) => one.or(other),
                };
                first.is_standing_text |= second.is_standing_text;
                first.within_key = first.within_key.take().or(second.within_key);
                Ok(())
            }
            _ => Err("different content".to_owned()),
        }
    }

    /// The role that a host loads from it.
    pub fn role(&self) -> Option<RoleIndex> {
        if let Output::File(file) = self { file.role } else { None }
    }

    pub fn item(&self) -> Option<&Item> {
        if let Output::File(file) = self { file.item.as_deref() } else { None }
    }

    pub fn is_standing_text(&self) -> bool {
        match self {
            Output::File(file) => file.is_standing_text,
            Output::Block(block) => block.is_standing_text,
            Output::Keys(_) => false,
        }
    }

    /// Whether two outputs would write the same.
    pub fn agrees_with(&self, other: &Output) -> bool {
        match (self, other) {
            (Output::File(one), Output::File(other)) => one.bytes == other.bytes,
            (Output::Block(one), Output::Block(other)) => one.text == other.text,
            _ => self == other,
        }
    }

    /// A whole file of text.
    pub fn text(text: &str) -> Output {
        Output::File(WholeFile { bytes: text.as_bytes().into(), ..WholeFile::default() })
    }
}
