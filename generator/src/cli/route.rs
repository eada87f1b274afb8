//! `rolecast route`

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::text::route::{self, Answer, Onward};
use super::{Exit, Format, Session};
use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::base::source::{MAX_BYTES, Source};
use crate::base::text;
use crate::policy::handoff::{self, Filled, Flaw};
use crate::policy::{self, Host, Policy, Team};
use crate::routing::{Facts, Journey, Routing, Undecided};

/// Say who does the work, and why
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rolecast route status=ready risk=low freedom=none mechanical\n  rolecast route --after implementer:FAIL_IMPLEMENTATION"
)]
pub struct Args {
    /// What is known of the task. A name alone means `true`
    #[arg(value_name = "FACT=VALUE")]
    facts: Vec<String>,
    /// Take the facts from a filled-in handoff, Markdown or YAML, and check it. `-` is standard input
    #[arg(long, value_name = "FILE")]
    handoff: Option<PathBuf>,
    /// An outcome so far, in order. ROLE did the work; it is not the reviewer
    #[arg(long, value_name = "ROLE:OUTCOME")]
    after: Vec<String>,
    /// Answer for one host [default: all]
    #[arg(long)]
    host: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args, session: &Session) -> Result<Exit> {
    session.as_json_if(
        args.format == Format::Json,
        session.policy().and_then(|policy| answer(args, session, &policy)),
    )
}

fn answer(args: &Args, session: &Session, policy: &Policy) -> Result<Exit> {
    if policy.routing.is_empty() && (args.handoff.is_none() || policy.handoff.is_empty()) {
        return Err(Diagnostic::error(Code::Usage, "the policy has no `routing`")
            .help("`rolecast explain` shows its roles")
            .into());
    }
    let mut facts = given_facts(&args.facts, &policy.routing)?;
    let filled = args.handoff.as_deref().map(|file| handoff::read(&read(file)?, policy)).transpose()?;
    let mut flaws = filled.as_ref().map(|filled| filled.check(policy, &mut facts)).unwrap_or_default();

    // Hosts with different roles can have different answers.
    let hosts = super::explain::hosts(policy, args.host.as_deref())?;
    let mut groups: Vec<_> =
        policy::by_routing(&hosts).into_iter().map(|group| (&group[0].team, group)).collect();
    if groups.is_empty() {
        groups.push((&policy.common, Vec::new()));
    }
    let mut answers: Vec<Answer<'_>> = Vec::new();
    for (team, hosts) in groups {
        let answer = for_team(args, team, hosts, &facts, filled.as_ref(), &mut flaws)?;
        match answers.iter_mut().find(|other| other.agrees_with(&answer)) {
            Some(other) => other.hosts.extend(answer.hosts),
            None => answers.push(answer),
        }
    }
    if let Some(filled) = &filled {
        // A handoff names no host, so its routes need be right for only one.
        let disagreements =
            answers.iter().map(|answer| filled.check_routes(policy, &answer.team.routing, &answer.stages));
        flaws.extend(disagreements.min_by_key(Vec::len).unwrap_or_default());
    }

    let (terminal, handoff) = (&session.terminal, filled.as_ref().map(|filled| (filled, flaws.as_slice())));
    match args.format {
        Format::Human => terminal.out(&route::human(policy, &answers, handoff, terminal.paint))?,
        Format::Json => terminal.json(&route::json(policy, &answers, &facts, handoff))?,
    }
    Ok(Exit::finding_if(!flaws.is_empty()))
}

fn for_team<'a>(
    args: &Args,
    team: &'a Team,
    hosts: Vec<&'a Host>,
    facts: &Facts,
    filled: Option<&Filled>,
    flaws: &mut Vec<Flaw>,
) -> Result<Answer<'a>> {
    let routing = &*team.routing;
    let (mut stages, mut needed) = (IndexMap::new(), IndexMap::new());
    // With outcomes alone, the few stages that need no facts would be noise.
    let asked = args.after.is_empty() || filled.is_some() || !args.facts.is_empty();
    for stage in routing.stages.iter().filter(|_| asked) {
        match routing.decide(stage, facts) {
            Ok(row) => drop(stages.insert(stage.name.as_str(), row)),
            Err(Undecided::Needs(fact)) => drop(needed.entry(fact).or_insert(stage.name.as_str())),
            Err(other) => return Err(undecided(routing, &other).into()),
        }
    }
    let mut journey = Journey::new(routing);
    let mut last = None;
    for event in &args.after {
        let (role, outcome) = routing.event(event)?;
        last = Some(journey.after(&role, &outcome));
    }
    let onward = match last {
        Some(next) => {
            Some(Onward { who: journey.who(next, facts).map_err(|why| undecided(routing, &why))?, next })
        }
        None => None,
    };
    // After an outcome the question is the next step, and a stage that is open does not matter.
    if onward.is_none() && filled.is_none() && !needed.is_empty() {
        return Err(Diagnostics(
            needed.keys().map(|&fact| undecided(routing, &Undecided::Needs(fact))).collect(),
        ));
    }
    if filled.is_some() && flaws.is_empty() {
        let flaw = |(&fact, stage): (&usize, &&str)| Flaw {
            field: routing.facts[fact].name.clone(),
            problem: format!("needed to route `{stage}`"),
        };
        flaws.extend(needed.iter().map(flaw));
    }
    Ok(Answer { team, hosts, stages, onward })
}

fn undecided(routing: &Routing, why: &Undecided) -> Diagnostic {
    let Undecided::Needs(fact) = why else {
        return Diagnostic::error(
            Code::PastLimit,
            "with so few facts the routing is past the limit of what can be decided quickly",
        );
    };
    let fact = &routing.facts[*fact];
    let help = format!("{} Give `{}=` one of {}", fact.ask, fact.name, text::choices(&fact.values));
    Diagnostic::error(Code::MissingFact, format!("the answer depends on the fact `{}`", fact.name))
        .help(help.trim_start())
}

fn given_facts(words: &[String], routing: &Routing) -> Result<Facts> {
    let (mut facts, mut problems) = (Facts::default(), Diagnostics::default());
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or((word, "true"));
        problems.keep(facts.set(routing, name.trim(), value.trim()));
    }
    problems.stop_on_error().map(|()| facts)
}

fn read(file: &Path) -> Result<Arc<Source>> {
    let (name, mut bytes) = (file.to_string_lossy(), Vec::new());
    let mut fill = |reader: &mut dyn Read| reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    let read = if name == "-" {
        fill(&mut std::io::stdin())
    } else {
        std::fs::File::open(file).and_then(|mut file| fill(&mut file))
    };
    if read.map_err(|error| Diagnostic::io("read", &name, &error))? > MAX_BYTES {
        return Err(Diagnostic::error(
            Code::PastLimit,
            format!("{name} is past the limit of {} MiB", MAX_BYTES >> 20),
        )
        .into());
    }
    Source::decode(&name, bytes)
}
