//! Runs a manifest's `checks`, by which a pack refuses a policy or says what its host lacks.

use minijinja::Value;

use super::context::{self, Contexts};
use super::engine::Engine;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::base::text;
use crate::pack::{Check, Level};
use crate::policy::Policy;

pub(super) fn run(policy: &Policy, engines: &[&Engine<'_>], contexts: &Contexts<'_>) -> Diagnostics {
    let checks = engines
        .iter()
        .flat_map(|engine| engine.pack.manifest.checks.iter().enumerate().map(move |check| (engine, check)));
    let results = crate::base::parallel::map_of_size(
        policy.common.roles.len(),
        &checks.collect::<Vec<_>>(),
        |(engine, (index, check))| one(policy, engine, contexts, check, &index.to_string()),
    );
    Diagnostics(
        results
            .into_iter()
            .flat_map(|result| result.map_or_else(|problems| problems.0, Vec::from_iter))
            .collect(),
    )
}

fn one(
    policy: &Policy,
    engine: &Engine<'_>,
    contexts: &Contexts<'_>,
    check: &Check,
    index: &str,
) -> Result<Option<Diagnostic>> {
    let (at, own) = (["checks", index, "when"], contexts.of_pack(engine.pack));
    let roles = check.each.map_or(&[][..], |_| contexts.roles_of(engine.pack, check.of.as_deref()));
    // One loop in the engine is several times as fast as starting the engine for each role.
    let each = format!("{{% for role in each %}}{{{{ 1 if ({}) else 0 }}}}{{% endfor %}}", check.when);
    let values = minijinja::context! { each => roles.iter().map(|(_, role)| role.clone()).collect::<Value>(), ..own.clone() };
    let holds = if roles.is_empty() { String::new() } else { engine.inline(&each, &at, values)? };
    let matching: Vec<_> =
        roles.iter().zip(holds.chars()).filter_map(|(role, holds)| (holds == '1').then_some(role)).collect();
    let (role, values) = match matching.first() {
        Some((role, value)) => (Some(*role), context::with_role(&own, value)),
        None if check.each.is_none() && engine.condition(&check.when, &at)?.holds(&own)? => (None, own),
        None => return Ok(None),
    };

    let say = |template, key| engine.inline(template, &["checks", index, key], values.clone());
    let mut message = say(&check.message, "message")?;
    let subjects: Vec<_> = matching.iter().map(|(role, _)| role.id.clone()).collect();
    if role.is_some() {
        message += &format!(" ({})", text::names(&subjects));
    }
    let severity = match check.level {
        Level::Error => Severity::Error,
        Level::Warning => Severity::Warning,
        Level::Note => Severity::Note,
    };
    let place = check.at.as_ref().map(|at| {
        let (at, host) = (
            at.split('.').collect::<Vec<_>>(),
            policy.hosts.get(check.of.as_ref().unwrap_or(&engine.pack.name)),
        );
        match (role, host, at.as_slice()) {
            (Some(_), Some(host), [field]) | (None, Some(host), ["main", field]) => {
                policy.origin(host, role, field)
            }
            (Some(role), ..) => policy.layers.place(&[&["roles", &role.id], at.as_slice()].concat()),
            (None, ..) => policy.layers.place(&at),
        }
    });
    let help = check.help.as_ref().map(|help| say(help, "help")).transpose()?;
    let code = check.code.clone().map_or(Code::PackCheck, Code::OfPack);
    Ok(Some(Diagnostic { severity, code, message, place, help, subjects }))
}
