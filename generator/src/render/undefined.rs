//! Finds the name that a failed template or expression has misspelt.
//!
//! The engine says only that some value is undefined. So each dotted name in the failing text is
//! looked up again, to tell which part is missing and what stands there in its place.

use minijinja::Value;
use minijinja::value::ValueKind;

use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

/// `failing` is the text that the engine blames, and `values` is what it was given.
pub(super) fn explain(failing: &str, values: &Value) -> Option<Diagnostic> {
    // Every second piece is a quoted text.
    for code in failing.split(['"', '\'']).step_by(2) {
        let is_in_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.' | '|');
        for word in code.split(|letter| !is_in_name(letter)) {
            let (dotted, filters) = word.split_once('|').unwrap_or((word, ""));
            let may_be_missing = filters.starts_with("default") || code.contains(&format!("{dotted} is "));
            if !may_be_missing && let Some(problem) = missing_part(dotted, values) {
                return Some(problem);
            }
        }
    }
    None
}

fn missing_part(dotted: &str, values: &Value) -> Option<Diagnostic> {
    let parts: Vec<&str> = dotted.split('.').collect();
    let mut owner = values.clone();
    for (depth, part) in parts.iter().enumerate() {
        if part.is_empty() || owner.kind() != ValueKind::Map {
            return None;
        }
        let value = owner.get_attr(part).ok()?;
        if !value.is_undefined() {
            owner = value;
            continue;
        }
        let known: Vec<String> = owner.try_iter().ok()?.map(|key| key.to_string()).collect();
        let help = match text::nearest(part, &known) {
            Some(near) if depth > 0 || part.len() > 2 => format!("did you mean `{near}`?"),
            // A first part may be a keyword, or a name that the template has set itself.
            _ if depth == 0 => return None,
            _ if known.is_empty() => "it is empty here; test for the key with `in`".to_owned(),
            _ => format!("it has {}", text::names(&known)),
        };
        let message = match depth {
            0 => format!("unknown name `{part}`"),
            _ => format!("`{}` has no `{part}`", parts[..depth].join(".")),
        };
        return Some(Diagnostic::error(Code::BadTemplate, message).help(help));
    }
    None
}
