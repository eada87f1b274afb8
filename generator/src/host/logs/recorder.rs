//! Builds a [`Thread`] from what a host's reader finds in the lines.

use std::path::Path;

use jiff::Timestamp;

use super::fingerprint::Fingerprints;
use super::{AgentRun, ModelUsage, SkipReason, Thread, Tokens, Total, line};

pub struct Recorder<'a> {
    pub thread: Thread,
    /// The prompts and responses whose originals are in other files.
    copied: &'a Fingerprints,
    /// What this file has had so far. A host may write the same record twice.
    seen: Fingerprints,
    /// The time of the record that is being read.
    now: Timestamp,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(file: &Path, copied: &'a Fingerprints) -> Recorder<'a> {
        // The file's name stands in for the ids until the log gives them.
        let stem = line::printable_name(&file.file_stem().unwrap_or_default().to_string_lossy());
        let thread = Thread { file: file.to_owned(), id: stem.clone(), session: stem, ..Thread::default() };
        Recorder { thread, copied, seen: Fingerprints::default(), now: Timestamp::default() }
    }

    /// Sets the time of what follows. A record with no valid time is unreadable.
    pub fn set_time(&mut self, timestamp: Option<&str>) -> Result<(), SkipReason> {
        let Some(Ok(time)) = timestamp.map(str::parse) else {
            return Err(SkipReason::Unreadable);
        };
        self.now = time;
        Ok(())
    }

    /// Notes a fingerprint, and says whether this file has it for the first time.
    pub fn is_new(&mut self, fingerprint: u64) -> bool {
        self.seen.insert(fingerprint)
    }

    /// Notes a prompt or response that a copy of this log would repeat. Says whether it is this file's
    /// to count, which it is unless another file has the original.
    pub fn claim(&mut self, fingerprint: u64) -> bool {
        // The lines of one response follow each other, so this saves most of the memory for repeats.
        if self.thread.fingerprints.last() != Some(&fingerprint) {
            self.thread.fingerprints.push(fingerprint);
        }
        !self.copied.contains(&fingerprint)
    }

    pub fn begin_run(&mut self) {
        let run = AgentRun { start: self.now, end: self.now, reads: Some(Vec::new()), ..AgentRun::default() };
        self.thread.runs.push(run);
    }

    /// The run under way, which now lasts until the current record. A log that has lost its start
    /// still gets a run.
    pub fn current_run(&mut self) -> &mut AgentRun {
        if self.thread.runs.is_empty() {
            self.begin_run();
        }
        let run = self.thread.runs.last_mut().expect("there is a run by now");
        run.end = self.now;
        run
    }

    /// Notes a reply of a model, with its tokens if the log has them.
    pub fn add_reply(&mut self, model: Option<&str>, effort: Option<&str>, tokens: Option<Tokens>) {
        let run = self.current_run();
        for usage in &mut run.usage {
            if usage.model.as_deref() == model && usage.effort.as_deref() == effort && !usage.is_consulted {
                if let Some(tokens) = tokens {
                    *usage.tokens.get_or_insert_default() += tokens;
                }
                return;
            }
        }
        run.usage.push(ModelUsage {
            model: model.map(str::to_owned),
            effort: effort.map(str::to_owned),
            tokens,
            is_consulted: false,
        });
    }

    /// Notes what another model has spent within a reply.
    pub fn add_consultation(&mut self, model: Option<&str>, tokens: Tokens) {
        let model = model.map(str::to_owned);
        let usage = ModelUsage { model, effort: None, tokens: Some(tokens), is_consulted: true };
        self.current_run().usage.push(usage);
    }

    /// Notes what the host has counted for the session so far.
    pub fn add_total(&mut self, by_model: Vec<(String, Tokens)>) {
        // The records that follow a compaction may have been made before it.
        let after = self.now.max(self.thread.compacted.unwrap_or_default());
        self.thread.totals.push(Total { after, by_model });
    }

    /// Notes a compaction whose tokens the log does not show.
    pub fn add_compaction(&mut self) {
        self.thread.compacted = Some(self.now);
    }

    /// Notes that a call to a web tool or an MCP tool went through.
    pub fn add_outside_tool(&mut self, name: &str) {
        let name = line::printable_name(name);
        let tools = &mut self.current_run().outside_tools;
        if !tools.contains(&name) {
            tools.push(name);
        }
    }

    pub(super) fn finish(mut self) -> Thread {
        // A prompt that no model answered, such as a slash command, is not a run.
        if self.thread.is_main() {
            self.thread.runs.retain(|run| !run.usage.is_empty());
        }
        for run in &mut self.thread.runs {
            if run.usage.is_empty() {
                run.usage.push(ModelUsage::default());
            }
            // Names are cleaned once here, and not for each of the replies that repeat them.
            for usage in &mut run.usage {
                usage.model = usage.model.as_deref().map(line::printable_name);
                usage.effort = usage.effort.as_deref().map(line::printable_name);
            }
            run.usage.shrink_to_fit();
        }
        // An audit holds the threads of all logs at once, so none should keep spare room.
        self.thread.runs.shrink_to_fit();
        self.thread.fingerprints.shrink_to_fit();
        self.thread
    }
}
