//! Finds, puts and removes the block of lines between two marker lines.

#[cfg(test)]
mod tests;

use std::ops::Range;

use super::Splices;
use super::lines::{line_ending, split_bom, with_separator};
use crate::base::text;
use crate::format::{document, markdown};

/// How a kind of file writes a marker, which is a comment on a line of its own.
#[derive(Clone, Copy)]
pub struct Markers {
    comment_start: &'static str,
    comment_end: &'static str,
}

/// Where a block lies.
#[derive(Clone, Debug)]
pub struct Span {
    /// The block with its marker lines.
    pub outer: Range<usize>,
    /// The lines between them.
    pub inner: Range<usize>,
}

/// Markers that do not make exactly one block.
#[derive(Debug)]
pub struct Broken {
    pub line: usize,
    pub problem: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Begin,
    End,
}

/// A line that reads as a marker. It is only an example if it lies in a code fence.
struct MarkerLine {
    marker: Marker,
    range: Range<usize>,
}

const STRAY_END: &str = "an end marker with no begin marker before it";
const SECOND_BEGIN: &str = "a second begin marker";

impl Markers {
    /// HTML comments in Markdown, and `#` comments in any other file.
    pub fn of(path: &str) -> Markers {
        let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        match ending.as_str() {
            "md" | "mdc" | "markdown" | "html" => Markers { comment_start: "<!--", comment_end: "-->" },
            _ => Markers { comment_start: "#", comment_end: "" },
        }
    }

    /// Whether a block with this text could be found again.
    pub fn can_hold(self, body: &str) -> bool {
        body.lines().all(|line| self.read(line).is_none())
    }

    /// The text's block, if it has one.
    pub fn find(self, text: &str) -> Result<Option<Span>, Broken> {
        let start = split_bom(text).0.len();
        let lines = self.marker_lines(text, start);
        let [begin, rest @ ..] = skip_examples(text, start, &lines)? else { return Ok(None) };
        if begin.marker == Marker::End {
            return Err(Broken::at(text, begin.range.start, STRAY_END));
        }
        // The block itself is not searched for fences, so that its text cannot hide the end marker.
        let [end, rest @ ..] = rest else {
            return Err(Broken::at(text, begin.range.start, "a begin marker with no end marker"));
        };
        if end.marker == Marker::Begin {
            return Err(Broken::at(text, end.range.start, SECOND_BEGIN));
        }
        if let Some(surplus) = skip_examples(text, end.range.end, rest)?.first() {
            let problem = match surplus.marker {
                Marker::Begin => SECOND_BEGIN,
                Marker::End => STRAY_END,
            };
            return Err(Broken::at(text, surplus.range.start, problem));
        }
        Ok(Some(Span { outer: begin.range.start..end.range.end, inner: begin.range.end..end.range.start }))
    }

    /// The lines between the markers, with LF endings.
    pub fn body(self, text: &str) -> Result<Option<String>, Broken> {
        let Some(span) = self.find(text)? else { return Ok(None) };
        Ok(Some(text::lf(&text[span.inner]).into_owned()))
    }

    /// `text` with `body` as its block. A new block goes at the end. One that would end past
    /// `within` bytes goes at the top, where the host is sure to read it.
    pub fn put(self, text: &str, body: &str, within: Option<usize>) -> Result<String, Broken> {
        let limit = within.unwrap_or(usize::MAX);
        let Some(span) = self.find(text)? else { return Ok(self.add(text, body, limit)) };

        let mut splices = Splices::default();
        splices.replace(span.inner, body);
        let in_place = splices.apply(text);
        let bytes_below = text.len() - span.outer.end;
        if in_place.len() - bytes_below <= limit {
            return Ok(in_place);
        }
        let moved = self.add_at_top(&self.remove(text)?, body);
        // The texts above and below the old place now touch, which can change what is a code fence.
        self.find(&moved)?;
        Ok(moved)
    }

    /// `text` without its block.
    pub fn remove(self, text: &str) -> Result<String, Broken> {
        let (bom, content) = split_bom(text);
        let Some(span) = self.find(content)? else { return Ok(text.to_owned()) };
        let removed = with_separator(content, span.outer);
        Ok(format!("{bom}{}{}", &content[..removed.start], &content[removed.end..]))
    }

