//! Any lines can be read as a log and reported on.
#![no_main]

use std::path::Path;

use rolecast::internals::{audit::Reader, audit::Report};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let copied = Default::default();
    let mut reader = Reader::new(Path::new("session/subagents/agent-a.jsonl"), &copied);
    bytes.split(|&byte| byte == b'\n').for_each(|line| reader.line(line));
    let threads = Vec::from_iter(reader.finish(|_| Some(bytes.to_vec())));
    serde_json::to_string(&Report::new(&threads, Default::default(), None, Default::default())).unwrap();
});
