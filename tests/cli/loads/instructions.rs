//! The user's instruction files, with their imports, links and copies.

use super::host::Host;
use super::layout::{self, HOME, Layout};

/// Each name, and the percentage of projects that have it.
const PROJECT_FILES: [(&str, u32); 18] = [
    ("AGENTS.md", 50),
    ("CLAUDE.md", 45),
    ("GEMINI.md", 25),
    ("AGENTS.override.md", 8),
    ("CLAUDE.local.md", 20),
    ("CONTEXT.md", 12),
    ("TEAM.md", 25),
    ("docs/style.md", 25),
    (".claude/CLAUDE.md", 12),
    (".claude/AGENTS.md", 5),
    (".claude/rules/style.md", 20),
    (".claude/rules/web/forms.md", 10),
    ("QWEN.md", 20),
    (".qwen/QWEN.local.md", 8),
    (".qwen/rules/style.md", 15),
    (".kilo/rules/style.md", 15),
    (".github/copilot-instructions.md", 20),
    (".github/instructions/style.instructions.md", 20),
];

fn home_files(host: Host) -> &'static [(&'static str, u32)] {
    match host {
        Host::Codex => &[("AGENTS.md", 35), ("AGENTS.override.md", 10)],
        Host::Claude => &[("CLAUDE.md", 40), ("rules/personal.md", 15)],
        Host::OpenCode | Host::Kilo => &[("AGENTS.md", 25)],
        Host::Qwen => &[("QWEN.md", 30), ("AGENTS.md", 10), ("rules/personal.md", 15)],
        Host::Gemini => &[("GEMINI.md", 30), ("AGENTS.md", 10)],
        Host::Copilot => &[("copilot-instructions.md", 30), ("instructions/personal.instructions.md", 15)],
    }
}

const RULE_FRONTMATTER: [&str; 6] = [
    "paths: [\"src/**\"]",
    "paths: [\"**\"]",
    "applyTo: \"src/**\"",
    "applyTo: \"**\"",
    "description: House style",
    "excludeAgent: coding-agent",
];

/// The hosts disagree on which of these are imports. `PATH` stands for the file.
const IMPORT_FORMS: [&str; 9] = [
    "@PATH",
    "@PATH",
    "@./PATH",
    "- @./PATH",
    "Read @PATH first",
    "See @./PATH.",
    "Style (@./PATH)",
    "Write `@PATH` to import it",
    "```\n@PATH\n```",
];

/// Codex's default for `project_doc_max_bytes`.
const CODEX_LIMIT: usize = 32768;

/// A file to which a later one may link, or which it may copy.
#[derive(Clone)]
struct Original {
    path: String,
    text: String,
}

pub fn add(layout: &mut Layout) {
    let mut originals = Vec::new();
    for (folder, share) in layout.folders() {
        let mut files = PROJECT_FILES;
        // Any of the three usual names may be the one to which the others link.
        layout.random.shuffle(&mut files[..3]);
        for (name, percent) in files {
            if layout.wants(percent * share / 100) {
                add_file(layout, &format!("{folder}{name}"), folder, &mut originals);
            }
        }
    }

    let mut originals = Vec::new();
    if layout.wants(30) {
        add_file(layout, &format!("{HOME}/dotfiles/AGENTS.md"), HOME, &mut originals);
    }
    if layout.wants(15) {
        add_file(layout, &format!("{HOME}/.kilo/rules/personal.md"), HOME, &mut originals);
    }
    for host in Host::ALL {
        for home in layout.homes_of(host) {
            for &(name, percent) in home_files(host) {
                if layout.wants(percent) {
                    add_file(layout, &format!("{home}{name}"), &home, &mut originals);
                }
            }
        }
    }
}

/// `folder` is the prefix of the project's folder, or the home, to which the file belongs.
fn add_file(layout: &mut Layout, path: &str, folder: &str, originals: &mut Vec<Original>) {
    let is_in_project = !path.starts_with(HOME);
    let may_import_agents_file = is_in_project && !path.ends_with("AGENTS.md");
    match layout.random.u32(..100) {
        0..4 => {
            let blank = layout.pick(&["", "\n"]);
            layout.add(path, blank);
        }
        4..20 if !originals.is_empty() => {
            let original = layout.pick(originals);
            layout.link(path, &original.path);
        }
        20..25 if !originals.is_empty() => {
            let original = layout.pick(originals);
            layout.add(path, &original.text);
        }
        // No link leads to such a file, so that it cannot come to import itself.
        25..45 if may_import_agents_file => {
            let mut text = format!("@{}\n", layout::relative(path, &format!("{folder}AGENTS.md")));
            if layout.chance(60) {
                text += &format!("\nAlso {}\n", layout.marker(path));
            }
            layout.save(path, &text);
        }
        _ => {
            let text = ordinary_text(layout, path);
            layout.save(path, &text);
            originals.push(Original { path: path.to_owned(), text });
        }
    }
}

/// A text with a marker at its start and another at its end.
fn ordinary_text(layout: &mut Layout, path: &str) -> String {
    let mut text = String::new();
    let is_rule = path.contains("rules/") || path.ends_with(".instructions.md");
    if is_rule && layout.chance(60) {
        text += &format!("---\n{}\n---\n", layout.pick(&RULE_FRONTMATTER));
    } else if layout.chance(4) {
        text.push('\u{feff}');
    }
    text += &format!("# Notes {}\n\n", layout.marker(path));
    if layout.chance(25) {
        let hops = layout.pick(&[1, 1, 1, 2, 6]);
        text += &import(layout, path, hops);
    }
    if (path.ends_with("AGENTS.md") || path.ends_with("CLAUDE.md")) && layout.chance(20) {
        // Two files of half the size reach the limit together.
        let near = layout.pick(&[CODEX_LIMIT, CODEX_LIMIT, CODEX_LIMIT / 2]);
        let size = layout.random.usize(near - 1500..near + 500);
        while text.len() < size {
            text += "Keep each change small.\n";
        }
    }
    text + &format!("\nThe end {}\n", layout.marker(path))
}

/// A paragraph for the file `from`, which imports a chain of `hops` new files.
fn import(layout: &mut Layout, from: &str, hops: u32) -> String {
    let folder = &from[..from.rfind('/').map_or(0, |slash| slash + 1)];
    // The ending keeps a file in a folder of rules from being a rule itself.
    let extension = if folder.contains("rules/") { "txt" } else { "md" };
    let name = format!("part{}.{extension}", layout.origins.len());
    let path = format!("{folder}{name}");
    let mut text = format!("Part {}\n\n", layout.marker(&path));
    if hops > 1 {
        text += &import(layout, &path, hops - 1);
    }
    layout.add(&path, &text);

    // A long chain has plain imports, so that it reaches the hosts' limits.
    let form = if hops > 2 { "@PATH" } else { layout.pick(&IMPORT_FORMS) };
    let times = if layout.chance(8) { 2 } else { 1 };
    format!("{}\n\n", form.replace("PATH", &name)).repeat(times)
}
