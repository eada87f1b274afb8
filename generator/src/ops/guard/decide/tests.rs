//! The verdicts, on a made-up host. Each driver tests its own dialect.

use serde_json::{Value, json};

use super::*;
use crate::host::hook::SpecialTool;
use crate::ops::guard::layers::{Layer, RulesFile};
use crate::policy::History;

/// Its spawn passes on history unless `history` is false, and a `twin` always sees it.
struct MadeUpHooks;

impl HookDialect for MadeUpHooks {
    fn special_tool(&self, _name: &str) -> Option<SpecialTool> {
        None
    }

    fn limit_history(&self, history: History, role: &str, _arguments: &Arguments) -> HistoryLimit {
        match history {
            History::None if role == "twin" => HistoryLimit::Exceeded,
            History::None => HistoryLimit::Set { argument: "history", value: false.into() },
            History::OnRequest | History::Host => HistoryLimit::Kept,
        }
    }

    fn mcp_spelling(&self, name: &str) -> String {
        name.replace('-', "_")
    }

    fn patch_commands(&self) -> &'static [&'static str] {
        &["apply_patch"]
    }

    fn names_match(&self, asked: &str, name: &str) -> bool {
        asked.eq_ignore_ascii_case(name)
    }
}

/// The user has an agent `stranger`, a skill `forks` that runs in a `tester`, and two MCP servers.
struct MadeUpSession {
    launcher: Option<&'static str>,
}

impl Surroundings for MadeUpSession {
    fn launcher(&self) -> Option<String> {
        self.launcher.map(str::to_owned)
    }

    fn has_agent(&self, asked: &str) -> bool {
        asked == "stranger"
    }

    fn mcp_servers(&self) -> Vec<String> {
        vec!["my-db".to_owned(), "my-db__admin".to_owned()]
    }

    fn agent_of_skill(&self, name: &str) -> Option<String> {
        if name == "forks" { Some("tester".to_owned()) } else { None }
    }

    fn skips_an_entry(&self) -> bool {
        false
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
            "editor": { "access": "edit", "web": false, "skills": ["tidy", "forks"] },
            "foreman": { "delegate": true, "delegates_to": ["builder"] },
            "analyst": { "access": "read-only", "mcp": ["my-db", "wiki/get-page"] },
            "roamer": { "access": "read-only", "mcp": ["*"] },
            "hermit": { "access": "write", "mcp": [] },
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
    launcher: Option<&'static str>,
    layers: &Layers,
    child: Option<&str>,
    act: Act,
) -> Option<Verdict> {
    let unnamed = vec!["default".to_owned(), "twin".to_owned()];
    let spawn = Spawn {
        role: Some("role".to_owned()),
        unnamed,
        built_in: vec!["Judge".to_owned()],
        ..Spawn::default()
    };
    let tools = json!({
        "read": ["look"], "edit": ["patch"], "shell": ["shell"], "web": ["fetch"], "skills": ["skill"],
        "mcp": { "tool": "mcp__{server}__{tool}" },
    });
    let tools = &serde_json::from_value(tools).unwrap();
    let guard = Guard {
        dialect: &MadeUpHooks,
        spawn: &spawn,
        tools,
        layers,
        surroundings: &MadeUpSession { launcher },
    };
    guard.decide(&Event { cwd: None, child: child.map(str::to_owned), act })
}

fn by_child(layers: &Layers, role: &str, act: Act) -> Option<Verdict> {
    decide_with(None, layers, Some(role), act)
}

fn by_main(layers: &Layers, act: Act) -> Option<Verdict> {
    decide_with(None, layers, None, act)
}

fn spawn(arguments: Value) -> Act {
    Act::Spawn(arguments.as_object().cloned())
}

fn call(tool: &str) -> Act {
    Act::Call { tool: tool.to_owned(), arguments: None }
}

fn command(script: &str) -> Act {
    Act::Call { tool: "shell".to_owned(), arguments: json!({ "command": script }).as_object().cloned() }
}

fn skill(name: &str) -> Act {
    Act::Call { tool: "skill".to_owned(), arguments: json!({ "skill": name }).as_object().cloned() }
}

fn end(message: &str) -> Act {
    Act::End(Report { text: message.to_owned(), is_final: false })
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
        ("stranger", call("patch")),
        ("stranger", spawn(json!({}))),
        ("stranger", call("fetch")),
        ("stranger", end("done")),
        ("Reviewer", call("patch")),
        ("builder", call("patch")),
        ("builder", command("apply_patch < change")),
        ("builder", end("done")),
        ("tester", command("rg apply_patch > found")),
        ("reviewer", command("ls")),
        ("reviewer", call("fetch")),
        ("reviewer", skill("any")),
        ("reviewer", call("look")),
        ("builder", call("unheard_of")),
        ("editor", call("patch")),
        ("editor", command("ls")),
        ("editor", skill("/tidy")),
        ("lead", skill("forks")),
    ] {
        let description = format!("{role}: {act:?}");
        assert_eq!(by_child(&layers, role, act), None, "{description}");
    }
}

