//! What a child is given as it starts: the goal's contract, and for a judge the changes.

use std::time::Duration;

use glob::{MatchOptions, Pattern};
use similar::TextDiff;

use super::workplace::Workplace;
use crate::base::text;
use crate::format::quote;
use crate::routing::{Brief, words};
use crate::system::changes::{Change, Content};

/// Hosts cut what a hook gives an agent at about 10,000 characters. What does not fit goes into a file.
const MAX_BYTES: usize = 9000;

/// What the sentences around the two long texts may take of that.
const ROOM_FOR_SENTENCES: usize = 2000;

/// After this long, a file's diff is still right but may be longer than it need be.
const TIME_FOR_A_FILE: Duration = Duration::from_millis(20);

/// `None` if there is nothing to give. `child` sets the names of its files apart.
pub fn in_words(workplace: &Workplace<'_>, brief: &Brief, child: &str) -> Option<String> {
    let terms = &brief.terms;
    let mut room = MAX_BYTES - ROOM_FOR_SENTENCES;
    // A text that is too long comes as a file. If that cannot be written, a cut text is better than none.
    let mut hand_over = |what: &str, name: &str, text: &str, language: &str| {
        if text.len() > room && workplace.folder.write(name, text.as_bytes()).is_ok() {
            let path = workplace.folder.path_of(name);
            let size = text::count(text.lines().count(), "line");
            return format!(
                "{what} is in the file {} ({size}). Read all of it first.",
                quote::code(&path.to_string_lossy())
            );
        }
        room = room.saturating_sub(text.len());
        format!("{what}:\n\n{}", fenced(text, language))
    };

    let mut parts = Vec::from_iter(brief.routing.clone());
    if let Some(contract) = &terms.contract {
        parts.push(hand_over(
            "The contract of this goal",
            &format!("contract-{child}.md"),
            &contract.text,
            "",
        ));
    }
    if !terms.surface.is_empty() {
        parts.push(format!("Only these files may change: {}.", words::named(&terms.surface)));
    }
    if brief.judges
        && let Some((changes, baseline)) = workplace.changes(&terms.ignored)
    {
        let since = if baseline.is_exact { "since the goal began" } else { "since the last commit" };
        if changes.is_empty() {
            parts.push(format!("No file has changed {since}."));
        } else {
            let what = format!("The diff of the {} changed {since}", text::count(changes.len(), "file"));
            parts.push(hand_over(&what, &format!("changes-{child}.diff"), &diff(&changes), "diff"));
            if !baseline.is_exact {
                parts.push("Some of those changes may be older than this goal.".to_owned());
            }
        }
        let outside = outside_surface(&changes, &terms.surface);
        if !outside.is_empty() {
            parts.push(words::outside_surface(&outside));
        }
    }
    if parts.is_empty() { None } else { Some(parts.join("\n\n")) }
}

pub(super) fn outside_surface(changes: &[Change], surface: &[String]) -> Vec<String> {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let patterns: Vec<_> = surface.iter().filter_map(|glob| Pattern::new(glob).ok()).collect();
    let mut outside = Vec::new();
    for Change { path, .. } in changes.iter().filter(|_| !surface.is_empty()) {
        // A glob for a folder stands for all that is in it. A name such as `[id].ts` is also taken as it is.
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let is_allowed = |name: &str| {
            surface.iter().any(|glob| glob == name)
                || patterns.iter().any(|pattern| pattern.matches_with(name, options))
        };
        if !folders.chain([path.as_str()]).any(is_allowed) {
            outside.push(path.clone());
        }
    }
    outside
}

fn diff(changes: &[Change]) -> String {
    let mut out = String::new();
    for Change { path, before, after } in changes {
        let name = quote::visible(path);
        let (Some(old), Some(new)) = (text_of(before), text_of(after)) else {
            let what = if *after == Content::Absent { "was deleted" } else { "has changed" };
            out += &format!("{name} {what}, and is not shown: it is no text, or too large\n");
            continue;
        };
        let old_name = if *before == Content::Absent { "/dev/null".to_owned() } else { format!("a/{name}") };
        let new_name = if *after == Content::Absent { "/dev/null".to_owned() } else { format!("b/{name}") };
        out += &format!("--- {old_name}\n+++ {new_name}\n");
        // Git may store other line endings than the work tree has.
        let (old, new) = (text::lf(old), text::lf(new));
        if old == new && !new.is_empty() {
            out += "Only the line endings differ.\n";
        }
        out += &TextDiff::configure()
            .timeout(TIME_FOR_A_FILE)
            .diff_lines(&*old, &*new)
            .unified_diff()
            .to_string();
    }
    out
}

fn text_of(content: &Content) -> Option<&str> {
    match content {
        Content::Absent => Some(""),
        Content::Bytes(bytes) => str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')),
        Content::Unread(_) => None,
    }
}

/// The fence is longer than any run of backticks in the text.
fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches(['\r', '\n']))
}
