use core::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bumpalo::Bump;
use regionscope_segment::{
    ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter, asan,
};
use regionscope_tally::uncounted;

/// Cuts segments from a [`bumpalo::Bump`], and reuses those that are released.
///
/// Nothing goes back to the system until the provider and its last region are gone; then
/// everything does, even a forgotten child's segments. That suits one provider per compilation.
///
/// Its figures count the cuts, which are up to a quarter larger than asked for so that they can be
/// reused, and not the part of the `Bump` that is still uncut.
///
/// ```
/// # use regionscope::{BumpProvider, Refusal, SegmentProvider, SegmentSize};
/// let provider = BumpProvider::new();
/// for _job in 0..10 {
///     let segment = provider.acquire(SegmentSize::at_least(4096).unwrap())?;
///     // SAFETY: the segment came from this provider, and nothing uses it.
///     unsafe { provider.release(segment) };
/// }
/// assert_eq!(provider.usage().total(), 4096); // one cut served them all
/// # Ok::<(), Refusal>(())
/// ```
#[derive(Debug, Default)]
pub struct BumpProvider {
    state: Mutex<State>,
    /// Counts what has been cut from the `Bump`.
    counter: UsageCounter,
}

#[derive(Debug)]
struct State {
    bump: Bump,
    /// Released segments by [`class`], linked through their own first bytes, so that a release
    /// never allocates.
    spare: [NextSpare; CLASSES],
    lent: u64,
}

type NextSpare = Option<Segment>;

const CLASSES: usize = 4 * (isize::BITS - Segment::ALIGN.ilog2()) as usize;

impl State {
    /// Takes the newest released segment of a class, with its bytes unpoisoned.
    fn pop(&mut self, class: usize) -> Option<Segment> {
        let spare = self.spare[class].take()?;
        asan::unpoison(spare.start(), spare.size().bytes());
        // SAFETY: `release` wrote the link, and nothing else has had the segment since.
        self.spare[class] = unsafe { spare.start().cast::<NextSpare>().read() };
        Some(spare)
    }
}

impl Default for State {
    fn default() -> Self {
        Self { bump: Bump::new(), spare: [const { None }; CLASSES], lent: 0 }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        // The global allocator must get its memory back unpoisoned.
        (0..CLASSES).for_each(|class| while self.pop(class).is_some() {});
        uncounted(|| drop(mem::take(&mut self.bump)));
    }
}

impl BumpProvider {
    /// A provider that holds nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

// SAFETY: the `Bump` is never reset, and its chunks stay in place until it is dropped. A cut is in
// `spare` only while it is not lent out.
unsafe impl SegmentProvider for BumpProvider {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        let (mut state, cut) = (self.state(), rounded(size).ok_or(Refusal::OutOfMemory)?);
        let start = match state.pop(class(cut)) {
            Some(spare) => spare.start(),
            None => {
                let start = uncounted(|| state.bump.try_alloc_layout(cut.layout()));
                start.inspect(|_| self.counter.add(cut)).map_err(|_| Refusal::OutOfMemory)?
            }
        };
        state.lent += size.bytes() as u64;
        asan::unpoison(start, size.bytes());
        // SAFETY: `start` begins an unused cut, which is at least `size` bytes long.
        Ok(unsafe { Segment::new(start, size) })
    }

    unsafe fn release(&self, segment: Segment) {
        let (mut state, start, size) = (self.state(), segment.start(), segment.size());
        let cut = rounded(size).expect("`acquire` rounded this size");
        let next = state.spare[class(cut)].replace(segment);
        asan::unpoison(start, size_of::<NextSpare>());
        // SAFETY: the segment is ours now, and is aligned and large enough for a link.
        unsafe { start.cast::<NextSpare>().write(next) };
        asan::poison(start, size.bytes());
        state.lent -= size.bytes() as u64;
    }

    fn usage(&self) -> ProviderUsage {
        let state = self.state();
        self.counter.usage().with_unreturned(state.lent)
    }
}

/// Rounds `size` up by at most a quarter, so that segments of nearly one size serve for each other.
fn rounded(size: SegmentSize) -> Option<SegmentSize> {
    let step = 1 << ((size.bytes() - 1).ilog2() - 2);
    SegmentSize::at_least(size.bytes().next_multiple_of(step))
}

/// Numbers the rounded sizes, by their length in bits and the two bits after the highest.
fn class(cut: SegmentSize) -> usize {
    let bits = cut.bytes().ilog2();
    4 * (bits - Segment::ALIGN.ilog2()) as usize + (cut.bytes() >> (bits - 2)) % 4
}
