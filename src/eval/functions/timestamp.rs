//! RFC 3339 timestamps and the calendar behind them.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::fixed_pattern;
use crate::eval::value::{Computed, invalid, unsupported};

/// In one second.
pub(super) const NANOSECONDS: i128 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;

static DATE: LazyLock<Regex> =
    LazyLock::new(|| fixed_pattern(r"^([0-9]{4})-([0-9]{2})-([0-9]{2})T"));
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"([01][0-9]|2[0-3]):([0-5][0-9])";
    fixed_pattern(&format!(
        r"^{clock}:([0-5][0-9])(?:\.([0-9]{{1,9}}))?(?:Z|([-+]){clock})$"
    ))
});

/// A time as the clocks of its own zone show it.
#[derive(Clone, Copy, Default)]
pub(super) struct Timestamp {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    nanosecond: i64,
    /// In minutes ahead of UTC.
    pub offset: i64,
}

impl Timestamp {
    pub fn midnight(year: i64, month: i64, day: i64) -> Option<Self> {
        let exists = (1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day);
        exists.then(|| Self {
            year,
            month,
            day,
            ..Self::default()
        })
    }

    pub fn parse(text: &str) -> Computed<Self> {
        let number = |digits: Option<regex::Match<'_>>| {
            digits.and_then(|d| d.as_str().parse().ok()).unwrap_or(0)
        };
        let malformed = || invalid("the string is not a timestamp");
        let date = DATE.captures(text).ok_or_else(malformed)?;
        let [year, month, day] = [1, 2, 3].map(|group| number(date.get(group)));
        let midnight = Self::midnight(year, month, day).ok_or_else(malformed)?;
        // Terraform's functions differ in the mistakes that they forgive here.
        let time = TIME
            .captures(&text[date[0].len()..])
            .ok_or_else(|| unsupported("this time of day"))?;
        let [hour, minute, second, fraction, zone_hour, zone_minute] =
            [1, 2, 3, 4, 6, 7].map(|group| number(time.get(group)));
        let nanosecond =
            fraction * 10_i64.pow(9 - time.get(4).map_or(0, |digits| digits.len() as u32));
        let sign = if time.get(5).is_some_and(|sign| sign.as_str() == "-") {
            -1
        } else {
            1
        };
        Ok(Self {
            hour,
            minute,
            second,
            nanosecond,
            offset: sign * (zone_hour * 60 + zone_minute),
            ..midnight
        })
    }

    /// Since the start of the year 0.
    fn days(&self) -> i64 {
        let months: i64 = (1..self.month)
            .map(|month| days_in_month(self.year, month))
            .sum();
        days_before(self.year) + months + self.day - 1
    }

    /// Monday is 0.
    pub fn weekday(&self) -> i64 {
        (self.days() + 5) % 7
    }

    fn local_nanoseconds(&self) -> i128 {
        let seconds =
            self.days() * SECONDS_PER_DAY + self.hour * 3600 + self.minute * 60 + self.second;
        i128::from(seconds) * NANOSECONDS + i128::from(self.nanosecond)
    }

    /// A count that orders times across zones.
    pub fn instant(&self) -> i128 {
        self.local_nanoseconds() - i128::from(self.offset) * 60 * NANOSECONDS
    }

    /// `None` if the year would not have four digits.
    pub fn plus(&self, nanoseconds: i128) -> Option<Self> {
        let total = Some(self.local_nanoseconds() + nanoseconds).filter(|total| *total >= 0)?;
        let seconds = i64::try_from(total / NANOSECONDS).ok()?;
        let (days, clock) = (seconds / SECONDS_PER_DAY, seconds % SECONDS_PER_DAY);
        let year = (days / 366..10_000).find(|year| days < days_before(year + 1))?;
        let (mut month, mut day) = (1, days - days_before(year) + 1);
        while day > days_in_month(year, month) {
            day -= days_in_month(year, month);
            month += 1;
        }
        let (hour, minute, second) = (clock / 3600, clock / 60 % 60, clock % 60);
        let nanosecond = (total % NANOSECONDS) as i64;
        Some(Self {
            year,
            month,
            day,
            hour,
            minute,
            second,
            nanosecond,
            offset: self.offset,
        })
    }

    pub fn zone(&self, separator: &str) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            year,
            month,
            day,
            hour,
            minute,
            second,
            ..
        } = self;
        let zone = if self.offset == 0 {
            "Z".to_owned()
        } else {
            self.zone(":")
        };
        write!(
            f,
            "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{zone}"
        )
    }
}

fn days_before(year: i64) -> i64 {
    year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400
}

fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => days_before(year + 1) - days_before(year) - 365 + 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
