//! The hook that holds what a host ignores: what a role may use and start, and its outcome.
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

use self::decide::{Guard, Verdict};
pub use self::search::Registration;
use crate::base::diagnostic::Result;
use crate::host::hook::{Answer, Event, HookHost};
use crate::system::confine;

/// The answer to the event that a host sent as `input`. `None` leaves the call to the host.
pub fn answer(host: HookHost, registration: Registration, input: &str) -> serde_json::Result<Option<Answer>> {
    let Some(event) = Event::read(host.dialect, input)? else { return Ok(None) };
    let cwd = match &event.cwd {
        Some(cwd) => cwd.clone(),
        None => env::current_dir().unwrap_or_default(),
    };
    let pack = host.driver.pack();
    let spec = pack.spec().expect("a driver's pack describes its host");
    let (layers, session) = search::find_layers(host.dialect, &pack, registration, &cwd);
    let guard = Guard {
        dialect: host.dialect,
        spawn: &spec.spawn,
        tools: &spec.tools,
        layers: &layers,
        surroundings: &*session,
    };
    Ok(guard.decide(&event).map(to_answer))
}

/// Runs a script with no right to write, and gives its exit code.
pub fn run_read_only(script: &str) -> Result<i32> {
    confine::run(script)
}

fn to_answer(verdict: Verdict) -> Answer {
    match verdict {
        Verdict::Refuse(reason) => Answer::refuse(signed(&reason)),
        Verdict::Rewrite(arguments) => Answer::rewrite(arguments),
        Verdict::SendBack(reason) => Answer::send_back(signed(&reason)),
        Verdict::Greet(news) => Answer::greet(signed(&news)),
    }
}

/// Tells the model and its user whose hook is speaking.
fn signed(reason: &str) -> String {
    format!("Rolecast: {reason}")
}
