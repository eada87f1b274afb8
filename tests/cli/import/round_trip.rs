//! Random agents, imported and then generated from the policy alone, read the same to parsers that
//! Rolecast does not use.

use fastrand::Rng;
use serde_json::{Map, Value, json};
use yaml_rust2::{Yaml, YamlLoader};

use crate::support::Sandbox;

const PIECES: [&str; 28] = [
    "word",
    "Two words",
    " ",
    "\n",
    "\n\n",
    "\t",
    ": ",
    " #",
    "- ",
    "\\n",
    "\\",
    "\"",
    "\"\"\"",
    "'''",
    "{{ a }}",
    "{% b",
    "${C}",
    "\n---\n",
    "|",
    "&a",
    "null",
    "1.0",
    "日本語",
    "🙂",
    "\u{4}",
    "\u{85}",
    "\u{2028}",
    "\u{a0}",
];

fn text(rng: &mut Rng) -> String {
    let length = if rng.u8(..4) == 0 { 200 } else { rng.usize(..6) };
    let mut pieces: Vec<_> = (0..length).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
    pieces.insert(rng.usize(..=length), "x");
    pieces.concat()
}

/// A value as both TOML and YAML write it.
fn literal(value: &Value) -> String {
    value.to_string().replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028")
}

/// A name, a description, and each other key with one of its values or not at all.
fn keys(rng: &mut Rng, name: &str, options: Value) -> Map<String, Value> {
    let mut keys = Map::from_iter([("name".into(), name.into()), ("description".into(), text(rng).into())]);
    for (key, values) in options.as_object().unwrap() {
        let values = values.as_array().unwrap();
        keys.extend(values.get(rng.usize(..=values.len())).map(|value| (key.clone(), value.clone())));
    }
    keys
}

fn data(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Array(items) => items.iter().map(data).collect(),
        Yaml::Hash(map) => map.iter().map(|(key, value)| (key.as_str().unwrap(), data(value))).collect(),
        other => panic!("unexpected {other:?}"),
    }
}

#[test]
fn random_agents_come_back_the_same() {
    for seed in 0..8 {
        let (sandbox, rng) = (Sandbox::new(), &mut Rng::with_seed(seed));
        let (mut codex, mut claude) = (Vec::new(), Vec::new());
        for number in 0..25 {
            let name = [format!("role-{number}"), format!("Role {number}")][rng.usize(..2)].clone();
            let stem = [format!("role-{number}"), format!("{number}/main")][rng.usize(..2)].clone();
            let shared = text(rng);
            if rng.u8(..4) > 0 {
                let options = json!({
                    "model": ["gpt-5.6-luna", "gpt-6-sol", "next", "inherit"],
                    "model_reasoning_effort": ["low", "ultra", "turbo"],
                    "sandbox_mode": ["read-only", "workspace-write", "danger-full-access"],
                    "personality": [text(rng)],
                });
                let mut keys = keys(rng, &name, options);
                keys.insert("developer_instructions".into(), shared.as_str().into());
                let lines = keys.iter().map(|(key, value)| format!("{key} = {}\n", literal(value)));
                let path = format!(".codex/agents/{stem}.toml");
                sandbox.write(&path, lines.collect::<String>());
                codex.push((path, keys));
            }
            if rng.u8(..4) > 0 {
                let options = json!({
                    "model": ["haiku", "opus", "inherit", "claude-haiku-4-5"],
                    "effort": ["high", "inherit", 50],
                    "tools": [[], "Read, Grep, Glob", "Read, Grep, Glob, Bash, Agent", ["Read", "Edit"], "Read", "*"],
                    "disallowedTools": ["Agent, Skill", "Agent", ["Write"]],
                    "memory": ["project"],
                    "initialPrompt": [text(rng)],
                });
                let (keys, body) = (keys(rng, &name, options), if rng.bool() { shared } else { text(rng) });
                let lines = keys.iter().map(|(key, value)| format!("{key}: {}\n", literal(value)));
                let path = format!(".claude/agents/{stem}.md");
                sandbox.write(&path, format!("---\n{}---\n{body}", lines.collect::<String>()));
                claude.push((path, keys, body));
            }
        }
        let run = sandbox.run("import").exits(0);
        assert!(!run.stdout.contains("skipped"), "seed {seed}: {}", run.stderr);
        sandbox.run("check").exits(0);
        for folder in [".codex", ".claude"] {
            std::fs::remove_dir_all(sandbox.project.join(folder)).unwrap();
        }
        sandbox.run("generate").exits(0);

        for (path, keys) in codex {
            assert_eq!(
                basic_toml::from_str::<Value>(&sandbox.read(&path)).unwrap(),
                Value::from(keys),
                "seed {seed}"
            );
        }
        for (path, keys, body) in claude {
            let file = sandbox.read(&path);
            let (head, text) = file.split_once("\n---\n").unwrap();
            assert_eq!(data(&YamlLoader::load_from_str(head).unwrap()[0]), Value::from(keys), "seed {seed}");
            assert_eq!(text.trim_ascii(), body.trim_ascii(), "seed {seed}");
        }
    }
}
