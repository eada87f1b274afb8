//! `requires`: the versions of Rolecast that may read a layer.
//!
//! A layer for a later version may have anything in it, so this is the first thing to look at.

use std::sync::Arc;

use semver::{Version, VersionReq};
use serde_json::Value;

use super::layers::child;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::inputs::Inputs;
use crate::base::source::{Place, Source};
use crate::format::yaml::{self, Budget};

const KEY: &str = "requires";
const THIS_VERSION: &str = env!("CARGO_PKG_VERSION");
const FORMS: &str =
    "write the oldest version that will do, such as `\"0.2\"`, or a range, such as `\">=0.2, <0.4\"`";

/// Parses a layer that this version may read, and takes the key out of it.
pub(super) fn parse(source: &Arc<Source>, inputs: &dyn Inputs, budget: &Budget) -> Result<Value> {
    let mut parsed = yaml::parse(source, budget);
    if !inputs.is_past_revision() {
        match &parsed {
            Ok(tree) => check(source, tree)?,
            Err(_) => check_line_alone(source)?,
        }
    }
    if let Ok(Value::Object(keys)) = &mut parsed {
        keys.retain(|key, _| !key.eq_ignore_ascii_case(KEY));
    }
    parsed
}

/// A later version may also read YAML that this one refuses.
fn check_line_alone(source: &Source) -> Result<()> {
    for (index, line) in source.text.lines().enumerate() {
        let Some((key, value)) = line.split_once(':') else { continue };
        if !key.trim_end().eq_ignore_ascii_case(KEY) {
            continue;
        }
        let alone = Source::new(source.origin.clone(), "\n".repeat(index) + line + "\n");
        if let Ok(tree) = yaml::parse(&alone, &Budget::default()) {
            // The value may go on in the lines below, and then this one says nothing.
            return if tree[key.trim_end()] == "" { Ok(()) } else { check(&alone, &tree) };
        }
        if value.trim_start().starts_with(['>', '*']) {
            let range = value.split(" #").next().unwrap_or(value).trim();
            let problem = Diagnostic::error(Code::Syntax, "YAML cannot read this range without quotes");
            return Err(problem
                .at(Place::line(&alone, index))
                .help(format!("write `{KEY}: \"{range}\"`"))
                .into());
        }
    }
    Ok(())
}

fn check(source: &Arc<Source>, tree: &Value) -> Result<()> {
    let place = Place::value(source, &[KEY]);
    let written = match child(tree, KEY) {
        None | Some(Value::Null) => return Ok(()),
        Some(Value::String(text)) => text.as_str(),
        // As a number, 0.10 would be 0.1.
        Some(Value::Number(_)) => &source.text[place.range()],
        Some(_) => "",
    };
    let Some(ranges) = ranges(written) else {
        let problem = Diagnostic::error(Code::BadValue, "this is not a version, or a range of versions");
        return Err(problem.at(place).help(FORMS).into());
    };
    // A build from before a release counts as that release.
    let version = Version::parse(THIS_VERSION).expect("cargo checks a package's version");
    let release = Version::new(version.major, version.minor, version.patch);
    if ranges.iter().any(|range| range.matches(&release)) {
        return Ok(());
    }
    let names: Vec<_> = ranges.iter().map(VersionReq::to_string).collect();
    let message = format!("this policy needs Rolecast {}, and this is {THIS_VERSION}", names.join(" or "));
    let help = "install the wheel, the npm package or the archive of such a version, or build that version from its source";
    Err(Diagnostic::error(Code::Version, message).at(place).help(help).into())
}

/// The ranges of which one has to hold, in Cargo's syntax or in npm's.
fn ranges(written: &str) -> Option<Vec<VersionReq>> {
    let mut ranges = Vec::new();
    for alternative in written.split("||") {
        let mut bounds = Vec::new();
        let mut operator = String::new();
        for word in alternative.split([' ', ',', '\n']).filter(|word| !word.is_empty()) {
            let version = word.trim_start_matches(['<', '>', '=', '^', '~']);
            operator += &word[..word.len() - version.len()];
            if !version.is_empty() {
                bounds.push(bound(&std::mem::take(&mut operator), version.trim_start_matches(['v', 'V'])));
            }
        }
        if !operator.is_empty() {
            return None;
        }
        ranges.push(VersionReq::parse(&bounds.join(", ")).ok()?);
    }
    Some(ranges)
}

/// A version by itself is the oldest that will do. For Cargo it would also shut out the next release.
fn bound(operator: &str, version: &str) -> String {
    let has_wildcard = version.split('.').any(|part| matches!(part, "*" | "x" | "X"));
    match operator {
        "" if !has_wildcard => format!(">={version}"),
        "==" => format!("={version}"),
        _ => format!("{operator}{version}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_people_type_them() {
        let cases = [
            ("0.2", Some(">=0.2")),
            ("v0.2.1", Some(">=0.2.1")),
            (">= v0.2", Some(">=0.2")),
            (">=0.2 <0.4", Some(">=0.2, <0.4")),
            (">=0.2,<0.4", Some(">=0.2, <0.4")),
            ("==0.2.0", Some("=0.2.0")),
            ("0.2.x", Some("0.2.*")),
            ("^0.2 || ~1.1", Some("^0.2 or ~1.1")),
            ("", None),
            ("latest", None),
            ("0.2 - 0.4", None),
            ("0.2 <", None),
            ("=>0.2", None),
            ("0.2 ||", None),
        ];
        for (written, expected) in cases {
            let names =
                ranges(written).map(|ranges| ranges.iter().map(VersionReq::to_string).collect::<Vec<_>>());
            assert_eq!(names.map(|names| names.join(" or ")).as_deref(), expected, "{written}");
        }
    }
}
