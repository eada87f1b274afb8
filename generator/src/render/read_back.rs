//! Parses what a template wrote, and compares a role's file with the role.
//!
//! Hosts drop or misread a bad file in silence, so this is the last chance to notice.

use serde_json::Value;

use super::engine::OutputSpec;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::Format;
use crate::format::document::{self, Document};
use crate::policy::Role;

/// The parsed output, or `None` for plain text.
pub(super) fn parse(
    spec: &OutputSpec<'_>,
    path: &RelPath,
    text: &str,
    values: &minijinja::Value,
) -> Result<Option<Document>> {
    let format = spec.output.format.unwrap_or_else(|| Format::of(path.as_str()));
    if format == Format::Text {
        return Ok(None);
    }
    let blame = |offset, message: &str| {
        Diagnostic::error(Code::BadPack, format!("this template gives a bad {path}: {message}"))
            .at(spec.place_that_wrote(values, offset).unwrap_or_else(|| spec.place("template")))
            .help("pass each value through the `toml`, `yaml` or `json` filter, with no quotes around it")
    };
    if format == Format::Frontmatter
        && let Some((frontmatter, _)) = document::split_frontmatter(text)
        && let Some(offset) = frontmatter.find("---")
    {
        return Err(blame(offset + "---\n".len(), "hosts end the frontmatter at any `---`").into());
    }
    match document::parse(format, text) {
        Ok(document) => Ok(Some(document)),
        Err(malformed) => Err(blame(malformed.at, &malformed.message).into()),
    }
}

/// Refuses a role's file that does not say what the policy says of the role.
pub(super) fn compare(spec: &OutputSpec<'_>, path: &RelPath, role: &Role, document: &Document) -> Result<()> {
    if let Some(key) = unwritten_grant(role, document) {
        let message = format!("in {path}, `{key}` is not what holds `{}` to its limits", role.id);
        let help = "write each key of `role.grants`, as in `{{ role.grants|yaml_lines }}`";
        return Err(Diagnostic::error(Code::BadPack, message).at(spec.place("template")).help(help).into());
    }
    let Some(key) = first_difference(spec, role, document) else { return Ok(()) };
    let message = format!("in {path}, `{key}` does not read back as the policy has it for `{}`", role.id);
    let mut help = "write the value through the `toml`, `yaml` or `json` filter";
    if key != "body" && !document.keys.contains_key(key) {
        help = "the template leaves that key out: write it, or correct `host.agents.fields`";
    }
    Err(Diagnostic::error(Code::BadPack, message).at(spec.place("template")).help(help).into())
}

/// Every report of who holds a limit counts on these keys.
fn unwritten_grant<'a>(role: &'a Role, document: &Document) -> Option<&'a String> {
    let (key, _) = role.holding.keys.iter().find(|&(key, value)| document.keys.get(key) != Some(value))?;
    Some(key)
}

fn first_difference<'a>(spec: &OutputSpec<'a>, role: &'a Role, document: &Document) -> Option<&'a str> {
    let fields = &spec.pack().spec()?.agents.as_ref()?.fields;
    let intended_values = [
        (&fields.name, Some(role.name.as_str())),
        (&fields.description, Some(&*role.description)),
        (&fields.model, role.choice.model.as_deref()),
        (&fields.effort, role.choice.effort.as_deref()),
        (&fields.instructions, Some(&*role.prompt)),
    ];
    for (key, intended) in intended_values {
        if let (Some(key), Some(intended)) = (key, intended)
            && document.keys.get(key).map_or(Some(""), Value::as_str) != Some(intended)
        {
            return Some(key);
        }
    }
    for (key, intended) in &role.extra {
        if document.keys.get(key).unwrap_or(&Value::Null) != intended {
            return Some(key);
        }
    }
    if fields.instructions.is_none() && spec.output.format == Some(Format::Frontmatter) {
        let prompt = text::lf(&role.prompt);
        // The search alone would do, but it is slow, and the prompt nearly always ends the file.
        if !document.body.trim_end().ends_with(prompt.trim()) && !document.body.contains(prompt.trim()) {
            return Some("body");
        }
    }
    None
}
