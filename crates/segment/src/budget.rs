use core::ptr::NonNull;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use scopeguard::ScopeGuard;

use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter};

/// Bounds the segment bytes of many regions together, on any number of threads.
///
/// Segments that the inner provider caches do not count. The budget is waived for a thread that
/// is unwinding, so that its destructors can finish.
///
/// ```
/// # use regionscope_segment::{BudgetProvider, Refusal, SegmentProvider, SegmentSize, SystemProvider};
/// let provider = BudgetProvider::new(SystemProvider::new(), 100 * 1024);
/// let size = SegmentSize::at_least(64 * 1024).unwrap();
///
/// let segment = provider.acquire(size)?;
/// let refusal = provider.acquire(size).unwrap_err();
/// assert_eq!(refusal, Refusal::OverBudget { held: 64 * 1024, allowed: 100 * 1024 });
/// // SAFETY: the segment came from this provider, and nothing uses it.
/// unsafe { provider.release(segment) };
/// # Ok::<(), Refusal>(())
/// ```
#[derive(Debug)]
pub struct BudgetProvider<P> {
    inner: P,
    allowed: usize,
    /// Bytes lent out, plus those that a thread is asking `inner` for right now.
    claimed: AtomicUsize,
    counter: UsageCounter,
}

impl<P: SegmentProvider> BudgetProvider<P> {
    /// Lends at most `bytes` of `inner`'s segments at a time.
    pub const fn new(inner: P, bytes: usize) -> Self {
        Self { inner, allowed: bytes, claimed: AtomicUsize::new(0), counter: UsageCounter::new() }
    }

    /// Spends `size` of the budget on `lend`, unless that fails.
    fn spend<T>(
        &self,
        size: SegmentSize,
        lend: impl FnOnce() -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let allowed = if crate::is_unwinding() { usize::MAX } else { self.allowed };
        let claim = |held: usize| held.checked_add(size.bytes()).filter(|&sum| sum <= allowed);
        // Pairs with `refund`, so that the counter never shows more than the budget.
        self.claimed
            .fetch_update(Acquire, Relaxed, claim)
            .map_err(|held| Refusal::OverBudget { held, allowed: self.allowed })?;
        let undo = scopeguard::guard((), |()| _ = self.claimed.fetch_sub(size.bytes(), Relaxed));
        let lent = lend()?;
        ScopeGuard::into_inner(undo);
        self.counter.add(size);
        Ok(lent)
    }

    fn refund(&self, size: SegmentSize) {
        self.counter.sub(size);
        self.claimed.fetch_sub(size.bytes(), Release);
    }
}

// SAFETY: every segment comes from `inner` and goes back to it unchanged.
unsafe impl<P: SegmentProvider> SegmentProvider for BudgetProvider<P> {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        self.spend(size, || self.inner.acquire(size))
    }

    fn acquire_to_fill(&self, size: SegmentSize, filled: usize) -> Result<Segment, Refusal> {
        self.spend(size, || self.inner.acquire_to_fill(size, filled))
    }

    unsafe fn resize(&self, segment: &mut Segment, size: SegmentSize) -> bool {
        let old = segment.size();
        // SAFETY: the caller promises that the segment came from `acquire`, and so from `inner`.
        let mut resize = || match unsafe { self.inner.resize(segment, size) } {
            true => Ok(()),
            false => Err(Refusal::OutOfMemory),
        };
        if let Some(more) = size.beyond(old) {
            return self.spend(more, resize).is_ok();
        }
        let is_resized = resize().is_ok();
        if is_resized && let Some(less) = old.beyond(size) {
            self.refund(less);
        }
        is_resized
    }

    unsafe fn zero(&self, start: NonNull<u8>, len: usize) {
        // SAFETY: the caller promises that the bytes are in a segment of `inner`.
        unsafe { self.inner.zero(start, len) }
    }

    unsafe fn release(&self, segment: Segment) {
        let size = segment.size();
        // SAFETY: the caller promises that the segment came from `acquire`, and so from `inner`.
        unsafe { self.inner.release(segment) };
        self.refund(size);
    }

    fn usage(&self) -> ProviderUsage {
        self.counter.usage()
    }
}
