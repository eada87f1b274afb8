//! `update --models` with a host to ask.

use serde_json::{Value, json};

use crate::support::hosts::Hosts;
use crate::support::{Run, Sandbox};

fn update(sandbox: &Sandbox) -> Vec<Value> {
    let mut command = Hosts::of(sandbox).reach(sandbox.command("update --models --dry-run --format json"));
    let report = Run::of(&mut command).exits(0).json();
    let changes = report["models"].as_array().unwrap();
    changes.iter().map(|change| json!([change["from"], change["to"], change["catalogue"]])).collect()
}

fn the_pack_says_what_the_pinned_host_says() {
    let sandbox = Sandbox::with_policy("extends: contract-loop\n");
    let expected = [
        json!(["gpt-5.6-luna", "gpt-6-luna", "host"]),
        json!(["gpt-5.6-terra", "gpt-6.1-terra", "host"]),
        json!(["gpt-5.6-sol", "gpt-6-sol", "host"]),
    ];
    assert_eq!(update(&sandbox), expected);

    sandbox.run("update --models").exits(0).says("as the pack suggests");
    assert_eq!(update(&sandbox), Vec::<Value>::new());
    sandbox.run("generate").exits(0);
    let mut verify = Hosts::of(&sandbox).reach(sandbox.command("verify --host codex --timeout 600"));
    let run = Run::of(&mut verify);
    assert!(run.code < 2 && !format!("{}{}", run.stdout, run.stderr).contains("legacy"), "{run:?}");
}

fn the_list_that_the_host_last_fetched_beats_the_pack() {
    let sandbox = Sandbox::with_policy("extends: harness\n");
    let models = json!([
        { "slug": "gpt-5.6-luna" },
        { "slug": "gpt-6-astra", "upgrade": { "model": "gpt-7-astra" } },
        { "slug": "gpt-7-astra" },
    ]);
    sandbox.write("../home/.codex/models_cache.json", json!({ "models": models }).to_string());
    assert_eq!(update(&sandbox), [json!(["gpt-6-astra", "gpt-7-astra", "host"])]);
}

crate::tests! {
    the_pack_says_what_the_pinned_host_says needs Hosts,
    the_list_that_the_host_last_fetched_beats_the_pack needs Hosts,
}
