//! The report of `rolecast route`. The doc comments on its fields are the JSON Schema's descriptions.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::Decision;
use crate::base::source::Position;
use crate::policy::handoff::{Filled, Flaw, NOT_PROVIDED};
use crate::policy::{Choice, Policy, Team};
use crate::routing::{Destination, Facts, Reason, Row};

/// Who does each stage of a task, and who is next.
#[derive(Serialize, JsonSchema)]
pub struct RouteReport {
    /// The answer on the first host, and on all that agree with it.
    #[serde(flatten)]
    pub answer: Answer,
    /// The answer on each host that has different roles and so a different answer, by the host's name.
    #[serde(serialize_with = "serialize_by_host")]
    #[schemars(with = "IndexMap<String, Answer>")]
    pub differing_hosts: Vec<Answer>,
    /// The value of each fact that was given or has a default.
    pub facts: IndexMap<String, String>,
    /// The check of the handoff. It is there with `--handoff`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handoff: Option<HandoffCheck>,
    /// Whether the question gave any outcomes.
    #[serde(skip)]
    pub has_history: bool,
}

/// How the task is routed on the hosts that agree about it.
#[derive(Serialize, JsonSchema)]
pub struct Answer {
    /// The stages that the facts decide, in order, by name.
    pub stages: IndexMap<String, StageAnswer>,
    /// Who is next: a role, `main`, `human` or `done`. Without `--after`, it is who begins.
    pub next: Destination,
    /// What `next` is to do: a stage, or for `main` also `revise`, to put the request right, or `facts`,
    /// to settle those. For `human` it is the stage that follows the answer. It is null for `done`.
    pub stage: Option<String>,
    /// Why they are next, and what they run on.
    pub next_step: NextStep,
    /// The title of each of those hosts, by its name. It is empty if the policy targets no host.
    #[serde(skip)]
    pub host_titles: IndexMap<String, String>,
}

/// Who does one stage.
#[derive(Serialize, JsonSchema)]
pub struct StageAnswer {
    /// The name of the route.
    pub route: String,
    /// A role, `main`, `skip` or `human`.
    pub role: Destination,
    /// What the role runs on, on the first host.
    #[serde(flatten)]
    pub first_host: ModelAndEffort,
    /// What the role runs on, by the host's name.
    pub hosts: IndexMap<String, ModelAndEffort>,
    /// The reason that the policy gives for the row.
    pub why: Option<String>,
    /// Where the deciding row is written.
    pub row: Position,
    /// What the role runs on: on each host in order, or by its tier if the policy targets no host.
    #[serde(skip)]
    pub choices: Vec<Option<Choice>>,
}

/// The next step.
#[derive(Serialize, JsonSchema)]
pub struct NextStep {
    /// What the next agent runs on, by the host's name.
    pub hosts: IndexMap<String, ModelAndEffort>,
    /// Where the recovery row is written, if one was used.
    pub row: Option<Position>,
    /// Why this is the next step, in words.
    pub reason: String,
    /// What the agent runs on: on each host in order, or by its tier if the policy targets no host.
    #[serde(skip)]
    pub choices: Vec<Option<Choice>>,
}

/// What an agent runs on.
#[derive(Serialize, JsonSchema)]
pub struct ModelAndEffort {
    /// The model's id. It is null if the model is inherited, or if no agent runs.
    pub model: Option<String>,
    /// The effort. It is null if the effort is inherited, or if no agent runs.
    pub effort: Option<String>,
}

/// What was found in a filled-in handoff.
#[derive(Serialize, JsonSchema)]
pub struct HandoffCheck {
    /// Whether the handoff is complete.
    pub ok: bool,
    /// What makes it incomplete.
    pub problems: Vec<Flaw>,
    /// The text of each of the policy's fields, by name. An empty field is null, and an empty approval
    /// is `not provided`.
    pub fields: IndexMap<String, Option<String>>,
}

