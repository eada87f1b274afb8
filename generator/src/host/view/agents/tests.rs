//! Each expectation here is what the host pinned in `tests/hosts/` did with such files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Agent, OwnFile, RoleFile};
use crate::base::diagnostic::Result;
use crate::host::view::{HostView, Layer, Level, Reader, SeenFile, Site, State};
use crate::pack::{Nature, Pack};
use crate::policy::Role;
use crate::system::with_slashes;

/// A text that starts with `-> ` is a link to that path, and [`OURS`] must never be read.
struct Files(BTreeMap<PathBuf, String>);

const OURS: &str = "(rendered)";

impl Reader for Files {
    fn read(&self, path: &Path) -> Option<Arc<SeenFile>> {
        let real = self.real(path);
        let text = self.0.get(&real)?;
        assert_ne!(text, OURS, "{} was read", path.display());
        let mut file = SeenFile::new(real, text.clone());
        file.is_link = file.real != path;
        Some(Arc::new(file))
    }

    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        let mut files: Vec<_> =
            self.0.keys().filter_map(|path| path.strip_prefix(folder).ok()).map(with_slashes).collect();
        files.sort();
        Ok(files)
    }

    fn folders(&self, _: &Path) -> Vec<String> {
        Vec::new()
    }

    fn real(&self, path: &Path) -> PathBuf {
        match self.0.get(path).and_then(|text| text.strip_prefix("-> ")) {
            Some(target) => target.into(),
            None => path.to_owned(),
        }
    }
}

