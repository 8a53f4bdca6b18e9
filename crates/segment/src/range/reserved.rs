//! The range as a provider of segments.

use core::num::NonZeroU32;
use core::ptr::NonNull;
use std::sync::Once;

use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use super::GRAIN;
use super::free::Gaps;
use crate::os::reservation::{self, Reservation};
use crate::process::at_exit;
use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter, asan};

/// All that an offset can reach: 16 GiB.
const RANGE_BYTES: usize = GRAIN << u32::BITS;

/// So many freed bytes stay in memory, so that short-lived regions cause no system call or page fault.
const MOST_WARM: usize = 4 << 20;

/// Where the range starts. It is written only under the lock of [`RANGE`] while no segment is lent,
/// and read only while one is. It is no atomic, so that the optimiser can keep it in a register.
static mut BASE: NonNull<u8> = NonNull::dangling();

static RANGE: Lock<Option<(Reservation, Gaps)>> = Lock::new(None);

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
    static PROVIDER: RangeProvider = RangeProvider(UsageCounter::new());
    &PROVIDER
}

struct RangeProvider(UsageCounter);

// SAFETY: each segment is cut from a gap, and is in none until `release`. The reservation is dropped
// only while no segment is lent.
unsafe impl SegmentProvider for RangeProvider {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        self.acquire_to_fill(size, 0)
    }

    fn acquire_to_fill(&self, size: SegmentSize, filled: usize) -> Result<Segment, Refusal> {
        // The pool's tiny size would leave every later segment misaligned.
        if !size.bytes().is_multiple_of(Segment::ALIGN) {
            return Err(Refusal::OutOfMemory);
        }
        let is_huge = reservation::wants_huge_page(size.bytes(), filled);
        let mut range = RANGE.lock_unless_held().ok_or(Refusal::OutOfMemory)?;
        if range.is_none() {
            *range = reserve();
        }
        let (reservation, gaps) = range.as_mut().ok_or(Refusal::OutOfMemory)?;
        uncounted(|| gaps.make_room()).ok_or(Refusal::OutOfMemory)?;
        let (base, align) =
            (reservation.start.addr().get(), if is_huge { size.bytes() } else { 1 });
        let padding = |offset: usize| (base + offset).wrapping_neg() & (align - 1);
        let Some(offset) = gaps.take(size.bytes(), |offset| offset + padding(offset)) else {
            let held = self.0.usage().current() as usize;
            return Err(Refusal::RangeFull { held, allowed: reservation.len });
        };
        if !reservation.make_usable(offset + size.bytes()) {
            gaps.give_back(offset..offset + size.bytes());
            return Err(Refusal::OutOfMemory);
        }
        if is_huge {
            reservation.advise_huge(offset, size.bytes(), true);
        }
        self.0.add(size);
        // SAFETY: the bytes are in the reservation, usable and no other segment's. Every size and so
        // every offset is a multiple of a segment's alignment.
        let segment = unsafe { Segment::new(reservation.start.add(offset), size) };
        asan::unpoison(segment.start(), size.bytes());
        Ok(segment)
    }

    unsafe fn release(&self, segment: Segment) {
        let mut range = RANGE.lock_unless_held();
        let Some(Some((reservation, gaps))) = range.as_deref_mut() else { return };
        let (start, size) = (segment.start(), segment.size());
        asan::poison(start, size.bytes());
        self.0.sub(size);
        let offset = start.addr().get() - reservation.start.addr().get();
        reservation.advise_huge(offset, size.bytes(), false);
        gaps.give_back(offset..offset + size.bytes());
        if gaps.warm > MOST_WARM {
            // SAFETY: a gap holds nothing, and the lock keeps it from being lent meanwhile.
            gaps.cool(|gap| unsafe { reservation.discard(gap) });
        }
    }

    fn usage(&self) -> ProviderUsage {
        self.0.usage()
    }
}

/// The caller must hold the lock, and have found no range there.
#[cold]
fn reserve() -> Option<(Reservation, Gaps)> {
    /// A plugin that is unloaded must not leave its addresses behind.
    extern "C" fn give_up_if_unused() {
        uncounted(|| drop(RANGE.lock().take_if(|(_, gaps)| gaps.lent == 0)));
    }
    static HOOK: Once = Once::new();

    let reservation = Reservation::up_to(RANGE_BYTES)?;
    let gaps = uncounted(|| Gaps::new(Segment::ALIGN..reservation.len))?;
    // SAFETY: without a range no segment is lent, and the caller holds the lock.
    unsafe { BASE = reservation.start };
    HOOK.call_once(|| at_exit(give_up_if_unused));
    Some((reservation, gaps))
}
