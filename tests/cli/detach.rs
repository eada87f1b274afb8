//! After `detach` the outputs work, and nothing in them names Rolecast.

use std::collections::BTreeMap;
use std::time::Duration;

use rolecast::internals::builtin;

use crate::interruption::{kill_while_writing, many_roles};
use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts, Script, Trace};

fn generated(policy: &str) -> Sandbox {
    let sandbox = Sandbox::with_policy(policy);
    sandbox.run("generate").exits(0);
    sandbox
}

#[track_caller]
fn require_no_mention(sandbox: &Sandbox) {
    assert!(!sandbox.project.join(".rolecast").exists());
    for (path, bytes) in sandbox.files(".") {
        let text = format!("{path}\n{}", String::from_utf8(bytes).unwrap()).to_lowercase();
        assert!(path == "rolecast.yaml" || !text.contains("rolecast"), "{text}");
    }
}

fn count_files_with(sandbox: &Sandbox, text: &str) -> usize {
    sandbox.files(".").values().filter(|bytes| String::from_utf8_lossy(bytes).contains(text)).count()
}

fn no_output_of_any_preset_and_target_names_rolecast() {
    let all: Vec<_> = builtin::packs().collect();
    for (preset, _) in builtin::presets() {
        for (targets, language) in [(all.join(", "), "en"), ("codex, claude".to_owned(), "ja")] {
            let sandbox =
                generated(&format!("extends: {preset}\ntargets: [{targets}]\nlanguage: {language}\n"));
            let is_role = |path: &String| path.contains("/agents/");
            let roles: Vec<_> = sandbox.files(".").into_keys().filter(is_role).collect();
            assert_eq!(sandbox.run("detach").exits(0).stderr, "", "{preset}");
            require_no_mention(&sandbox);
            assert_eq!(sandbox.files(".").into_keys().filter(is_role).collect::<Vec<_>>(), roles);
        }
    }
    let prompts = "rules:\n  sql: { paths: [db/**], text: Index it. }\n  tone: { text: Be brief. }\n\
                   commands:\n  audit: { description: Audits., role: test_reviewer, text: Audit it. }\n";
    for target in all {
        let sandbox = generated(&format!("extends: contract-loop\ntargets: [{target}]\n{prompts}"));
        let texts = ["Index it.", "Be brief.", "Audit it."];
        let before = texts.map(|text| count_files_with(&sandbox, text));
        sandbox.run("detach").exits(0);
        require_no_mention(&sandbox);
        assert_eq!(texts.map(|text| count_files_with(&sandbox, text)), before, "{target}");
    }
}

#[cfg(unix)]
fn one_file_under_two_names_loses_its_markers_once() {
    let sandbox = Sandbox::with_policy("extends: task-aware\ntargets: [codex, claude, gemini]\n");
    sandbox.write("CLAUDE.md", "\u{feff}Ours.\r\n");
    for name in ["AGENTS.md", "GEMINI.md"] {
        std::os::unix::fs::symlink("CLAUDE.md", sandbox.project.join(name)).unwrap();
    }
    sandbox.run("generate").exits(0);
    sandbox.run("detach").exits(0);
    require_no_mention(&sandbox);
    assert!(sandbox.project.join("AGENTS.md").is_symlink());
    let text = sandbox.read("CLAUDE.md");
    assert!(text.starts_with("\u{feff}Ours.\r\n") && !text.replace("\r\n", "").contains('\n'), "{text}");
    assert_eq!(text.matches("## Agent roles").count(), 1);
}

fn edited_project() -> Sandbox {
    let commands = "commands:\n  ship: { description: Ships., text: Ship it., yields: true }\n";
    let sandbox = generated(&(many_roles("a").replace("enforce: false\n", "") + commands));
    sandbox.replace(".claude/rules/rolecast.md", "\n", "\nOurs.\n");
    sandbox.replace(".codex/agents/r7.toml", "\nname", "\n# Ours.\nname");
    sandbox
}

