//! A block in a file of the user's.

use super::draft::{Draft, judge, judge_unwanted, or_merged};
use super::lock::{Hash, Record, Unit};
use super::{Disk, Drift, Finding, Part};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::key_path::KeyPath;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::splice::block::{Broken, Markers};
use crate::format::{Format, document};
use crate::render::output::{Block, Desired, Output, Want};

/// A block with the size that its host has been told to read, by the policy or else by the user.
pub(super) fn resized(output: Option<&Output>, desired: &Desired, disk: &dyn Disk) -> Option<Output> {
    let Output::Block(block) = output? else { return None };
    let (Some(_), Some((file, key))) = (block.within, &block.within_key) else { return None };
    let size = usize::try_from(size_setting(file, key, desired, disk)?).ok()?;
    Some(Output::Block(Block { within: Some(size), ..block.clone() }))
}

fn size_setting(file: &RelPath, path: &KeyPath, desired: &Desired, disk: &dyn Disk) -> Option<u64> {
    if let Some(output) = desired.get(file)
        && let Some(key) = output.keys().iter().find(|key| key.path == *path)
        && let Want::Value(size) = &key.want
    {
        return size.as_u64();
    }
    // If the file cannot be read, its own step reports that.
    let text = String::from_utf8(disk.read(file).ok()??.bytes).ok()?;
    let settings = document::parse(Format::of(file.as_str()), &text).ok()?;
    document::get(&settings.keys, path)?.as_u64()
}

pub(super) fn plan(draft: &mut Draft<'_>, wanted: &Block) -> Result<()> {
    let path = draft.path;
    let text = draft.text()?;
    let markers = Markers::of(path.as_str());
    let span = markers.find(&text).map_err(|broken| refuse(path, broken))?;
    let new_text = markers.put(&text, &wanted.text, wanted.within).map_err(|broken| refuse(path, broken))?;

    let hash = Hash::of(wanted.text.as_bytes());
    let old = span.as_ref().map(|span| text::lf(&text[span.inner.clone()]).into_owned());
    let old_hash = old.as_ref().map(|old| Hash::of(old.as_bytes()));
    let mut drift = judge(hash, old_hash, &draft.records_of(Unit::Block));
    if let Some(limit) = wanted.within {
        // The right text is of no use where the host does not read it, so it is moved up.
        if drift.is_none() && new_text != text && span.is_some_and(|span| span.outer.end > limit) {
            drift = Some(Drift::Stale);
        }
        if new_text.len() > limit {
            draft.warnings.push(cut_off_warning(path, limit, new_text.len()));
        }
    }

    draft.new_records.push(Record::new(Unit::Block, hash));
    if let Some(drift) = drift {
        let old = old.unwrap_or_default();
        let drift = or_merged(drift, old.as_bytes());
        draft.set_text(new_text);
        draft.findings.push(Finding { drift, part: Part::Block { old, new: wanted.text.clone() } });
    }
    Ok(())
}

fn cut_off_warning(path: &RelPath, limit: usize, size: usize) -> Diagnostic {
    let unread = text::count(size - limit, "byte");
    let message =
        format!("the host reads only {limit} bytes of {path}, so its last {unread} never reach the model");
    let help = "shorten the file, or move parts of it into files that it points to";
    Diagnostic::warning(Code::TextCutOff, message).help(help)
}

pub(super) fn release(draft: &mut Draft<'_>) -> Result<()> {
    let path = draft.path;
    let text = draft.text()?;
    let markers = Markers::of(path.as_str());
    let Some(old) = markers.body(&text).map_err(|broken| refuse(path, broken))? else { return Ok(()) };
    let drift = judge_unwanted(Hash::of(old.as_bytes()), &draft.records_of(Unit::Block));
    if drift == Drift::Orphaned {
        let rest = markers.remove(&text).map_err(|broken| refuse(path, broken))?;
        let is_empty = rest.is_empty();
        draft.set_text(rest);
        if is_empty {
            draft.delete_unless_users();
        }
    }
    draft.findings.push(Finding { drift, part: Part::Block { old, new: String::new() } });
    Ok(())
}

pub(super) fn refuse(path: &RelPath, broken: Broken) -> Diagnostic {
    Diagnostic::error(Code::BadMarkers, format!("{path}:{}: {}", broken.line, broken.problem)).help(
        "leave one `rolecast:begin` line and one `rolecast:end` line after it, or remove the block whole",
    )
}
