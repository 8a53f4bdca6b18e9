#![forbid(unsafe_code)]

#[cfg(target_has_atomic = "64")]
use core::sync::atomic::AtomicU64 as AtomicTotal;
#[cfg(not(target_has_atomic = "64"))]
use core::sync::atomic::AtomicUsize as AtomicTotal;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::SegmentSize;

/// A provider's figures, in bytes.
///
/// Current, peak and total are counted where the provider meets its own source, so they include
/// any segments that it keeps for reuse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProviderUsage {
    current: u64,
    peak: u64,
    total: u64,
    unreturned: u64,
}

impl ProviderUsage {
    /// What the provider holds now, lent out or cached.
    pub fn current(&self) -> u64 {
        self.current
    }

    /// The most that it has held at once.
    pub fn peak(&self) -> u64 {
        self.peak
    }

    /// All that it has ever taken from its source.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// What it has lent out and not had back. Once every region is gone, this is what leaked.
    pub fn unreturned(&self) -> u64 {
        self.unreturned
    }

    /// Replaces [`unreturned`](Self::unreturned), for a provider that caches and so has lent out
    /// less than it holds.
    #[must_use]
    pub fn with_unreturned(self, unreturned: u64) -> Self {
        Self { unreturned, ..self }
    }

    /// Adds bytes that were given up, but that the source has not taken back.
    #[cfg(maps)]
    pub(crate) fn with_stranded(self, bytes: u64) -> Self {
        let current = self.current + bytes;
        let peak = self.peak.max(current);
        Self { current, peak, total: self.total.max(peak), ..self }
    }
}

/// Keeps the figures of a [`ProviderUsage`] for a provider, from any thread.
#[derive(Debug, Default)]
pub struct UsageCounter {
    current: AtomicUsize,
    peak: AtomicUsize,
    total: AtomicTotal,
}

impl UsageCounter {
    /// A counter at zero.
    pub const fn new() -> Self {
        Self { current: AtomicUsize::new(0), peak: AtomicUsize::new(0), total: AtomicTotal::new(0) }
    }

    /// Counts a segment taken from the provider's source.
    pub fn add(&self, size: SegmentSize) {
        let before = self.current.fetch_add(size.bytes(), Relaxed);
        self.peak.fetch_max(before.wrapping_add(size.bytes()), Relaxed);
        self.total.fetch_add(size.bytes() as _, Relaxed);
    }

    /// Counts a segment given back to the provider's source.
    pub fn sub(&self, size: SegmentSize) {
        self.current.fetch_sub(size.bytes(), Relaxed);
    }

    #[cfg(feature = "std")]
    pub(crate) fn bytes(&self) -> usize {
        self.current.load(Relaxed)
    }

    /// The figures so far, with all that is held counted as lent out.
    pub fn usage(&self) -> ProviderUsage {
        let current = self.current.load(Relaxed) as u64;
        // Another thread may be halfway through `add`: the figures stay in order regardless.
        let peak = current.max(self.peak.load(Relaxed) as u64);
        let total = peak.max(self.total.load(Relaxed) as _);
        ProviderUsage { current, peak, total, unreturned: current }
    }
}
