use alloc::{boxed::Box, sync::Arc};
use core::ptr::NonNull;
use core::{fmt, mem};

use crate::{ProviderUsage, Segment, SegmentSize};

/// A source of segments, for `Region::new_in`.
///
/// To share one provider between regions, pass an `Arc` of it or a `&'static` reference.
///
/// ```
/// # use regionscope_segment::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter};
/// use std::{alloc, ptr::NonNull};
///
/// /// Takes zeroed segments from the global allocator.
/// #[derive(Default)]
/// struct Zeroed(UsageCounter);
///
/// // SAFETY: each segment is a heap block of its own, freed only by `release`.
/// unsafe impl SegmentProvider for Zeroed {
///     fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
///         // SAFETY: a segment's size is never zero.
///         let start = unsafe { alloc::alloc_zeroed(size.layout()) };
///         let start = NonNull::new(start).ok_or(Refusal::OutOfMemory)?;
///         self.0.add(size);
///         // SAFETY: the block is new, and has a segment's layout.
///         Ok(unsafe { Segment::new(start, size) })
///     }
///
///     unsafe fn release(&self, segment: Segment) {
///         self.0.sub(segment.size());
///         // SAFETY: `acquire` allocated it with this layout.
///         unsafe { alloc::dealloc(segment.start().as_ptr(), segment.size().layout()) }
///     }
///
///     fn usage(&self) -> ProviderUsage {
///         self.0.usage()
///     }
/// }
/// # let provider = Zeroed::default();
/// # let segment = provider.acquire(SegmentSize::at_least(1).unwrap())?;
/// # unsafe { provider.release(segment) };
/// # assert_eq!((provider.usage().current(), provider.usage().total()), (0, 4096));
/// # Ok::<(), Refusal>(())
/// ```
///
/// # Safety
///
/// - `acquire` must return a segment of exactly the size asked for. It must stay valid until it is
///   released or the provider is dropped, even if the provider is moved.
/// - `release` must not unwind.
/// - No method may use a region that this provider supplies.
pub unsafe trait SegmentProvider: Send + Sync + 'static {
    /// Lends a segment of `size` bytes, or says why not.
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal>;

    /// Takes a segment back.
    ///
    /// # Safety
    ///
    /// `segment` must have come from this provider, and its bytes must not be used again.
    unsafe fn release(&self, segment: Segment);

    /// What the provider holds and has lent out.
    fn usage(&self) -> ProviderUsage;

    /// Like `acquire`, for a caller that has filled so many bytes of segments and expects to fill
    /// this one too. That decides whether it gets huge pages.
    #[doc(hidden)]
    fn acquire_to_fill(&self, size: SegmentSize, _filled: usize) -> Result<Segment, Refusal> {
        self.acquire(size)
    }

    /// A segment that this thread has at hand, of [`SegmentSize::TINY`] doubled so many times. That is
    /// asked last, so that the caller has few values to keep in registers meanwhile.
    ///
    /// # Safety
    ///
    /// The closure must not use the provider, or unwind.
    #[doc(hidden)]
    unsafe fn cached(&self, _doublings: impl FnOnce() -> Option<usize>) -> Option<Segment>
    where
        Self: Sized,
    {
        None
    }

    /// # Safety
    ///
    /// As for `release`, for each segment. The iterator must not use the provider, or unwind.
    #[doc(hidden)]
    #[inline(never)]
    unsafe fn release_all(&self, segments: impl Iterator<Item = Segment>)
    where
        Self: Sized,
    {
        // SAFETY: the caller's promise is passed on.
        segments.for_each(|segment| unsafe { self.release(segment) });
    }

    /// Gives `segment` another size, keeps the bytes that both sizes have, and says whether it did.
    /// Only the difference counts as lent or returned.
    ///
    /// # Safety
    ///
    /// `segment` must have come from this provider, with none of its bytes poisoned. It may move, so
    /// older pointers into it must not be used after a success.
    #[doc(hidden)]
    unsafe fn resize(&self, _segment: &mut Segment, _size: SegmentSize) -> bool {
        false
    }

    /// Sets bytes to zero. A provider that maps its segments need not touch their pages for that.
    ///
    /// # Safety
    ///
    /// The bytes must be the caller's to write, within one segment of this provider.
    #[doc(hidden)]
    unsafe fn zero(&self, start: NonNull<u8>, len: usize) {
        // SAFETY: the caller's promise is passed on.
        unsafe { start.write_bytes(0, len) }
    }
}

/// Does what [`SegmentProvider::resize`] does on any provider, which lends both segments meanwhile.
///
/// # Safety
///
/// As for that method.
pub unsafe fn resize_by_copy(
    provider: &dyn SegmentProvider,
    segment: &mut Segment,
    size: SegmentSize,
) -> bool {
    let Ok(new) = provider.acquire(size) else { return false };
    // SAFETY: the two segments are apart, and the caller is done with the old one.
    unsafe {
        new.start().copy_from_nonoverlapping(segment.start(), segment.size().min(size).bytes());
        provider.release(mem::replace(segment, new));
    }
    true
}

macro_rules! forward_provider {
    ($($pointer:ty),*) => {$(
        // SAFETY: the pointer keeps one provider alive, and every call goes to it.
        unsafe impl<P: SegmentProvider + ?Sized> SegmentProvider for $pointer {
            fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
                P::acquire(self, size)
            }

            unsafe fn release(&self, segment: Segment) {
                // SAFETY: the caller's promise is passed on.
                unsafe { P::release(self, segment) }
            }

            fn usage(&self) -> ProviderUsage {
                P::usage(self)
            }

            fn acquire_to_fill(&self, size: SegmentSize, filled: usize) -> Result<Segment, Refusal> {
                P::acquire_to_fill(self, size, filled)
            }

            unsafe fn resize(&self, segment: &mut Segment, size: SegmentSize) -> bool {
                // SAFETY: the caller's promise is passed on.
                unsafe { P::resize(self, segment, size) }
            }

            unsafe fn zero(&self, start: NonNull<u8>, len: usize) {
                // SAFETY: the caller's promise is passed on.
                unsafe { P::zero(self, start, len) }
            }
        }
    )*};
}

forward_provider!(&'static P, Arc<P>, Box<P>);

/// Why a provider gave no segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The system has no memory of that size.
    OutOfMemory,
    /// The segment would have taken the provider past its budget.
    OverBudget {
        /// The bytes already lent out.
        held: usize,
        /// The budget.
        allowed: usize,
    },
    /// The range of addresses that all compact regions share has no gap of that size.
    RangeFull {
        /// The bytes already lent out.
        held: usize,
        /// The size of the range.
        allowed: usize,
    },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfMemory => f.write_str("out of memory"),
            Self::OverBudget { held, allowed } => {
                write!(f, "over the provider's budget ({held} bytes held, {allowed} allowed)")
            }
            Self::RangeFull { held, allowed } => {
                write!(f, "the range of compact regions is full ({held} of {allowed} bytes held)")
            }
        }
    }
}

impl core::error::Error for Refusal {}
