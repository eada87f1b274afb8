//! The real hosts send the same for each agent before and after an import.

use crate::support::Sandbox;
use crate::support::hosts::{Agent, Host, Hosts};

/// Each role is given with a line of its instructions, by which its part of the prompt is found.
fn check(host: Host, files: &[(&str, &str)], roles: &[(&str, &str)]) {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    let Some(hosts) = Hosts::of(&sandbox) else { return };
    let observe = || {
        let child = || Agent::new().write("made", "x\n");
        let main = roles.iter().fold(Agent::new(), |main, (role, _)| main.spawn(role, child()));
        let children = hosts.session(host).hooks().play(main).main.children;
        let seen = children.into_iter().zip(roles).map(|(mut child, (role, line))| {
            assert!(!child.requests.is_empty(), "{role} did not start");
            let mut request = child.requests.swap_remove(0);
            request.tools.sort();
            let told = request.system.into_iter().find(|part| part.contains(line)).expect(line);
            (request.model, request.effort, request.tools, told)
        });
        (seen.collect::<Vec<_>>(), std::fs::remove_file(sandbox.project.join("made")).is_ok())
    };
    let before = observe();
    assert!(!sandbox.run("import").exits(0).stdout.contains("skipped"));
    assert_eq!(observe(), before);
}

/// Codex ignores a role's `sandbox_mode`, so the guard would take away what `docs_researcher` can do.
#[test]
fn codex() {
    let files = [
        (
            ".codex/config.toml",
            "[agents.docs_researcher]\ndescription = 'Docs.'\nconfig_file = './roles/docs.toml'\n",
        ),
        (
            ".codex/roles/docs.toml",
            "model = 'gpt-6-luna'\nmodel_reasoning_effort = 'high'\nsandbox_mode = 'read-only'\n\
             developer_instructions = '''\n  Cite \\d {{ a }} \"\"\"\n\n'''\n",
        ),
    ];
    check(Host::Codex, &files, &[("docs_researcher", "Cite \\d {{ a }}")]);
}

#[test]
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
