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
//! A command goes to `bash`, except for `policy NAME`, which copies `tests/policies/NAME.yaml` in;
//! `replace FILE OLD NEW`; and `tree [FOLDER]`. Each part of a command that fails adds an `[exit N]`,
//! also in a pipe or before a `;`. `SNAPSHOTS=overwrite` rewrites the expected output.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use walkdir::WalkDir;

use super::{Sandbox, trials};

/// Adds a test for each `.txt` file in a folder of `tests/cases/`.
pub fn list(trials: &mut Vec<Trial>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    for entry in WalkDir::new(&folder).min_depth(2).max_depth(2).sort_by_file_name() {
        let file = entry.unwrap().into_path();
        if file.extension().is_some_and(|ending| ending == "txt") {
            let area = file.parent().unwrap().file_name().unwrap().display();
            let name = format!("cases::{area}::{}", file.file_stem().unwrap().display());
            trials.push(trials::trial(&name, &[], move || check(&file)));
        }
    }
}

fn check(file: &Path) {
    let expected = fs::read_to_string(file).unwrap();
    let actual = play(&expected);
    if actual == expected {
        return;
    }
    if std::env::var("SNAPSHOTS").is_ok_and(|mode| mode == "overwrite") {
        fs::write(file, actual).unwrap();
        return;
    }
    let diff = similar::TextDiff::from_lines(&expected, &actual);
    panic!("\n{}", diff.unified_diff().header(&file.to_string_lossy(), "actual"));
}

/// The case with each command's real output in place of the expected.
fn play(case: &str) -> String {
    let sandbox = Sandbox::new();
    let mut lines = case.lines().peekable();
    let mut played = String::new();
    while let Some(directive) = lines.next() {
        let mut body_lines = Vec::new();
        while let Some(line) = lines.next_if(|line| !is_directive(line)) {
            body_lines.push(line);
        }
        let gap = if body_lines.last() == Some(&"") { "\n" } else { "" };
        let mut body = ended(body_lines.join("\n").trim_end_matches('\n'));
        if let Some(path) = directive.strip_prefix("== ") {
            sandbox.write(path, &body);
        } else if let Some(command) = directive.strip_prefix("$ ") {
            body = execute(&sandbox, command);
        }
        played += &format!("{directive}\n{body}{gap}");
    }
    played
}

fn is_directive(line: &str) -> bool {
    ["== ", "$ ", "// "].iter().any(|start| line.starts_with(start))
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
        _ => transcript(sandbox, command),
    }
}

fn transcript(sandbox: &Sandbox, command: &str) -> String {
    let (run, failures) = sandbox.shell(command);
    let mut text = ended(run.stdout.trim_end_matches('\n'));
    for line in run.stderr.trim_end().lines() {
        text += &ended(format!("! {line}").trim_end());
    }
    for code in failures {
        text += &format!("[exit {code}]\n");
    }
    without_times(&text.replace(&*sandbox.root.to_string_lossy(), "[ROOT]"))
}

/// Masks the names of the folders of saved copies, which are times.
fn without_times(text: &str) -> String {
    let mut pieces = text.split("saved/2");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        masked += "saved/[TIME]";
        masked += piece.trim_start_matches(|c: char| c.is_ascii_digit() || "-TZ+".contains(c));
    }
    masked
}
