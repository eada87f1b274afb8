//! Any text reaches the host unchanged, as parsers that Rolecast does not use read it back. And a
//! policy means the same however it was saved.

use serde_json::{Value, json};
use yaml_rust2::YamlLoader;

use crate::support::{SMALL, Sandbox};

const PIECES: [&str; 40] = [
    "\"",
    "\"\"\"",
    "'",
    "'''",
    "\\",
    "\\n",
    "\\u0041",
    "\n",
    "\n\n",
    "\r",
    "\t",
    " ",
    "---",
    "\n---\n",
    "...",
    "#",
    " #",
    ": ",
    "{{",
    "}}",
    "{%",
    "${HOME}",
    "$(x)",
    "`",
    "|",
    "<b>",
    "\0",
    "\u{1b}",
    "\u{7f}",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{feff}",
    "日本語",
    "🦀",
    "no",
    "12:30",
    "- ",
    "[a]",
    "word",
];

fn text(rng: &mut fastrand::Rng) -> String {
    let mut pieces: Vec<_> = (0..rng.usize(..12)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
    pieces.insert(rng.usize(..=pieces.len()), "x");
    pieces.concat()
}

/// JSON, which is YAML, with nothing in it that YAML would read another way.
fn policy(value: &Value) -> String {
    let escape = |c: char| {
        if (' '..='~').contains(&c) || c > '\u{ffff}' {
            c.to_string()
        } else {
            format!("\\u{:04x}", c as u32)
        }
    };
    value.to_string().chars().map(escape).collect()
}

fn any_text_reaches_every_host_unchanged() {
    let mut rng = fastrand::Rng::with_seed(1);
    let texts: Vec<_> = (0..250).map(|_| (text(&mut rng), text(&mut rng))).collect();
    let role = |(index, (description, instructions))| {
        (format!("r{index}"), json!({ "description": description, "instructions": instructions }))
    };
    let roles: Value = texts.iter().cloned().enumerate().map(role).collect();
    let targets = ["codex", "claude", "opencode", "copilot", "gemini", "cursor", "base-md"];
    let sandbox = Sandbox::with_policy(&policy(&json!({ "version": 1, "targets": targets, "roles": roles })));
    sandbox.run("generate").exits(0);
    sandbox.run("check").exits(0);

    for (index, (description, instructions)) in texts.iter().enumerate() {
        let toml: Value =
            basic_toml::from_str(&sandbox.read(&format!(".codex/agents/r{index}.toml"))).unwrap();
        assert_eq!(
            (&toml["description"], &toml["developer_instructions"]),
            (&json!(description), &json!(instructions))
        );
        for file in [
            ".claude/agents/R.md",
            ".opencode/agents/R.md",
            ".github/agents/R.agent.md",
            ".gemini/agents/R.md",
            ".cursor/agents/R.md",
        ] {
            let content = sandbox.read(&file.replace('R', &format!("r{index}")));
            // Split as Claude Code does, at the first three hyphens anywhere.
            let (head, body) = content.strip_prefix("---\n").unwrap().split_once("---").unwrap();
            assert_eq!(
                YamlLoader::load_from_str(head).unwrap()[0]["description"].as_str(),
                Some(description.as_str())
            );
            assert_eq!(
                body.strip_suffix('\n'),
                Some(&*format!("\n\n{}", instructions.strip_suffix('\n').unwrap_or(instructions)))
            );
        }
    }
    let guide = sandbox.read("docs/goals/base.md");
    let rows: Vec<_> = guide.split('\n').filter(|line| line.starts_with('|')).collect();
    let cells = |row: &str| row.matches('|').count() - row.matches("\\|").count();
    assert_eq!(rows.len(), texts.len() + 2);
    assert!(rows.iter().all(|row| cells(row) == cells(rows[0])), "{guide}");
}

fn a_policy_means_the_same_however_it_was_saved() {
    let outputs = |policy: &str| {
        let sandbox = Sandbox::with_policy(policy);
        sandbox.run("generate").exits(0);
        let mut files = sandbox.files(".");
        files.remove("rolecast.yaml");
        files
    };
    let shouted = [
        ("roles:", "Roles:"),
        ("description", "Description"),
        ("model: light", "MODEL: Light"),
        ("high", "HIGH"),
        ("read-only", "Read-Only"),
        ("codex", "Codex"),
        ("opus", "Opus"),
        ("false", "No"),
    ];
    let variants = [
        format!("\u{feff}{SMALL}"),
        SMALL.replace('\n', "\r\n"),
        SMALL.replace('\n', "  \n\n"),
        SMALL.trim_end().to_owned(),
        format!("# Our roles\n\n---\n{SMALL}...\n"),
        shouted.iter().fold(SMALL.to_owned(), |text, (plain, loud)| text.replace(plain, loud)),
        SMALL.replace("    model: light\n", "    <<: { model: light, effort: low }\n"),
    ];
    let expected = outputs(SMALL);
    for variant in variants {
        assert!(outputs(&variant) == expected, "{variant}");
    }
}

crate::tests! {
    any_text_reaches_every_host_unchanged,
    a_policy_means_the_same_however_it_was_saved,
}
