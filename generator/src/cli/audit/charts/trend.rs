//! The chart of the first-pass rate over time.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use serde::Serialize;

use super::rounded;
use crate::cli::audit::words;
use crate::ops::audit::{Goal, Share};

#[derive(Serialize)]
pub struct Trend {
    unit: TimeUnit,
    /// The label of the left end.
    first: String,
    /// The label of the right end.
    last: String,
    points: Vec<TrendPoint>,
}

#[derive(Serialize)]
struct TrendPoint {
    x: f64,
    /// This is measured from the top.
    y: f64,
    title: String,
}

/// The time that one point stands for.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum TimeUnit {
    Day,
    Week,
    Month,
}

/// There is no chart if no goal's first pass is known. `goals` must be oldest first.
pub fn trend(goals: &[Goal]) -> Option<Trend> {
    let oldest = goals.iter().find(|goal| goal.first_pass.is_some())?.started.date();
    let latest = goals.iter().rfind(|goal| goal.first_pass.is_some())?.started.date();
    let unit = TimeUnit::for_days(days_between(oldest, latest));

    let mut passes_by_start: BTreeMap<Date, Vec<bool>> = BTreeMap::new();
    for goal in goals {
        if let Some(passed) = goal.first_pass {
            passes_by_start.entry(unit.start_of(goal.started.date())).or_default().push(passed);
        }
    }

    let first = unit.start_of(oldest);
    let last = unit.start_of(latest);
    let mut points = Vec::new();
    for (start, passes) in passes_by_start {
        let share = Share::of(passes);
        // A lone point stands in the middle.
        let part_of_width = if first == last {
            0.5
        } else {
            f64::from(days_between(first, start)) / f64::from(days_between(first, last))
        };
        points.push(TrendPoint {
            x: rounded(100.0 * part_of_width),
            y: rounded(100.0 - 100.0 * share.rate.unwrap_or(0.0)),
            title: format!("{start}: {}", words::share(share)),
        });
    }
    Some(Trend { unit, first: first.to_string(), last: last.to_string(), points })
}

impl TimeUnit {
    /// The unit for a chart that covers so many days. A longer time has longer units, so that the
    /// points stay apart.
    fn for_days(days: i32) -> TimeUnit {
        match days {
            ..=21 => TimeUnit::Day,
            22..=210 => TimeUnit::Week,
            _ => TimeUnit::Month,
        }
    }

    /// The first day of the unit that a day lies in. A week starts on Monday.
    fn start_of(self, day: Date) -> Date {
        match self {
            TimeUnit::Day => day,
            TimeUnit::Week => day.saturating_sub(day.weekday().to_monday_zero_offset().days()),
            TimeUnit::Month => day.first_of_month(),
        }
    }
}

fn days_between(from: Date, to: Date) -> i32 {
    (to - from).get_days()
}
