//! Runs the examples of the README and the docs, a page at a time in one sandbox.
//!
//! A fenced block whose first line is a comment with only a file's name is written to that file. In a
//! `console` block each `$ ` line is run, and the lines below it must appear in its output in order.
//! A line `...` stands for any, and so does `...` at the end of a line. A command must succeed, unless
//! it ends with a comment such as `# exits 1`. A page that runs `rolecast verify` has the pinned hosts.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;

use crate::support::Sandbox;
use crate::support::hosts::Hosts;
use crate::support::trials::{self, Need};

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain([root.join("README.md")])
        .collect()
}

/// Adds a test for each page that has a command to run.
pub fn list_pages(trials: &mut Vec<Trial>) {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        if text.contains("```console") {
            let name = format!("docs::{}", page.file_stem().unwrap().display());
            let needs: &[Need] = if runs_hosts(&text) { &[Need::Hosts] } else { &[] };
            trials.push(trials::trial(&name, needs, move || run_examples(&text)));
        }
    }
}

fn runs_hosts(page: &str) -> bool {
    let mut consoles = page.split("\n```").filter(|block| block.starts_with("console"));
    consoles.any(|block| block.contains("$ rolecast verify"))
}

fn run_examples(text: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.gitconfig", "[user]\nname = You\nemail = you@example.com\n");
    if runs_hosts(text) {
        Hosts::of(&sandbox);
    }
    for block in text.split("\n```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap_or_default();
        let (first_line, rest) = body.split_once('\n').unwrap_or((body, ""));
        if let Some(name) = file_name(first_line) {
            sandbox.write(name, format!("{rest}\n"));
        }
        if language == "console" {
            for step in format!("\n{body}").split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                run_example(&sandbox, command, shown);
            }
        }
    }
}

fn run_example(sandbox: &Sandbox, command: &str, shown: &str) {
    let hosts = sandbox.root.join("bin");
    let (run, failures) = sandbox.shell(&format!("exec 2>&1\nPATH={hosts:?}:$PATH\n{command}"));
    let output = run.stdout;
    let mut lines = output.lines();
    for wanted in shown.lines().filter(|line| !line.is_empty() && *line != "...") {
        let is_found = match wanted.strip_suffix("...") {
            Some(start) => lines.any(|line| line.starts_with(start)),
            None => lines.any(|line| line.trim_end() == wanted),
        };
        assert!(is_found, "`{command}` did not print {wanted:?}:\n{output}");
    }
    let expected_failures: Vec<i32> = match command.split_once("# exits ") {
        Some((_, code)) => vec![code.parse().unwrap()],
        None => Vec::new(),
    };
    assert_eq!(failures, expected_failures, "`{command}`:\n{output}");
}

fn file_name(first_line: &str) -> Option<&str> {
    let comment = ["# ", "{# ", "<!-- ", "// "].iter().find_map(|start| first_line.strip_prefix(start))?;
    let name = comment.trim_end_matches(" #}").trim_end_matches(" -->");
    let is_file_name = name.contains('.') && !name.contains(' ') && !name.ends_with('.');
    if is_file_name { Some(name) } else { None }
}

fn every_link_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            assert!(anchor.is_empty() || has_anchor(&target, anchor), "{}: {link}", page.display());
        }
    }
}

/// GitHub makes an anchor of a heading's letters and digits, with a hyphen for each space.
fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let mut headings = text.lines().filter_map(|line| line.strip_prefix("##")?.split_once(' '));
    headings.any(|(_, title)| {
        title.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "") == anchor
    })
}

fn every_command_has_an_example_in_its_help_and_a_place_in_the_man_page() {
    let sandbox = Sandbox::new();
    let (help, man) = (sandbox.run("--help").exits(0).stdout, sandbox.run("man").exits(0).stdout);
    let listed = help.split("Options:\n").next().unwrap().lines().filter(|line| line.starts_with("  "));
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.len() > 10);
    for command in commands {
        sandbox.run(&format!("{command} --help")).exits(0).says("Example");
        assert!(man.contains(&format!("ROLECAST {}", command.to_uppercase())), "{command}");
        sandbox.run("completions bash").exits(0).says(command);
    }
}

crate::tests! {
    every_link_leads_somewhere,
    every_command_has_an_example_in_its_help_and_a_place_in_the_man_page,
}
