//! The time that an audit covers, as `--since` and `--until` give it.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::base::code::Code;
use crate::base::diagnostic::{Diagnostic, Result};

/// A stretch of time, which may be open at either end.
#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub struct Period {
    /// The first moment that is included.
    pub since: Option<Time>,
    /// The first moment that is left out.
    pub until: Option<Time>,
}

/// A moment in UTC.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(inline, extend("format" = "date-time"))]
pub struct Time(#[schemars(with = "String")] pub Timestamp);

/// One end of a period.
#[derive(Clone, Copy)]
enum Bound {
    Since,
    Until,
}

impl Period {
    /// An age, such as `7d`, is counted back from `now`.
    pub(super) fn new(since: Option<&str>, until: Option<&str>, now: Timestamp) -> Result<Period> {
        let mut period = Period::default();
        if let Some(written) = since {
            period.since = Some(Bound::Since.parse(written, now)?);
        }
        if let Some(written) = until {
            period.until = Some(Bound::Until.parse(written, now)?);
        }
        if let (Some(since), Some(until)) = (period.since, period.until)
            && since >= until
        {
            return Err(Diagnostic::error(Code::Usage, "`--since` is not before `--until`").into());
        }
        Ok(period)
    }

    pub(super) fn contains(&self, time: Timestamp) -> bool {
        let has_begun = self.since.is_none_or(|since| since.0 <= time);
        let has_ended = self.until.is_some_and(|until| until.0 <= time);
        has_begun && !has_ended
    }
}

impl Bound {
    fn parse(self, written: &str, now: Timestamp) -> Result<Time> {
        if let Some(moment) = self.moment(written.trim(), now) {
            return Ok(Time(moment));
        }
        let flag = match self {
            Bound::Since => "--since",
            Bound::Until => "--until",
        };
        let problem = Diagnostic::error(Code::Usage, format!("`{flag} {written}` is not a time"));
        let help = "write a day (2027-01-31), a moment (2027-01-31T09:00+01:00) or an age (12h, 7d)";
        Err(problem.help(help).into())
    }

    fn moment(self, written: &str, now: Timestamp) -> Option<Timestamp> {
        if let Ok(moment) = written.parse::<Timestamp>() {
            return Some(moment);
        }
        if let Ok(age) = written.parse::<Span>() {
            let then = now.to_zoned(TimeZone::UTC).checked_sub(age.abs()).ok()?;
            return Some(then.timestamp());
        }
        // This also reads a bare day, as its midnight.
        let mut in_utc: DateTime = written.parse().ok()?;
        let is_bare_day = !written.contains(['T', 't', ' ']);
        if is_bare_day && matches!(self, Bound::Until) {
            // The day itself is included, so the period ends as the next one begins.
            in_utc = in_utc.tomorrow().ok()?;
        }
        TimeZone::UTC.to_timestamp(in_utc).ok()
    }
}

impl Time {
    pub fn date(self) -> Date {
        TimeZone::UTC.to_datetime(self.0).date()
    }

    /// Writes it as `2027-01-31 09:00`.
    pub fn to_the_minute(self) -> String {
        self.0.strftime("%Y-%m-%d %H:%M").to_string()
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}
