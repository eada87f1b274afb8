//! Reads back the line that every role with `returns` is told to end on.

const LABEL: &str = "STATUS";

/// A longer word is not taken for an outcome.
const MAX_WORD_BYTES: usize = 64;

/// The word on the last `STATUS:` line of an answer, with or without Markdown around it.
pub fn status(answer: &str) -> Option<String> {
    let mut is_last_line = true;
    for line in answer.lines().rev() {
        let line = line.trim_start_matches(is_markup);
        if line.is_empty() {
            continue;
        }
        if let Some((label, rest)) = line.split_at_checked(LABEL.len()) {
            // Above the last line, `Status:` is more likely a field of a form than the outcome.
            let is_label = label == LABEL || (is_last_line && label.eq_ignore_ascii_case(LABEL));
            if is_label && let Some(word) = word_after_colon(rest) {
                return Some(word.to_owned());
            }
        }
        is_last_line = false;
    }
    None
}

fn word_after_colon(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(is_markup);
    // A model that writes Chinese or Japanese may use the full-width colon.
    let text = text.strip_prefix([':', '：'])?;
    let text = text.trim_start_matches(is_markup);
    let end = text.find(|c| !is_word_character(c)).unwrap_or(text.len());
    let word = text[..end].trim_end_matches(is_markup);
    if word.is_empty() || word.len() > MAX_WORD_BYTES {
        return None;
    }
    Some(word)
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
            (&too_long, None),
            ("", None),
        ];
        for (answer, expected) in cases {
            assert_eq!(status(answer).as_deref(), expected, "{answer:?}");
        }
    }
}
