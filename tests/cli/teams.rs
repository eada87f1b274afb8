//! Several repositories that share a policy through git. The messages are in `tests/cases/vendor/`.

use serde_json::{Value, json};

use crate::support::hosts::Hosts;
use crate::support::{Run, Sandbox};

const COMPANY: &str = "\
version: 1
requires: '>=0.2'
targets: [codex, claude]
models:
  standard: { codex: gpt-6.1-terra, claude: sonnet }
  frontier: { codex: gpt-6-sol, claude: opus }
roles:
  builder: { description: Builds., instructions: Build it., model: standard, effort: low, access: write }
  reviewer: { description: Reviews., instructions: Review it., model: standard, effort: low, access: read-only }
";

const EXTENDS: &str = "extends: { git: ../company }\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "../home/.gitconfig",
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
    );
    sandbox.write("../company/rolecast.yaml", COMPANY);
    commit(&sandbox, "company");
    sandbox
}

/// Runs a line of bash in a folder beside the project.
fn run(sandbox: &Sandbox, folder: &str, line: &str) -> Run {
    sandbox.shell(&format!("cd ../{folder} && {line}")).0
}

#[track_caller]
fn commit(sandbox: &Sandbox, folder: &str) -> String {
    run(sandbox, folder, "git init -q && git add -A && git commit -qm change && git rev-parse HEAD")
        .exits(0)
        .stdout
        .trim()
        .to_owned()
}

#[track_caller]
fn take_update(sandbox: &Sandbox, folder: &str) {
    run(sandbox, folder, "rolecast update && rolecast generate").exits(0);
    commit(sandbox, folder);
}

/// Each change of a role's model in a report of `update`.
fn model_changes(report: &Value) -> Vec<Value> {
    let roles = report["diff"]["roles"].as_array().unwrap().iter();
    let of_models = roles.filter(|change| change["field"] == "model");
    of_models.map(|change| json!([change["role"], change["host"], change["from"], change["to"]])).collect()
}

fn one_change_rolls_out_to_three_repositories_that_each_keep_their_difference() {
    let sandbox = sandbox();
    let differences = [
        ("api", "roles: { reviewer: { instructions: { append: Check each migration. } } }\n"),
        ("web", "targets: [claude]\nroles: { builder: { effort: high } }\n"),
        ("ops", "allow: [{ widens-layer: [roles.reviewer.access] }]\nroles: { reviewer: { access: run } }\n"),
    ];
    for (name, difference) in differences {
        sandbox.write(&format!("../{name}/rolecast.yaml"), format!("{EXTENDS}{difference}"));
        sandbox.write(&format!("../{name}/AGENTS.md"), format!("The notes of {name}.\n"));
        commit(&sandbox, name);
        take_update(&sandbox, name);
        run(&sandbox, name, "rolecast update --check").exits(0);
    }

    sandbox.replace(
        "../company/rolecast.yaml",
        "Review it., model: standard",
        "Review it twice., model: frontier",
    );
    let new_commit = commit(&sandbox, "company");

    for (name, _) in differences {
        // Nothing reaches a repository until it asks.
        run(&sandbox, name, "rolecast check").exits(0);
        run(&sandbox, name, "rolecast update --check").exits(1);
        assert_eq!(run(&sandbox, name, "git status --porcelain").stdout, "");

        let report = run(&sandbox, name, "rolecast update --format json").exits(0).json();
        let mut expected = vec![json!(["reviewer", "claude", "sonnet", "opus"])];
        if name != "web" {
            expected.insert(0, json!(["reviewer", "codex", "gpt-6.1-terra", "gpt-6-sol"]));
        }
        assert_eq!(model_changes(&report), expected, "{name}");
        let reviewed = run(&sandbox, name, "rolecast diff --format json").exits(1).json();
        assert_eq!(reviewed["roles"], report["diff"]["roles"]);

        run(&sandbox, name, "rolecast check").exits(1);
        run(&sandbox, name, "rolecast generate").exits(0);
        commit(&sandbox, name);
        run(&sandbox, name, "rolecast update --check").exits(0);
    }

    // A fresh clone has the change and passes, with the company's repository out of reach.
    std::fs::remove_dir_all(sandbox.root.join("company")).unwrap();
    let file = |name: &str, path: &str| sandbox.read(&format!("../clones/{name}/{path}"));
    for (name, _) in differences {
        run(
            &sandbox,
            name,
            &format!("git clone -q . ../clones/{name} && cd ../clones/{name} && rolecast check --all"),
        )
        .exits(0);
        let reviewer = file(name, ".claude/agents/reviewer.md");
        assert!(reviewer.contains("model: opus") && reviewer.contains("Review it twice."), "{reviewer}");
        assert!(file(name, "rolecast.lock").contains(&new_commit));
        assert!(file(name, "AGENTS.md").starts_with(&format!("The notes of {name}.\n")));

        let tools = reviewer.lines().find(|line| line.starts_with("tools:")).unwrap();
        assert_eq!(reviewer.contains("twice.\n\nCheck each migration."), name == "api");
        assert_eq!(file(name, ".claude/agents/builder.md").contains("effort: high"), name == "web");
        assert_eq!(tools.contains("Bash"), name == "ops");
    }
}

