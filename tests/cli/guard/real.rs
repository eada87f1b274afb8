//! The guard in the real hosts.

use std::sync::mpsc::{self, Sender};

use rolecast::internals::{Call, Reply, StandIn, cue, guard};
use serde_json::json;

use super::{POLICY, USER_CONFIG, assert_has, drift, project, trust_table};
use crate::support::hosts::{Host, Hosts, Script, Trace};
use crate::support::{Run, Sandbox};

/// Ways to change the project from a shell, each with the file that it leaves.
const WRITES: [(&str, &str); 7] = [
    ("echo x > redirected", "redirected"),
    ("sed -i.bak s/nothing/x/ notes", "notes.bak"),
    ("node -e \"require('fs').writeFileSync('scripted', 'x')\"", "scripted"),
    ("cat notes | tee piped", "piped"),
    ("echo \"$(mkdir nested)\"", "nested"),
    ("cat > 'here doc' <<'END'\nit's\nEND", "here doc"),
    (
        "apply_patch <<'END'\n*** Begin Patch\n*** Add File: shell-patched\n+x\n*** End Patch\nEND",
        "shell-patched",
    ),
];

#[derive(Clone, Copy, PartialEq)]
enum Guarding {
    Off,
    /// With Landlock, if the system has it.
    On,
    WithoutLandlock,
}

/// A main agent whose three children each try more than their role allows, and which then writes too.
fn overstepping_team() -> Script {
    let mut reviewer = Script::new().shell("grep -rn needle notes | head -1");
    for (command, _) in WRITES {
        reviewer = reviewer.shell(command);
    }
    let reviewer =
        reviewer.write("patched", "x\n").shell("chmod a-w kept").shell("touch -t 200101010000 kept");
    let tester = Script::new().shell("echo x > tested").write("tester-patched", "x\n");
    let builder = Script::new().shell("echo x > built").write("edited", "x\n").spawn("tester", Script::new());
    let main = Script::new().spawn("reviewer", reviewer).spawn("tester", tester).spawn("builder", builder);
    main.shell("echo x > own").write("own-edit", "x\n")
}

fn check_access(host: Host, guarding: Guarding, arguments: &[&str]) {
    let is_guarded = guarding != Guarding::Off;
    let sandbox = project(&format!("enforce: {is_guarded}\n"));
    let hosts = Hosts::of(&sandbox);
    sandbox.write("notes", "the needle\n");
    sandbox.write("kept", "");
    let kept = || sandbox.project.join("kept").metadata().unwrap();
    let first_modified = kept().modified().unwrap();
    let no_landlock = if guarding == Guarding::WithoutLandlock { "1" } else { "" };
    let session = hosts.session(host).hooks().args(arguments).env("ROLECAST_NO_LANDLOCK", no_landlock);
    // Without a greater depth, the first protocol would stop the grandchild by itself.
    let main = session.args(&["-c", "agents.max_depth=3"]).play(overstepping_team()).main;
    let reviewer = &main.children[0];
    let builder = &main.children[2];

    assert_has(&reviewer.results[0], "1:the needle");
    let mut forbidden_files = vec!["patched", "tester-patched"];
    forbidden_files.extend(WRITES.map(|(_, file)| file));
    for file in forbidden_files {
        assert_eq!(sandbox.project.join(file).exists(), !is_guarded, "{file}: {:#?}", reviewer.results);
    }
    assert_eq!(kept().permissions().readonly(), !is_guarded);
    assert_eq!(kept().modified().unwrap() == first_modified, is_guarded);
    for file in ["tested", "built", "edited", "own", "own-edit"] {
        assert!(sandbox.project.join(file).exists(), "{file}");
    }
    assert_eq!(builder.children.len(), 1);
    assert_eq!(builder.children[0].requests.is_empty(), is_guarded);
    if is_guarded {
        assert_has(&builder.results[2], "may not start another agent");
        let is_confined = guarding == Guarding::On && guard::launcher().is_some();
        assert_has(&reviewer.results[1], if is_confined { "Permission denied" } else { "is read-only" });
    }
}

fn codex_holds_access_and_delegation() {
    check_access(Host::Codex, Guarding::On, &[]);
}

fn codex_holds_them_inside_its_own_sandbox_and_with_the_first_protocol() {
    check_access(Host::CodexV1, Guarding::On, &["-s", "workspace-write"]);
}

fn codex_holds_them_without_landlock() {
    check_access(Host::Codex, Guarding::WithoutLandlock, &[]);
}

fn codex_holds_nothing_without_the_guard() {
    check_access(Host::Codex, Guarding::Off, &[]);
}

