//! `rolecast.lock`: each file, block and key that Rolecast owns, with a hash of what it last wrote.

mod pins;

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

pub use self::pins::{Alterations, Copies, Pins};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::{self, RelPath};
use crate::base::source::{Place, Source};
use crate::base::text;

pub const FILE_NAME: &str = path::LOCK;

const VERSION: u32 = 1;
const HEADER: &str =
    "# Written by `rolecast generate`: what it owns, and a hash of what it last wrote. Commit this file.";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    /// The revision of the built-in packs that wrote the outputs.
    pub revision: u32,
    /// The policy that the outputs belong to, if its file does not have the usual name.
    pub policy: Option<String>,
    /// A unit has several records only after a merge or an interrupted run; any of them counts.
    pub records: BTreeMap<RelPath, Vec<Record>>,
    /// Only `update` makes these. Any other run hands them on.
    pub pins: Pins,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    pub unit: Unit,
    pub hash: Hash,
    /// The user had this very value before Rolecast wanted it, so it stays when Rolecast lets go.
    pub found: bool,
    /// The file was there before Rolecast, so it is never deleted.
    pub predates: bool,
    /// Where links led when the file was written. If they lead elsewhere now, it is another file.
    pub via: Option<Hash>,
    /// The record stood between git's conflict markers.
    pub disputed: bool,
    /// The lock was lost, and this is what lay on the disk with Rolecast's mark. It may hold an edit.
    pub recognised: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    File,
    Block,
    Key(KeyPath),
    /// An entry of the list at this key. Its hash is all that identifies it.
    Entry(KeyPath),
}

/// A hash of content. It shows whether something was edited, and is not meant to withstand forgery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash(u64);

impl Hash {
    /// Text hashes the same with either line ending.
    pub fn of(bytes: &[u8]) -> Hash {
        if memchr::memchr(b'\r', bytes).is_some()
            && let Ok(text) = str::from_utf8(bytes)
            && !text.contains('\0')
        {
            return Hash(xxh3_64(text::lf(text).as_bytes()));
        }
        Hash(xxh3_64(bytes))
    }

    /// A value hashes the same however it is written.
    pub fn of_value(value: &serde_json::Value) -> Hash {
        let mut value = value.clone();
        value.sort_all_objects();
        Hash(xxh3_64(value.to_string().as_bytes()))
    }
}

impl Record {
    pub fn new(unit: Unit, hash: Hash) -> Record {
        Record { unit, hash, found: false, predates: false, via: None, disputed: false, recognised: false }
    }

    /// Whether it says that Rolecast wrote this very content to this unit.
    pub fn is_of(&self, unit: &Unit, hash: Hash) -> bool {
        self.unit == *unit && self.hash == hash
    }
}

impl Lock {
    /// Reads a lock. One with git's conflict markers is read as both sides.
    pub fn parse(source: &Arc<Source>) -> Result<Lock> {
        let mut lock = Lock::default();
        let mut in_conflict = false;
        let mut start = 0;
        for whole_line in source.text.split_inclusive('\n') {
            let line = whole_line.trim_end();
            let is_conflict_divider = in_conflict && line.starts_with(['=', '|']) && !line.contains('\t');
            if line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>") {
                in_conflict = line.starts_with('<');
            } else if !is_conflict_divider && let Err(problem) = lock.add_line(line, in_conflict) {
                return Err(problem.at(Place::span(source, start..start + line.len())).into());
            }
            start += whole_line.len();
        }
        Ok(lock)
    }

    fn add_line(&mut self, line: &str, in_conflict: bool) -> std::result::Result<(), Diagnostic> {
        let number = |digits: &str| digits.parse::<u32>().map_err(|_| unreadable());
        if line.contains('\t') {
            let (path, mut record) = parse_record(line)?;
            record.disputed |= in_conflict;
            self.records.entry(path).or_default().push(record);
        } else if let Some(name) = line.strip_prefix("policy ") {
            self.policy = Some(name.to_owned());
        } else if let Some(fields) = line.strip_prefix("layer ") {
            self.pins.parse_layer(fields)?;
        } else if let Some(fields) = line.strip_prefix("copy ") {
            self.pins.parse_copy(fields)?;
        } else if let Some(revision) = line.strip_prefix("packs ") {
            self.revision = self.revision.max(number(revision)?);
        } else if let Some(version) = line.strip_prefix("version ") {
            if number(version)? != VERSION {
                let message = format!("this Rolecast reads locks of version {VERSION}, not {version}");
                return Err(Diagnostic::error(Code::Version, message).help("upgrade Rolecast"));
            }
        } else if !line.is_empty() && !line.starts_with('#') {
            return Err(unreadable());
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.pins.is_empty()
    }

    /// Whether these very bytes were last written as the whole file at `path`.
    pub fn has_file(&self, path: &RelPath, bytes: &[u8]) -> bool {
        let is_it = |record: &Record| record.unit == Unit::File && record.hash == Hash::of(bytes);
        self.records.get(path).is_some_and(|records| records.iter().any(is_it))
    }

    pub fn records_of(&self, path: &str) -> &[Record] {
        self.records.get(path).map_or(&[], Vec::as_slice)
    }

    /// Adds the records of `other`.
    pub fn absorb(&mut self, other: Lock) {
        self.revision = self.revision.max(other.revision);
        self.policy = other.policy.or(self.policy.take());
        for (path, records) in other.records {
            let merged = self.records.entry(path).or_default();
            merged.extend(records);
            merged.sort();
            merged.dedup();
        }
    }
}

