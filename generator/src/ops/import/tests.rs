//! Converts agent files in memory, for a host that is made up here.

use serde_json::{Value, json};

use super::{AgentFile, HostFiles, Prover, SourceHost, convert, frontmatter};
use crate::base::diagnostic::Result;
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{File, Inputs, Originals};
use crate::base::path::RelPath;
use crate::format::{Format, document};
use crate::pack::Pack;

const TARGET: &str = "./acme";

const MANIFEST: &str = r#"
version: 1
host:
  title: Acme
  efforts: [low, high]
  models: [{ ids: [small] }]
  reserved: [root]
  agents:
    folders: [.acme]
    suffix: .md
    fields: { name: name, description: description, model: model, effort: effort }
    keys: [tools, color, servers]
    mistaken: { allowed: tools }
    tools: tools
    delegates: "false"
    access: { read-only: { tools: [read, search] } }
outputs:
  - { each: role, path: ".acme/{{ role.id }}.md", template: role.j2 }
"#;

const TEMPLATE: &str = r#"---
name: {{ role.name|yaml }}
description: {{ role.description|yaml_text }}
{% if role.model %}
model: {{ role.model|yaml }}
{% endif %}
{% if role.effort %}
effort: {{ role.effort|yaml }}
{% endif %}
{% if role.access == "read-only" and "tools" not in role.extra %}
tools: [read, search]
{% endif %}
{{ role.extra|yaml_lines -}}
---
{{ role.prompt|ended -}}
"#;

/// A project that holds only the pack, with this manifest.
struct PackFolder<'a>(&'a str);

impl Inputs for PackFolder<'_> {
    fn exists(&self, _: &str) -> bool {
        false
    }

    fn read(&self, path: &str) -> Result<Option<File>> {
        let text = match path {
            "acme/pack.yaml" => self.0,
            "acme/role.j2" => TEMPLATE,
            _ => return Ok(None),
        };
        Ok(Some(File { bytes: text.into(), ..File::default() }))
    }

    fn list(&self, _: &str) -> Result<Vec<String>> {
        Ok(vec!["pack.yaml".to_owned(), "role.j2".to_owned()])
    }

    fn originals(&self, _: &FolderGlob) -> Result<Originals> {
        Ok(Originals::default())
    }
}

fn agent_file(name: &str, frontmatter: &str) -> AgentFile {
    AgentFile {
        path: RelPath::new(&format!(".acme/{name}.md")).unwrap(),
        text: format!("---\n{frontmatter}\n---\nText.\n"),
    }
}

/// The policy that the files give, with the keys of each role's file under `roles`, and the messages of its remarks.
fn policy_for(manifest: &str, files: Vec<AgentFile>) -> (Value, Vec<String>) {
    let inputs = PackFolder(manifest);
    let pack = Pack::read(TARGET, &inputs).unwrap();
    let host = SourceHost::new(TARGET, &pack, &inputs).unwrap();
    let prover = Prover {
        policy_path: &RelPath::new("rolecast.yaml").unwrap(),
        role_folder: "roles",
        on_demand: true,
        inputs: &inputs,
    };
    let conversion = convert(&[HostFiles::new(&host, files)], &prover).unwrap();
    let remarks = conversion.remarks.0.into_iter().map(|remark| remark.message).collect();
    let mut policy: Value = serde_yaml::from_str(&conversion.draft.policy).unwrap();
    for (path, text) in &conversion.draft.texts {
        let keys = document::parse(Format::Frontmatter, text).unwrap().keys;
        policy["roles"][path.file_name().trim_end_matches(".md")] = keys.into();
    }
    (policy, remarks)
}

/// Each message must hold the phrase at the same position.
#[track_caller]
fn assert_phrases(messages: &[String], phrases: &[&str]) {
    assert_eq!(messages.len(), phrases.len(), "{messages:?}");
    for (message, phrase) in messages.iter().zip(phrases) {
        assert!(message.contains(phrase), "{message:?} lacks {phrase:?}");
    }
}

#[track_caller]
fn check_frontmatter(lines: &str, expected: Value, expected_repairs: &[&str]) {
    let inputs = PackFolder(MANIFEST);
    let pack = Pack::read(TARGET, &inputs).unwrap();
    let host = SourceHost::new(TARGET, &pack, &inputs).unwrap();
    let mut repairs = Vec::new();
    let document = frontmatter::repair(&host, &agent_file("a", lines).text, &mut repairs).unwrap();
    assert_eq!(Value::Object(document.keys), expected);
    assert_phrases(&repairs, expected_repairs);
}

/// `expected` is the role without its description and instructions.
#[track_caller]
fn check_role(keys: &str, expected: Value, expected_remarks: &[&str]) {
    let file = agent_file("a", &format!("name: a\ndescription: b\n{keys}"));
    let (mut policy, remarks) = policy_for(MANIFEST, vec![file]);
    let mut role = policy["roles"]["a"].take();
    role.as_object_mut().unwrap().retain(|key, _| key != "description" && key != "instructions");
    assert_eq!(role, expected);
    assert_phrases(&remarks, expected_remarks);
}

#[track_caller]
fn check_skipped(lines: &str, reason: &str) {
    let files = vec![agent_file("1", "name: sound\ndescription: b"), agent_file("a", lines)];
    let (policy, remarks) = policy_for(MANIFEST, files);
    assert_eq!(policy["roles"].as_object().unwrap().len(), 1);
    assert_eq!(remarks, [format!(".acme/a.md is not imported, and stays as it is: {reason}")]);
}

