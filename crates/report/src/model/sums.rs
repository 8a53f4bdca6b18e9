//! How figures merge. Sums stop at `u64::MAX`, so that any order gives one result, even on overflow.

use std::collections::BTreeMap;

#[inline]
pub(crate) fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

/// Adds to a figure that may not have been recorded. The sum is known if either part is.
pub(crate) fn add_known(total: &mut Option<u64>, more: Option<u64>) {
    if let Some(more) = more {
        add(total.get_or_insert(0), more);
    }
}

pub(crate) fn sum(figures: impl IntoIterator<Item = u64>) -> u64 {
    figures.into_iter().fold(0, u64::saturating_add)
}

/// Merges each value of `from` into that of the same key, which starts from its default.
pub(crate) fn merge_maps<K: Ord + Clone, V: Default>(
    into: &mut BTreeMap<K, V>,
    from: &BTreeMap<K, V>,
    merge: impl Fn(&mut V, &V),
) {
    from.iter().for_each(|(key, more)| merge(into.entry(key.clone()).or_default(), more));
}

pub(crate) fn merge_maxima<K: Ord + Clone>(into: &mut BTreeMap<K, u64>, from: &BTreeMap<K, u64>) {
    merge_maps(into, from, |most, more| *most = (*most).max(*more));
}

/// The two moments for which a report knows its holders. A run has one peak and one end, so in a
/// merge of its parts, only one of them speaks for each moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Moments {
    pub(crate) peak: bool,
    pub(crate) end: bool,
}

impl Moments {
    pub(crate) fn others(self) -> Self {
        Self { peak: !self.peak, end: !self.end }
    }

    /// Clears the figure of each moment that is not among these.
    pub(crate) fn apply<T: Default>(self, at_peak: &mut T, at_end: &mut T) {
        for (figure, is_kept) in [(at_peak, self.peak), (at_end, self.end)] {
            if !is_kept {
                *figure = T::default();
            }
        }
    }
}
