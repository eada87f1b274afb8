//! Faults that Codex passes in silence.

use std::fs;

use super::{CODEX_USER_CONFIG, Project};
use crate::support::{Run, SMALL, Sandbox};

const HOST: &str = "codex";
const STALE_ROLE: &str =
    "name = \"builder\"\ndescription = \"Old.\"\nmodel = \"gpt-5.5\"\ndeveloper_instructions = \"Old.\"\n";

fn the_table_shows_declared_beside_observed() {
    let project = Project::guarded();
    project.replace("rolecast.yaml", "gpt-5.6-luna", "gpt-6-luna");
    project.replace("rolecast.yaml", "gpt-5.6-sol", "gpt-6-sol");
    project.run("generate").exits(0);
    let run = Run::of(&mut project.verifier("--host codex")).exits(0);
    let expected = "\
Codex 0.177.4: 2 roles verified
agent     declared             observed             text   access             delegates   result
main      gpt-6-sol / low      gpt-6-sol / low      whole                     yes         ok
builder   gpt-6-luna / medium  gpt-6-luna / medium  whole  write              no (guard)  ok
reviewer  gpt-6-sol / high     gpt-6-sol / high     whole  read-only (guard)  no (guard)  ok
a role has only its own MCP tools: held by the guard
";
    assert_eq!(run.stdout, expected);
}

fn a_parent_with_the_first_spawn_protocol() {
    let project = Project::new(&SMALL.replace("enforce: false", "main: { model: light, effort: low }"));
    project.verify(HOST).passes().held("reviewer", "access", "guard").held("reviewer", "delegate", "host");
}

fn an_untrusted_project() {
    let project = Project::guarded();
    project.replace(CODEX_USER_CONFIG, "\"trusted\"", "\"untrusted\"");
    let report = project.verify(HOST).fails("Codex does not trust this project");
    assert_eq!(report.agent("builder")["ok"], false);
}

fn a_declaration_that_hides_the_file() {
    let project = Project::guarded();
    project.append(".codex/config.toml", "[agents.builder]\ndescription = \"Old.\"\n");
    project.verify(HOST).saw(
        "builder",
        "model",
        "gpt-5.6-sol",
        "`[agents.builder]` in .codex/config.toml hides",
    );
    project.run("generate").exits(0);
    project.verify(HOST).passes();
}

fn a_declaration_that_names_another_file() {
    let project = Project::guarded();
    project.write("old.toml", STALE_ROLE);
    project.append(".codex/config.toml", "[agents.builder]\nconfig_file = \"../old.toml\"\n");
    project.verify(HOST).saw("builder", "model", "gpt-5.5", "`[agents.builder]` in .codex/config.toml hides");
}

fn a_stale_copy_below_the_agents() {
    let project = Project::guarded();
    project.write(".codex/agents/backup/old.toml", STALE_ROLE);
    project.verify(HOST).saw("builder", "model", "gpt-5.5", ".codex/agents/backup/old.toml in the place of");
}

fn a_stale_copy_in_the_working_directory() {
    let project = Project::guarded();
    project.write("web/.codex/agents/builder.toml", STALE_ROLE);
    let report = project.verify_with(HOST, |command| command.current_dir(project.project.join("web")));
    report.saw("builder", "model", "gpt-5.5", "web/.codex/agents/builder.toml in the place of");
}

#[cfg(unix)]
fn a_linked_role() {
    let project = Project::guarded();
    let file = project.project.join(".codex/agents/builder.toml");
    let moved = project.project.join("builder.toml");
    fs::rename(&file, &moved).unwrap();
    std::os::unix::fs::symlink(moved, file).unwrap();
    let report = project.verify(HOST).saw("builder", "started", "not started", "is a symbolic link");
    assert_eq!(report.agent("builder")["checks"]["model"]["verdict"], "not proved");
    assert_eq!(report.agent("reviewer")["ok"], true);
}

fn a_user_level_role_takes_the_place_of_a_dropped_one() {
    let project = Project::guarded();
    project.write("../home/.codex/agents/mine.toml", STALE_ROLE);
    project.verify(HOST).passes().run.says("the role `builder` hides the agent `builder` of");
    project.prepend(".codex/agents/builder.toml", "reasoning_effort = \"low\"\n");
    project.verify(HOST).saw("builder", "model", "gpt-5.5", "1 edited by hand").run.says("mine.toml");
    fs::remove_file(project.project.join(".codex/agents/builder.toml")).unwrap();
    project.verify(HOST).saw("builder", "model", "gpt-5.5", "1 missing");
}

