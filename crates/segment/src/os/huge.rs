//! Which segments get Linux's huge pages.
//!
//! They usually fill memory several times as fast as small pages, but one touched byte makes 2 MB resident.
//! So they go to a region that is large enough for that to be a small share, and earlier only in a
//! program that has already made this trade for its heap.

#![forbid(unsafe_code)]

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::fs::File;
use std::io::Read;
use std::time::Instant;

use regionscope_tally::lock::Lock;

use super::pages::{Pages, page_size};
use crate::{Segment, SegmentSize};

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// So many bytes have an aligned huge page in them, wherever they start.
pub(crate) const TWO_PAGES: SegmentSize = SegmentSize::at_least(2 * HUGE_PAGE).unwrap();

/// From here on, the untouched end of a region's last huge page adds a twentieth at most.
pub(crate) const LARGE_REGION: usize = 40 << 20;

pub(crate) static ARE_ALLOWED: AtomicBool = AtomicBool::new(true);

/// A huge page is what one page of page table covers. With base pages of 16 kB that is 32 MB, and with
/// 64 kB it is 512 MB, which is far too much to take for one touched byte.
pub(crate) fn are_allowed() -> bool {
    cfg!(target_os = "linux") && page_size() == 4096 && ARE_ALLOWED.load(Relaxed)
}

/// Whether a new segment of `size` gets them. It is for a region that has `filled` so many of the bytes
/// that its provider has `lent`.
pub(crate) fn are_worth_it(size: SegmentSize, filled: usize, lent: usize) -> bool {
    size.bytes() == HUGE_PAGE
        && are_allowed()
        && (filled >= LARGE_REGION || (is_largest(filled, lent) && process_has_some()))
}

/// Only the largest region gets huge pages early, so that many do not each leave most of one untouched.
pub(crate) fn is_largest(filled: usize, lent: usize) -> bool {
    filled > lent / 2
}

/// Returns the first aligned huge page in `run`, and passes what is before and after it to `put_back`.
pub(crate) fn cut_from(mut run: Segment, mut put_back: impl FnMut(Segment)) -> Segment {
    let size = |bytes| SegmentSize::at_least(bytes).expect("at most one huge page");
    if let offset @ 1.. = run.start().addr().get().wrapping_neg() % HUGE_PAGE
        && let Some(aligned) = run.split_off(size(offset))
    {
        put_back(core::mem::replace(&mut run, aligned));
    }
    run.split_off(size(HUGE_PAGE)).into_iter().for_each(put_back);
    run
}

/// Brings a segment from [`cut_from`] into memory, as a huge page unless those have been the slower way.
///
/// The kernel may have to compact memory for one, and a virtual machine may have to get it back from
/// its host. Either takes several times as long as small pages do. So both kinds are timed, and huge
/// pages stop once they have lost the time that they had saved. Each segment of small pages makes up for
/// a sixteenth of its own time, which bounds the cost of trying again.
pub(crate) fn fill(segment: &Segment) {
    static SAVINGS: Lock<Savings> = Lock::new(Savings::NEW);
    let is_huge = SAVINGS.lock_unless_held().is_some_and(|savings| savings.saved > 0);
    Pages::of(segment).advise_huge(is_huge);
    let start = Instant::now();
    Pages::of(segment).populate();
    let took = start.elapsed().as_micros().min(1 << 20) as i32;
    if let Some(mut savings) = SAVINGS.lock_unless_held() {
        savings.note(is_huge, took);
    }
}

/// Times in microseconds.
struct Savings {
    saved: i32,
    small_pages_take: i32,
}

impl Savings {
    const NEW: Self = Self { saved: 4000, small_pages_take: 1000 };

    fn note(&mut self, was_huge: bool, took: i32) {
        if !was_huge {
            self.small_pages_take = took;
        }
        let gain = if was_huge { self.small_pages_take - took } else { took / 16 + 1 };
        self.saved = (self.saved + gain).clamp(-Self::NEW.saved, Self::NEW.saved);
    }
}

/// It has some on mimalloc, or on a system that gives them to everyone. The kernel walks the page
/// tables to answer, so it is asked only once. This needs no heap.
fn process_has_some() -> bool {
    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    static HAS_SOME: AtomicBool = AtomicBool::new(false);
    let ask = || {
        let mut text = [0; 2048];
        let len = File::open("/proc/self/smaps_rollup").ok()?.read(&mut text).ok()?;
        let mut words = str::from_utf8(&text[..len]).ok()?.split_whitespace();
        words.find(|&word| word == "AnonHugePages:").and(words.next()).map(|kb| kb != "0")
    };
    if !HAS_ASKED.swap(true, Relaxed) {
        HAS_SOME.store(ask() == Some(true), Relaxed);
    }
    HAS_SOME.load(Relaxed)
}

#[test]
fn filling_takes_little_longer_than_with_the_faster_kind_of_page() {
    for (huge, small) in [(80, 900), (4000, 900), (1500, 300), (1500, 3000)] {
        let (mut savings, mut total) = (Savings::NEW, 0);
        for _ in 0..1000 {
            let took = if savings.saved > 0 { huge } else { small };
            savings.note(savings.saved > 0, took);
            total += took;
        }
        assert!(total <= 1100 * small.min(huge), "{total} for {huge} and {small}");
    }
}
