//! Says in a user's words why a value does not fit the type that it is read into.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

use crate::base::code::Code;
use crate::base::diagnostic::Diagnostic;

/// A diagnostic in the role of serde's error. It is boxed because every step of the reading returns one.
#[derive(Debug)]
pub struct Mismatch(pub Box<Diagnostic>);

impl From<Diagnostic> for Mismatch {
    fn from(diagnostic: Diagnostic) -> Mismatch {
        Mismatch(Box::new(diagnostic))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Mismatch {
        Diagnostic::error(Code::BadValue, message.to_string()).into()
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Mismatch {
        let serdes_words = expected.to_string();
        let expected = describe_expected(&serdes_words);
        let message = format!("expected {expected}, found {}", describe_found(found));
        let problem = Diagnostic::error(Code::BadValue, message);
        if found == Unexpected::Unit {
            problem.help("fill it in; `null` only removes what `extends` brought").into()
        } else if expected.starts_with("text") && may_be_unquoted_text(found) {
            problem.help("put it in quotes").into()
        } else {
            problem.into()
        }
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Mismatch {
        match found {
            Unexpected::Unsigned(_) | Unexpected::Signed(_) => Mismatch::custom("the number is out of range"),
            _ => Mismatch::custom(format_args!("expected {expected}, found {found}")),
        }
    }

    fn missing_field(field: &'static str) -> Mismatch {
        Diagnostic::error(Code::MissingKey, format!("`{field}` is missing")).into()
    }

    /// A key that is spelled the same twice never gets into the tree.
    fn duplicate_field(field: &'static str) -> Mismatch {
        let message = format!("`{field}` is given twice, in different letter case");
        Diagnostic::error(Code::Duplicate, message).into()
    }
}

/// Replaces the words in which serde names a Rust type.
fn describe_expected(serdes_words: &str) -> &str {
    match serdes_words {
        "a string" => "text",
        "a boolean" => "`true` or `false`",
        "u32" | "usize" => "a whole number",
        "f64" => "a number",
        _ if serdes_words.starts_with("struct ") => "a map of keys",
        _ => serdes_words,
    }
}

fn describe_found(found: Unexpected<'_>) -> &'static str {
    match found {
        Unexpected::Unit => "nothing",
        Unexpected::Bool(_) => "`true` or `false`",
        Unexpected::Unsigned(_) | Unexpected::Signed(_) | Unexpected::Float(_) => "a number",
        Unexpected::Seq => "a list",
        Unexpected::Map => "a map",
        _ => "text",
    }
}

/// Without quotes, YAML takes `true` for a flag, `5.10` for a number and `Note: this` for a map.
fn may_be_unquoted_text(found: Unexpected<'_>) -> bool {
    matches!(
        found,
        Unexpected::Bool(_)
            | Unexpected::Unsigned(_)
            | Unexpected::Signed(_)
            | Unexpected::Float(_)
            | Unexpected::Map
    )
}