fn an_override_file_even_if_empty() {
    let project = Project::guarded();
    project.write("AGENTS.override.md", "");
    project.verify(HOST).saw("main", "routing", "missing or cut", "`AGENTS.override.md`");
    project.run("generate").exits(0);
    project.verify(HOST).passes();
}

fn a_cut_agents_file() {
    let project = Project::guarded();
    project.prepend("AGENTS.md", &"A convention.\n".repeat(2330));
    project.verify(HOST).saw("main", "routing", "missing or cut", "`.codex/config.toml`");
    project.run("generate").exits(0);
    assert_eq!(project.verify(HOST).passes().agent("main")["checks"]["your_text"]["observed"], "whole");
}

fn a_text_of_the_users_that_no_longer_arrives() {
    let project = Project::guarded();
    project.write("CLAUDE.md", "Never edit the migrations folder.\n");
    project.run("generate").exits(0);
    project.consent("project_doc_fallback_filenames = [\"CLAUDE.md\"]\n");
    project.verify(HOST).saw("main", "your_text", "without CLAUDE.md", "does not read CLAUDE.md");
}

fn the_guard_runs_from_among_the_users_hooks_in_the_settings() {
    let project = Project::guarded();
    project.append(
        ".codex/config.toml",
        "[[hooks.SessionStart]]\nhooks = [{ type = 'command', command = 'true' }]\n",
    );
    project.run("generate").exits(0).says("deleted .codex/hooks.json");
    project.verify(HOST).fails("you have not approved the guard's hook");
    project.consent("");
    project.verify(HOST).passes().held("reviewer", "access", "guard");
}

fn a_limit_that_the_user_lowered() {
    let project = Project::guarded();
    project.consent("project_doc_max_bytes = 200\n");
    project.verify(HOST).saw("main", "routing", "missing or cut", "only 200 bytes");
}

fn retired_and_conflicting_keys() {
    let project = Project::guarded();
    let keys =
        "profile = \"old\"\nsandbox_mode = \"workspace-write\"\ndefault_permissions = \":read-only\"\n";
    project.consent(&format!("{keys}[agents]\nmax_threads = 2\nmax_concurrent_threads_per_session = 2\n"));
    project
        .verify(HOST)
        .fails("retired `agents.max_threads`")
        .fails("retired key `profile`")
        .fails("both `default_permissions`");
}

fn a_host_that_does_not_start_proves_nothing() {
    let project = Project::guarded();
    project.consent("[agents]\nmax_thread = 3\n");
    let report = project.verify(HOST);
    assert_eq!(report.host["ok"], false);
    report.run.exits(2).says("did not get as far as asking its model").says("agents");
}

