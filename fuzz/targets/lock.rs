//! A lock that parses is written so that it parses to the same.
#![no_main]

use rolecast::lock::Lock;
use rolecast::source::Source;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Lock::parse(&Source::new("lock", text)) {
        Ok(lock) => assert_eq!(Lock::parse(&Source::new("lock", lock.to_string())).unwrap(), lock),
        Err(problems) => drop(rolecast::report::diagnostics::human(&problems)),
    }
});
