//! Any text can be read and checked as a handoff.
#![no_main]

use std::sync::LazyLock;

use rolecast::internals::{NoInputs, Policy, Source, policy};

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| policy::load(Source::file("", "extends: contract-loop"), &NoInputs).unwrap().0);

libfuzzer_sys::fuzz_target!(|text: &str| {
    rolecast::internals::handoff::read(&Source::file("task", text), &POLICY)
        .unwrap()
        .check(&POLICY, &mut Default::default());
});
