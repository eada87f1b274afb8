//! Unified diffs, for display only: drift is decided by comparing content.

use std::time::Duration;

use similar::{Algorithm, TextDiff};

use crate::base::text;

const MAX_LINES: usize = 100;

/// The hunks from `old` to `new` under a header, cut off after [`MAX_LINES`].
pub fn unified(path: &str, old: &str, new: &str) -> String {
    let old = text::lf(old);
    let new = text::lf(new);
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Histogram)
        .timeout(Duration::from_secs(1))
        .diff_lines(&*old, &*new);
    let whole =
        diff.unified_diff().context_radius(2).header(&format!("a/{path}"), &format!("b/{path}")).to_string();
    let mut shown: String = whole.split_inclusive('\n').take(MAX_LINES).collect();
    if shown.len() < whole.len() {
        shown += &format!("... and {}\n", text::count(whole[shown.len()..].lines().count(), "more line"));
    }
    shown
}

/// The first line of `old`, counted from 1, at which the two differ.
pub fn first_change(old: &str, new: &str) -> usize {
    old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count() + 1
}
