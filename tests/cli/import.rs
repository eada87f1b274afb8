//! `rolecast import`

mod hosts;
mod round_trip;

use crate::support::{Sandbox, cases};

fn agent(name: &str, keys: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use when: needed.\n{keys}---\n{body}")
}

#[test]
fn scenarios() {
    cases::run("import");
}

#[test]
fn a_bom_and_crlf_give_the_same_policy() {
    let policy = |save: fn(String) -> String| {
        let sandbox = Sandbox::new();
        sandbox.write(".claude/agents/a.md", save(agent("a", "tools: Read\n", "One.\n\nTwo.\n")));
        let toml = "name = 'a'\ndescription = 'b'\ndeveloper_instructions = '''\nOne.\nTwo.\n'''\n";
        sandbox.write(".codex/agents/a.toml", save(toml.to_owned()));
        sandbox.run("import").exits(0).says("1 role from 2 files");
        sandbox.run("check").exits(0);
        sandbox.read("rolecast.yaml")
    };
    assert_eq!(policy(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), policy(|text| text));
}

#[test]
fn every_repair_is_reported_and_every_original_saved() {
    let sandbox = Sandbox::new();
    for number in 0..30 {
        sandbox.write(&format!(".claude/agents/{number}/a.md"), agent(&format!("a{number}"), "", "Text.\n"));
    }
    let originals = sandbox.files(".claude");
    assert_eq!(sandbox.run("import --dry-run").exits(0).stderr.matches("read as plain text").count(), 30);
    let report = sandbox.run("import --format json").exits(0).json();
    assert_eq!(report["diagnostics"].as_array().unwrap().len(), 30);
    assert_eq!(report["roles"].as_object().unwrap().len(), 30);
    assert_eq!(sandbox.files(&format!("{}/.claude", report["saved"].as_str().unwrap())), originals);
}

#[test]
fn long_texts_keep_out_of_a_folder_that_is_taken() {
    let (sandbox, text) = (Sandbox::new(), "A line.\n".repeat(20));
    sandbox.write("roles/a.md", "Mine.\n");
    sandbox.write(".claude/agents/a.md", agent("a", "", &text));
    sandbox.run("import").exits(0);
    assert_eq!([sandbox.read("roles/a.md"), sandbox.read("agent-roles/a.md")], ["Mine.\n", &text]);
}

#[test]
fn a_host_keeps_the_agents_that_it_reads_from_anothers_folder() {
    let sandbox = Sandbox::new();
    for (path, name) in
        [(".claude/agents/a.md", "a"), (".cursor/agents/b.md", "b"), (".github/agents/c.md", "c")]
    {
        sandbox.write(path, agent(name, "", "Text.\n"));
    }
    sandbox.run("import").exits(0).says("3 roles from 3 files");
    assert_eq!([sandbox.files(".cursor/agents").len(), sandbox.files(".github/agents").len()], [1, 1]);
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_link() {
    let sandbox = Sandbox::new();
    let link = |target, path| std::os::unix::fs::symlink(target, sandbox.project.join(path)).unwrap();
    sandbox.write(".claude/agents/own.md", agent("own", "", "Text.\n"));
    sandbox.write("vendor/shared.md", agent("shared", "", "Text.\n"));
    link("../../vendor/shared.md", ".claude/agents/shared.md");
    link(".claude", ".cursor");
    sandbox.run("import").exits(0).says("1 role from 1 file, 3 skipped");
    assert_eq!(sandbox.read("vendor/shared.md"), agent("shared", "", "Text.\n"));
    sandbox.run("check").exits(0);
}