#[track_caller]
fn require_rules_for_each_hook(files: &BTreeMap<String, Vec<u8>>) {
    for (hooks, rules) in [
        (".codex/hooks.json", ".codex/rolecast-guard.json"),
        (".claude/settings.json", ".claude/rolecast-guard.json"),
    ] {
        let has_hook =
            files.get(hooks).is_some_and(|bytes| String::from_utf8_lossy(bytes).contains("rolecast guard"));
        assert!(!has_hook || files.contains_key(rules), "{hooks} has outlived its rules");
    }
}

fn after_a_kill_no_hook_lacks_its_rules_and_the_next_run_finishes() {
    let whole = edited_project();
    whole.run("detach").exits(0);
    let moments = [0, 5, 15, 30, 60].map(|delay| (".rolecast/journal", delay));
    let in_last_round =
        [(".claude/rules/.agent-roles.md.rolecast-new", 0), (".claude/rules/agent-roles.md", 0)];
    for (marker, delay) in moments.into_iter().chain(in_last_round) {
        let sandbox = edited_project();
        kill_while_writing(&sandbox, "detach", marker, Duration::from_millis(delay));
        require_rules_for_each_hook(&sandbox.files("."));
        sandbox.run("detach").exits(0);
        assert!(sandbox.files(".") == whole.files("."), "killed {delay} ms after {marker}");
    }
}

/// The state in which a kill leaves the files if it comes after the roles and the commands are written.
fn the_next_run_takes_no_detached_file_for_the_users() {
    let whole = edited_project();
    whole.run("detach").exits(0);
    let sandbox = edited_project();
    for (path, bytes) in whole.files(".") {
        if path.contains("/agents/") || path.contains("ship") {
            sandbox.write(&path, bytes);
        }
    }
    sandbox.run("detach").exits(0);
    assert!(sandbox.files(".") == whole.files("."));
}

fn first_prompt(agent: &Trace) -> String {
    agent.requests[0].parts().collect()
}

fn check_roles_run_without_the_program(host: Host, model: &str) {
    let sandbox = generated("extends: contract-loop\n");
    sandbox.run("detach").exits(0);
    std::fs::remove_file(sandbox.project.join("rolecast.yaml")).unwrap();

    let hosts = Hosts::of(&sandbox);
    let path = format!("{}:/usr/bin:/bin", sandbox.root.join("bin").display());
    let implementer = Script::new().shell("touch by-shell").says("STATUS: COMPLETE");
    let played =
        hosts.session(host).hooks().env("PATH", &path).play(Script::new().spawn("implementer", implementer));

    let implementer = &played.main.children[0];
    assert_eq!(implementer.requests[0].model, model);
    assert!(first_prompt(implementer).contains("STATUS: IMPLEMENTATION_BLOCKED"));
    assert!(sandbox.project.join("by-shell").exists());
    let prompt = first_prompt(&played.main);
    assert_eq!(prompt.matches("## Agent roles").count(), 1);
    for text in [&prompt, &played.output] {
        assert!(!text.contains("Rolecast") && !text.contains("rolecast g"), "{text}");
    }
}

fn codex_runs_a_role_without_the_program() {
    check_roles_run_without_the_program(Host::Codex, "gpt-5.6-terra");
}

fn claude_runs_a_role_without_the_program() {
    check_roles_run_without_the_program(Host::Claude, "claude-sonnet-5-6");
}

crate::tests! {
    no_output_of_any_preset_and_target_names_rolecast,
    #[cfg(unix)] one_file_under_two_names_loses_its_markers_once,
    after_a_kill_no_hook_lacks_its_rules_and_the_next_run_finishes,
    the_next_run_takes_no_detached_file_for_the_users,
    codex_runs_a_role_without_the_program needs Hosts,
    claude_runs_a_role_without_the_program needs Hosts,
}
