//! The user's agent files.

use super::host::Host;
use super::layout::{HOME, Layout};
use super::policy::ROLES;

/// They are few, so that they clash. No host has a built-in agent with one of them in its name.
pub const NAMES: [&str; 3] = ["fixer", "scribe", "tester"];

pub fn add(layout: &mut Layout) {
    add_folders(layout, Host::Codex, "agents", 45);
    add_folders(layout, Host::Claude, "agents", 45);
    add_folders(layout, Host::OpenCode, "agents", 40);
    add_folders(layout, Host::OpenCode, "agent", 15);
    add_folders(layout, Host::Gemini, "agents", 45);
    add_folders(layout, Host::Copilot, "agents", 40);
    add_folders(layout, Host::Kilo, "agents", 40);
    add_folders(layout, Host::Kilo, "agent", 15);
    add_folders(layout, Host::Qwen, "agents", 45);
}

fn add_folders(layout: &mut Layout, host: Host, name: &str, percent: u32) {
    for prefix in layout.some_prefixes(host, host.project_folder(), percent) {
        for _ in 0..layout.random.u32(1..=3) {
            add_file(layout, host, &format!("{prefix}{name}"));
        }
    }
}

/// A name for an agent at `path`. It is seldom that of a role, since a clash may stop the whole
/// write, and never so in a subfolder, whose agents are meant to win over those of the root.
pub fn name(layout: &mut Layout, path: &str) -> &'static str {
    let percent = if path.starts_with(HOME) { 6 } else { 3 };
    if !path.starts_with("sub/") && layout.chance(percent) {
        layout.pick(&ROLES)
    } else {
        layout.pick(&NAMES)
    }
}

fn add_file(layout: &mut Layout, host: Host, folder: &str) {
    let name = name(layout, folder);
    let stem = layout.pick(&["NAME", "NAME", "NAME", "NAME", "NAME-old", "_NAME", ".NAME", "team/NAME"]);
    let extension = match host {
        _ if layout.chance(4) => "txt",
        Host::Codex => "toml",
        Host::Copilot => layout.pick(&["agent.md", "agent.md", "md"]),
        _ => "md",
    };
    let path = format!("{folder}/{}.{extension}", stem.replace("NAME", name));
    if !layout.is_free(&path) {
        return;
    }
    let marker = layout.marker(&path);
    let text =
        if host == Host::Codex { toml(layout, name, &marker) } else { markdown(layout, host, name, &marker) };
    if layout.chance(7) {
        layout.save_behind_link(&path, &text);
    } else {
        layout.save(&path, &text);
    }
}

fn toml(layout: &mut Layout, name: &str, marker: &str) -> String {
    let name = format!("name = \"{name}\"\n");
    let description = format!("description = \"Helps {marker}\"\n");
    let body = "developer_instructions = \"Work.\"\n";
    match layout.random.u32(..20) {
        0 => format!("{description}{body}"),
        1 => format!("{name}{body}"),
        2 => format!("{name}{description}"),
        3 => format!("{name}{description}{body}reasoning_effort = \"low\"\n"),
        4 => format!("\u{feff}{name}{description}{body}"),
        _ => format!("{name}{description}{body}"),
    }
}

fn markdown(layout: &mut Layout, host: Host, name: &str, marker: &str) -> String {
    let mut keys = String::new();
    // Where the file's name serves, users mostly leave the key out.
    let percent_named = if matches!(host, Host::OpenCode | Host::Kilo | Host::Copilot) { 40 } else { 92 };
    if layout.chance(percent_named) {
        keys += &format!("name: {name}\n");
    }
    match layout.random.u32(..16) {
        0 => {}
        1 | 2 => keys += &format!("description: Helps {marker} when asked: at once\n"),
        3 => keys += &format!("description: >-\n  Helps\n  {marker}\n"),
        _ => keys += &format!("description: Helps {marker}\n"),
    }
    if matches!(host, Host::OpenCode | Host::Kilo) {
        if layout.chance(12) {
            keys += layout.pick(&["mode: primary\n", "disable: true\n", "hidden: true\n"]);
        } else {
            keys += layout.pick(&["", "mode: subagent\n", "mode: subagent\n", "mode: all\n"]);
        }
    } else if layout.chance(12) {
        keys += layout.pick(&["color: blue\n", "disable-model-invocation: true\n"]);
    }
    match layout.random.u32(..20) {
        0 => format!("<!-- Mine -->\n---\n{keys}---\nWork.\n"),
        1 => format!("---\n{keys}---\n"),
        2 => format!("\u{feff}---\n{keys}---\nWork with care.\n"),
        3 => format!("---\n{keys}---\nWork.\n"),
        4 => format!("---\n{keys}---\nWork in {{env:HOME}}.\n"),
        _ => format!("---\n{keys}---\nWork with care.\n"),
    }
}
