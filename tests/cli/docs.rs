//! Runs the examples of the README and the docs, a page at a time in one sandbox.
//!
//! A fenced block whose first line is a comment with only a file's name is written to that file. In a
//! `console` block each `$ ` line is run, and the lines below it must appear in its output in order.
//! A line `...` stands for any, and so does `...` at the end of a line.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Run, Sandbox};

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain([root.join("README.md")])
        .collect()
}

fn file_name(first_line: &str) -> Option<&str> {
    let name = ["# ", "{# ", "<!-- ", "// "].iter().find_map(|open| first_line.strip_prefix(open))?;
    Some(name.trim_end_matches(" #}").trim_end_matches(" -->"))
        .filter(|name| name.contains('.') && !name.contains(' ') && !name.ends_with('.'))
}

#[test]
fn the_examples_run_as_shown() {
    let mut commands = 0;
    for page in pages() {
        let (sandbox, text) = (Sandbox::new(), fs::read_to_string(&page).unwrap());
        for block in text.split("\n```").skip(1).step_by(2) {
            let (language, body) = block.split_once('\n').unwrap_or_default();
            let (first, rest) = body.split_once('\n').unwrap_or((body, ""));
            if let Some(name) = file_name(first) {
                sandbox.write(name, format!("{rest}\n"));
            }
            for step in format!("\n{body}").split("\n$ ").skip(1).filter(|_| language == "console") {
                let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                let output =
                    Run::of(sandbox.program("sh").args(["-c", &format!("exec 2>&1\n{command}")])).stdout;
                let mut lines = output.lines();
                for wanted in expected.lines().filter(|line| !line.is_empty() && *line != "...") {
                    let fits = |line: &str| {
                        wanted
                            .strip_suffix("...")
                            .map_or(line.trim_end() == wanted, |start| line.starts_with(start))
                    };
                    assert!(
                        lines.any(fits),
                        "{}: `{command}` did not print {wanted:?}:\n{output}",
                        page.display()
                    );
                }
                assert!(
                    expected.contains("error") || !output.contains("error:"),
                    "{}: `{command}` failed:\n{output}",
                    page.display()
                );
                commands += 1;
            }
        }
    }
    assert!(commands > 10);
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{}: {target}", page.display());
        }
    }
}

#[test]
fn every_command_has_an_example_in_its_help_and_a_place_in_the_man_page() {
    let sandbox = Sandbox::new();
    let (help, man) = (sandbox.run("--help").exits(0).stdout, sandbox.run("man").exits(0).stdout);
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help").collect();
    assert!(commands.len() > 10);
    for command in commands {
        sandbox.run(&format!("{command} --help")).exits(0).says("Example");
        assert!(man.contains(&format!("ROLECAST {}", command.to_uppercase())), "{command}");
        sandbox.run("completions bash").exits(0).says(command);
    }
}
