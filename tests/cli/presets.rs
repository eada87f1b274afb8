//! The presets and the built-in packs.

use std::collections::BTreeSet;

use rolecast::internals::builtin;

use crate::support::Sandbox;

const EVERY_TARGET: &str = "codex,claude,opencode,copilot,gemini,cursor,base-md,hosts-toml,overview";

fn prose(sandbox: &Sandbox) -> String {
    let outputs = sandbox.files(".").into_iter().filter(|(path, _)| !path.starts_with("rolecast."));
    outputs.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect()
}

fn each_preset_starts_on_every_target_with_no_warning() {
    for (preset, _) in builtin::presets() {
        for targets in [String::new(), format!("--target {EVERY_TARGET}")] {
            let sandbox = Sandbox::new();
            sandbox.write(
                ".claude/settings.json",
                r#"{"model": "fable", "env": {"CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS": "9"}}"#,
            );
            sandbox.run(&format!("init --preset {preset} {targets}")).exits(0);
            assert_eq!(sandbox.run("check").exits(0).stderr, "", "{preset}");
            let settings = sandbox.read(".claude/settings.json");
            assert!(settings.contains("\"fable\"") && settings.contains("\"9\""), "{preset}: {settings}");
        }
    }
}

fn the_block_of_the_default_preset_fits_its_budget_with_every_role() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("init --target {EVERY_TARGET}")).exits(0);
    let block = sandbox.read("AGENTS.md");
    assert!(
        block.len() <= 4096 && block.contains("test_reviewer_strong") && block.contains("docs/goals/base.md"),
        "{block}"
    );
}

fn the_main_agents_page_is_within_14_kb() {
    let sandbox = Sandbox::new();
    sandbox.run("init").exits(0);
    let page = sandbox.read("docs/goals/base.md");
    assert!(page.len() <= 14_000, "{} bytes", page.len());
    assert!(page.contains("rolecast goal start") && page.contains("## Recovery"), "{page}");
}

fn each_adoption_phase_is_sound_and_never_mentions_a_disabled_role() {
    let phases: [(&[&str], &str, &str); 4] = [
        (&["implementer_cheap", "implementer_deep", "code_mapper"], "implementer", "implementer_strong"),
        (&["implementer_cheap", "implementer_deep"], "implementer", "implementer_strong"),
        (&["implementer_deep"], "implementer_cheap", "implementer_strong"),
        (&["code_mapper"], "implementer_cheap", "implementer_deep"),
    ];
    for (disabled, mechanical, after_blocked) in phases {
        let roles: String = disabled.iter().map(|role| format!("  {role}: {{ enabled: false }}\n")).collect();
        let sandbox = Sandbox::with_policy(&format!(
            "extends: contract-loop\ntargets: [{EVERY_TARGET}]\nroles:\n{roles}"
        ));
        assert!(!sandbox.run("generate").exits(0).stderr.contains("warning"));
        let routes = [("implementer_cheap", "LUNA"), ("implementer_deep", "TERRA_DEEP")]
            .into_iter()
            .filter(|(role, _)| disabled.contains(role));
        let prose = prose(&sandbox);
        for word in disabled.iter().copied().chain(routes.map(|(_, route)| route)) {
            assert!(!prose.contains(word), "{word} with {disabled:?} disabled");
        }
        let answer = sandbox.run("route status=ready risk=low freedom=none mechanical --after implementer:IMPLEMENTATION_BLOCKED --format json").json();
        assert_eq!(
            (&answer["stages"]["implement"]["role"], &answer["next"]),
            (&mechanical.into(), &after_blocked.into())
        );
    }
}

fn the_default_preset_recovers_as_its_workflow_says() {
    let sandbox = Sandbox::with_policy("extends: contract-loop");
    let ladders = [
        ("implementer_cheap:ROUTE_UPGRADE_REQUIRED", "implementer implementer"),
        ("implementer:FAIL_IMPLEMENTATION", "implementer implementer_deep"),
        ("implementer_deep:FAIL_IMPLEMENTATION", "implementer_deep implementer_strong"),
        ("implementer_deep:IMPLEMENTATION_BLOCKED", "implementer_strong"),
        ("implementer_strong:FAIL_IMPLEMENTATION", "human"),
        ("main:FAIL_IMPLEMENTATION", "implementer"),
        ("implementer:CONTRACT_ISSUE", "main planner human"),
        ("implementer:FAIL_EVIDENCE", "test_runner test_runner human"),
        ("implementer:ESCALATE", "test_reviewer_strong planner human"),
        ("test_runner:ENVIRONMENT_BLOCKED", "human"),
        ("planner:NEEDS_DECISION", "human"),
    ];
    for (event, steps) in ladders {
        for (next, times) in steps.split(' ').zip(1..) {
            let answer = sandbox
                .run(&format!("route --format json{}", format!(" --after {event}").repeat(times)))
                .exits(0)
                .json();
            assert_eq!(answer["next"], next, "{event}, {times} times");
        }
    }
}

fn ejected_packs_render_the_same_bytes() {
    let sandbox = Sandbox::with_policy(&format!("extends: harness\ntargets: [{EVERY_TARGET}]\n"));
    sandbox.run("generate").exits(0);
    for pack in builtin::packs() {
        sandbox.run(&format!("pack eject {pack}")).exits(0);
    }
    sandbox.write(
        "rolecast.yaml",
        format!("extends: harness\ntargets: [./packs/{}]\n", EVERY_TARGET.replace(',', ", ./packs/")),
    );
    sandbox.run("check").exits(0);
}

fn japanese_has_every_phrase_and_no_other() {
    let table: std::collections::BTreeMap<String, String> =
        serde_yaml::from_str(builtin::shared("shared/ja.yaml").unwrap()).unwrap();
    let mut used = BTreeSet::from([rolecast::internals::MARK.to_owned()]);
    for (_, text) in builtin::packs().chain(["shared"]).flat_map(builtin::files) {
        let calls = text
            .match_indices("t(")
            .filter(|(at, _)| !text[..*at].ends_with(char::is_alphanumeric))
            .map(|(at, _)| &text[at + 2..]);
        for call in calls {
            let (quote, rest) = call.split_at(1);
            used.insert(rest.replace("\\\"", "\u{1}").split(quote).next().unwrap().replace('\u{1}', "\""));
        }
    }
    assert_eq!(used, table.keys().cloned().collect());

    let sandbox =
        Sandbox::with_policy(&format!("extends: task-aware\nlanguage: ja\ntargets: [{EVERY_TARGET}]\n"));
    sandbox.run("generate").exits(0);
    let prose = prose(&sandbox);
    assert!(prose.contains("同時に動かす子は 3 つまでです。") && prose.contains("STATUS: COMPLETE"));
    assert_eq!(table.keys().find(|phrase| phrase.len() > 30 && prose.contains(*phrase)), None);
}

crate::tests! {
    each_preset_starts_on_every_target_with_no_warning,
    the_block_of_the_default_preset_fits_its_budget_with_every_role,
    the_main_agents_page_is_within_14_kb,
    each_adoption_phase_is_sound_and_never_mentions_a_disabled_role,
    the_default_preset_recovers_as_its_workflow_says,
    ejected_packs_render_the_same_bytes,
    japanese_has_every_phrase_and_no_other,
}
