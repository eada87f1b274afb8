//! Finds the lines around an offset in a text.

use std::ops::Range;

/// The text's byte order mark, which may be empty, and the rest.
pub fn split_bom(text: &str) -> (&str, &str) {
    let rest = text.trim_start_matches('\u{feff}');
    text.split_at(text.len() - rest.len())
}

/// The ending of the first line, which stands for the whole file's.
pub fn line_ending(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((first_line, _)) if first_line.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// The start of the line that `offset` is in.
pub fn line_start(text: &str, offset: usize) -> usize {
    match text[..offset].rfind('\n') {
        Some(newline) => newline + 1,
        None => 0,
    }
}

/// The start of the line after the one that `offset` is in.
pub fn next_line(text: &str, offset: usize) -> usize {
    match text[offset..].find('\n') {
        Some(distance) => offset + distance + 1,
        None => text.len(),
    }
}

/// The line before the one that starts at `start`.
pub fn line_before(text: &str, start: usize) -> Option<Range<usize>> {
    let above = text[..start].strip_suffix('\n')?;
    Some(line_start(text, above.len())..start)
}

pub fn is_blank_line(text: &str, line: &Range<usize>) -> bool {
    text[line.clone()].trim().is_empty()
}

/// Whole lines, with the blank line that sets them off from the text above. At the top of the text it
/// is the blank line below them.
pub fn with_separator(text: &str, lines: Range<usize>) -> Range<usize> {
    if let Some(above) = line_before(text, lines.start) {
        return if is_blank_line(text, &above) { above.start..lines.end } else { lines };
    }
    let below = lines.end..next_line(text, lines.end);
    if is_blank_line(text, &below) { lines.start..below.end } else { lines }
}
