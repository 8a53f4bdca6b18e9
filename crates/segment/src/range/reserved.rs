//! The range as a provider of segments.

use core::num::NonZeroU32;
use core::ptr::NonNull;
use std::sync::Once;

use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use super::GRAIN;
use crate::os::free_list::FreeList;
use crate::os::reservation::Reservation;
#[cfg(maps)]
use crate::os::{huge, pages::Pages};
use crate::process::at_exit;
use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter, asan};

/// All that an offset can reach: 16 GiB.
const RANGE_BYTES: usize = GRAIN << u32::BITS;

/// So many freed bytes stay in memory, so that short-lived regions cause no system call or page fault.
const MOST_WARM: usize = 4 << 20;

/// Where the range starts. It is written only under the lock of [`RANGE`] while no segment is lent,
/// and read only while one is. It is no atomic, so that the optimiser can keep it in a register.
static mut BASE: NonNull<u8> = NonNull::dangling();

static RANGE: Lock<Option<Range>> = Lock::new(None);

static LENT: UsageCounter = UsageCounter::new();

/// An address in a segment of the range's [`provider`], in 4 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset(NonZeroU32);

impl Offset {
    /// The offset of no block, since the range's first page is never lent.
    pub const NOWHERE: Self = Self(NonZeroU32::MIN);

    /// # Safety
    ///
    /// `pointer` must be a multiple of [`GRAIN`], and before the end of a segment that is lent out.
    #[inline(always)]
    pub unsafe fn of(pointer: NonNull<u8>) -> Self {
        // SAFETY: a segment is lent, so `BASE` is at rest, and the segment is past the first page.
        unsafe {
            let bytes = pointer.offset_from_unsigned(BASE);
            Self(NonZeroU32::new_unchecked((bytes / GRAIN) as u32))
        }
    }

    /// The pointer that this was made from.
    ///
    /// # Safety
    ///
    /// Its segment must still be lent out.
    #[inline(always)]
    pub unsafe fn pointer(self) -> NonNull<u8> {
        // SAFETY: a segment is lent, so `BASE` is as it was when the offset was made.
        unsafe { BASE.add(self.0.get() as usize * GRAIN) }
    }
}

/// The provider that cuts up the range. It reserves that when it is first asked for a segment.
pub fn provider() -> &'static impl SegmentProvider {
    &RangeProvider
}

struct RangeProvider;

// SAFETY: each segment is cut from a free part, and is in none until `release`. The reservation is
// dropped only while no segment is lent.
unsafe impl SegmentProvider for RangeProvider {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        self.acquire_to_fill(size, 0)
    }

    fn acquire_to_fill(&self, size: SegmentSize, _filled: usize) -> Result<Segment, Refusal> {
        // A size below a page would leave every later segment misaligned.
        if !size.bytes().is_multiple_of(Segment::ALIGN) {
            return Err(Refusal::OutOfMemory);
        }
        let mut locked = RANGE.lock_unless_held().ok_or(Refusal::OutOfMemory)?;
        if locked.is_none() {
            *locked = Range::reserve();
        }
        let range = locked.as_mut().ok_or(Refusal::OutOfMemory)?;
        let (held, allowed) = (LENT.bytes(), range.addresses.len);
        #[cfg(maps)]
        if huge::are_worth_it(size, _filled, held)
            && let Some(run) = range.cold.take(huge::TWO_PAGES)
        {
            let page = huge::cut_from(run, |unused| _ = range.cold.insert(unused));
            let page = range.lend(page);
            drop(locked);
            return page.inspect(huge::fill);
        }
        let part = range.take(size).ok_or(Refusal::RangeFull { held, allowed })?;
        range.lend(part)
    }

    unsafe fn release(&self, segment: Segment) {
        let mut range = RANGE.lock_unless_held();
        let Some(Some(range)) = range.as_deref_mut() else { return };
        asan::poison(segment.start(), segment.size().bytes());
        LENT.sub(segment.size());
        #[cfg(maps)]
        if segment.size().bytes() == huge::HUGE_PAGE {
            Pages::of(&segment).advise_huge(false);
        }
        if let Err(unlisted) = range.warm.insert(segment) {
            // SAFETY: the caller is done with it. With no heap for the list, its addresses are lost.
            unsafe { range.addresses.discard(&unlisted) };
        } else if range.warm.bytes() > MOST_WARM {
            range.cool();
        }
    }

    fn usage(&self) -> ProviderUsage {
        LENT.usage()
    }
}

struct Range {
    addresses: Reservation,
    /// The free parts that may be in memory, and those that are not.
    warm: FreeList,
    cold: FreeList,
}

impl Range {
    /// The caller must hold the lock, and have found no range there.
    #[cold]
    fn reserve() -> Option<Self> {
        /// A plugin that is unloaded must not leave its addresses behind.
        fn give_up_if_unused() {
            uncounted(|| drop(RANGE.lock().take_if(|_| LENT.bytes() == 0)));
        }
        static HOOK: Once = Once::new();

        let (addresses, mut cold) = (Reservation::up_to(RANGE_BYTES)?, FreeList::new());
        let size = SegmentSize::at_least(addresses.len - Segment::ALIGN)?;
        // SAFETY: the addresses are ours, and each part is made usable before it is lent. Without a
        // range no segment is lent, and the caller holds the lock.
        unsafe {
            cold.insert(Segment::new(addresses.start.add(Segment::ALIGN), size)).ok()?;
            BASE = addresses.start;
        }
        HOOK.call_once(|| at_exit!(give_up_if_unused));
        Some(Self { addresses, warm: FreeList::new(), cold })
    }

    fn lend(&mut self, part: Segment) -> Result<Segment, Refusal> {
        if !self.addresses.make_usable(&part) {
            _ = self.cold.insert(part);
            return Err(Refusal::OutOfMemory);
        }
        LENT.add(part.size());
        asan::unpoison(part.start(), part.size().bytes());
        Ok(part)
    }

    fn take(&mut self, size: SegmentSize) -> Option<Segment> {
        self.warm.take(size).or_else(|| self.cold.take(size)).or_else(|| {
            // A warm part and its cold neighbour may have room together.
            self.cool();
            self.cold.take(size)
        })
    }

    /// Gives the system the memory of all warm parts.
    fn cool(&mut self) {
        while let Some(part) = self.warm.take_if_at_least(0, 0) {
            // SAFETY: a free part holds nothing, and the lock keeps it from being lent meanwhile.
            unsafe { self.addresses.discard(&part) };
            _ = self.cold.insert(part);
        }
    }
}
