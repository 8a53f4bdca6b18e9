//! A snapshot of counters, gauges, distributions and timers, as plain data.

use std::cmp::Ordering;

use super::merged::{Merged, Tidy};
use super::order::Order;
use super::statistic_value::{StatisticValue, kind};

/// The statistics of one or more processes at one moment. It displays as a table for each kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// In the order of [`Statistic::compare`], with no two equal by it.
    entries: Merged<Statistic>,
}

/// One entry of [`Statistics`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statistic {
    pub(crate) name: String,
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
    pub fn merge(&mut self, other: &Self) {
        self.entries.append(other.entries.to_vec());
    }

    /// Refuses a list that no program could have saved.
    #[cfg(feature = "json")]
    pub(crate) fn checked(mut entries: Vec<Statistic>) -> Result<Self, String> {
        entries.order_by(Statistic::compare);
        let repeated = entries.windows(2).position(|pair| pair[0].compare(&pair[1]).is_eq());
        for (at, entry) in entries.iter_mut().enumerate() {
            let twice = (repeated == Some(at)).then_some("is listed twice");
            if let Some(fault) = twice.or_else(|| entry.value.fault()) {
                let (kind, name) = (kind(&entry.value), super::name::Escaped(&entry.name));
                return Err(format!("the {kind} {name} {fault}"));
            }
        }
        Ok(Self { entries: Merged::new(entries) })
    }
}

/// Statistics of the same name and kind become one.
pub fn statistics(entries: impl IntoIterator<Item = Statistic>) -> Statistics {
    let mut entries = Vec::from_iter(entries);
    Statistic::tidy(&mut entries);
    Statistics { entries: Merged::new(entries) }
}

impl Tidy for Statistic {
    /// Statistics are the user's memory, so work on them is counted.
    fn on_read<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    fn tidy(entries: &mut Vec<Self>) {
        entries.order_by(Statistic::compare);
        entries.dedup_by(|next, kept| {
            let same = kept.compare(next).is_eq();
            if same {
                kept.value.merge(&next.value);
                // Any rule would do that ignores order and prefers some text to none.
                if next.description > kept.description {
                    kept.description = std::mem::take(&mut next.description);
                }
            }
            same
        });
    }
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
    fn compare(&self, other: &Self) -> Ordering {
        let rank = |entry: &Self| (entry.value != StatisticValue::Sum, kind(&entry.value));
        compare_names(&self.name, &other.name).then_with(|| rank(self).cmp(&rank(other)))
    }
}

/// Part by part, which keeps a group together: `a-b` does not come between `a` and `a/b`.
fn compare_names(a: &str, b: &str) -> Ordering {
    a.split('/').cmp(b.split('/'))
}
