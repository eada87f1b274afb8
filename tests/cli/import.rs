//! Tests of `rolecast import` that a transcript cannot express.

mod hosts;
mod round_trip;

use crate::support::Sandbox;

/// An agent file whose description is not valid YAML, and so draws a warning.
fn agent(name: &str, keys: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use when: needed.\n{keys}---\n{body}")
}

/// The policy for one agent on two hosts, whose files are saved as `save` says.
fn policy_from_files_saved_by(save: fn(&str) -> String) -> String {
    let sandbox = Sandbox::new();
    let markdown = agent("a", "tools: Read\n", "One.\n\nTwo.\n");
    let toml = "name = 'a'\ndescription = 'b'\ndeveloper_instructions = '''\nOne.\nTwo.\n'''\n";
    sandbox.write(".claude/agents/a.md", save(&markdown));
    sandbox.write(".codex/agents/a.toml", save(toml));
    sandbox.run("import").exits(0).says("1 role from 2 files");
    sandbox.run("check").exits(0);
    sandbox.read("rolecast.yaml") + &sandbox.read("roles/a.md")
}

fn with_bom_and_crlf(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn a_bom_and_crlf_give_the_same_policy() {
    assert_eq!(policy_from_files_saved_by(with_bom_and_crlf), policy_from_files_saved_by(str::to_owned));
}

fn every_repair_is_reported_and_every_original_saved() {
    let sandbox = Sandbox::new();
    for number in 0..30 {
        sandbox.write(&format!(".claude/agents/{number}/a.md"), agent(&format!("a{number}"), "", "Text.\n"));
    }
    let originals = sandbox.files(".claude");

    let dry_run = sandbox.run("import --dry-run").exits(0);
    assert_eq!(dry_run.stderr.matches("read as Claude Code reads it").count(), 30);

    let report = sandbox.run("import --format json").exits(0).json();
    assert_eq!(report["diagnostics"].as_array().unwrap().len(), 30);
    assert_eq!(report["roles"].as_object().unwrap().len(), 30);
    let saved = report["saved"].as_str().unwrap();
    assert_eq!(sandbox.files(&format!("{saved}/.claude")), originals);
}

fn roles_keep_out_of_a_folder_that_is_taken() {
    let sandbox = Sandbox::new();
    let text = "A line.\n".repeat(20);
    sandbox.write("roles/a.md", "Mine.\n");
    sandbox.write(".claude/agents/a.md", agent("a", "", &text));
    sandbox.run("import").exits(0);
    assert_eq!(sandbox.read("roles/a.md"), "Mine.\n");
    assert!(sandbox.read("agent-roles/a.md").ends_with(&text));
}

fn a_large_collection_gives_a_short_policy() {
    let sandbox = Sandbox::new();
    for number in 0..150 {
        let keys = format!("model: {}\n", ["haiku", "sonnet", "opus"][number % 3]);
        let name = format!("a{number}");
        sandbox
            .write(&format!(".claude/agents/group{}/{name}.md", number % 10), agent(&name, &keys, "Text.\n"));
    }
    sandbox.run("import").exits(0).says("150 roles");
    assert!(sandbox.read("rolecast.yaml").lines().count() < 40);
    assert_eq!(sandbox.files("roles/group3").len(), 15);
    sandbox.run("check --strict").exits(0);
}

fn an_edit_keeps_the_bom_and_the_line_endings_of_its_source() {
    let policy = with_bom_and_crlf("version: 1\ntargets: [claude]\ninclude: [roles/*.md]\n");
    let sandbox = Sandbox::with_policy(&policy);
    let role = |description, text| {
        with_bom_and_crlf(&format!("---\ndescription: {description} # why\n---\n\n{text}"))
    };
    sandbox.write("roles/a.md", role("Old one.", "One.\n"));
    sandbox.run("generate").exits(0);
    let edited = sandbox.read(".claude/agents/a.md").replace("Old one.", "New one.") + "Two.\n";
    sandbox.write(".claude/agents/a.md", with_bom_and_crlf(&edited));
    sandbox.run("import --add").exits(0);
    assert_eq!(sandbox.read("roles/a.md"), role("New one.", "One.\nTwo.\n"));
    assert_eq!(sandbox.read("rolecast.yaml"), policy);
    sandbox.run("check").exits(0);
}

fn a_host_keeps_the_agents_that_it_reads_from_anothers_folder() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/agents/a.md", agent("a", "", "Text.\n"));
    sandbox.write(".cursor/agents/b.md", agent("b", "", "Text.\n"));
    sandbox.write(".github/agents/c.md", agent("c", "", "Text.\n"));
    sandbox.run("import").exits(0).says("3 roles from 3 files");
    assert_eq!(sandbox.files(".cursor/agents").len(), 1);
    assert_eq!(sandbox.files(".github/agents").len(), 1);
}

