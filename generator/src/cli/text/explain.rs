//! The answer of `rolecast explain`.

use serde_json::{Map, Value, json};

use super::Paint;
use super::table::table;
use crate::base::source::Place;
use crate::base::text;
use crate::format::quote;
use crate::policy::{Choice, Host, Policy, Role, Team};
use crate::routing::MAIN;

const INHERITED: &str = "inherited";
const DISABLED: &str = "disabled";

/// A column of the report: a host, or the roles by tier if no host is a target.
#[derive(Clone, Copy)]
struct View<'a> {
    host: Option<&'a Host>,
    team: &'a Team,
}

fn views<'a>(policy: &'a Policy, hosts: &[&'a Host]) -> Vec<View<'a>> {
    let common = hosts.is_empty().then_some(View { host: None, team: &policy.common });
    hosts.iter().map(|&host| View { host: Some(host), team: &host.team }).chain(common).collect()
}

impl View<'_> {
    fn title(&self) -> &str {
        self.host.map_or("Any host", |host| &host.spec().title)
    }

    fn key(&self) -> &str {
        self.host.map_or("any", |host| &host.name)
    }

    /// Where a field was written, or `None` if it has its default.
    fn origin(&self, policy: &Policy, role: Option<&Role>, field: &str) -> Option<Place> {
        let place = match (self.host, role) {
            (Some(host), role) => policy.origin(host, role, field),
            (None, Some(role)) => policy.layers.place(&["roles", &role.id, field]),
            (None, None) => policy.layers.place(&[MAIN, field]),
        };
        Some(place.key()).filter(|place| place.is_written())
    }

    /// Each value of a role, or of the main agent, with the place that set it.
    fn values(&self, policy: &Policy, role: Option<&Role>) -> Vec<(&'static str, String, Option<Place>)> {
        let choice = role.map_or(&self.team.main.choice, |role| &role.choice);
        let or_inherited = |value: Option<&str>| value.unwrap_or(INHERITED).to_owned();
        let own = |field, value: String| (field, value, self.origin(policy, role, field));
        let mut values =
            vec![("tier", or_inherited(choice.tier.as_deref()), self.origin(policy, role, "model"))];
        if let Some(host) = self.host {
            values.push((
                "model",
                or_inherited(choice.model.as_deref()),
                choice.tier.as_ref().map(|tier| policy.model_origin(host, tier).key()),
            ));
        }
        let (_, effort, written) = own("effort", or_inherited(choice.effort.as_deref()));
        let mapped = self
            .host
            .zip(choice.instead_of.as_ref())
            .map(|(host, asked)| (asked, policy.layers.place(&["hosts", &host.name, "efforts", asked])));
        values.extend(mapped.as_ref().map(|(asked, _)| ("asked effort", (*asked).clone(), written.clone())));
        values.push(("effort", effort, mapped.map(|(_, place)| place).or(written)));
        let Some(role) = role else {
            values.extend([
                own("pin", self.team.main.pin.to_string()),
                own("instructions", size(&self.team.main.instructions)),
            ]);
            return values;
        };
        values.extend([
            own("access", or_inherited(role.access.map(|access| access.as_str()))),
            own("delegate", role.delegate.to_string()),
        ]);
        values.extend((!role.returns.is_empty()).then(|| own("returns", role.returns.join(", "))));
        values.extend(role.judges.clone().map(|stage| own("judges", stage)));
        values.extend((role.name != role.id).then(|| own("name", role.name.clone())));
        values.extend(role.path.as_ref().map(|path| own("path", path.to_string())));
        if let Some(host) = self.host.filter(|_| !role.extra.is_empty()) {
            let place = policy.layers.place(&["roles", &role.id, "hosts", &host.name, "extra"]).key();
            values.push((
                "extra",
                role.extra.keys().map(String::as_str).collect::<Vec<_>>().join(", "),
                Some(place),
            ));
        }
        values.extend([
            own("description", size(&role.description)),
            own("instructions", size(&role.instructions)),
        ]);
        values
    }
}

