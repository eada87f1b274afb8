//! The hook that holds what a host ignores: read-only roles, no delegation, named roles, outcomes.
//!
//! A host starts it for every guarded call, so it never loads the policy. It reads a small file of
//! [`Rules`] that the host's pack renders beside the hook's entry.

// Pure: an event and the rules to a verdict.
mod decide;
mod rules;

// Effects.
mod layers;

use self::decide::Verdict;
pub use self::layers::Registered;

use crate::host::hook::Dialect;
use crate::system::confine;

/// What to print for the event that a host sent. `None` leaves the call to the host.
pub fn answer(
    dialect: Dialect,
    registered: Registered,
    input: &str,
) -> serde_json::Result<Option<serde_json::Value>> {
    let Some(event) = dialect.event(input)? else { return Ok(None) };
    let layers = layers::find(dialect, registered, &event.cwd);
    let verdict = decide::decide(dialect, &event, &layers, confine::launcher);
    Ok(verdict.map(Verdict::into_json))
}
