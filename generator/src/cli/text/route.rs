//! The answer of `rolecast route`.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::Paint;
use super::table::table;
use crate::base::source::Position;
use crate::format::quote;
use crate::policy::handoff::{Filled, Flaw, NOT_PROVIDED};
use crate::policy::{Choice, Host, Policy, Team};
use crate::routing::{Facts, MAIN, Next, Row};

/// The routing of one task, on the hosts that agree about it.
pub struct Answer<'a> {
    pub team: &'a Team,
    pub hosts: Vec<&'a Host>,
    /// The stages that the facts decide.
    pub stages: IndexMap<&'a str, &'a Row>,
    pub onward: Option<Onward<'a>>,
}

pub struct Onward<'a> {
    pub who: &'a str,
    pub next: Next<'a>,
}

type Handoff<'a> = Option<(&'a Filled, &'a [Flaw])>;

impl<'a> Answer<'a> {
    pub fn agrees_with(&self, other: &Answer<'a>) -> bool {
        let essence = |answer: &Answer<'a>| {
            let rows: Vec<_> = answer.stages.iter().map(|(&stage, row)| (stage, row.index)).collect();
            (rows, answer.onward.as_ref().map(|onward| onward.who))
        };
        essence(self) == essence(other)
    }

    /// What `role` runs on: for each host, or by tier if no host is a target.
    fn choices(&self, role: &str) -> Vec<Option<&Choice>> {
        let teams =
            self.hosts.iter().map(|host| &host.team).chain(self.hosts.is_empty().then_some(self.team));
        teams
            .map(|team| {
                if role == MAIN {
                    Some(&team.main.choice)
                } else {
                    team.roles.get(role).map(|role| &role.choice)
                }
            })
            .collect()
    }

    fn runs_on(&self, role: &str) -> impl Iterator<Item = String> {
        self.choices(role).into_iter().map(|choice| choice.map(Choice::to_string).unwrap_or_default())
    }
}

fn row_position(policy: &Policy, stage: &str, row: &Row) -> Position {
    policy.layers.place(&["routing", "stages", stage, &row.index.to_string()]).position()
}

fn recovery_position(policy: &Policy, next: Next<'_>) -> Option<Position> {
    let Next::Recover(row, _) = next else { return None };
    Some(policy.layers.place(&["routing", "recovery", &row.index.to_string()]).position())
}

pub fn human(policy: &Policy, answers: &[Answer<'_>], handoff: Handoff<'_>, paint: Paint) -> String {
    let mut parts = Vec::new();
    for answer in answers {
        let mut titles: Vec<_> = answer.hosts.iter().map(|host| host.spec().title.as_str()).collect();
        titles.extend(answer.hosts.is_empty().then_some("Tier / effort"));
        let line = |(&stage, row): (&&str, &&'_ Row)| {
            let route = if row.route == row.role { "" } else { &row.route };
            let cells = [stage, route, &row.role].map(str::to_owned).into_iter();
            cells
                .chain(answer.runs_on(&row.role))
                .chain([paint.dim(&row_position(policy, stage, row).to_string())])
                .collect()
        };
        if !answer.stages.is_empty() {
            let header = [&["Stage", "Route", "Role"], &titles[..], &["Decided by"]].concat();
            parts.push(table(&header, &answer.stages.iter().map(line).collect::<Vec<_>>(), paint));
        }
        if let Some(Onward { who, next }) = answer.onward {
            let mut text = format!("next: {}\n", paint.bold(who));
            let on_hosts = titles
                .iter()
                .zip(answer.runs_on(who))
                .filter(|(_, choice)| !choice.is_empty() || answers.len() > 1);
            text.extend(on_hosts.map(|(title, choice)| {
                format!("  {title}: {choice}").trim_end_matches([':', ' ']).to_owned() + "\n"
            }));
            parts.push(text + &format!("  {}\n", reason(policy, next)));
        }
    }
    parts.extend(handoff.map(|(filled, flaws)| verdict(policy, filled, flaws, paint)));
    parts.join("\n")
}

fn reason(policy: &Policy, next: Next<'_>) -> String {
    match (next, recovery_position(policy, next)) {
        (Next::Recover(row, used), Some(position)) => {
            let uses = row.max.map(|max| format!(", use {used} of {max}")).unwrap_or_default();
            let why = row.why.as_ref().map(|why| format!(": {}", quote::line(why))).unwrap_or_default();
            format!("by {position}{uses}{why}")
        }
        (Next::Onward(_), _) => {
            "that was a success, so the stages go on, by the facts as they now stand".to_owned()
        }
        _ => "no recovery row has uses left".to_owned(),
    }
}

fn verdict(policy: &Policy, filled: &Filled, flaws: &[Flaw], paint: Paint) -> String {
    let title = |name: &'_ String| {
        policy.handoff.get(name).map_or_else(|| format!("`{name}`"), |field| field.title.clone())
    };
    let approvals = policy.handoff.iter().filter(|(_, field)| field.approval);
    let cited =
        |name| filled.fields.get(name).map_or(NOT_PROVIDED.to_owned(), |text: &String| quote::line(text));
    let mut text: String =
        approvals.map(|(name, field)| format!("{}: {}\n", field.title, cited(name))).collect();
    text += &if flaws.is_empty() {
        paint.good("the handoff is complete")
    } else {
        paint.bad("the handoff is incomplete:")
    };
    text.extend(flaws.iter().map(|flaw| format!("\n  {}: {}", title(&flaw.field), flaw.problem)));
    text + "\n"
}

