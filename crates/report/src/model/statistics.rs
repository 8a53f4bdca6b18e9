//! A snapshot of counters, gauges, distributions and timers, as plain data.

use std::cmp::Ordering;

use super::{Distribution, Map, Order, add, list, sum};

/// The statistics of one or more processes at one moment. It displays as a table for each kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// In the order of [`Statistic::compare`], with no two equal by it.
    pub(crate) entries: Vec<Statistic>,
}

/// One entry of [`Statistics`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Statistic {
    /// The full name, whose parts are joined by `/`.
    pub name: String,
    /// What it measures. It may be empty.
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "String::is_empty"))]
    pub description: String,
    /// Its kind and figures.
    pub value: StatisticValue,
}

impl Statistics {
    /// Whether there is no statistic at all.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Every statistic in order of name, each group just before its members.
    pub fn iter(&self) -> impl Iterator<Item = &Statistic> {
        self.entries.iter()
    }

    /// The value of the statistic with this full name.
    ///
    /// Should several kinds share the name, [`iter`](Self::iter) gives them all, and this the last.
    pub fn get(&self, name: &str) -> Option<&StatisticValue> {
        let end = self.entries.partition_point(|entry| compare_names(&entry.name, name).is_le());
        self.entries[..end].last().filter(|entry| entry.name == name).map(|entry| &entry.value)
    }

    /// Adds the figures of `other`, which should come from another process. The result is the same
    /// in whatever order snapshots are merged.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        *self = statistics(self.entries.drain(..).chain(other.iter().cloned()));
    }
}

/// Statistics of the same name and kind become one.
pub fn statistics(entries: impl IntoIterator<Item = Statistic>) -> Statistics {
    let mut entries = list(entries);
    entries.order_by(Statistic::compare);
    entries.dedup_by(|next, kept| {
        let same = kept.compare(next).is_eq();
        if same {
            kept.value.merge(&next.value);
            // Any rule would do that ignores order and prefers some text to none.
            kept.description = kept.description.as_str().max(&next.description).into();
        }
        same
    });
    Statistics { entries }
}

impl Statistic {
    /// By name, and then by kind with sums first, so that a sum comes before all that it adds up.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let rank = |entry: &Self| (entry.value != StatisticValue::Sum, kind(&entry.value));
        compare_names(&self.name, &other.name).then_with(|| rank(self).cmp(&rank(other)))
    }
}

/// Part by part, which keeps a group together: `a-b` does not come between `a` and `a/b`.
fn compare_names(a: &str, b: &str) -> Ordering {
    a.split('/').cmp(b.split('/'))
}

/// The kind and figures of a [`Statistic`](crate::Statistic).
///
/// In a merge, figures add up unless they say otherwise. Unsigned sums stop at `u64::MAX`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum StatisticValue {
    /// A count of events.
    #[cfg_attr(feature = "json", serde(with = "u64"))]
    Counter {
        /// The number of hits.
        hits: u64,
    },
    /// A level that goes up and down.
    Gauge {
        /// The number of visits.
        visits: u64,
        /// The sum of all changes. It wraps on overflow.
        current: i64,
        /// The lowest and highest level that a change left it at in any one process, or `None` if
        /// it never changed.
        range: Option<(i64, i64)>,
    },
    /// The spread of recorded values.
    Distribution(Distribution),
    /// Times, summed over threads.
    Timer {
        /// The calls that have ended.
        calls: u64,
        /// Wall time, nested timers included.
        wall_nanos: u64,
        /// Wall time without nested timers.
        self_nanos: u64,
        /// CPU time in user mode and in the kernel, nested timers included, or `None` if a platform gave none.
        cpu_nanos: Option<(u64, u64)>,
    },
    /// Free text from a callback.
    #[cfg_attr(feature = "json", serde(with = "Map"))]
    Section {
        /// Each text that the callback gave, with the number of merged snapshots that held it. Its `iter` gives those pairs.
        texts: Map<String, u64>,
    },
    /// A group that shows the total of the statistics under its name.
    Sum,
}

/// The kind in one word, as in saved files.
pub fn kind(value: &StatisticValue) -> &'static str {
    match value {
        StatisticValue::Counter { .. } => "counter",
        StatisticValue::Gauge { .. } => "gauge",
        StatisticValue::Distribution(_) => "distribution",
        StatisticValue::Timer { .. } => "timer",
        StatisticValue::Section { .. } => "section",
        StatisticValue::Sum => "sum",
    }
}

impl StatisticValue {
    /// Adds a value of the same kind.
    fn merge(&mut self, other: &Self) {
        use StatisticValue::*;
        match (self, other) {
            (Counter { hits }, Counter { hits: more }) => add(hits, *more),
            (Gauge { visits, current, range }, Gauge { visits: v, current: c, range: r }) => {
                add(visits, *v);
                // Saturating would depend on the order, since levels have either sign.
                *current = current.wrapping_add(*c);
                *range = range.zip(*r).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).or(*range).or(*r);
            }
            (Distribution(values), Distribution(more)) => values.merge(more),
            (
                Timer { calls, wall_nanos, self_nanos, cpu_nanos },
                &Timer { calls: more, wall_nanos: wall, self_nanos: own, cpu_nanos: cpu },
            ) => {
                add(calls, more);
                add(wall_nanos, wall);
                add(self_nanos, own);
                *cpu_nanos = cpu_nanos.zip(cpu).map(|(a, b)| (sum([a.0, b.0]), sum([a.1, b.1])));
            }
            (Section { texts }, Section { texts: more }) => texts.merge(more, |a, b| add(a, *b)),
            (this, _) => debug_assert!(*this == Sum && *other == Sum),
        }
    }
}
