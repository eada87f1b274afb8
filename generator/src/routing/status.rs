//! Reads back the line that every role with `returns` is told to end on.

const LABEL: &str = "STATUS";

/// A longer word is not taken for an outcome.
const MAX_WORD_BYTES: usize = 64;

/// The outcome that an answer gives.
#[derive(Debug, PartialEq)]
pub struct Status<'a> {
    pub word: &'a str,
    /// Whether no word follows its line. The end of a code fence, or a rule, is no word.
    pub ends_answer: bool,
}

/// Reads the last `STATUS:` line of an answer, with or without Markdown around it.
///
/// A line that says more than one word gives no outcome, since the rest may take that word back. No
/// earlier line counts in its place.
pub fn status(answer: &str) -> Option<Status<'_>> {
    let mut ends_answer = true;
    for line in answer.lines().rev() {
        if !has_word(line) {
            continue;
        }
        if let Some(value) = after_label(line, ends_answer)
            && has_word(value)
        {
            return Some(Status { word: only_word(value)?, ends_answer });
        }
        ends_answer = false;
    }
    None
}

fn after_label(line: &str, is_last_line: bool) -> Option<&str> {
    let (label, rest) = line.trim_start_matches(is_markup).split_at_checked(LABEL.len())?;
    // Above the last line, `Status:` is more likely a field of a form than the outcome.
    let is_label = label == LABEL || (is_last_line && label.eq_ignore_ascii_case(LABEL));
    if !is_label {
        return None;
    }
    // A model that writes Chinese or Japanese may use the full-width colon.
    rest.trim_start_matches(is_markup).strip_prefix([':', '：'])
}

fn only_word(value: &str) -> Option<&str> {
    let value = value.trim_start_matches(is_markup);
    let end = value.find(|c| !is_word_character(c)).unwrap_or(value.len());
    let (word, rest) = value.split_at(end);
    let word = word.trim_end_matches(is_markup);
    let is_in_doubt = has_word(rest) || rest.contains(['?', '？']);
    if is_in_doubt || word.is_empty() || word.len() > MAX_WORD_BYTES {
        return None;
    }
    Some(word)
}

fn has_word(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

fn is_markup(c: char) -> bool {
    c.is_whitespace() || "*_`#>-".contains(c)
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

#[cfg(test)]
mod tests {
    use super::status;

    #[test]
    fn the_last_status_line_counts() {
        let too_long = format!("STATUS: {}", "A".repeat(65));
        let cases = [
            ("Done.\n\nSTATUS: COMPLETE\n", Some("COMPLETE")),
            ("**STATUS:** `FAIL_CONTRACT`.", Some("FAIL_CONTRACT")),
            ("> _STATUS_： __PASS__", Some("PASS")),
            ("STATUS: FAIL\nSTATUS: PASS\nThanks.", Some("PASS")),
            ("STATUS: FAIL\nSTATUS:", Some("FAIL")),
            ("Status: found\n\n---\n", Some("found")),
            ("Status: found\nMore text.", None),
            ("The STATUS: PASS", None),
            ("STATUS: PASS or FAIL_CONTRACT", None),
            ("STATUS: PASS is not justified", None),
            ("STATUS: PASS/FAIL", None),
            ("**STATUS: PASS** (if the tests pass)", None),
            ("STATUS: PASS?", None),
            ("STATUS: PASS、ではありません", None),
            ("STATUS: PASS\nSTATUS: FAIL, on second thought", None),
            ("STATUS: PASS。", Some("PASS")),
            (&too_long, None),
            ("", None),
        ];
        for (answer, expected) in cases {
            assert_eq!(status(answer).map(|status| status.word), expected, "{answer:?}");
        }
    }
}
