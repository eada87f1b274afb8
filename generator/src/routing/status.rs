//! Reads back the line that every role with `returns` is told to end on.

/// The word on the last `STATUS:` line of an answer, with or without Markdown around it.
pub fn status(text: &str) -> Option<String> {
    let is_markup = |c: char| c.is_whitespace() || "*_`#>-".contains(c);
    let lines =
        text.lines().rev().map(|line| line.trim_start_matches(is_markup)).filter(|line| !line.is_empty());
    lines.enumerate().find_map(|(from_end, line)| {
        let (label, rest) = line.split_at_checked("STATUS".len())?;
        // Further up, `Status:` is more likely a field of a form than the outcome.
        let is_label = label == "STATUS" || from_end == 0 && label.eq_ignore_ascii_case("STATUS");
        let rest = rest.trim_start_matches(is_markup).strip_prefix([':', '：']).filter(|_| is_label)?;
        let word = rest
            .trim_start_matches(is_markup)
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .next()?;
        Some(word.trim_end_matches(is_markup).to_owned()).filter(|word| (1..=64).contains(&word.len()))
    })
}