    /// `text` without the two marker lines. What stood between them stays.
    pub fn dissolve(self, text: &str) -> Result<String, Broken> {
        let Some(Span { outer, inner }) = self.find(text)? else { return Ok(text.to_owned()) };
        Ok([&text[..outer.start], &text[inner], &text[outer.end..]].concat())
    }

    /// Adds a block to a text that has none.
    fn add(self, text: &str, body: &str, limit: usize) -> String {
        let is_empty = split_bom(text).1.is_empty();
        let mut text = text.to_owned();
        if !is_empty && !text.ends_with('\n') {
            text += line_ending(&text);
        }
        let gap = if is_empty { "" } else { "\n" };
        let mut splices = Splices::default();
        splices.insert(text.len(), format!("{gap}{}", self.block(body)));
        let at_end = splices.apply(&text);
        // In a code fence the block would not be found again.
        if at_end.len() <= limit && !markdown::ends_in_fence(split_bom(&text).1) {
            return at_end;
        }
        self.add_at_top(&text, body)
    }

    /// Frontmatter counts only at the very top, so the block goes below that.
    fn add_at_top(self, text: &str, body: &str) -> String {
        let (bom, content) = split_bom(text);
        let block = self.block(body);
        let mut splices = Splices::default();
        if let Some((frontmatter, below)) = document::split_frontmatter(content)
            && !below.is_empty()
            && !markdown::ends_in_fence(frontmatter)
        {
            splices.insert(text.len() - below.len(), format!("\n{block}"));
        } else if content.is_empty() {
            splices.insert(bom.len(), block);
        } else {
            splices.insert(bom.len(), format!("{block}\n"));
        }
        splices.apply(text)
    }

    fn block(self, body: &str) -> String {
        format!("{}\n{body}{}\n", self.write(Marker::Begin), self.write(Marker::End))
    }

    fn write(self, marker: Marker) -> String {
        let line = format!("{} {} {}", self.comment_start, marker.word(), self.comment_end);
        line.trim_end().to_owned()
    }

    /// The marker that a line is, if it is one.
    fn read(self, line: &str) -> Option<Marker> {
        // Four spaces make the line a code block.
        if line.starts_with("    ") {
            return None;
        }
        let comment = line.trim_start_matches(' ').strip_prefix(self.comment_start)?;
        let word = comment.trim_end().strip_suffix(self.comment_end)?.trim();
        [Marker::Begin, Marker::End].into_iter().find(|marker| word.eq_ignore_ascii_case(marker.word()))
    }

    /// The lines that read as markers, from the offset `start` on.
    fn marker_lines(self, text: &str, start: usize) -> Vec<MarkerLine> {
        let mut found = Vec::new();
        let mut offset = start;
        for line in text[start..].split_inclusive('\n') {
            if let Some(marker) = self.read(line) {
                found.push(MarkerLine { marker, range: offset..offset + line.len() });
            }
            offset += line.len();
        }
        found
    }
}

impl Marker {
    fn word(self) -> &'static str {
        match self {
            Marker::Begin => "rolecast:begin",
            Marker::End => "rolecast:end",
        }
    }
}

impl Broken {
    fn at(text: &str, offset: usize, problem: &str) -> Broken {
        Broken { line: text::line_at(text, offset), problem: problem.to_owned() }
    }
}

/// `lines` from the first on that lies in no code fence. The Markdown is read from the offset `start`.
fn skip_examples<'a>(text: &str, start: usize, lines: &'a [MarkerLine]) -> Result<&'a [MarkerLine], Broken> {
    // Parsing is slow on a large file. With no marker none is needed, and else the text above the
    // first marker nearly always settles it.
    let Some(first) = lines.first() else { return Ok(lines) };
    if !markdown::ends_in_fence(&text[start..first.range.start]) {
        return Ok(lines);
    }

    let mut remaining = lines;
    for fence in markdown::fences(&text[start..]) {
        let fence_start = start + fence.range.start;
        let fence_end = start + fence.range.end;
        if remaining.first().is_none_or(|line| line.range.start < fence_start) {
            break;
        }
        if !fence.is_closed {
            return Err(Broken::at(text, fence_start, "a code fence that is never closed hides the markers"));
        }
        let examples = remaining.partition_point(|line| line.range.start < fence_end);
        remaining = &remaining[examples..];
    }
    Ok(remaining)
}
