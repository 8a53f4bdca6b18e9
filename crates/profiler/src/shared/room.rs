//! Growing without aborting, so that a profile survives a process that is out of memory.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hashbrown::HashTable;

/// Each method returns `None` if the heap refuses, and remembers that detail was dropped.
#[derive(Default)]
pub(crate) struct Room {
    has_run_out: AtomicBool,
}

impl Room {
    pub(crate) fn has_run_out(&self) -> bool {
        self.has_run_out.load(Relaxed)
    }

    #[inline]
    pub(crate) fn note<T, E>(&self, reservation: Result<T, E>) -> Option<T> {
        reservation.inspect_err(|_| self.has_run_out.store(true, Relaxed)).ok()
    }

    #[inline(always)]
    pub(crate) fn push<T>(&self, list: &mut Vec<T>, item: T) -> Option<()> {
        if list.len() == list.capacity() {
            self.note(list.try_reserve(1))?;
        }
        push_within(list, item).map(drop)
    }

    /// The item at `index`, in a list that is filled up with defaults as far as that.
    #[cold]
    pub(crate) fn grow_to<'a, T: Default>(
        &self,
        list: &'a mut Vec<T>,
        index: usize,
    ) -> Option<&'a mut T> {
        if let missing @ 1.. = (index + 1).saturating_sub(list.len()) {
            self.note(list.try_reserve(missing))?;
            list.resize_with(index + 1, T::default);
        }
        list.get_mut(index)
    }

    /// `hash` must give the hash of any item of the table.
    pub(crate) fn insert<'a, T>(
        &self,
        table: &'a mut HashTable<T>,
        item: T,
        hash: impl Fn(&T) -> u64,
    ) -> Option<&'a mut T> {
        self.note(table.try_reserve(1, &hash))?;
        Some(table.insert_unique(hash(&item), item, hash).into_mut())
    }

    pub(crate) fn copy(&self, text: &str) -> Option<String> {
        let mut copy = String::new();
        self.copy_into(text, &mut copy).map(|()| copy)
    }

    /// Leaves `copy` empty if there is no room.
    #[inline]
    pub(crate) fn copy_into(&self, text: &str, copy: &mut String) -> Option<()> {
        copy.clear();
        self.note(copy.try_reserve(text.len())).map(|()| copy.push_str(text))
    }

    /// The array is never on the stack.
    pub(crate) fn array<T, const N: usize>(&self, item: impl Fn() -> T) -> Option<Box<[T; N]>> {
        let mut list = Vec::new();
        self.note(list.try_reserve_exact(N))?;
        list.resize_with(N, item);
        list.into_boxed_slice().try_into().ok()
    }

    pub(crate) fn boxed<T>(&self, value: T) -> Option<Box<T>> {
        self.probe(size_of::<T>()).map(|()| Box::new(value))
    }

    pub(crate) fn share<T>(&self, value: T) -> Option<Arc<T>> {
        self.probe(size_of::<(usize, usize, T)>()).map(|()| Arc::new(value))
    }

    /// Frees a block of this size just before code needs one that cannot reserve it fallibly, as
    /// `Arc::new` and hdrhistogram cannot.
    pub(crate) fn probe(&self, bytes: usize) -> Option<()> {
        let mut trial = Vec::<u8>::new();
        let reservation = trial.try_reserve_exact(bytes);
        // Without this, the optimiser would remove an allocation that nothing uses.
        drop(black_box(trial));
        self.note(reservation)
    }
}

/// Adds an item if the list need not grow for it. Unlike `Vec::push`, this always builds it in place.
#[inline(always)]
#[expect(unsafe_code, reason = "`Vec::push_within_capacity` is not stable")]
pub(crate) fn push_within<T>(list: &mut Vec<T>, item: T) -> Option<&mut T> {
    let index = list.len();
    list.spare_capacity_mut().first_mut()?.write(item);
    // SAFETY: the first spare place has just been filled.
    unsafe {
        list.set_len(index + 1);
        Some(list.get_unchecked_mut(index))
    }
}
