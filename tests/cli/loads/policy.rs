//! A small random policy, with markers of its own.

use super::host::Host;
use super::layout::Layout;
use super::observation::{Kind, Offer};

pub const ROLES: [&str; 2] = ["scout", "critic"];
pub const SKILL: &str = "handover";

const FILE: &str = "rolecast.yaml";

/// No host has one of these as its default.
const MODELS: [(Host, &str); 7] = [
    (Host::Codex, "gpt-6-sol"),
    (Host::Claude, "claude-sonnet-5-6"),
    (Host::OpenCode, "openai/gpt-6-sol"),
    (Host::Gemini, "gemini-3.8-flash"),
    (Host::Copilot, "gpt-6-sol"),
    (Host::Kilo, "openai/gpt-5.6-luna"),
    (Host::Qwen, "qwen3.8-flash"),
];

pub struct Policy {
    pub targets: Vec<Host>,
    /// Whether it is installed into the home, and not generated into the project.
    pub is_installed: bool,
    pub sets_main_model: bool,
    /// The marker in the routing text.
    pub text: String,
    /// Its roles and skills.
    pub offers: Vec<Offer>,
}

/// Call it before the user's files are added, so that the skill's place is free.
pub fn add(layout: &mut Layout) -> Policy {
    let mut targets = Vec::new();
    while targets.is_empty() {
        targets.extend(Host::ALL.into_iter().filter(|_| layout.chance(65)));
    }
    let mut policy = Policy {
        targets,
        is_installed: layout.chance(25),
        sets_main_model: layout.chance(30),
        text: layout.marker(FILE),
        offers: Vec::new(),
    };

    let names: Vec<&str> = policy.targets.iter().map(|host| host.name()).collect();
    let mut text = format!("version: 1\ntargets: [{}]\nenforce: {}\n", names.join(", "), layout.chance(50));
    text += "models:\n  usual:\n";
    for (host, id) in MODELS {
        text += &format!("    {}: {id}\n", host.name());
        layout.models.insert(id.trim_start_matches("openai/").to_owned());
    }
    text += &format!("main:\n  instructions: Lead {}\n", policy.text);
    if policy.sets_main_model {
        text += "  model: usual\n  effort: high\n";
    }
    text += "roles:\n";
    for (name, access) in ROLES.into_iter().zip(["write", "read-only"]) {
        let marker = layout.marker(FILE);
        text += &format!("  {name}:\n    description: Serves {marker}\n    instructions: Work with care.\n");
        text += &format!("    model: usual\n    effort: high\n    access: {access}\n");
        policy.offers.push(Offer { kind: Kind::Agent, name: name.to_owned(), marker: Some(marker) });
    }
    if layout.chance(45) {
        let folder = layout.pick(&["skills", "skills", ".agents/skills", ".claude/skills"]);
        text += &format!("mirrors:\n  skills:\n    from: {folder}/{SKILL}\n");
        let path = format!("{folder}/{SKILL}/SKILL.md");
        let marker = layout.marker(&path);
        layout.add(&path, &format!("---\nname: {SKILL}\ndescription: Passes on {marker}\n---\nSteps.\n"));
        policy.offers.push(Offer { kind: Kind::Skill, name: SKILL.to_owned(), marker: Some(marker) });
    }
    layout.add(FILE, &text);
    policy
}

impl Policy {
    pub fn write_command(&self) -> &'static str {
        match (self.is_installed, self.sets_main_model) {
            (false, _) => "generate",
            (true, false) => "install",
            (true, true) => "install --set-main",
        }
    }

    pub fn check_command(&self) -> &'static str {
        if self.is_installed { "check --user" } else { "check" }
    }
}
