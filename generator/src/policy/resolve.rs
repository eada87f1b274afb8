//! Resolves the agents for one host: a role's own fields, then that host's overrides.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::prose::{Prose, Values};
use super::{Access, Choice, Layers, Main, Role, Style, Team, syntax};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::inputs::Inputs;
use crate::base::path::RelPath;
use crate::base::text;
use crate::format::yaml::Budget;
use crate::pack::{HostSpec, Pack};

/// In place of a tier, an effort or an access: the parent's.
pub(super) const INHERIT: &str = "inherit";

pub(super) struct Resolver<'a> {
    written: &'a syntax::Policy,
    layers: &'a Layers,
    prose: Prose<'a>,
    problems: Diagnostics,
    /// A mistake in a role is met again for each host, and is reported once.
    reported: HashSet<String>,
}

#[derive(Clone, Copy)]
struct On<'a> {
    name: &'a str,
    facts: &'a HostSpec,
}

/// An agent as written, and its overrides for the host at hand.
struct Written<'a, T> {
    at: &'a [&'a str],
    base: &'a T,
    own: Option<(&'a str, &'a T)>,
    overridden: Vec<&'static str>,
}

/// A value with the key path that it was written at.
type Found<'a, V> = Option<(&'a V, Vec<&'a str>)>;

impl<'a, T> Written<'a, T> {
    fn new(at: &'a [&'a str], base: &'a T, hosts: &'a IndexMap<String, T>, on: Option<On<'a>>) -> Self {
        let own = on.and_then(|on| Some((on.name, hosts.get(on.name)?)));
        Written { at, base, own, overridden: Vec::new() }
    }

    fn find<V>(&mut self, key: &'static str, field: fn(&T) -> &Option<V>) -> Found<'a, V> {
        if let Some((host, value)) = self.own.and_then(|(host, own)| Some((host, field(own).as_ref()?))) {
            self.overridden.push(key);
            return Some((value, [self.at, &["hosts", host, key]].concat()));
        }
        Some((field(self.base).as_ref()?, [self.at, &[key]].concat()))
    }

    fn get<V: Clone + 'a>(&mut self, key: &'static str, field: fn(&T) -> &Option<V>) -> Option<V> {
        self.find(key, field).map(|(value, _)| value.clone())
    }
}

fn enabled(role: &syntax::Role, host: Option<&str>) -> bool {
    host.and_then(|host| role.hosts.get(host)?.enabled).or(role.enabled).unwrap_or(true)
}

impl<'a> Resolver<'a> {
    pub fn new(
        written: &'a syntax::Policy,
        layers: &'a Layers,
        inputs: &'a dyn Inputs,
        budget: &'a Budget,
    ) -> Self {
        let prose = Prose::new(written, layers, inputs, budget);
        Resolver { written, layers, prose, problems: Diagnostics::default(), reported: HashSet::new() }
    }

    pub fn finish(self) -> Diagnostics {
        self.problems
    }

    /// The team that belongs to no host. It checks every role, and keeps those that some host has.
    pub fn common(&mut self, packs: &[Arc<Pack>], rendered: &dyn Fn(&Pack) -> bool) -> Team {
        self.misplaced_keys();
        let hosts: Vec<&Pack> = packs.iter().map(Arc::as_ref).filter(|pack| rendered(pack)).collect();
        let mut team = self.settings(None, |_| true);
        team.roles.retain(|id, _| {
            let role = &self.written.roles[id];
            hosts.iter().any(|host| enabled(role, Some(&host.name)))
                || hosts.is_empty() && enabled(role, None)
        });
        self.texts(&mut team, None, &hosts);
        team
    }

    pub fn host(&mut self, pack: &Pack) -> Team {
        let on = pack.manifest.host.as_ref().map(|facts| On { name: &pack.name, facts });
        let mut team = self.settings(on, |role| enabled(role, Some(&pack.name)));
        self.texts(&mut team, on, &[pack]);
        team
    }

    fn report(&mut self, at: &[&str], problem: Diagnostic) {
        if self.reported.insert(format!("{at:?} {}", problem.message)) {
            let place = problem.place.clone().unwrap_or_else(|| self.layers.place(at));
            self.problems.push(problem.at(place));
        }
    }

