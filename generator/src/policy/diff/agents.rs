//! Compares the main agent and the roles on one host.

use serde::Serialize;
use serde_json::{Value, json};

use super::report::{Concern, Recorder, RoleChange};
use super::{Side, native, pairs, unordered};
use crate::pack::{Grants, Promise};
use crate::policy::widening::{RoleOnHost, Widening, widenings};
use crate::policy::{Choice, Main, Role};
use crate::routing::MAIN;

/// The limit on which roles may be started has the same key as the one on starting any.
const LIMITS: [Promise; 6] =
    [Promise::Access, Promise::Web, Promise::Mcp, Promise::Skills, Promise::NoDelegation, Promise::Turns];

/// Records the fields of one agent.
struct Fields<'a> {
    role: &'a str,
    /// Nothing was set before, not even by default.
    is_new: bool,
    recorder: &'a mut Recorder,
}

pub(super) fn compare(old: Option<Side<'_>>, new: Side<'_>, recorder: &mut Recorder) {
    compare_defaults(old, new, recorder);
    let no_roles = Default::default();
    for (id, before, after) in pairs(old.map_or(&no_roles, |old| &old.team.roles), &new.team.roles) {
        let before = old.zip(before);
        let mut fields = Fields { role: id, is_new: false, recorder };
        match (before, after) {
            (Some((old, before)), None) => fields.add("enabled", true, false, concern_of_loss(old, before)),
            (Some(_), Some(after)) => compare_role(before, (new, after), &mut fields),
            (None, Some(after)) => {
                fields.add("enabled", false, true, Concern::Access.when(does_more_than_read(&after.grants)));
                fields.is_new = true;
                compare_role(None, (new, after), &mut fields);
            }
            (None, None) => {}
        }
    }
}

/// The main agent and a child with no role. A role that names no model or effort gets theirs.
fn compare_defaults(old: Option<Side<'_>>, new: Side<'_>, recorder: &mut Recorder) {
    let (mut lowers_model, mut lowers_effort) = (false, false);
    for (id, after) in &new.team.roles {
        if let Some(old) = old
            && let Some(before) = old.team.roles.get(id)
            && (after.choice.tier.is_none() || after.choice.effort.is_none())
            && old.is_reviewer(before)
        {
            let (from, to) = (old.strength(before), new.strength(after));
            lowers_model |= after.choice.tier.is_none() && old.is_weaker_model(from.model, to.model);
            lowers_effort |= after.choice.effort.is_none() && old.is_weaker_effort(from.effort, to.effort);
        }
    }
    let (of_model, of_effort) = (Concern::Review.when(lowers_model), Concern::Review.when(lowers_effort));

    let nothing = Main { pin: true, ..Main::default() };
    // Its instructions are among the texts.
    let Main { choice, pin, instructions: _, overridden: _ } = &new.team.main;
    let before = old.map_or(&nothing, |old| &old.team.main);
    let mut fields = Fields { role: MAIN, is_new: false, recorder };
    fields.add("model", before.choice.model_or_tier(), choice.model_or_tier(), of_model);
    fields.add("effort", &before.choice.effort, &choice.effort, of_effort);
    fields.add("pin", before.pin, *pin, None);

    let (before, after) = (old.map_or(&nothing.choice, |old| &old.team.unnamed), &new.team.unnamed);
    recorder.key("delegation.unnamed.model", before.model_or_tier(), after.model_or_tier(), of_model);
    recorder.key("delegation.unnamed.effort", &before.effort, &after.effort, of_effort);
}

