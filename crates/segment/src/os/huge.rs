//! Which segments get Linux's huge pages.
//!
//! They fill memory several times as fast as small pages, but one touched byte makes 2 MB resident.
//! So they go to a region that is large enough for that to be a small share, and earlier only in a
//! program that has already made this trade for its heap.

#![forbid(unsafe_code)]

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};
use std::fs::File;
use std::io::Read;

use super::pages::page_size;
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

/// Whether a new segment of `bytes` gets them. It is for a region that has filled `filled` bytes.
pub(crate) fn are_worth_it(bytes: usize, filled: usize) -> bool {
    bytes == HUGE_PAGE
        && are_allowed()
        && (filled >= LARGE_REGION || (is_record(filled) && process_has_some()))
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

/// How far the largest region has come, since large segments last went back to the system.
static MOST_FILLED: AtomicUsize = AtomicUsize::new(0);

/// Whether no region has come this far before. Only such a region gets huge pages early, so that
/// many regions of one size do not each leave most of one untouched.
fn is_record(filled: usize) -> bool {
    MOST_FILLED.fetch_max(filled, Relaxed) < filled
}

/// Notes that `bytes` went back to the system. If a huge page may be among them, the region that held
/// the record may be gone, and the next one can have its place.
pub(super) fn note_freed(bytes: usize) {
    if bytes >= HUGE_PAGE {
        MOST_FILLED.store(0, Relaxed);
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