    fn report_key(&mut self, at: &[&str], problem: Diagnostic) {
        self.report(at, problem.at(self.layers.place(at).key()));
    }

    fn misplaced_keys(&mut self) {
        let nested = || Diagnostic::error(Code::BadValue, "`hosts` cannot stand inside `hosts`");
        for (host, _) in self.written.main.hosts.iter().filter(|(_, own)| !own.hosts.is_empty()) {
            self.report_key(&["main", "hosts", host, "hosts"], nested());
        }
        for (id, role) in &self.written.roles {
            let native = [
                ("name", role.name.is_some()),
                ("path", role.path.is_some()),
                ("extra", !role.extra.is_empty()),
                ("ignored", !role.ignored.is_empty()),
            ];
            for (key, _) in native.into_iter().filter(|&(_, set)| set) {
                let problem = Diagnostic::error(Code::BadValue, format!("`{key}` is for one host"));
                self.report_key(&["roles", id, key], problem.help("move it under the role's `hosts.<host>`"));
            }
            for (host, _) in role.hosts.iter().filter(|(_, own)| !own.hosts.is_empty()) {
                self.report_key(&["roles", id, "hosts", host, "hosts"], nested());
            }
            for (key, text) in [("description", &role.description), ("instructions", &role.instructions)] {
                if text.is_none() {
                    let problem =
                        Diagnostic::error(Code::MissingKey, format!("the role `{id}` has no `{key}`"));
                    self.report(&["roles", id, key], problem.at(self.layers.gap(&["roles", id])));
                }
            }
        }
    }

    /// Everything but the texts, which may refer to all of this.
    fn settings(&mut self, on: Option<On<'_>>, include: impl Fn(&syntax::Role) -> bool) -> Team {
        let written = self.written;
        let mut main = Written::new(&["main"], &written.main, &written.main.hosts, on);
        let choice =
            self.choice(on, main.find("model", |main| &main.model), main.find("effort", |main| &main.effort));
        let pin = main.get("pin", |main| &main.pin).unwrap_or(true);
        let mut unnamed = Written {
            at: &["delegation", "unnamed"],
            base: &written.delegation.unnamed,
            own: None,
            overridden: vec![],
        };
        let roles = written.roles.iter().filter(|(_, role)| include(role));
        Team {
            main: Main { choice, pin, instructions: Arc::default(), overridden: main.overridden },
            unnamed: self.choice(
                on,
                unnamed.find("model", |own| &own.model),
                unnamed.find("effort", |own| &own.effort),
            ),
            roles: roles.map(|(id, role)| (id.clone(), self.role(id, role, on))).collect(),
            ..Team::default()
        }
    }

    fn role(&mut self, id: &str, base: &syntax::Role, on: Option<On<'_>>) -> Role {
        let at = ["roles", id];
        let mut role = Written::new(&at, base, &base.hosts, on);
        let model = role.find("model", |role| &role.model);
        let path = role.find("path", |role| &role.path);
        let names_model = model.is_some();
        let inherit = model.as_ref().is_some_and(|(tier, _)| tier.eq_ignore_ascii_case(INHERIT));
        let choice = self.choice(on, model, role.find("effort", |role| &role.effort));
        // A value that no tier or effort can say, such as a list of models, may pass through `extra`.
        let open = [("model", !names_model), ("effort", choice.effort.is_none())];
        let is_open = |field: &str| open.contains(&(field, true));
        Role {
            id: id.to_owned(),
            name: role.get("name", |role| &role.name).unwrap_or_else(|| id.to_owned()),
            path: path
                .and_then(|(path, at)| RelPath::new(path).map_err(|problem| self.report(&at, problem)).ok()),
            inherit,
            choice,
            access: role.get("access", |role| &role.access).filter(|&access| access != Access::Inherit),
            delegate: role.get("delegate", |role| &role.delegate).unwrap_or(false),
            returns: role.get("returns", |role| &role.returns).unwrap_or_default(),
            judges: role.get("judges", |role| &role.judges),
            extra: on
                .zip(role.own)
                .map(|(on, (_, own))| self.extra(id, own, on, &is_open))
                .unwrap_or_default(),
            overridden: role.overridden,
            ..Role::default()
        }
    }

