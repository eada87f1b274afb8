use std::collections::HashMap;

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result, Severity};
use crate::base::folder_glob::FolderGlob;
use crate::base::inputs::{File, Inputs, Original, Originals};
use crate::base::source::Source;
use crate::policy;

const COMPANY: &str = "
version: 1
targets: [codex, claude]
limits: { writers: 1, concurrent: 3 }
delegation: { role_required: true, overrides: refuse }
mcp:
  db: { command: db-mcp, args: [--read-only] }
  wiki: { external: true }
hosts:
  claude: { settings: { permissions: { deny: [WebFetch], defaultMode: plan } } }
roles:
  builder: { description: Builds., instructions: Build., access: write, mcp: [] }
  reviewer: { description: Reviews., instructions: Review., access: read-only }
  analyst:
    { description: Asks., instructions: Ask., access: run, on_demand: true, web: false, mcp: [db/query],
      skills: [], turns: 10, delegate: [reviewer] }
  operator:
    { description: Runs., instructions: Run., access: run, on_demand: true, only: [claude],
      hosts: { claude: { extra: { tools: [Read, 'Bash(git log *)'] } } } }
routing:
  hold: strict
  facts: { risk: { values: [low, high, grave] } }
  stages:
    build: [{ role: builder }]
    review: [{ route: strong, role: reviewer, when: { risk: [high, grave] } }, { route: none, role: skip }]
  invariants:
    reviewed: { when: { risk: [high, grave] }, expect: { review: [strong] } }
    seen: { when: { risk: grave }, never: { review: [none] } }
";

const EXTENDS: &str = "extends: { git: /company }\n";

/// The copy of the repository `/NAME` is the file called `NAME`.
struct Files<'a>(HashMap<&'a str, &'a str>);

impl Inputs for Files<'_> {
    fn read(&self, path: &str) -> Result<Option<File>> {
        let name = path.strip_prefix("rolecast.vendor/").and_then(|rest| rest.split('-').next());
        let text = self.0.get(name.unwrap_or(path));
        Ok(text.map(|text| File { bytes: text.as_bytes().to_vec(), ..File::default() }))
    }

    fn exists(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let below = self.0.keys().filter_map(|path| path.strip_prefix(folder)?.strip_prefix('/'));
        Ok(below.map(str::to_owned).collect())
    }

    fn originals(&self, _: &FolderGlob) -> Result<Originals> {
        let original = |path| Original { path, ignored: None, staged: None };
        Ok(Originals {
            files: self.list("roles")?.into_iter().map(original).collect(),
            ..Originals::default()
        })
    }
}

fn errors(policy: &str, files: &[(&str, &str)]) -> Vec<Diagnostic> {
    let files = Files([("company", COMPANY)].iter().chain(files).copied().collect());
    let mut problems =
        policy::load(Source::file("rolecast.yaml", policy), &files).err().unwrap_or_default().0;
    problems.retain(|problem| problem.severity == Severity::Error);
    problems
}

/// `expected` has `SUBJECT@FILE:LINE` for each error. The line that the last one offers must mend them all.
#[track_caller]
fn check_with(policy: &str, files: &[(&str, &str)], expected: &str) {
    let problems = errors(policy, files);
    let mut found = Vec::new();
    for problem in &problems {
        assert_eq!(problem.code, Code::WidensLayer, "{policy}\n{}", problem.message);
        let at = problem.position().unwrap();
        let file = if at.file.starts_with("rolecast.vendor/") { "fetched" } else { &at.file };
        found.push(format!("{}@{file}:{}", problem.subjects[0], at.line).replace("@rolecast.yaml:", "@"));
    }
    assert_eq!(found.join(" "), expected, "{policy}");
    if let Some(last) = problems.last() {
        let line = last.help.as_ref().unwrap().rsplit('`').nth(1).unwrap();
        let others: Vec<_> = policy.lines().filter(|line| !line.starts_with("allow:")).collect();
        let left = errors(&format!("{}\n{line}\n", others.join("\n")), files);
        assert!(left.is_empty(), "{policy}\n{line}\n{}", left[0].message);
    }
}

#[track_caller]
fn check(keys: &str, expected: &str) {
    check_with(&format!("{EXTENDS}{keys}"), &[], expected);
}

