//! The one error that a program gets for using a region from two threads.
//!
//! Left to itself, the compiler gives an error for each private cell in a region. These impls take the
//! place of the automatic ones, and have a condition that never holds and that carries a message.

use crate::Region;
use crate::family::Node;

/// It is not exported, so no other crate can implement it.
#[diagnostic::on_unimplemented(
    message = "a region cannot be used from another thread",
    label = "this needs a value that refers to a region",
    note = "a `&Region`, a child, and a region's `Vec`, `String`, `HashMap` and `HashSet` can all \
            allocate, so they stay on the region's thread",
    note = "to send finished data, store slices: see `ListBuilder`, `Vec::into_bump_slice` and \
            `String::into_bump_str`. `Owned` sends them together with their region",
    note = "to allocate from several threads, use a `SharedRegion`"
)]
pub trait SharedBetweenThreads {}

// SAFETY: nothing implements the trait. The unused lifetime only makes the compiler accept that.
unsafe impl Sync for Region where for<'never> Region: SharedBetweenThreads {}
// SAFETY: as for `Region`.
unsafe impl Sync for Node where for<'never> Region: SharedBetweenThreads {}
