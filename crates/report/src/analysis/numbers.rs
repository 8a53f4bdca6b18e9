//! Figures to and from text.

use std::fmt;
use std::str::FromStr;

use crate::model::Error;

/// Bytes as kB with one decimal and no unit, such as `12.5`.
pub fn kb(bytes: u64) -> String {
    Kb(bytes).to_string()
}

/// The same without the heap, for the line that a scope logs.
#[derive(Debug)]
pub struct Kb(pub u64);

impl fmt::Display for Kb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tenths = (u128::from(self.0) * 10 + 512) / 1024;
        write!(f, "{}.{}", tenths / 10, tenths % 10)
    }
}

pub(crate) fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub(crate) fn millis(nanos: i128) -> String {
    format!("{:.2}", nanos as f64 / 1e6)
}

/// A size with its unit, for a sentence.
pub fn size(bytes: u64) -> String {
    match bytes.max(1).ilog(1024) {
        0 => format!("{bytes} bytes"),
        1 => format!("{} kB", kb(bytes)),
        2 => format!("{} MB", kb(bytes >> 10)),
        _ => format!("{} GB", kb(bytes >> 20)),
    }
}

/// A count with commas between its thousands, for a sentence.
pub(crate) fn count(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", self::count(thousands), count % 1000),
    }
}

/// An exponent to two places, with no negative zero.
pub fn exponent(exponent: f64) -> String {
    format!("{:.2}", (exponent * 100.0).round() / 100.0 + 0.0)
}

/// A size, or a share of some whole.
///
/// It parses from text such as `5%`, `512`, `512B`, `64kB`, `1.5MB` or `2GB`; 1 kB is 1024 bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Threshold {
    /// This many bytes.
    Bytes(u64),
    /// This many hundredths of the whole.
    Percent(f64),
}

impl Threshold {
    /// How `part` compares with this threshold, exactly to a millionth of a percent.
    pub(crate) fn compare(self, part: u64, whole: u64) -> std::cmp::Ordering {
        match self {
            Self::Bytes(bytes) => part.cmp(&bytes),
            Self::Percent(percent) => {
                let limit = u128::from((percent * 1e6).round() as u64) * u128::from(whole);
                (u128::from(part) * 100_000_000).cmp(&limit)
            }
        }
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error(format!("{text:?} is not a share like 5% or a size like 64kB"));
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number: f64 = text[..text.len() - unit.len()].parse().map_err(|_| invalid())?;
        let shift = match unit.trim().to_ascii_lowercase().as_str() {
            "%" => return Ok(Self::Percent(number)),
            "" | "b" => 0,
            "k" | "kb" | "kib" => 10,
            "m" | "mb" | "mib" => 20,
            "g" | "gb" | "gib" => 30,
            _ => return Err(invalid()),
        };
        Ok(Self::Bytes((number * f64::from(1 << shift)) as u64))
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(bytes) if bytes % 1024 == 0 => write!(f, "{} kB", bytes / 1024),
            Self::Bytes(bytes) => write!(f, "{bytes} B"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
