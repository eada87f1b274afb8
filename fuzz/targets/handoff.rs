//! Any text can be read and checked as a handoff.
#![no_main]

use std::sync::LazyLock;

use rolecast::internals::{NoInputs, Policy, Source, handoff, policy};

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let (policy, _) = policy::load(Source::file("", "extends: contract-loop"), &NoInputs).unwrap();
    policy
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let filled = handoff::read(&Source::file("task", text), &POLICY).unwrap();
    filled.check(&POLICY, &mut Default::default());
});
