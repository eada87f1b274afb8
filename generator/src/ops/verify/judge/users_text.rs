//! Whether the user's own instructions still reach the main agent.

use super::{AspectCheck, Judge, WHOLE, has_text, visible_words};
use crate::format::document;
use crate::host::probe::finding::Aspect;

/// A shorter line could be found in any prompt.
const MIN_LINE_BYTES: usize = 8;

impl Judge<'_> {
    /// `None` if the user has no such text.
    pub(super) fn users_text_check(&self) -> Option<AspectCheck> {
        if self.setup.users_instructions.is_empty() {
            return None;
        }
        let request = self.main_request;
        let mut missing = Vec::new();
        for (shown, text) in &self.setup.users_instructions {
            let arrived = |line: &String| has_text(&request.system, line) || has_text(&request.user, line);
            if !first_and_last_lines(text).iter().all(arrived) {
                missing.push(shown.as_str());
            }
        }
        let observed =
            if missing.is_empty() { WHOLE.to_owned() } else { format!("without {}", missing.join(", ")) };
        Some(AspectCheck::comparing(Aspect::YourText, WHOLE, &observed))
    }
}

/// Hosts drop frontmatter and comments, and paste imports in, so a file is known by its plain lines.
pub fn first_and_last_lines(text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    let body = document::split_frontmatter(text).map_or(text, |(_, body)| body);
    let visible = visible_words(body);
    let mut lines = Vec::new();
    for line in body.lines().map(visible_words) {
        if line.len() >= MIN_LINE_BYTES && !line.contains('@') && !line.contains("<!--") {
            lines.push(line);
        }
    }
    let is_visible = |line: &&String| visible.contains(line.as_str());
    lines.iter().find(is_visible).into_iter().chain(lines.iter().rfind(is_visible)).cloned().collect()
}
