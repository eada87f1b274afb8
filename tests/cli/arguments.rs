//! `explain --format args` starts a role on the real hosts as it is declared.

use crate::support::hosts::{Host, Hosts, Script};
use crate::support::{SMALL, Sandbox};

fn the_arguments_give_the_roles_model_effort_text_and_access() {
    for (host, name, model) in
        [(Host::Codex, "codex", "gpt-5.6-sol"), (Host::Claude, "claude", "claude-opus-5-6")]
    {
        let sandbox = Sandbox::with_policy(SMALL);
        let hosts = Hosts::of(&sandbox);
        sandbox.run("generate").exits(0);
        let line = sandbox.run(&format!("explain reviewer --host {name} --format args")).exits(0).stdout;
        // The session gives Codex a sandbox of its own unless it sees the short form.
        let words = shlex::split(&line.replace("--sandbox", "-s")).unwrap();
        let session = hosts.session(host).args(&words.iter().map(String::as_str).collect::<Vec<_>>());
        let played = session.play(Script::new().write("made.txt", "x\n"));

        let request = &played.main.requests[0];
        assert_eq!((request.model.as_str(), request.effort.as_deref()), (model, Some("high")), "{name}");
        assert!(request.system.iter().any(|part| part.contains("Compare the diff with the goal.")), "{name}");
        assert_eq!(played.main.results.len(), 1, "{name}");
        assert!(!sandbox.project.join("made.txt").exists(), "{name}");
    }
}

crate::tests! {
    the_arguments_give_the_roles_model_effort_text_and_access needs Hosts,
}
