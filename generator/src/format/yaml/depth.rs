//! Refuses brackets that are nested too deeply, before the YAML crate sees them. That crate's time
//! grows with the square of the depth, and it applies its own limit only after scanning everything.

use saphyr_parser::{Event, Parser};

/// The deepest nesting of lists and maps that the YAML crate reads.
pub const MAX_DEPTH: usize = 128;

/// The offset at which `text` is nested past [`MAX_DEPTH`], if it is.
pub fn too_deep_at(text: &str) -> Option<usize> {
    if !may_be_too_deep(text) {
        return None;
    }
    let mut depth = 0;
    for event in Parser::new_from_str(text) {
        match event {
            Ok((Event::MappingStart(..) | Event::SequenceStart(..), span)) => {
                depth += 1;
                if depth > MAX_DEPTH {
                    return Some(byte_offset(text, span.start.index()));
                }
            }
            Ok((Event::MappingEnd | Event::SequenceEnd, _)) => depth -= 1,
            Ok(_) => {}
            // This parser looks ahead, and may meet its own limit before it reports any bracket.
            Err(error) if error.info().contains("recursion limit") => {
                return Some(byte_offset(text, error.marker().index()));
            }
            // The YAML crate reports any other fault, in its own words.
            Err(_) => return None,
        }
    }
    None
}

/// The parser counts characters, and a place counts bytes.
fn byte_offset(text: &str, character_index: usize) -> usize {
    match text.char_indices().nth(character_index) {
        Some((offset, _)) => offset,
        None => 0,
    }
}

/// A quick count of open brackets, which spares nearly every file a second parse. It errs only towards
/// "too deep".
fn may_be_too_deep(text: &str) -> bool {
    /// Below this depth the YAML crate is quick enough to be left to its own limit.
    const SLOW_DEPTH: usize = 1024;
    if memchr::memchr2_iter(b'[', b'{', text.as_bytes()).count() < SLOW_DEPTH {
        return false;
    }
    // The open brackets that a closing one is sure to close.
    let mut closable: usize = 0;
    // Those since which a quote, a comment or a tag may have begun. A closing bracket could then be
    // mere text, so these count as open for good.
    let mut doubtful = 0;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' if closable + doubtful == SLOW_DEPTH => return true,
            b'[' | b'{' => closable += 1,
            b']' | b'}' => closable = closable.saturating_sub(1),
            b'"' | b'\'' | b'#' | b'!' => {
                doubtful += closable;
                closable = 0;
            }
            _ => {}
        }
    }
    false
}
