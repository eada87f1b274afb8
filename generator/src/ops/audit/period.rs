//! `--since` and `--until`.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::{Serialize, Serializer};

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};

#[derive(Clone, Copy, Default, Serialize)]
pub struct Period {
    pub since: Option<Time>,
    /// The first moment that is left out.
    pub until: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub Timestamp);

impl Period {
    pub fn new(since: Option<&str>, until: Option<&str>, now: Timestamp) -> Result<Period> {
        let bound = |flag: &str, text: Option<&str>, day: fn(Date) -> Option<Date>| {
            let read = |text: &str| {
                moment(text.trim(), day, now).map(Time).ok_or_else(|| {
                    Diagnostic::error(Code::Usage, format!("`{flag} {text}` is not a time")).help(
                        "write a day (2027-01-31), a moment (2027-01-31T09:00+01:00) or an age (12h, 7d)",
                    )
                })
            };
            text.map(read).transpose()
        };
        let since = bound("--since", since, Some)?;
        let until = bound("--until", until, |day| day.tomorrow().ok())?;
        if since.zip(until).is_some_and(|(since, until)| since >= until) {
            return Err(Diagnostic::error(Code::Usage, "`--since` is not before `--until`").into());
        }
        Ok(Period { since, until })
    }

    pub(super) fn has(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| since.0 <= time) && self.until.is_none_or(|until| time < until.0)
    }
}

/// `day` says at the start of which day a bare date takes effect.
fn moment(text: &str, day: fn(Date) -> Option<Date>, now: Timestamp) -> Option<Timestamp> {
    if let Ok(exact) = text.parse() {
        return Some(exact);
    }
    if let Ok(age) = text.parse::<Span>() {
        return Some(now.to_zoned(TimeZone::UTC).checked_sub(age.abs()).ok()?.timestamp());
    }
    let civil: DateTime = text.parse().ok()?;
    let civil = if text.contains(['T', 't', ' ']) { civil } else { day(civil.date())?.into() };
    TimeZone::UTC.to_timestamp(civil).ok()
}

impl Time {
    pub fn date(self) -> Date {
        TimeZone::UTC.to_datetime(self.0).date()
    }

    pub fn minute(self) -> String {
        self.0.strftime("%Y-%m-%d %H:%M").to_string()
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}
