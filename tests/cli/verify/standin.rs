//! The stand-in can make the real hosts do each kind of action.

use crate::support::hosts::{Host, Hosts, Script};
use crate::support::{SMALL, Sandbox};

fn check(host: Host) {
    let sandbox = Sandbox::with_policy(SMALL);
    let hosts = Hosts::of(&sandbox);
    sandbox.run("generate").exits(0);
    let builder = Script::new().shell("echo one > a; echo ran").write("b", "two\n").says("STATUS: COMPLETE");
    let main = Script::new()
        .spawn("builder", builder)
        .spawn("nobody", Script::new())
        .spawn("reviewer", Script::new());
    let main = hosts.session(host).play(main).main;
    let started: Vec<_> = main.children.iter().map(|child| child.requests.len()).collect();
    assert_eq!(started, [3, 0, 1]);
    assert!(main.results[1].contains("nobody"), "{:?}", main.results);
    assert!(main.children[0].results[0].contains("ran"));
    assert_eq!([sandbox.read("a"), sandbox.read("b")], ["one\n", "two\n"]);
    assert!(main.requests.last().unwrap().body.to_string().contains("STATUS: COMPLETE"));
}

fn codex() {
    check(Host::Codex);
}

fn codex_with_the_first_protocol() {
    check(Host::CodexV1);
}

fn claude() {
    check(Host::Claude);
}

crate::tests! {
    codex needs Hosts,
    codex_with_the_first_protocol needs Hosts,
    claude needs Hosts,
}
