//! A snapshot of counters, gauges, distributions and timers, as plain data.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::Duration;

use super::{Distribution, Order, PERCENTILES, add, list};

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
    pub(crate) name: String,
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "String::is_empty"))]
    description: String,
    pub(crate) value: StatisticValue,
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
        self.entries[..end].last().filter(|entry| entry.name == name).map(Statistic::value)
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

/// One entry.
pub fn statistic(name: &str, description: &str, value: StatisticValue) -> Statistic {
    Statistic { name: name.to_owned(), description: description.to_owned(), value }
}

impl Statistic {
    /// The full name, whose parts are joined by `/`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it measures. It may be empty.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Its kind and figures.
    pub fn value(&self) -> &StatisticValue {
        &self.value
    }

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
/// In a merge, figures add up unless they say otherwise. Unsigned sums stop at `u64::MAX`, and
/// times at that many nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum StatisticValue {
    /// A count of events.
    #[cfg_attr(feature = "json", serde(with = "u64"))]
    #[non_exhaustive]
    Counter {
        /// The number of hits.
        hits: u64,
    },
    /// A level that goes up and down.
    #[non_exhaustive]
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
    #[cfg_attr(feature = "json", serde(with = "crate::format::timer"))]
    #[non_exhaustive]
    Timer {
        /// The calls that have ended.
        calls: u64,
        /// Wall time, nested timers included.
        wall: Duration,
        /// Wall time without nested timers.
        self_wall: Duration,
        /// CPU time in user mode, nested timers included, or `None` if a platform gave none.
        user: Option<Duration>,
        /// CPU time in the kernel, nested timers included, or `None` if a platform gave none.
        system: Option<Duration>,
    },
    /// Free text from a callback.
    #[cfg_attr(feature = "json", serde(with = "BTreeMap"))]
    #[non_exhaustive]
    Section {
        /// Each text that the callback gave, with the number of merged snapshots that held it.
        texts: BTreeMap<String, u64>,
    },
    /// A group that shows the total of the statistics under its name.
    Sum,
}

/// The value of a counter.
pub fn counter(hits: u64) -> StatisticValue {
    StatisticValue::Counter { hits }
}

/// The value of a section.
pub fn section(texts: BTreeMap<String, u64>) -> StatisticValue {
    StatisticValue::Section { texts }
}

/// The value of a gauge.
pub fn gauge(visits: u64, current: i64, range: Option<(i64, i64)>) -> StatisticValue {
    StatisticValue::Gauge { visits, current, range }
}

/// The value of a timer, from times in nanoseconds. `cpu` is the user's and the system's.
pub fn timer(calls: u64, wall: u64, self_wall: u64, cpu: Option<(u64, u64)>) -> StatisticValue {
    // While a recursive call is open, the calls inside it have self time but no wall time yet.
    let [wall, self_wall] = [wall, self_wall.min(wall)].map(Duration::from_nanos);
    let [user, system] = [cpu.unzip().0, cpu.unzip().1].map(|it| it.map(Duration::from_nanos));
    StatisticValue::Timer { calls, wall, self_wall, user, system }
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

/// Every exact figure that it has, by name, for exports. Sections and sums have none.
pub fn exact_figures(value: &StatisticValue) -> Vec<(&'static str, i128)> {
    match *value {
        StatisticValue::Counter { hits } => vec![("hits", hits.into())],
        StatisticValue::Gauge { visits, current, range } => {
            let range = range.map(|(min, max)| [("min", min.into()), ("max", max.into())]);
            let always = [("visits", visits.into()), ("current", current.into())];
            list(always.into_iter().chain(range.into_iter().flatten()))
        }
        StatisticValue::Distribution(ref values) => {
            let exact = [("count", values.count()), ("sum", values.sum()), ("min", values.min())];
            let spread = PERCENTILES.map(|(name, percent)| (name, values.percentile(percent)));
            list(exact.into_iter().chain(spread).map(|(name, figure)| (name, figure.into())))
        }
        StatisticValue::Timer { calls, wall, self_wall, user, system } => {
            let names = ["wall_nanos", "self_nanos", "user_nanos", "system_nanos"];
            let times = [wall, self_wall].into_iter().chain(user).chain(system);
            let times = names.into_iter().zip(times.map(|time| nanos(time).into()));
            list([("calls", calls.into())].into_iter().chain(times))
        }
        StatisticValue::Section { .. } | StatisticValue::Sum => Vec::new(),
    }
}

impl StatisticValue {
    /// Adds a value of the same kind.
    fn merge(&mut self, other: &Self) {
        let sum = |a: Duration, b: Duration| Duration::from_nanos(nanos(a.saturating_add(b)));
        use StatisticValue::*;
        match (self, other) {
            (Counter { hits }, Counter { hits: more }) => add(hits, *more),
            (Gauge { visits, current, range }, Gauge { visits: v, current: c, range: r }) => {
                add(visits, *v);
                // Saturating would depend on the order, since levels have either sign.
                *current = current.wrapping_add(*c);
                *range = range.iter().chain(r).copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            }
            (Distribution(values), Distribution(more)) => values.merge(more),
            (
                Timer { calls, wall, self_wall, user, system },
                &Timer { calls: c, wall: w, self_wall: own, user: u, system: s },
            ) => {
                add(calls, c);
                (*wall, *self_wall) = (sum(*wall, w), sum(*self_wall, own));
                *user = user.zip(u).map(|(a, b)| sum(a, b));
                *system = system.zip(s).map(|(a, b)| sum(a, b));
            }
            (Section { texts }, Section { texts: more }) => more
                .iter()
                .for_each(|(text, &more)| add(texts.entry(text.clone()).or_default(), more)),
            (this, _) => debug_assert!(*this == Sum && *other == Sum),
        }
    }
}

/// A time in nanoseconds, up to the most that a saved report holds.
pub(crate) fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
