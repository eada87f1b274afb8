//! Finds the code in a Markdown text, and the words under its markup.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// Put before a single line, it keeps the parser from taking that for a code block or for raw HTML.
const LEAD: &str = "a ";

/// A fenced code block.
#[derive(Debug, PartialEq)]
pub struct Fence {
    /// From the opening marks to the closing ones, or to the end of the text if there are none.
    pub range: Range<usize>,
    pub is_closed: bool,
}

/// The code fences of a text, in order. One that is never closed is the last.
pub fn fences(text: &str) -> Vec<Fence> {
    let mut fences = Vec::new();
    if !text.contains("```") && !text.contains("~~~") {
        return fences;
    }
    let simplified = simplified(text);
    // While the parser is in a fence, this is where the code that it has read so far ends.
    let mut code_end = None;
    for (event, range) in Parser::new(&simplified).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                let opening_line = simplified[range.clone()].lines().next().unwrap_or_default();
                code_end = Some(range.start + opening_line.len());
            }
            Event::Text(_) if code_end.is_some() => code_end = Some(range.end),
            Event::End(TagEnd::CodeBlock) => {
                let Some(code_end) = code_end.take() else { continue };
                let has_closing_marks =
                    code_end < range.end && simplified[code_end..range.end].contains(['`', '~']);
                if !has_closing_marks {
                    fences.push(Fence { range: range.start..text.len(), is_closed: false });
                    break;
                }
                fences.push(Fence { range, is_closed: true });
            }
            _ => {}
        }
    }
    fences
}

/// Whether a line that is added to the text would lie in a code fence.
pub fn ends_in_fence(text: &str) -> bool {
    fences(text).last().is_some_and(|fence| !fence.is_closed)
}

/// The text with the same offsets, but without what would keep the parser from a fence that its
/// writer sees.
///
/// - CommonMark has no fences in HTML, but text for models often has them between tags such as
///   `<example>`. So `<` becomes a letter.
/// - A fence in a block quote ends with the quote, closed or not. So `>` becomes a letter too.
/// - A fence in a list item ends at the first line that is not indented, and writers often forget to
///   indent. So every fence is moved to the start of its line, where it is in no list.
/// - Only LF ends a line, and the parser takes only spaces after closing marks.
fn simplified(text: &str) -> String {
    let mut trimmed = String::with_capacity(text.len() + 1);
    for line in text.split('\n') {
        let mut content = line.trim_end();
        let unindented = without_indent_or_bullet(content);
        if unindented.starts_with("```") || unindented.starts_with("~~~") {
            content = unindented;
        }
        trimmed += content;
        trimmed += &" ".repeat(line.len() - content.len());
        trimmed.push('\n');
    }
    // The last line had no ending of its own.
    trimmed.pop();
    // Replacing one character at a time is several times faster than replacing a set of them.
    let without_html = trimmed.replace('<', "x");
    let without_quotes = without_html.replace('>', "x");
    without_quotes.replace('\r', "x")
}

fn without_indent_or_bullet(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '\t']);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    for bullet in ["- ", "* ", "+ ", ". ", ") "] {
        if let Some(rest) = after_number.strip_prefix(bullet) {
            return rest.trim_start_matches(' ');
        }
    }
    line
}

/// Where one line has inline code.
pub fn code_spans(line: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    if !line.contains('`') {
        return spans;
    }
    for (event, span) in Parser::new(&format!("{LEAD}{line}")).into_offset_iter() {
        if let Event::Code(_) = event {
            spans.push(span.start - LEAD.len()..span.end - LEAD.len());
        }
    }
    spans
}

/// What one line says once it is rendered: without emphasis, the targets of links, and whatever is struck
/// out. Inline code has a space on either side, and `<br>` begins a new line.
pub fn plain(line: &str) -> String {
    if !line.contains(['*', '_', '`', '~', '[', '<', '&', '\\']) {
        return line.to_owned();
    }
    let source = format!("{LEAD}{}", line.replace('\r', " "));
    let mut text = String::new();
    let mut struck_depth = 0usize;
    for (event, span) in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        // The parser also strikes out between single tildes, which writers mean as "about" or "to".
        let has_two_tildes = source[span].starts_with("~~");
        let tag = match &event {
            Event::InlineHtml(html) => html.to_lowercase().replace(' ', ""),
            _ => String::new(),
        };
        match event {
            Event::Start(Tag::Strikethrough) if has_two_tildes => struck_depth += 1,
            Event::End(TagEnd::Strikethrough) if has_two_tildes => {
                struck_depth = struck_depth.saturating_sub(1)
            }
            _ if matches!(tag.as_str(), "<s>" | "<del>" | "<strike>") => struck_depth += 1,
            _ if matches!(tag.as_str(), "</s>" | "</del>" | "</strike>") => {
                struck_depth = struck_depth.saturating_sub(1);
            }
            _ if struck_depth > 0 => {}
            _ if matches!(tag.as_str(), "<br>" | "<br/>") => text.push('\n'),
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => text.push('~'),
            Event::Text(words) | Event::InlineHtml(words) => text += &words,
            Event::Code(code) => text += &format!(" {code} "),
            _ => {}
        }
    }
    // Beside Japanese punctuation CommonMark sees no emphasis, and leaves its marks in the text.
    text.strip_prefix(LEAD.trim_end()).unwrap_or(&text).trim_start_matches(' ').replace("**", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_is_what_a_reader_sees() {
        for (line, expected) in [
            ("**LOW**, _not_ [HIGH](risk.md)", "LOW, not HIGH"),
            ("~~LOW~~ <del>NORMAL</del> HIGH", "HIGH"),
            ("AC-1 ~2 and 3~ 4", "AC-1 ~2 and 3~ 4"),
            ("x`a_b``c`", "x a_b``c "),
            ("cross\\_package<br>no &amp; yes", "cross_package\nno & yes"),
            ("**状態：**READY", "状態：READY"),
            ("# <LOW or HIGH>", "# <LOW or HIGH>"),
        ] {
            assert_eq!(plain(line), expected, "{line}");
        }
    }

    #[test]
    fn a_fence_is_open_until_its_closing_marks() {
        for (text, is_open) in [
            ("no code\n", false),
            ("```", true),
            ("```\n", true),
            ("```\n```", false),
            ("```sh\ncode\n```\n", false),
            ("```\r\ncode\r\n```\r\n", false),
            ("```\ncode\n```\t\n", false),
            ("~~~~\n~~~\n", true),
            ("```\n~~~\n", true),
            ("```\n    ```\n", false),
            ("``` inline ```\n", false),
            ("1. Run:\n   ```\ncode\n   ```\n", false),
            ("- ```\n  code\n  ```\n", false),
            ("10. Run:\n\n    ```\n    code\n    ```\n", false),
            ("- ```\n  code\n\ntext\n", true),
            ("> ```\n> code\n\ntext\n", false),
            ("<example>\n```\n\ncode\n```\n</example>\n", false),
            ("<example>\n```\n", true),
        ] {
            assert_eq!(ends_in_fence(text), is_open, "{text:?}");
        }
    }
}
