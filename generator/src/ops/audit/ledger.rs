//! Finds the ledgers of the sessions that were read, and takes the last line of each goal from them.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::hosts::drivers_with_logs;
use crate::base::path::STATE;
use crate::host::logs::Thread;
use crate::ops::goal::ledger_folder;
use crate::routing::ledger::{GoalRecord, LEDGER_VERSION};
use crate::system::sessions::LEDGER_FILE;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The goals of the ledgers that have been read so far.
#[derive(Default)]
pub struct Ledgers {
    /// They are keyed by their start and their session.
    goals: BTreeMap<(Timestamp, String), GoalRecord>,
    /// The folders that have been looked into.
    folders: HashSet<PathBuf>,
    /// The real paths of the ledgers.
    files: HashSet<PathBuf>,
    pub unreadable_files: usize,
    pub unreadable_lines: usize,
}

impl Ledgers {
    /// Reads the ledger of the project in `top`, if it has one.
    pub fn read_project(&mut self, top: &Path) {
        if !self.folders.insert(top.to_owned()) {
            return;
        }
        let Ok(file) = dunce::canonicalize(ledger_folder(top).join(STATE).join(LEDGER_FILE)) else { return };
        if !file.is_file() || !self.files.insert(file.clone()) {
            return;
        }
        match fs::read(file) {
            Ok(bytes) => self.add(&bytes),
            Err(_) => self.unreadable_files += 1,
        }
    }

    /// Takes the content of one ledger.
    pub fn add(&mut self, bytes: &[u8]) {
        for line in bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).split(|&byte| byte == b'\n') {
            if line.trim_ascii().is_empty() {
                continue;
            }
            match parse(line) {
                Some(record) => {
                    self.goals.insert((record.started, record.session.clone()), record);
                }
                None => self.unreadable_lines += 1,
            }
        }
    }

    /// Reads the ledgers that these threads may have written to. A session's project is at or above the
    /// folder in which it began.
    pub fn read_above(&mut self, threads: &[Thread]) {
        let starts: HashSet<&Path> = threads.iter().filter_map(|thread| thread.cwd.as_deref()).collect();
        for start in starts.into_iter().filter(|start| start.is_absolute()) {
            for folder in start.ancestors() {
                self.read_project(folder);
            }
        }
    }

    /// The ids of the sessions that have a goal.
    pub fn sessions(&self) -> HashSet<String> {
        self.goals.values().map(|record| record.session.clone()).collect()
    }

    /// The goals, oldest first.
    pub fn into_records(self) -> Vec<GoalRecord> {
        self.goals.into_values().collect()
    }
}

fn parse(line: &[u8]) -> Option<GoalRecord> {
    let value: serde_json::Value = serde_json::from_slice(line).ok()?;
    // No name that the guard writes has a control character, and a terminal would obey one.
    if has_control_character(&value) {
        return None;
    }
    let record: GoalRecord = serde_json::from_value(value).ok()?;
    let most_runs = u64::from(u32::MAX);
    let is_sound = record.result.reviews <= most_runs && record.result.revisions <= most_runs;
    // A later release may follow goals on a host that this one cannot report on.
    let has_known_host = drivers_with_logs().any(|driver| driver.name == record.host);
    if record.version == LEDGER_VERSION && is_sound && has_known_host { Some(record) } else { None }
}

fn has_control_character(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::String(text) => text.contains(char::is_control),
        serde_json::Value::Array(items) => items.iter().any(has_control_character),
        serde_json::Value::Object(members) => members.values().any(has_control_character),
        _ => false,
    }
}
