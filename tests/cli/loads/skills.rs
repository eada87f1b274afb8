//! The user's skills.

use super::host::Host;
use super::layout::{HOME, Layout};
use super::policy::SKILL;

/// They are few, so that they clash. No host has a built-in skill with one of them in its name.
pub const NAMES: [&str; 3] = ["shipit", "tidyup", "triage"];

/// A skill to which a later one may link, or which it may copy.
#[derive(Clone)]
struct Original {
    folder: String,
    name: &'static str,
    text: String,
}

pub fn add(layout: &mut Layout) {
    let mut prefixes = Vec::new();
    for (folder, share) in layout.folders() {
        if layout.wants(35 * share / 100) {
            prefixes.push(format!("{folder}.agents/"));
        }
    }
    if layout.wants(30) {
        prefixes.push(format!("{HOME}/.agents/"));
    }
    for host in Host::ALL {
        prefixes.extend(layout.some_prefixes(host, host.project_folder(), 25));
    }

    let mut originals = Vec::new();
    for prefix in prefixes {
        let is_in_root = !prefix.starts_with("../") && !prefix.starts_with("sub/");
        let has_shared_folder = !layout.is_free(".agents/skills");
        if is_in_root && has_shared_folder && layout.chance(25) {
            layout.link(&format!("{prefix}skills"), ".agents/skills");
            continue;
        }
        for _ in 0..layout.random.u32(1..=2) {
            add_skill(layout, &format!("{prefix}skills"), &mut originals);
        }
    }
}

fn add_skill(layout: &mut Layout, skills: &str, originals: &mut Vec<Original>) {
    if !originals.is_empty() && layout.chance(25) {
        let original = layout.pick(originals);
        let folder = format!("{skills}/{}", original.name);
        let file = format!("{folder}/SKILL.md");
        let crosses_into_home = skills.starts_with(HOME) != original.folder.starts_with(HOME);
        match layout.random.u32(..5) {
            0 | 1 if !crosses_into_home => layout.link(&folder, &original.folder),
            2 if !crosses_into_home => layout.link(&file, &format!("{}/SKILL.md", original.folder)),
            _ => layout.add(&file, &original.text),
        }
        return;
    }

    let name = if !skills.starts_with("sub/") && layout.chance(4) { SKILL } else { layout.pick(&NAMES) };
    let place = layout.pick(&["NAME", "NAME", "NAME", "NAME", "NAME", "NAME-old", "team/NAME"]);
    let folder = format!("{skills}/{}", place.replace("NAME", name));
    let file = format!("{folder}/SKILL.md");
    if !layout.is_free(&file) {
        return;
    }
    let marker = layout.marker(&file);
    let keys = format!("name: {name}\ndescription: Does {marker}");
    let text = match layout.random.u32(..24) {
        0 => format!("---\ndescription: Does {marker}\n---\nSteps.\n"),
        1 => format!("---\nname: {name}\n---\nSteps {marker}\n"),
        2 => format!("Steps {marker}\n"),
        3 => format!("---\n{keys} when asked: at once\n---\nSteps.\n"),
        4 => format!("---\n{keys}\ndisable-model-invocation: true\n---\nSteps.\n"),
        5 => format!("\u{feff}---\n{keys}\n---\nSteps.\n"),
        _ => format!("---\n{keys}\n---\nSteps.\n"),
    };
    layout.save(&file, &text);
    originals.push(Original { folder, name, text });
}
