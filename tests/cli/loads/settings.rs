//! The user's settings and hooks, under each of their names and in each of their forms.

use serde_json::{Value, json};

use super::agents;
use super::host::Host;
use super::layout::{HOME, Layout};

/// OpenCode and Kilo refuse a model that they do not know. Their defaults are not among these.
const OPENCODE_MODELS: [&str; 7] =
    ["gpt-5.5", "gpt-5.4", "gpt-5.4-mini", "gpt-5.4-nano", "gpt-5.3-codex", "gpt-5.2", "gpt-6-astra"];

pub fn add(layout: &mut Layout) {
    for prefix in layout.some_prefixes(Host::Codex, ".codex/", 45) {
        codex(layout, &prefix);
    }
    for prefix in layout.some_prefixes(Host::Codex, ".codex/", 20) {
        let hooks = json!({ "hooks": hooks("PreToolUse") });
        save_json(layout, &format!("{prefix}hooks.json"), &hooks);
    }
    for (name, percent) in [("settings.json", 40), ("settings.local.json", 20)] {
        for prefix in layout.some_prefixes(Host::Claude, ".claude/", percent) {
            claude(layout, &format!("{prefix}{name}"));
        }
    }
    for path in opencode_files(layout) {
        opencode(layout, &path, "build");
    }
    for path in kilo_files(layout) {
        opencode(layout, &path, "code");
    }
    for prefix in layout.some_prefixes(Host::Qwen, ".qwen/", 45) {
        gemini(layout, &format!("{prefix}settings.json"));
    }
    for prefix in layout.some_prefixes(Host::Gemini, ".gemini/", 45) {
        gemini(layout, &format!("{prefix}settings.json"));
    }
    for prefix in layout.some_prefixes(Host::Copilot, ".github/copilot/", 20) {
        save_json(layout, &format!("{prefix}settings.json"), &json!({ "effortLevel": "low" }));
    }
    if layout.wants(15) {
        let hooks = json!({ "preToolUse": [{ "type": "command", "bash": "true" }] });
        save_json(layout, ".github/hooks/lint.json", &json!({ "version": 1, "hooks": hooks }));
    }
}

fn codex(layout: &mut Layout, prefix: &str) {
    let path = format!("{prefix}config.toml");
    let mut text = "# My settings\n".to_owned();
    if layout.chance(45) {
        text += &format!("model = \"{}\"\n", new_model(layout));
    }
    if layout.chance(50) {
        let names = [json!(["CLAUDE.md"]), json!(["TEAM.md", "CLAUDE.md"]), json!(["GEMINI.md"]), json!([])];
        text += &format!("project_doc_fallback_filenames = {}\n", layout.pick(&names));
    }
    if layout.chance(15) {
        text += &format!("project_doc_max_bytes = {}\n", layout.pick(&[60, 2000, 16384, 65536]));
    }
    if layout.chance(25) {
        text += "\n[[hooks.PreToolUse]]\nmatcher = \"Bash\"\n\n";
        text += "[[hooks.PreToolUse.hooks]]\ntype = \"command\"\ncommand = \"true\"\n";
    }
    if layout.chance(30) {
        let name = agents::name(layout, &path);
        text += &format!("\n[agents.{name}]\ndescription = \"Declared {}\"\n", layout.marker(&path));
        if layout.chance(70) {
            let file = format!("{}/{name}-role.toml", layout.pick(&["roles", "agents"]));
            text += &format!("config_file = \"{file}\"\n");
            if layout.chance(85) {
                layout.add(&format!("{prefix}{file}"), "developer_instructions = \"Work.\"\n");
            }
        }
    }
    save(layout, &path, &text);
}

fn claude(layout: &mut Layout, path: &str) {
    let mut settings = json!({ "includeCoAuthoredBy": false });
    if layout.chance(50) {
        settings["model"] = json!(new_model(layout));
    }
    if layout.chance(15) {
        let pattern = layout.pick(&["**/CLAUDE.md", "**/CLAUDE.local.md", "**/style.md", "CLAUDE.md"]);
        settings["claudeMdExcludes"] = json!([pattern]);
    }
    if layout.chance(25) {
        settings["hooks"] = hooks("PreToolUse");
    }
    // The host drops a file with a comment.
    if layout.chance(5) {
        save(layout, path, &with_comment(&settings));
    } else {
        save_json(layout, path, &settings);
    }
}

