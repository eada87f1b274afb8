//! Faults that Claude Code passes in silence.

use super::Project;
use crate::support::SMALL;

const HOST: &str = "claude";
const SETTINGS: &str = ".claude/settings.json";

fn settings_with_a_comment_are_dropped() {
    let project = Project::guarded();
    project.prepend(SETTINGS, "// mine\n");
    project.verify(HOST).saw(
        "main",
        "effort",
        "medium",
        "drops all of .claude/settings.json: it has comments",
    );
}

fn settings_with_any_key_of_the_wrong_type_are_dropped() {
    let project = Project::guarded();
    project.replace(SETTINGS, "{", r#"{"cleanupPeriodDays": "7","#);
    project.verify(HOST).saw("main", "effort", "medium", "cleanupPeriodDays: Expected number");
    project.verify_with(HOST, |command| command.arg("--no-run")).fails("drops all of .claude/settings.json");
}

fn ordinary_settings_are_no_fault_however_they_are_saved() {
    let project = Project::guarded();
    let keys = r#"{"theme": "dark", "statusLine": {"type": "command", "command": "x"}, "env": {"A": 1},
        "permissions": {"allow": ["Bash(ls:*)", "odd("], "defaultMode": "plan"}, "hooks": []}"#;
    project.write("../home/.claude/settings.json", keys);
    for file in [SETTINGS, ".claude/agents/builder.md", ".claude/rules/rolecast.md"] {
        project.write(file, project.read(file).replace('\n', "\r\n"));
    }
    project.prepend(SETTINGS, "\u{feff}");
    project.verify(HOST).passes().held("reviewer", "access", "host").held("builder", "delegate", "host");
}

fn variables_that_override_a_model_or_an_effort() {
    let project = Project::guarded();
    let variables = [
        ("CLAUDE_CODE_EFFORT_LEVEL", "max"),
        ("ANTHROPIC_MODEL", "sonnet"),
        ("ANTHROPIC_DEFAULT_HAIKU_MODEL", "claude-opus-5"),
    ];
    project
        .verify_with(HOST, |command| command.envs(variables))
        .saw("reviewer", "effort", "max", "`CLAUDE_CODE_EFFORT_LEVEL=max` in your environment")
        .saw("main", "model", "claude-sonnet-5-6", "`ANTHROPIC_MODEL=sonnet`")
        .saw("builder", "model", "claude-opus-5", "`ANTHROPIC_DEFAULT_HAIKU_MODEL=claude-opus-5`");

    // Alone, this one is only a default.
    project.write("../home/.claude/settings.json", r#"{"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "sonnet"}}"#);
    project.verify(HOST).passes();
    let forced = project.verify_with(HOST, |command| command.env("CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1"));
    forced.saw("builder", "model", "claude-sonnet-5-6", "CLAUDE_CODE_SUBAGENT_MODEL=sonnet");
}

fn the_default_for_children_spares_a_role_that_says_inherit() {
    let roles = "roles:
  explicit: { description: A., instructions: A., model: inherit }
  silent: { description: B., instructions: B. }
";
    let project = Project::new(&SMALL.replace("roles:\n", roles));
    let report = project.verify_with(HOST, |command| command.env("CLAUDE_CODE_SUBAGENT_MODEL", "sonnet"));
    let report = report.saw("silent", "model", "claude-sonnet-5-6", "overrides the model of `silent`");
    assert_eq!(report.agent("explicit")["ok"], true);
}

fn settings_that_beat_the_policy() {
    let project = Project::guarded();
    project.write(
        ".claude/settings.local.json",
        r#"{"model": "sonnet", "availableModels": ["sonnet", "opus"]}"#,
    );
    project
        .verify(HOST)
        .saw("main", "model", "claude-sonnet-5-6", "`model` in .claude/settings.local.json beats")
        .saw("builder", "model", "claude-sonnet-5-6", "`availableModels` in .claude/settings.local.json");
}

fn a_hand_edit_that_grants_every_tool() {
    let project = Project::guarded();
    project.replace(".claude/agents/reviewer.md", "tools:", "allowed-tools:");
    project.verify(HOST).saw("reviewer", "access", "write", "edited by hand").saw(
        "reviewer",
        "delegate",
        "yes",
        "edited by hand",
    );
}

fn a_subfolder_has_the_roles_but_not_the_settings() {
    let project = Project::guarded();
    project.write("web/.claude/agents/old.md", "---\nname: other\ndescription: Old.\n---\n");
    let web = project.project.join("web");
    let report = project.verify_with(HOST, |command| command.current_dir(&web));
    report.passes().run.says("gets the roles but not the project's settings");

    project.replace("web/.claude/agents/old.md", "other", "builder");
    let report = project.verify_with(HOST, |command| command.current_dir(&web));
    report.fails("runs web/.claude/agents/old.md in the place of the role `builder`");
}

fn a_mistyped_model_and_one_that_is_replaced() {
    let project = Project::new(&SMALL.replace("haiku", "hiaku").replace("opus", "claude-opus-4-1"));
    let report = project.verify(HOST).fails("Claude Code does not know the model `hiaku`");
    report
        .saw("reviewer", "model", "claude-opus-5-6", "not `claude-opus-4-1`")
        .run
        .says("did you mean `haiku`?");
}

fn hooks_that_are_switched_off() {
    let project = Project::new(&SMALL.replace("enforce: false", "delegation: { role_required: true }"));
    project.write("../home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    project.verify(HOST).saw("main", "role_required", (), "`disableAllHooks` in");
}

fn a_writer_that_can_edit_only_notebooks() {
    let project = Project::guarded();
    project.write("../home/.claude/settings.json", r#"{"permissions": {"deny": ["Edit", "Write", "Bash"]}}"#);
    project.verify(HOST).saw("builder", "access", "read-only", "`permissions.deny` in");
}

crate::tests! {
    settings_with_a_comment_are_dropped needs Hosts,
    settings_with_any_key_of_the_wrong_type_are_dropped needs Hosts,
    ordinary_settings_are_no_fault_however_they_are_saved needs Hosts,
    variables_that_override_a_model_or_an_effort needs Hosts,
    the_default_for_children_spares_a_role_that_says_inherit needs Hosts,
    settings_that_beat_the_policy needs Hosts,
    a_hand_edit_that_grants_every_tool needs Hosts,
    a_subfolder_has_the_roles_but_not_the_settings needs Hosts,
    a_mistyped_model_and_one_that_is_replaced needs Hosts,
    hooks_that_are_switched_off needs Hosts,
    a_writer_that_can_edit_only_notebooks needs Hosts,
}
