//! Text in a policy: literal, read from a file, or filled in from a template.

use std::cell::{Cell, LazyCell};
use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::value::{Serde, Value};
use minijinja::{Environment, ErrorKind, context};

use super::syntax::{self, Text};
use super::{Choice, Layers, Role, Team};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::inputs::Inputs;
use crate::base::source::Source;
use crate::format::yaml::Budget;
use crate::pack::{Pack, template};

pub(super) struct Prose<'a> {
    layers: &'a Layers,
    inputs: &'a dyn Inputs,
    budget: &'a Budget,
    environment: LazyCell<Environment<'static>, Box<dyn FnOnce() -> Environment<'static>>>,
    /// By the key that names the file, so that each use is read and counted once for all hosts.
    files: HashMap<Vec<String>, Arc<str>>,
    /// Once a limit is hit, the remaining texts are not worth the wait.
    gave_up: Cell<bool>,
}

/// What a `{ template: … }` can refer to. Built only for a policy that has one.
pub(super) struct Values(Option<Value>);

impl<'a> Prose<'a> {
    pub fn new(
        written: &syntax::Policy,
        layers: &'a Layers,
        inputs: &'a dyn Inputs,
        budget: &'a Budget,
    ) -> Self {
        let (language, size) = (written.language, written.roles.len());
        let build = move || template::environment(language, &[], size);
        let environment = LazyCell::new(Box::new(build) as Box<_>);
        Prose { layers, inputs, budget, environment, files: HashMap::new(), gave_up: Cell::new(false) }
    }

    pub fn resolve(&mut self, text: &Text, at: &[&str], values: &Values) -> Result<Arc<str>> {
        match text {
            Text::Literal(text) => Ok(text.clone()),
            _ if self.gave_up.get() => Err(Diagnostics::default()),
            Text::File { file } => self.file(file, &[at, &["file"]].concat()),
            Text::Template { template } => self.template(template, &[at, &["template"]].concat(), values),
            Text::Parts(parts) => {
                let mut joined = String::new();
                for (index, part) in parts.iter().enumerate() {
                    paragraph(
                        &mut joined,
                        &self.resolve(part, &[at, &[&index.to_string()]].concat(), values)?,
                    );
                }
                Ok(joined.into())
            }
        }
    }

    /// The instructions, then how to reply. A role without `returns` is told nothing more.
    pub fn prompt(&self, role: &Role) -> Result<Arc<str>> {
        if role.returns.is_empty() {
            return Ok(role.instructions.clone());
        }
        let values = context! {
            access => role.access.map(|access| access.as_str()),
            delegate => role.delegate,
            returns => Serde(&role.returns),
        };
        let reply =
            self.environment.get_template("shared/reply.md.j2").and_then(|reply| reply.render(values));
        let mut prompt = role.instructions.to_string();
        paragraph(&mut prompt, &reply.map_err(|error| template::explain(&error))?);
        Ok(prompt.into())
    }

    fn file(&mut self, file: &str, at: &[&str]) -> Result<Arc<str>> {
        let key: Vec<_> = at.iter().map(|&key| key.to_owned()).collect();
        if let Some(text) = self.files.get(&key) {
            return Ok(text.clone());
        }
        let place = self.layers.place(at);
        let name = place.source.origin.resolve(file);
        let read = || {
            let missing = || {
                Diagnostic::error(Code::MissingFile, format!("there is no file {name}"))
                    .help("the path is relative to the file that names it")
            };
            let bytes = self.inputs.read(&name)?.ok_or_else(missing)?.bytes;
            self.spend(bytes.len())?;
            Ok(Arc::<str>::from(Source::decode(&name, bytes)?.text.as_str()))
        };
        let text = read().map_err(|problems: Diagnostics| problems.or_at(&place))?;
        self.files.insert(key, text.clone());
        Ok(text)
    }

    fn template(&self, template: &str, at: &[&str], values: &Values) -> Result<Arc<str>> {
        let text =
            self.environment.render_str(template, values.0.clone().unwrap_or_default()).map_err(|error| {
                if error.kind() == ErrorKind::OutOfFuel {
                    self.gave_up.set(true);
                }
                let place = self.layers.place(at);
                let source = error.range().and_then(|range| template.get(range));
                template::explain(&error).at(source.and_then(|source| place.find(source)).unwrap_or(place))
            })?;
        self.spend(text.len().saturating_sub(template.len()))
            .map_err(|problem| problem.at(self.layers.place(at)))?;
        Ok(text.into())
    }

