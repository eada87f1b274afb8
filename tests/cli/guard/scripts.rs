//! The shell commands of a read-only role, tried in a real shell.

use rolecast::internals::guard::{Language, only_reads};
use serde_json::{Value, json};

use super::{call_by_child, project, refusal, send};

const READS: &str = include_str!("../../cases/guard/commands/reads.list");
const WRITES: &str = include_str!("../../cases/guard/commands/writes.list");
const DOUBTFUL: &str = include_str!("../../cases/guard/commands/doubtful.list");
const POWERSHELL: &str = include_str!("../../cases/guard/commands/powershell.list");

fn scripts(list: &str) -> Vec<String> {
    let lines = list.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
    lines.map(|line| line.replace('⏎', "\n").replace('␍', "\r")).collect()
}

fn only_known_reads_pass() {
    let mut misjudged = Vec::new();
    for (list, passes) in [(READS, true), (WRITES, false), (DOUBTFUL, false)] {
        for script in scripts(list) {
            let verdict = only_reads(&script, Language::Posix);
            if verdict.is_ok() != passes {
                misjudged.push(format!("{script}: {verdict:?}"));
            }
        }
    }
    for line in scripts(POWERSHELL) {
        let (expected, script) = line.split_once(' ').unwrap();
        let verdict = only_reads(script.trim_start(), Language::PowerShell);
        if verdict.is_ok() != (expected == "pass") {
            misjudged.push(format!("{line}: {verdict:?}"));
        }
    }
    assert!(misjudged.is_empty(), "{misjudged:#?}");
}

fn a_deeply_nested_script_is_judged_and_crashes_nothing() {
    for depth in [2_000, 20_000] {
        let script = format!("echo {}x{}", "$(cat ".repeat(depth), ")".repeat(depth));
        assert_eq!(only_reads(&script, Language::Posix).is_ok(), depth == 2_000);
    }
}

/// A repository in which every listed command has something to work on.
#[cfg(unix)]
mod repository {
    use std::collections::BTreeMap;
    use std::fs;
    use std::os::unix::fs::MetadataExt;
    use std::path::PathBuf;

    use crate::support::{Run, Sandbox};

    const SETUP: &str = r#"
        git init -q . && git config user.name A && git config user.email a@example.com
        git remote add origin ../nowhere
        mkdir src bin p && echo x > m.py && echo x | tee a.c README.md src/main.rs src/lib.rs ./--output=z.py
        echo {} > package.json && printf '#!/bin/sh\n: > ran\n' | tee x bin/ls && chmod +x x bin/ls
        git add . && git commit -qm one && git branch other && git commit -qm two --allow-empty
        echo stashed >> m.py && git stash -q && echo changed >> m.py
    "#;

    pub fn create() -> Sandbox {
        let sandbox = Sandbox::new();
        Run::of(sandbox.program("bash").args(["-ec", SETUP])).exits(0);
        sandbox
    }

    /// When each file last changed in any way. Git's index is left out, since `git status` refreshes it.
    pub fn state(sandbox: &Sandbox) -> BTreeMap<PathBuf, (i64, i64, Vec<u8>)> {
        let mut state = BTreeMap::new();
        for entry in walkdir::WalkDir::new(&sandbox.root) {
            let entry = entry.unwrap();
            if !entry.file_type().is_dir() && !entry.path().ends_with(".git/index") {
                let metadata = entry.metadata().unwrap();
                let bytes = fs::read(entry.path()).unwrap_or_default();
                state.insert(entry.into_path(), (metadata.ctime(), metadata.ctime_nsec(), bytes));
            }
        }
        state
    }
}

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
    use super::*;
    use crate::support::{Run, Sandbox};

    const STARTS: [&str; 2] = ["echo ", "sort /dev/null "];

    /// A piece that is listed several times is drawn more often.
    #[rustfmt::skip]
    const PIECES: [&str; 48] = [
        " ", " ", " ", " ", "\n", ";", "|", "&&", "&", "'", "\"", "\\", "\\\n", "#", "$", "`", "(", ")",
        "{", "}", ",", "=", ">", "<", "2>&1", ">/dev/null", "echo", "echo ", "a", "touch b", "touch b",
        "-", "o", "sort /dev/null ", " -o b", "\t",
        "$(", "$(echo ", "<(", "\"$(", ")\"", "$a", "${a}", "[", "]", "..", "; for a in -ob; do sort /dev/null ", "; done",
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
            if only_reads(&script, Language::Posix).is_err() {
                continue;
            }
            let run = Run::of(sandbox.program("bash").args(["-c", &script]));
            assert!(sandbox.files(".").is_empty(), "{script:?} wrote a file: {run:?}");
            assert!(!run.stderr.contains("not found"), "{script:?} ran another program: {run:?}");
            passed += 1;
        }
        assert!(passed > rounds / 20, "only {passed} passed");
    }

    fn no_listed_read_changes_a_file() {
        let sandbox = repository::create();
        let before = repository::state(&sandbox);
        for script in scripts(READS) {
            Run::of(sandbox.program("bash").args(["-c", &script]));
            assert!(repository::state(&sandbox) == before, "{script}");
        }
    }

    /// Several of them need GNU's programs.
    #[cfg(target_os = "linux")]
    fn each_listed_write_changes_a_file() {
        let mut harmless = Vec::new();
        for script in scripts(WRITES) {
            let sandbox = repository::create();
            let before = repository::state(&sandbox);
            let run = Run::of(sandbox.program("bash").args(["-c", &script]));
            if repository::state(&sandbox) == before {
                harmless.push(format!("{script}: {}", run.stderr));
            }
        }
        assert!(harmless.is_empty(), "{harmless:#?}");
    }

    crate::tests! {
        no_random_script_that_passes_writes,
        no_listed_read_changes_a_file,
        #[cfg(target_os = "linux")] each_listed_write_changes_a_file,
    }
}

