//! Finds the logs below some folders, and reads them on all cores.

mod copies;
mod lines;
mod overhead;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use self::lines::{Line, Lines};
use super::period::Time;
use crate::base::text;
use crate::host::logs::fingerprint::Fingerprints;
use crate::host::logs::{LogReader, Thread};

/// The ending that a compressed log has after its own.
const COMPRESSED: &str = "zst";

/// A log with one of these endings cannot be read. Other files beside the logs are the host's bookkeeping.
const OTHER_PACKINGS: [&str; 7] = ["7z", "br", "bz2", "gz", "lz4", "xz", "zip"];

/// How much of the logs a report rests on.
#[derive(Default, Serialize, JsonSchema)]
pub struct Coverage {
    /// How many logs were read.
    pub files: usize,
    /// Their size together.
    pub bytes: u64,
    /// For each host's built-in name, when the oldest run in its logs began. A host may delete old logs.
    pub oldest: BTreeMap<&'static str, Time>,
    /// How many logs were left out as another project's.
    pub other_projects: usize,
    /// How many files cannot be opened, are packed in an unknown way, or are no host's log.
    pub unreadable_files: usize,
    /// How many lines are cut short, damaged or too long.
    pub unreadable_lines: u64,
    /// How many records are of a type that this version of Rolecast does not know.
    pub unknown_records: u64,
    /// How many lines of ledgers are damaged, or were written by a later version of Rolecast.
    pub unreadable_ledger_lines: usize,
}

/// What tells a project's sessions from others.
pub struct ProjectSessions {
    /// They were started in or below one of these.
    pub folders: Vec<PathBuf>,
    /// Or they have one of these ids.
    pub ids: HashSet<String>,
}

/// Tells that one more file has been read.
#[derive(Clone, Copy)]
pub struct FileRead {
    /// The size of that file.
    pub bytes: u64,
    /// The size of all the files together.
    pub total_bytes: u64,
}

/// The files that may be logs.
#[derive(Default)]
pub struct LogFiles {
    files: Vec<LogFile>,
    /// How many more were seen that cannot be read.
    unreadable: usize,
}

#[derive(PartialEq)]
struct LogFile {
    path: PathBuf,
    bytes: u64,
}

/// A file that has been read.
struct Log {
    thread: Thread,
    bytes: u64,
    /// It is not known to have been started in the project, and may not have been read to its end.
    is_outside: bool,
}

impl LogFiles {
    pub fn find(folders: &[PathBuf]) -> LogFiles {
        let mut found = LogFiles::default();
        for folder in folders {
            for entry in WalkDir::new(folder).follow_links(true) {
                match entry {
                    Ok(entry) => found.add(entry),
                    // A link back to a folder above it hides no log.
                    Err(error) if error.loop_ancestor().is_some() => {}
                    Err(_) => found.unreadable += 1,
                }
            }
        }
        // The largest come first, so that no core is left alone with one of them at the end.
        found.files.sort_unstable_by(|one, other| {
            other.bytes.cmp(&one.bytes).then_with(|| one.path.as_os_str().cmp(other.path.as_os_str()))
        });
        found.files.dedup();
        found
    }

    fn add(&mut self, entry: DirEntry) {
        if !entry.file_type().is_file() {
            return;
        }
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.ends_with(".jsonl") || name.ends_with(&format!(".jsonl.{COMPRESSED}")) {
            let bytes = entry.metadata().map_or(0, |metadata| metadata.len());
            self.files.push(LogFile { path: entry.into_path(), bytes });
        } else if name.rsplit_once(".jsonl.").is_some_and(|(_, ending)| OTHER_PACKINGS.contains(&ending)) {
            self.unreadable += 1;
        }
    }

    /// The threads of a project's sessions, or of all sessions if `project` is `None`.
    pub fn read(
        &self,
        project: Option<&ProjectSessions>,
        on_read: &(dyn Fn(FileRead) + Sync),
    ) -> (Vec<Thread>, Coverage) {
        let mut logs = self.read_each(project, on_read);
        let readable_files = logs.len();
        keep_sessions_of_project(&mut logs);
        leave_out_copies(&mut logs);

        let mut coverage = Coverage {
            files: logs.len(),
            other_projects: readable_files - logs.len(),
            unreadable_files: self.unreadable + self.files.len() - readable_files,
            ..Coverage::default()
        };
        for log in &logs {
            coverage.bytes += log.bytes;
            coverage.unreadable_lines += log.thread.unreadable_lines;
            coverage.unknown_records += log.thread.unknown_records;
            if let Some(run) = log.thread.runs.first() {
                let oldest = coverage.oldest.entry(log.thread.driver).or_insert(Time(run.start));
                *oldest = Time(run.start).min(*oldest);
            }
        }
        let mut threads: Vec<Thread> = logs.into_iter().map(|log| log.thread).collect();
        threads.extend(overhead::overhead(&threads));
        (threads, coverage)
    }

