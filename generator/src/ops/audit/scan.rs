//! Finds the logs and streams them, on all cores. The only part of the audit that touches the disk,
//! and it only reads.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use walkdir::WalkDir;

use crate::host::logs::{Agent, Keys, Reader, Thread};

/// Small enough to stay in a core's cache between the read and the search for line ends.
const BUFFER: usize = 128 << 10;

/// A longer line is skipped, so that a damaged file cannot fill the memory.
const MAX_LINE: usize = 32 << 20;

/// How much of the logs the report rests on.
#[derive(Default, Serialize)]
pub struct Coverage {
    pub files: usize,
    pub bytes: u64,
    /// Logs that were left out as another project's.
    pub other_projects: usize,
    /// Those that cannot be opened, are compressed, or are no host's log.
    pub unreadable_files: usize,
    pub unreadable_lines: u64,
    pub unknown_records: u64,
}

pub struct Logs {
    /// With their sizes.
    files: Vec<(PathBuf, u64)>,
    unreadable: usize,
}

struct Log {
    thread: Thread,
    bytes: u64,
    /// It was started outside the project, and so read no further.
    outside: bool,
}

impl Logs {
    pub fn find(folders: &[PathBuf]) -> Logs {
        let mut logs = Logs { files: Vec::new(), unreadable: 0 };
        for entry in folders.iter().flat_map(|folder| WalkDir::new(folder).follow_links(true)) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    let name = entry.file_name().to_string_lossy().to_lowercase();
                    if name.ends_with(".jsonl") {
                        let bytes = entry.metadata().map_or(0, |metadata| metadata.len());
                        logs.files.push((entry.into_path(), bytes));
                    } else if name.contains(".jsonl.") {
                        logs.unreadable += 1;
                    }
                }
                Ok(_) => {}
                Err(error) => logs.unreadable += usize::from(error.loop_ancestor().is_none()),
            }
        }
        // The largest first, so that no core is left alone with one at the end.
        logs.files.sort_unstable_by(|a, b| (b.1, a.0.as_os_str()).cmp(&(a.1, b.0.as_os_str())));
        logs.files.dedup();
        logs
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|(_, bytes)| bytes).sum()
    }

    /// The threads of the sessions that were started in `project`, or of all. `progress` is told the
    /// size of each file that is done.
    pub fn read(&self, project: Option<&Path>, progress: impl Fn(u64) + Sync) -> (Vec<Thread>, Coverage) {
        let nothing = Keys::default();
        let first = |(file, bytes): &(PathBuf, u64)| {
            let log = read(file, *bytes, project, &nothing);
            progress(*bytes);
            log
        };
        let mut logs: Vec<_> = self.files.iter().par_bridge().filter_map(first).collect();
        let unreadable_files = self.unreadable + self.files.len() - logs.len();

        // A child belongs to its session's project, wherever it was started.
        let ours: HashSet<_> =
            logs.iter().filter(|log| !log.outside).map(|log| log.thread.session.clone()).collect();
        let found = logs.len();
        logs.retain(|log| !log.outside || ours.contains(&log.thread.session));
        logs.par_iter_mut().filter(|log| log.outside).for_each(|log| log.read_again(&nothing));

        let copies = copies(&mut logs);
        logs.par_iter_mut()
            .zip(copies)
            .filter(|(_, copied)| !copied.is_empty())
            .for_each(|(log, copied)| log.read_again(&copied));

        let coverage = Coverage {
            files: logs.len(),
            bytes: logs.iter().map(|log| log.bytes).sum(),
            other_projects: found - logs.len(),
            unreadable_files,
            unreadable_lines: logs.iter().map(|log| log.thread.unreadable_lines).sum(),
            unknown_records: logs.iter().map(|log| log.thread.unknown_records).sum(),
        };
        (logs.into_iter().map(|log| log.thread).collect(), coverage)
    }
}

/// Puts originals before their copies, and gives for each log the keys that an earlier one has.
fn copies(logs: &mut [Log]) -> Vec<Keys> {
    let start = |log: &Log| log.thread.runs.first().map(|run| run.start);
    let is_child = |log: &Log| log.thread.agent != Agent::Main;
    // A forked session has its original's prompts but not the children, and the two should stay together.
    let mut first_child = HashMap::new();
    for log in logs.iter().filter(|log| is_child(log)) {
        let time = first_child.entry(log.thread.session.clone()).or_insert(start(log));
        *time = start(log).min(*time);
    }
    logs.sort_by_cached_key(|log| {
        let child = first_child.get(&log.thread.session).copied();
        (
            is_child(log),
            child.is_none(),
            child,
            start(log),
            Reverse(log.bytes),
            log.thread.file.as_os_str().to_owned(),
        )
    });
    let mut seen = Keys::default();
    seen.reserve(logs.iter().map(|log| log.thread.keys.len()).sum());
    let copied = |log: &mut Log| {
        let mut keys = std::mem::take(&mut log.thread.keys);
        keys.sort_unstable();
        keys.dedup();
        keys.into_iter().filter(|&key| !seen.insert(key)).collect()
    };
    logs.iter_mut().map(copied).collect()
}

impl Log {
    fn read_again(&mut self, copied: &Keys) {
        match read(&self.thread.file, self.bytes, None, copied) {
            Some(log) => *self = log,
            None => self.thread.runs.clear(),
        }
    }
}

fn read(file: &Path, bytes: u64, project: Option<&Path>, copied: &Keys) -> Option<Log> {
    let (mut reader, mut unchecked, mut outside) = (Reader::new(file, copied), project, false);
    let take = |line: Option<&[u8]>| {
        match line {
            Some(line) => reader.line(line),
            None => reader.skip_line(),
        }
        if let Some((project, cwd)) = unchecked.zip(reader.cwd()) {
            outside = !cwd.starts_with(project)
                && !dunce::canonicalize(cwd).is_ok_and(|cwd| cwd.starts_with(project));
            unchecked = None;
        }
        !outside
    };
    File::open(file).and_then(|file| lines(file, take)).ok()?;
    let thread = reader.finish(|ending| fs::read(file.with_extension(ending)).ok())?;
    Some(Log { thread, bytes, outside: outside || unchecked.is_some() })
}

/// Hands over each line, or `None` for one that is too long, for as long as `take` returns true.
/// Only a line that lies across two reads is copied.
fn lines(file: File, mut take: impl FnMut(Option<&[u8]>) -> bool) -> io::Result<()> {
    let (mut file, mut carried) = (BufReader::with_capacity(BUFFER, file), Vec::new());
    let carry = |carried: &mut Vec<u8>, piece: &[u8]| {
        carried.extend_from_slice(&piece[..piece.len().min(MAX_LINE - carried.len())])
    };
    loop {
        let (chunk, mut start) = (file.fill_buf()?, 0);
        let last_line_end = chunk.is_empty().then_some(0);
        for end in memchr::memchr_iter(b'\n', chunk).chain(last_line_end) {
            let mut line = &chunk[start..end];
            if !carried.is_empty() {
                carry(&mut carried, line);
                line = &carried;
            }
            if !take((line.len() < MAX_LINE).then_some(line)) || chunk.is_empty() {
                return Ok(());
            }
            carried.clear();
            start = end + 1;
        }
        carry(&mut carried, &chunk[start..]);
        let length = chunk.len();
        file.consume(length);
    }
}
