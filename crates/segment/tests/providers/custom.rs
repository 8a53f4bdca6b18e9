//! A provider written with the public API alone, as a user would.

use std::sync::Mutex;

use regionscope_segment::{
    ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, UsageCounter,
};

use crate::contract::stress;
use crate::support::{KB, Loan, figures};

/// Takes segments from the heap, and keeps the last one that was released.
#[derive(Default)]
struct KeepsOne {
    spare: Mutex<Option<Segment>>,
    counter: UsageCounter,
}

impl KeepsOne {
    fn replace_spare(&self, segment: Option<Segment>) {
        if let Some(old) = std::mem::replace(&mut *self.spare.lock().unwrap(), segment) {
            self.counter.sub(old.size());
            // SAFETY: `acquire` allocated the spare with this layout, and it is not lent out.
            unsafe { std::alloc::dealloc(old.start().as_ptr(), old.size().layout()) };
        }
    }
}

// SAFETY: each segment is a heap block of its own, freed only while it is the spare.
unsafe impl SegmentProvider for KeepsOne {
    fn acquire(&self, size: SegmentSize) -> Result<Segment, Refusal> {
        if let Some(spare) = self.spare.lock().unwrap().take_if(|spare| spare.size() == size) {
            return Ok(spare);
        }
        // SAFETY: a segment's size is never zero.
        let start = unsafe { std::alloc::alloc(size.layout()) };
        let start = std::ptr::NonNull::new(start).ok_or(Refusal::OutOfMemory)?;
        self.counter.add(size);
        // SAFETY: the block is new, and has a segment's layout.
        Ok(unsafe { Segment::new(start, size) })
    }

    unsafe fn release(&self, segment: Segment) {
        self.replace_spare(Some(segment));
    }

    fn usage(&self) -> ProviderUsage {
        let spare = self.spare.lock().unwrap();
        let cached = spare.as_ref().map_or(0, |spare| spare.size().bytes() as u64);
        let usage = self.counter.usage();
        usage.with_unreturned(usage.current() - cached)
    }
}

impl Drop for KeepsOne {
    fn drop(&mut self) {
        self.replace_spare(None);
    }
}

#[test]
fn a_users_provider_can_cache_and_report_what_it_lent() {
    let provider = KeepsOne::default();
    let held = Loan::new(&provider, 4 * KB);
    drop(Loan::new(&provider, 8 * KB));
    drop(Loan::new(&provider, 8 * KB));
    assert_eq!(figures(&provider), [12, 12, 12, 4]);
    drop(held);
    assert_eq!(figures(&provider), [4, 12, 12, 0]);
}

#[test]
fn a_users_provider_keeps_exact_figures_under_many_threads() {
    stress(&KeepsOne::default(), || ());
}
