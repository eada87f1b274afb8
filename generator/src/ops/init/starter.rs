//! The policy that `init` writes: a preset's own text, comments and all, fitted to the project.

use crate::format::quote;
use crate::render::SCHEMA_LINE;

/// How the project differs from the preset.
#[derive(Clone, Default)]
pub struct Fit {
    /// Empty for the preset's own.
    pub targets: Vec<String>,
    /// The project has chosen a main model already.
    pub unpin: bool,
    /// Settings of the project's that the preset would change.
    pub leave: Vec<Setting>,
}

#[derive(Clone)]
pub struct Setting {
    pub host: String,
    pub dotted_key: String,
}

/// The preset is edited line by line, so that its comments stay. That relies on how the presets are
/// laid out, which a test of each one holds them to.
pub fn text(preset: &str, fit: &Fit) -> String {
    let mut lines = vec![SCHEMA_LINE.to_owned()];
    for line in preset.lines() {
        if line.starts_with("targets:") && !fit.targets.is_empty() {
            lines.push(format!("targets: {}", quote::yaml(&fit.targets.clone().into())));
        } else if line.starts_with("  pin: true") && fit.unpin {
            let reason = "This project already sets a main model, so the one above is only recommended.";
            lines.push(format!("  pin: false # {reason}"));
        } else {
            lines.push(line.to_owned());
        }
    }
    // Each goes to the top of its map, so the last is put in first.
    for Setting { host, dotted_key } in fit.leave.iter().rev() {
        let hosts = enter(&mut lines, 0, "hosts:");
        let host = enter(&mut lines, hosts, &format!("  {host}:"));
        let settings = enter(&mut lines, host, "    settings:");
        let line = format!("      {}: null # The project's own value stays.", quote::yaml_word(dotted_key));
        lines.insert(settings, line);
    }
    lines.join("\n") + "\n"
}

/// Finds the line `key` in the map that starts at the line `start`, or adds it. Returns where the map
/// below that key starts.
fn enter(lines: &mut Vec<String>, start: usize, key: &str) -> usize {
    let indent = &key[..key.len() - key.trim_start().len()];
    let mut map = lines[start..].iter().take_while(|line| line.starts_with(indent));
    if let Some(offset) = map.position(|line| line == key) {
        return start + offset + 1;
    }
    let index = if start == 0 { lines.len() } else { start };
    lines.insert(index, key.to_owned());
    index + 1
}
