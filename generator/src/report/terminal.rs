//! Results to standard output, and everything else to standard error.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

use crate::diagnostic::{Diagnostic, Diagnostics, Result};

pub struct Terminal {
    /// For text that goes to standard output.
    pub paint: Paint,
}

/// Colours text, if the stream takes colour.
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
    pub fn out(&self, text: &str) -> Result<()> {
        // With no colour the text goes out untouched; the stream would strip control characters.
        let written = match self.paint.on {
            true => anstream::stdout().write_all(text.as_bytes()),
            false => io::stdout().write_all(text.as_bytes()),
        };
        Ok(written
            .and_then(|()| io::stdout().flush())
            .map_err(|error| Diagnostic::io("write to", "standard output", &error))?)
    }

    pub fn json(&self, value: &serde_json::Value) -> Result<()> {
        self.out(&format!("{value:#}\n"))
    }

    /// Progress and advice. If that cannot be written, there is nowhere left to say so.
    pub fn status(&self, text: &str) {
        _ = anstream::stderr().write_all(text.as_bytes());
    }

    pub fn diagnostics(&self, diagnostics: &Diagnostics) {
        if !diagnostics.0.is_empty() {
            self.status(&super::diagnostics::human(diagnostics));
        }
    }
}

impl Paint {
    fn with(self, style: Style, text: &str) -> String {
        if self.on { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn bold(self, text: &str) -> String {
        self.with(Style::new().bold(), text)
    }

    pub fn dim(self, text: &str) -> String {
        self.with(Style::new().dimmed(), text)
    }

    pub fn good(self, text: &str) -> String {
        self.with(AnsiColor::Green.on_default(), text)
    }

    pub fn bad(self, text: &str) -> String {
        self.with(AnsiColor::Red.on_default(), text)
    }

    pub fn notable(self, text: &str) -> String {
        self.with(AnsiColor::Yellow.on_default(), text)
    }
}
