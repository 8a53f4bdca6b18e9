//! Distributions of values, and their recorder.

use super::{Order, sum};

/// The percentiles that outputs show, by name.
pub const PERCENTILES: [(&str, f64); 4] =
    [("p50", 50.0), ("p90", 90.0), ("p99", 99.0), ("max", 100.0)];

/// How a series of values was spread.
///
/// Count, sum, minimum and maximum are exact (count and sum stop at `u64::MAX`). Percentiles are
/// exact below 256 and at most 1% too high above. Every figure of an empty distribution is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Distribution {
    pub(crate) count: u64,
    pub(crate) sum: u64,
    pub(crate) min: u64,
    pub(crate) max: u64,
    /// The highest value and the count of each bucket that is not empty, in rising order.
    pub(crate) buckets: Vec<(u64, u64)>,
}

impl Distribution {
    /// The number of values.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The sum of the values.
    pub fn sum(&self) -> u64 {
        self.sum
    }

    /// The smallest value.
    pub fn min(&self) -> u64 {
        self.min
    }

    /// The largest value.
    pub fn max(&self) -> u64 {
        self.max
    }

    /// The average value.
    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64
    }

    /// The least value that `percent` of the values do not exceed: `50.0` gives the median.
    pub fn percentile(&self, percent: f64) -> u64 {
        // In whole millionths of a percent, so that 99.9% of 1,000 values is the 999th.
        let millionths = (percent.clamp(0.0, 100.0) * 1e6).round() as u128;
        let rank = (millionths * u128::from(self.count)).div_ceil(100_000_000);
        if rank <= 1 {
            return self.min;
        }
        let mut seen = 0;
        let reached = self.buckets().find(|&(_, count)| {
            seen += u128::from(count);
            seen >= rank
        });
        reached.map_or(self.max, |(value, _)| value)
    }

    /// The highest value and the count of each bucket that is not empty, in rising order.
    pub fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        self.buckets.iter().map(|&(value, count)| (value.min(self.max), count))
    }

    /// The values at the [`PERCENTILES`].
    #[doc(hidden)]
    pub fn percentiles(&self) -> [u64; 4] {
        PERCENTILES.map(|(_, percent)| self.percentile(percent))
    }

    /// Adds the values of `other`.
    pub(crate) fn merge(&mut self, other: &Self) {
        if other.count == 0 {
            return;
        }
        self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
        self.max = self.max.max(other.max);
        self.count = self.count.saturating_add(other.count);
        self.sum = self.sum.saturating_add(other.sum);
        self.buckets.extend(&other.buckets);
        self.join_buckets();
    }

    /// Refuses a saved distribution that does not agree with itself.
    #[cfg(feature = "json")]
    pub(crate) fn check(&mut self) -> Result<(), &'static str> {
        // Format 1 could save the last bucket with an edge that is one too low.
        if self.buckets.iter().any(|bucket| bucket.0 == u64::MAX - 1) {
            self.join_buckets();
        }
        let Self { count, sum, min, max, ref buckets } = *self;
        if super::sum(buckets.iter().map(|bucket| bucket.1)) != count {
            return Err("has a distribution whose buckets do not add up to its count");
        }
        if !buckets.is_sorted_by(|a, b| a.0 < b.0) || buckets.iter().any(|bucket| bucket.1 == 0) {
            return Err("has a distribution whose buckets are out of order or empty");
        }
        let holds = |top: u64, value: u64| top.checked_sub(value).is_some_and(|d| d <= value / 100);
        let ends_agree = match (buckets.first(), buckets.last()) {
            (Some(first), Some(last)) => min <= max && holds(first.0, min) && holds(last.0, max),
            _ => max == 0 && min == 0,
        };
        if !ends_agree || !(min.saturating_mul(count)..=max.saturating_mul(count)).contains(&sum) {
            return Err("has a distribution whose sum, min and max do not fit its buckets");
        }
        Ok(())
    }

    fn join_buckets(&mut self) {
        // The histogram ends its last bucket at `u64::MAX - 1`, though `u64::MAX` is in it.
        self.buckets.iter_mut().filter(|b| b.0 == u64::MAX - 1).for_each(|b| b.0 = u64::MAX);
        if !self.buckets.is_sorted_by_key(|bucket| bucket.0) {
            self.buckets.order_by(Ord::cmp);
        }
        self.buckets.dedup_by(|next, kept| {
            kept.1 = kept.1.saturating_add(if next.0 == kept.0 { next.1 } else { 0 });
            next.0 == kept.0
        });
    }
}

