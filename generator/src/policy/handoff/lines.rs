//! Tells which lines of a Markdown text are headings, and which belong to fenced code.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

pub struct MarkdownLine<'t> {
    /// Without its line break.
    pub text: &'t str,
    pub kind: LineKind<'t>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineKind<'t> {
    /// A heading that starts with `#`. Level 1 is the highest.
    Heading {
        level: usize,
        title: &'t str,
    },
    /// It opens or closes fenced code.
    Fence,
    /// It lies in fenced code.
    Code,
    Prose,
}

pub fn classify(text: &str) -> Vec<MarkdownLine<'_>> {
    let mut lines: Vec<_> = text.lines().map(|text| MarkdownLine { text, kind: LineKind::Prose }).collect();
    let skeleton = Skeleton::of(&lines);
    let mut in_code = false;
    for (event, span) in Parser::new(&skeleton.text).into_offset_iter() {
        let spanned = &mut lines[skeleton.lines_in(span)];
        match event {
            Event::Start(Tag::Heading { level, .. }) => mark_heading(&mut spanned[0], level as usize),
            Event::Start(Tag::CodeBlock(_)) => {
                // The events for the block's text follow, and leave only its first and last line so marked.
                mark(spanned, LineKind::Fence);
                in_code = true;
            }
            Event::Text(_) if in_code => mark(spanned, LineKind::Code),
            Event::End(TagEnd::CodeBlock) => in_code = false,
            _ => {}
        }
    }
    lines
}

/// What the Markdown parser is shown of a text: the [`structure_of`] each line.
///
/// A form is read as its writer sees it in an editor, and not as it would be rendered. Given the
/// text itself, the parser would take an indented form for code, all below a `<task>` tag for HTML,
/// and a value above a `---` for a heading.
struct Skeleton {
    text: String,
    /// The offset of each line in `text`.
    line_starts: Vec<usize>,
}

impl Skeleton {
    fn of(lines: &[MarkdownLine<'_>]) -> Skeleton {
        let mut skeleton = Skeleton { text: String::new(), line_starts: Vec::new() };
        for line in lines {
            skeleton.line_starts.push(skeleton.text.len());
            // The parser would start a new line at a carriage return, where `lines` has none.
            skeleton.text += &structure_of(line.text).replace('\r', " ");
            skeleton.text.push('\n');
        }
        skeleton
    }

    /// The indexes of the lines that a span of `text` touches.
    fn lines_in(&self, span: Range<usize>) -> Range<usize> {
        let first = self.line_starts.partition_point(|&start| start <= span.start) - 1;
        let end = self.line_starts.partition_point(|&start| start < span.end);
        first..end
    }
}

/// The part of a line that may make it a heading or a fence, without its indent.
fn structure_of(line: &str) -> &str {
    let line = line.trim();
    match line.chars().next() {
        Some('#') => line,
        // Writers put one fence inside another of the same length. Without the name of its language
        // the inner fence can close the outer, so they pair up and none stays open to the end.
        Some(sign @ ('`' | '~')) => line.trim_end_matches(|c| c != sign),
        _ => "",
    }
}

fn mark<'t>(lines: &mut [MarkdownLine<'t>], kind: LineKind<'t>) {
    for line in lines {
        line.kind = kind;
    }
}

/// The title is taken as it is written, since markup in a value such as `~~LOW~~ HIGH` has a meaning.
fn mark_heading(line: &mut MarkdownLine<'_>, level: usize) {
    let title = line.text.trim_start().trim_start_matches('#').trim();
    // A `#` alone must not end a field, or the text below it would be lost.
    if !title.is_empty() {
        line.kind = LineKind::Heading { level, title };
    }
}