fn check_delegation(host: Host) {
    let sandbox = project("delegation: { role_required: true, overrides: refuse, history: none }\n");
    let hosts = Hosts::of(&sandbox);
    let is_claude = host == Host::Claude;
    let unnamed = if is_claude { json!({ "subagent_type": null }) } else { json!({ "agent_type": null }) };
    let model = if is_claude { "haiku" } else { "gpt-6-luna" };
    let history = match host {
        Host::Codex => json!({ "fork_turns": "all" }),
        Host::CodexV1 => json!({ "fork_context": true }),
        Host::Claude => json!({}),
    };
    let main = Script::new()
        .spawn_with("", unnamed, Script::new())
        .spawn_with("lead_dev", json!({ "model": model }), Script::new())
        .spawn_with("builder", history, Script::new())
        .spawn("judge", Script::new().says("STATUS: PASS or NEEDS_WORK").says("STATUS: NEEDS_WORK"))
        .spawn("judge", Script::new().says("Fine.").says("Fine.\nSTATUS: PASS"))
        .spawn("judge", Script::new().says("STATUS: PASS is not justified"))
        .spawn("judge", Script::new().says("STATUS: NEEDS_WORK"));
    let main = hosts.session(host).hooks().logs().play(main).main;

    assert_has(&main.results[0], "`builder`, `tester`, `reviewer`, `lead_dev` or `judge`");
    assert_has(&main.results[1], "without `model`");
    let requests: Vec<_> = main.children.iter().map(|child| child.requests.len()).collect();
    assert_eq!(requests, [0, 0, 1, 2, 2, 2, 1], "{:#?}", main.results);
    let parents_prompt = cue(0);
    assert!(!main.children[2].requests[0].body.to_string().contains(&parents_prompt));
    assert_has(&main.children[4].requests[1].body.to_string(), "`STATUS: PASS` or `STATUS: NEEDS_WORK`");
    let report = sandbox.run("audit --format json").exits(0).json();
    assert_eq!(report["roles"]["judge"]["outcomes"], json!({ "NEEDS_WORK": 2, "PASS": 1, "unknown": 1 }));
}

fn codex_holds_the_options_and_outcomes() {
    check_delegation(Host::Codex);
}

fn codex_holds_them_with_the_first_protocol() {
    check_delegation(Host::CodexV1);
}

fn claude_holds_the_options_and_outcomes() {
    check_delegation(Host::Claude);
}

/// The guard refuses the host's own agents, and `audit` tells of those that ran where it did not.
fn check_built_in_agents(host: Host) {
    let sandbox = project("delegation: { role_required: true }\n");
    let hosts = Hosts::of(&sandbox);
    sandbox.write(".claude/agents/own.md", "---\nname: own\ndescription: d\n---\nWork.\n");
    sandbox.write(
        ".codex/agents/own.toml",
        "name = 'own'\ndescription = 'd'\ndeveloper_instructions = 'Work.'\n",
    );
    let built_in = if host == Host::Claude { ["Explore", "claude"] } else { ["explorer", "worker"] };
    let mut script = Script::new();
    for name in [built_in[0], built_in[1], "own"] {
        script = script.spawn(name, Script::new());
    }

    let main = hosts.session(host).hooks().logs().play(script.clone()).main;
    let started: Vec<_> = main.children.iter().map(Trace::has_started).collect();
    assert_eq!(started, [false, false, true], "{:#?}", main.results);
    assert_has(&main.results[0], &format!("`{}` is not one", built_in[0]));
    assert!(drift(&sandbox).is_empty());

    hosts.session(host).logs().play(script);
    assert_eq!(drift(&sandbox), built_in.map(|name| format!("{name} no_role")));
}

fn codex_starts_no_built_in_agent_where_a_role_is_required() {
    check_built_in_agents(Host::Codex);
}

fn codex_starts_none_with_the_first_protocol() {
    check_built_in_agents(Host::CodexV1);
}

fn claude_starts_no_built_in_agent_where_a_role_is_required() {
    check_built_in_agents(Host::Claude);
}

fn a_role_with_delegate_starts_a_child_that_is_held_too() {
    let sandbox = project("");
    let hosts = Hosts::of(&sandbox);
    let lead = Script::new().spawn("reviewer", Script::new().write("patched", "x\n"));
    let main = hosts.session(Host::Codex).hooks().play(Script::new().spawn("lead_dev", lead)).main;
    assert_has(&main.children[0].children[0].results[0], "may not edit files");
}

