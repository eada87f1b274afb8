//! The policy's models against the host's own list, since a host sends a typo as it is written.

use indexmap::IndexMap;

use super::finding::{Field, Finding};
use super::setup::Setup;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::text;
use crate::policy::{Choice, Role};
use crate::routing::MAIN;

pub struct Catalogue {
    pub models: IndexMap<String, Model>,
    /// Whether an id that is not listed is sure to be wrong.
    pub complete: bool,
}

#[derive(Default)]
pub struct Model {
    /// `None` if the host does not say.
    pub efforts: Option<Vec<String>>,
    pub successor: Option<String>,
}

impl Catalogue {
    pub fn of_ids(ids: impl IntoIterator<Item: Into<String>>, complete: bool) -> Catalogue {
        Catalogue { models: ids.into_iter().map(|id| (id.into(), Model::default())).collect(), complete }
    }

    pub fn review(&self, setup: &Setup<'_>) -> Vec<Finding> {
        let (policy, host, title) = (setup.subject.policy, setup.subject.host, setup.title());
        let mut by_tier: IndexMap<_, Vec<(Option<&Role>, &Choice)>> = IndexMap::new();
        let roles = setup.roles().map(|role| (Some(role), &role.choice));
        for (role, choice) in roles.chain([(None, &host.team.main.choice)]) {
            if let Some(key) = choice.tier.as_ref().zip(choice.model.as_ref()) {
                by_tier.entry(key).or_default().push((role, choice));
            }
        }

        let mut findings = Vec::new();
        let agent = |role: Option<&Role>| role.map_or(MAIN.to_owned(), |role| role.id.clone());
        for ((tier, id), users) in by_tier {
            let place = policy.model_origin(host, tier);
            let Some(model) = self.models.get(id).or(self.models.get(host.spec().sent_model(id))) else {
                let known: Vec<_> =
                    self.models.keys().chain(host.spec().model_ids()).filter(|&known| known != id).collect();
                let help = match text::nearest(id, &known) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => "check the id, or upgrade the host if the model is new".to_owned(),
                };
                let severity = if self.complete { Severity::Error } else { Severity::Warning };
                let unknown = Diagnostic::new(
                    Code::UnknownModel,
                    severity,
                    format!("{title} does not know the model `{id}`"),
                )
                .at(place);
                let users = users.iter().map(|&(role, _)| agent(role));
                findings.push(
                    Finding::from(unknown.help(help)).about(users).causing(&[Field::Start, Field::Model]),
                );
                continue;
            };
            if let Some(successor) = &model.successor {
                let advice =
                    Diagnostic::note(Code::LegacyModel, format!("{title} calls `{id}` a legacy model"));
                findings.push(
                    advice
                        .at(place)
                        .help(format!("it suggests `{successor}`; this is the line to change"))
                        .into(),
                );
            }
            for (role, choice) in users {
                let asked = choice.effort.as_ref().zip(model.efforts.as_ref());
                if let Some((effort, efforts)) = asked.filter(|(effort, efforts)| !efforts.contains(effort)) {
                    let refused = Diagnostic::error(
                        Code::UnsupportedEffort,
                        format!("on {title}, `{id}` does not take the effort `{effort}`"),
                    )
                    .at(policy.origin(host, role, "effort"))
                    .help(format!("use {}", text::choices(efforts)));
                    findings.push(
                        Finding::from(refused).about([agent(role)]).causing(&[Field::Start, Field::Effort]),
                    );
                }
            }
        }
        findings
    }
}
