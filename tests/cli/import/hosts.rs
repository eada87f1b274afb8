//! The real hosts send the same for each agent before and after an import.

use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts, Script};

/// What a host does when it starts each role.
#[derive(Debug, PartialEq)]
struct Behaviour {
    first_requests: Vec<FirstRequest>,
    /// Each role tries to write the same file.
    some_role_could_write: bool,
}

#[derive(Debug, PartialEq)]
struct FirstRequest {
    model: String,
    effort: Option<String>,
    tools: Vec<String>,
    instructions: String,
}

/// Each role is given with a line of its instructions, by which its part of the prompt is found.
fn check(host: Host, files: &[(&str, &str)], roles: &[(&str, &str)]) {
    let sandbox = Sandbox::new();
    for (path, text) in files {
        sandbox.write(path, text);
    }
    let hosts = Hosts::of(&sandbox);
    let before = observe(&sandbox, &hosts, host, roles);
    let import = sandbox.run("import").exits(0);
    assert!(!import.stdout.contains("skipped"));
    assert_eq!(observe(&sandbox, &hosts, host, roles), before);
}

fn observe(sandbox: &Sandbox, hosts: &Hosts<'_>, host: Host, roles: &[(&str, &str)]) -> Behaviour {
    let mut main = Script::new();
    for (role, _) in roles {
        main = main.spawn(role, Script::new().write("made", "x\n"));
    }
    let children = hosts.session(host).hooks().play(main).main.children;

    let mut first_requests = Vec::new();
    for (child, (role, line)) in children.into_iter().zip(roles) {
        let Some(mut request) = child.requests.into_iter().next() else { panic!("{role} did not start") };
        request.tools.sort();
        first_requests.push(FirstRequest {
            model: request.model,
            effort: request.effort,
            tools: request.tools,
            instructions: request
                .system
                .iter()
                .find(|part| part.contains(line))
                .expect(line)
                .trim_end()
                .to_owned(),
        });
    }
    let some_role_could_write = std::fs::remove_file(sandbox.project.join("made")).is_ok();
    Behaviour { first_requests, some_role_could_write }
}

/// Codex ignores a role's `sandbox_mode`, so the guard would take away what `docs_researcher` can do.
fn codex() {
    let files = [
        (
            ".codex/config.toml",
            "[agents.docs_researcher]\ndescription = 'Docs.'\nconfig_file = './roles/docs.toml'\n",
        ),
        (
            ".codex/roles/docs.toml",
            "model = 'gpt-6-luna'\nmodel_reasoning_effort = 'high'\nsandbox_mode = 'read-only'\n\
             model_provider = 'ollama'\nweb_search = 'disabled'\nmodel_verbosity = 'high'\n\
             developer_instructions = '''\n  Cite \\d {{ a }} \"\"\"\n\n'''\n",
        ),
    ];
    check(Host::Codex, &files, &[("docs_researcher", "Cite \\d {{ a }}")]);
}

fn claude() {
    let files = [
        (
            ".claude/agents/colon.md",
            "---\nname: colon\ndescription: Use when: asked\ntools: Glob, Read, Grep\nmodel: haiku\n---\n\nFind ${A}\n---\nend",
        ),
        (
            ".claude/agents/team/x.md",
            "---\nname: Team Lead\ndescription: Leads.\nmodel: inherit\neffort: high\nallowedTools: Read\n---\nLead them.\n",
        ),
        (".claude/agents/bare.md", "---\nname: bare\ndescription: Thinks.\ntools:\n---\nOnly think.\n"),
        (
            ".claude/agents/old.md",
            "---\nname: old\ndescription: Edits.\ntools: Read, Edit\nmodel: claude-opus-4-5\neffort: max\n---\nEdit it.\n",
        ),
    ];
    let roles =
        [("colon", "Find ${A}"), ("Team Lead", "Lead them."), ("bare", "Only think."), ("old", "Edit it.")];
    check(Host::Claude, &files, &roles);
}

fn claude_with_loose_frontmatter() {
    let file = |name: &str, lines: &str| {
        let text = format!("---\nname: {name}\ndescription: d\n{lines}\n---\nBe {name}.\n");
        (format!(".claude/agents/{name}.md"), text)
    };
    let files = [
        file("hint", "argument-hint: [file] [line]\ncolor: #ff0000\nmodel: haiku"),
        file("star", "tools: *"),
        file("open", "tools: [Read, Grep"),
        file("when", "when_to_use: Use when: tests fail\ntools: [Read, Glob]"),
        file("fork", "effort: low"),
    ];
    let files = files.each_ref().map(|(path, text)| (path.as_str(), text.as_str()));
    let roles = [
        ("hint", "Be hint"),
        ("star", "Be star"),
        ("open", "Be open"),
        ("when", "Be when"),
        ("fork", "Be fork"),
    ];
    check(Host::Claude, &files, &roles);
}

crate::tests! {
    codex needs Hosts,
    claude needs Hosts,
    claude_with_loose_frontmatter needs Hosts,
}
