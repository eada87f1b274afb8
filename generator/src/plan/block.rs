//! A block in a file of the user's.

use super::lock::{Hash, Record, Unit};
use super::{Disk, Draft, Drift, Finding, Part, judge, judge_unwanted, or_merged};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::splice::block::{Broken, Markers};
use crate::format::{Format, document};
use crate::render::output::{Block, Desired, Key, Output, Want};

/// A block with the size that its host has been told to read, by the policy or else by the user.
pub(super) fn resized(output: Option<&Output>, desired: &Desired, disk: &dyn Disk) -> Option<Output> {
    let Some(Output::Block(block @ Block { within: Some(_), within_key: Some((file, key)), .. })) = output
    else {
        return None;
    };
    let size = match desired.get(file).and_then(|output| output.keys().iter().find(|own| own.path == *key)) {
        Some(Key { want: Want::Value(size), .. }) => size.as_u64(),
        _ => {
            // The file's own step reports it if it cannot be read.
            let text = String::from_utf8(disk.read(file).ok()??.bytes).ok()?;
            document::get(&document::parse(Format::of(file.as_str()), &text).ok()?.keys, key)?.as_u64()
        }
    };
    Some(Output::Block(Block { within: Some(size?.try_into().ok()?), ..block.clone() }))
}

pub(super) fn plan(draft: &mut Draft<'_>, wanted: &Block) -> Result<()> {
    let (path, text) = (draft.path, draft.text()?);
    let (markers, hash) = (Markers::of(path.as_str()), Hash::of(wanted.text.as_bytes()));
    let span = markers.find(&text).map_err(|broken| refuse(path, broken))?;
    let old = span.as_ref().map(|span| text::lf(&text[span.inner.clone()]).into_owned());
    let placed = markers.put(&text, &wanted.text, wanted.within).map_err(|broken| refuse(path, broken))?;
    let cut_off =
        span.zip(wanted.within).is_some_and(|(span, limit)| span.outer.end > limit) && placed != text;
    let drift = judge(hash, old.as_ref().map(|old| Hash::of(old.as_bytes())), &draft.records_of(Unit::Block));
    if let Some(limit) = wanted.within.filter(|&limit| placed.len() > limit) {
        let unread = text::count(placed.len() - limit, "byte");
        let warning = Diagnostic::warning(
            Code::TextCutOff,
            format!(
                "the host reads only {limit} bytes of {path}, so its last {unread} never reach the model"
            ),
        );
        draft
            .warnings
            .push(warning.help("shorten the file, or move parts of it into files that it points to"));
    }
    draft.new_records.push(Record::new(Unit::Block, hash));
    if let Some(drift) = drift.or(cut_off.then_some(Drift::Stale)) {
        let old = old.unwrap_or_default();
        draft.set_text(placed, false);
        draft.findings.push(Finding {
            drift: or_merged(drift, old.as_bytes()),
            part: Part::Block { old, new: wanted.text.clone() },
        });
    }
    Ok(())
}

pub(super) fn release(draft: &mut Draft<'_>) -> Result<()> {
    let (path, text) = (draft.path, draft.text()?);
    let markers = Markers::of(path.as_str());
    let Some(old) = markers.body(&text).map_err(|broken| refuse(path, broken))? else { return Ok(()) };
    let drift = judge_unwanted(Hash::of(old.as_bytes()), &draft.records_of(Unit::Block));
    if drift == Drift::Orphaned {
        let rest = markers.remove(&text).map_err(|broken| refuse(path, broken))?;
        let blank = rest.is_empty();
        draft.set_text(rest, blank);
    }
    draft.findings.push(Finding { drift, part: Part::Block { old, new: String::new() } });
    Ok(())
}

pub(super) fn refuse(path: &RelPath, broken: Broken) -> Diagnostic {
    Diagnostic::error(Code::BadMarkers, format!("{path}:{}: {}", broken.line, broken.problem)).help(
        "leave one `rolecast:begin` line and one `rolecast:end` line after it, or remove the block whole",
    )
}
