//! The figures of each kind of statistic, and how they merge.

use std::collections::BTreeMap;
use std::time::Duration;

use super::distribution::{Distribution, PERCENTILES};

/// The kind and figures of a [`Statistic`](crate::Statistic).
///
/// In a merge, figures add up unless they say otherwise. Unsigned sums stop at `u64::MAX`, and
/// times at that many nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StatisticValue {
    /// A count of events.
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

/// The value of a timer.
pub fn timer(
    calls: u64,
    wall_nanos: u64,
    self_nanos: u64,
    cpu_nanos: Option<(u64, u64)>,
) -> StatisticValue {
    // While a recursive call is open, the calls inside it have self time but no wall time yet.
    let [wall, self_wall] = [wall_nanos, self_nanos.min(wall_nanos)].map(Duration::from_nanos);
    let (user, system) = cpu_nanos.unzip();
    let [user, system] = [user, system].map(|cpu| cpu.map(Duration::from_nanos));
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
            always.into_iter().chain(range.into_iter().flatten()).collect()
        }
        StatisticValue::Distribution(ref values) => {
            let exact = [("count", values.count()), ("sum", values.sum()), ("min", values.min())];
            let spread = PERCENTILES.map(|(name, percent)| (name, values.percentile(percent)));
            exact.into_iter().chain(spread).map(|(name, figure)| (name, figure.into())).collect()
        }
        StatisticValue::Timer { calls, wall, self_wall, user, system } => {
            let times = [
                ("wall_nanos", Some(wall)),
                ("self_nanos", Some(self_wall)),
                ("user_nanos", user),
                ("system_nanos", system),
            ];
            let times =
                times.into_iter().filter_map(|(name, time)| Some((name, nanos(time?).into())));
            [("calls", calls.into())].into_iter().chain(times).collect()
        }
        StatisticValue::Section { .. } | StatisticValue::Sum => Vec::new(),
    }
}

impl StatisticValue {
    /// Adds a value of the same kind.
    pub(super) fn merge(&mut self, other: &Self) {
        let add = |total: &mut u64, more: &u64| *total = total.saturating_add(*more);
        let sum = |a: Duration, b: Duration| Duration::from_nanos(nanos(a.saturating_add(b)));
        match (self, other) {
            (Self::Counter { hits }, Self::Counter { hits: more }) => add(hits, more),
            (
                Self::Gauge { visits, current, range },
                Self::Gauge { visits: more_visits, current: more, range: other_range },
            ) => {
                add(visits, more_visits);
                // Saturating would depend on the order, since levels have either sign.
                *current = current.wrapping_add(*more);
                let ranges = range.iter().chain(other_range).copied();
                *range = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            }
            (Self::Distribution(values), Self::Distribution(more)) => values.merge(more),
            (
                Self::Timer { calls, wall, self_wall, user, system },
                Self::Timer {
                    calls: more_calls,
                    wall: more_wall,
                    self_wall: more_self,
                    user: more_user,
                    system: more_system,
                },
            ) => {
                add(calls, more_calls);
                *wall = sum(*wall, *more_wall);
                *self_wall = sum(*self_wall, *more_self);
                *user = user.zip(*more_user).map(|(a, b)| sum(a, b));
                *system = system.zip(*more_system).map(|(a, b)| sum(a, b));
            }
            (Self::Section { texts }, Self::Section { texts: more }) => {
                for (text, times) in more {
                    add(texts.entry(text.clone()).or_default(), times);
                }
            }
            (this, _) => debug_assert!(*this == Self::Sum && *other == Self::Sum),
        }
    }

    /// How a loaded value contradicts itself, if it does.
    #[cfg(feature = "json")]
    pub(super) fn fault(&mut self) -> Option<&'static str> {
        match self {
            Self::Distribution(values) => values.check().err(),
            Self::Gauge { range: Some((min, max)), .. } if *min > *max => {
                Some("has a minimum above its maximum")
            }
            Self::Gauge { visits, current, range: None } if (*visits, *current) != (0, 0) => {
                Some("has changed, but has no range")
            }
            Self::Timer { wall, self_wall, .. } if *self_wall > *wall => {
                Some("has more self time than wall time")
            }
            Self::Section { texts } if texts.values().min().is_none_or(|&times| times == 0) => {
                Some("has no text, or one that was never given")
            }
            _ => None,
        }
    }
}

/// A time in nanoseconds, up to the most that a saved report holds.
pub(crate) fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