#[cfg(unix)]
fn nothing_is_written_through_a_link() {
    let sandbox = Sandbox::new();
    let link = |target, path| std::os::unix::fs::symlink(target, sandbox.project.join(path)).unwrap();
    sandbox.write(".claude/agents/own.md", agent("own", "", "Text.\n"));
    sandbox.write("vendor/shared.md", agent("shared", "", "Text.\n"));
    link("../../vendor/shared.md", ".claude/agents/shared.md");
    link(".claude", ".cursor");
    sandbox.run("import").exits(0).says("2 roles from 2 files, 2 skipped");
    assert!(!sandbox.project.join(".claude/agents/shared.md").is_symlink());
    sandbox.replace("roles/shared.md", "Text.", "Other.");
    sandbox.run("generate").exits(0);
    assert_eq!(sandbox.read("vendor/shared.md"), agent("shared", "", "Text.\n"));
}

/// With so many files, the links and the files behind them are replaced on several threads.
#[cfg(unix)]
fn links_to_another_hosts_agents_become_files() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.project.join(".github/agents")).unwrap();
    for number in 0..40 {
        let text = format!("---\nname: a{number}\ndescription: d\nuser-invocable: false\n---\nText.\n");
        sandbox.write(&format!(".claude/agents/a{number}.md"), text);
        let link = sandbox.project.join(format!(".github/agents/a{number}.md"));
        std::os::unix::fs::symlink(format!("../../.claude/agents/a{number}.md"), link).unwrap();
    }
    sandbox.run("import").exits(0).says("40 roles from 80 files");
    assert!(sandbox.read(".github/agents/a7.md").contains("user-invocable: false"));
    sandbox.run("check").exits(0);
}

#[cfg(unix)]
fn a_file_in_a_shared_folder_keeps_each_hosts_keys() {
    let sandbox = Sandbox::new();
    let text = "---\nname: both\ndescription: d\nreadonly: true\n---\nText.\n";
    sandbox.write(".claude/agents/both.md", text);
    sandbox.write(".claude/agents/plain.md", agent("plain", "", "Text.\n"));
    std::os::unix::fs::symlink(".claude", sandbox.project.join(".cursor")).unwrap();
    sandbox.run("import").exits(0).says("Cursor reads it too, by a link, and would lose its `readonly`");
    assert_eq!(sandbox.read(".claude/agents/both.md"), text);
}

crate::tests! {
    modules: [hosts, round_trip],
    a_bom_and_crlf_give_the_same_policy,
    every_repair_is_reported_and_every_original_saved,
    roles_keep_out_of_a_folder_that_is_taken,
    a_large_collection_gives_a_short_policy,
    an_edit_keeps_the_bom_and_the_line_endings_of_its_source,
    a_host_keeps_the_agents_that_it_reads_from_anothers_folder,
    #[cfg(unix)] nothing_is_written_through_a_link,
    #[cfg(unix)] links_to_another_hosts_agents_become_files,
    #[cfg(unix)] a_file_in_a_shared_folder_keeps_each_hosts_keys,
}
