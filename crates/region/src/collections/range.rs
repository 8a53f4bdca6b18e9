//! Checking a caller's range.

#![forbid(unsafe_code)]

use core::ops::Bound::Unbounded;
use core::ops::{Range, RangeBounds};

/// `range` as indices into `items`, or a panic. It is asked for its bounds only once, since it might
/// not answer the same twice; allocator-api2 would ask again, and trust the answer.
#[inline]
pub fn in_bounds<T>(items: &[T], range: impl RangeBounds<usize>) -> Range<usize> {
    let (start, end) = (range.start_bound().cloned(), range.end_bound().cloned());
    let head = &items[(Unbounded, end)];
    head.len() - head[(start, Unbounded)].len()..head.len()
}
