//! `rolecast.lock`: each file, block and key that Rolecast owns, with a hash of what it last wrote.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use xxhash_rust::xxh3::xxh3_64;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;
use crate::base::source::{Place, Source};
use crate::format::quote;

pub const FILE_NAME: &str = "rolecast.lock";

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
    Key(Vec<String>),
    /// An entry of the list at this key. Its hash is all that identifies it.
    Entry(Vec<String>),
}

/// It tells an edit from no edit. It is not meant to withstand forgery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash(u64);

impl Hash {
    /// Text hashes the same with either line ending.
    pub fn of(bytes: &[u8]) -> Hash {
        let with_cr = memchr::memchr(b'\r', bytes).and_then(|_| str::from_utf8(bytes).ok());
        match with_cr.filter(|text| !text.contains('\0')) {
            Some(text) => Hash(xxh3_64(crate::base::text::lf(text).as_bytes())),
            None => Hash(xxh3_64(bytes)),
        }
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
}

impl Lock {
    /// Reads a lock. One with git's conflict markers is read as both sides.
    pub fn parse(source: &std::sync::Arc<Source>) -> Result<Lock> {
        let (mut lock, mut at, mut disputed) = (Lock::default(), 0, false);
        for raw in source.text.split_inclusive('\n') {
            let (line, start) = (raw.trim_end(), at);
            at += raw.len();
            let fail = |problem: Diagnostic| problem.at(Place::span(source, start..start + line.len()));
            let number = |name| line.strip_prefix(name).and_then(|rest: &str| rest.parse::<u32>().ok());
            if line.contains('\t') {
                let (path, record) = record(line, disputed).map_err(fail)?;
                lock.records.entry(path).or_default().push(record);
            } else if line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>") {
                disputed = line.starts_with('<');
            } else if let Some(name) = line.strip_prefix("policy ") {
                lock.policy = Some(name.to_owned());
            } else if let Some(revision) = number("packs ") {
                lock.revision = lock.revision.max(revision);
            } else if let Some(version) = number("version ") {
                if version != VERSION {
                    let problem = Diagnostic::error(
                        Code::Version,
                        format!("this Rolecast reads locks of version {VERSION}, not {version}"),
                    );
                    return Err(fail(problem.help("upgrade Rolecast")).into());
                }
            } else if !(line.is_empty() || line.starts_with('#') || disputed && line.starts_with(['=', '|']))
            {
                return Err(fail(unreadable()).into());
            }
        }
        Ok(lock)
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
            let own = self.records.entry(path).or_default();
            own.extend(records);
            own.sort();
            own.dedup();
        }
    }
}

fn unreadable() -> Diagnostic {
    Diagnostic::error(Code::BadState, "this line is not part of a lock file")
        .help("restore the file from git, or delete it and generate again")
}

fn record(line: &str, disputed: bool) -> std::result::Result<(RelPath, Record), Diagnostic> {
    let mut fields = line.split('\t');
    let (Some(path), Some(unit), Some(hash)) = (fields.next(), fields.next(), fields.next()) else {
        return Err(unreadable());
    };
    let keys = |dotted| match toml_edit::Key::parse(dotted) {
        Ok(keys) if !keys.is_empty() => Ok(keys.iter().map(|key| key.get().to_owned()).collect()),
        _ => Err(unreadable()),
    };
    let unit = match unit.split_once(' ') {
        None if unit == "file" => Unit::File,
        None if unit == "block" => Unit::Block,
        Some(("key", dotted)) => Unit::Key(keys(dotted)?),
        Some(("entry", dotted)) => Unit::Entry(keys(dotted)?),
        _ => return Err(unreadable()),
    };
    let hash = hash.parse()?;
    let flags: Vec<_> = fields.collect();
    let via = flags.iter().find_map(|flag| flag.strip_prefix("via "));
    let record = Record {
        unit,
        hash,
        found: flags.contains(&"found"),
        predates: flags.contains(&"predates"),
        via: via.map(str::parse).transpose()?,
        disputed: disputed || flags.contains(&"disputed"),
        recognised: flags.contains(&"recognised"),
    };
    Ok((RelPath::new(path)?, record))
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
        Ok(())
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
            Unit::Key(path) => write!(f, "key {}", quote::dotted(path)),
            Unit::Entry(path) => write!(f, "entry {}", quote::dotted(path)),
        }
    }
}
