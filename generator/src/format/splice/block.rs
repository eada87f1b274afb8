//! The lines between two marker lines.

use std::ops::Range;

use super::{Splices, line_ending, split_bom, with_separator};
use crate::format::document;

const BEGIN: &str = "rolecast:begin";
const END: &str = "rolecast:end";

/// How a kind of file writes a comment.
#[derive(Clone, Copy)]
pub struct Markers {
    open: &'static str,
    close: &'static str,
}

/// Where a block lies.
#[derive(Clone, Debug)]
pub struct Span {
    /// With the marker lines.
    pub outer: Range<usize>,
    pub inner: Range<usize>,
}

/// Markers that do not make exactly one block.
#[derive(Debug)]
pub struct Broken {
    pub line: usize,
    pub problem: String,
}

impl Markers {
    /// HTML comments in Markdown, and `#` comments in any other file.
    pub fn of(path: &str) -> Markers {
        let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        match ending.as_str() {
            "md" | "mdc" | "markdown" | "html" => Markers { open: "<!--", close: "-->" },
            _ => Markers { open: "#", close: "" },
        }
    }

    fn line(self, word: &str) -> String {
        format!("{} {word} {}", self.open, self.close).trim_end().to_owned()
    }

    /// `BEGIN` or `END`, if the line is that marker. Four spaces would make it a code block.
    fn read(self, line: &str) -> Option<&'static str> {
        let word = unindented(line)?.trim_end().strip_prefix(self.open)?.strip_suffix(self.close)?.trim();
        [BEGIN, END].into_iter().find(|marker| word.eq_ignore_ascii_case(marker))
    }

    /// Whether a block with this text could be found again.
    pub fn can_hold(self, body: &str) -> bool {
        body.lines().all(|line| self.read(line).is_none())
    }

    pub fn find(self, text: &str) -> Result<Option<Span>, Broken> {
        Ok(self.scan(text)?.block)
    }

    /// The lines between the markers, with LF endings.
    pub fn body(self, text: &str) -> Result<Option<String>, Broken> {
        Ok(self.find(text)?.map(|span| crate::base::text::lf(&text[span.inner]).into_owned()))
    }

    fn scan(self, text: &str) -> Result<Scan, Broken> {
        let (bom, body) = split_bom(text);
        let (mut at, mut block, mut begin) = (bom.len(), None, None::<(usize, Range<usize>)>);
        let mut fence = None::<Fence>;
        for (line, number) in body.split_inclusive('\n').zip(1..) {
            let range = at..at + line.len();
            at = range.end;
            let broken = |problem: &str| Err(Broken { line: number, problem: problem.to_owned() });
            match (self.read(line), &mut fence, &begin) {
                (marker, Some(open), _) => {
                    open.hides_marker |= marker.is_some();
                    fence = fence.filter(|open| !open.is_closed_by(line));
                }
                // Our own text is not searched for fences, so that it cannot hide the end marker.
                (None, None, Some(_)) => {}
                (None, None, None) => fence = Fence::opened_by(line, number),
                (Some(BEGIN), None, None) if block.is_none() => begin = Some((number, range)),
                (Some(BEGIN), None, _) => return broken("a second begin marker"),
                (Some(_), None, None) => return broken("an end marker with no begin marker before it"),
                (Some(_), None, Some((_, first))) => {
                    block = Some(Span { outer: first.start..range.end, inner: first.end..range.start });
                    begin = None;
                }
            }
        }
        if let Some((line, _)) = begin {
            return Err(Broken { line, problem: "a begin marker with no end marker".to_owned() });
        }
        if let Some(open) = fence.filter(|open| open.hides_marker) {
            return Err(Broken {
                line: open.line,
                problem: "a code fence that is never closed hides the markers".to_owned(),
            });
        }
        Ok(Scan { block, ends_in_fence: fence.is_some() })
    }

    /// `text` with `body` as its block. A new block goes at the end. One that would end past
    /// `within` bytes goes at the top, where the host is sure to read it.
    pub fn put(self, text: &str, body: &str, within: Option<usize>) -> Result<String, Broken> {
        let scan = self.scan(text)?;
        let block = format!("{}\n{body}{}\n", self.line(BEGIN), self.line(END));
        let mut splices = Splices::default();
        match &scan.block {
            Some(span) => splices.replace(span.inner.clone(), body),
            None if split_bom(text).1.is_empty() => splices.insert(text.len(), &block),
            None if text.ends_with('\n') => splices.insert(text.len(), format!("\n{block}")),
            None => return self.put(&format!("{text}{}", line_ending(text)), body, within),
        }
        let placed = splices.apply(text);
        let end = placed.len() - scan.block.as_ref().map_or(0, |span| text.len() - span.outer.end);
        if within.is_none_or(|limit| end <= limit) && (scan.block.is_some() || !scan.ends_in_fence) {
            return Ok(placed);
        }
        let rest = self.remove(text)?;
        let (bom, own) = split_bom(&rest);
        let leaves_room = |(head, below): &(&str, &str)| {
            !below.is_empty() && self.scan(head).is_ok_and(|scan| !scan.ends_in_fence)
        };
        let frontmatter = document::split_frontmatter(own).filter(leaves_room);
        let mut splices = Splices::default();
        match frontmatter {
            Some((_, below)) => splices.insert(rest.len() - below.len(), format!("\n{block}")),
            None => splices.insert(bom.len(), format!("{block}{}", if own.is_empty() { "" } else { "\n" })),
        }
        Ok(splices.apply(&rest))
    }

    /// `text` without its block.
    pub fn remove(self, text: &str) -> Result<String, Broken> {
        let (bom, body) = split_bom(text);
        let mut splices = Splices::default();
        self.find(body)?.into_iter().for_each(|span| splices.delete(with_separator(body, span.outer)));
        Ok(format!("{bom}{}", splices.apply(body)))
    }
}

struct Scan {
    block: Option<Span>,
    ends_in_fence: bool,
}

fn unindented(line: &str) -> Option<&str> {
    Some(line.trim_start_matches(' ')).filter(|rest| line.len() - rest.len() < 4)
}

/// An open Markdown code fence.
#[derive(Clone, Copy)]
struct Fence {
    mark: char,
    length: usize,
    line: usize,
    hides_marker: bool,
}

impl Fence {
    fn opened_by(line: &str, number: usize) -> Option<Fence> {
        // A fence may open on a list item's own line.
        let line = unindented(line)?.trim_start_matches(|c: char| c.is_ascii_digit() || "-*+.) ".contains(c));
        let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let info = line.trim_start_matches(mark);
        let length = line.len() - info.len();
        let inline_code = mark == '`' && info.contains('`');
        (length >= 3 && !inline_code).then_some(Fence { mark, length, line: number, hides_marker: false })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let line = line.trim();
        line.len() >= self.length && line.chars().all(|c| c == self.mark)
    }
}
