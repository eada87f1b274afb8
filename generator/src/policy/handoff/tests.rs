//! Reads handoffs in the many forms that people and agents type.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::choice::Values;
use super::{Filled, ids, read, words};
use crate::base::inputs::NoInputs;
use crate::base::source::Source;
use crate::policy::{self, Policy};
use crate::routing::{Fact, Facts};

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let (policy, _) = policy::load(Source::file("", "extends: contract-loop"), &NoInputs).unwrap();
    policy
});

fn filled(text: &str) -> Filled {
    read(&Source::file("task", text), &POLICY).unwrap()
}

#[track_caller]
fn check_fields(text: &str, expected: &Value) {
    assert_eq!(&json!(filled(text).fields), expected, "{text}");
}

#[test]
fn every_layout_gives_the_same_fields() {
    let layouts = [
        "## Status\nREADY\n## Goal\nRound down.\n## Risk class\nLOW",
        "# Task\n### 1. status\nREADY\n### 2. **GOAL** (required) ###\nRound down.\n### Risk: LOW",
        "    ## Status\n    READY\n\n    ## Goal\n    Round down.\n\n\t## Risk\n\tLOW",
        "<task>\n## Status\nREADY\n## Goal\nRound down.\n## Risk\nLOW\n## Notes\n</task>",
        "Status\n======\nREADY\nGoal\n---\nRound down.\n---\n## Risk\nLOW\n---",
        "## Status <!-- one\n\n## Risk\nHIGH -->\nREADY\n## Goal\nRound down.\n## Risk\nLOW",
        "**Status:** READY\n- **Goal**\nRound down.\n\nRisk class： LOW",
        "| Status | READY |\n| Goal | Round down. |\n| Risk | LOW |",
        "handoff:\n  status: READY\n  # Goal\n  goal: [Round down.]\n  risk: LOW",
        "{ \"status\": \"READY\", \"goal\": \"Round down.\", \"risk\": \"LOW\" }",
        "{ \"status\": \"READY\", \"goal\": \"Round down.\", \"risk\": \"LOW\", \"note\": \"\\ud83d\\ude00\" }",
        "## Status\rREADY\r## Goal\rRound down.\r## Risk\rLOW",
        "Here it is:\n```yaml\nstatus: READY\ngoal: Round down.\nrisk: LOW\n```\nShall I start?",
        "Status: done\n~~~\n## Status\nREADY\n## Goal\nRound down.\n## Risk\nLOW\n~~~",
        "```markdown\n## Goal\n```text\nRound down.\n```\n## Status\nREADY\n## Risk\nLOW\n```",
        "## Status\nREADY\n## Goal\n```md\n```sh\nRound down.\n```\n```\n## Risk\nLOW",
        "````\n## Goal\n```\nRound down.\n```\n## Status\nREADY\n## Risk\nLOW\n````",
        "## Goal\n  ```\nRound down.\n  ```\n## Status\nREADY\n## Risk\n```\nLOW\n```",
    ];
    let expected = json!({ "status": "READY", "goal": "Round down.", "risk": "LOW" });
    for text in layouts {
        check_fields(text, &expected);
    }
}

#[test]
fn what_only_looks_like_a_label_stays_in_its_field() {
    let cases = [
        ("status: 200", "status: 200"),
        ("### Detail\nMore.", "### Detail\nMore."),
        ("One.\n#\n#2 too.", "One.\n#\n#2 too."),
        ("Facts: we know little", "Facts: we know little"),
        ("```sh\n# Risk\n\nrisk: HIGH\n```", "# Risk\n\nrisk: HIGH"),
    ];
    for (lines, goal) in cases {
        let text = format!("## Status\nREADY\n## Goal\n{lines}\n## Risk\nLOW");
        check_fields(&text, &json!({ "status": "READY", "goal": goal, "risk": "LOW" }));
    }
}

#[test]
fn backticks_that_are_no_fence_do_not_hide_the_fields_below() {
    for lines in ["```cargo test``` passes", "~~~\n```\n~~~", "````\n```\n````"] {
        let text = format!("## Status\nREADY\n## Goal\n{lines}\n## Risk\nHIGH");
        assert_eq!(filled(&text).fields["risk"], "HIGH", "{text}");
    }
}

/// The facts that a text gives, and the names of the facts and fields that it states unclearly.
fn facts_and_doubts(text: &str) -> (Value, Vec<String>) {
    let mut facts = Facts::default();
    let mut flaws = filled(text).check(&POLICY, &mut facts);
    flaws.retain(|flaw| !flaw.problem.starts_with("required"));
    (json!(facts), flaws.into_iter().map(|flaw| flaw.field).collect())
}

