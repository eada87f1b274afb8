//! Links can give one file several names. Ownership belongs to the file, so it has one plan.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use super::lock::{Hash, Lock, Record, Unit};
use super::{Disk, Spot, spelling};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::parallel;
use crate::base::path::RelPath;
use crate::render::output::{Desired, Output};

/// A file on the disk, with each name by which it is wanted or was written.
pub(super) struct RealFile<'a> {
    /// The one that the plan goes by is first.
    names: Vec<Name<'a>>,
}

struct Name<'a> {
    path: &'a RelPath,
    spot: Spot,
    wanted: Option<&'a Output>,
    records: &'a [Record],
}

pub(super) fn real_files<'a>(
    desired: &'a Desired,
    lock: &'a Lock,
    disk: &dyn Disk,
) -> Result<Vec<RealFile<'a>>> {
    let paths: BTreeSet<&RelPath> = desired.keys().chain(lock.records.keys()).collect();
    let paths: Vec<_> = paths.into_iter().collect();
    let spots = parallel::map(&paths, |path| disk.locate(path));
    let old_spellings = spelling::old_spellings(desired, lock, disk);
    let may_share_files = !old_spellings.is_empty() || spots.iter().flatten().any(|spot| spot.via.is_some());

    let mut problems = Diagnostics::default();
    let mut files: Vec<RealFile<'_>> = Vec::with_capacity(paths.len());
    let mut by_real_path = HashMap::new();
    for (path, spot) in paths.into_iter().zip(spots) {
        let Some(mut spot) = problems.keep(spot) else { continue };
        if let Some(old) = old_spellings.get(path) {
            spot.real = disk.locate(old)?.real;
        }
        let mut name =
            Name { path, spot, wanted: desired.get(path), records: lock.records_of(path.as_str()) };
        if name.spot.is_link && matches!(name.wanted, Some(Output::File(file)) if file.no_link) {
            // The link itself is what has to be replaced, so the file behind it plays no part.
            name.spot = Spot {
                is_link: true,
                real: name.spot.real,
                attributes: name.spot.attributes,
                ..Spot::default()
            };
        } else if may_share_files {
            match by_real_path.entry(name.spot.real.clone()) {
                Entry::Vacant(entry) => {
                    entry.insert(files.len());
                }
                Entry::Occupied(entry) => {
                    files[*entry.get()].add(name);
                    continue;
                }
            }
        }
        files.push(RealFile { names: vec![name] });
    }
    problems.stop_on_error()?;
    Ok(files)
}

impl<'a> RealFile<'a> {
    fn add(&mut self, name: Name<'a>) {
        self.names.push(name);
        self.names.sort_by_key(|name| (name.wanted.is_none(), name.spot.is_link, name.spot.via.is_some()));
    }

    pub fn path(&self) -> &'a RelPath {
        self.names[0].path
    }

    pub fn spot(&self) -> &Spot {
        &self.names[0].spot
    }

    pub fn is_wanted(&self) -> bool {
        self.names[0].wanted.is_some()
    }

    /// What all its names together want it to hold.
    pub fn wanted(&self) -> Result<Option<Cow<'a, Output>>> {
        let Some(first) = self.names[0].wanted else { return Ok(None) };
        let mut combined = Cow::Borrowed(first);
        for other in &self.names[1..] {
            if let Some(wanted) = other.wanted
                && wanted != first
                && let Err(clash) = combined.to_mut().combine(wanted.clone())
            {
                let message = format!(
                    "{} and {} are one file through a link, and need {clash}",
                    other.path,
                    self.path()
                );
                let help = "replace the link with a file or folder of its own";
                return Err(Diagnostic::error(Code::LinkClash, message).help(help).into());
            }
        }
        Ok(Some(combined))
    }

    /// What was last written to it under any name.
    pub fn records(&self) -> Cow<'a, [Record]> {
        if let [name] = &self.names[..]
            && name.records.iter().all(|record| record.via == name.spot.via)
        {
            return Cow::Borrowed(name.records);
        }
        let mut records = Vec::new();
        let mut of_other_files = Vec::new();
        for name in &self.names {
            for record in name.records {
                if record.unit == Unit::File && record.via != name.spot.via {
                    // The name led to another file when it was written, so this one may be anybody's.
                    of_other_files.push(Record { found: true, predates: true, ..record.clone() });
                } else {
                    records.push(record.clone());
                }
            }
        }
        if records.is_empty() {
            records = of_other_files;
        }
        Cow::Owned(records)
    }

    /// Puts its new records into `lock`, under each name that is still wanted.
    pub fn add_records(&self, mut records: Vec<Record>, lock: &mut Lock) {
        for name in &self.names {
            if name.wanted.is_none() || records.is_empty() {
                continue;
            }
            for record in &mut records {
                if record.unit == Unit::File {
                    record.via = name.spot.via;
                }
            }
            lock.records.insert(name.path.clone(), records.clone());
        }
    }

    /// A source is never written. A mirror may lead back to its own original, which needs no copy.
    pub fn require_same_as_source(&self, wanted: Option<&Output>, disk: &dyn Disk) -> Result<()> {
        let path = self.path();
        let problem = match wanted {
            None => return Ok(()),
            Some(Output::File(copy)) if copy.is_copy => {
                if disk.read(path)?.is_some_and(|file| Hash::of(&file.bytes) == Hash::of(&copy.bytes)) {
                    return Ok(());
                }
                Diagnostic::error(
                    Code::LinkClash,
                    format!("the copy {path} would land among a mirror's originals"),
                )
                .help("keep the originals in a folder that gets no other copies, also through links")
            }
            Some(_) => Diagnostic::error(
                Code::OutputClash,
                format!("{path} is both an input of the policy and an output"),
            ),
        };
        Err(problem.into())
    }
}
