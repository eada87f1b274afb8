//! Tells a cited approval from a text that says there is none.

use super::words;

/// A text that opens with one of these cites no approval.
const OPENING_DENIALS: [&str; 12] =
    ["no", "none", "not", "n/a", "nothing", "never", "will", "need", "needs", "なし", "特になし", "まだ"];

/// These say so wherever they stand.
const DENIALS: [&str; 27] = [
    "pending",
    "awaiting",
    "waiting",
    "requested",
    "denied",
    "rejected",
    "declined",
    "refused",
    "revoked",
    "withdrawn",
    "unapproved",
    "not approve",
    "not been approved",
    "n't approved",
    "not granted",
    "not given",
    "not yet",
    "no approval",
    "to be approved",
    "to be confirmed",
    "未承認",
    "承認待",
    "承認されていな",
    "承認なし",
    "未取得",
    "保留",
    "却下",
];

#[derive(Debug, PartialEq)]
pub enum Approval {
    Cited,
    /// It opens by saying that there is none.
    Absent,
    /// It cites one, and goes on to say that something is not approved.
    Qualified,
}

/// The text must have no markup.
pub fn read(text: &str) -> Approval {
    let text = text.trim();
    let (is_ticked, text) = words::split_checkbox(words::after_bullet(text).unwrap_or(text));
    let text = words::bare(text);
    let first_sentence = text.split(['.', ';', ',', '\n']).next().unwrap_or_default();
    let answer = first_sentence.rsplit(':').next().unwrap_or_default();
    let opens_with_denial =
        words::after_any(text, &OPENING_DENIALS).is_some() || words::is_one_of(answer, &["no", "false"]);
    if is_ticked == Some(false) || opens_with_denial || has_denial(first_sentence) {
        return Approval::Absent;
    }
    if has_denial(text) { Approval::Qualified } else { Approval::Cited }
}

/// Japanese has no spaces, so its phrases count inside a word too.
fn has_denial(text: &str) -> bool {
    let text = text.to_lowercase().replace("n't", " not");
    DENIALS.iter().any(|denial| {
        if denial.is_ascii() { words::has_any(&text, &[denial]) } else { text.contains(denial) }
    })
}
