//! All that an agent is told about its goal. A role is called by the name that the host knows.

use crate::base::text;
use crate::format::quote;
use crate::routing::goal::{FACTS, REVISE};
use crate::routing::{Charter, Destination, Facts, Next, Reason, Table};

pub const DAMAGED: &str = "This session's record of its goal was damaged, so it begins anew.";
pub const OLD: &str = "The goal that was open is over a day old, so it is closed.";
pub const EDITED: &str = "The routing has been edited, so the goal's steps were taken through it again.";
pub const OPENED: &str = "No goal was open, so one was opened with no facts.";
pub const ABANDONED: &str = "The goal before this one was not done, and is closed.";
pub const ANSWERED: &str = "If the user's answer changes the goal's facts or lets you write its contract, first run \
     `rolecast goal set`. Otherwise give the answer to whoever is next.";
pub const STILL_OPEN: &str =
    "A goal is open. For other work, first run `rolecast goal start` or `rolecast goal drop`.";
pub const CHANGED_MEANWHILE: &str = "Files changed while it looked, so that does not count.";
pub const CONTRACT_FIRST: &str =
    "It has no contract yet: first run `rolecast goal set --contract FILE`, with any new facts.";
pub const UNREVIEWED: &str = "The work as it is now has not passed its review.";
pub const MAY_STOP: &str = "If you mean to stop here, say that it is unreviewed. You will not be held again.";

/// How many paths are named in a sentence.
const MAX_NAMED: usize = 12;

const USER_CAN_LIFT: &str = "If you see no other way, ask the user: their next message lifts this.";

/// What to do now. `running` has the ids of the roles that are at work on the goal.
pub fn advice(charter: &Charter, next: &Next, running: &[String]) -> String {
    let stage = next.stage.as_deref();
    let because = because(next);
    let success = charter.table.success_word();
    match &next.to {
        Destination::Role(role) if running.contains(role) => {
            format!("Next: wait for `{}`, which is at work.", charter.name_of(role))
        }
        Destination::Role(role) => {
            let for_stage = stage.map(|stage| format!(" for `{stage}`")).unwrap_or_default();
            format!("Next: start `{}`{for_stage}{because}", charter.name_of(role))
        }
        Destination::Main if matches!(next.reason, Reason::WorkSkipped { .. }) && charter.has_handoff => {
            format!(
                "Next: write the contract, and run `rolecast goal set FACT=VALUE... --contract FILE`{because}"
            )
        }
        Destination::Main if stage == Some(FACTS) => {
            format!("Next: give the facts with `rolecast goal set FACT=VALUE`{because}")
        }
        Destination::Main if stage == Some(REVISE) => format!(
            "Next: revise what you asked for{because} Then run `rolecast goal set --contract FILE`, or if \
             no contract changes, `rolecast goal report {success}`."
        ),
        Destination::Main => format!(
            "Next: do {} yourself{because} Then run `rolecast goal report {success}`, or report what failed.",
            stage.map_or("the work".to_owned(), |stage| format!("`{stage}`"))
        ),
        Destination::Human => format!("Next: stop, and ask the user{because}"),
        Destination::Done | Destination::Skip => "The goal is done.".to_owned(),
    }
}

/// The end of a sentence about the next step, with its cause, and then what the policy has to say about it.
fn because(next: &Next) -> String {
    let mut words = match &next.reason {
        Reason::Row { route, .. } if route == next.to.as_str() => ".".to_owned(),
        Reason::Row { route, .. } => format!(" (route {route})."),
        other => format!(" ({}).", other.cause()),
    };
    if let Some(why) = next.reason.why() {
        words += &format!(" {}.", why.trim_end_matches('.'));
    }
    words
}

/// What a child is told of the facts and the routes, which a contract then need not repeat.
pub fn routing_of(table: &Table, facts: &Facts) -> Option<String> {
    if facts.is_empty() {
        return None;
    }
    let mut words = format!("The facts of this goal: {facts}.");
    for stage in &table.stages {
        if let Ok(row) = table.decide(stage, facts)
            && row.route != row.role.as_str()
        {
            words += &format!(" The route of `{}` is {}.", stage.name, row.route);
        }
    }
    Some(words)
}

pub fn open_goal(facts: &Facts) -> String {
    if facts.is_empty() { "A goal is open.".to_owned() } else { format!("A goal is open, with {facts}.") }
}

pub fn ended(charter: &Charter, role: &str, outcome: Option<&str>) -> String {
    match outcome {
        Some(outcome) => format!("`{}` ended with {outcome}.", charter.name_of(role)),
        None => format!("`{}` has ended.", charter.name_of(role)),
    }
}

pub fn outside_surface(paths: &[String]) -> String {
    format!("Changed outside the allowed files: {}.", named(paths))
}

/// A list of paths, of which only the first are spelled out.
pub fn named(paths: &[String]) -> String {
    let mut names: Vec<_> = paths.iter().take(MAX_NAMED).map(|path| quote::code(path)).collect();
    if paths.len() > MAX_NAMED {
        names.push(format!("{} more", paths.len() - MAX_NAMED));
    }
    names.join(", ")
}

pub fn lost(charter: &Charter, role: &str) -> String {
    format!("`{}` stopped with no answer.", charter.name_of(role))
}

pub fn out_of_turn(charter: &Charter, role: &str, next: &Next) -> String {
    format!("`{}` was started though {}; its outcome counts.", charter.name_of(role), who_was(charter, next))
}

pub fn judge_without_diff(charter: &Charter, role: &str) -> String {
    format!("A follow-up brings `{}` no new diff; a new child gets one.", charter.name_of(role))
}

pub fn too_many_writers(charter: &Charter, writers: &[&str]) -> String {
    let names: Vec<_> = writers.iter().map(|role| charter.name_of(role)).collect();
    format!(
        "no more children that write may run beside {}. Wait for the end of that work, or stop it. {USER_CAN_LIFT}",
        text::names(&names)
    )
}

pub fn used_up(charter: &Charter, role: &str, next: &Next) -> String {
    format!(
        "`{}` has had all its tries. {} {USER_CAN_LIFT}",
        charter.name_of(role),
        advice(charter, next, &[])
    )
}

pub fn wrong_role(charter: &Charter, role: &str, next: &Next) -> String {
    format!(
        "it is not the turn of `{}`. {} {USER_CAN_LIFT}",
        charter.name_of(role),
        advice(charter, next, &[])
    )
}

pub fn no_goal() -> String {
    format!("no goal is open. First run `rolecast goal start FACT=VALUE...`. {USER_CAN_LIFT}")
}

pub fn no_contract() -> String {
    format!("the goal has no contract. Give it with `rolecast goal set --contract FILE`. {USER_CAN_LIFT}")
}

pub fn incomplete_contract(flaws: &[String]) -> String {
    format!(
        "the contract is incomplete ({}). Give it again with `rolecast goal set --contract FILE`. {USER_CAN_LIFT}",
        flaws.join("; ")
    )
}

fn who_was(charter: &Charter, next: &Next) -> String {
    match &next.to {
        Destination::Role(role) => format!("`{}` was next", charter.name_of(role)),
        Destination::Main => "you were next".to_owned(),
        Destination::Human => "the user was next".to_owned(),
        Destination::Done | Destination::Skip => "the goal was done".to_owned(),
    }
}
