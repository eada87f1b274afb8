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
    let offset = |index| text.char_indices().nth(index).map_or(0, |(offset, _)| offset);
    let mut depth = 0;
    for event in Parser::new_from_str(text) {
        match event {
            Ok((Event::MappingStart(..) | Event::SequenceStart(..), span)) => {
                depth += 1;
                if depth > MAX_DEPTH {
                    return Some(offset(span.start.index()));
                }
            }
            Ok((Event::MappingEnd | Event::SequenceEnd, _)) => depth -= 1,
            Ok(_) => {}
            // This parser looks ahead, and may meet its own limit before it reports any bracket.
            Err(error) if error.info().contains("recursion limit") => {
                return Some(offset(error.marker().index()));
            }
            Err(_) => return None,
        }
    }
    None
}

/// A quick count that spares nearly every file a second parse. It errs only towards "too deep": a
/// closing bracket does not count if a quote, a comment or a tag may have begun since it was opened.
fn may_be_too_deep(text: &str) -> bool {
    const SLOW_DEPTH: usize = 1024;
    let (mut closable, mut doubtful) = (0_usize, 0_usize);
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' if closable + doubtful == SLOW_DEPTH => return true,
            b'[' | b'{' => closable += 1,
            b']' | b'}' => closable = closable.saturating_sub(1),
            b'"' | b'\'' | b'#' | b'!' => doubtful += std::mem::take(&mut closable),
            _ => {}
        }
    }
    false
}