fn unreadable() -> Diagnostic {
    Diagnostic::error(Code::BadState, "this line is not part of a lock file")
        .help("restore the file from git, or delete it and generate again")
}

/// Reads `PATH<tab>UNIT<tab>HASH`, and the flags after it. A flag of a later version is passed over.
fn parse_record(line: &str) -> std::result::Result<(RelPath, Record), Diagnostic> {
    let mut fields = line.split('\t');
    let (Some(path), Some(unit), Some(hash)) = (fields.next(), fields.next(), fields.next()) else {
        return Err(unreadable());
    };
    let unit = match unit.split_once(' ') {
        None if unit == "file" => Unit::File,
        None if unit == "block" => Unit::Block,
        Some(("key", dotted)) => Unit::Key(parse_key(dotted)?),
        Some(("entry", dotted)) => Unit::Entry(parse_key(dotted)?),
        _ => return Err(unreadable()),
    };
    let mut record = Record::new(unit, hash.parse()?);
    for flag in fields {
        match flag {
            "found" => record.found = true,
            "predates" => record.predates = true,
            "disputed" => record.disputed = true,
            "recognised" => record.recognised = true,
            _ => {
                if let Some(hash) = flag.strip_prefix("via ") {
                    record.via = Some(hash.parse()?);
                }
            }
        }
    }
    Ok((RelPath::new(path)?, record))
}

fn parse_key(dotted: &str) -> std::result::Result<KeyPath, Diagnostic> {
    match toml_edit::Key::parse(dotted) {
        Ok(keys) if !keys.is_empty() => Ok(keys.iter().map(toml_edit::Key::get).collect()),
        _ => Err(unreadable()),
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}\nversion {VERSION}\npacks {}", self.revision)?;
        if let Some(name) = &self.policy {
            writeln!(f, "policy {name}")?;
        }
        for (path, records) in &self.records {
            for record in records {
                write!(f, "{path}\t{}\t{}", record.unit, record.hash)?;
                let flags = [
                    ("found", record.found),
                    ("predates", record.predates),
                    ("disputed", record.disputed),
                    ("recognised", record.recognised),
                ];
                for (flag, is_set) in flags {
                    if is_set {
                        write!(f, "\t{flag}")?;
                    }
                }
                if let Some(via) = record.via {
                    write!(f, "\tvia {via}")?;
                }
                f.write_char('\n')?;
            }
        }
        self.pins.fmt(f)
    }
}

impl std::str::FromStr for Hash {
    type Err = Diagnostic;

    fn from_str(digits: &str) -> std::result::Result<Hash, Diagnostic> {
        u64::from_str_radix(digits, 16).map(Hash).map_err(|_| unreadable())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unit::File => f.write_str("file"),
            Unit::Block => f.write_str("block"),
            Unit::Key(path) => write!(f, "key {path}"),
            Unit::Entry(path) => write!(f, "entry {path}"),
        }
    }
}
