//! Thresholds on byte counts.

use std::fmt;
use std::str::FromStr;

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
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let invalid = || ParseError(format!("{text:?} is not a share like 5% or a size like 64kB"));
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

/// Text that is not a valid [`Sort`](crate::Sort) or [`Threshold`]. The message says what would be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(pub(crate) String);

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}
