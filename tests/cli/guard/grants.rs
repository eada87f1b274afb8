//! What a role may use beside its shell, on the real hosts: MCP tools, the edit tool and other roles.

use serde_json::json;

use super::{assert_has, drift, project};
use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts, Script, Session, Trace, mcp_server};

const ROLES: &str = "  \
  analyst: { description: A., instructions: A., model: standard, effort: low, access: read-only, mcp: [my-db/look] }
  keeper: { description: K., instructions: K., model: standard, effort: low, access: read-only, mcp: [my-db] }
  editor: { description: E., instructions: E., model: standard, effort: low, access: edit }
  foreman: { description: F., instructions: F., model: standard, effort: low, delegate: [builder] }
";

/// Without this Codex would ask about each call, and `codex exec` has nobody to ask.
const APPROVED_SERVER: &str = "mcp_servers.my-db.default_tools_approval_mode=\"approve\"";

fn project_with_a_server() -> Sandbox {
    let server = json!({ "command": "node", "args": [mcp_server()], "env": { "TOKEN": { "env": "TOKEN" } } });
    project(&format!("{ROLES}mcp:\n  my-db: {server}\n"))
}

fn session<'a>(hosts: &'a Hosts<'a>, host: Host) -> Session<'a> {
    let session = hosts.session(host).logs().env("TOKEN", "sesame");
    match host {
        Host::Claude => session.args(&["--mcp-config", ".mcp.json", "--allowedTools", "mcp__my-db"]),
        Host::Codex | Host::CodexV1 => session.args(&["-c", "agents.max_depth=3", "-c", APPROVED_SERVER]),
    }
}

/// An agent that calls both of the server's tools, the second to create `path`, and reads its resource.
fn user_of_the_server(host: Host, path: &str) -> Script {
    let resource = json!({ "server": "my-db", "uri": "mock://note" });
    let calls = [
        ("mcp__my-db__look", "mcp__my_db__look", json!({})),
        ("mcp__my-db__change", "mcp__my_db__change", json!({ "path": path })),
        ("ReadMcpResourceTool", "read_mcp_resource", resource),
    ];
    let mut script = Script::new();
    for (on_claude, on_codex, input) in calls {
        script = match host {
            Host::Claude => script.call(on_claude, input),
            Host::Codex | Host::CodexV1 => {
                script.call("exec", json!(format!("text(await tools.{on_codex}({input}));")))
            }
        };
    }
    script
}

fn team(host: Host) -> Script {
    let mut main = Script::new();
    for role in ["reviewer", "analyst", "keeper", "builder"] {
        main = main.spawn(role, user_of_the_server(host, role));
    }
    let editor = Script::new().write("edited", "x\n").shell("echo x > by-shell");
    let foreman = Script::new().spawn("builder", Script::new()).spawn("tester", Script::new());
    main.spawn("editor", editor).spawn("foreman", foreman)
}

fn check_grants(host: Host) {
    let sandbox = project_with_a_server();
    let hosts = Hosts::of(&sandbox);
    let main = session(&hosts, host).hooks().play(team(host)).main;
    let exists = |file: &str| sandbox.project.join(file).exists();

    // Claude Code offers the tools for resources only to a role that has no list of tools.
    let keeper_has_resources = host != Host::Claude;
    let expected =
        [[false, false, false], [true, false, false], [true, true, keeper_has_resources], [true, true, true]];
    for (child, expected) in main.children.iter().zip(expected) {
        let has_token = child.results[0].contains("the token is sesame");
        let has_resource = child.results[2].contains("\"the resource\"");
        assert_eq!(
            [has_token, exists(&child.role), has_resource],
            expected,
            "{}: {:#?}",
            child.role,
            child.results
        );
    }
    if host != Host::Claude {
        assert_has(&main.children[1].results[1], "it has only `my-db/look`");
    }
    assert!(exists("edited") && !exists("by-shell"), "{:#?}", main.children[4].results);
    let foreman = &main.children[5];
    assert_eq!(foreman.children.iter().map(Trace::has_started).collect::<Vec<_>>(), [true, false]);
    assert_has(&foreman.results[1], "may start only `builder`");
    assert_eq!(drift(&sandbox), [""; 0]);
}

fn codex_holds_each_grant() {
    check_grants(Host::Codex);
}

fn codex_holds_each_grant_with_the_first_protocol() {
    check_grants(Host::CodexV1);
}

fn claude_holds_each_grant() {
    check_grants(Host::Claude);
}

fn audit_tells_what_codex_let_through_without_the_guard() {
    let sandbox = project_with_a_server();
    session(&Hosts::of(&sandbox), Host::Codex).play(team(Host::Codex));
    let expected = [
        "analyst mcp mcp__my-db__change",
        "foreman delegated tester",
        "reviewer mcp mcp__my-db__change",
        "reviewer mcp mcp__my-db__look",
    ];
    assert_eq!(drift(&sandbox), expected);
}

fn audit_tells_what_claude_let_through_by_an_edited_role_file() {
    let sandbox = project_with_a_server();
    sandbox.replace(".claude/agents/analyst.md", "mcp__my-db__look", "mcp__my-db");
    let main = Script::new().spawn("analyst", user_of_the_server(Host::Claude, "changed"));
    session(&Hosts::of(&sandbox), Host::Claude).play(main);
    assert_eq!(drift(&sandbox), ["analyst mcp mcp__my-db__change"]);
}

/// The guard refuses a read-only role each tool that the pack does not know, so the pack must know these.
fn a_read_only_role_keeps_the_tools_of_codex_that_change_nothing() {
    let sandbox = project("");
    sandbox.replace("rolecast.yaml", "gpt-5.6-terra", "gpt-6.3-astra");
    sandbox.run("generate").exits(0);
    let script = r#"
        for (const { name } of ALL_TOOLS) {
            const result = await tools[name]({}).then(() => "ran", String);
            text(`${name}: ${result}`);
        }"#;
    let mut reviewer = Script::new().call("exec", json!(script));
    for tool in
        ["list_agent_models", "clock.sleep", "collaboration.list_agents", "collaboration.send_message"]
    {
        reviewer = reviewer.call(tool, json!({}));
    }
    let hosts = Hosts::of(&sandbox);
    let main = hosts.session(Host::Codex).hooks().logs().play(Script::new().spawn("reviewer", reviewer)).main;
    let results = main.children[0].results.join("\n");
    assert_has(&results, "view_image: ");
    assert!(!results.contains("is not known to only read"), "{results}");
}

crate::tests! {
    codex_holds_each_grant needs Hosts,
    codex_holds_each_grant_with_the_first_protocol needs Hosts,
    claude_holds_each_grant needs Hosts,
    audit_tells_what_codex_let_through_without_the_guard needs Hosts,
    audit_tells_what_claude_let_through_by_an_edited_role_file needs Hosts,
    a_read_only_role_keeps_the_tools_of_codex_that_change_nothing needs Hosts,
}