#[test]
fn what_narrows_or_adds_needs_no_word() {
    for keys in [
        "",
        "targets: { append: [opencode, gemini] }",
        "roles: { builder: { access: edit, web: false, turns: 5, instructions: { append: More. } } }",
        "roles: { analyst: { access: read-only, mcp: [], turns: 9, delegate: false } }",
        "roles: { analyst: null, operator: { enabled: false } }",
        "roles: { ours: { description: Ours., instructions: Do., access: write, on_demand: true } }",
        "roles: { reviewer: { hosts: { claude: { extra: { color: blue } } } } }",
        "mcp: { ours: { command: ours }, wiki: { external: null, command: wiki } }",
        "mcp: { db: { hosts: { codex: { enabled: false } } } }",
        "limits: { concurrent: 2 }",
        "routing: { invariants: { seen: { when: { risk: [high, grave] }, never: { review: { append: main } } } } }",
        "hosts: { claude: { settings: { language: de, permissions.deny: { append: [WebSearch] } } } }",
    ] {
        check(keys, "");
    }
}

#[test]
fn each_limit_of_a_role_is_held() {
    check("roles: { reviewer: { access: write } }", "roles.reviewer.access@2");
    check("roles:\n  Reviewer:\n    ACCESS: null", "roles.reviewer.access@4");
    check("roles:\n  reviewer:\n    hosts:\n      codex: { access: run }", "roles.reviewer.access@5");
    check("roles: { reviewer: { delegate: true } }", "roles.reviewer.delegate@2");
    check("roles: { analyst: { web: true } }", "roles.analyst.web@2");
    check("roles: { analyst: { mcp: [db] } }", "roles.analyst.mcp@2");
    check("roles:\n  analyst:\n    mcp:\n      append: [wiki]", "roles.analyst.mcp@5");
    check("roles: { analyst: { skills: inherit } }", "roles.analyst.skills@2");
    check("roles: { analyst: { delegate: { prepend: builder } } }", "roles.analyst.delegate@2");
    check("roles: { analyst: { turns: 11 } }", "roles.analyst.turns@2");
    check("roles: { operator: { only: { append: codex } } }", "roles.operator.only@2");
    check(
        "roles: { operator: { hosts: { claude: { extra: { tools: [Read, Bash] } } } } }",
        "roles.operator.access@2 roles.operator.extra.tools@2",
    );
    check(
        "roles: { reviewer: { hosts: { claude: { extra: { hooks: { Stop: [{ hooks: [{ command: make }] }] } } } } } }",
        "roles.reviewer.extra.hooks@2",
    );
    check("mcp:\n  db:\n    args: []", "mcp.db@4");
    check("mcp: { db: { command: null, args: null, external: true } }", "mcp.db@2");
    check("mcp: { db: { hosts: { codex: { extra: { command: other } } } } }", "mcp.db@2");
}

#[test]
fn it_does_not_matter_which_layer_widens() {
    let wider = "roles: { reviewer: { access: write } }";
    let for_one_host = "roles: { reviewer: { hosts: { claude: { access: write } } } }";
    let found = "roles.reviewer.access@ours.yaml:1";
    check_with("extends: [{ git: /company }, ours.yaml]", &[("ours.yaml", wider)], found);
    check_with("extends: [ours.yaml, { git: /company }]", &[("ours.yaml", for_one_host)], found);
    check_with("extends: [ours.yaml, { git: /company }]", &[("ours.yaml", wider)], "");
    let between = format!("{EXTENDS}{wider}");
    check_with("extends: ours.yaml", &[("ours.yaml", &between)], "roles.reviewer.access@ours.yaml:2");

    let file = [("roles/reviewer.md", "---\naccess: write\n---\nReview.\n")];
    check_with(
        &format!("{EXTENDS}include: [roles/*.md]"),
        &file,
        "roles.reviewer.access@roles/reviewer.md:2",
    );

    let deleted = format!("{EXTENDS}roles: {{ reviewer: null }}");
    let again = "extends: ours.yaml\nroles:\n  reviewer: { description: Ours., instructions: Do. }";
    check_with(again, &[("ours.yaml", &deleted)], "roles.reviewer.access@3");
    check(
        "roles:\n  operator: null\n  ours: { description: Ours., instructions: Do., on_demand: true, only: claude,\n    \
         access: write, mcp: [], web: false, hosts: { claude: { name: operator } } }",
        "roles.ours.access@5 roles.ours.extra.tools@5",
    );
}

