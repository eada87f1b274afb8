//! Tells which lines of a Markdown text are headings, and which belong to fenced code.

use std::collections::HashSet;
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
    /// It opens fenced code that is never closed.
    UnclosedFence,
    /// It lies in fenced code.
    Code,
    Prose,
}

pub fn classify(text: &str) -> Vec<MarkdownLine<'_>> {
    let mut lines: Vec<_> = text.lines().map(|text| MarkdownLine { text, kind: LineKind::Prose }).collect();
    let inner_fences = inner_fences(&lines);
    let skeleton = Skeleton::of(&lines, &inner_fences);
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
            Event::End(TagEnd::CodeBlock) => {
                in_code = false;
                if spanned.len() == 1 || spanned[spanned.len() - 1].kind == LineKind::Code {
                    spanned[0].kind = LineKind::UnclosedFence;
                }
            }
            _ => {}
        }
    }
    for index in inner_fences {
        lines[index].kind = LineKind::Fence;
    }
    lines
}

/// Writers put one fence inside another of the same length, where Markdown lets the inner one's end close
/// the outer. This gives the indexes of the lines that open and close such inner fences, which name
/// their language.
fn inner_fences(lines: &[MarkdownLine<'_>]) -> HashSet<usize> {
    let mut inner = HashSet::new();
    let mut outer_marks = None;
    let mut depth = 0;
    for (index, line) in lines.iter().enumerate() {
        let line = structure_of(line.text);
        let language = line.trim_start_matches(['`', '~']);
        let marks = &line[..line.len() - language.len()];
        if marks.len() < "```".len() || language.contains('`') {
            continue;
        }
        match outer_marks {
            None => outer_marks = Some(marks),
            Some(outer) if !marks.starts_with(outer) => {}
            Some(_) if !language.is_empty() => {
                depth += 1;
                inner.insert(index);
            }
            Some(_) if depth > 0 => {
                depth -= 1;
                inner.insert(index);
            }
            Some(_) => outer_marks = None,
        }
    }
    inner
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
    fn of(lines: &[MarkdownLine<'_>], hidden: &HashSet<usize>) -> Skeleton {
        let mut skeleton = Skeleton { text: String::new(), line_starts: Vec::new() };
        for (index, line) in lines.iter().enumerate() {
            skeleton.line_starts.push(skeleton.text.len());
            if !hidden.contains(&index) {
                // The parser would start a new line at a carriage return, where `lines` has none.
                skeleton.text += &structure_of(line.text).replace('\r', " ");
            }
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

/// A line that may be a heading or a fence, without its indent or the marks of a quotation. Any other is empty.
fn structure_of(line: &str) -> &str {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>').trim_end();
    if line.starts_with(['#', '`', '~']) { line } else { "" }
}

fn mark<'t>(lines: &mut [MarkdownLine<'t>], kind: LineKind<'t>) {
    for line in lines {
        line.kind = kind;
    }
}

/// The title is taken as it is written, since markup in a value such as `~~LOW~~ HIGH` has a meaning.
fn mark_heading(line: &mut MarkdownLine<'_>, level: usize) {
    let title = structure_of(line.text).trim_matches('#').trim();
    // A `#` alone must not end a field, or the text below it would be lost.
    if !title.is_empty() {
        line.kind = LineKind::Heading { level, title };
    }
}

/// Removes the form's hints and any other comment. One that is never closed, or that opens in inline
/// code, hides nothing.
pub fn without_comments(text: &str) -> String {
    const OPENING: &str = "<!--";
    const CLOSING: &str = "-->";
    let mut kept = String::new();
    let mut rest = text;
    let mut is_in_code = false;
    while let Some((before, after)) = rest.split_once(OPENING) {
        kept += before;
        if before.contains('\n') {
            is_in_code = false;
        }
        let on_same_line = before.rsplit('\n').next().unwrap_or_default();
        is_in_code ^= on_same_line.matches('`').count() % 2 == 1;
        rest = after;
        if is_in_code {
            kept += OPENING;
            continue;
        }
        let Some((_comment, after_comment)) = after.split_once(CLOSING) else { break };
        rest = after_comment;
    }
    kept + rest
}
