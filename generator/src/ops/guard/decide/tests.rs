//! The verdicts, on a made-up host. Each driver tests its own dialect.

use serde_json::{Value, json};

use super::*;
use crate::host::hook::GuardedTool;
use crate::ops::guard::layers::{Layer, RulesFile};
use crate::policy::History;

/// Its spawn passes on history unless `history` is false, and a `twin` always sees it.
struct MadeUpHooks;

impl HookDialect for MadeUpHooks {
    fn guarded_tool(&self, _name: &str) -> Option<GuardedTool> {
        None
    }

    fn limit_history(&self, history: History, role: &str, _arguments: &Arguments) -> HistoryLimit {
        match history {
            History::None if role == "twin" => HistoryLimit::Exceeded,
            History::None => HistoryLimit::Set { argument: "history", value: false.into() },
            History::OnRequest | History::Host => HistoryLimit::Kept,
        }
    }

    fn patch_commands(&self) -> &'static [&'static str] {
        &["apply_patch"]
    }

    fn names_match(&self, asked: &str, name: &str) -> bool {
        asked.eq_ignore_ascii_case(name)
    }
}

/// A folder with the usual roles. The keys of `changes` replace those of its rules file.
fn layer(changes: Value) -> Layer {
    let mut file = json!({
        "version": 1,
        "role_required": false,
        "history": "host",
        "roles": {
            "builder": { "access": "write" },
            "tester": { "access": "run" },
            "reviewer": { "access": "read-only" },
            "thinker": { "fixed": ["model"] },
            "lead": { "delegate": true, "fixed": ["model", "effort"] },
            "judge": { "returns": ["PASS", "NEEDS_WORK"] },
        },
    });
    for (key, value) in changes.as_object().unwrap() {
        file[key] = value.clone();
    }
    let rules = Rules::parse(&file.to_string()).unwrap();
    Layer { file: RulesFile::Read(rules), has_agent: Box::new(|_| false) }
}

fn project(changes: Value) -> Layers {
    Layers(vec![layer(changes)])
}

fn decide_with(
    launcher: fn() -> Option<String>,
    layers: &Layers,
    child: Option<&str>,
    act: Act,
) -> Option<Verdict> {
    let unnamed = vec!["default".to_owned(), "twin".to_owned()];
    let spawn = Spawn { role: Some("role".to_owned()), unnamed, ..Spawn::default() };
    let guard = Guard { dialect: &MadeUpHooks, spawn: &spawn, layers, launcher };
    guard.decide(&Event { cwd: None, child: child.map(str::to_owned), act })
}

fn by_child(layers: &Layers, role: &str, act: Act) -> Option<Verdict> {
    decide_with(|| None, layers, Some(role), act)
}

fn by_main(layers: &Layers, act: Act) -> Option<Verdict> {
    decide_with(|| None, layers, None, act)
}

fn spawn(arguments: Value) -> Act {
    Act::Spawn(arguments.as_object().cloned())
}

fn command(script: &str) -> Act {
    Act::Command(Some(script.to_owned()))
}

fn end(message: &str) -> Act {
    Act::End(message.to_owned())
}

#[track_caller]
fn assert_refused(verdict: Option<Verdict>, part_of_reason: &str) {
    let Some(Verdict::Refuse(reason)) = &verdict else { panic!("not refused: {verdict:?}") };
    assert!(reason.contains(part_of_reason), "{reason}");
}

#[test]
fn agents_in_no_policy_and_calls_within_the_rules_are_left_alone() {
    let layers = project(json!({ "role_required": true, "history": "none" }));
    assert_eq!(by_main(&layers, spawn(json!({ "role": "stranger", "model": "m" }))), None);
    for (role, act) in [
        ("stranger", command("touch x")),
        ("stranger", Act::Patch),
        ("stranger", spawn(json!({}))),
        ("stranger", end("done")),
        ("Reviewer", Act::Patch),
        ("builder", Act::Patch),
        ("builder", command("apply_patch < change")),
        ("builder", end("done")),
        ("tester", command("rg apply_patch > found")),
        ("reviewer", command("ls")),
    ] {
        let description = format!("{role}: {act:?}");
        assert_eq!(by_child(&layers, role, act), None, "{description}");
    }
}