#[test]
fn enforcement_is_held() {
    check("enforce: false", "enforce@2");
    check("hosts: { codex: { enforce: false } }", "hosts.codex.enforce@2");
    check_with(
        &format!("{EXTENDS}hosts: {{ claude: {{ settings: {{ permissions: null }} }} }}"),
        &[("company", "extends: contract-loop\ndelegation: { overrides: refuse }")],
        "hosts.claude.settings.permissions@2",
    );
    check("routing: { hold: advise }", "routing.hold@2");
    check("limits: { writers: 2 }", "limits.writers@2");
    check("limits: null", "limits.concurrent@2 limits.writers@2");
    check("delegation: null", "delegation.role_required@2 delegation.overrides@2");
    check(
        "hosts: { claude: { settings: { disableAllHooks: true } } }",
        "hosts.claude.settings.disableAllHooks@2",
    );
    check(
        "hosts: { codex: { settings: { features.hooks: false } } }",
        "hosts.codex.settings.features.hooks@2",
    );
    check(
        "hosts: { claude: { settings: { permissions: { deny: [], defaultMode: acceptEdits } } } }",
        "hosts.claude.settings.permissions.deny@2 hosts.claude.settings.permissions.defaultMode@2",
    );
}

#[test]
fn invariants_are_held() {
    let found = "routing.invariants.reviewed@2";
    check("routing: { invariants: { reviewed: null } }", found);
    check("routing: { invariants: { reviewed: { when: { risk: grave } } } }", found);
    check("routing: { invariants: { reviewed: { expect: { review: { append: skip } } } } }", found);
    check("routing: { invariants: { seen: { never: { review: [main] } } } }", "routing.invariants.seen@2");
    let both = "routing.invariants.reviewed@2 routing.invariants.seen@2";
    check("routing: { invariants: null }", both);
    check(
        "routing: { stages: { review: { prepend: { route: strong, role: skip, when: { risk: grave } } } } }",
        both,
    );
}

#[test]
fn an_entry_allows_one_thing() {
    let keys = "roles:\n  reviewer: { access: write }\n  analyst: { web: true }\n";
    check(&format!("{keys}allow: [{{ widens-layer: roles.reviewer.access }}]"), "roles.analyst.web@4");
    check(&format!("{keys}allow: [widens-layer]"), "");
}

#[test]
fn a_layer_from_git_answers_only_for_itself() {
    let generous = format!("{COMPANY}allow: [widens-layer]");
    let policy = format!("{EXTENDS}limits: {{ writers: 2 }}");
    check_with(&policy, &[("company", &generous)], "limits.writers@2");
    assert!(errors(&policy, &[("company", &generous)])[0].help.as_ref().unwrap().contains("limits.writers"));

    let silent_team = format!("{EXTENDS}limits: {{ writers: 2 }}\n");
    let team = format!("{silent_team}allow: [widens-layer]");
    check_with("extends: { git: /team }", &[("team", &silent_team)], "limits.writers@fetched:2");
    check_with("extends: { git: /team }\nallow: [unknown-model]", &[("team", &team)], "");
    check_with("extends: { git: /team }\nlimits: { writers: 3 }", &[("team", &team)], "limits.writers@2");

    let stranger = "limits: { writers: 2 }\nallow: [widens-layer]";
    let both = "extends: [{ git: /company }, { git: /stranger }]";
    check_with(both, &[("stranger", stranger)], "limits.writers@fetched:1");
}

#[test]
fn a_layer_need_not_be_a_whole_policy() {
    let rules = "roles:\n  implementer: { web: false, instructions: { append: More. }, delegate: [planner] }\n  \
                 implementer_deep: { turns: 50 }\n  planner: { effort: null }\nlimits: { concurrent: null }\nsections: { Ours: Text. }";
    let policy = "extends: [contract-loop, { git: /rules }]\n";
    check_with(policy, &[("rules", rules)], "");
    check_with(
        &format!("{policy}roles: {{ implementer_deep: {{ delegate: true }} }}"),
        &[("rules", rules)],
        "",
    );
    let wider = format!("{policy}roles: {{ implementer: {{ web: true }} }}");
    check_with(&wider, &[("rules", rules)], "roles.implementer.web@2");
    check_with(&format!("{policy}enforce: false"), &[("rules", "language: en")], "");
}

#[test]
fn a_layer_that_extends_a_preset_sets_the_presets_bounds() {
    for (preset, _) in crate::pack::builtin::presets() {
        check_with(EXTENDS, &[("company", &format!("extends: {preset}"))], "");
    }
    let company = [("company", "extends: contract-loop")];
    check_with(
        &format!("{EXTENDS}roles: {{ planner: {{ access: write }} }}"),
        &company,
        "roles.planner.access@2",
    );
}

#[test]
fn a_pack_of_the_projects_own_could_leave_limits_out() {
    let pack = [("own/pack.yaml", "version: 1\nhost: {}\noutputs: []\n")];
    check_with(&format!("{EXTENDS}targets: {{ append: ./own }}"), &pack, "targets.own@2");
}
