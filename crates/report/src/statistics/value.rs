//! The figures of each kind of statistic, and how they merge.

use std::collections::BTreeMap;

use crate::Distribution;

/// The kind and figures of a [`Statistic`](crate::Statistic).
///
/// In a merge, figures add up unless they say otherwise. Unsigned sums stop at `u64::MAX`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum StatisticValue {
    /// The hits of a counter.
    Counter(u64),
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
    /// Times in nanoseconds, summed over threads.
    #[non_exhaustive]
    Timer {
        /// The calls that have ended.
        calls: u64,
        /// Wall time, nested timers included.
        wall_nanos: u64,
        /// Wall time without nested timers.
        self_nanos: u64,
        /// User and system time, nested timers included, or `None` if a platform gave neither.
        cpu_nanos: Option<(u64, u64)>,
    },
    /// Each text that a callback gave, with the number of merged snapshots that held it.
    Section(BTreeMap<String, u64>),
    /// A group that shows the total of the statistics under its name.
    Sum,
}

impl StatisticValue {
    #[doc(hidden)]
    pub fn gauge(visits: u64, current: i64, range: Option<(i64, i64)>) -> Self {
        Self::Gauge { visits, current, range }
    }

    #[doc(hidden)]
    pub fn timer(
        calls: u64,
        wall_nanos: u64,
        self_nanos: u64,
        cpu_nanos: Option<(u64, u64)>,
    ) -> Self {
        // While a recursive call is open, the calls inside it have self time but no wall time yet.
        Self::Timer { calls, wall_nanos, self_nanos: self_nanos.min(wall_nanos), cpu_nanos }
    }

    /// The kind in one word, as in saved files.
    #[doc(hidden)]
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Counter(_) => "counter",
            Self::Gauge { .. } => "gauge",
            Self::Distribution(_) => "distribution",
            Self::Timer { .. } => "timer",
            Self::Section(_) => "section",
            Self::Sum => "sum",
        }
    }

    /// Every exact figure that it has, by name, for exports. Sections and sums have none.
    #[doc(hidden)]
    pub fn figures(&self) -> Vec<(&'static str, i128)> {
        match *self {
            Self::Counter(hits) => vec![("hits", hits.into())],
            Self::Gauge { visits, current, range } => {
                let range = range.map(|(min, max)| [("min", min.into()), ("max", max.into())]);
                let always = [("visits", visits.into()), ("current", current.into())];
                always.into_iter().chain(range.into_iter().flatten()).collect()
            }
            Self::Distribution(ref values) => vec![
                ("count", values.count().into()),
                ("sum", values.sum().into()),
                ("min", values.min().into()),
                ("p50", values.percentile(50.0).into()),
                ("p90", values.percentile(90.0).into()),
                ("p99", values.percentile(99.0).into()),
                ("max", values.max().into()),
            ],
            Self::Timer { calls, wall_nanos, self_nanos, cpu_nanos } => {
                let cpu = cpu_nanos.map(|cpu| [("user_nanos", cpu.0), ("system_nanos", cpu.1)]);
                let always =
                    [("calls", calls), ("wall_nanos", wall_nanos), ("self_nanos", self_nanos)];
                let all = always.into_iter().chain(cpu.into_iter().flatten());
                all.map(|(name, figure)| (name, figure.into())).collect()
            }
            Self::Section(_) | Self::Sum => Vec::new(),
        }
    }

    /// Adds a value of the same kind.
    pub(super) fn merge(&mut self, other: &Self) {
        let add = |total: &mut u64, more: &u64| *total = total.saturating_add(*more);
        match (self, other) {
            (Self::Counter(hits), Self::Counter(more)) => add(hits, more),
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
                Self::Timer { calls, wall_nanos, self_nanos, cpu_nanos },
                Self::Timer {
                    calls: more_calls,
                    wall_nanos: wall,
                    self_nanos: own,
                    cpu_nanos: cpu,
                },
            ) => {
                add(calls, more_calls);
                add(wall_nanos, wall);
                add(self_nanos, own);
                let both = cpu_nanos.zip(*cpu);
                *cpu_nanos = both.map(|(a, b)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1)));
            }
            (Self::Section(texts), Self::Section(more)) => {
                for (text, times) in more {
                    add(texts.entry(text.clone()).or_default(), times);
                }
            }
            (this, _) => debug_assert!(*this == Self::Sum && *other == Self::Sum),
        }
    }

    /// How a loaded value contradicts itself, if it does. Distributions check themselves.
    #[cfg(feature = "json")]
    pub(super) fn fault(&self) -> Option<&'static str> {
        match self {
            Self::Gauge { range: Some((min, max)), .. } if min > max => {
                Some("has a minimum above its maximum")
            }
            Self::Gauge { visits, current, range: None } if (*visits, *current) != (0, 0) => {
                Some("has changed, but has no range")
            }
            Self::Timer { wall_nanos, self_nanos, .. } if self_nanos > wall_nanos => {
                Some("has more self time than wall time")
            }
            Self::Section(texts) if texts.values().min().is_none_or(|&times| times == 0) => {
                Some("has no text, or one that was never given")
            }
            _ => None,
        }
    }
}
