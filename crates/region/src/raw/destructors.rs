//! The list of values that a region must drop.

use core::cell::Cell;
use core::ptr::NonNull;

/// The values awaiting their destructors, newest first, linked through their blocks.
pub(crate) struct Destructors(Cell<Option<NonNull<Pending>>>);

struct Pending {
    older: Option<NonNull<Pending>>,
    drop_value: unsafe fn(NonNull<Pending>),
}

/// A value with room for its place in the list.
#[repr(C)]
pub(crate) struct WithDestructor<T> {
    link: Pending,
    value: T,
}

impl<T: Send + 'static> WithDestructor<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        /// # Safety
        ///
        /// `link` must start a `WithDestructor<T>` whose value is never used again.
        unsafe fn drop_value<T>(link: NonNull<Pending>) {
            // SAFETY: `repr(C)` puts the link first, and the caller gives up the value.
            unsafe { link.cast::<WithDestructor<T>>().drop_in_place() }
        }
        Self { link: Pending { older: None, drop_value: drop_value::<T> }, value }
    }
}

impl Destructors {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self(Cell::new(None))
    }

    /// Adds an entry, and returns its value.
    ///
    /// # Safety
    ///
    /// `entry` must be valid until [`run`](Self::run), and used only through the result.
    #[inline]
    pub(crate) unsafe fn push<T>(&self, entry: NonNull<WithDestructor<T>>) -> &mut T {
        // SAFETY: the entry is valid, and the reference covers only its value.
        unsafe {
            (*entry.as_ptr()).link.older = self.0.replace(Some(entry.cast()));
            &mut (*entry.as_ptr()).value
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }

    /// Drops every value. If one destructor panics, the rest still run.
    ///
    /// # Safety
    ///
    /// None of the values may be used again.
    pub(crate) unsafe fn run(&self) {
        scopeguard::defer!(if !self.is_empty() {
            // SAFETY: the caller's promise is passed on. A destructor has panicked.
            unsafe { self.run() }
        });
        while let Some(link) = self.0.get() {
            // SAFETY: entries are valid until now, and each leaves the list before it is dropped.
            unsafe {
                let Pending { older, drop_value } = link.read();
                self.0.set(older);
                drop_value(link);
            }
        }
    }
}