#[test]
fn a_child_is_held_to_its_role() {
    let layers = project(json!({}));
    for (role, act, reason) in [
        ("reviewer", Act::Patch, "`reviewer` may not edit files"),
        ("reviewer", command("touch x"), "`touch x` is not known to only read"),
        ("reviewer", Act::Command(None), "a call that the guard cannot read"),
        ("tester", Act::Patch, "may not edit files"),
        ("tester", command("apply_patch < change"), "may not edit files"),
        ("builder", spawn(json!({ "role": "tester" })), "may not start another agent"),
        ("lead", Act::Spawn(None), "a call that the guard cannot read"),
    ] {
        assert_refused(by_child(&layers, role, act), reason);
    }
}

#[test]
fn a_read_only_command_is_confined_where_the_system_can() {
    let layers = project(json!({}));
    let verdict =
        decide_with(|| Some("/bin/rolecast".to_owned()), &layers, Some("reviewer"), command("touch x"));
    let expected = json!({ "command": "exec '/bin/rolecast' guard --read-only 'touch x' || exit\ntouch x" });
    assert_eq!(verdict, Some(Verdict::Rewrite(expected.as_object().unwrap().clone())));
}

#[test]
fn only_a_fixed_argument_is_refused() {
    let layers = project(json!({}));
    for (role, argument, is_refused) in [
        ("builder", "model", false),
        ("builder", "effort", false),
        ("thinker", "model", true),
        ("thinker", "effort", false),
        ("lead", "effort", true),
    ] {
        let verdict = by_child(&layers, "lead", spawn(json!({ "role": role, argument: "x" })));
        assert_eq!(verdict.is_some(), is_refused, "{role} with {argument}");
    }
    let by_alias = by_main(&layers, spawn(json!({ "role": "LEAD", "effort": "max" })));
    assert_refused(by_alias, "what `lead` runs on. Start it again without `effort`");
}

#[test]
fn the_hosts_names_for_no_role_are_no_role() {
    let layers = project(json!({ "role_required": true }));
    for name in [Value::Null, json!(" "), json!("default")] {
        assert_refused(by_main(&layers, spawn(json!({ "role": name }))), "Set `role` to `builder`");
    }
}

#[test]
fn history_is_limited_with_a_role_and_without() {
    let layers = project(json!({ "history": "none" }));
    for role in [json!("builder"), Value::Null] {
        let verdict = by_main(&layers, spawn(json!({ "role": role, "message": "m", "history": true })));
        let expected = json!({ "role": role, "message": "m", "history": false });
        assert_eq!(verdict, Some(Verdict::Rewrite(expected.as_object().unwrap().clone())));
    }
    assert_refused(by_main(&layers, spawn(json!({ "role": "twin" }))), "may not see your history");
}

#[test]
fn an_outcome_is_the_last_line() {
    let layers = project(json!({}));
    for (message, has_outcome) in [
        ("Fine.\r\nSTATUS: PASS\r\n\r\n", true),
        ("**Status:** `needs_work`", true),
        ("```\nSTATUS: PASS\n```", true),
        ("STATUS: PASS\nOr maybe not.", false),
        ("STATUS: PASSED", false),
        ("STATUS: COMPLETE", false),
        ("", false),
    ] {
        assert_eq!(by_child(&layers, "judge", end(message)).is_none(), has_outcome, "{message}");
    }
}

#[test]
fn a_nearer_agent_replaces_a_farther_role() {
    let in_a_policy = layer(json!({ "roles": { "reviewer": { "access": "write" } } }));
    let in_no_policy = Layer { file: RulesFile::Absent, has_agent: Box::new(|name| name == "reviewer") };
    for nearer in [in_a_policy, in_no_policy] {
        let layers = Layers(vec![nearer, layer(json!({}))]);
        assert_eq!(by_child(&layers, "reviewer", Act::Patch), None);
        assert_refused(by_child(&layers, "tester", Act::Patch), "may not edit files");
    }
}
