//! A list that many merges add to, in time that is linear in what they add.

use std::ops::Deref;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fmt, mem};

/// An item of a [`Merged`] list.
pub(crate) trait Tidy: Clone {
    /// Joins the items that belong together, and sorts the list.
    fn tidy(items: &mut Vec<Self>);

    /// A measure of the work that tidying these items takes.
    fn weight(items: &[Self]) -> usize {
        items.len()
    }

    /// Runs a tidying that a reader has set off.
    fn on_read<R>(work: impl FnOnce() -> R) -> R {
        regionscope_tally::uncounted(work)
    }
}

/// Tidying after every merge would be quadratic. So merges only append, and the list is tidied
/// when it is read or has doubled.
pub(crate) struct Merged<T> {
    tidy: OnceLock<Vec<T>>,
    /// The items, while `tidy` is unset.
    untidy: Mutex<Vec<T>>,
    /// How much more weight may be appended before the next tidying.
    room: usize,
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
        if more.is_empty() {
            return;
        }
        let (mut items, room) = (self.take(), self.room.checked_sub(T::weight(&more)));
        items.extend(more);
        *self = match room {
            Some(room) => Self { tidy: OnceLock::new(), untidy: items.into(), room },
            None => {
                T::tidy(&mut items);
                Self::new(items)
            }
        };
    }
}

impl<T: Tidy> Deref for Merged<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.tidy.get_or_init(|| {
            let mut items =
                mem::take(&mut *self.untidy.lock().unwrap_or_else(PoisonError::into_inner));
            T::on_read(|| T::tidy(&mut items));
            items
        })
    }
}

impl<T: Tidy> Default for Merged<T> {
    fn default() -> Self {
        Self { tidy: Vec::new().into(), untidy: Mutex::default(), room: 0 }
    }
}

impl<T: Tidy> Clone for Merged<T> {
    fn clone(&self) -> Self {
        Self::new(self.to_vec())
    }
}

impl<T: Tidy + PartialEq> PartialEq for Merged<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Tidy + Eq> Eq for Merged<T> {}

impl<T: Tidy + fmt::Debug> fmt::Debug for Merged<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
