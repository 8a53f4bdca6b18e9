use alloc::{collections::BTreeMap, vec::Vec};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bumpalo::Bump;
use regionscope_memory::asan;

use crate::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter};

/// Cuts segments from a [`bumpalo::Bump`], and reuses those that are released.
///
/// Nothing goes back to the system until the provider and its last region are gone; then
/// everything does, even a forgotten child's segments. That suits one provider per compilation.
///
/// Its figures count the cuts, which are up to a quarter larger than asked for so that they can be
/// reused, and not the part of the `Bump` that is still uncut.
///
/// ```
/// # use regionscope_segment::{BumpProvider, Refusal, SegmentProvider, SegmentSize};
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

#[derive(Debug, Default)]
struct State {
    bump: Bump,
    /// Released segments, by the rounded size that they were cut to.
    spare: BTreeMap<SegmentSize, Vec<Segment>>,
    lent: u64,
}

impl Drop for State {
    fn drop(&mut self) {
        for (cut, segments) in &self.spare {
            segments.iter().for_each(|segment| asan::unpoison(segment.start(), cut.bytes()));
        }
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
        let (mut state, cut) = (self.state(), rounded(size));
        let start = match state.spare.get_mut(&cut).and_then(Vec::pop) {
            Some(spare) => spare.start(),
            None => {
                let start = state.bump.try_alloc_layout(cut.layout());
                start.inspect(|_| self.counter.add(cut)).map_err(|_| Refusal::OutOfMemory)?
            }
        };
        state.lent += size.bytes() as u64;
        asan::unpoison(start, size.bytes());
        // SAFETY: `start` begins an unused cut, which is at least `size` bytes long.
        Ok(unsafe { Segment::new(start, size) })
    }

    unsafe fn release(&self, segment: Segment) {
        let (mut state, size) = (self.state(), segment.size());
        asan::poison(segment.start(), size.bytes());
        state.lent -= size.bytes() as u64;
        state.spare.entry(rounded(size)).or_default().push(segment);
    }

    fn usage(&self) -> ProviderUsage {
        let state = self.state();
        self.counter.usage().with_unreturned(state.lent)
    }
}

/// Rounds `size` up by at most a quarter, so that segments of nearly one size serve for each other.
fn rounded(size: SegmentSize) -> SegmentSize {
    let step = 1 << ((size.bytes() - 1).ilog2() - 2);
    SegmentSize::at_least(size.bytes().next_multiple_of(step)).unwrap_or(size)
}
