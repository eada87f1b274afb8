//! A run that is doubled, starved of disk or killed leaves whole files, and the next one finishes.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use crate::support::{Run, SMALL, Sandbox};

/// Enough roles for a run to be caught halfway.
pub fn many_roles(word: &str) -> String {
    let roles = (0..120).map(|n| format!("  {word}{n}: {{ description: x, instructions: x }}\n  r{n}: {{ description: {word}, instructions: x }}\n"));
    SMALL.to_owned() + &roles.collect::<String>()
}

fn outputs_of(policy: &str) -> BTreeMap<String, Vec<u8>> {
    let sandbox = Sandbox::with_policy(policy);
    sandbox.run("generate").exits(0);
    sandbox.files(".")
}

/// Runs the command and kills it soon after `marker` appears, which is when it starts to write.
pub fn kill_while_writing(sandbox: &Sandbox, arguments: &str, marker: &str, delay: Duration) {
    let mut child = sandbox.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.project.join(marker).exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap();
}

fn a_second_run_writes_nothing() {
    let sandbox = Sandbox::with_policy(SMALL);
    sandbox.run("generate").exits(0);
    // The times in a folder's listing lag behind on Windows, so each file is asked for its own.
    let times = || {
        walkdir::WalkDir::new(&sandbox.project)
            .into_iter()
            .map(|entry| entry.unwrap().path().metadata().unwrap().modified().unwrap())
            .collect::<Vec<_>>()
    };
    let before = times();
    std::thread::sleep(Duration::from_millis(20));
    sandbox.run("generate").exits(0).says("up to date");
    assert_eq!(times(), before);
}

fn runs_at_once_all_succeed() {
    let policy = many_roles("a");
    let sandbox = Sandbox::with_policy(&policy);
    let runs: Vec<_> =
        (0..4).map(|_| sandbox.command("generate").stdout(Stdio::null()).spawn().unwrap()).collect();
    assert!(runs.into_iter().all(|mut run| run.wait().unwrap().success()));
    assert!(sandbox.files(".") == outputs_of(&policy));
}

fn after_a_kill_a_plain_generate_finishes_even_if_the_policy_moved_on() {
    let policies = ["a", "b", "c"].map(many_roles);
    let states = policies.each_ref().map(|policy| outputs_of(policy));
    for delay in [0, 2, 5, 10, 15, 25] {
        let sandbox = Sandbox::with_policy(&policies[0]);
        sandbox.run("generate").exits(0);
        sandbox.write("rolecast.yaml", &policies[1]);
        kill_while_writing(&sandbox, "generate", ".rolecast/journal", Duration::from_millis(delay));
        for (path, bytes) in sandbox.files(".").iter().filter(|(path, _)| !path.ends_with(".rolecast-new")) {
            assert!(states.iter().any(|state| state.get(path) == Some(bytes)), "{path} is torn");
        }
        sandbox.write("rolecast.yaml", &policies[2]);
        sandbox.run("generate").exits(0);
        assert!(sandbox.files(".") == states[2], "killed after {delay} ms");
    }
}

#[cfg(unix)]
fn a_full_disk_changes_no_file() {
    let sandbox = Sandbox::with_policy(SMALL);
    sandbox.run("generate").exits(0);
    sandbox.replace("rolecast.yaml", "effort: medium", "effort: low");
    sandbox.replace("rolecast.yaml", "the goal.", &"long ".repeat(4000));
    let before = sandbox.files(".");
    // A limit on file size fails a write just as a full disk does.
    Run::of(sandbox.program("sh").args(["-c", "trap '' XFSZ; ulimit -f 8; rolecast generate"]))
        .exits(2)
        .says("cannot write");
    assert!(sandbox.files(".") == before);
    sandbox.run("generate").exits(0);
    sandbox.run("check").exits(0);
}

fn a_closed_pipe_ends_a_command_quietly_with_its_own_exit_code() {
    let sandbox = Sandbox::with_policy(SMALL);
    for (command, code) in
        [("check", 1), ("explain --format json", 0), ("man", 0), ("generate", 0), ("check", 0)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        // Another test's child may hold the read end for a moment, between its fork and its exec.
        while std::io::Write::write_all(&mut &writer, b"x").is_ok() {
            std::thread::sleep(Duration::from_millis(5));
        }
        assert_eq!(Run::of(sandbox.command(command).stdout(writer)).exits(code).stderr, "");
    }
}

crate::tests! {
    a_second_run_writes_nothing,
    runs_at_once_all_succeed,
    after_a_kill_a_plain_generate_finishes_even_if_the_policy_moved_on,
    #[cfg(unix)] a_full_disk_changes_no_file,
    a_closed_pipe_ends_a_command_quietly_with_its_own_exit_code,
}