impl RouteReport {
    /// There must be at least one decision.
    pub(super) fn new(
        policy: &Policy,
        decisions: &[Decision<'_>],
        facts: &Facts,
        handoff: Option<HandoffCheck>,
    ) -> RouteReport {
        let mut known_facts = IndexMap::new();
        for fact in &policy.routing.facts {
            if let Some(value) = facts.get(fact) {
                known_facts.insert(fact.name.clone(), fact.values[value].clone());
            }
        }
        RouteReport {
            answer: Answer::new(policy, &decisions[0]),
            differing_hosts: decisions[1..].iter().map(|decision| Answer::new(policy, decision)).collect(),
            facts: known_facts,
            handoff,
            has_history: !decisions[0].history.is_empty(),
        }
    }

    /// Whether a handoff was checked and found incomplete.
    pub fn has_incomplete_handoff(&self) -> bool {
        self.handoff.as_ref().is_some_and(|handoff| !handoff.ok)
    }
}

/// Writes an answer once for each of its hosts.
fn serialize_by_host<S: Serializer>(answers: &[Answer], serializer: S) -> Result<S::Ok, S::Error> {
    let mut by_host = IndexMap::new();
    for answer in answers {
        for host in answer.host_titles.keys() {
            by_host.insert(host, answer);
        }
    }
    by_host.serialize(serializer)
}

impl Answer {
    fn new(policy: &Policy, decision: &Decision<'_>) -> Answer {
        let mut answer = Answer {
            stages: IndexMap::new(),
            next: decision.next.to.clone(),
            stage: decision.next.stage.clone(),
            next_step: NextStep::new(policy, decision),
            host_titles: IndexMap::new(),
        };
        for host in &decision.hosts {
            answer.host_titles.insert(host.name.clone(), host.spec().title.clone());
        }
        for (&stage, row) in &decision.rows {
            answer.stages.insert(stage.to_owned(), StageAnswer::new(policy, decision, stage, row));
        }
        answer
    }
}

impl StageAnswer {
    fn new(policy: &Policy, decision: &Decision<'_>, stage: &str, row: &Row) -> StageAnswer {
        let place = policy.layers.place(&["routing", "stages", stage, &row.index.to_string()]);
        StageAnswer {
            route: row.route.clone(),
            role: row.role.clone(),
            first_host: ModelAndEffort::new(decision.team, &row.role),
            hosts: model_and_effort_by_host(decision, &row.role),
            why: row.why.clone(),
            row: place.position(),
            choices: choices(decision, &row.role),
        }
    }
}

impl NextStep {
    fn new(policy: &Policy, decision: &Decision<'_>) -> NextStep {
        let destination = &decision.next.to;
        let mut row_position = None;
        let mut reason = decision.next.reason.to_string();
        // Unlike the guard, this can say where the row is written.
        if let Reason::Recovery { row, uses, max, .. } = decision.next.reason {
            let position = policy.layers.place(&["routing", "recovery", &row.to_string()]).position();
            reason = format!("by {position}");
            if let Some(max) = max {
                reason += &format!(", use {uses} of {max}");
            }
            if let Some(why) = decision.next.reason.why() {
                reason += &format!(": {why}");
            }
            row_position = Some(position);
        }
        NextStep {
            hosts: model_and_effort_by_host(decision, destination),
            row: row_position,
            reason,
            choices: choices(decision, destination),
        }
    }
}

impl ModelAndEffort {
    fn new(team: &Team, destination: &Destination) -> ModelAndEffort {
        let choice = choice(team, destination).unwrap_or_default();
        ModelAndEffort { model: choice.model, effort: choice.effort }
    }
}

fn model_and_effort_by_host(
    decision: &Decision<'_>,
    destination: &Destination,
) -> IndexMap<String, ModelAndEffort> {
    let mut by_host = IndexMap::new();
    for host in &decision.hosts {
        by_host.insert(host.name.clone(), ModelAndEffort::new(&host.team, destination));
    }
    by_host
}

fn choices(decision: &Decision<'_>, destination: &Destination) -> Vec<Option<Choice>> {
    if decision.hosts.is_empty() {
        return vec![choice(decision.team, destination)];
    }
    decision.hosts.iter().map(|host| choice(&host.team, destination)).collect()
}

/// What a destination runs on, if it is an agent.
fn choice(team: &Team, destination: &Destination) -> Option<Choice> {
    match destination {
        Destination::Role(id) => team.roles.get(id).map(|role| role.choice.clone()),
        Destination::Main => Some(team.main.choice.clone()),
        Destination::Skip | Destination::Human | Destination::Done => None,
    }
}

impl HandoffCheck {
    pub(super) fn new(policy: &Policy, filled: &Filled, flaws: Vec<Flaw>) -> HandoffCheck {
        let mut fields = IndexMap::new();
        for (name, field) in &policy.handoff {
            let text = match filled.fields.get(name) {
                Some(text) => Some(text.clone()),
                None if field.approval => Some(NOT_PROVIDED.to_owned()),
                None => None,
            };
            fields.insert(name.clone(), text);
        }
        HandoffCheck { ok: flaws.is_empty(), problems: flaws, fields }
    }
}
