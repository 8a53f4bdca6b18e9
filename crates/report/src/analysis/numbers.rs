//! Figures as text.

use std::fmt;
use std::time::Duration;

/// Displays bytes as kB with one decimal and no unit, such as `12.5`.
#[derive(Clone, Copy, Debug)]
pub struct Kb(pub u64);

impl fmt::Display for Kb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tenths = (u128::from(self.0) * 10 + 512) / 1024;
        f.pad(&format!("{}.{}", tenths / 10, tenths % 10))
    }
}

pub(crate) fn kb(bytes: u64) -> String {
    Kb(bytes).to_string()
}

pub(crate) fn signed_kb(bytes: i128) -> String {
    format!("{}{}", if bytes < 0 { "-" } else { "" }, Kb(bytes.unsigned_abs() as u64))
}

pub(crate) fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub(crate) fn millis(time: Duration) -> String {
    format!("{:.2}", time.as_secs_f64() * 1e3)
}

/// A size with its unit, for a sentence.
pub fn size(bytes: u64) -> String {
    match bytes.max(1).ilog(1024) {
        0 => format!("{bytes} bytes"),
        1 => format!("{} kB", Kb(bytes)),
        2 => format!("{} MB", Kb(bytes >> 10)),
        _ => format!("{} GB", Kb(bytes >> 20)),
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
