//! Random agents, imported and then generated from the policy alone, read the same to parsers that
//! Rolecast does not use.

use std::fs;

use fastrand::Rng;
use rolecast::internals::import::{AgentFile, HostFiles, Prover, SourceHost, convert};
use rolecast::internals::{NoInputs, Output, Pack, RelPath, Scope, render};
use serde_json::{Map, Value, json};
use yaml_rust2::{Yaml, YamlLoader};

use crate::support::Sandbox;

const ROLES: usize = 25;

/// What random texts are made of: words, and all that has a meaning to YAML, TOML or a template.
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

/// An agent, with the file that holds it.
struct RandomAgent {
    path: String,
    text: String,
    keys: Map<String, Value>,
    /// The text below the frontmatter. `None` for a TOML file.
    body: Option<String>,
}

fn random_agents_are_rendered_the_same() {
    let codex_pack = Pack::builtin("codex").unwrap();
    let claude_pack = Pack::builtin("claude").unwrap();
    let codex = SourceHost::new("codex", &codex_pack, &NoInputs).unwrap();
    let claude = SourceHost::new("claude", &claude_pack, &NoInputs).unwrap();
    let prover = Prover {
        policy_path: &RelPath::new("rolecast.yaml").unwrap(),
        role_folder: "roles",
        on_demand: true,
        inputs: &NoInputs,
    };

    for seed in 0..8 {
        let agents = random_agents(seed);
        let found = [
            HostFiles::new(&codex, files_in(".codex/", &agents)),
            HostFiles::new(&claude, files_in(".claude/", &agents)),
        ];
        let conversion = convert(&found, &prover).unwrap();
        let (desired, _) =
            render::render(&conversion.policy, Scope::Project, &render::OnDisk::UNKNOWN).unwrap();
        assert!(conversion.skipped.is_empty(), "seed {seed}: {:?}", conversion.skipped);
        for agent in &agents {
            let Output::File(file) = &desired[agent.path.as_str()] else {
                panic!("seed {seed}: {} is not a whole file", agent.path)
            };
            assert_same_agent(agent, str::from_utf8(&file.bytes).unwrap(), seed);
        }
    }
}

fn random_agents_come_back_the_same_from_the_written_policy() {
    for seed in 0..2 {
        let sandbox = Sandbox::new();
        let agents = random_agents(seed);
        for agent in &agents {
            sandbox.write(&agent.path, &agent.text);
        }
        let import = sandbox.run("import").exits(0);
        assert!(!import.stdout.contains("skipped"), "seed {seed}: {}", import.stderr);
        sandbox.run("check").exits(0);

        for folder in [".codex", ".claude"] {
            fs::remove_dir_all(sandbox.project.join(folder)).unwrap();
        }
        sandbox.run("generate").exits(0);
        for agent in &agents {
            assert_same_agent(agent, &sandbox.read(&agent.path), seed);
        }
    }
}

fn random_edits_and_new_agents_come_back_the_same() {
    for seed in 0..4 {
        let sandbox = Sandbox::new();
        let first = random_agents(seed);
        let (known, added) = first.split_at(first.len() / 2);
        for agent in known {
            sandbox.write(&agent.path, &agent.text);
        }
        sandbox.run("import").exits(0);

        // Only one host's files are edited, since two edits of one text are refused.
        let rng = &mut Rng::with_seed(seed);
        let mut edited = Vec::new();
        for agent in known.iter().filter(|agent| agent.body.is_some() == (seed % 2 == 0)) {
            let name = agent.keys["name"].as_str().unwrap();
            let text = random_text(rng);
            let new = if agent.body.is_some() {
                claude_agent(rng, name, "", &text)
            } else {
                codex_agent(rng, name, "", &text)
            };
            edited.push(RandomAgent { path: agent.path.clone(), ..new });
        }
        // Codex takes `inherit` for a model's id, which no role with a tier can be given.
        let can_be_said =
            |agent: &&RandomAgent| agent.body.is_some() || agent.keys.get("model") != Some(&json!("inherit"));
        let written: Vec<_> = edited.iter().chain(added).filter(can_be_said).collect();
        for agent in &written {
            sandbox.write(&agent.path, &agent.text);
        }
        let import = sandbox.run("import --add").exits(0);
        assert!(!import.stdout.contains("skipped"), "seed {seed}: {}", import.stderr);
        sandbox.run("check").exits(0);
        for agent in written {
            let mut rendered = sandbox.read(&agent.path);
            // One host's section can only leave out its role's model by that word.
            if !agent.keys.contains_key("model") {
                rendered = rendered.replacen("\nmodel: inherit\n", "\n", 1);
            }
            assert_same_agent(agent, &rendered, seed);
        }
    }
}

