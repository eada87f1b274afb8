//! Past a stated limit comes a refusal that names it. On Linux each runs under a cap on memory.

use crate::support::{Run, SMALL, Sandbox};

#[track_caller]
fn refused(sandbox: &Sandbox, words: &str) {
    let cap = if cfg!(target_os = "linux") { "ulimit -d 1000000;" } else { "" };
    Run::of(sandbox.program("sh").args(["-c", &format!("{cap} rolecast check")])).exits(2).says(words);
}

fn aliases_count_once_expanded() {
    let policy =
        format!("{SMALL}snippets:\n  a: &a {}\n  b: [{}]\n", "x".repeat(100_000), "*a, ".repeat(2000));
    refused(&Sandbox::with_policy(&policy), "limit of 64 MiB");
    let levels: String =
        (1..10).map(|n| format!("  l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9))).collect();
    refused(&Sandbox::with_policy(&format!("{SMALL}snippets:\n  l0: &l0 x\n{levels}")), "limit");
    refused(&Sandbox::with_policy(&"[".repeat(2000)), "limit of 128 levels");
}

fn there_is_a_deepest_nesting() {
    for level in ["[", "{a: ", "[\"]\", ", "- ", "[ # ]\n"] {
        refused(&Sandbox::with_policy(&level.repeat(80_000)), "limit of 128 levels");
    }
    let brackets_in_text = SMALL.replace("Make the smallest change.", &format!("'{}'", "[".repeat(80_000)));
    Sandbox::with_policy(&brackets_in_text).run("explain").exits(0);
    for (file, start) in [(".codex/config.toml", "a = "), (".claude/settings.json", "{\"a\": ")] {
        let sandbox = Sandbox::with_policy(SMALL);
        sandbox.write(file, format!("{start}{}", "[".repeat(80_000)));
        refused(&sandbox, file);
    }
}

fn included_text_counts_each_time_it_is_used() {
    let roles: String = (0..100)
        .map(|n| format!("  r{n}: {{ description: x, instructions: {{ file: big.md }} }}\n"))
        .collect();
    let sandbox = Sandbox::with_policy(&format!("{SMALL}{roles}"));
    sandbox.write("big.md", "x".repeat(1 << 20));
    refused(&sandbox, "limit of 64 MiB");
    std::fs::File::create(sandbox.project.join("big.md")).unwrap().set_len(1 << 32).unwrap();
    refused(&sandbox, "limit of 64 MiB");
}

fn there_is_a_most_of_roles() {
    let roles: String = (0..19_999).map(|n| format!("  r{n}: {{}}\n")).collect();
    refused(&Sandbox::with_policy(&format!("{SMALL}{roles}")), "20001 roles are past the limit of 20000");
}

fn there_is_a_most_of_layers_facts_and_values() {
    let sandbox = Sandbox::with_policy("extends: 0.yaml");
    (0..32).for_each(|n| sandbox.write(&format!("{n}.yaml"), format!("extends: {}.yaml", n + 1)));
    refused(&sandbox, "limit of 32 layers");
    let facts: String =
        (0..257).map(|n| format!("f{n}: {{ values: {:?} }}, ", Vec::from_iter(0..65))).collect();
    sandbox.write("rolecast.yaml", format!("{SMALL}routing: {{ facts: {{ {facts} }} }}"));
    refused(&sandbox, "limit of 256 facts");
    refused(&sandbox, "1 to 64 values");
}

fn a_template_that_grows_or_recurses_without_end_is_stopped() {
    let templates = [
        (
            "{% set n = namespace(s='x') %}{% for _ in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
            "limit on steps",
        ),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion limit"),
    ];
    for (template, words) in templates {
        let sandbox = Sandbox::with_policy(&SMALL.replace("[codex, claude]", "[./p]"));
        sandbox.write(
            "p/pack.yaml",
            "version: 1\noutputs: [{ each: role, path: '{{ role.id }}', template: t.j2 }]",
        );
        sandbox.write("p/t.j2", template);
        refused(&sandbox, words);
    }
}

crate::tests! {
    aliases_count_once_expanded,
    there_is_a_deepest_nesting,
    included_text_counts_each_time_it_is_used,
    there_is_a_most_of_roles,
    there_is_a_most_of_layers_facts_and_values,
    a_template_that_grows_or_recurses_without_end_is_stopped,
}
