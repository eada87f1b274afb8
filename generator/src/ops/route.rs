//! `rolecast route`: says who does each stage of a task, and who is next after some outcomes.

mod report;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

pub use self::report::{Answer, HandoffCheck, RouteReport};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::source::{MAX_BYTES, Source};
use crate::base::text;
use crate::policy::handoff::{self, Filled, Flaw};
use crate::policy::{self, Host, Policy, Team};
use crate::routing::{Destination, Facts, HistoryEntry, Next, Reason, Row, Table, Undecided};

/// What is known of a task.
pub struct Question<'a> {
    /// Each is `FACT=VALUE`, or the name of a fact that is true.
    pub facts: &'a [String],
    /// The file of a filled-in handoff. `-` is standard input.
    pub handoff: Option<&'a Path>,
    /// The outcomes so far in their order, each as `ROLE:OUTCOME`, or `human` for a person's answer.
    pub after: &'a [String],
    /// The one host to answer for. Without it, the answer is for all that get files.
    pub host: Option<&'a str>,
}

/// How one task is routed on some hosts.
struct Decision<'a> {
    team: &'a Team,
    /// This is empty if the policy targets no host.
    hosts: Vec<&'a Host>,
    /// The deciding row of each stage that the facts decide, by the stage's name.
    rows: IndexMap<&'a str, &'a Row>,
    /// The index of each missing fact that matters, with the first stage that needs it.
    missing_facts: IndexMap<usize, &'a str>,
    history: Vec<HistoryEntry>,
    /// What follows the history, or else the first step.
    next: Next,
}

pub fn route(policy: &Policy, question: &Question<'_>) -> Result<RouteReport> {
    // A policy with no routing can still have a handoff to check.
    let checks_handoff = question.handoff.is_some() && !policy.handoff.is_empty();
    if policy.routing.is_empty() && !checks_handoff {
        let problem = Diagnostic::error(Code::Usage, "the policy has no `routing`");
        return Err(problem.help("`rolecast explain` shows its roles").into());
    }
    let mut facts = Facts::parse(&policy.routing, question.facts)?;
    let Some(file) = question.handoff else {
        let decisions = merge_agreeing(decide_on_each_team(policy, question, &facts)?);
        return Ok(RouteReport::new(policy, &decisions, &facts, None));
    };

    let filled = handoff::read(&read_handoff(file)?, policy)?;
    let mut flaws = filled.check(policy, &mut facts);
    let decisions = decide_on_each_team(policy, question, &facts)?;
    // A fact may be missing only because its field is flawed, which has been reported already.
    if flaws.is_empty() {
        flaws = missing_fact_flaws(policy, &decisions);
    }
    let decisions = merge_agreeing(decisions);
    flaws.extend(stated_route_flaws(policy, &filled, &decisions));
    let handoff = HandoffCheck::new(policy, &filled, flaws);
    Ok(RouteReport::new(policy, &decisions, &facts, Some(handoff)))
}

/// `-` is standard input.
pub fn read_handoff(file: &Path) -> Result<Arc<Source>> {
    let name = file.to_string_lossy();
    let bytes = read_past_limit(file).map_err(|error| Diagnostic::io("read", &name, &error))?;
    if bytes.len() > MAX_BYTES {
        let message = format!("{name} is past the limit of {} MiB", MAX_BYTES >> 20);
        return Err(Diagnostic::error(Code::PastLimit, message).into());
    }
    match from_utf16(&bytes) {
        Some(text) => Ok(Source::file(&name, text)),
        None => Source::decode(&name, bytes),
    }
}

/// An agent on Windows writes a file with PowerShell's `>`, which before version 6 gives UTF-16.
fn from_utf16(bytes: &[u8]) -> Option<String> {
    let (pairs, []) = bytes.strip_prefix(b"\xff\xfe")?.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().map(|&pair| u16::from_le_bytes(pair))).map(|unit| unit.ok()).collect()
}

/// Reads at most one byte more than the limit, so that an endless stream cannot fill the memory.
fn read_past_limit(file: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> =
        if file.as_os_str() == "-" { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Hosts with different roles can have different answers, so there is one for each set of roles.
fn decide_on_each_team<'a>(
    policy: &'a Policy,
    question: &Question<'_>,
    facts: &Facts,
) -> Result<Vec<Decision<'a>>> {
    let hosts = policy.chosen_hosts(question.host)?;
    if hosts.is_empty() {
        return Ok(vec![decide(&policy.common, hosts, question, facts)?]);
    }
    let mut decisions = Vec::new();
    for group in policy::by_routing(&hosts) {
        decisions.push(decide(&group[0].team, group, question, facts)?);
    }
    Ok(decisions)
}