    fn extra(
        &mut self,
        id: &str,
        own: &syntax::Role,
        on: On<'_>,
        is_open: &dyn Fn(&str) -> bool,
    ) -> serde_json::Map<String, serde_json::Value> {
        let Some(agents) = &on.facts.agents else { return own.extra.clone() };
        for key in own.extra.keys() {
            let problem = if let Some((field, _)) = agents.fields.keys().find(|(_, native)| native == key) {
                if is_open(field) {
                    continue;
                }
                Diagnostic::error(Code::BadValue, format!("`{key}` comes from the role's `{field}`"))
                    .help(format!("set `{field}` beside `extra`"))
            } else if let Some(known) = agents.keys.as_ref().filter(|known| !known.contains(key)) {
                let meant =
                    agents.mistaken.get(key).map(String::as_str).or_else(|| text::nearest(key, known));
                let help = meant.map_or(
                    "move it to `ignored`, which keeps a key without rendering it".to_owned(),
                    |meant| format!("did you mean `{meant}`?"),
                );
                Diagnostic::error(
                    Code::UnknownKey,
                    format!("{} does not know the key `{key}`", on.facts.title),
                )
                .help(help)
            } else {
                continue;
            };
            self.report_key(&["roles", id, "hosts", on.name, "extra", key], problem);
        }
        own.extra.clone()
    }

    fn choice(&mut self, on: Option<On<'_>>, tier: Found<'_, String>, effort: Found<'_, String>) -> Choice {
        let given = |(word, _): &(&String, Vec<&str>)| !word.eq_ignore_ascii_case(INHERIT);
        let mut choice = Choice::default();
        if let Some((name, at)) = tier.filter(given) {
            choice.tier = self.tier(name, &at);
            choice.model = on.zip(choice.tier.as_deref()).and_then(|(on, tier)| self.model(on, tier));
            let takes_effort = on.is_some_and(|on| {
                on.facts.efforts_of(choice.model.as_deref()).is_some_and(|all| !all.is_empty())
            });
            if effort.is_none() && choice.model.is_some() && takes_effort {
                let warning = Diagnostic::warning(
                    Code::MissingEffort,
                    "a model without an effort: the inherited effort may not suit it",
                );
                self.report(&at, warning.help("add an `effort`, or say `effort: inherit`"));
            }
        }
        let asked = effort.as_ref().map(|&(asked, _)| asked);
        choice.effort = effort.filter(given).and_then(|(effort, at)| match on {
            None => Some(effort.to_lowercase()),
            Some(on) => self
                .effort(on, choice.model.as_deref(), effort)
                .map_err(|problem| self.report(&at, problem))
                .ok(),
        });
        let replaced =
            |asked: &&String| choice.effort.as_ref().is_some_and(|used| !used.eq_ignore_ascii_case(asked));
        choice.instead_of = asked.filter(replaced).cloned();
        choice
    }

    fn tier(&mut self, name: &str, at: &[&str]) -> Option<String> {
        let tiers = &self.written.models;
        let found = text::pick("tier", name, tiers.keys()).map_err(|unknown| {
            match tiers.iter().find(|(_, ids)| ids.values().any(|id| id == name)) {
                Some((tier, _)) => {
                    unknown.help(format!("`model` names a tier, not a model id: did you mean `{tier}`?"))
                }
                None if tiers.is_empty() => {
                    unknown.help("`model` names a tier: define it under `models`, with an id for each host")
                }
                None => unknown,
            }
        });
        found.map(str::to_owned).map_err(|problem| self.report(at, problem)).ok()
    }

    fn model(&mut self, on: On<'_>, tier: &str) -> Option<String> {
        let (at, title) = (["models", tier, on.name], &on.facts.title);
        let Some(id) = self.written.models[tier].get(on.name).map(|id| id.trim()).filter(|id| !id.is_empty())
        else {
            let problem =
                Diagnostic::error(Code::MissingKey, format!("the tier `{tier}` has no model for {title}"));
            self.report(
                &at,
                problem.at(self.layers.gap(&at[..2])).help(format!("add `{}: MODEL-ID` to it", on.name)),
            );
            return None;
        };
        if on.facts.knows(id) {
            return Some(id.to_owned());
        }
        let ids: Vec<_> = on.facts.model_ids().collect();
        if let Some(index) = text::position(id, &ids) {
            return Some(ids[index].clone());
        }
        let help = text::nearest(id, &ids)
            .map_or("if it is a new model, all is well".to_owned(), |near| format!("did you mean `{near}`?"));
        self.report(
            &at,
            Diagnostic::warning(
                Code::UnknownModel,
                format!("`{id}` is not a known model of {title}; it is written as it is"),
            )
            .help(help)
            .about([id]),
        );
        Some(id.to_owned())
    }

