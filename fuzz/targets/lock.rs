//! A lock that parses is written so that it parses to the same.
#![no_main]

use rolecast::internals::{Lock, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Lock::parse(&Source::file("lock", text)) {
        Ok(lock) => assert_eq!(Lock::parse(&Source::file("lock", lock.to_string())).unwrap(), lock),
        Err(problems) => drop(rolecast::internals::diagnostics::human(&problems)),
    }
});