fn decide<'a>(
    team: &'a Team,
    hosts: Vec<&'a Host>,
    question: &Question<'_>,
    facts: &Facts,
) -> Result<Decision<'a>> {
    let routing = &*team.routing;
    let has_outcomes = !question.after.is_empty();
    let has_handoff = question.handoff.is_some();

    let mut rows = IndexMap::new();
    let mut missing_facts = IndexMap::new();
    // If only outcomes are given, the few stages that need no facts would be noise.
    let only_outcomes = has_outcomes && !has_handoff && question.facts.is_empty();
    if !only_outcomes {
        for stage in &routing.stages {
            match routing.decide(stage, facts) {
                Ok(row) => {
                    rows.insert(stage.name.as_str(), row);
                }
                Err(Undecided::Needs(fact)) => {
                    missing_facts.entry(fact).or_insert(stage.name.as_str());
                }
                Err(Undecided::Uncovered | Undecided::TooHard) => return Err(too_hard_error().into()),
            }
        }
    }
    // After an outcome the question is the next step, so an undecided stage does not matter. With a
    // handoff, a missing fact is a flaw of the handoff.
    if !missing_facts.is_empty() && !has_outcomes && !has_handoff {
        let errors = missing_facts.keys().map(|&fact| missing_fact_error(routing, fact)).collect();
        return Err(Diagnostics(errors));
    }

    let mut history = Vec::new();
    for written in question.after {
        history.push(routing.history_entry(written)?);
    }
    let next = routing.replay(facts, &history)?;
    match &next.reason {
        Reason::NeedsFact { fact, .. } if has_outcomes => {
            Err(missing_fact_error(routing, routing.fact(fact)?).into())
        }
        Reason::Undecidable => Err(too_hard_error().into()),
        _ => Ok(Decision { team, hosts, rows, missing_facts, history, next }),
    }
}

/// Joins the hosts that have different roles but the same answer.
fn merge_agreeing(decisions: Vec<Decision<'_>>) -> Vec<Decision<'_>> {
    let mut merged: Vec<Decision<'_>> = Vec::new();
    for decision in decisions {
        match merged.iter_mut().find(|earlier| earlier.agrees_with(&decision)) {
            Some(earlier) => earlier.hosts.extend(decision.hosts),
            None => merged.push(decision),
        }
    }
    merged
}

impl Decision<'_> {
    fn agrees_with(&self, other: &Decision<'_>) -> bool {
        self.row_indexes() == other.row_indexes()
            && self.next.to == other.next.to
            && self.next.stage == other.next.stage
    }

    fn row_indexes(&self) -> Vec<(&str, usize)> {
        self.rows.iter().map(|(&stage, row)| (stage, row.index)).collect()
    }

    /// The agents that the history names or leads to.
    fn agents_so_far(&self) -> Vec<&Destination> {
        let mut agents = Vec::new();
        for entry in &self.history {
            if let HistoryEntry::Outcome(work) = entry {
                agents.push(&work.agent);
            }
        }
        agents.push(&self.next.to);
        agents
    }
}

/// A flaw for each fact that is missing on the first hosts that miss any.
fn missing_fact_flaws(policy: &Policy, decisions: &[Decision<'_>]) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    if let Some(decision) = decisions.iter().find(|decision| !decision.missing_facts.is_empty()) {
        for (&fact, stage) in &decision.missing_facts {
            let fact = &decision.team.routing.facts[fact];
            let problem = format!("needed to route `{stage}`; {}", handoff::how_to_state(policy, fact));
            flaws.push(Flaw::new(&fact.name, problem));
        }
    }
    flaws
}

/// A handoff names no host, so the routes that it states need to be right for only one. The flaws are
/// those on the hosts that it fits best.
fn stated_route_flaws(policy: &Policy, filled: &Filled, decisions: &[Decision<'_>]) -> Vec<Flaw> {
    let flaws = decisions.iter().map(|decision| {
        filled.check_routes(policy, &decision.team.routing, &decision.rows, &decision.agents_so_far())
    });
    flaws.min_by_key(Vec::len).unwrap_or_default()
}

fn missing_fact_error(routing: &Table, fact: usize) -> Diagnostic {
    let fact = &routing.facts[fact];
    let message = format!("the answer depends on the fact `{}`", fact.name);
    let help = format!("{} Give `{}=` one of {}", fact.ask, fact.name, text::choices(&fact.values));
    Diagnostic::error(Code::MissingFact, message).help(help.trim_start())
}

fn too_hard_error() -> Diagnostic {
    let message = "with so few facts the routing is past the limit of what can be decided quickly";
    Diagnostic::error(Code::PastLimit, message)
}