fn compare_role(old: Option<(Side<'_>, &Role)>, new: (Side<'_>, &Role), fields: &mut Fields<'_>) {
    let (side, role) = new;
    let Role {
        id,
        name,
        path,
        description,
        instructions,
        choice: Choice { model: _, tier: _, effort, instead_of: _ },
        inherit: _,
        grants,
        holding: _,
        returns,
        judges,
        on_demand,
        extra,
        // These follow from the others, or say where those are written.
        prompt: _,
        nature: _,
        overridden: _,
    } = role;
    let blank = Role { name: id.clone(), ..Role::default() };
    let before = old.map_or(&blank, |(_, before)| before);

    let (mut lowers_model, mut lowers_effort, mut is_reviewer) = (false, false, false);
    if let Some((old, before)) = old
        && old.is_reviewer(before)
    {
        let (from, to) = (old.strength(before), side.strength(role));
        is_reviewer = true;
        lowers_model = old.is_weaker_model(from.model, to.model);
        lowers_effort = old.is_weaker_effort(from.effort, to.effort);
    }
    fields.add("model", model_of(before), model_of(role), Concern::Review.when(lowers_model));
    fields.add("effort", &before.choice.effort, effort, Concern::Review.when(lowers_effort));

    let mut wider = Vec::new();
    if let Some(old) = old.and_then(on_host)
        && let Some(new) = on_host(new)
    {
        wider = widenings(Some(old), new);
    }
    if fields.is_new && grants.access.is_none() {
        // It is the default, and the widest access of all.
        fields.push("access", Value::Null, grants.written(Promise::Access), None);
    }
    if before.grants != *grants {
        compare_limits(&before.grants, grants, is_reviewer, fields);
    }
    // A change of `enforce` moves every limit that the guard holds, and is reported once.
    if old.is_some_and(|(old, _)| old.enforce() == side.enforce()) {
        compare_holders(before, role, &wider, fields);
    }

    let loses_outcome = before.returns.iter().any(|outcome| !returns.contains(outcome));
    let concern = Concern::Review.when(is_reviewer && loses_outcome);
    fields.add("returns", unordered(&before.returns), unordered(returns), concern);
    fields.add("judges", &before.judges, judges, Concern::Review.when(before.judges.is_some()));
    fields.add("on_demand", before.on_demand, *on_demand, None);
    fields.add("name", &before.name, name, Concern::Access.when(replaces_builtin(side, before)));
    let path_text = |path: &Option<_>| path.as_ref().map(ToString::to_string);
    fields.add("path", path_text(&before.path), path_text(path), None);

    if let Some(host) = side.host {
        for change in native::extra_changes(&before.extra, extra, host.spec()) {
            let widens = |widening: &Widening| match widening {
                Widening::Extra { key } => *key == change.top_key,
                Widening::Limit { .. } | Widening::Host => {
                    host.spec().says_what_role_may_use(&change.top_key)
                }
                Widening::Enforcement { .. } => false,
            };
            let concern = match change.concern {
                Some(Concern::Program) => change.concern,
                other => Concern::Access.when(wider.iter().any(widens)).or(other),
            };
            fields.push(&change.key, change.from, change.to, concern);
        }
    }
    if old.is_some() {
        let recorder = &mut *fields.recorder;
        recorder.text(&format!("roles.{id}.description"), Some(&before.description), Some(description), None);
        recorder.text(
            &format!("roles.{id}.instructions"),
            Some(&before.instructions),
            Some(instructions),
            None,
        );
    }
}

fn compare_limits(old: &Grants, new: &Grants, is_reviewer: bool, fields: &mut Fields<'_>) {
    let Grants { access: _, web, mcp: _, skills: _, delegate: _, turns: _ } = new;
    for limit in LIMITS {
        let is_wider = match limit {
            Promise::NoDelegation => {
                !old.is_kept_by(limit, new) || !old.is_kept_by(Promise::DelegationList, new)
            }
            // A role that may not write lacks the web on some hosts, unless it is given it.
            Promise::Web => !old.is_kept_by(limit, new) || *web == Some(true),
            _ => !old.is_kept_by(limit, new),
        };
        let is_cut_short = is_reviewer && limit == Promise::Turns;
        let concern = Concern::Access.when(is_wider && !fields.is_new).or(Concern::Review.when(is_cut_short));
        fields.add(limit.key(), unordered(old.written(limit)), unordered(new.written(limit)), concern);
    }
}

fn compare_holders(old: &Role, new: &Role, wider: &[Widening], fields: &mut Fields<'_>) {
    for &(limit, from) in &old.holding.holders {
        if let Some(to) = new.holding.holder(limit)
            && from != to
        {
            let concern =
                Concern::Enforcement.when(wider.contains(&Widening::Enforcement { limit, from, to }));
            fields.add(&format!("{}.held", limit.key()), from, to, concern);
        }
    }
}

fn on_host<'a>((side, role): (Side<'a>, &'a Role)) -> Option<RoleOnHost<'a>> {
    Some(RoleOnHost { host: side.host?, role })
}

fn model_of(role: &Role) -> Option<&str> {
    if role.inherit { Some("inherit") } else { role.choice.model_or_tier() }
}

fn does_more_than_read(grants: &Grants) -> bool {
    let has_mcp = grants.mcp.as_ref().is_none_or(|tools| !tools.is_empty());
    grants.may_edit() || grants.may_run() || grants.may_delegate() || grants.web == Some(true) || has_mcp
}

fn concern_of_loss(side: Side<'_>, role: &Role) -> Option<Concern> {
    Concern::Review.when(side.is_reviewer(role)).or(Concern::Access.when(replaces_builtin(side, role)))
}

/// Without such a role the host's own agent of that name is back, and has none of the role's limits.
fn replaces_builtin(side: Side<'_>, role: &Role) -> bool {
    side.host.is_some_and(|host| host.spec().is_reserved(&role.name))
}

impl Fields<'_> {
    fn add<T: Serialize + PartialEq>(&mut self, field: &str, from: T, to: T, concern: Option<Concern>) {
        if from != to {
            self.push(field, if self.is_new { Value::Null } else { json!(from) }, json!(to), concern);
        }
    }

    fn push(&mut self, field: &str, from: Value, to: Value, concern: Option<Concern>) {
        let (role, host) = (self.role.to_owned(), self.recorder.host.clone().unwrap_or_default());
        self.recorder.roles.push(RoleChange { role, host, field: field.to_owned(), from, to, concern });
    }
}