fn opencode_files(layout: &mut Layout) -> Vec<String> {
    let mut paths = Vec::new();
    for name in ["opencode.json", "opencode.jsonc"] {
        for prefix in layout.some_prefixes(Host::OpenCode, "", 25) {
            paths.push(format!("{prefix}{name}"));
        }
        for (folder, share) in layout.folders() {
            if layout.wants(12 * share / 100) {
                paths.push(format!("{folder}.opencode/{name}"));
            }
        }
        if layout.wants(4) {
            paths.push(format!("{HOME}/.opencode/{name}"));
        }
    }
    if layout.wants(10) {
        paths.push(format!("{}/config.json", layout.home_of(Host::OpenCode)));
    }
    paths.extend(layout.places.get("OPENCODE_CONFIG").cloned());
    paths
}

fn kilo_files(layout: &mut Layout) -> Vec<String> {
    let mut paths = Vec::new();
    for name in ["kilo.json", "kilo.jsonc"] {
        for prefix in layout.some_prefixes(Host::Kilo, ".kilo/", 20) {
            paths.push(format!("{prefix}{name}"));
        }
        if layout.wants(20) {
            paths.push(name.to_owned());
        }
    }
    if layout.wants(6) {
        paths.push(format!("{HOME}/.kilo/kilo.json"));
    }
    paths.extend(layout.places.get("KILO_CONFIG").cloned());
    paths
}

/// Kilo's settings have the same form, with another name for the `main_agent`.
fn opencode(layout: &mut Layout, path: &str, main_agent: &str) {
    let mut settings = json!({});
    // The host adds this key to a file that lacks it.
    if layout.chance(70) {
        settings["$schema"] = json!("https://opencode.ai/config.json");
    }
    if layout.chance(45) {
        settings["model"] = opencode_model(layout);
    }
    if layout.chance(8) {
        settings["agent"][main_agent]["model"] = opencode_model(layout);
    }
    if layout.chance(40) {
        let entries = [
            "CLAUDE.md",
            "AGENTS.md",
            "./TEAM.md",
            "docs/*.md",
            ".claude/rules/**/*.md",
            "~/.claude/CLAUDE.md",
        ];
        let count = layout.random.usize(..3);
        settings["instructions"] = json!(layout.random.choose_multiple(entries, count));
    }
    if layout.chance(25) {
        let name = agents::name(layout, path);
        let description = format!("Declared {}", layout.marker(path));
        settings["agent"][name] = json!({ "description": description, "mode": "subagent" });
    }
    if path.ends_with(".jsonc") || layout.chance(15) {
        // The last key gets a comma after it.
        save(layout, path, &with_comment(&settings).replace("\n}", ",\n}"));
    } else {
        save_json(layout, path, &settings);
    }
}

/// Qwen Code's settings have the same form.
fn gemini(layout: &mut Layout, path: &str) {
    let mut settings = json!({ "ui": { "hideTips": true } });
    if layout.chance(45) {
        settings["model"]["name"] = json!(new_model(layout));
    }
    if layout.chance(60) {
        let names = [
            json!("AGENTS.md"),
            json!("TEAM.md"),
            json!(["AGENTS.md"]),
            json!(["AGENTS.md", "GEMINI.md"]),
            json!(["CLAUDE.md", "docs/style.md"]),
        ];
        settings["context"]["fileName"] = layout.pick(&names);
    }
    if layout.chance(20) {
        settings["hooks"] = hooks("BeforeTool");
    }
    // The home's file stays plain JSON, since signing in rewrites it.
    if !path.starts_with(HOME) && layout.chance(20) {
        save(layout, path, &with_comment(&settings));
    } else {
        save_json(layout, path, &settings);
    }
}

/// A model that no other file names. Every host but OpenCode and Kilo sends an unknown id as it is.
fn new_model(layout: &mut Layout) -> String {
    let model = format!("own-model-{}", layout.models.len());
    layout.models.insert(model.clone());
    model
}

fn opencode_model(layout: &mut Layout) -> Value {
    let model = layout.pick(&OPENCODE_MODELS);
    layout.models.insert(model.to_owned());
    json!(format!("openai/{model}"))
}

fn hooks(event: &str) -> Value {
    json!({ event: [{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "true" }] }] })
}

fn with_comment(settings: &Value) -> String {
    format!("// My settings\n{settings:#}\n")
}

fn save_json(layout: &mut Layout, path: &str, settings: &Value) {
    save(layout, path, &format!("{settings:#}\n"));
}

fn save(layout: &mut Layout, path: &str, text: &str) {
    if layout.chance(6) {
        layout.save_behind_link(path, text);
    } else {
        layout.save(path, text);
    }
}
