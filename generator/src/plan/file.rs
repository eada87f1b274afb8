//! A file that Rolecast owns whole.

use super::{Draft, Drift, Finding, Part, judge, judge_unwanted, or_merged};
use crate::lock::{Hash, Record, Unit};
use crate::output::WholeFile;
use crate::source::File;

pub(super) fn plan(draft: &mut Draft<'_>, wanted: &WholeFile) {
    let hash = Hash::of(&wanted.bytes);
    let (current, records) = (draft.current(), draft.records_of(Unit::File));
    let actual = current.map(|file| if *file.bytes == *wanted.bytes { hash } else { Hash::of(&file.bytes) });
    let executable = wanted.executable.or(current.map(|file| file.executable)).unwrap_or(false);
    let linked = current.is_some_and(|file| file.linked);
    let drift = match (judge(hash, actual, &records), current) {
        _ if linked && wanted.no_link => Drift::Linked,
        (Some(drift), current) => or_merged(drift, current.map_or(&[], |file| &file.bytes)),
        (None, Some(file)) if file.executable != executable => Drift::Stale,
        (None, _) => return draft.new_records.push(Record::new(Unit::File, hash)),
    };
    draft.new_records.push(Record::new(Unit::File, hash));
    draft.changed =
        Some(Some(File { bytes: wanted.bytes.to_vec(), executable, linked: linked && !wanted.no_link }));
    draft.findings.push(Finding { drift, part: Part::File });
}

pub(super) fn release(draft: &mut Draft<'_>) {
    let Some(file) = draft.current() else { return };
    let drift = judge_unwanted(Hash::of(&file.bytes), &draft.records_of(Unit::File));
    if drift == Drift::Orphaned {
        draft.changed = Some(None);
    }
    draft.findings.push(Finding { drift, part: Part::File });
}
