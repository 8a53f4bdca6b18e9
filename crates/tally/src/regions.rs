//! What regions tell the tally.
//!
//! A root can move, so nothing can poll every region of a thread. Instead, while a process profile
//! runs, regions keep their fast path closed and report each request here.

#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "std"), expect(unused_variables, reason = "there is no tally"))]

use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

#[cfg(feature = "std")]
use crate::thread::{counting_tally, current_tally};

/// What the process's profile wants of regions. It is one number, so that one comparison will do.
static WANTED: AtomicU8 = AtomicU8::new(0);
const BYTES: u8 = 1;
const TYPES: u8 = 2;

#[inline(always)]
fn wanted() -> u8 {
    if cfg!(feature = "std") { WANTED.load(Relaxed) } else { 0 }
}

fn set_wanted(part: u8, is_wanted: bool) {
    match is_wanted {
        true => WANTED.fetch_or(part, Relaxed),
        false => WANTED.fetch_and(!part, Relaxed),
    };
}

/// Whether regions must report their requests.
#[inline(always)]
pub fn are_counted() -> bool {
    wanted() & BYTES != 0
}

/// Whether regions must keep a census for the process's profile.
#[inline(always)]
pub fn are_in_census() -> bool {
    wanted() & TYPES != 0
}

/// Whether regions must report their requests, but keep no census for the process's profile.
#[inline(always)]
pub fn are_only_counted() -> bool {
    wanted() == BYTES
}

/// Starts or stops the counting. A region notices when it next leaves its fast path.
pub fn set_counted(counted: bool) {
    set_wanted(BYTES, counted);
}

/// Starts or stops the census of the regions that are counted.
pub fn set_in_census(in_census: bool) {
    set_wanted(TYPES, in_census);
}

/// Counts a request, and returns true, unless regionscope's own code made it.
#[inline(always)]
#[must_use = "bytes that were not counted must not be released"]
pub fn count_allocation(bytes: usize) -> bool {
    #[cfg(feature = "std")]
    if let Some(tally) = counting_tally() {
        tally.count_allocation(&tally.regions.allocated, bytes);
        return true;
    }
    false
}

/// Counts the release of bytes that [`count_allocation`] counted, on any thread.
#[inline]
pub fn count_release(bytes: usize) {
    #[cfg(feature = "std")]
    if let Some(tally) = current_tally() {
        tally.count_free(crate::tally::Kind::Regions, bytes);
    }
}

/// Shows the sampler a request that is not counted here.
#[inline]
pub fn sample(bytes: usize) {
    #[cfg(feature = "std")]
    if let Some(tally) = counting_tally() {
        tally.count_allocation(&tally.only_sampled, bytes);
    }
}

/// Counts a segment that a region took.
#[inline]
pub fn count_segment(bytes: usize) {
    #[cfg(feature = "std")]
    if let Some(tally) = counting_tally() {
        tally.segment_bytes.add(bytes as i64);
    }
}

/// Counts a request that a limit or a budget refused.
pub fn count_limit_refusal() {
    #[cfg(feature = "std")]
    if let Some(tally) = counting_tally() {
        tally.limit_refusals.add(1);
    }
}
