//! The shell commands of a read-only role.

use serde_json::json;

use super::{call, project, refusal, send};
use crate::support::Sandbox;

fn passes_without_landlock(sandbox: &Sandbox, script: &str) -> bool {
    let event = call("reviewer", "Bash", json!({ "command": script }));
    let answer = send(sandbox.command("guard").env("ROLECAST_NO_LANDLOCK", "1"), &event);
    assert!(answer.is_null() || refusal(&answer).is_some(), "{answer}");
    answer.is_null()
}

#[test]
#[cfg(unix)]
fn without_landlock_only_known_reads_pass() {
    let sandbox = project("");
    let lines = include_str!("../../cases/guard/commands.list").lines();
    let wrong: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with("//"))
        .filter(|line| {
            let (verdict, script) = line.split_once(' ').unwrap();
            let script = script.trim_start().replace('⏎', "\n").replace('␍', "\r");
            passes_without_landlock(&sandbox, &script) != (verdict == "pass")
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_deeply_nested_script_is_refused_and_crashes_nothing() {
    let script = format!("echo {}x{}", "$(".repeat(20_000), ")".repeat(20_000));
    assert!(!passes_without_landlock(&project(""), &script));
}

/// The real shell is the judge of what the parser lets through.
#[test]
#[cfg(unix)]
fn no_random_script_that_passes_writes() {
    const PIECES: [&str; 36] = [
        " ",
        " ",
        " ",
        " ",
        "\n",
        ";",
        "|",
        "&&",
        "&",
        "'",
        "\"",
        "\\",
        "\\\n",
        "#",
        "$",
        "`",
        "(",
        ")",
        "{",
        "}",
        ",",
        "=",
        ">",
        "<",
        "2>&1",
        ">/dev/null",
        "echo",
        "echo ",
        "a",
        "touch b",
        "touch b",
        "-",
        "o",
        "sort /dev/null ",
        " -o b",
        "\t",
    ];
    let (sandbox, mut random) = (project(""), fastrand::Rng::with_seed(5));
    let (before, mut passed) = (sandbox.files("."), 0);
    let rounds = std::env::var("ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    for _ in 0..rounds {
        let start = ["echo ", "sort /dev/null "][random.usize(..2)];
        let script = start.to_owned()
            + &(0..random.usize(1..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
        if passes_without_landlock(&sandbox, &script) {
            let run = crate::support::Run::of(sandbox.program("bash").args(["-c", &script]));
            assert!(sandbox.files(".") == before && !run.stderr.contains("not found"), "{script:?}: {run:?}");
            passed += 1;
        }
    }
    assert!(passed > rounds / 10, "only {passed} passed");
}

#[cfg(target_os = "linux")]
mod confined {
    use super::*;
    use crate::support::Run;

    /// Runs what the guard makes of a script, as Codex would.
    fn run(sandbox: &Sandbox, script: &str) -> Run {
        let answer =
            send(&mut sandbox.command("guard"), &call("reviewer", "Bash", json!({ "command": script })));
        let rewritten = answer["hookSpecificOutput"]["updatedInput"]["command"].as_str();
        let rewritten =
            rewritten.unwrap_or_else(|| panic!("these tests need Landlock, of Linux 6.2: {answer}"));
        Run::of(sandbox.program("bash").args(["-c", rewritten]).env("TMPDIR", &sandbox.home))
    }

    #[test]
    fn a_script_reads_as_it_would_unconfined() {
        let sandbox = project("");
        let long_document = format!("wc -c <<'END'\n{}\nEND", "x".repeat(30_000));
        for script in [
            "cat rolecast.yaml | tac | sort -S 1k 2>/dev/null",
            "printf '%s\\n' \"it's\" 'a\\b' \"$(echo `echo \\$x`)\" '' '日本語' # '",
            "for n in {1..3}; do [[ $n == 2 ]] || echo $n >/dev/stderr; done; exit 7",
            "diff <(echo a) <(echo b)",
            "echo kept > \"$TMPDIR/note\" && cat \"$TMPDIR/note\" && rm \"$TMPDIR/note\"",
            &long_document,
            "",
        ] {
            let plain = Run::of(sandbox.program("bash").args(["-c", script]).env("TMPDIR", &sandbox.home));
            assert_eq!(format!("{:?}", run(&sandbox, script)), format!("{plain:?}"), "{script}");
        }
        assert_eq!(std::fs::read_dir(&sandbox.home).unwrap().count(), 0, "a temporary folder is left");
    }

    #[test]
    fn a_script_changes_nothing() {
        let sandbox = project("");
        let before = sandbox.files("..");
        for script in [
            "echo x >> rolecast.yaml",
            "truncate -s 0 rolecast.yaml",
            "rm .codex/rolecast-guard.json",
            "mv rolecast.yaml \"$TMPDIR\"",
            "ln rolecast.yaml \"$TMPDIR/link\" && echo x >> \"$TMPDIR/link\"",
            "ln -s \"$PWD/rolecast.yaml\" \"$TMPDIR/link\" && echo x >> \"$TMPDIR/link\"",
            "ln -s rolecast.yaml link",
            "mkdir folder",
            "touch ~/new",
            "touch new & wait $!",
            "'; touch new; '",
            "exec rolecast guard --read-only 'touch new' || exit\ntouch new",
            "TMPDIR=$PWD rolecast guard --read-only 'touch new'",
        ] {
            assert_ne!(run(&sandbox, script).code, 0, "{script}");
            assert!(sandbox.files("..") == before, "{script}");
        }
    }
}
