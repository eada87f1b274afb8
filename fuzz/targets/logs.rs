//! Any lines can be read as a log and reported on.
#![no_main]

use std::path::Path;

use rolecast::internals::audit::{LogReader, Report};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let nothing_copied = Default::default();
    let mut reader = LogReader::new(Path::new("session/subagents/agent-a.jsonl"), &nothing_copied);
    for line in bytes.split(|&byte| byte == b'\n') {
        reader.line(line);
    }
    // The same bytes serve as the file beside the log.
    let thread = reader.finish(&|_| Some(bytes.to_vec()));
    let report = Report::new(
        thread.as_slice(),
        &[],
        Default::default(),
        None,
        &Default::default(),
        &Default::default(),
        Default::default(),
    );
    serde_json::to_string(&report).unwrap();
});
