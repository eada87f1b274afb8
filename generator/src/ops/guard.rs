//! The hook that holds what a host ignores: what a role may use and start, and its outcome. It also
//! passes each event on to `goal`.
//!
//! A host starts it for every guarded call, so it never loads the policy. It reads a small file of
//! rules that the host's pack renders beside the hook's entry.

// These are pure: they lead from an event and the rules to a verdict.
mod decide;
mod layers;
mod rules;

// These read the environment and the disk.
mod search;
mod session;

use std::env;
use std::path::Path;

pub use self::decide::{Guard, Surroundings, Verdict};
pub use self::layers::{Layer, Layers, RulesFile};
pub use self::rules::Rules;
pub use self::search::{Registration, Rulebook};
use super::goal::hook::{self, Word};
use super::goal::session_profile;
use super::launch::record::{self, Record};
use crate::base::diagnostic::Result;
use crate::host::hook::{Act, Answer, Event, HookHost, RawEvent};
use crate::routing::Moment;
use crate::system::confine;
use crate::system::sessions::is_session_id;

/// The answer to the event that a host sent as `input`. `None` leaves the call to the host.
pub fn answer(host: HookHost, registration: Registration, input: &str) -> serde_json::Result<Option<Answer>> {
    let Some(raw) = RawEvent::read(host.dialect, input)? else { return Ok(None) };
    let cwd = raw.cwd.clone().unwrap_or_else(|| env::current_dir().unwrap_or_default());
    let session = raw.session_id.as_deref().unwrap_or_default();
    let event = raw.event(host.dialect);
    let moment =
        raw.moment(host.dialect, event.as_ref()).filter(|moment| concerns_goal(host, session, &cwd, moment));
    if event.is_none() && moment.is_none() {
        return Ok(None);
    }

    let rulebook = Rulebook::find(host, registration, &cwd);
    if let Some(Event { act: Act::Spawn(_) | Act::End(_), .. }) = event {
        note_profile(host, &rulebook, session);
    }
    let verdict = event.and_then(|event| judge(host, &rulebook, &event));
    Ok(conclude(&raw, verdict, || hook::follow(host, &rulebook, session, &cwd, moment?)))
}

/// Joins the rules' verdict on an event with the goal's word, which `follow` gives.
pub fn conclude(
    raw: &RawEvent<'_>,
    verdict: Option<Verdict>,
    follow: impl FnOnce() -> Option<Word>,
) -> Option<Answer> {
    let word = match verdict {
        // A call that is refused, and an end that is sent back, have not happened.
        Some(Verdict::Refuse(_) | Verdict::SendBack(_)) => None,
        Some(Verdict::Rewrite(_) | Verdict::Greet(_)) | None => follow(),
    };
    to_answer(raw.hook_event_name.as_deref().unwrap_or_default(), verdict, word)
}

/// Most sessions have no goal, and their events are dismissed before any rules are read.
fn concerns_goal(host: HookHost, session: &str, cwd: &Path, moment: &Moment) -> bool {
    *moment == Moment::Command
        || moment.new_agent().is_some()
        || hook::find_session(host, session, cwd).is_some()
}

/// Tells `audit` that the session has a profile at this moment, whether or not it has a goal.
fn note_profile(host: HookHost, rulebook: &Rulebook, session: &str) {
    if let Some(profile) = session_profile()
        && is_session_id(session)
    {
        let event = record::Event::Session(session.to_owned());
        // No call is held up for the sake of a report.
        Record::now(host.driver.name, &profile, event).append(&rulebook.top).ok();
    }
}

fn judge(host: HookHost, rulebook: &Rulebook, event: &Event) -> Option<Verdict> {
    let pack = host.driver.pack();
    let spec = pack.spec().expect("a driver's pack describes its host");
    let guard = Guard {
        dialect: host.dialect,
        spawn: &spec.spawn,
        tools: &spec.tools,
        layers: &rulebook.layers,
        surroundings: &*rulebook.session,
    };
    guard.decide(event)
}

/// Runs a script with no right to write, and gives its exit code.
pub fn run_read_only(script: &str) -> Result<i32> {
    confine::run(script)
}

/// `event` is the name of the event.
fn to_answer(event: &str, verdict: Option<Verdict>, word: Option<Word>) -> Option<Answer> {
    Some(match (verdict, word) {
        (Some(Verdict::Refuse(reason)), _) | (_, Some(Word::Refuse(reason))) => {
            Answer::refuse(signed(&reason))
        }
        (Some(Verdict::SendBack(reason)), _) | (_, Some(Word::Remind(reason))) => {
            Answer::send_back(signed(&reason))
        }
        (Some(Verdict::Rewrite(arguments)), _) => Answer::rewrite(arguments),
        (Some(Verdict::Greet(greeting)), Some(Word::Tell(news))) => {
            Answer::tell(event, signed(&format!("{greeting} {news}")))
        }
        (Some(Verdict::Greet(text)), None) | (None, Some(Word::Tell(text))) => {
            Answer::tell(event, signed(&text))
        }
        (None, None) => return None,
    })
}

/// Tells the model and its user whose hook is speaking.
fn signed(reason: &str) -> String {
    format!("Rolecast: {reason}")
}
