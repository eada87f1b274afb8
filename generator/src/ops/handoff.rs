//! `rolecast handoff`: the policy's blank handoff form, and the definitions of its fields.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::policy::{Field, Policy, handoff};

/// The handoff that a policy asks for.
#[derive(Serialize, JsonSchema)]
pub struct HandoffReport<'a> {
    /// The fields, in the order of the form.
    fields: Vec<FieldDefinition<'a>>,
    /// The blank form in Markdown.
    #[serde(skip)]
    pub markdown_form: String,
    /// The blank form in YAML.
    #[serde(skip)]
    pub yaml_form: String,
}

/// One field of the handoff.
#[derive(Serialize, JsonSchema)]
struct FieldDefinition<'a> {
    /// Its key in the policy, and in a YAML form.
    name: &'a str,
    /// Its heading in a Markdown form.
    title: &'a str,
    /// What belongs in it.
    ask: &'a str,
    /// Whether a handoff without it is incomplete.
    required: bool,
    /// The stage that must go to a role for it to be required, if any.
    #[serde(rename = "for")]
    for_stage: Option<&'a str>,
    /// The routing fact that it states, if any.
    fact: Option<&'a str>,
    /// The stage whose route it states, if any.
    stage: Option<&'a str>,
    /// If it is a list whose items have ids, their prefix, such as `AC` for `AC-1`.
    ids: Option<&'a str>,
    /// The field whose every id it must mention, if any.
    covers: Option<&'a str>,
    /// Whether it cites an approval.
    approval: bool,
}

/// Fails for a policy that has no handoff.
pub fn describe(policy: &Policy) -> Result<HandoffReport<'_>> {
    if policy.handoff.is_empty() {
        let problem = Diagnostic::error(Code::Usage, "the policy has no `handoff`");
        return Err(problem.help("list there the fields that a delegation carries").into());
    }
    Ok(HandoffReport {
        fields: policy.handoff.iter().map(|(name, field)| definition(name, field)).collect(),
        markdown_form: handoff::markdown_form(policy),
        yaml_form: handoff::yaml_form(policy),
    })
}

fn definition<'a>(name: &'a str, field: &'a Field) -> FieldDefinition<'a> {
    FieldDefinition {
        name,
        title: &field.title,
        ask: &field.ask,
        required: field.required,
        for_stage: field.for_stage.as_deref(),
        fact: field.fact.as_deref(),
        stage: field.stage.as_deref(),
        ids: field.ids.as_deref(),
        covers: field.covers.as_deref(),
        approval: field.approval,
    }
}
