//! The policy that `init` writes: a preset's own text, comments and all, fitted to the project.

use crate::format::quote;
use crate::render::SCHEMA_LINE;

/// How the project differs from the preset.
#[derive(Default)]
pub struct Fit {
    /// Empty for the preset's own.
    pub targets: Vec<String>,
    /// The project has chosen a main model already.
    pub unpin: bool,
    /// Settings of the project's that the preset would change, as host and dotted key.
    pub leave: Vec<(String, String)>,
}

/// The edits are by line, which the presets' layout allows and a test of each preset holds them to.
pub fn text(preset: &str, fit: &Fit) -> String {
    let mut lines: Vec<String> =
        std::iter::once(SCHEMA_LINE).chain(preset.lines()).map(str::to_owned).collect();
    for line in &mut lines {
        if line.starts_with("targets:") && !fit.targets.is_empty() {
            *line = format!("targets: {}", quote::yaml(&fit.targets.clone().into()));
        } else if line.starts_with("  pin: true") && fit.unpin {
            "  pin: false # This project already sets a main model, so the one above is only recommended."
                .clone_into(line);
        }
    }
    for (host, key) in fit.leave.iter().rev() {
        let at = ["hosts:".to_owned(), format!("  {host}:"), "    settings:".to_owned()]
            .iter()
            .fold(0, |from, key| child(&mut lines, from, key));
        lines.insert(at, format!("      {}: null # The project's own value stays.", quote::yaml_word(key)));
    }
    lines.join("\n") + "\n"
}

/// The index after the line `key`, which is looked for in the map that starts at `from`, and added
/// if it is not there.
fn child(lines: &mut Vec<String>, from: usize, key: &str) -> usize {
    let indent = &key[..key.len() - key.trim_start().len()];
    let mut map = lines[from..].iter().take_while(|line| line.starts_with(indent));
    let at = map.position(|line| line == key).map_or_else(
        || {
            let at = if from == 0 { lines.len() } else { from };
            lines.insert(at, key.to_owned());
            at
        },
        |offset| from + offset,
    );
    at + 1
}
