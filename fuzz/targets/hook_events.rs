//! Any lines can be taken as a session's events on each host, under the default preset's rules. Whatever
//! else an event holds, a read-only role's edit is refused. `support/play.rs` has the other assertions.
#![no_main]

use std::collections::BTreeMap;

use rolecast::internals::guard::{HookHost, Layer, Layers, Rules, RulesFile};
use rolecast::internals::session::{Charter, Session};
use rolecast_fuzz::json_lines;
use rolecast_fuzz::play::Play;
use serde_json::value::{RawValue, to_raw_value};

struct Guarded {
    host: HookHost,
    layers: Layers,
    charter: Charter,
    edit_tool: &'static str,
}

thread_local! {
    static HOSTS: [Guarded; 2] = [
        Guarded::new("codex", include_str!("../../out/contract-loop/.codex/rolecast-guard.json"), "apply_patch"),
        Guarded::new("claude", include_str!("../../out/contract-loop/.claude/rolecast-guard.json"), "Edit"),
    ];
}

libfuzzer_sys::fuzz_target!(|script: &str| {
    HOSTS.with(|hosts| hosts.iter().for_each(|host| host.play(script)));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json_lines::mutate(data, size, max_size, seed)
});

impl Guarded {
    fn new(name: &str, rules: &str, edit_tool: &'static str) -> Guarded {
        let rules = Rules::parse(rules).unwrap();
        let charter = serde_json::from_str(rules.charter.as_ref().unwrap().get()).unwrap();
        let layers = Layers(vec![Layer { file: RulesFile::Read(rules), has_agent: Box::new(|_| false) }]);
        Guarded { host: HookHost::named(name).unwrap(), layers, charter, edit_tool }
    }

    fn play(&self, script: &str) {
        let mut play = Play::new(self.host, &self.layers, &self.charter, Session::default());
        for line in script.lines() {
            play.line(line);
            if let Some(edit) = self.as_edit_by_reviewer(line) {
                let answer = play.answer(&edit).unwrap_or_default();
                assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny", "{edit}");
            }
        }
        play.assert_is_stored_whole();
    }

    /// Any JSON object, with the fields that say who does what replaced. The others stay as they are written.
    fn as_edit_by_reviewer(&self, line: &str) -> Option<String> {
        let mut fields: BTreeMap<String, Box<RawValue>> = serde_json::from_str(line).ok()?;
        // These mark the event of another host, which the guard leaves alone on purpose.
        fields.remove("timestamp");
        fields.remove("cursor_version");
        // Only an end has this one, and the guard gives up on an event in which it is no boolean.
        fields.remove("stop_hook_active");
        for (name, value) in [
            ("hook_event_name", "PreToolUse"),
            ("agent_id", "1"),
            ("agent_type", "test_reviewer"),
            ("tool_name", self.edit_tool),
        ] {
            fields.insert(name.to_owned(), to_raw_value(value).unwrap());
        }
        Some(serde_json::to_string(&fields).unwrap())
    }
}