fn an_update_that_the_project_would_go_beyond_waits_for_its_consent() {
    let sandbox = sandbox();
    sandbox.write("rolecast.yaml", format!("{EXTENDS}roles: {{ builder: {{ access: write }} }}\n"));
    take_update(&sandbox, "project");
    sandbox.replace("../company/rolecast.yaml", "access: write", "access: edit");
    commit(&sandbox, "company");

    let before = sandbox.files(".");
    sandbox.run("update").exits(2).says("widens-layer");
    assert_eq!(sandbox.files("."), before);
    sandbox.replace("rolecast.yaml", "roles:", "allow: [{ widens-layer: [roles.builder.access] }]\nroles:");
    take_update(&sandbox, "project");
}

fn updates_on_two_branches_merge() {
    let sandbox = sandbox();
    sandbox.write("../team/rolecast.yaml", "models: { light: { codex: gpt-6-luna, claude: haiku } }\n");
    commit(&sandbox, "team");
    sandbox.write("rolecast.yaml", "extends: [{ git: ../company }, { git: ../team }]\n");
    take_update(&sandbox, "project");
    let on_branch = |branch: &str, source: &str, old: &str, new: &str| {
        run(&sandbox, "project", &format!("git switch -qc {branch} main")).exits(0);
        sandbox.replace(&format!("../{source}/rolecast.yaml"), old, new);
        let id = commit(&sandbox, source);
        take_update(&sandbox, "project");
        id
    };

    // Each branch moves one of the layers, and git needs no help.
    on_branch("one", "company", "Review it.", "Review it twice.");
    run(&sandbox, "company", "git reset -q --hard HEAD~1").exits(0);
    on_branch("two", "team", "haiku", "sonnet");
    run(&sandbox, "project", "git merge -q --no-edit one && rolecast check").exits(0);

    // Both move the same layer. A blend of the two is refused, and `update` or one side's copy settles the lock.
    let third = on_branch("three", "company", "version: 1", "# A remark.\nversion: 1");
    run(&sandbox, "project", "git merge -q one").exits(1);
    sandbox.run("generate").exits(2).says("edited-copy");
    run(
        &sandbox,
        "project",
        "cp -r . ../twin && cd ../twin && rolecast update && rolecast generate && rolecast check",
    )
    .exits(0);
    run(
        &sandbox,
        "project",
        "git restore --source=three rolecast.vendor/company-* && rolecast generate && rolecast check",
    )
    .exits(0);
    let lock = sandbox.read("rolecast.lock");
    assert!(
        lock.contains(&third) && lock.matches("\nlayer ").count() == 2 && !lock.contains("<<<"),
        "{lock}"
    );
}

#[cfg(unix)]
fn it_works_from_a_commit_hook_and_runs_no_hook_or_filter_itself() {
    let sandbox = sandbox();
    sandbox.write("../company/.gitattributes", "* filter=mark\n");
    commit(&sandbox, "company");
    sandbox.write("rolecast.yaml", EXTENDS);
    take_update(&sandbox, "project");
    sandbox.replace("../company/rolecast.yaml", "Build it.", "Build it well.");
    let new_commit = commit(&sandbox, "company");

    // The user's own hooks and filters apply to every repository, and would to a temporary one.
    sandbox.write("../home/hooks/reference-transaction", "#!/bin/sh\ntouch ~/ran\n");
    sandbox.write("../home/hooks/pre-commit", "#!/bin/sh\nrm -f ~/ran; rolecast update && test ! -e ~/ran\n");
    let setup = "chmod +x ~/hooks/* && git config --global core.hooksPath ~/hooks \
        && git config --global filter.mark.smudge 'touch ~/ran; cat'";
    run(&sandbox, "project", setup).exits(0);
    let places = "GIT_DIR=$PWD/.git GIT_COMMON_DIR=$PWD/.git GIT_WORK_TREE=$PWD GIT_OBJECT_DIRECTORY=$PWD/.git/objects";
    run(&sandbox, "project", &format!("{places} git commit -q --allow-empty -am hook")).exits(0);

    assert!(sandbox.read("rolecast.lock").contains(&new_commit));
    let is_untouched =
        format!("! git cat-file -e {new_commit} && test ! -e .git/shallow -a ! -e .git/FETCH_HEAD");
    run(&sandbox, "project", &is_untouched).exits(0);
    assert_eq!(run(&sandbox, "project", "git config core.bare").stdout, "false\n");
}

fn no_temporary_repository_is_left() {
    let sandbox = sandbox();
    for (reference, code) in [("main", 0), ("gone", 2)] {
        sandbox.write("rolecast.yaml", format!("extends: {{ git: ../company, ref: {reference} }}\n"));
        run(&sandbox, "project", "mkdir -p ../tmp && TMPDIR=$PWD/../tmp rolecast update").exits(code);
        assert_eq!(sandbox.root.join("tmp").read_dir().unwrap().count(), 0);
    }
}

fn a_real_host_runs_the_roles_of_a_layer_from_git() {
    let sandbox = sandbox();
    sandbox.write("rolecast.yaml", EXTENDS);
    take_update(&sandbox, "project");
    std::fs::remove_dir_all(sandbox.root.join("company")).unwrap();
    let mut verify = Hosts::of(&sandbox).reach(sandbox.command("verify --host claude --timeout 600"));
    Run::of(&mut verify).exits(0).says("reviewer");
}

crate::tests! {
    one_change_rolls_out_to_three_repositories_that_each_keep_their_difference,
    an_update_that_the_project_would_go_beyond_waits_for_its_consent,
    updates_on_two_branches_merge,
    #[cfg(unix)]
    it_works_from_a_commit_hook_and_runs_no_hook_or_filter_itself,
    no_temporary_repository_is_left,
    a_real_host_runs_the_roles_of_a_layer_from_git needs Hosts,
}