fn a_mistyped_model_is_sent_as_written_and_caught() {
    let project = Project::new(&SMALL.replace("gpt-5.6-luna", "gpt-5.6-lunna"));
    let report = project.verify(HOST).fails("Codex does not know the model `gpt-5.6-lunna`");
    assert_eq!(report.agent("builder")["model"], "gpt-5.6-lunna");
    assert_eq!(report.agent("builder")["ok"], false);
    report.run.says("did you mean `gpt-5.6-luna`?");

    // The list that Codex last fetched counts too, with its efforts.
    let model = r#"{"slug": "gpt-5.6-lunna", "supported_reasoning_levels": [{"effort": "low"}]}"#;
    project.write("../home/.codex/models_cache.json", format!(r#"{{"models": [{model}]}}"#));
    project.verify(HOST).fails("`gpt-5.6-lunna` does not take the effort `medium`");
}

fn without_the_guard_promises_are_only_stated() {
    let project = Project::new(SMALL);
    let report = project
        .verify(HOST)
        .passes()
        .held("reviewer", "access", "stated")
        .held("reviewer", "delegate", "stated");
    let checks = &report.agent("reviewer")["checks"];
    assert_eq!(checks["access"]["observed"], "write");
    assert_eq!(checks["delegate"]["observed"], "yes");
}

fn an_unapproved_guard() {
    let project = Project::guarded();
    project.replace(CODEX_USER_CONFIG, "trusted_hash = \"sha256:", "trusted_hash = \"sha256:0");
    project
        .verify(HOST)
        .fails("has changed or moved since you approved it")
        .held("reviewer", "access", "stated");

    let project = Project::after(Sandbox::new(), "install --preset task-aware");
    project.replace(CODEX_USER_CONFIG, "trusted_hash", "other");
    project.verify_with(HOST, |command| command.args(["--user", "--no-run"])).fails("you have not approved");
}

fn a_guard_that_is_not_on_the_path() {
    let project = Project::guarded();
    let path = std::env::join_paths([project.root.join("bin"), "/bin".into()]).unwrap();
    let report = project.verify_with(HOST, |command| command.env("PATH", path));
    // Codex then refuses every child's calls, also those that its role allows.
    report.saw("builder", "access", "read-only", "`rolecast` is not on PATH");
}

fn a_row_says_why_the_setup_fails_it() {
    let project = Project::guarded();
    project.replace(CODEX_USER_CONFIG, "trusted_hash", "other");
    assert!(failed_row(&project, "reviewer").ends_with("failed (guard not running)"));
    project.write(CODEX_USER_CONFIG, "");
    assert!(failed_row(&project, "reviewer").ends_with("failed (untrusted project)"));
}

/// An agent's row in the table of a run that fails.
#[track_caller]
fn failed_row(project: &Project, agent: &str) -> String {
    let table = Run::of(&mut project.verifier("--host codex")).exits(1).stdout;
    table.lines().find(|row| row.starts_with(agent)).unwrap().to_owned()
}

fn a_permission_to_delegate_that_the_model_cannot_use() {
    let project = Project::new(&SMALL.replace("access: write", "access: write\n    delegate: true"));
    let report = project.verify(HOST).passes();
    assert_eq!(report.agent("builder")["checks"]["delegate"]["observed"], "no");
    report.run.says("`builder` may delegate, but on `gpt-5.6-luna` Codex gives it no way to");
}

fn a_mismatch_quotes_only_warnings_about_its_role() {
    let role = "roles:\n  a: { description: A., instructions: A., model: frontier, access: write }\n";
    let project = Project::new(&SMALL.replace("roles:\n", role));
    project.write(".codex/agents/broken.toml", "name = \"broken\"\n");
    project.consent("[agents]\ndefault_subagent_reasoning_effort = \"absurd\"\n");
    let report = project.verify(HOST).fails("`a` was not started");
    assert!(!report.run.stderr.contains("broken.toml"), "{}", report.run.stderr);
}

fn an_accepted_note_leaves_each_mismatch_with_its_own_cause() {
    let policy = SMALL.replace("    effort: high\n", "").replace("not-enforced", "legacy-model");
    let project = Project::new(&policy);
    project.consent("[agents]\ndefault_subagent_reasoning_effort = \"absurd\"\n");
    project.verify(HOST).saw("reviewer", "started", "not started", "`reviewer` was not started");
}

crate::tests! {
    the_table_shows_declared_beside_observed needs Hosts,
    a_parent_with_the_first_spawn_protocol needs Hosts,
    an_untrusted_project needs Hosts,
    a_declaration_that_hides_the_file needs Hosts,
    a_declaration_that_names_another_file needs Hosts,
    a_stale_copy_below_the_agents needs Hosts,
    a_stale_copy_in_the_working_directory needs Hosts,
    #[cfg(unix)] a_linked_role needs Hosts,
    a_user_level_role_takes_the_place_of_a_dropped_one needs Hosts,
    an_override_file_even_if_empty needs Hosts,
    a_cut_agents_file needs Hosts,
    a_text_of_the_users_that_no_longer_arrives needs Hosts,
    the_guard_runs_from_among_the_users_hooks_in_the_settings needs Hosts,
    a_limit_that_the_user_lowered needs Hosts,
    retired_and_conflicting_keys needs Hosts,
    a_host_that_does_not_start_proves_nothing needs Hosts,
    a_mistyped_model_is_sent_as_written_and_caught needs Hosts,
    without_the_guard_promises_are_only_stated needs Hosts,
    an_unapproved_guard needs Hosts,
    a_guard_that_is_not_on_the_path needs Hosts,
    a_row_says_why_the_setup_fails_it needs Hosts,
    a_permission_to_delegate_that_the_model_cannot_use needs Hosts,
    a_mismatch_quotes_only_warnings_about_its_role needs Hosts,
    an_accepted_note_leaves_each_mismatch_with_its_own_cause needs Hosts,
}
