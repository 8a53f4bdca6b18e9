//! Work that is put off until its result is read.

use std::mem;
use std::sync::{Mutex, OnceLock, PoisonError};

use regionscope_tally::{Uncounted, uncounted};

/// A value that follows from its neighbours, and so takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cached<T: Default>(OnceLock<Uncounted<T>>);

impl<T: Default> Cached<T> {
    pub(crate) fn get(&self, make: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(|| Uncounted::new(make))
    }
}

impl<T: Default> PartialEq for Cached<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T: Default> Eq for Cached<T> {}

/// A list that many merges add to. Tidying it after each would be quadratic. So merges only append, and
/// it is tidied when it is read or has doubled.
#[derive(Debug, Default)]
pub(crate) struct Merged<T> {
    tidy: OnceLock<Vec<T>>,
    /// The items, while `tidy` is unset.
    untidy: Mutex<Vec<T>>,
    /// How much more weight may be appended before the next tidying.
    room: usize,
}

/// An item of a [`Merged`] list.
pub(crate) trait Tidy: Sized {
    /// Joins the items that belong together, and sorts the list.
    fn tidy(items: Vec<Self>) -> Vec<Self>;

    /// A measure of the work that tidying these items takes.
    fn weight(items: &[Self]) -> usize;
}

impl<T: Tidy> Merged<T> {
    /// Takes items that are tidy already.
    pub(crate) fn new(items: Vec<T>) -> Self {
        Self { room: T::weight(&items), tidy: items.into(), untidy: Mutex::default() }
    }

    /// The items, in any order. The list is then empty.
    pub(crate) fn take(&mut self) -> Vec<T> {
        let untidy = self.untidy.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.tidy.take().unwrap_or_else(|| mem::take(untidy))
    }

    pub(crate) fn append(&mut self, more: Vec<T>) {
        let (mut items, room) = (self.take(), self.room.checked_sub(T::weight(&more)));
        items.extend(more);
        *self = match room {
            Some(room) => Self { tidy: OnceLock::new(), untidy: items.into(), room },
            None => Self::new(T::tidy(items)),
        };
    }

    pub(crate) fn get(&self) -> &[T] {
        let take = || mem::take(&mut *self.untidy.lock().unwrap_or_else(PoisonError::into_inner));
        self.tidy.get_or_init(|| uncounted(|| T::tidy(take())))
    }
}

impl<T: Tidy + Clone> Clone for Merged<T> {
    fn clone(&self) -> Self {
        Self::new(self.get().to_vec())
    }
}

impl<T: Tidy + PartialEq> PartialEq for Merged<T> {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}
