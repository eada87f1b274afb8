//! Reads one log file of any host into a [`Thread`], which says in numbers what an agent did.
//!
//! A [`LogReader`] takes the file's lines, and finds the driver whose [`LogFormat`] recognises them.
//! That format's [`LineReader`] then tells a [`Recorder`] what each line holds. An audit reads
//! gigabytes, so the readers look into a line with [`line`] and parse only what they count.

pub mod fingerprint;
pub mod line;
mod recorder;
pub mod shell;
mod thread;

use std::path::Path;

use serde::de::IgnoredAny;

use self::fingerprint::Fingerprints;
pub use self::recorder::Recorder;
pub use self::thread::{AgentRun, ModelUsage, Thread, ThreadAgent, Tokens, Total};
use super::drivers::DRIVERS;

/// How one host writes its logs.
pub trait LogFormat: Sync {
    /// Whether a line shows that its file is a log of this format. A file's lines are tried in order
    /// until some format recognises one.
    fn recognises(&self, line: &[u8]) -> bool;

    /// A reader for the lines of one file, starting with the one that was recognised.
    fn line_reader(&self) -> Box<dyn LineReader>;

    /// Adds what the files beside a log say of its thread, after the last line.
    fn read_beside(&self, _thread: &mut Thread, _read: &ReadBeside<'_>) {}
}

/// Reads the file that has the log's path, but the given ending in place of its own.
pub type ReadBeside<'a> = dyn Fn(&str) -> Option<Vec<u8>> + 'a;

/// Reads the lines of one log in order.
pub trait LineReader {
    /// The line starts with `{` and ends with `}`, but need not be valid JSON.
    fn read(&mut self, line: &[u8], recorder: &mut Recorder<'_>) -> Result<(), SkipReason>;
}

/// Why a line was left out.
pub enum SkipReason {
    /// It is cut short or damaged.
    Unreadable,
    /// It is a record of a type that the reader has not heard of.
    UnknownType,
}

/// Takes the lines of one file, whichever host wrote it.
pub struct LogReader<'a> {
    recorder: Recorder<'a>,
    recognised: Option<Recognised>,
}

struct Recognised {
    format: &'static dyn LogFormat,
    lines: Box<dyn LineReader>,
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl<'a> LogReader<'a> {
    /// The reader leaves out the prompts and responses in `copied`, whose originals are in other files.
    pub fn new(file: &Path, copied: &'a Fingerprints) -> LogReader<'a> {
        LogReader { recorder: Recorder::new(file, copied), recognised: None }
    }

    pub fn line(&mut self, line: &[u8]) {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return;
        }
        if self.recognised.is_none() {
            self.recognise(line);
        }
        match self.read(line) {
            Ok(()) => {}
            Err(SkipReason::Unreadable) => self.skip_line(),
            Err(SkipReason::UnknownType) => self.recorder.thread.unknown_records += 1,
        }
    }

    /// Counts a line as unreadable.
    pub fn skip_line(&mut self) {
        self.recorder.thread.unreadable_lines += 1;
    }

    /// The folder in which the thread was started. A log gives it in its first few lines.
    pub fn cwd(&self) -> Option<&Path> {
        self.recorder.thread.cwd.as_deref()
    }

    /// The id of the thread's session, which is known as soon as its folder is.
    pub fn session(&self) -> &str {
        &self.recorder.thread.session
    }

    /// The thread, or `None` if the file is no log of any host.
    pub fn finish(mut self, read_beside: &ReadBeside<'_>) -> Option<Thread> {
        let recognised = self.recognised?;
        recognised.format.read_beside(&mut self.recorder.thread, read_beside);
        Some(self.recorder.finish())
    }

    fn recognise(&mut self, line: &[u8]) {
        for driver in &DRIVERS {
            if let Some(format) = driver.logs
                && format.recognises(line)
            {
                self.recorder.thread.driver = driver.name;
                self.recognised = Some(Recognised { format, lines: format.line_reader() });
                return;
            }
        }
    }

    fn read(&mut self, line: &[u8]) -> Result<(), SkipReason> {
        // Most lines are never parsed, so this is the only sign that one of them was cut short.
        if !line.starts_with(b"{") || !line.ends_with(b"}") {
            return Err(SkipReason::Unreadable);
        }
        match &mut self.recognised {
            Some(recognised) => recognised.lines.read(line, &mut self.recorder),
            // A host may open a log with bookkeeping that names no session. That is no damage.
            None => {
                line::parse::<IgnoredAny>(line)?;
                Ok(())
            }
        }
    }
}