    fn spend(&self, bytes: usize) -> std::result::Result<(), Diagnostic> {
        self.budget.spend(bytes).inspect_err(|_| self.gave_up.set(true))
    }
}

/// Appends `part` after one blank line.
fn paragraph(text: &mut String, part: &str) {
    if part.trim().is_empty() {
        return;
    }
    if !text.is_empty() {
        text.truncate(text.trim_end_matches('\n').len());
        text.push_str("\n\n");
    }
    text.push_str(part);
}

fn has_template(text: &Text) -> bool {
    match text {
        Text::Template { .. } => true,
        Text::Parts(parts) => parts.iter().any(has_template),
        Text::Literal(_) | Text::File { .. } => false,
    }
}

fn all_texts(written: &syntax::Policy) -> impl Iterator<Item = &Text> {
    let roles = written.roles.values().flat_map(|role| std::iter::once(role).chain(role.hosts.values()));
    let mains = std::iter::once(&written.main).chain(written.main.hosts.values());
    (roles.flat_map(|role| [&role.description, &role.instructions]))
        .chain(mains.map(|main| &main.instructions))
        .flatten()
        .chain(written.sections.values())
        .chain(written.style.iter().map(|style| &style.text))
}

impl Values {
    /// `hosts` are the ones that will read the text: one for a role's file, all for shared prose.
    pub fn new(written: &syntax::Policy, team: &Team, host: Option<&str>, hosts: &[&Pack]) -> Values {
        if !all_texts(written).any(has_template) {
            return Values(None);
        }
        let agent = |choice: &Choice, own_tier: &dyn Fn(&str) -> Option<String>| {
            let id = |pack: &&Pack| {
                let tiers = &written.models;
                let tier = crate::base::text::position(
                    &own_tier(&pack.name).or(choice.tier.clone())?,
                    tiers.keys(),
                )?;
                Some((pack.manifest.host.as_ref()?.title.clone(), tiers[tier].get(&pack.name)?.clone()))
            };
            let model = choice
                .model
                .clone()
                .or_else(|| by_host(hosts.iter().filter_map(id).collect()))
                .or(choice.tier.clone());
            [("tier", choice.tier.clone()), ("model", model), ("effort", choice.effort.clone())]
                .map(|(key, value)| (key, Value::from(value)))
        };
        let role = |role: &Role| {
            let own_tier = |host: &str| written.roles[&role.id].hosts.get(host)?.model.clone();
            let rest = [
                ("name", role.name.as_str().into()),
                ("access", role.access.map(|access| access.as_str()).into()),
                ("delegate", role.delegate.into()),
                ("returns", Serde(&role.returns).into()),
            ];
            Value::from_pairs(agent(&role.choice, &own_tier).into_iter().chain(rest))
        };
        let routes = |rows: &[crate::routing::syntax::Row]| {
            let open = rows
                .iter()
                .filter(|row| !written.roles.contains_key(&row.role) || team.roles.contains_key(&row.role));
            Value::from_pairs(open.filter_map(|row| Some((row.route.as_deref()?, row.role.as_str()))))
        };
        Values(Some(context! {
            routes => Value::from_pairs(written.routing.stages.iter().map(|(stage, rows)| (stage.as_str(), routes(rows)))),
            host => host,
            hosts => hosts.iter().map(|pack| pack.name.as_str()).collect::<Value>(),
            models => Serde(&written.models),
            limits => Serde(&written.limits),
            main => Value::from_pairs(agent(&team.main.choice, &|host| written.main.hosts.get(host)?.model.clone())),
            roles => Value::from_pairs(team.roles.iter().map(|(id, own)| (id.as_str(), role(own)))),
        }))
    }
}

/// One id, or `a (Host A) / b (Host B)` for text that several hosts read.
fn by_host(ids: IndexMap<String, String>) -> Option<String> {
    match ids.len() {
        0 | 1 => ids.into_values().next(),
        _ => Some(ids.iter().map(|(host, id)| format!("{id} ({host})")).collect::<Vec<_>>().join(" / ")),
    }
}
