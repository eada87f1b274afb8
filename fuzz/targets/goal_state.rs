//! Any stored routing and any stored session can take events and commands. The input's lines are the
//! name of a host, the charter from the guard's rules, the session's state, and then a script for
//! `support/play.rs`, which has the assertions.
#![no_main]

use rolecast::internals::guard::{HookHost, Layers};
use rolecast::internals::session::{Charter, Session};
use rolecast_fuzz::json_lines;
use rolecast_fuzz::play::Play;

/// In the state, this stands for the routing's hash. A goal with another hash is worked out anew, so without
/// it no damaged goal would ever meet a damaged routing.
const HASH: &str = "[HASH]";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let Some(host) = lines.next().and_then(HookHost::named) else { return };
    // With a charter that cannot be read, the guard follows no goal.
    let Ok(charter) = serde_json::from_str::<Charter>(lines.next().unwrap_or_default()) else { return };
    let state = lines.next().unwrap_or_default().replace(HASH, charter.table.hash());

    // With no rules for the roles, every event reaches the goal.
    let no_rules = Layers(Vec::new());
    let mut play = Play::new(host, &no_rules, &charter, Session::read(state.as_bytes()));
    for line in lines {
        play.line(line);
    }
    play.assert_is_stored_whole();
    play.line("goal drop");
    play.assert_is_stored_whole();
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json_lines::mutate(data, size, max_size, seed)
});
