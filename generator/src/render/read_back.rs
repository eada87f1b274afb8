//! Parses what a template wrote, and compares a role's file with the role.
//!
//! Hosts drop or misread a bad file in silence, so this is the last chance to notice.

use serde_json::Value;

use super::engine::Spec;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::Format;
use crate::format::document::{self, Document};
use crate::policy::Role;

/// The parsed output, or `None` for plain text.
pub(super) fn parse(
    spec: &Spec<'_>,
    path: &RelPath,
    text: &str,
    values: &minijinja::Value,
) -> Result<Option<Document>> {
    let format = spec.output.format.unwrap_or_else(|| Format::of(path.as_str()));
    if format == Format::Text {
        return Ok(None);
    }
    let blame = |at, message: &str| {
        Diagnostic::error(Code::BadPack, format!("this template gives a bad {path}: {message}"))
            .at(spec.author(values, at))
            .help("pass each value through the `toml`, `yaml` or `json` filter, with no quotes around it")
    };
    if format == Format::Frontmatter
        && let Some(at) = document::split_frontmatter(text).and_then(|(head, _)| head.find("---"))
    {
        return Err(blame(at + "---\n".len(), "hosts end the frontmatter at any `---`").into());
    }
    Ok(Some(document::parse(format, text).map_err(|malformed| blame(malformed.at, &malformed.message))?))
}

pub(super) fn compare(spec: &Spec<'_>, path: &RelPath, role: &Role, document: &Document) -> Result<()> {
    let agents = spec.pack().manifest.host.as_ref().and_then(|host| host.agents.as_ref());
    let Some(agents) = agents else { return Ok(()) };
    let intended = |field| match field {
        "name" => Some(role.name.as_str()),
        "description" => Some(&*role.description),
        "model" => role.choice.model.as_deref(),
        "effort" => role.choice.effort.as_deref(),
        _ => Some(&*role.prompt),
    };
    let differs = |&(field, key): &(&'static str, &str)| {
        intended(field)
            .is_some_and(|intended| document.keys.get(key).and_then(Value::as_str) != Some(intended))
    };
    let wrong_field = agents.fields.keys().find(differs).map(|(_, key)| key);
    let wrong_extra = || {
        role.extra
            .iter()
            .find(|&(key, value)| document.keys.get(key).unwrap_or(&Value::Null) != value)
            .map(|(key, _)| key.as_str())
    };
    let has_body = agents.fields.instructions.is_none() && spec.output.format == Some(Format::Frontmatter);
    let wrong_body = || {
        let prompt = text::lf(&role.prompt);
        // The second test alone would do, but it is slow.
        let found =
            document.body.trim_end().ends_with(prompt.trim()) || document.body.contains(prompt.trim());
        (has_body && !found).then_some("body")
    };
    match wrong_field.or_else(wrong_extra).or_else(wrong_body) {
        None => Ok(()),
        Some(key) => Err(Diagnostic::error(
            Code::BadPack,
            format!("in {path}, `{key}` does not read back as the policy has it for `{}`", role.id),
        )
        .at(spec.place("template"))
        .help("write the value through the `toml`, `yaml` or `json` filter")
        .into()),
    }
}
