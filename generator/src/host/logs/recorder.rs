//! Builds a [`Thread`] from what a host's reader finds.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::path::{Component, Path};

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Agent, Run, Skip, Thread, Tokens, Usage, line};

pub type Keys = HashSet<u64, BuildHasherDefault<Hashed>>;
pub type ByKey<T> = HashMap<u64, T, BuildHasherDefault<Hashed>>;

/// The default hasher is several times slower.
#[derive(Default)]
pub struct Hashed(u64);

impl Hasher for Hashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub struct Recorder<'a> {
    pub thread: Thread,
    /// What another file has the original of.
    copied: &'a Keys,
    seen: Keys,
    now: Timestamp,
}

/// One hash for several ids.
pub fn key(parts: &[&str]) -> u64 {
    parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed))
}

/// The same hash for each way to write a path.
pub fn path_key(cwd: &str, path: &str) -> u64 {
    let full = Path::new(cwd).join(path);
    let mut parts = Vec::new();
    for part in full.components() {
        match part {
            Component::ParentDir => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_os_str().as_encoded_bytes(), seed))
}

impl<'a> Recorder<'a> {
    pub fn new(file: &Path, copied: &'a Keys) -> Recorder<'a> {
        let stem = line::name(&file.file_stem().unwrap_or_default().to_string_lossy());
        let thread = Thread { file: file.to_owned(), id: stem.clone(), session: stem, ..Thread::default() };
        Recorder { thread, copied, seen: Keys::default(), now: Timestamp::default() }
    }

    /// Sets the time of what follows.
    pub fn at(&mut self, timestamp: Option<&str>) -> Result<(), Skip> {
        self.now = timestamp.and_then(|text| text.parse().ok()).ok_or(Skip::Unreadable)?;
        Ok(())
    }

    /// Whether this is the first time that the file has the key.
    pub fn is_new(&mut self, key: u64) -> bool {
        self.seen.insert(key)
    }

    /// Whether the key is this file's to count, and not a copy of another's.
    pub fn claim(&mut self, key: u64) -> bool {
        if self.thread.keys.last() != Some(&key) {
            self.thread.keys.push(key);
        }
        !self.copied.contains(&key)
    }

    pub fn begin_run(&mut self) {
        let (start, end) = (self.now, self.now);
        self.thread.runs.push(Run { start, end, reads: Some(Vec::new()), ..Run::default() });
    }

    /// The run under way. A log that has lost its start still gets one.
    pub fn run(&mut self) -> &mut Run {
        if self.thread.runs.is_empty() {
            self.begin_run();
        }
        let run = self.thread.runs.last_mut().expect("one was just added");
        run.end = self.now;
        run
    }

    /// Notes a reply of a model, with its tokens if the log has them.
    pub fn reply(&mut self, model: Option<&str>, effort: Option<&str>, tokens: Option<Tokens>) {
        let usage = &mut self.run().usage;
        let same = |own: &Usage| own.model.as_deref() == model && own.effort.as_deref() == effort;
        let index = usage.iter().position(same).unwrap_or_else(|| {
            usage.push(Usage {
                model: model.map(str::to_owned),
                effort: effort.map(str::to_owned),
                tokens: None,
            });
            usage.len() - 1
        });
        if let Some(tokens) = tokens {
            *usage[index].tokens.get_or_insert_default() += tokens;
        }
    }

    pub fn finish(mut self) -> Thread {
        // A prompt that no model answered, such as a slash command, is not a run.
        if self.thread.agent == Agent::Main {
            self.thread.runs.retain(|run| !run.usage.is_empty());
        }
        for run in &mut self.thread.runs {
            if run.usage.is_empty() {
                run.usage.push(Usage::default());
            }
            for text in run.usage.iter_mut().flat_map(|usage| [&mut usage.model, &mut usage.effort]).flatten()
            {
                *text = line::name(text);
            }
            run.usage.shrink_to_fit();
        }
        self.thread.runs.shrink_to_fit();
        self.thread.keys.shrink_to_fit();
        self.thread
    }
}
