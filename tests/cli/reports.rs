//! Each JSON report fits its schema in `schemas/reports/`, and a policy fits the editor's.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::hosts::Hosts;
use crate::support::{Run, Sandbox};

#[track_caller]
fn require_fit(name: &str, run: &Run) {
    if let Err(error) = validate(&format!("reports/{name}"), &run.json()) {
        panic!("{name}: {error}\n{}", run.stdout);
    }
}

fn validate(name: &str, value: &Value) -> Result<(), String> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/{name}.schema.json"));
    let schema: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    compiler.add_resource("report.json", schema).unwrap();
    let index = compiler.compile("report.json", &mut schemas).unwrap();
    schemas.validate(value, index).map_err(|error| format!("{error:#}"))
}

fn the_editors_schema_takes_additions_where_a_policy_does() {
    let fit =
        |keys: &str| validate("policy", &serde_yaml::from_str(&format!("extends: a.yaml\n{keys}")).unwrap());
    for keys in [
        "requires: 0.2",
        "targets: { append: gemini }",
        "roles: { a: { instructions: { prepend: { file: a.md }, append: [One., { template: Two. }] } } }",
        "roles: { a: { hosts: { codex: { mcp: { append: [db] } } } } }",
        "routing: { stages: { verify: { prepend: [{ role: a, when: { b: true } }] } } }",
        "rules: { a: { paths: { append: db/** } } }",
        "style: { description: { append: More. } }",
    ] {
        assert_eq!(fit(keys), Ok(()), "{keys}");
    }
    for keys in [
        "roles: { a: { model: { append: light } } }",
        "roles: { a: { instructions: { append: One., apend: Two. } } }",
        "routing: { stages: { verify: { append: Text. } } }",
    ] {
        assert!(fit(keys).is_err(), "{keys}");
    }
}

fn each_report_fits_its_schema() {
    let sandbox = Sandbox::with_policy("extends: contract-loop\n");
    sandbox.run("install").exits(0);
    let commands = [
        ("check", "check"),
        ("generate", "generate"),
        ("check-all", "check --all"),
        ("check-user", "check --user"),
        ("explain", "explain"),
        ("explain", "explain planner"),
        ("explain-loads", "explain --host codex --loads"),
        ("route", "route status=ready risk=low freedom=none --after implementer:FAIL_IMPLEMENTATION"),
        ("route", "route --handoff rolecast.yaml"),
        ("handoff", "handoff"),
        ("goal", "goal"),
        ("goal", "goal start status=ready --contract rolecast.yaml --surface src"),
        ("pack-list", "pack list"),
        ("audit", "audit"),
        ("update", "update --models --dry-run"),
        ("update-layers", "update"),
        ("detach", "detach --dry-run"),
        ("failure", "explain nobody"),
    ];
    for (schema, command) in commands {
        require_fit(schema, &sandbox.run(&format!("{command} --format json")));
    }

    let commit =
        "git init -q .; git add rolecast.yaml; git -c user.name=t -c user.email=t@example.com commit -qm a";
    sandbox.shell(commit).0.exits(0);
    sandbox.write("rolecast.yaml", "extends: harness\n");
    require_fit("diff", &sandbox.run("diff --format json").exits(1));

    sandbox.write("../team/rolecast.yaml", "extends: { git: ../project }\n");
    require_fit(
        "update-layers",
        &sandbox.run("update --policy ../team/rolecast.yaml --format json").exits(0),
    );

    let agents = Sandbox::new();
    agents.write(".claude/agents/a.md", "---\nname: a\ndescription: b\n---\nc\n");
    require_fit("import", &agents.run("import --format json").exits(0));
}

fn the_report_of_verify_fits_its_schema() {
    let sandbox = Sandbox::with_policy("extends: harness\n");
    sandbox.run("generate").exits(0);
    let mut verify = Hosts::of(&sandbox).reach(sandbox.command("verify --timeout 600 --format json"));
    require_fit("verify", &Run::of(&mut verify));
}

crate::tests! {
    each_report_fits_its_schema,
    the_editors_schema_takes_additions_where_a_policy_does,
    the_report_of_verify_fits_its_schema needs Hosts,
}