    /// The effort as the host spells it, or what the policy says to use in its place.
    fn effort(&self, on: On<'_>, model: Option<&str>, effort: &str) -> Result<String, Diagnostic> {
        let mapping = self.written.hosts.get(on.name).map(|host| &host.efforts);
        let instead = mapping.and_then(|map| Some(map[text::position(effort, map.keys())?].as_str()));
        let Some(taken) = on.facts.efforts_of(model) else { return Ok(instead.unwrap_or(effort).to_owned()) };
        if let Some(index) =
            [effort].into_iter().chain(instead).find_map(|effort| text::position(effort, taken))
        {
            return Ok(taken[index].clone());
        }
        let (title, effort) = (&on.facts.title, instead.unwrap_or(effort));
        let subject = model
            .filter(|&model| on.facts.knows(model) && text::position(effort, &on.facts.efforts).is_some());
        let subject = subject.map_or_else(|| title.clone(), |model| format!("{model} on {title}"));
        let help = match text::nearest(effort, taken) {
            None if taken.is_empty() => {
                format!("it takes none: say `effort: inherit` under `hosts.{}`", on.name)
            }
            Some(near) if !effort.ends_with(near) => format!("did you mean `{near}`?"),
            _ => format!(
                "use {}, or say what to use in its place under `hosts.{}.efforts`",
                text::choices(taken),
                on.name
            ),
        };
        Err(Diagnostic::error(Code::UnsupportedEffort, format!("{subject} has no effort `{effort}`"))
            .help(help))
    }

    fn texts(&mut self, team: &mut Team, on: Option<On<'_>>, hosts: &[&Pack]) {
        let written = self.written;
        let values = Values::new(written, team, on.map(|on| on.name), hosts);
        let mut main = Written::new(&["main"], &written.main, &written.main.hosts, on);
        team.main.instructions =
            self.text(main.find("instructions", |main| &main.instructions), &values).unwrap_or_default();
        team.main.overridden.extend(main.overridden);
        for (id, role) in &mut team.roles {
            let (at, base) = (["roles", id], &written.roles[id]);
            let mut source = Written::new(&at, base, &base.hosts, on);
            role.description =
                self.required_text(source.find("description", |role| &role.description), &values);
            role.instructions =
                self.required_text(source.find("instructions", |role| &role.instructions), &values);
            role.overridden.extend(source.overridden);
            role.prompt = self.problems.keep(self.prose.prompt(role)).unwrap_or_default();
        }
        for (title, section) in &written.sections {
            let text = self.text(Some((section, vec!["sections", title])), &values);
            team.sections
                .extend(text.filter(|text| !text.trim().is_empty()).map(|text| (title.clone(), text)));
        }
        team.style = written.style.as_ref().and_then(|style| {
            let text = self.text(Some((&style.text, vec!["style", "text"])), &values)?;
            Some(Style { name: style.name.clone(), description: style.description.clone(), text })
        });
    }

    fn text(&mut self, found: Found<'_, syntax::Text>, values: &Values) -> Option<Arc<str>> {
        let (text, at) = found?;
        let resolved = self.prose.resolve(text, &at, values);
        resolved.map_err(|problems| problems.0.into_iter().for_each(|problem| self.report(&at, problem))).ok()
    }

    /// Hosts drop a role whose description or instructions are blank.
    fn required_text(&mut self, found: Found<'_, syntax::Text>, values: &Values) -> Arc<str> {
        let at = found.as_ref().map(|(_, at)| at.clone()).unwrap_or_default();
        let text = self.text(found, values);
        if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            self.report(
                &at,
                Diagnostic::error(Code::BadValue, "this text is blank, and hosts drop such a role"),
            );
        }
        text.unwrap_or_default()
    }
}
