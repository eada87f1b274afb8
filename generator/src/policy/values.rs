//! What a `{ template: … }` in a policy can refer to.

use indexmap::IndexMap;
use minijinja::context;
use minijinja::value::{Serde, Value};

use super::syntax::{self, Text};
use super::{Choice, Role, Team};
use crate::base::text;
use crate::pack::Pack;

/// It is empty for a policy that has no template, since filling it takes time.
#[derive(Default)]
pub(super) struct TemplateValues(pub Value);

struct Builder<'a> {
    written: &'a syntax::Policy,
    readers: &'a [&'a Pack],
}

impl TemplateValues {
    /// `readers` are the hosts that will read the text: one for a role's file, all for shared prose.
    pub fn new(
        written: &syntax::Policy,
        team: &Team,
        host: Option<&str>,
        readers: &[&Pack],
    ) -> TemplateValues {
        if !all_texts(written).into_iter().any(has_template) {
            return TemplateValues::default();
        }
        let builder = Builder { written, readers };
        let main_tier_on = |host: &str| written.main.hosts.get(host)?.model.as_ref();
        TemplateValues(context! {
            routes => builder.routes(team),
            host => host,
            detached => written.detached,
            hosts => readers.iter().map(|pack| pack.name.as_str()).collect::<Value>(),
            models => Serde(&written.models),
            limits => Serde(&written.limits),
            main => Value::from_pairs(builder.choice(&team.main.choice, &main_tier_on)),
            roles => Value::from_pairs(team.roles.iter().map(|(id, role)| (id.as_str(), builder.role(role)))),
        })
    }
}

/// Gives the tier that an agent has under `hosts.<host>`, if it has one.
type TierOnHost<'a, 'w> = &'a dyn Fn(&str) -> Option<&'w String>;

impl<'a> Builder<'a> {
    /// For each stage, each named route's role. A route whose role is disabled is left out.
    fn routes(&self, team: &Team) -> Value {
        let mut stages = Vec::new();
        for (stage, rows) in &self.written.routing.stages {
            let mut routes = Vec::new();
            for row in rows {
                let is_disabled =
                    self.written.roles.contains_key(&row.role) && !team.roles.contains_key(&row.role);
                if !is_disabled && let Some(route) = &row.route {
                    routes.push((route.as_str(), row.role.as_str()));
                }
            }
            stages.push((stage.as_str(), Value::from_pairs(routes)));
        }
        Value::from_pairs(stages)
    }

    fn role(&self, role: &Role) -> Value {
        let tier_on = |host: &str| self.written.roles[&role.id].hosts.get(host)?.model.as_ref();
        let mut fields = self.choice(&role.choice, &tier_on);
        fields.push(("name", role.name.as_str().into()));
        fields.push(("access", role.grants.access.map(|access| access.as_str()).into()));
        fields.push(("delegate", role.grants.may_delegate().into()));
        fields.push(("returns", Serde(&role.returns).into()));
        Value::from_pairs(fields)
    }

    fn choice(&self, choice: &Choice, tier_on: TierOnHost<'_, 'a>) -> Vec<(&'static str, Value)> {
        let model = match &choice.model {
            Some(id) => Some(id.clone()),
            None => self.model_for_all_readers(choice, tier_on),
        };
        vec![
            ("tier", choice.tier.clone().into()),
            ("model", model.into()),
            ("effort", choice.effort.clone().into()),
        ]
    }

    /// One id, or `a (Host A) / b (Host B)` for text that several hosts read. Failing any id, the tier.
    fn model_for_all_readers(&self, choice: &Choice, tier_on: TierOnHost<'_, 'a>) -> Option<String> {
        let tiers = &self.written.models;
        let mut ids_by_title = IndexMap::new();
        for pack in self.readers {
            if let Some(spec) = pack.spec()
                && let Some(tier) = tier_on(&pack.name).or(choice.tier.as_ref())
                && let Some(index) = text::position(tier, tiers.keys())
                && let Some(id) = tiers[index].get(&pack.name)
            {
                ids_by_title.insert(&spec.title, id);
            }
        }
        match ids_by_title.len() {
            0 => choice.tier.clone(),
            1 => Some(ids_by_title[0].clone()),
            _ => {
                let ids: Vec<_> = ids_by_title.iter().map(|(title, id)| format!("{id} ({title})")).collect();
                Some(ids.join(" / "))
            }
        }
    }
}

fn has_template(text: &Text) -> bool {
    match text {
        Text::Template { .. } => true,
        Text::Parts(parts) => parts.iter().any(has_template),
        Text::Literal(_) | Text::File { .. } => false,
    }
}

fn all_texts(written: &syntax::Policy) -> Vec<&Text> {
    let mut texts = Vec::new();
    for role in written.roles.values() {
        for variant in std::iter::once(role).chain(role.hosts.values()) {
            texts.extend([&variant.description, &variant.instructions].into_iter().flatten());
        }
    }
    for main in std::iter::once(&written.main).chain(written.main.hosts.values()) {
        if let Some(instructions) = &main.instructions {
            texts.push(instructions);
        }
    }
    texts.extend(written.sections.values());
    texts.extend(written.rules.values().map(|rule| &rule.text));
    for command in written.commands.values() {
        texts.push(&command.text);
        texts.extend(command.hosts.values().filter_map(|own| own.text.as_ref()));
    }
    if let Some(style) = &written.style {
        texts.push(&style.text);
    }
    texts
}