#[test]
fn a_description_that_is_not_yaml_is_read_as_text() {
    let cases = [
        ("description: When: asked", json!({ "description": "When: asked" })),
        ("description: \"Say \"no\" often\"", json!({ "description": "Say \"no\" often" })),
        ("description: >\nOne.\nTwo.", json!({ "description": "One.\nTwo." })),
        ("description: a: b\nemoji: bug", json!({ "description": "a: b", "emoji": "bug" })),
        ("description: a: b\nuser: hi\nNote: c", json!({ "description": "a: b\nuser: hi\nNote: c" })),
        ("description: a\nb\nnote: c\ncolor: red", json!({ "description": "a\nb\nnote: c", "color": "red" })),
        ("description: a\nb\nAllowed: read", json!({ "description": "a\nb", "Allowed": "read" })),
    ];
    for (lines, expected) in cases {
        check_frontmatter(lines, expected, &["was read as plain text"]);
    }
}

#[test]
fn other_slips_in_frontmatter_are_reported() {
    check_frontmatter("color: red", json!({ "color": "red" }), &[]);
    check_frontmatter("tools:\n\t- read", json!({ "tools": ["read"] }), &["indented with tabs"]);
    check_frontmatter("color: red\ncolor: blue", json!({ "color": "blue" }), &["there twice"]);
    check_frontmatter("description: Fixes #12", json!({ "description": "Fixes" }), &["at ` #`"]);
    check_frontmatter("description: a --- b", json!({ "description": "a --- b" }), &["a `---`"]);
}

#[test]
fn a_file_that_cannot_be_a_role_is_skipped_with_the_reason() {
    let cases = [
        ("name: a\ndescription: b: c\ntools: [read", "`tools` is not valid YAML (line 4)"),
        ("name: a\ndescription: b\n  tools: read", "`description` is not valid YAML (line 3)"),
        (
            "name: a\ndescription: b\ntools:\u{a0}read",
            "`tools` is not valid YAML, and has the character U+00A0 (line 4)",
        ),
        ("description: b", "it has no `name`"),
        ("name: a\ndescription: [b]", "its `description` is not text"),
        ("name: a\ndescription: ' '", "it has no `description`"),
        ("name: SOUND\ndescription: b", ".acme/1.md has the name `SOUND` too"),
        ("name: root\ndescription: b", "Acme runs its built-in `root` instead"),
    ];
    for (lines, reason) in cases {
        check_skipped(lines, reason);
    }
}

#[test]
fn tools_become_the_narrowest_access_that_covers_them() {
    check_role("tools: search, read", json!({ "access": "read-only" }), &[]);
    check_role(
        "tools: [read]",
        json!({ "access": "read-only", "hosts": { "acme": { "extra": { "tools": ["read"] } } } }),
        &[],
    );
    check_role("tools: [edit]", json!({ "hosts": { "acme": { "extra": { "tools": ["edit"] } } } }), &[]);
    check_role(
        "tools:",
        json!({ "access": "read-only", "hosts": { "acme": { "extra": { "tools": [] } } } }),
        &["read as an empty list"],
    );
}

#[test]
fn other_keys_become_fields_or_stay_as_they_are() {
    check_role("model: Small", json!({ "model": "small", "effort": "inherit" }), &["now spelled `small`"]);
    check_role("effort: high", json!({ "effort": "high" }), &[]);
    check_role("color:", json!({}), &["is left out"]);
    check_role(
        "effort: ultra",
        json!({ "hosts": { "acme": { "extra": { "effort": "ultra" } } } }),
        &["`extra` keeps it"],
    );
    check_role(
        "allowed: read",
        json!({ "hosts": { "acme": { "ignored": { "allowed": "read" } } } }),
        &["does not know the key `allowed`"],
    );
    check_role(
        "servers: [{ env: { KEY: abc } }]",
        json!({ "hosts": { "acme": { "extra": { "servers": [{ "env": { "KEY": "abc" } }] } } } }),
        &["may be secrets"],
    );
}

#[test]
fn each_model_gets_one_tier_that_is_named_after_it() {
    let mut files = Vec::new();
    for (name, model) in [("a", "small"), ("b", "one/Big"), ("c", "two/big"), ("d", "small")] {
        files.push(agent_file(name, &format!("name: {name}\ndescription: b\nmodel: {model}")));
    }
    let (policy, _) = policy_for(MANIFEST, files);
    let expected = json!({ "big": { "acme": "one/Big" }, "small": { "acme": "small" }, "acme-big": { "acme": "two/big" } });
    assert_eq!(policy["models"], expected);
    assert_eq!(policy["roles"]["d"]["model"], "small");
}

#[test]
fn a_pack_that_states_less_gives_the_same_policy() {
    let files = || vec![agent_file("a", "name: a\ndescription: b\ntools: [read, search]")];
    let without_access = MANIFEST.replace("    access:", "    # access:");
    let with_computed_path = MANIFEST.replace("role.id", "role.id|lower");
    for manifest in [without_access, with_computed_path] {
        assert_eq!(policy_for(&manifest, files()), policy_for(MANIFEST, files()));
    }
}

#[test]
fn a_misspelled_access_in_a_manifest_is_refused() {
    let problems = Pack::read(TARGET, &PackFolder(&MANIFEST.replace("read-only", "readonly"))).unwrap_err();
    assert_eq!(problems.0[0].message, "unknown access `readonly`");
}
