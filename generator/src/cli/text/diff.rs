//! What behaves differently between two policies, for a terminal and for a pull request.

mod items;

use self::items::{Item, items};
use super::Paint;
use crate::base::text;
use crate::format::quote;
use crate::policy::diff::{Concern, Diff};

/// A comment on GitHub holds 65,536 characters. The rest is for what a workflow puts around the report.
const MAX_MARKDOWN_BYTES: usize = 60_000;

/// The whole report, for [`Terminal::out`](super::Terminal::out).
pub fn human(diff: &Diff, paint: Paint) -> String {
    if !diff.changed {
        return "nothing behaves differently\n".to_owned();
    }
    let items = items(diff, |text| text.to_owned());
    let mut out = String::new();
    for group in items.chunk_by(|one, other| one.heading() == other.heading()) {
        out += &format!("{}\n", paint.bold(group[0].heading()));
        for item in group {
            let mark = if item.concern.is_some() { paint.bad("!") } else { " ".to_owned() };
            out += &format!("{mark} {}\n", item.text);
            for detail in &item.details {
                out += &format!("      {detail}\n");
            }
        }
        out.push('\n');
    }
    out + &summary(&items) + "\n"
}

/// All that users wrote stands in inline code, where it can be no markup, link or mention.
pub fn markdown(diff: &Diff, revision: &str) -> String {
    let code = |text: &str| quote::code(&quote::visible(text));
    if !diff.changed {
        return format!("Rolecast: nothing behaves differently than at {}.\n", code(revision));
    }
    let items = items(diff, code);
    let mut out =
        format!("### What behaves differently than at {}\n\n{}.\n", code(revision), summary(&items));
    let mut heading = "";
    for (position, item) in items.iter().enumerate() {
        let mut lines = String::new();
        if heading != item.heading() {
            heading = item.heading();
            lines += &format!("\n#### {}{heading}\n\n", if item.concern.is_some() { "⚠️ " } else { "" });
        }
        lines += &format!("- {}\n", item.text);
        for detail in &item.details {
            lines += &format!("  - {detail}\n");
        }
        if out.len() + lines.len() > MAX_MARKDOWN_BYTES {
            let rest = summary(&items[position..]);
            return format!("{out}\n**Left out for length: {rest}.** `rolecast diff` lists them.\n");
        }
        out += &lines;
    }
    out
}

fn summary(items: &[Item]) -> String {
    let changes = text::count(items.len(), "change");
    match items.iter().filter(|item| item.concern.is_some()).count() {
        0 => changes,
        marked => format!("{changes}, {marked} marked"),
    }
}

impl Item {
    fn heading(&self) -> &'static str {
        match self.concern {
            Some(Concern::Program) => "Runs a new program",
            Some(Concern::Access) => "Widens access",
            Some(Concern::Review) => "Lowers a review",
            Some(Concern::Enforcement) => "Loosens enforcement",
            Some(Concern::Unknown) => "Has an unknown effect",
            None => self.topic,
        }
    }
}
