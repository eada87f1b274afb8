//! The pinned Prettier, with its defaults, leaves every output as it is.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::hosts::pinned;
use crate::support::{Run, Sandbox};

const TARGETS: &str = "codex,claude,opencode,copilot,gemini,cursor,overview";

#[track_caller]
fn require_unchanged(sandbox: &Sandbox, programs: &Path) {
    let mut before = sandbox.files(".");
    let mut prettier = sandbox.program(which::which("node").unwrap());
    Run::of(prettier.arg(programs.join("prettier")).args(["--write", "."])).exits(0);
    sandbox.run("check").exits(0);
    before.remove("rolecast.yaml");
    for (path, bytes) in before {
        assert_eq!(sandbox.read(&path), String::from_utf8(bytes).unwrap(), "{path}");
    }
}

fn the_presets_outputs_are_formatted() {
    let programs = pinned();
    for (preset, guide) in [("contract-loop", ",base-md"), ("task-aware", ""), ("harness", "")] {
        let sandbox = Sandbox::new();
        sandbox.write("AGENTS.md", "# Ours\n\n- A rule.\n");
        sandbox.run(&format!("init --preset {preset} --target {TARGETS}{guide}")).exits(0);
        require_unchanged(&sandbox, &programs);
    }
}

fn text(random: &mut fastrand::Rng) -> String {
    let words =
        ["a", "word ", "it's ", "\"so\" ", "\\", "日本語", ": ", "# ", "a long run of plain words ", "\n"];
    (0..random.usize(1..8)).map(|_| words[random.usize(..words.len())]).collect::<String>() + "."
}

fn value(random: &mut fastrand::Rng, depth: usize) -> Value {
    match random.u8(..if depth == 0 { 2 } else { 4 }) {
        0 => text(random).into(),
        1 => random.bool().into(),
        2 => (0..random.usize(..5)).map(|_| value(random, depth - 1)).collect(),
        _ => (0..random.usize(..4)).map(|index| (format!("key{index}"), value(random, depth - 1))).collect(),
    }
}

fn any_description_and_any_native_key_is_formatted() {
    let programs = pinned();
    let mut random = fastrand::Rng::with_seed(8);
    let mut roles = serde_json::Map::new();
    for index in 0..80 {
        let role = json!({
            "description": text(&mut random),
            "instructions": "Work.",
            "returns": (0..=index % 12).map(|outcome| format!("RESULT_{outcome}")).collect::<Vec<_>>(),
            "hosts": { "claude": { "extra": { "hooks": value(&mut random, 3) } } },
        });
        roles.insert(format!("role{index}"), role);
    }
    let lists: Vec<_> = (0..200).map(|_| value(&mut random, 3)).collect();
    let hosts = json!({ "claude": { "settings": { "ours": lists } } });
    let policy = json!({ "version": 1, "targets": ["claude"], "hosts": hosts, "roles": roles });
    let sandbox = Sandbox::with_policy(&policy.to_string());
    sandbox.run("generate").exits(0);
    require_unchanged(&sandbox, &programs);
}

crate::tests! {
    the_presets_outputs_are_formatted needs Hosts,
    any_description_and_any_native_key_is_formatted needs Hosts,
}
