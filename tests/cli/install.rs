//! Whatever the order of installs and edits, `uninstall` loses nothing.

use std::time::Duration;

use serde_json::Value;

use crate::interruption::{kill_while_writing, many_roles};
use crate::support::{SMALL, Sandbox};

const CONFIG: &str = "../home/.codex/config.toml";
const SETTINGS: &str = "../home/.claude/settings.json";
const RULES: &str = "../home/.codex/AGENTS.md";

const INSTALLS: [&str; 6] = [
    "install --force",
    "install --force --preset task-aware",
    "install --force --preset task-aware --set-main --full-access",
    "install --force --preset contract-loop --set-main",
    "install --force --preset harness --target codex",
    "uninstall",
];

fn lived_in(seed: u64) -> Sandbox {
    let (sandbox, mut rng) = (Sandbox::with_policy(SMALL), fastrand::Rng::with_seed(seed));
    let files = [
        (
            CONFIG,
            "# Mine.\r\nmodel = 'gpt-6-sol' # yes\r\n[agents]\r\nmax_threads = 6\r\nenabled = false\r\n[features]\r\nmulti_agent = true",
        ),
        (
            SETTINGS,
            "{\"model\":\"fable\",\"permissions\":{\"deny\":[\"Agent(model:*)\",\"Read(.env)\"]},\"env\":{}}",
        ),
        (RULES, "My rules."),
        ("../home/.codex/agents/reviewer.toml", "name = 'reviewer'\n"),
        ("../home/.claude/agents/mine.md", "Mine.\n"),
    ];
    files.into_iter().filter(|_| rng.u8(..4) > 0).for_each(|(path, text)| sandbox.write(path, text));
    sandbox
}

fn content(sandbox: &Sandbox, path: &str) -> String {
    std::fs::read_to_string(sandbox.project.join(path)).unwrap_or_default()
}

fn edit(sandbox: &Sandbox, which: u8, n: usize) {
    match which {
        0 => sandbox.write(
            CONFIG,
            format!("{}\n[projects.p{n}]\ntrust_level = 'trusted'\n", content(sandbox, CONFIG)),
        ),
        1 => sandbox.write(RULES, format!("{}\nRule {n}.\n", content(sandbox, RULES))),
        _ => {
            let mut settings: Value = serde_json::from_str(&content(sandbox, SETTINGS)).unwrap_or_default();
            settings["env"][format!("V{n}")] = "1".into();
            sandbox.write(SETTINGS, format!("{settings:#}"));
        }
    }
}

/// What the three shared files say, apart from their layout.
fn meaning(sandbox: &Sandbox) -> (Value, Value, Vec<String>) {
    let config = basic_toml::from_str(&content(sandbox, CONFIG)).unwrap();
    let mut settings: Value = serde_json::from_str(&content(sandbox, SETTINGS)).unwrap_or_default();
    settings
        .as_object_mut()
        .into_iter()
        .for_each(|map| map.retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty())));
    (config, settings, content(sandbox, RULES).split_whitespace().map(str::to_owned).collect())
}

fn uninstall_gives_the_home_that_would_have_been_without_rolecast() {
    for seed in 0..40 {
        // The twin gets the user's edits, and no installation.
        let (sandbox, twin, mut rng) = (lived_in(seed), lived_in(seed), fastrand::Rng::with_seed(seed));
        let edits = seed % 2 == 1;
        for n in 0..rng.usize(1..7) {
            sandbox.run(INSTALLS[rng.usize(..INSTALLS.len())]).exits(0);
            if let (true, which @ 0..3) = (edits, rng.u8(..4)) {
                [&sandbox, &twin].into_iter().for_each(|sandbox| edit(sandbox, which, n));
            }
        }
        sandbox.run("uninstall").exits(0);
        assert_eq!(meaning(&sandbox), meaning(&twin), "seed {seed}");
        let (mut files, mut expected) = (sandbox.files("../home"), twin.files("../home"));
        for shared in [CONFIG, SETTINGS, RULES].iter().filter(|_| edits) {
            let name = shared.trim_start_matches("../home/");
            assert_eq!(files.remove(name).is_some(), expected.remove(name).is_some(), "{name}, seed {seed}");
        }
        assert_eq!(files, expected, "seed {seed}");
    }
}

fn a_killed_install_or_uninstall_is_recovered_by_the_next_run() {
    for (delay, next) in [
        (0, "uninstall"),
        (3, "install --force"),
        (8, "uninstall"),
        (15, "install --force"),
        (25, "uninstall"),
    ] {
        let (sandbox, delay) = (lived_in(1), Duration::from_millis(delay));
        let before = sandbox.files("../home");
        sandbox.write("rolecast.yaml", many_roles("a"));
        kill_while_writing(&sandbox, "install --force", "../home/.codex/.rolecast/install.json", delay);
        sandbox.write("rolecast.yaml", many_roles("b"));
        sandbox.run(next).exits(0);
        kill_while_writing(&sandbox, "uninstall", "../home", delay * 2);
        sandbox.run("uninstall").exits(0);
        assert_eq!(sandbox.files("../home"), before, "killed after {delay:?}");
    }
}

crate::tests! {
    uninstall_gives_the_home_that_would_have_been_without_rolecast,
    a_killed_install_or_uninstall_is_recovered_by_the_next_run,
}
