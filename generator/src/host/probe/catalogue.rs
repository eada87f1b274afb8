//! Compares the policy's models with the host's own list, since a host sends a typo as it is written.

use indexmap::IndexMap;
use minijinja::context;

use super::finding::{Aspect, HostFinding};
use super::scratch::Scratch;
use super::setup::Setup;
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result, Severity};
use crate::base::source::Place;
use crate::base::text;
use crate::policy::{Choice, Role};
use crate::routing::MAIN;
use crate::system::process::ProcessOutput;

/// The models that a host knows.
pub struct Catalogue {
    /// By id.
    pub models: IndexMap<String, ListedModel>,
    pub coverage: Coverage,
}

#[derive(Clone, Copy)]
pub enum Coverage {
    /// An id that is not listed is sure to be wrong.
    Complete,
    /// The user's account or provider may have further models.
    Partial,
}

#[derive(Default)]
pub struct ListedModel {
    /// `None` if the host does not say.
    pub efforts: Option<Vec<String>>,
    /// The model that the host suggests in its place.
    pub successor: Option<String>,
}

/// A model of the policy, with the agents that run on it.
struct UsedModel<'a> {
    id: &'a str,
    /// Where the policy gives the id.
    place: Place,
    users: Vec<ModelUser<'a>>,
}

struct ModelUser<'a> {
    /// `None` for the main agent.
    role: Option<&'a Role>,
    choice: &'a Choice,
}

impl Catalogue {
    /// The models that the host knows, if there is a way to tell.
    pub fn ask(
        setup: &Setup<'_>,
        scratch: &Scratch<'_>,
        session: &ProcessOutput,
    ) -> Result<Option<Catalogue>> {
        let probe = &setup.probe;
        let Some(spec) = &probe.spec().models.catalogue else {
            let Some(driver) = probe.driver() else { return Ok(None) };
            return driver.catalogue(setup, scratch, session);
        };
        let mut output = scratch.run(scratch.command(&spec.args))?.stdout;
        if let Some(template) = &spec.ids {
            output = probe.fill(template, &context! { output });
        }
        let ids: Vec<_> = output.split_whitespace().collect();
        if ids.is_empty() {
            return Ok(None);
        }
        // An account that is signed in may have more.
        Ok(Some(Catalogue::of_ids(&ids, Coverage::Partial)))
    }

    /// The catalogue of a host that tells nothing but ids.
    pub fn of_ids(ids: &[&str], coverage: Coverage) -> Catalogue {
        let models = ids.iter().map(|&id| (id.to_owned(), ListedModel::default())).collect();
        Catalogue { models, coverage }
    }

    /// The policy's models that are unknown, legacy, or asked for an effort that they lack.
    pub fn review(&self, setup: &Setup<'_>) -> Vec<HostFinding> {
        let mut findings = Vec::new();
        for used in used_models(setup) {
            let sent_id = setup.subject.host.spec().sent_model(used.id);
            let Some(listed) = self.models.get(used.id).or(self.models.get(sent_id)) else {
                findings.push(self.unknown_model(setup, &used));
                continue;
            };
            if let Some(successor) = &listed.successor {
                findings.push(legacy_model(setup, &used, successor));
            }
            if let Some(efforts) = &listed.efforts {
                findings.extend(unsupported_efforts(setup, &used, efforts));
            }
        }
        findings
    }

    fn unknown_model(&self, setup: &Setup<'_>, used: &UsedModel<'_>) -> HostFinding {
        let mut candidates: Vec<&String> = self.models.keys().collect();
        candidates.extend(setup.subject.host.spec().model_ids());
        candidates.retain(|&candidate| candidate != used.id);
        let help = match text::nearest(used.id, &candidates) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "check the id, or upgrade the host if the model is new".to_owned(),
        };
        let severity = match self.coverage {
            Coverage::Complete => Severity::Error,
            Coverage::Partial => Severity::Warning,
        };
        let message = format!("{} does not know the model `{}`", setup.title(), used.id);
        HostFinding::new(Code::UnknownModel, severity, message, help)
            .at(used.place.clone())
            .about(used.users.iter().map(ModelUser::name))
            .causing(&[Aspect::Started, Aspect::Model])
    }
}

impl ModelUser<'_> {
    fn name(&self) -> &str {
        self.role.map_or(MAIN, |role| &role.id)
    }
}

/// One entry for each tier that an agent runs on.
fn used_models<'a>(setup: &Setup<'a>) -> Vec<UsedModel<'a>> {
    let host = setup.subject.host;
    let mut users = Vec::new();
    for role in setup.roles() {
        users.push(ModelUser { role: Some(role), choice: &role.choice });
    }
    users.push(ModelUser { role: None, choice: &host.team.main.choice });

    let mut by_tier = IndexMap::new();
    for user in users {
        let (Some(tier), Some(id)) = (&user.choice.tier, &user.choice.model) else { continue };
        let used = by_tier.entry(tier).or_insert_with(|| {
            let place = setup.subject.policy.model_origin(host, tier);
            UsedModel { id, place, users: Vec::new() }
        });
        used.users.push(user);
    }
    by_tier.into_values().collect()
}

fn legacy_model(setup: &Setup<'_>, used: &UsedModel<'_>, successor: &str) -> HostFinding {
    let message = format!("{} calls `{}` a legacy model", setup.title(), used.id);
    let help = format!("it suggests `{successor}`; `rolecast update --models` moves the policy off it");
    Diagnostic::note(Code::LegacyModel, message).at(used.place.clone()).help(help).into()
}

fn unsupported_efforts(setup: &Setup<'_>, used: &UsedModel<'_>, efforts: &[String]) -> Vec<HostFinding> {
    let mut findings = Vec::new();
    for user in &used.users {
        let Some(effort) = &user.choice.effort else { continue };
        if efforts.contains(effort) {
            continue;
        }
        let message = format!("on {}, `{}` does not take the effort `{effort}`", setup.title(), used.id);
        let fix = format!("use {}", text::choices(efforts));
        let finding = HostFinding::error(Code::UnsupportedEffort, message, fix)
            .at(setup.subject.policy.origin(setup.subject.host, user.role, "effort"))
            .about([user.name()])
            .causing(&[Aspect::Started, Aspect::Effort]);
        findings.push(finding);
    }
    findings
}
