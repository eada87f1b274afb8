//! A block in a file of the user's, through the binary. The splicing itself is tested beside its code,
//! in `generator/src/format/splice/`.

use crate::support::{SMALL, Sandbox};

const EXAMPLE: &str = "<!-- rolecast:begin -->\nan example\n<!-- rolecast:end -->\n";

fn an_example_of_the_markers_stays_the_users() {
    let sandbox = Sandbox::with_policy(SMALL);
    let users_text = format!("<example>\n```\n{EXAMPLE}```\n</example>\n");
    sandbox.write("AGENTS.md", &users_text);
    sandbox.run("generate").exits(0);
    assert!(sandbox.read("AGENTS.md").starts_with(&format!("{users_text}\n<!-- rolecast:begin -->\n")));
    sandbox.run("check").exits(0);
}

fn markers_that_may_be_an_example_are_refused_even_with_force() {
    let sandbox = Sandbox::with_policy(SMALL);
    let users_text = format!("Like this:\n```\n{EXAMPLE}");
    sandbox.write("AGENTS.md", &users_text);
    sandbox.run("generate --force").exits(2).says("AGENTS.md:2: a code fence that is never closed");
    assert_eq!(sandbox.read("AGENTS.md"), users_text);
}

crate::tests! {
    an_example_of_the_markers_stays_the_users,
    markers_that_may_be_an_example_are_refused_even_with_force,
}
