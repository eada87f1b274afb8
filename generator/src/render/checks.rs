//! Runs a manifest's `checks`, by which a pack refuses a policy or says what its host lacks.

use super::context::{self, Contexts};
use super::engine::Engine;
use crate::diagnostic::{Diagnostic, Diagnostics, Result, Severity};
use crate::pack::{Check, Level};
use crate::policy::Policy;
use crate::{parallel, text};

pub(super) fn run(policy: &Policy, engine: &Engine<'_>, contexts: &Contexts<'_>, problems: &mut Diagnostics) {
    for (index, check) in engine.pack.manifest.checks.iter().enumerate() {
        let found = problems.keep(one(policy, engine, contexts, check, &index.to_string()));
        problems.0.extend(found.flatten());
    }
}

fn one(
    policy: &Policy,
    engine: &Engine<'_>,
    contexts: &Contexts<'_>,
    check: &Check,
    index: &str,
) -> Result<Option<Diagnostic>> {
    let (when, own) =
        (engine.condition(&check.when, &["checks", index, "when"])?, contexts.of_pack(engine.pack));
    let roles = check.each.map_or(&[][..], |_| contexts.roles_of(engine.pack, check.of.as_deref()));
    let holds = parallel::try_map(roles, |(_, value)| when.holds(&context::with_role(&own, value)))?;
    let matching: Vec<_> =
        roles.iter().zip(holds).filter_map(|(role, holds)| holds.then_some(role)).collect();
    let (role, values) = match matching.first() {
        Some((role, value)) => (Some(*role), context::with_role(&own, value)),
        None if check.each.is_none() && when.holds(&own)? => (None, own),
        None => return Ok(None),
    };

    let say = |template, key| engine.inline(template, &["checks", index, key], values.clone());
    let mut message = say(&check.message, "message")?;
    if role.is_some() {
        message +=
            &format!(" ({})", text::names(&matching.iter().map(|(role, _)| &role.id).collect::<Vec<_>>()));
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
    Ok(Some(Diagnostic { severity, message, place, help }))
}
