use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter};

/// Bounds the segment bytes of many regions together, on any number of threads.
///
/// Segments that the inner provider caches do not count. The budget is waived for a thread that
/// is unwinding, so that its destructors can finish.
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
}

// SAFETY: every segment comes from `inner` and goes back to it unchanged.
unsafe impl<P: SegmentProvider> SegmentProvider for BudgetProvider<P> {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        let allowed = if crate::is_unwinding() { usize::MAX } else { self.allowed };
        let claim = |held: usize| held.checked_add(size.bytes()).filter(|&sum| sum <= allowed);
        // Pairs with `release`, so that the counter never shows more than the budget.
        self.claimed
            .fetch_update(Acquire, Relaxed, claim)
            .map_err(|held| Refusal::OverBudget { held, allowed: self.allowed })?;
        let segment = self.inner.acquire(size);
        match segment {
            Ok(_) => self.counter.add(size),
            Err(_) => _ = self.claimed.fetch_sub(size.bytes(), Relaxed),
        }
        segment
    }

    unsafe fn release(&self, segment: Segment) {
        let size = segment.size();
        // SAFETY: the caller promises that the segment came from `acquire`, and so from `inner`.
        unsafe { self.inner.release(segment) };
        self.counter.sub(size);
        self.claimed.fetch_sub(size.bytes(), Release);
    }

    fn usage(&self) -> ProviderUsage {
        self.counter.usage()
    }
}
