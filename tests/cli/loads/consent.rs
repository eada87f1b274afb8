//! What a host records in its home when the user signs in, trusts the project and accepts agents.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::host::Host;
use super::layout::{HOME, Layout};
use crate::support::Sandbox;

/// Trusts the project on every host, since `generate` and `install` look at all of them.
pub fn trust(sandbox: &Sandbox, layout: &Layout) {
    let project = sandbox.project.to_str().unwrap();
    let write = |path: &str, value: Value| sandbox.write(path, format!("{value:#}\n"));
    let read = |path: &str| fs::read_to_string(sandbox.project.join(path));

    let config = format!("{}/config.toml", layout.home_of(Host::Codex));
    let entry = format!("\n[projects.{}]\ntrust_level = \"trusted\"\n", json!(project));
    sandbox.write(&config, read(&config).unwrap_or_default() + &entry);

    let folder = layout.places.get("CLAUDE_CONFIG_DIR").map_or(HOME, String::as_str);
    let state = json!({ "projects": { project: { "hasTrustDialogAccepted": true } } });
    write(&format!("{folder}/.claude.json"), state);

    write(&format!("{}/config.json", layout.home_of(Host::Copilot)), json!({ "trustedFolders": [project] }));

    let home = layout.home_of(Host::Gemini);
    write(&format!("{home}/trustedFolders.json"), json!({ project: "TRUST_FOLDER" }));
    let path = format!("{home}/settings.json");
    let mut settings = match read(&path) {
        Ok(text) => serde_json::from_str(&text).unwrap(),
        Err(_) => json!({}),
    };
    settings["security"]["auth"]["selectedType"] = json!("gemini-api-key");
    settings["privacy"]["usageStatisticsEnabled"] = json!(false);
    settings["general"]["enableAutoUpdate"] = json!(false);
    write(&path, settings);
}

/// Accepts each agent file about which Gemini CLI would ask. The record has one hash for each name,
/// so the last of several files with one name is the one that stays accepted.
pub fn accept_agents(sandbox: &Sandbox, layout: &Layout) {
    let start = sandbox.project.join(layout.start.trim_end_matches('/'));
    let start = start.components().as_path();
    let mut hashes = json!({});
    for file in glob::glob(start.join(".gemini/agents/[!_]*.md").to_str().unwrap()).unwrap() {
        let file = file.unwrap();
        if let Some(name) = name_if_valid(&file) {
            let digest = Sha256::digest(fs::read(&file).unwrap());
            hashes[name] = json!(digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        }
    }
    let record = format!("{}/acknowledgments/agents.json", layout.home_of(Host::Gemini));
    sandbox.write(&record, json!({ start.to_str().unwrap(): hashes }).to_string());
}

/// The agent's name, if the host can load the file.
fn name_if_valid(file: &Path) -> Option<String> {
    const KEYS: [&str; 4] = ["name", "description", "model", "tools"];
    if file.is_symlink() {
        return None;
    }
    let text = fs::read_to_string(file).unwrap();
    let (frontmatter, _) = text.trim_start_matches('\u{feff}').strip_prefix("---")?.split_once("\n---")?;
    let keys: serde_json::Map<String, Value> = serde_yaml::from_str(frontmatter).ok()?;
    if !keys.contains_key("description") || keys.keys().any(|key| !KEYS.contains(&key.as_str())) {
        return None;
    }
    Some(keys.get("name")?.as_str()?.to_owned())
}
