//! Any policy renders, or gives diagnostics that can be shown.
#![no_main]

use rolecast::render::{self, Scope};
use rolecast::source::{NoInputs, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let loaded = rolecast::policy::load(Source::new("rolecast.yaml", text), &NoInputs);
    let said =
        loaded.and_then(|(policy, warnings)| render::render(&policy, Scope::Project).map(|_| warnings));
    rolecast::report::diagnostics::human(&said.unwrap_or_else(|problems| problems));
});
