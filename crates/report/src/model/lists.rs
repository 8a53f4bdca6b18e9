//! Collecting, summing, searching and sorting, in little code.
//!
//! The standard sort is compiled anew for each type and comparison. Forty copies were a third of this
//! crate's build time, which every user pays. So this sorts indices, and `clippy.toml` forbids the rest.

use std::cmp::Ordering;

/// `collect` compiles several specialised functions for each iterator, which were a tenth of the build time.
/// If this were inlined, it would be optimised a second time in its caller.
#[inline(never)]
pub(crate) fn list<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    for item in items {
        list.push(item);
    }
    list
}

/// The standard binary search, over indices.
#[inline(never)]
pub(crate) fn search(len: usize, compare: &dyn Fn(usize) -> Ordering) -> Result<usize, usize> {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low.midpoint(high);
        match compare(middle) {
            Ordering::Less => low = middle + 1,
            Ordering::Equal => return Ok(middle),
            Ordering::Greater => high = middle,
        }
    }
    Err(low)
}

pub(crate) fn sum(figures: impl IntoIterator<Item = u64>) -> u64 {
    figures.into_iter().fold(0, u64::saturating_add)
}

/// Stable sorts, named after the standard ones.
pub(crate) trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// Works out each item's key once.
    fn order_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);

    fn largest_first(&mut self, amount: impl Fn(&T) -> u64);
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        apply(&sorting_swaps(self.len(), &|a, b| compare(&self[a], &self[b])), self);
    }

    fn order_by_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys = list(self.iter().map(key));
        apply(&sorting_swaps(keys.len(), &|a, b| keys[a].cmp(&keys[b])), self);
    }

    fn largest_first(&mut self, amount: impl Fn(&T) -> u64) {
        apply(&swaps_for_largest_first(self.len(), &|at| amount(&self[at])), self);
    }
}

#[inline(never)]
fn apply<T>(swaps: &[usize], items: &mut [T]) {
    for (place, &other) in swaps.iter().enumerate() {
        items.swap(place, other);
    }
}

fn swaps_for_largest_first(len: usize, amount: &dyn Fn(usize) -> u64) -> Vec<usize> {
    let amounts = list((0..len).map(amount));
    sorting_swaps(len, &|a, b| amounts[b].cmp(&amounts[a]))
}

/// For each place in turn, the place to swap it with.
#[inline(never)]
#[expect(clippy::disallowed_methods, reason = "this is the one copy")]
fn sorting_swaps(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices = list(0..len);
    indices.sort_by(|&a, &b| compare(a, b));
    for place in 0..len {
        // An item that was at an earlier place has since been swapped away from there.
        while indices[place] < place {
            indices[place] = indices[indices[place]];
        }
    }
    indices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "the standard sort is the model")]
    fn the_order_is_that_of_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..100 {
            let mut expected = Vec::from_iter((0..len).map(|place| (random.u8(..10), place)));
            let [mut by_key, mut compared, mut by_size] = [(); 3].map(|()| expected.clone());
            expected.sort_by_key(|item| item.0);
            by_key.order_by_key(|item| item.0);
            compared.order_by(|a, b| a.0.cmp(&b.0));
            by_size.largest_first(|item| u64::from(10 - item.0));
            assert_eq!([&by_key, &compared, &by_size], [&expected; 3]);
        }
    }
}
