//! Runs the scenarios in `tests/cases/`, each in a sandbox of its own.
//!
//! ```text
//! // The claim that the next steps test.
//! == rolecast.yaml
//! a file to write, up to the next directive
//!
//! $ rolecast check
//! what the command prints
//! ! what it prints to standard error
//! [exit 1]
//! ```
//!
//! A command goes to `sh`, except for `policy NAME`, which copies `tests/policies/NAME.yaml` in;
//! `replace FILE OLD NEW`; and `tree [FOLDER]`. `SNAPSHOTS=overwrite` rewrites the expected output.

use std::fs;
use std::path::Path;

use super::{Run, Sandbox};

/// Runs every case in a folder of `tests/cases/`.
#[track_caller]
pub fn run(area: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(area);
    let mut files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "txt"));
    assert!(!files.is_empty(), "no cases in {area}");
    let mut failures = String::new();
    for file in files {
        let expected = fs::read_to_string(&file).unwrap();
        let actual = play(&expected);
        if actual != expected && std::env::var("SNAPSHOTS").is_ok_and(|mode| mode == "overwrite") {
            fs::write(&file, actual).unwrap();
        } else if actual != expected {
            let diff = similar::TextDiff::from_lines(&expected, &actual);
            failures += &diff.unified_diff().header(&file.to_string_lossy(), "actual").to_string();
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}

/// The case with each command's real output in place of the expected.
fn play(case: &str) -> String {
    let sandbox = Sandbox::new();
    let is_directive = |line: &&str| ["== ", "$ ", "// "].iter().any(|start| line.starts_with(start));
    let (mut lines, mut played) = (case.lines().peekable(), String::new());
    while let Some(line) = lines.next() {
        let body: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| !is_directive(line))).collect();
        let gap = if body.last() == Some(&"") { "\n" } else { "" };
        let mut body = ended(body.join("\n").trim_end_matches('\n'));
        if let Some(path) = line.strip_prefix("== ") {
            sandbox.write(path, &body);
        } else if let Some(command) = line.strip_prefix("$ ") {
            body = execute(&sandbox, command);
        }
        played += &format!("{line}\n{body}{gap}");
    }
    played
}

fn ended(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{text}\n") }
}

fn execute(sandbox: &Sandbox, command: &str) -> String {
    let words = shlex::split(command).unwrap_or_default();
    match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["policy", name] => {
            let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/policies/{name}.yaml"));
            sandbox.write("rolecast.yaml", fs::read(file).unwrap());
            String::new()
        }
        ["replace", path, old, new] => {
            sandbox.replace(path, &old.replace("\\n", "\n"), &new.replace("\\n", "\n"));
            String::new()
        }
        ["tree", folder @ ..] => {
            sandbox.files(folder.first().unwrap_or(&".")).keys().map(|path| ended(path)).collect()
        }
        _ => transcript(sandbox, &Run::of(sandbox.program("sh").args(["-c", command]))),
    }
}

fn transcript(sandbox: &Sandbox, run: &Run) -> String {
    let errors: String =
        run.stderr.trim_end().lines().map(|line| ended(format!("! {line}").trim_end())).collect();
    let exit = if run.code == 0 { String::new() } else { format!("[exit {}]\n", run.code) };
    let text = (ended(run.stdout.trim_end_matches('\n')) + &errors + &exit)
        .replace(&*sandbox.root.to_string_lossy(), "[ROOT]");
    let mut pieces = text.split("saved/2");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        text + "saved/[TIME]" + piece.trim_start_matches(|c: char| c.is_ascii_digit() || "-TZ+".contains(c))
    })
}
