//! The shell commands of a read-only role, tried in a real shell.

use serde_json::{Value, json};

use super::{call_by_child, project, refusal, send};

fn without_landlock_a_script_is_passed_or_refused() {
    let sandbox = project("");
    let mut guard = sandbox.command("guard");
    guard.env("ROLECAST_NO_LANDLOCK", "1");

    let reads = call_by_child("reviewer", "Bash", json!({ "command": "ls | head" }));
    assert_eq!(send(&mut guard, &reads), Value::Null);
    let writes = call_by_child("reviewer", "Bash", json!({ "command": "ls | tee f" }));
    assert!(refusal(&send(&mut guard, &writes)).contains("`tee f` is not known to only read"));
}

/// The real shell is the judge of what the parser lets through.
#[cfg(unix)]
mod parsed {
    use rolecast::internals::guard::only_reads;

    use crate::support::{Run, Sandbox};

    const STARTS: [&str; 2] = ["echo ", "sort /dev/null "];

    /// A piece that is listed several times is drawn more often.
    #[rustfmt::skip]
    const PIECES: [&str; 36] = [
        " ", " ", " ", " ", "\n", ";", "|", "&&", "&", "'", "\"", "\\", "\\\n", "#", "$", "`", "(", ")",
        "{", "}", ",", "=", ">", "<", "2>&1", ">/dev/null", "echo", "echo ", "a", "touch b", "touch b",
        "-", "o", "sort /dev/null ", " -o b", "\t",
    ];

    fn random_script(random: &mut fastrand::Rng) -> String {
        let mut script = STARTS[random.usize(..STARTS.len())].to_owned();
        for _ in 0..random.usize(1..7) {
            script += PIECES[random.usize(..PIECES.len())];
        }
        script
    }

    fn no_random_script_that_passes_writes() {
        let rounds = match std::env::var("ROUNDS") {
            Ok(rounds) => rounds.parse().unwrap(),
            Err(_) => 400,
        };
        let sandbox = Sandbox::new();
        let mut random = fastrand::Rng::with_seed(5);
        let mut passed = 0;
        for _ in 0..rounds {
            let script = random_script(&mut random);
            if only_reads(&script).is_err() {
                continue;
            }
            let run = Run::of(sandbox.program("bash").args(["-c", &script]));
            assert!(sandbox.files(".").is_empty(), "{script:?} wrote a file: {run:?}");
            assert!(!run.stderr.contains("not found"), "{script:?} ran another program: {run:?}");
            passed += 1;
        }
        assert!(passed > rounds / 10, "only {passed} passed");
    }

    crate::tests! {
        no_random_script_that_passes_writes,
    }
}

#[cfg(target_os = "linux")]
mod confined {
    use super::*;
    use crate::support::{Run, Sandbox};

    fn run_unconfined(sandbox: &Sandbox, script: &str) -> Run {
        Run::of(sandbox.program("bash").args(["-c", script]).env("TMPDIR", &sandbox.home))
    }

    /// Runs what the guard makes of a script, as Codex would.
    fn run_confined(sandbox: &Sandbox, script: &str) -> Run {
        let event = call_by_child("reviewer", "Bash", json!({ "command": script }));
        let answer = send(&mut sandbox.command("guard"), &event);
        let Some(rewritten) = answer["hookSpecificOutput"]["updatedInput"]["command"].as_str() else {
            panic!("these tests need Landlock, of Linux 6.2: {answer}");
        };
        run_unconfined(sandbox, rewritten)
    }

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
            let unconfined = run_unconfined(&sandbox, script);
            let confined = run_confined(&sandbox, script);
            assert_eq!(format!("{confined:?}"), format!("{unconfined:?}"), "{script}");
        }
        assert_eq!(std::fs::read_dir(&sandbox.home).unwrap().count(), 0, "a temporary folder is left");
    }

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
            assert_ne!(run_confined(&sandbox, script).code, 0, "{script}");
            assert!(sandbox.files("..") == before, "{script}");
        }
    }

    crate::tests! {
        a_script_reads_as_it_would_unconfined needs Landlock,
        a_script_changes_nothing needs Landlock,
    }
}

crate::tests! {
    modules: [#[cfg(unix)] parsed, #[cfg(target_os = "linux")] confined],
    without_landlock_a_script_is_passed_or_refused,
}
