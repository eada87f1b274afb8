//! Sessions that begin elsewhere than beside a policy in a plain repository.

use std::fs;
use std::path::Path;

use super::{HOSTS, POLICY, START, assert_told, ends, heard, ledger, play_in, repository, story};
use crate::support::Sandbox;
use crate::support::hosts::{Host, Hosts, Script, Trace};

const PASSED: &str = "implementer:COMPLETE test_reviewer:PASS done";

/// Plays a whole goal in a session that begins in `folder`. The goal is opened by `start`.
fn play_goal(sandbox: &Sandbox, host: Host, folder: &Path, start: &str) -> Trace {
    let work =
        Script::new().write(&folder.join("new.txt").to_string_lossy(), "two\n").says("STATUS: COMPLETE");
    let script = Script::new().shell(start).spawn("implementer", work).spawn("test_reviewer", ends("PASS"));
    let main = play_in(Hosts::of(sandbox).session(host).confined().in_folder(folder), script);
    assert_told(&main, host, "`implementer` ended with COMPLETE. Next: do `verify` yourself");
    assert_told(&main, host, "The goal is done.");
    main
}

/// Claude Code runs a project's hooks only from its top, so there it is the command that runs further down.
fn in_a_subfolder() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        let (folder, start) = match host {
            Host::Claude => (sandbox.project.clone(), format!("cd src && {START}")),
            Host::Codex | Host::CodexV1 => (sandbox.project.join("src"), format!("cd .. && {START}")),
        };
        let main = play_goal(&sandbox, host, &folder, &start);
        assert!(heard(&main.children[1]).contains("+two"), "{host:?}");
        assert_eq!(story(&ledger(&sandbox)[0]), PASSED, "{host:?}");
        assert_eq!(sandbox.shell("git status --short").0.stdout.lines().count(), 1, "{host:?}");
    }
}

fn in_a_linked_worktree() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        sandbox.shell("git worktree add -q ../linked && echo elsewhere > src/app.txt").0.exits(0);
        let main = play_goal(&sandbox, host, &sandbox.root.join("linked"), START);
        let review = heard(&main.children[1]);
        assert!(review.contains("+two") && !review.contains("+elsewhere"), "{host:?}");
        assert_eq!(story(&ledger(&sandbox)[0]), PASSED, "{host:?}");
    }
}

fn under_a_user_wide_install_and_outside_git() {
    for host in HOSTS {
        let sandbox = Sandbox::new();
        sandbox.run("install --preset contract-loop").exits(0);
        fs::remove_dir(sandbox.project.join(".git")).unwrap();
        let start = format!("{START} --contract - <<'EOF'\nGoal: Count.\nEOF");
        let main = play_goal(&sandbox, host, &sandbox.project, &start);
        assert!(main.results[0].contains("Acceptance criteria: required"), "{host:?}: {}", main.results[0]);
        assert!(heard(&main.children[1]).contains("Goal: Count."), "{host:?}");
        assert_eq!(story(&ledger(&sandbox)[0]), PASSED, "{host:?}");
    }
}

/// The host then sends each event to two entries.
fn under_both_a_project_and_a_user_wide_install() {
    for host in HOSTS {
        let sandbox = repository(POLICY);
        sandbox.run("install").exits(0);
        let main = play_goal(&sandbox, host, &sandbox.project, START);
        assert_eq!(heard(&main.children[1]).matches("+two").count(), 1, "{host:?}");
        assert_eq!(ledger(&sandbox).iter().map(story).collect::<Vec<_>>(), [PASSED], "{host:?}");
    }
}

crate::tests! {
    in_a_subfolder needs Hosts,
    in_a_linked_worktree needs Hosts,
    under_a_user_wide_install_and_outside_git needs Hosts,
    under_both_a_project_and_a_user_wide_install needs Hosts,
}