fn size(text: &str) -> String {
    text::count(text.len(), "byte")
}

pub fn all(policy: &Policy, hosts: &[&Host], paint: Paint) -> String {
    let views = views(policy, hosts);
    let main = |view: &View<'_>| {
        let recommended = !view.team.main.pin && view.team.main.choice != Choice::default();
        format!("{}{}", view.team.main.choice, if recommended { " (recommended)" } else { "" })
    };
    let mut rows = vec![[MAIN.to_owned()].into_iter().chain(views.iter().map(main)).collect::<Vec<_>>()];
    for id in policy.routing.parts.keys() {
        let roles: Vec<_> = views.iter().map(|view| view.team.roles.get(id)).collect();
        let cells =
            roles.iter().map(|role| role.map_or_else(|| paint.dim(DISABLED), |role| role.choice.to_string()));
        let mut access: Vec<_> = roles
            .iter()
            .flatten()
            .map(|role| role.access.map_or(INHERITED, |access| access.as_str()))
            .collect();
        access.dedup();
        rows.push([id.clone()].into_iter().chain(cells).chain([access.join(", ")]).collect());
    }
    let header: Vec<_> =
        ["Role"].into_iter().chain(views.iter().map(View::title)).chain(["Access"]).collect();
    table(&header, &rows, paint)
}

pub fn one(policy: &Policy, hosts: &[&Host], id: &str, paint: Paint) -> String {
    let part = |view: &View<'_>| {
        let role = view.team.roles.get(id);
        if role.is_none() && id != MAIN {
            return format!("{}: {DISABLED}\n", paint.bold(view.title()));
        }
        let row = |(field, value, place): (&str, String, Option<Place>)| {
            vec![
                format!("  {field}"),
                value,
                paint.dim(&place.map_or("default".to_owned(), |place| place.position().to_string())),
            ]
        };
        let rows: Vec<_> = view.values(policy, role).into_iter().map(row).collect();
        let loaded = role.map(|role| format!("  The host loads {} into the child.\n", size(&role.prompt)));
        table(&[view.title(), "Value", "Set by"], &rows, paint) + &loaded.unwrap_or_default()
    };
    let description = policy
        .common
        .roles
        .get(id)
        .map(|role| format!("{}: {}\n", paint.bold(id), quote::line(&role.description)));
    description.into_iter().chain(views(policy, hosts).iter().map(part)).collect::<Vec<_>>().join("\n")
}

/// An inherited value is null. `set_by` is there for one role only.
pub fn json(policy: &Policy, hosts: &[&Host], only: Option<&str>) -> Value {
    let views = views(policy, hosts);
    let entry = |view: &View<'_>, role: Option<&Role>| {
        let Choice { tier, model, effort, .. } = role.map_or(&view.team.main.choice, |role| &role.choice);
        let mut entry = match role {
            None => json!({ "model": model, "effort": effort, "tier": tier, "pin": view.team.main.pin }),
            Some(role) => json!({
                "model": model, "effort": effort, "tier": tier, "name": role.name, "access": role.access,
                "delegate": role.delegate, "returns": role.returns, "judges": role.judges, "bytes": role.prompt.len(),
            }),
        };
        if only == Some(role.map_or(MAIN, |role| &role.id)) {
            let places = view
                .values(policy, role)
                .into_iter()
                .filter_map(|(field, _, place)| Some((field, json!(place?.position()))));
            entry["set_by"] = places.collect();
        }
        (view.key().to_owned(), entry)
    };
    let ids = policy.routing.parts.keys().filter(|id| only.is_none_or(|only| only == *id));
    let by_host = |id| {
        views
            .iter()
            .filter_map(|view| Some(entry(view, Some(view.team.roles.get::<String>(id)?))))
            .collect::<Map<_, _>>()
    };
    let roles: Value = ids.map(|id| (id, by_host(id))).filter(|(_, hosts)| !hosts.is_empty()).collect();
    Value::from_iter([("main", views.iter().map(|view| entry(view, None)).collect()), ("roles", roles)])
}
