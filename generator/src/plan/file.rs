//! A file that Rolecast owns whole.

use super::draft::{Change, Draft, judge, judge_unwanted, or_merged};
use super::lock::{Hash, Record, Unit};
use super::recognise::bears_mark;
use super::{Drift, Finding, Part};
use crate::base::inputs::File;
use crate::render::output::WholeFile;

pub(super) fn plan(draft: &mut Draft<'_>, wanted: &WholeFile) {
    let hash = Hash::of(&wanted.bytes);
    let records = draft.records_of(Unit::File);
    let mut record = Record::new(Unit::File, hash);
    let mut new =
        File { bytes: Vec::new(), executable: wanted.executable.unwrap_or(false), ..File::default() };

    let mut drift = Some(Drift::Missing);
    let mut holds_users_bytes = false;
    if let Some(current) = draft.current() {
        let actual = if *current.bytes == *wanted.bytes { hash } else { Hash::of(&current.bytes) };
        drift = judge(hash, Some(actual), &records).map(|drift| or_merged(drift, &current.bytes));
        new.executable = wanted.executable.unwrap_or(current.executable);
        new.linked = current.linked && !wanted.no_link;
        new.read_only = current.read_only;

        let is_unrecorded_twin = records.is_empty() && drift.is_none();
        let was_found = is_unrecorded_twin || records.iter().any(|record| record.found);
        let was_there = was_found || records.iter().any(|record| record.predates);
        let may_be_users = was_there && (wanted.is_copy || !bears_mark(draft.path, &current.bytes));
        holds_users_bytes = may_be_users && was_found;
        record.predates = may_be_users;

        if current.linked && wanted.no_link {
            drift = Some(Drift::Linked);
        } else if drift.is_none() && differs_in_form(draft.path.as_str(), current, &new, wanted) {
            drift = Some(Drift::Stale);
        }
    }

    record.found = holds_users_bytes && drift.is_none();
    draft.new_records.push(record);
    if let Some(drift) = drift {
        draft.in_doubt |= holds_users_bytes;
        draft.change = Change::Write(File { bytes: wanted.bytes.to_vec(), ..new });
        draft.findings.push(Finding { drift, part: Part::File });
    }
}

/// Whether a file with the right hash still has to change. The hash overlooks line endings, which
/// is right for prose, but a script with the wrong ones does not run.
fn differs_in_form(path: &str, current: &File, new: &File, wanted: &WholeFile) -> bool {
    let is_prose = path.ends_with(".md") || path.ends_with(".txt");
    let needs_exact_bytes = wanted.is_copy && !is_prose;
    current.executable != new.executable || needs_exact_bytes && *current.bytes != *wanted.bytes
}

pub(super) fn release(draft: &mut Draft<'_>) {
    let Some(file) = draft.current() else { return };
    let is_marked = bears_mark(draft.path, &file.bytes);
    let records = draft.records_of(Unit::File);
    let mut drift = judge_unwanted(Hash::of(&file.bytes), &records);
    if drift == Drift::Orphaned && !is_marked && draft.predates() {
        drift = Drift::Spared;
    }
    if drift == Drift::Orphaned {
        // A lock is no proof that Rolecast made a file with no mark, and its original may be gone.
        draft.in_doubt |= !is_marked || draft.predates();
        draft.change = Change::Delete;
    }
    draft.findings.push(Finding { drift, part: Part::File });
}