    fn read_each(&self, project: Option<&ProjectSessions>, on_read: &(dyn Fn(FileRead) + Sync)) -> Vec<Log> {
        let total_bytes = self.files.iter().map(|file| file.bytes).sum();
        let nothing_copied = Fingerprints::default();
        // The bridge hands the files out in their order, where `par_iter` would give each core a range.
        let logs = self.files.iter().par_bridge().filter_map(|file| {
            let log = Log::read(&file.path, file.bytes, project, &nothing_copied);
            on_read(FileRead { bytes: file.bytes, total_bytes });
            log
        });
        logs.collect()
    }
}

/// Drops the logs of other projects. A child belongs to its session's project wherever it was started,
/// so the log of such a child is kept, and is now read to its end.
fn keep_sessions_of_project(logs: &mut Vec<Log>) {
    let mut sessions = HashSet::new();
    for log in logs.iter() {
        if !log.is_outside {
            sessions.insert(log.thread.session.clone());
        }
    }
    logs.retain(|log| sessions.contains(&log.thread.session));
    logs.par_iter_mut().for_each(|log| {
        if log.is_outside {
            log.read_again(&Fingerprints::default());
        }
    });
}

/// Reads each log that repeats a part of another once more, without that part. Copies are rare, so
/// this costs less than to keep enough of every log to subtract them afterwards.
fn leave_out_copies(logs: &mut [Log]) {
    copies::sort_originals_first(logs);
    let copied_by_log = copies::take_copied(logs);
    logs.par_iter_mut().zip(copied_by_log).for_each(|(log, copied)| {
        if !copied.is_empty() {
            log.read_again(&copied);
        }
    });
}

impl Log {
    /// Gives `None` if the file cannot be read or is no host's log. It stops as soon as the log shows
    /// that it was started outside `project`, since most logs in a home are other projects'.
    fn read(
        path: &Path,
        bytes: u64,
        project: Option<&ProjectSessions>,
        copied: &Fingerprints,
    ) -> Option<Log> {
        let mut lines = Lines::new(open(path).ok()?);
        let mut reader = LogReader::new(path, copied);
        let mut is_outside = project.is_some();
        loop {
            match lines.next_line() {
                Ok(Some(Line::Whole(line))) => reader.line(line),
                Ok(Some(Line::TooLong)) => reader.skip_line(),
                Ok(None) => break,
                // A compressed log that is cut short still has all the lines before the cut.
                Err(_) => {
                    reader.skip_line();
                    break;
                }
            }
            if is_outside && let (Some(project), Some(cwd)) = (project, reader.cwd()) {
                if !project.ids.contains(reader.session()) && !is_within(cwd, &project.folders) {
                    break;
                }
                is_outside = false;
            }
        }
        let plain_path = if is_compressed(path) { path.with_extension("") } else { path.to_owned() };
        let thread = reader.finish(&|ending| fs::read(plain_path.with_extension(ending)).ok())?;
        Some(Log { thread, bytes, is_outside })
    }

    fn read_again(&mut self, copied: &Fingerprints) {
        match Log::read(&self.thread.file, self.bytes, None, copied) {
            Some(log) => *self = log,
            // The file has gone since the first reading, whose runs would be incomplete or counted twice.
            None => self.thread.runs.clear(),
        }
    }
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(COMPRESSED))
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    if is_compressed(path) { Ok(Box::new(zstd::Decoder::new(file)?)) } else { Ok(Box::new(file)) }
}

/// A session may have been started through a link to the project.
fn is_within(folder: &Path, project_folders: &[PathBuf]) -> bool {
    let is_below = |folder: &Path| project_folders.iter().any(|project| folder.starts_with(project));
    is_below(folder) || dunce::canonicalize(folder).is_ok_and(|real| is_below(&real))
}

impl Coverage {
    /// Says what could not be read, such as `skipped 2 unreadable lines`, if there is any such thing.
    pub fn what_was_skipped(&self) -> Option<String> {
        let counts = [
            (self.unreadable_files, "unreadable file"),
            (self.unreadable_lines as usize, "unreadable line"),
            (self.unknown_records as usize, "unknown record"),
            (self.unreadable_ledger_lines, "ledger line"),
        ];
        let mut phrases = Vec::new();
        for (count, noun) in counts {
            if count > 0 {
                phrases.push(text::count(count, noun));
            }
        }
        if phrases.is_empty() {
            return None;
        }
        Some(format!("skipped {}", phrases.join(", ")))
    }
}