/// Collects a [`Distribution`]. It owns no heap until it has seen two distinct values.
#[derive(Clone, Debug, Default)]
pub struct Recorder {
    /// The latest value, and how many times in a row it came.
    latest: u64,
    run: u64,
    /// Everything before that run.
    earlier: Option<Box<Histogram>>,
    heap_bytes: usize,
    /// These are exact, and of all values.
    sum: u64,
    min: u64,
    max: u64,
}

#[cfg(feature = "figures")]
type Histogram = hdrhistogram::Histogram<u64>;
#[cfg(not(feature = "figures"))]
type Histogram = ();

impl Recorder {
    /// A recorder with no values.
    pub const fn new() -> Self {
        Self { latest: 0, run: 0, earlier: None, heap_bytes: 0, sum: 0, min: 0, max: 0 }
    }

    /// Adds a value.
    #[inline]
    pub fn record(&mut self, value: u64) {
        self.record_if_room(value, 1, |_| true);
    }

    /// Adds a value so many `times`, unless that needs some bytes of the heap and `has_room` says no to them.
    #[inline(always)]
    pub fn record_if_room(
        &mut self,
        value: u64,
        times: u64,
        has_room: impl Fn(usize) -> bool,
    ) -> bool {
        if self.run == 0 {
            (self.latest, self.min, self.max) = (value, value, value);
        }
        #[cfg(feature = "figures")]
        if value != self.latest && !self.start_run(value, &has_room) {
            return false;
        }
        self.run += times;
        self.sum = self.sum.saturating_add(value.saturating_mul(times));
        true
    }

    #[cfg(feature = "figures")]
    fn start_run(&mut self, next: u64, has_room: &dyn Fn(usize) -> bool) -> bool {
        if self.earlier.as_ref().is_none_or(|earlier| self.latest > earlier.high()) {
            // Growing well past the value makes it rare. Each bit takes 1 kB, and a buffer may double.
            let (most, copies) =
                (self.latest.saturating_mul(16), 1 + usize::from(self.earlier.is_some()));
            if !has_room(((most | 0xff).ilog2() as usize - 5) * 1024 * copies) {
                return false;
            }
            let earlier = self.earlier.get_or_insert_with(|| Box::new(histogram()));
            earlier.record_n(most, 0).expect("the histogram grows to fit any value");
            self.heap_bytes = size_of::<Histogram>() + 8 * earlier.distinct_values();
        }
        self.earlier
            .iter_mut()
            .for_each(|it| it.record_n(self.latest, self.run).expect("it has room"));
        (self.latest, self.run) = (next, 0);
        (self.min, self.max) = (self.min.min(next), self.max.max(next));
        true
    }

    /// The bytes that it has on the heap.
    pub fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    /// The values so far.
    pub fn snapshot(&self) -> Distribution {
        let mut buckets = Vec::<(u64, u64)>::new();
        #[cfg(feature = "figures")]
        {
            for bucket in self.earlier.iter().flat_map(|histogram| histogram.iter_recorded()) {
                buckets.push((bucket.value_iterated_to(), bucket.count_at_value()));
            }
            let latest = histogram().highest_equivalent(self.latest);
            buckets.insert(buckets.partition_point(|bucket| bucket.0 < latest), (latest, self.run));
        }
        buckets.retain(|bucket| bucket.1 > 0);
        let count = sum(buckets.iter().map(|bucket| bucket.1));
        let mut all = Distribution { count, sum: self.sum, min: self.min, max: self.max, buckets };
        all.join_buckets();
        all
    }
}

#[cfg(feature = "figures")]
fn histogram() -> Histogram {
    Histogram::new(2).expect("two digits is a valid precision")
}
