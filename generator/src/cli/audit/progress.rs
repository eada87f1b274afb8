//! The progress bar for the reading of the logs.

use std::sync::Once;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::ops::audit::FileRead;

/// A reading that is over sooner than this shows no bar.
const DELAY: Duration = Duration::from_millis(500);

/// The bar goes to standard error, and only if that is a terminal.
pub struct ReadingBar {
    bar: ProgressBar,
    started: Instant,
    shown: Once,
}

impl ReadingBar {
    pub fn new() -> ReadingBar {
        let template = "reading logs {wide_bar} {bytes}/{total_bytes}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        ReadingBar {
            bar: ProgressBar::hidden().with_style(style),
            started: Instant::now(),
            shown: Once::new(),
        }
    }

    pub fn advance(&self, file: FileRead) {
        if self.started.elapsed() > DELAY {
            self.shown.call_once(|| {
                self.bar.set_length(file.total_bytes);
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            });
        }
        self.bar.inc(file.bytes);
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
