//! Any text can be read and checked as a handoff.
#![no_main]

use std::sync::LazyLock;

use rolecast::policy::{self, Policy};
use rolecast::source::{NoInputs, Source};

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| policy::load(Source::new("", "extends: contract-loop"), &NoInputs).unwrap().0);

libfuzzer_sys::fuzz_target!(|text: &str| {
    rolecast::handoff::read(&Source::new("task", text), &POLICY)
        .unwrap()
        .check(&POLICY, &mut Default::default());
});