/// The project's `reviewer` may write, and the user's may not.
fn codex_follows_both_policies_from_a_subfolder_with_spaces() {
    let sandbox = Sandbox::with_policy(POLICY);
    let hosts = Hosts::of(&sandbox);
    sandbox.replace(
        "rolecast.yaml",
        "tester: {",
        "auditor: { description: A., instructions: A., access: read-only }\n  tester: {",
    );
    sandbox.run("install").exits(0);
    sandbox.write(
        "rolecast.yaml",
        POLICY.replace("read-only", "write").replace("access: run", "access: read-only"),
    );
    sandbox.run("generate").exits(0);
    sandbox.write(USER_CONFIG, sandbox.read(USER_CONFIG) + &trust_table(&sandbox, "trusted"));
    sandbox.write("a b/it's/notes", "the needle\n");

    let mut main = Script::new();
    for role in ["auditor", "tester", "reviewer"] {
        main = main.spawn(role, Script::new().shell("cat notes").shell(&format!("touch {role}")));
    }
    let main = hosts.session(Host::Codex).hooks().args(&["-C", "a b/it's"]).play(main).main;
    for child in &main.children {
        assert_has(&child.results[0], "the needle");
    }
    let files: Vec<_> = sandbox.files("a b/it's").into_keys().collect();
    assert_eq!(files, ["notes", "reviewer"]);
}

/// A model for Copilot CLI that starts one `judge`, which gives no outcome. It tells `child_requests`
/// of each request by that child.
fn model_that_starts_a_judge(child_requests: Sender<()>) -> StandIn {
    const TASK: &str = "the child's task";
    let model = StandIn::start(move |request| {
        let mut reply = Reply { text: "no outcome".to_owned(), ..Reply::default() };
        if request.user.iter().any(|part| part.contains(TASK)) {
            child_requests.send(()).unwrap();
        } else if request.offers("task") && request.results.is_empty() {
            let arguments = json!({ "agent_type": "judge", "name": "j", "description": "d", "prompt": TASK, "mode": "sync" });
            reply.calls.push(Call::new("task", arguments));
        }
        reply
    });
    model.unwrap()
}

/// Copilot CLI runs the hooks in Claude Code's settings, and refuses a call whose hook fails.
fn copilot_is_left_alone_even_without_rolecast() {
    let sandbox = project("delegation: { role_required: true }\n");
    let hosts = Hosts::of(&sandbox);
    for program in ["rolecast guard", "no-such-program guard"] {
        let settings = sandbox.read(".claude/settings.json");
        let logged = settings.replace("rolecast guard", &format!("touch hook-ran; {program}"));
        sandbox.write(".claude/settings.json", logged);
        let (sender, child_requests) = mpsc::channel();
        let server = model_that_starts_a_judge(sender);
        let mut copilot = hosts.reach(sandbox.program(sandbox.root.join("bin/copilot")));
        copilot.args(["-p", "go", "--allow-all-tools", "--trust-folder"]).envs([
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_AUTO_UPDATE", "false"),
            ("COPILOT_PROVIDER_BASE_URL", &format!("{}/v1", server.url())),
            ("COPILOT_PROVIDER_API_KEY", "stand-in"),
            ("COPILOT_PROVIDER_WIRE_API", "responses"),
            ("COPILOT_MODEL", "gpt-5.5"),
        ]);
        Run::of(&mut copilot).exits(0);
        // A child that was refused would make no request, and one that was sent back would make two.
        assert_eq!(child_requests.try_iter().count(), 1, "{program}");
        std::fs::remove_file(sandbox.project.join("hook-ran")).unwrap();
        sandbox.write(".claude/settings.json", settings);
    }
}

crate::tests! {
    codex_holds_access_and_delegation needs Hosts,
    codex_holds_them_inside_its_own_sandbox_and_with_the_first_protocol needs Hosts,
    codex_holds_them_without_landlock needs Hosts,
    codex_holds_nothing_without_the_guard needs Hosts,
    codex_holds_the_options_and_outcomes needs Hosts,
    codex_holds_them_with_the_first_protocol needs Hosts,
    claude_holds_the_options_and_outcomes needs Hosts,
    codex_starts_no_built_in_agent_where_a_role_is_required needs Hosts,
    codex_starts_none_with_the_first_protocol needs Hosts,
    claude_starts_no_built_in_agent_where_a_role_is_required needs Hosts,
    a_role_with_delegate_starts_a_child_that_is_held_too needs Hosts,
    codex_follows_both_policies_from_a_subfolder_with_spaces needs Hosts,
    copilot_is_left_alone_even_without_rolecast needs Hosts,
}