#[test]
fn a_list_of_facts_gives_names_and_values() {
    let both = json!({ "mechanical": "true", "sensitive": "true" });
    let cases = [
        ("mechanical, Sensitive = yes", both.clone()),
        ("mechanical=true sensitive=true", both.clone()),
        ("mechanical: true、sensitive: true", both.clone()),
        ("mechanical: true and sensitive: true", both.clone()),
        ("mechanical=true / sensitive=true", both.clone()),
        ("{mechanical: true, sensitive: true}", both.clone()),
        ("`mechanical: true` `sensitive: true`", both.clone()),
        ("`mechanical=true``sensitive=true`", both),
        ("sensitive (false)", json!({ "sensitive": "false" })),
        ("- [x] sensitive\n- [ ] noisy", json!({ "sensitive": "true", "noisy": "false" })),
        ("not noisy; stateful (a cache)", json!({ "noisy": "false", "stateful": "true" })),
        ("sensitive: yes, it is auth", json!({ "sensitive": "true" })),
        ("| Fact | Value |\n|---|---|\n| noisy | true |", json!({ "noisy": "true" })),
        ("None.", json!({})),
    ];
    for (lines, expected) in cases {
        assert_eq!(facts_and_doubts(&format!("## Routing facts\n{lines}")), (expected, vec![]), "{lines}");
    }
}

#[test]
fn a_fact_that_is_not_stated_for_sure_is_a_flaw() {
    let cases = [
        ("sensitve, nosy=true", "sensitve nosy"),
        ("- noisy:", "noisy"),
        ("sensitive: maybe", "sensitive"),
        ("sensitive: true or false", "sensitive"),
        ("not noisy, sensitive", "sensitive"),
        ("All defaults apart from sensitive.", "sensitive"),
        ("none, though it is sensitive", "sensitive"),
        ("defaults, but not located", "located"),
        ("noisy: true\n\nThis change is sensitive because it touches auth.", "sensitive"),
        ("noisy: true\n\nNothing here is sensitive.", ""),
        ("- [ ] sensitive: true", "sensitive"),
    ];
    for (lines, expected) in cases {
        let text = format!("Status: READY\nRisk: LOW\nFreedom: LOCAL\n## Routing facts\n{lines}");
        assert_eq!(facts_and_doubts(&text).1.join(" "), expected, "{lines}");
    }
}

#[test]
fn a_key_that_json_has_twice_is_not_taken_for_its_last_value() {
    let text = r#"{ "risk": "HIGH", "risk": "LOW" }"#;
    assert!(read(&Source::file("task.json", text), &POLICY).is_err());
    assert_ne!(facts_and_doubts(text), (json!({ "risk": "LOW" }), vec![]));
}

#[test]
fn a_choice_counts_only_if_it_is_the_one_that_was_made() {
    let values = ["LOW", "HIGH", "VERY_HIGH"].map(str::to_owned).to_vec();
    let fact = Fact { name: "risk".to_owned(), values, ask: String::new(), default: None };
    let cases = [
        ("**low**: one file only", Some("LOW")),
        ("Very high, since it is billing", Some("VERY_HIGH")),
        ("LOW, not HIGH", Some("LOW")),
        ("LOW, with high coverage", Some("LOW")),
        ("~~LOW~~ HIGH", Some("HIGH")),
        ("- [ ] LOW\n- [x] HIGH", Some("HIGH")),
        ("low or high", None),
        ("low to high", None),
        ("LOW, at least", None),
        ("LOW: false", None),
        ("LOW〜HIGH", None),
        ("low-medium", None),
        ("`LOW` -> `HIGH`", None),
        ("Low likelihood, but HIGH impact", None),
        ("Probably LOW", None),
        ("LOWER", None),
    ];
    for (text, expected) in cases {
        let stated = Values::of(&fact).stated(&words::plain(text));
        assert_eq!(stated.map(|value| fact.values[value].as_str()), expected, "{text}");
    }
}

#[test]
fn a_plan_covers_the_ids_that_it_says_something_about() {
    let cases = [
        ("AC-1..3", ""),
        ("ac 1 through AC_3", ""),
        ("AC-1 to 3 users", "AC-2 AC-3"),
        ("AC-1-2024, MAC-2 and AC-30", "AC-2 AC-3"),
        ("AC-1: TBD\nAC-2: not covered\nAC-3: a test", "AC-1 AC-2"),
        ("AC-1:\n\na test\nAC-2:\nAC-3:", "AC-2 AC-3"),
    ];
    for (plan, expected) in cases {
        assert_eq!(ids::omitted("AC-1, AC-2, AC-3", plan, "AC").join(" "), expected, "{plan}");
    }
}

#[test]
fn a_list_needs_an_id_for_each_item() {
    let cases = [
        ("- AC-1 One\n  - a detail\n* AC-2 Two", true),
        ("AC-1 holds if:\n- one\n- two", true),
        ("- AC-1 One\n- Two", false),
        ("It works.", false),
    ];
    for (text, expected) in cases {
        assert_eq!(ids::all_items_have_ids(text, "AC"), expected, "{text}");
    }
}
