//! Sums that stop at `u64::MAX`, so that merging gives one result in any order, even on overflow.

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

pub(crate) fn merge_maxima<K: Ord + Clone>(into: &mut BTreeMap<K, u64>, from: &BTreeMap<K, u64>) {
    for (key, &value) in from {
        let most = into.entry(key.clone()).or_default();
        *most = value.max(*most);
    }
}
