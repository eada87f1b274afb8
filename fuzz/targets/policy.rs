//! Any policy renders, or gives diagnostics that can be shown.
#![no_main]

use rolecast::internals::{NoInputs, Scope, Source, render};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let loaded = rolecast::internals::policy::load(Source::file("rolecast.yaml", text), &NoInputs);
    let said = loaded.and_then(|(policy, warnings)| {
        render::render(&policy, Scope::Project, &render::OnDisk::UNKNOWN).map(|_| warnings)
    });
    rolecast::internals::diagnostics::human(&said.unwrap_or_else(|problems| problems));
});