#[track_caller]
fn assert_same_agent(agent: &RandomAgent, rendered: &str, seed: u64) {
    let expected_keys = Value::Object(agent.keys.clone());
    let Some(expected_body) = &agent.body else {
        let trimmed = |mut keys: Value| {
            keys["developer_instructions"] =
                keys["developer_instructions"].as_str().unwrap().trim_ascii().into();
            keys
        };
        assert_eq!(trimmed(basic_toml::from_str(rendered).unwrap()), trimmed(expected_keys), "seed {seed}");
        return;
    };
    let (frontmatter, body) = rendered.split_once("\n---\n").unwrap();
    let documents = YamlLoader::load_from_str(frontmatter).unwrap();
    assert_eq!(as_json(&documents[0]), expected_keys, "seed {seed}");
    assert_eq!(body.trim_ascii(), expected_body.trim_ascii(), "seed {seed}");
}

fn as_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Array(items) => items.iter().map(as_json).collect(),
        Yaml::Hash(map) => map.iter().map(|(key, value)| (key.as_str().unwrap(), as_json(value))).collect(),
        other => panic!("unexpected {other:?}"),
    }
}

fn files_in(folder: &str, agents: &[RandomAgent]) -> Vec<AgentFile> {
    let mut files = Vec::new();
    for agent in agents {
        if agent.path.starts_with(folder) {
            let path = RelPath::new(&agent.path).unwrap();
            files.push(AgentFile { path, text: agent.text.clone() });
        }
    }
    files
}

/// Each host has three in four of the roles.
fn random_agents(seed: u64) -> Vec<RandomAgent> {
    let rng = &mut Rng::with_seed(seed);
    let mut agents = Vec::new();
    for number in 0..ROLES {
        let name = if rng.usize(..2) == 0 { format!("role-{number}") } else { format!("Role {number}") };
        let stem = if rng.usize(..2) == 0 { format!("role-{number}") } else { format!("{number}/main") };
        let instructions = random_text(rng);
        if rng.u8(..4) > 0 {
            agents.push(codex_agent(rng, &name, &stem, &instructions));
        }
        if rng.u8(..4) > 0 {
            agents.push(claude_agent(rng, &name, &stem, &instructions));
        }
    }
    agents
}

fn codex_agent(rng: &mut Rng, name: &str, stem: &str, instructions: &str) -> RandomAgent {
    let options = json!({
        "model": ["gpt-5.6-luna", "gpt-6-sol", "next", "inherit"],
        "model_reasoning_effort": ["low", "ultra", "turbo"],
        "sandbox_mode": ["read-only", "workspace-write"],
        "personality": [random_text(rng)],
    });
    let mut keys = random_keys(rng, name, &options);
    keys.insert("developer_instructions".into(), instructions.into());
    let text = keys.iter().map(|(key, value)| format!("{key} = {}\n", literal(value))).collect();
    RandomAgent { path: format!(".codex/agents/{stem}.toml"), text, keys, body: None }
}

/// Half of these agents have the instructions that the role has on the other host.
fn claude_agent(rng: &mut Rng, name: &str, stem: &str, shared_instructions: &str) -> RandomAgent {
    let options = json!({
        "model": ["haiku", "opus", "inherit", "claude-haiku-4-5"],
        "effort": ["high", "inherit", 50],
        "tools": [[], "Read, Grep, Glob", "Read, Grep, Glob, Bash, Agent", ["Read", "Edit"], "Read", "*"],
        "disallowedTools": ["Agent, Skill", "Agent", ["Write"]],
        "memory": ["project"],
        "initialPrompt": [random_text(rng)],
    });
    let keys = random_keys(rng, name, &options);
    let body = if rng.bool() { shared_instructions.to_owned() } else { random_text(rng) };
    let frontmatter: String =
        keys.iter().map(|(key, value)| format!("{key}: {}\n", literal(value))).collect();
    let text = format!("---\n{frontmatter}---\n{body}");
    RandomAgent { path: format!(".claude/agents/{stem}.md"), text, keys, body: Some(body) }
}

/// A name, a description, and each key of `options` with one of its values or not at all.
fn random_keys(rng: &mut Rng, name: &str, options: &Value) -> Map<String, Value> {
    let mut keys = Map::new();
    keys.insert("name".into(), name.into());
    keys.insert("description".into(), random_text(rng).into());
    for (key, values) in options.as_object().unwrap() {
        let values = values.as_array().unwrap();
        // The index past the last value leaves the key out.
        if let Some(value) = values.get(rng.usize(..=values.len())) {
            keys.insert(key.clone(), value.clone());
        }
    }
    keys
}

/// A text that is never blank. One in four is long enough to get a file of its own.
fn random_text(rng: &mut Rng) -> String {
    let length = if rng.u8(..4) == 0 { 200 } else { rng.usize(..6) };
    let mut pieces: Vec<_> = (0..length).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
    pieces.insert(rng.usize(..=length), "x");
    pieces.concat()
}

/// A value as both TOML and YAML write it.
fn literal(value: &Value) -> String {
    value.to_string().replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028")
}

crate::tests! {
    random_agents_are_rendered_the_same,
    random_agents_come_back_the_same_from_the_written_policy,
    random_edits_and_new_agents_come_back_the_same,
}
