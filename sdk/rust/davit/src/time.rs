//! Durations as Go writes them, and times as Kubernetes does.

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::decode::scalar;

const SECOND: i64 = 1_000_000_000;
const MICROS: i64 = 1_000_000;

/// A length of time, which may be negative. It is written like `1h30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration {
    /// The length in nanoseconds.
    pub nanos: i64,
}

impl Duration {
    /// Saturates at about 292 years.
    pub const fn from_secs(seconds: i64) -> Duration {
        Duration { nanos: seconds.saturating_mul(SECOND) }
    }

    /// Saturates at about 292 years.
    pub const fn from_millis(milliseconds: i64) -> Duration {
        Duration { nanos: milliseconds.saturating_mul(1_000_000) }
    }

    /// Reads `1h30m`, `1.5s`, `-500ms` or `0`, and also `7d` or `2w`, which the API server takes in a CRD.
    pub fn parse(text: &str) -> Option<Duration> {
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
        let in_number = |c: char| c.is_ascii_digit() || c == '.';
        let mut nanos = 0_i64;
        if rest == "0" {
            return Some(Duration { nanos });
        }
        loop {
            let (number, after) = rest.split_at(rest.find(|c| !in_number(c))?);
            let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
            let unit = match unit {
                "ns" => 1,
                "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
                "ms" => 1_000_000,
                "s" => SECOND,
                "m" => 60 * SECOND,
                "h" => 3600 * SECOND,
                "d" => 24 * 3600 * SECOND,
                "w" => 7 * 24 * 3600 * SECOND,
                _ => return None,
            };
            nanos = nanos.checked_add(sign * scale(number, unit)?)?;
            rest = after;
            if rest.is_empty() {
                return Some(Duration { nanos });
            }
        }
    }

    /// Rounded up, and never negative, as the host takes delays.
    pub(crate) fn millis(self) -> i64 {
        self.nanos.max(0).saturating_add(999_999) / 1_000_000
    }
}

/// `unit` times the decimal `number`, rounded down.
fn scale(number: &str, unit: i64) -> Option<i64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digit = |c: char| c.to_digit(10).map(i64::from);
    let part = fraction.chars().rev().try_fold(0, |part, c| Some((part + digit(c)? * unit) / 10))?;
    let total =
        whole.chars().try_fold(0_i64, |total, c| total.checked_mul(10)?.checked_add(digit(c)? * unit))?;
    total.checked_add(part).filter(|_| whole.len() + fraction.len() > 0)
}

impl From<std::time::Duration> for Duration {
    fn from(duration: std::time::Duration) -> Duration {
        Duration { nanos: duration.as_nanos().try_into().unwrap_or(i64::MAX) }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, second) = (self.nanos.unsigned_abs(), SECOND.unsigned_abs());
        let (hours, minutes, rest) = (size / second / 3600, size / second / 60 % 60, size % (60 * second));
        f.write_str(if self.nanos < 0 { "-" } else { "" })?;
        for (count, unit) in [(hours, "h"), (minutes, "m")] {
            if count > 0 {
                write!(f, "{count}{unit}")?;
            }
        }
        if rest == 0 && size > 0 {
            return Ok(());
        }
        let seconds = format!("{}.{:09}", rest / second, rest % second);
        write!(f, "{}s", seconds.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// A point in time. It is written in RFC 3339, with decimals only if it has any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    /// Microseconds since 1970 began, in UTC.
    pub unix_micros: i64,
}

/// The days from 1970 to the first of `month`, which may be 13.
fn days_before(year: i64, month: i64) -> i64 {
    // Counting from March puts the leap day at the end of a year.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 - 719_468
}

impl Time {
    /// Reads `2030-01-31T23:59:59Z`, also with a fraction or an offset.
    pub fn parse(text: &str) -> Option<Time> {
        let field = |text: &str, at: usize, width: usize, after: &str, most: i64| {
            let digits = text.get(at..at + width).filter(|digits| !digits.contains('.'))?;
            scale(digits, 1).filter(|value| *value <= most && text[at + width..].starts_with(after))
        };
        let (year, month, day) =
            (field(text, 0, 4, "-", 9999)?, field(text, 5, 2, "-", 12)?, field(text, 8, 2, "T", 31)?);
        let clock = field(text, 11, 2, ":", 23)? * 3600
            + field(text, 14, 2, ":", 59)? * 60
            + field(text, 17, 2, "", 59)?;
        let (fraction, zone) = text[19..].split_at(text[19..].find(['Z', '+', '-'])?);
        let micros = if fraction.is_empty() {
            0
        } else {
            scale(fraction, MICROS).filter(|_| fraction.starts_with('.'))?
        };
        let offset = match (zone, zone.len()) {
            ("Z", _) => 0,
            (_, 6) if !zone.starts_with('Z') => {
                (field(zone, 1, 2, ":", 23)? * 3600 + field(zone, 4, 2, "", 59)? * 60)
                    * if zone.starts_with('-') { -1 } else { 1 }
            }
            _ => return None,
        };
        let days = days_before(year, month) + day - 1;
        let exists = month > 0 && day > 0 && days < days_before(year, month + 1);
        exists.then_some(Time { unix_micros: (days * 86_400 + clock - offset) * MICROS + micros })
    }

    /// Without its fraction of a second, as most fields store it.
    pub fn whole_seconds(self) -> Time {
        Time { unix_micros: self.unix_micros.div_euclid(MICROS) * MICROS }
    }

    fn write(self, f: &mut fmt::Formatter<'_>, decimals: bool) -> fmt::Result {
        let seconds = self.unix_micros.div_euclid(MICROS);
        let (days, clock) = (seconds.div_euclid(86_400), seconds.rem_euclid(86_400));
        let mut year = 1971 + (days * 400).div_euclid(146_097);
        while days_before(year, 1) > days {
            year -= 1;
        }
        let month = (1..=12).filter(|month| days_before(year, *month) <= days).count() as i64;
        let day = days - days_before(year, month) + 1;
        write!(
            f,
            "{year:04}-{month:02}-{day:02}T{:02}:{:02}:{:02}",
            clock / 3600,
            clock / 60 % 60,
            clock % 60
        )?;
        if decimals {
            write!(f, ".{:06}", self.unix_micros.rem_euclid(MICROS))?;
        }
        f.write_str("Z")
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, *self != self.whole_seconds())
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    #[allow(clippy::suspicious_arithmetic_impl)] // The division changes the unit.
    fn add(self, duration: Duration) -> Time {
        Time { unix_micros: self.unix_micros.saturating_add(duration.nanos / 1000) }
    }
}

/// Saturates at about 292 years.
impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Time) -> Duration {
        Duration { nanos: self.unix_micros.saturating_sub(earlier.unix_micros).saturating_mul(1000) }
    }
}

/// A time that is always written with six decimals, such as a Lease's `renewTime`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MicroTime(pub Time);

impl fmt::Display for MicroTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write(f, true)
    }
}

macro_rules! as_text {
    ($name:ident, $expected:literal, $parse:expr) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                scalar(deserializer, $expected, |value| value.as_str().and_then($parse))
            }
        }
    };
}

as_text!(Duration, "a duration such as 1h30m", Duration::parse);
as_text!(Time, "an RFC 3339 time", Time::parse);
as_text!(MicroTime, "an RFC 3339 time", |text| Time::parse(text).map(MicroTime));
