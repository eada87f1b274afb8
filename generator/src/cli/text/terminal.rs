//! Results to standard output, and everything else to standard error.
//!
//! Reports hold the users' own text, in which an escape sequence must not act. So a report never has
//! real colour codes: [`Paint`] leaves marks, and the terminal first makes every control character
//! visible and then turns the marks into colours.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Reset, Style};
use serde::Serialize;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::format::quote;

// Unicode keeps these code points for a program's internal use.
const BOLD: char = '\u{fdd0}';
const DIM: char = '\u{fdd1}';
const GOOD: char = '\u{fdd2}';
const BAD: char = '\u{fdd3}';
const NOTABLE: char = '\u{fdd4}';
const END: char = '\u{fdd5}';

pub struct Terminal {
    /// For text that goes to standard output.
    pub paint: Paint,
}

/// Marks text for colouring, if the stream takes colour.
#[derive(Clone, Copy, Default)]
pub struct Paint {
    on: bool,
}

impl Default for Terminal {
    fn default() -> Terminal {
        Terminal { paint: Paint { on: AutoStream::choice(&io::stdout()) != ColorChoice::Never } }
    }
}

impl Terminal {
    /// Prints a report for people.
    pub fn out(&self, text: &str) -> Result<()> {
        let text = quote::visible(text);
        if self.paint.on {
            return finish(anstream::stdout().write_all(coloured(&text).as_bytes()));
        }
        self.data(&text)
    }

    /// Prints text for another program, which needs every character as it is.
    pub fn data(&self, text: &str) -> Result<()> {
        finish(io::stdout().write_all(text.as_bytes()))
    }

    pub fn json(&self, report: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string_pretty(report)
            .map_err(|error| Diagnostic::io("write", "the report as JSON", &error.into()))?;
        // The escapes for control characters are the same as JSON's.
        self.data(&quote::visible(&format!("{json}\n")))
    }

    /// Prints progress and advice.
    pub fn status(&self, text: &str) {
        to_standard_error(&quote::visible(text));
    }

    pub fn diagnostics(&self, diagnostics: &Diagnostics) {
        if !diagnostics.0.is_empty() {
            to_standard_error(&super::diagnostics::human(diagnostics));
        }
    }
}

fn finish(written: io::Result<()>) -> Result<()> {
    match written.and_then(|()| io::stdout().flush()) {
        // A reader such as `head` has seen enough. The command still finishes, with its own exit code.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(Diagnostic::io("write to", "standard output", &error).into()),
        Ok(()) => Ok(()),
    }
}

fn to_standard_error(text: &str) {
    // If this cannot be written, there is nowhere left to say so.
    _ = anstream::stderr().write_all(text.as_bytes());
}

fn coloured(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            BOLD => out += &Style::new().bold().to_string(),
            DIM => out += &Style::new().dimmed().to_string(),
            GOOD => out += &AnsiColor::Green.on_default().to_string(),
            BAD => out += &AnsiColor::Red.on_default().to_string(),
            NOTABLE => out += &AnsiColor::Yellow.on_default().to_string(),
            END => out += &Reset.to_string(),
            c => out.push(c),
        }
    }
    out
}

/// The columns that a text takes once it is printed.
pub fn width(text: &str) -> usize {
    let printed = quote::visible(text).replace(|c| (BOLD..=END).contains(&c), "");
    unicode_width::UnicodeWidthStr::width(printed.as_str())
}

impl Paint {
    fn with(self, mark: char, text: &str) -> String {
        if self.on { format!("{mark}{text}{END}") } else { text.to_owned() }
    }

    pub fn bold(self, text: &str) -> String {
        self.with(BOLD, text)
    }

    pub fn dim(self, text: &str) -> String {
        self.with(DIM, text)
    }

    pub fn good(self, text: &str) -> String {
        self.with(GOOD, text)
    }

    pub fn bad(self, text: &str) -> String {
        self.with(BAD, text)
    }

    pub fn notable(self, text: &str) -> String {
        self.with(NOTABLE, text)
    }
}