/// The host starts in `repo/sub`, and `home` is its user-wide folder.
fn with_view<T>(host: &str, files: &[(&str, String)], use_view: impl FnOnce(&HostView<'_>) -> T) -> T {
    let layers = [("home", Level::Home), ("repo", Level::Above), ("repo/sub", Level::Start)];
    let layers = layers.map(|(folder, level)| Layer { folder: folder.into(), level }).to_vec();
    let site = Site { layers, ..Site::default() };
    let files = Files(files.iter().map(|(path, text)| (path.into(), text.clone())).collect());
    let pack = Pack::builtin(host).unwrap();
    use_view(&HostView::new(pack.spec().unwrap(), &site, &files))
}

fn agents(host: &str, files: &[(&str, String)]) -> Vec<Agent> {
    with_view(host, files, |view| view.agents(&[]).unwrap())
}

fn md(frontmatter: &str) -> String {
    format!("---\n{frontmatter}\n---\nText.\n")
}

fn named(name: &str) -> String {
    md(&format!("name: {name}\ndescription: d"))
}

fn toml(name: &str) -> String {
    format!("name = '{name}'\ndescription = 'd'\ndeveloper_instructions = 'Text.'\n")
}

/// `expected` has a line for each definition, the strongest first.
#[track_caller]
fn check(host: &str, files: &[(&str, String)], expected: &[&str]) {
    let mut lines = Vec::new();
    for agent in agents(host, files) {
        let outcome = match &agent.state {
            State::Loaded => agent.nature.to_string(),
            State::Hidden { by } => format!("hidden by {}", with_slashes(by)),
            State::Dropped { reason } => reason.clone(),
            other => format!("{other:?}"),
        };
        lines.push(format!("{} `{}`: {outcome}", with_slashes(&agent.path), agent.name));
    }
    assert_eq!(lines, expected);
}

/// The clashes of a role `scout` whose file is at `path`.
#[track_caller]
fn check_clashes(host: &str, path: &str, files: &[(&str, String)], expected: &[&str]) {
    let role = Role { name: "scout".to_owned(), description: "d".into(), ..Role::default() };
    let roles = [RoleFile { role: &role, path: Path::new(path), is_link: false }];
    let others =
        [OwnFile { path: Path::new("repo/sub/.claude/agents/twin.md"), name: "scout", is_link: false }];
    let others = if host == "copilot" { &others[..] } else { &[] };
    let clashes = with_view(host, files, |view| view.clashes(&roles, others).unwrap());
    let lines: Vec<_> =
        clashes.iter().map(|clash| format!("{}: {:?}", with_slashes(&clash.file), clash.kind)).collect();
    assert_eq!(lines, expected);
}

/// The keys that the host reads from a file, or null if it drops the file.
fn keys_read(host: &str, path: &str, text: String) -> Value {
    let mut agent = agents(host, &[(path, text)]).remove(0);
    agent.keys.shift_remove("name");
    if agent.is_dropped() { Value::Null } else { agent.keys.into() }
}

#[test]
fn each_host_takes_loose_frontmatter_in_its_own_way() {
    let dropped = || Value::Null;
    let no_keys = || json!({});
    let described = |text: &str| json!({ "description": text });
    let cases = [
        ("description: a: b", described("a: b"), described("a: b")),
        ("description: a: b #12", described("a: b #12"), described("a: b #12")),
        ("description: a: b\n  more", dropped(), described("a: b\nmore")),
        ("description: a:", dropped(), described("a:")),
        ("description: `a` b", described("`a` b"), no_keys()),
        ("description: a\ndescription: b", described("b"), no_keys()),
        ("description: \"say \"no\" often\"", dropped(), no_keys()),
        ("description: a\nmore\ncolor: red", dropped(), no_keys()),
        ("description: a: b\n<commentary>\nx: y", dropped(), dropped()),
        ("description: a --- b", described("a"), described("a --- b")),
        ("description: \"a --- b\"", dropped(), described("a --- b")),
        ("description: a\nhint: [b] [c]", json!({ "description": "a", "hint": "[b] [c]" }), no_keys()),
        ("description: a\ntools: *", json!({ "description": "a", "tools": "*" }), no_keys()),
        ("description: a\ntools:\n\t- Read", json!({ "description": "a", "tools": ["Read"] }), no_keys()),
        ("description: a: b\ntools: [Read]", json!({ "description": "a: b", "tools": ["Read"] }), dropped()),
    ];
    for (lines, claude, opencode) in cases {
        let text = md(&format!("name: a\n{lines}"));
        assert_eq!(keys_read("claude", "repo/.claude/agents/a.md", text.clone()), claude, "{lines}");
        assert_eq!(keys_read("opencode", "repo/.opencode/agents/a.md", text.clone()), opencode, "{lines}");
        if !lines.contains("---") {
            assert_eq!(keys_read("copilot", "repo/.github/agents/a.md", text), dropped(), "{lines}");
        }
    }

    let from_windows = format!("\u{feff}{}", md("name: a\ndescription: a: b").replace('\n', "\r\n"));
    assert_eq!(keys_read("claude", "repo/.claude/agents/a.md", from_windows.clone()), described("a: b"));
    assert_eq!(keys_read("opencode", "repo/.opencode/agents/a.md", from_windows), no_keys());
}

#[test]
fn claude_takes_the_nearest_folder_and_there_the_last_path() {
    let files = [
        ("home/agents/a.md", named("a")),
        ("home/agents/b.md", named("b")),
        ("repo/.claude/agents/a.md", named("a")),
        ("repo/.claude/agents/b.md", md("name: b")),
        ("repo/sub/.claude/agents/a.md", named("a")),
        ("repo/sub/.claude/agents/old/a.md", named("a")),
        ("repo/sub/.claude/agents/README.md", md("description: d")),
    ];
    let expected = [
        "repo/sub/.claude/agents/old/a.md `a`: a subagent",
        "repo/sub/.claude/agents/a.md `a`: hidden by repo/sub/.claude/agents/old/a.md",
        "repo/sub/.claude/agents/README.md ``: it has no `name`",
        "repo/.claude/agents/b.md `b`: it has no `description`",
        "repo/.claude/agents/a.md `a`: hidden by repo/sub/.claude/agents/old/a.md",
        "home/agents/b.md `b`: a subagent",
        "home/agents/a.md `a`: hidden by repo/sub/.claude/agents/old/a.md",
    ];
    check("claude", &files, &expected);
}

#[test]
fn codex_takes_the_first_path_and_fails_on_a_link() {
    let files = [
        ("home/agents/l.toml", toml("l")),
        ("repo/.codex/agents/a-b.toml", toml("a")),
        ("repo/.codex/agents/a/b.toml", toml("a")),
        ("repo/.codex/agents/k.toml", toml("k") + "notify = []"),
        ("repo/.codex/agents/l.toml", "-> repo/l.toml".to_owned()),
        ("repo/.codex/agents/u.toml", toml("u") + "effort = 'low'"),
        ("repo/l.toml", toml("l")),
    ];
    let expected = [
        "repo/.codex/agents/a/b.toml `a`: a subagent",
        "repo/.codex/agents/a-b.toml `a`: hidden by repo/.codex/agents/a/b.toml",
        "repo/.codex/agents/k.toml `k`: a subagent",
        "repo/.codex/agents/l.toml `l`: Codex cannot start an agent through a symbolic link",
        "repo/.codex/agents/u.toml `u`: Codex does not know its key `effort`",
        "home/agents/l.toml `l`: hidden by repo/.codex/agents/l.toml",
    ];
    check("codex", &files, &expected);
}

#[test]
fn an_entry_of_codexs_settings_wins_only_in_its_own_layer() {
    let config = "[agents]
        enabled = true
        bare = { description = 'e' }
        gone = { config_file = 'gone.toml' }
        home = { description = 'e' }
        old = { config_file = '../other.toml' }
        plain = { config_file = './agents/plain.toml', description = 'e' }";
    let files = [
        ("home/agents/home.toml", toml("home")),
        ("repo/.codex/config.toml", config.to_owned()),
        ("repo/.codex/agents/bare.toml", toml("bare")),
        ("repo/.codex/agents/gone.toml", toml("gone")),
        ("repo/.codex/agents/plain.toml", "model = 'm'".to_owned()),
        ("repo/other.toml", toml("renamed")),
    ];
    let expected = [
        "repo/.codex/config.toml `bare`: a subagent",
        "repo/.codex/config.toml `gone`: its file gone.toml was not found",
        "repo/.codex/config.toml `home`: hidden by home/agents/home.toml",
        "repo/.codex/config.toml `renamed`: a subagent",
        "repo/.codex/config.toml `plain`: a subagent",
        "repo/.codex/agents/bare.toml `bare`: hidden by repo/.codex/config.toml",
        "repo/.codex/agents/gone.toml `gone`: a subagent",
        "home/agents/home.toml `home`: a subagent",
    ];
    check("codex", &files, &expected);
    assert_eq!(agents("codex", &files).last().unwrap().keys["description"], "e");
}

#[test]
fn opencode_merges_files_and_settings_and_the_root_wins() {
    let settings = json!({ "agent": {
        "a": { "model": "p/m", "description": "weak", "permission": { "bash": "deny" } },
        "b": { "disable": true },
        "c": { "description": "d", "prompt": "See: {file:./c.txt}" },
    } });
    let files = [
        ("home/agents/b.md", named("b")),
        ("repo/opencode.jsonc", settings.to_string()),
        ("repo/c.txt", "Text.\n".to_owned()),
        ("repo/.opencode/agents/a.md", md("description: d\npermission: { edit: deny }")),
        ("repo/.opencode/agents/plan.md", md("description: d")),
        ("repo/.opencode/agents/team/x.md", "Text.".to_owned()),
        ("repo/.opencode/modes/m.md", md("mode: subagent")),
        ("repo/sub/.opencode/agents/a.md", named("a")),
    ];
    let expected = [
        "repo/.opencode/modes/m.md `m`: a primary agent",
        "repo/.opencode/agents/a.md `a`: a subagent",
        "repo/.opencode/agents/plan.md `plan`: a primary agent",
        "repo/.opencode/agents/team/x.md `team/x`: for the user to start",
        "repo/sub/.opencode/agents/a.md `a`: hidden by repo/.opencode/agents/a.md",
        "home/agents/b.md `b`: switched off",
        "repo/opencode.jsonc `a`: hidden by repo/.opencode/agents/a.md",
        "repo/opencode.jsonc `b`: hidden by home/agents/b.md",
        "repo/opencode.jsonc `c`: a subagent",
    ];
    check("opencode", &files, &expected);
    let agents = agents("opencode", &files);
    let merged = r#"{"model":"p/m","description":"d","permission":{"bash":"deny","edit":"deny"},"name":"a"}"#;
    assert_eq!(Value::from(agents[1].keys.clone()).to_string(), merged);
    assert_eq!(agents[8].body.as_deref(), Some("See: Text."));
}

#[test]
fn copilot_goes_by_id_and_then_by_name() {
    let files = [
        ("home/agents/h.md", named("mine")),
        ("repo/.claude/agents/a.md", named("other")),
        ("repo/.claude/agents/z.md", named("a")),
        ("repo/.github/agents/.dot.md", named("dot")),
        ("repo/.github/agents/a.agent.md", named("a")),
        ("repo/.github/agents/h.md", named("h")),
        ("repo/.github/agents/research.md", named("Research")),
        ("repo/.github/agents/task.md", md("description: d")),
        ("repo/.github/agents/team/x.agent.md", md("description: ''")),
        ("repo/.github/agents/v1.md", md("name: v\ndescription: d\ninfer: false")),
        ("repo/.github/agents/v2.md", named("v")),
        ("repo/.github/copilot/settings.json", json!({ "agentDirectories": ["more"] }).to_string()),
        ("repo/more/m.md", named("m")),
    ];
    let expected = [
        "home/agents/h.md `mine`: a subagent",
        "repo/.github/agents/.dot.md ``: Copilot CLI does not read such a path",
        "repo/.github/agents/a.agent.md `a`: a subagent",
        "repo/.github/agents/h.md `h`: hidden by home/agents/h.md",
        "repo/.github/agents/research.md `Research`: a subagent",
        "repo/.github/agents/task.md `task`: Copilot CLI runs its built-in `task` instead",
        "repo/.github/agents/team/x.agent.md `team--x`: a subagent",
        "repo/.github/agents/v1.md `v`: for the user to start",
        "repo/.github/agents/v2.md `v`: a subagent",
        "repo/.claude/agents/a.md `other`: hidden by repo/.github/agents/a.agent.md",
        "repo/.claude/agents/z.md `a`: hidden by repo/.github/agents/a.agent.md",
        "repo/more/m.md `m`: a subagent",
    ];
    check("copilot", &files, &expected);
}

#[test]
fn gemini_reads_little_and_drops_much() {
    let settings = json!({ "agents": { "overrides": { "off": { "enabled": false } } } });
    let files = [
        ("home/agents/l.md", named("l")),
        ("repo/.gemini/agents/above.md", named("above")),
        ("repo/sub/.gemini/settings.json", settings.to_string()),
        ("repo/sub/.gemini/agents/_old.md", named("old")),
        ("repo/sub/.gemini/agents/empty.md", named("empty").replace("Text.", "")),
        ("repo/sub/.gemini/agents/l.md", "-> home/agents/l.md".to_owned()),
        ("repo/sub/.gemini/agents/off.md", named("off")),
        ("repo/sub/.gemini/agents/u.md", named("U")),
    ];
    let expected = [
        "repo/sub/.gemini/agents/_old.md ``: Gemini CLI does not read such a path",
        "repo/sub/.gemini/agents/empty.md `empty`: it has no instructions",
        "repo/sub/.gemini/agents/l.md ``: Gemini CLI passes over a symbolic link",
        "repo/sub/.gemini/agents/off.md `off`: switched off",
        "repo/sub/.gemini/agents/u.md `U`: its name has something other than a-z, 0-9, `_` and `-`",
        "home/agents/l.md `l`: a subagent",
    ];
    check("gemini", &files, &expected);
}

#[test]
fn an_own_file_is_not_read_and_need_not_be_there_yet() {
    let path = "repo/.codex/agents/scout.toml";
    let config = "agents.scout.config_file = 'agents/scout.toml'".to_owned();
    check_clashes("codex", path, &[], &[]);
    check_clashes("codex", path, &[(path, OURS.to_owned())], &[]);
    check_clashes("codex", path, &[(path, OURS.to_owned()), ("repo/.codex/config.toml", config)], &[]);
    check_clashes("copilot", "repo/.github/agents/scout.agent.md", &[], &[]);
}

#[test]
fn a_clash_names_the_file_at_fault() {
    let ours = "home/agents/scout.toml";
    let old = "home/agents/scout-old.toml";
    check_clashes("codex", ours, &[(old, toml("scout"))], &["home/agents/scout-old.toml: Replaced"]);
    let files = [("home/config.toml", "agents.scout.description = 'e'".to_owned())];
    check_clashes("codex", ours, &files, &["home/config.toml: Replaced"]);
    let hides = r#"home/agents/scout-old.toml: Hides { name: "scout" }"#;
    check_clashes("codex", "repo/.codex/agents/scout.toml", &[(old, toml("scout"))], &[hides]);
    let unseen = r#"repo/scout.toml: NotLoaded { reason: "Codex does not look for agents there" }"#;
    check_clashes("codex", "repo/scout.toml", &[], &[unseen]);

    let ours = "repo/.opencode/agents/scout.md";
    let nameless = [("repo/.opencode/agent/scout.md", md("description: d"))];
    check_clashes("opencode", ours, &nameless, &["repo/.opencode/agent/scout.md: Contested"]);
    let with_entry =
        |entry: Value| [("repo/opencode.json", json!({ "agent": { "scout": entry } }).to_string())];
    check_clashes("opencode", ours, &with_entry(json!({ "mode": "primary" })), &[]);
    let amended = r#"repo/opencode.json: Amended { keys: ["model"] }"#;
    check_clashes("opencode", ours, &with_entry(json!({ "model": "p/m", "description": "e" })), &[amended]);
    let disabled = format!("repo/opencode.json: Unstartable {{ nature: {:?} }}", Nature::Disabled);
    check_clashes("opencode", ours, &with_entry(json!({ "disable": true })), &[&disabled]);

    let skipped = [("repo/sub/.gemini/agents/_old.md", named("scout"))];
    check_clashes("gemini", "repo/sub/.gemini/agents/scout.md", &skipped, &[]);

    let ours = "repo/.claude/agents/scout.md";
    let alias = [(ours, named("scout")), ("repo/.claude/agents/z.md", format!("-> {ours}"))];
    check_clashes("claude", ours, &alias, &[]);

    let same_id = [("home/agents/scout.md", named("other"))];
    check_clashes(
        "copilot",
        "repo/.github/agents/scout.agent.md",
        &same_id,
        &["home/agents/scout.md: Replaced"],
    );
}
