//! A saved distribution, which is checked as it is read.

use serde::{Deserialize, Deserializer, Serialize, de::Error};

#[derive(Serialize, Deserialize)]
#[serde(remote = "crate::Distribution")]
struct Unchecked {
    count: u64,
    sum: u64,
    min: u64,
    max: u64,
    buckets: Vec<(u64, u64)>,
}

/// A distribution, which is refused unless it agrees with itself.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct SavedDistribution(
    #[serde(serialize_with = "Unchecked::serialize", deserialize_with = "checked")]
    pub(super)  crate::Distribution,
);

fn checked<'de, D: Deserializer<'de>>(json: D) -> Result<crate::Distribution, D::Error> {
    let mut saved = Unchecked::deserialize(json)?;
    // Version 1 could save the last bucket with an edge that is one too low.
    if saved.buckets.iter().any(|bucket| bucket.0 == u64::MAX - 1) {
        saved.join_buckets();
    }
    check(&saved).map_err(Error::custom)?;
    Ok(saved)
}

fn check(saved: &crate::Distribution) -> Result<(), &'static str> {
    let crate::Distribution { count, sum, min, max, ref buckets } = *saved;
    if crate::model::arithmetic::sum(buckets.iter().map(|bucket| bucket.1)) != count {
        return Err("a distribution's buckets do not add up to its count");
    }
    if !buckets.is_sorted_by(|a, b| a.0 < b.0) || buckets.iter().any(|bucket| bucket.1 == 0) {
        return Err("a distribution's buckets are out of order or empty");
    }
    let holds = |top: u64, value: u64| top.checked_sub(value).is_some_and(|d| d <= value / 100);
    let ends_agree = match (buckets.first(), buckets.last()) {
        (Some(first), Some(last)) => min <= max && holds(first.0, min) && holds(last.0, max),
        _ => max == 0 && min == 0,
    };
    if !ends_agree || !(min.saturating_mul(count)..=max.saturating_mul(count)).contains(&sum) {
        return Err("a distribution's sum, min and max do not fit its buckets");
    }
    Ok(())
}
