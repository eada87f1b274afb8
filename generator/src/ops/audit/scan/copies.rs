//! Finds what one log repeats of another, as a fork or a backup does, so that it is counted once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::OsString;

use jiff::Timestamp;

use super::Log;
use crate::host::logs::fingerprint::Fingerprints;

/// Where a log stands in the order in which originals come before their copies. The fields are compared
/// from the first on.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Precedence {
    is_child: bool,
    /// A forked session has its original's prompts but not its children. The prompts should stay with
    /// the children that they started, so the session with the earliest child comes first.
    session_has_no_child: bool,
    first_child_start: Option<Timestamp>,
    start: Option<Timestamp>,
    /// A copy may have been cut short, so the larger file comes first.
    bytes: Reverse<u64>,
    file: OsString,
}

/// Puts originals before their copies.
pub fn sort_originals_first(logs: &mut [Log]) {
    let mut first_child_starts: HashMap<String, Option<Timestamp>> = HashMap::new();
    for log in logs.iter() {
        if !log.thread.is_main() {
            let earliest = first_child_starts.entry(log.thread.session.clone()).or_insert(start(log));
            *earliest = start(log).min(*earliest);
        }
    }
    logs.sort_by_cached_key(|log| {
        let first_child_start = first_child_starts.get(&log.thread.session).copied();
        Precedence {
            is_child: !log.thread.is_main(),
            session_has_no_child: first_child_start.is_none(),
            first_child_start: first_child_start.flatten(),
            start: start(log),
            bytes: Reverse(log.bytes),
            file: log.thread.file.as_os_str().to_owned(),
        }
    });
}

fn start(log: &Log) -> Option<Timestamp> {
    log.thread.runs.first().map(|run| run.start)
}

/// For each log, the fingerprints that an earlier log has too. It takes the fingerprints out of the
/// threads, which have no more use for them.
pub fn take_copied(logs: &mut [Log]) -> Vec<Fingerprints> {
    let mut seen = Fingerprints::default();
    seen.reserve(logs.iter().map(|log| log.thread.fingerprints.len()).sum());
    let mut copied_by_log = Vec::new();
    for log in logs {
        // What a log repeats of itself is no copy of another.
        let mut fingerprints = std::mem::take(&mut log.thread.fingerprints);
        fingerprints.sort_unstable();
        fingerprints.dedup();

        let mut copied = Fingerprints::default();
        for fingerprint in fingerprints {
            if !seen.insert(fingerprint) {
                copied.insert(fingerprint);
            }
        }
        copied_by_log.push(copied);
    }
    copied_by_log
}