#[test]
fn a_child_is_held_to_its_role() {
    let layers = project(json!({}));
    for (role, act, reason) in [
        ("reviewer", call("patch"), "`reviewer` may not edit files"),
        ("reviewer", command("touch x"), "`touch x` is not known to only read"),
        ("reviewer", call("shell"), "a call that the guard cannot read"),
        ("reviewer", call("unheard_of"), "`unheard_of`, which is not known to only read"),
        ("tester", call("patch"), "may not edit files"),
        ("tester", command("apply_patch < change"), "may not edit files"),
        ("builder", spawn(json!({ "role": "tester" })), "may not start another agent"),
        ("builder", Act::Workflow, "may not start another agent"),
        ("lead", Act::Spawn(None), "a call that the guard cannot read"),
        ("editor", command("touch x"), "only with the edit tool, and `touch x` is not known"),
        ("editor", command("apply_patch < change"), "Give the patch to the edit tool"),
        ("editor", call("fetch"), "may not use the web"),
        ("editor", skill("other"), "may not invoke `other`: it has only `tidy`"),
        ("editor", skill("forks"), "the agent that the skill `forks` runs in"),
        ("foreman", skill("forks"), "the agent that the skill `forks` runs in"),
        ("foreman", spawn(json!({ "role": "tester" })), "may start only `builder`"),
        ("foreman", spawn(json!({ "role": "stranger" })), "may start only `builder`"),
        ("foreman", spawn(json!({})), "may start only `builder`"),
        ("foreman", Act::Workflow, "may start only `builder`"),
    ] {
        assert_refused(by_child(&layers, role, act), reason);
    }
}

#[test]
fn a_role_has_only_the_mcp_tools_and_resources_that_it_is_granted() {
    let layers = project(json!({}));
    let resources = |server: Option<&str>| Act::McpResources(server.map(str::to_owned));
    for (role, act, is_allowed) in [
        ("builder", call("mcp__any__tool"), true),
        ("roamer", call("mcp__any__tool"), true),
        ("reviewer", call("mcp__any__tool"), false),
        ("tester", call("mcp__any__tool"), false),
        ("editor", call("mcp__any__tool"), false),
        ("hermit", call("mcp__any__tool"), false),
        ("analyst", call("mcp__my_db__query"), true),
        ("analyst", call("mcp__my_db__two__parts"), true),
        ("analyst", call("mcp__my_db__admin__drop"), false),
        ("analyst", call("mcp__my_db2__query"), false),
        ("analyst", call("mcp__wiki__get_page"), true),
        ("analyst", call("mcp__wiki__get_page_and_more"), false),
        ("roamer", resources(None), true),
        ("analyst", resources(Some("my-db")), true),
        ("analyst", resources(Some("wiki")), false),
        ("analyst", resources(None), false),
        ("reviewer", resources(Some("my-db")), false),
    ] {
        let description = format!("{role}: {act:?}");
        assert_eq!(by_child(&layers, role, act).is_none(), is_allowed, "{description}");
    }
}

#[test]
fn a_read_only_command_is_confined_where_the_system_can() {
    let layers = project(json!({}));
    let verdict = decide_with(Some("/bin/rolecast"), &layers, Some("reviewer"), command("touch x"));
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
fn a_required_role_rules_out_all_but_roles_and_the_users_own_agents() {
    let layers = project(json!({ "role_required": true }));
    for name in ["Judge", "unheard-of"] {
        for caller in [None, Some("lead")] {
            let verdict = decide_with(None, &layers, caller, spawn(json!({ "role": name })));
            assert_refused(verdict, &format!("and `{name}` is not one"));
        }
    }
    assert_eq!(by_main(&project(json!({})), spawn(json!({ "role": "Judge" }))), None);
}

#[test]
fn a_workflow_runs_only_where_no_rule_binds_a_spawn() {
    let free = json!({ "lead": { "delegate": true } });
    for (changes, is_refused) in [
        (json!({ "roles": free }), false),
        (json!({ "roles": free, "role_required": true }), true),
        (json!({ "roles": { "lead": { "delegate": true, "fixed": ["model"] } } }), true),
    ] {
        let layers = project(changes.clone());
        for caller in [None, Some("lead")] {
            assert_eq!(decide_with(None, &layers, caller, Act::Workflow).is_some(), is_refused, "{changes}");
        }
    }
}

#[test]
fn history_is_limited_with_a_role_and_without() {
    let layers = project(json!({ "history": "none" }));
    for role in [json!("builder"), json!("Judge"), Value::Null] {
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
        ("STATUS: PASS or NEEDS_WORK", false),
        ("STATUS: PASS is not justified", false),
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
        assert_eq!(by_child(&layers, "reviewer", call("patch")), None);
        assert_refused(by_child(&layers, "tester", call("patch")), "may not edit files");
    }
}