/// The first answer stands at the top. Where hosts disagree, `differing_hosts` has the others.
pub fn json(policy: &Policy, answers: &[Answer<'_>], facts: &Facts, handoff: Handoff<'_>) -> Value {
    let routing = &policy.routing;
    let mut report = answers.first().map(|answer| answer_json(policy, answer)).unwrap_or_default();
    let others = answers.iter().skip(1).flat_map(|answer| {
        answer.hosts.iter().map(|host| (host.name.clone(), answer_json(policy, answer).into()))
    });
    report.insert("differing_hosts".to_owned(), others.collect::<Map<_, _>>().into());
    let known = routing
        .facts
        .iter()
        .enumerate()
        .filter_map(|(index, fact)| Some((&fact.name, fact.values[facts.get(routing, index)?].as_str())));
    report.insert("facts".to_owned(), known.collect());
    if let Some((filled, flaws)) = handoff {
        let fields = policy.handoff.iter().map(|(name, field)| {
            (name, filled.fields.get(name).map(String::as_str).or(field.approval.then_some(NOT_PROVIDED)))
        });
        report.insert(
            "handoff".to_owned(),
            json!({ "ok": flaws.is_empty(), "problems": flaws, "fields": fields.collect::<Value>() }),
        );
    }
    report.into()
}

fn answer_json(policy: &Policy, answer: &Answer<'_>) -> Map<String, Value> {
    let engine = |choice: Option<&Choice>| json!({ "model": choice.and_then(|own| own.model.as_ref()), "effort": choice.and_then(|own| own.effort.as_ref()) });
    let by_host = |role: &str| {
        answer
            .hosts
            .iter()
            .zip(answer.choices(role))
            .map(|(host, choice)| (&host.name, engine(choice)))
            .collect::<Value>()
    };
    let stage = |(&stage, &row): (&&'_ str, &&'_ Row)| {
        let first = answer.choices(&row.role).first().copied().flatten();
        let value = json!({
            "route": row.route,
            "role": row.role,
            "model": engine(first)["model"],
            "effort": engine(first)["effort"],
            "hosts": by_host(&row.role),
            "why": row.why,
            "row": row_position(policy, stage, row),
        });
        (stage.to_owned(), value)
    };
    let mut report = Map::from_iter([("stages".to_owned(), answer.stages.iter().map(stage).collect())]);
    if let Some(Onward { who, next }) = answer.onward {
        report.insert("next".to_owned(), who.into());
        report.insert("next_step".to_owned(), json!({ "hosts": by_host(who), "row": recovery_position(policy, next), "reason": reason(policy, next) }));
    }
    report
}
