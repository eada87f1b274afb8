//! Carries the change from an output to its detached form over to a copy that was edited by hand.

use std::ops::Range;

use similar::{MergeResolution, TextMerge};

use crate::base::text;
use crate::format::splice::lines::{line_ending, split_bom};
use crate::pack::Language;
use crate::render::context::MARK;

pub struct Merged {
    pub text: String,
    /// False if the user has changed a line that was to change, so that it stays as they have it.
    pub is_complete: bool,
}

/// `edited` with the changes from `attached` to `detached`. No line of the user's goes.
pub fn merge(attached: &str, detached: &str, edited: &str) -> Merged {
    let (bom, content) = split_bom(edited);
    let base = without_mark(attached);
    let users = without_mark(&text::lf(content));
    let mut merged = Merged { text: String::new(), is_complete: true };
    for region in TextMerge::from_lines(base.as_str(), users.as_str(), detached).regions() {
        let ours = lines(&users, region.ours_range());
        let theirs = lines(detached, region.theirs_range());
        match region.resolution() {
            MergeResolution::Theirs => merged.add(&theirs),
            MergeResolution::Conflict => merged.add_both(&lines(&base, region.base_range()), &ours, &theirs),
            _ => merged.add(&ours),
        }
    }
    merged.text = format!("{bom}{}", merged.text.replace('\n', line_ending(content)));
    merged
}

fn lines(text: &str, range: Range<usize>) -> Vec<&str> {
    text.split_inclusive('\n').skip(range.start).take(range.len()).collect()
}

impl Merged {
    fn add(&mut self, lines: &[&str]) {
        for line in lines {
            if !self.text.is_empty() && !self.text.ends_with('\n') {
                self.text.push('\n');
            }
            self.text += line;
        }
    }

    /// Where the two changes touch, the lines that were to go still go, as far as they are unedited. The new
    /// ones take their place only if all are.
    fn add_both(&mut self, base: &[&str], ours: &[&str], theirs: &[&str]) {
        let is_dropped =
            |line: &&str| base.contains(line) && !theirs.contains(line) && !line.trim().is_empty();
        let mut new = theirs.to_vec();
        new.retain(|line| !base.contains(line) || line.trim().is_empty());
        let has_news = new.iter().any(|line| !line.trim().is_empty() && !ours.contains(line));
        let is_intact = base.iter().all(|line| !is_dropped(line) || ours.contains(line));
        if has_news && !is_intact {
            self.is_complete = false;
            self.add(ours);
            return;
        }
        if !has_news {
            new.clear();
        }
        for line in ours {
            if is_dropped(line) {
                self.add(&std::mem::take(&mut new));
            } else {
                self.add(&[line]);
            }
        }
        self.add(&new);
    }
}

/// The text without each comment line that says that it is generated.
pub fn without_mark(text: &str) -> String {
    let marks = [MARK, Language::Ja.phrase(MARK)];
    let (bom, content) = split_bom(text);
    let mut rest = String::new();
    let mut follows_mark = false;
    for line in content.split_inclusive('\n') {
        let words = line.trim_matches(|c: char| c.is_whitespace() || "#/*;<!->".contains(c));
        if marks.contains(&words) {
            follows_mark = true;
        } else if !(follows_mark && rest.is_empty() && line.trim().is_empty()) {
            rest += line;
        }
    }
    format!("{bom}{rest}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(attached: &str, detached: &str, edited: &str, expected: &str) {
        let merged = merge(attached, detached, edited);
        assert_eq!(merged.text, expected);
        assert_eq!(merge(attached, detached, expected).text, expected, "a second run changes it again");
    }

    #[test]
    fn both_sides_keep_their_changes() {
        check(
            &format!("# {MARK}\na\n"),
            "a\n",
            &format!("\u{feff}# {MARK}\r\nmine\r\na\r\n"),
            "\u{feff}mine\r\na\r\n",
        );
        check("a\nb\n", "a\nb\n\nlimit\n", "a\nb\nmine", "a\nb\nmine\n\nlimit\n");
        check(
            "a\ngo 1\ngo 2\nb\n",
            "a\nb\n",
            "a\ngo 1\nmine\ngo 2, edited\nb\n",
            "a\nmine\ngo 2, edited\nb\n",
        );
        check("k = old\n", "k = new\n", "k = old\nmine = 1\n", "k = new\nmine = 1\n");
    }

    #[test]
    fn a_line_that_both_change_stays_the_users() {
        check("k = old\n", "k = new\n", "k = mine\n", "k = mine\n");
        assert!(!merge("k = old\n", "k = new\n", "k = mine\n").is_complete);
    }
}
