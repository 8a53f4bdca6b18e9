//! Allocation limits, and unwinding from a refusal.

#![forbid(unsafe_code)]

#[cfg(feature = "std")]
use std::{boxed::Box, panic, ptr};

use regionscope_segment::is_unwinding;
#[cfg(feature = "std")]
use regionscope_tally::uncounted;

use crate::Region;
use crate::error::{AllocErr, RefusedFor};
use crate::family::{Family, Limit, Node};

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
        self.limit_in(self.membership.family()?).allowed.get()
    }

    /// Bounds the segment bytes that this region and its descendants hold together.
    ///
    /// The limit applies when a segment is taken, so lowering it frees nothing. A region that
    /// starts under it takes whole pages of 4096 bytes. Limits are waived while the thread unwinds, so that destructors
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
        if limit.is_none() && self.allocation_limit().is_none() {
            return;
        }
        let family = self.family();
        if !family.is_constrained.get() {
            family.children().chain([self.family_root()]).for_each(Self::settle_kept_segment);
            family.is_constrained.set(true);
        }
        let own = self.limit_in(family);
        if own.held.get().is_none() {
            own.held.set(Some(self.held()));
            self.membership.node().inspect(|node| node.extend_limit_to_descendants());
        }
        own.allowed.set(limit);
    }

    /// This region's limit. `family` must be its own.
    #[inline]
    pub(crate) fn limit_in<'a>(&'a self, family: &'a Family) -> &'a Limit {
        self.membership.node().map_or(&family.root_limit, |node| &node.limit)
    }

    /// The limits that count this region's segments, nearest first.
    fn limits(&self) -> impl Iterator<Item = &Limit> {
        let nodes = self.membership.node().into_iter().flat_map(Node::lineage_with_limits);
        nodes.map(|node| &node.limit).chain(self.membership.family().map(|f| &f.root_limit))
    }

    /// Whether the family has a provider of its own, or any member has ever had a limit.
    #[inline(always)]
    pub(crate) fn is_constrained(&self) -> bool {
        self.membership.family().is_some_and(|family| family.is_constrained.get())
    }

    /// Counts a change in this region's segment bytes against its limits.
    #[inline(always)]
    pub(crate) fn count_against_limits(&self, change: isize) {
        #[inline(never)]
        fn count(region: &Region, change: isize) {
            for limit in region.limits() {
                limit.held.update(|held| held.map(|held| held.wrapping_add_signed(change)));
            }
        }
        if self.is_constrained() {
            count(self, change);
        }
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
        let family = self.try_family()?;
        let mut memory = family.set_aside.take();
        _ = uncounted(|| memory.try_reserve_exact(2048));
        family.set_aside.set(memory);
        let is_running = &family.is_catching;
        let _restore = scopeguard::guard(is_running.replace(true), |was| is_running.set(was));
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
        if let Some(family) = self.membership.family().filter(|family| family.is_catching.get()) {
            if cfg!(panic = "abort") {
                panic!("{_error}");
            }
            if _error.cause == RefusedFor::OutOfMemory {
                uncounted(|| drop(family.set_aside.take()));
            }
            let family = ptr::from_ref(family).addr();
            panic::resume_unwind(Box::new(Refused { family, error: _error }));
        }
    }

    /// The most segment bytes that the limits let this region take, if that is at least `needed`.
    #[inline]
    pub(crate) fn room(&self, needed: usize, requested: usize) -> Result<usize, AllocErr> {
        let mut room = usize::MAX;
        if !self.is_constrained() {
            return Ok(room);
        }
        for limit in self.limits() {
            if let Some((allowed, held)) = limit.allowed.get().zip(limit.held.get())
                && !is_unwinding()
            {
                room = room.min(allowed.saturating_sub(held));
                if room < needed {
                    return Err(AllocErr { requested, held, cause: RefusedFor::Limit(allowed) });
                }
            }
        }
        Ok(room)
    }
}
