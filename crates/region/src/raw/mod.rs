//! Untyped blocks: cutting them from segments, resizing them and giving segments back.
//!
//! A block is either *chained*, cut from the segment that was current at the time, or *oversize*,
//! alone in a segment of its own. It takes its size rounded up to a [`WORD`]. A block of size zero
//! takes nothing, and its address means nothing.

mod chain;
mod destructors;
mod growth;
mod kept;
mod oversize;
mod reserve;
mod resize;
mod segments;

pub(crate) use crate::cursor::{Bounds, Cursor, WORD, unlikely};
pub(crate) use chain::HEADER;
pub(crate) use destructors::{Destructors, WithDestructor};
pub(crate) use growth::HUGE;
pub(crate) use segments::Segments;

/// What the census calls a block: a type's name or a user's label.
pub(crate) type Label = Option<&'static str>;

#[inline(always)]
pub(crate) fn label_of<T: ?Sized>() -> Label {
    Some(core::any::type_name::<T>())
}

/// The bytes that a block takes. `size` comes from a `Layout`, so this cannot overflow.
#[inline(always)]
pub(crate) const fn rounded(size: usize) -> usize {
    (size + (WORD - 1)) & !(WORD - 1)
}

/// The address `size` bytes after `start`, unless that wraps. `size` comes from a `Layout`.
#[inline(always)]
pub(crate) fn end_of(start: usize, size: usize) -> Option<usize> {
    // These systems give a program only addresses in the lower half, so the sum cannot wrap.
    let is_desktop = cfg!(any(target_os = "linux", target_os = "macos", windows));
    if cfg!(target_arch = "x86_64") && is_desktop && !cfg!(miri) {
        Some(start + size)
    } else {
        start.checked_add(size)
    }
}
