//! A count of goals out of a sample.

use schemars::JsonSchema;
use serde::Serialize;

/// Some goals out of a sample.
#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub struct Share {
    /// How many goals of the sample it is true of.
    pub count: usize,
    /// How many goals it could have been true of.
    pub sample: usize,
    /// `count` over `sample`, from 0 to 1. It is null if the sample is empty.
    pub rate: Option<f64>,
}

impl Share {
    pub(super) fn new(count: usize, sample: usize) -> Share {
        let rate = if sample == 0 { None } else { Some(count as f64 / sample as f64) };
        Share { count, sample, rate }
    }

    /// The share of the answers that are true.
    pub fn of(answers: impl IntoIterator<Item = bool>) -> Share {
        let mut count = 0;
        let mut sample = 0;
        for answer in answers {
            sample += 1;
            if answer {
                count += 1;
            }
        }
        Share::new(count, sample)
    }
}