#[cfg(target_os = "linux")]
mod confined {
    use std::io::{BufRead, BufReader};
    use std::path::Path;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process};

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

    fn wrapped(sandbox: &Sandbox, script: &str) -> std::process::Command {
        let mut command = sandbox.command("guard --read-only");
        command.arg(script).env("TMPDIR", &sandbox.home);
        command
    }

    fn each_listed_read_gives_what_it_would_unconfined() {
        let sandbox = repository::create();
        for script in scripts(READS) {
            // The wrapper's own temporary folder lies in the home.
            if script.contains("ls ~") || script.contains("$HOME") {
                continue;
            }
            let unconfined = run_unconfined(&sandbox, &script);
            let confined = Run::of(&mut wrapped(&sandbox, &script));
            assert_eq!((confined.code, confined.stdout), (unconfined.code, unconfined.stdout), "{script}");
        }
    }

    fn no_listed_write_changes_a_file() {
        let sandbox = repository::create();
        let before = repository::state(&sandbox);
        for script in scripts(WRITES) {
            Run::of(&mut wrapped(&sandbox, &script));
            assert!(repository::state(&sandbox) == before, "{script}");
        }
    }

    fn a_files_mode_owner_times_and_attributes_stay() {
        let sandbox = repository::create();
        let before = repository::state(&sandbox);
        let mut tries =
            vec!["chmod 777 m.py", "chown $(id -u) m.py", "touch m.py", "touch -h -d 2001-01-01 m.py"];
        // These go through an open file, for which the right to read is enough.
        let with_perl = [
            r#"perl -e 'open(F, "<m.py"); chmod(0777, *F) or die "$!\n"'"#,
            r#"perl -e 'open(F, "<m.py"); utime(1, 1, *F) or die "$!\n"'"#,
            r#"perl -e 'open(F, "<m.py"); $flags = pack("q", 64); ioctl(F, 0x40086602, $flags) or die "$!\n"'"#,
        ];
        let sets_attribute = format!(
            r#"perl -e '@a = ("m.py", "user.a", "b"); syscall({}, @a, 1, 0) == 0 or die "$!\n"'"#,
            libc::SYS_setxattr
        );
        tries.extend(with_perl);
        tries.push(&sets_attribute);
        for script in tries {
            let run = Run::of(&mut wrapped(&sandbox, script));
            assert!(
                run.stderr.contains("not permitted") || run.stderr.contains("denied"),
                "{script}: {run:?}"
            );
            assert!(repository::state(&sandbox) == before, "{script}");
        }
    }

    fn a_signal_ends_all_that_the_script_started_and_removes_its_folder() {
        // Each prints the id of a process that would outlive the shell. One of those ignores the signal.
        let scripts = [
            "sh -c 'echo $$; exec sleep 60' | cat; echo never",
            "trap '' TERM INT HUP; setsid sh -c 'echo $$; exec sleep 60'; echo never",
        ];
        for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
            for script in scripts {
                let sandbox = Sandbox::new();
                let mut wrapper = wrapped(&sandbox, script).stdout(Stdio::piped()).spawn().unwrap();
                let mut lines = BufReader::new(wrapper.stdout.take().unwrap()).lines();
                let sleeper = lines.next().unwrap().unwrap();
                assert_eq!(std::fs::read_dir(&sandbox.home).unwrap().count(), 1);

                kill_process(Pid::from_child(&wrapper), signal).unwrap();
                assert_eq!(wrapper.wait().unwrap().code(), Some(128 + signal.as_raw()), "{script}");
                assert!(!Path::new("/proc").join(sleeper).exists(), "{signal:?}: {script}");
                assert_eq!(std::fs::read_dir(&sandbox.home).unwrap().count(), 0, "{signal:?}: {script}");
            }
        }
    }

    crate::tests! {
        each_listed_read_gives_what_it_would_unconfined needs Landlock,
        no_listed_write_changes_a_file needs Landlock,
        a_files_mode_owner_times_and_attributes_stay needs Landlock,
        a_signal_ends_all_that_the_script_started_and_removes_its_folder needs Landlock,
        a_script_reads_as_it_would_unconfined needs Landlock,
        a_script_changes_nothing needs Landlock,
    }
}

crate::tests! {
    modules: [#[cfg(unix)] parsed, #[cfg(target_os = "linux")] confined],
    only_known_reads_pass,
    a_deeply_nested_script_is_judged_and_crashes_nothing,
    without_landlock_a_script_is_passed_or_refused,
}
