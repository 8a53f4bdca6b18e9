//! Allocation limits, and unwinding from a refusal.

#![forbid(unsafe_code)]

#[cfg(feature = "std")]
use std::{boxed::Box, panic, ptr};

use regionscope_memory::is_unwinding;

use crate::Region;
use crate::error::{AllocErr, Cause};

/// The payload that carries a refusal to `catch_limit`.
#[cfg(feature = "std")]
struct Refused {
    /// The address of the family, which cannot change while `catch_limit` borrows a member.
    family: usize,
    error: AllocErr,
}

impl Region {
    /// The limit set by [`set_allocation_limit`](Self::set_allocation_limit).
    pub fn allocation_limit(&self) -> Option<usize> {
        self.membership.allowed.get()
    }

    /// Bounds the segment bytes that this region and its descendants hold together.
    ///
    /// The limit applies when a segment is taken, so lowering it frees nothing. Segments are
    /// multiples of 4096 bytes. Limits are waived while the thread unwinds, so that destructors
    /// can finish.
    ///
    /// ```
    /// # use regionscope_region::Region;
    /// let region = Region::new();
    /// region.set_allocation_limit(Some(64 << 10));
    /// let error = region.try_alloc_slice_fill_copy(100_000, 0u8).unwrap_err();
    /// assert_eq!((error.requested(), error.held(), error.allowed()), (100_000, 0, Some(65_536)));
    /// ```
    pub fn set_allocation_limit(&self, limit: Option<usize>) {
        self.family().is_constrained.update(|was| was || limit.is_some());
        self.membership.allowed.set(limit);
    }

    /// Runs `work`, and abandons it if any region of this family refuses a request.
    ///
    /// The refusal unwinds to here without printing, even from inside a collection's `push`,
    /// `insert` or `try_reserve`. Only a region's own `try_` methods still return their error.
    /// Other panics pass through. As after any panic, data that `work` was changing may be
    /// half-changed. With `panic = "abort"`, a refusal prints its cause and aborts.
    ///
    /// ```
    /// # use regionscope_region::{Region, collections::Vec};
    /// let region = Region::new();
    /// region.set_allocation_limit(Some(1 << 20));
    /// let outcome = region.catch_limit(|| {
    ///     let scratch = region.child("worklist");
    ///     let mut worklist = Vec::new_in(&scratch);
    ///     (0..u64::MAX).for_each(|item| worklist.push(item));
    /// });
    /// assert_eq!(outcome.unwrap_err().allowed(), Some(1 << 20));
    /// ```
    #[cfg(feature = "std")]
    pub fn catch_limit<T>(&self, work: impl FnOnce() -> T) -> Result<T, AllocErr> {
        let family = self.family();
        let _restore = scopeguard::guard(family.catching.replace(true), |was| {
            family.catching.set(was);
        });
        panic::catch_unwind(panic::AssertUnwindSafe(work)).map_err(|payload| {
            match payload.downcast_ref::<Refused>() {
                Some(refused) if refused.family == ptr::from_ref(family).addr() => refused.error,
                _ => panic::resume_unwind(payload),
            }
        })
    }

    /// Unwinds to `catch_limit` if one is running for this family, and panics if this is the region
    /// of a `Bump`. Otherwise it returns.
    pub(crate) fn unwind_if_caught(&self, _error: AllocErr) {
        assert!(!self.membership.panics_when_refused.get(), "out of memory: {_error}");
        #[cfg(feature = "std")]
        if let Some(family) = self.membership.family().filter(|family| family.catching.get()) {
            if cfg!(panic = "abort") {
                panic!("{_error}");
            }
            let family = ptr::from_ref(family).addr();
            panic::resume_unwind(Box::new(Refused { family, error: _error }));
        }
    }

    /// The most segment bytes that the limits let this region take, if that is at least `needed`.
    #[inline]
    pub(crate) fn room(&self, needed: usize, requested: usize) -> Result<usize, AllocErr> {
        let mut room = usize::MAX;
        for membership in self.lineage() {
            if let Some(allowed) = membership.allowed.get().filter(|_| !is_unwinding()) {
                let held = membership.held.get();
                room = room.min(allowed.saturating_sub(held));
                if room < needed {
                    return Err(AllocErr { requested, held, cause: Cause::Limit(allowed) });
                }
            }
        }
        Ok(room)
    }
}
