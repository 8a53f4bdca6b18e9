//! A provider that knows what it has lent, and can be told to refuse.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use regionscope_segment::{ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize};

pub(crate) struct Spy {
    inner: Box<dyn SegmentProvider>,
    /// The numbers of the requests to refuse, counting from 0.
    refused: Range<usize>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    requests: usize,
    /// The end of each segment, by its start.
    lent: BTreeMap<usize, usize>,
}

impl Spy {
    pub(crate) fn new(inner: impl SegmentProvider, refused: Range<usize>) -> Arc<Self> {
        Arc::new(Self { inner: Box::new(inner), refused, notes: Mutex::default() })
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap()
    }

    pub(crate) fn requests(&self) -> usize {
        self.notes().requests
    }

    pub(crate) fn has_refused(&self) -> bool {
        self.requests() > self.refused.start && !self.refused.is_empty()
    }

    pub(crate) fn lent_bytes(&self) -> usize {
        self.notes().lent.iter().map(|(start, end)| end - start).sum()
    }

    /// The lent segment that holds all of `block`.
    pub(crate) fn segment_of(&self, block: Range<usize>) -> Range<usize> {
        let found = self.notes().lent.range(..=block.start).next_back().map(|(&a, &b)| a..b);
        found.filter(|segment| block.end <= segment.end).expect("a block is outside every segment")
    }
}

// SAFETY: every segment comes from `inner` and goes back to it.
unsafe impl SegmentProvider for Spy {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        let mut notes = self.notes();
        notes.requests += 1;
        if self.refused.contains(&(notes.requests - 1)) {
            return Err(Refusal::OutOfMemory);
        }
        let segment = self.inner.acquire(size)?;
        // SAFETY: the segment is new. Dirtying it keeps a block from being zero by luck.
        unsafe { segment.start().write_bytes(0xa5, size.bytes()) };
        let start = segment.start().addr().get();
        notes.lent.insert(start, start + size.bytes());
        Ok(segment)
    }

    unsafe fn release(&self, segment: Segment) {
        let start = segment.start().addr().get();
        if self.notes().lent.remove(&start) != Some(start + segment.size().bytes()) {
            eprintln!("{segment:?} was not lent");
            std::process::abort();
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.inner.release(segment) }
    }

    fn usage(&self) -> ProviderUsage {
        self.inner.usage()
    }
}
