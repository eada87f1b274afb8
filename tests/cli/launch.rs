//! `rolecast launch` with a real process behind it. `cases/profiles/` has what it prints and refuses.

mod real;
mod variants;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::hosts::Hosts;
use crate::support::{Run, Sandbox};

const POLICY: &str = include_str!("../policies/profiles.yaml");

/// A repository with one commit, which has the outputs of a policy.
fn repository(policy: &str) -> Sandbox {
    let sandbox = Sandbox::with_policy(policy);
    sandbox.run("generate").exits(0);
    let commit =
        "git init -q && git add -A && git -c user.name=T -c user.email=t@example.com commit -qm first";
    sandbox.shell(commit).0.exits(0);
    sandbox
}

fn git_status(sandbox: &Sandbox) -> String {
    sandbox.shell("git status --porcelain").0.exits(0).stdout
}

/// A launch of a shell script in the place of Claude Code.
fn launch_script(sandbox: &Sandbox, script: &str) -> Command {
    sandbox.write("../fake/claude", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(sandbox.root.join("fake/claude"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = sandbox.command("launch claude --profile budget --");
    command.env("PATH", format!("{}:/usr/bin:/bin", sandbox.root.join("fake").display()));
    command
}

/// The host has the launch's own process id, and with that its terminal and its place in the shell's jobs.
fn the_host_takes_over_the_process_and_its_signals() {
    for (signal, code, ended_by) in [("INT", Some(7), None), ("TERM", None, Some(15))] {
        let sandbox = repository(POLICY);
        // A shell cannot trap a signal that was ignored when it started, as INT is in a background job.
        let script = "exec node -e \"process.on('SIGINT', () => process.exit(7)); console.log(process.pid); setTimeout(() => {}, 6e5)\"";
        let mut command = Hosts::of(&sandbox).reach(launch_script(&sandbox, script));
        fs::remove_file(sandbox.root.join("bin/claude")).unwrap();
        let mut host = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut process_id = String::new();
        BufReader::new(host.stdout.take().unwrap()).read_line(&mut process_id).unwrap();
        assert_eq!(process_id.trim(), host.id().to_string());

        sandbox.shell(&format!("kill -{signal} {}", host.id())).0.exits(0);
        let status = host.wait().unwrap();
        assert_eq!((status.code(), status.signal()), (code, ended_by));
    }
}

fn arguments_arrive_byte_for_byte() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = repository(POLICY);
    let arguments: [&[u8]; 7] =
        [b"", b"two words", b"--profile", b"--", b"$(x) 'y' \"z\"", b"a\nb", b"\xff\xfe"];
    let mut command = launch_script(&sandbox, r#"printf '%s\0' "$@" > ../arguments"#);
    Run::of(command.args(arguments.map(std::ffi::OsStr::from_bytes))).exits(0);
    let received = fs::read(sandbox.root.join("arguments")).unwrap();
    assert!(received.ends_with(&[b"\0", arguments.join(&0).as_slice(), b"\0"].concat()));
}

fn a_shell_makes_the_same_command_of_a_dry_run() {
    let sandbox = repository(&POLICY.replace("Build it.", r#""It's `$HOME` \\ \"now\" !x\n\tDone: 完了""#));
    let script = r#"printf '%s\0' "$ROLECAST_PROFILE" "$@""#;
    let started = Run::of(launch_script(&sandbox, script).arg("it's mine")).exits(0).stdout;
    assert!(started.starts_with("budget\0--agents\0") && started.contains("完了"), "{started}");

    let line = sandbox.run("launch claude --profile budget --dry-run -- \"it's mine\"").exits(0).stdout;
    assert_eq!(sandbox.shell(&format!("PATH=../fake:$PATH\n{line}")).0.exits(0).stdout, started);
}

crate::tests! {
    modules: [real, variants],
    the_host_takes_over_the_process_and_its_signals needs Hosts,
    arguments_arrive_byte_for_byte,
    a_shell_makes_the_same_command_of_a_dry_run,
}
