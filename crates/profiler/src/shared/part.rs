//! What one row took for a unit.

use std::cmp::Reverse;

use super::sort_by_key;
use crate::flow::raise;

#[derive(Clone, Copy, Default)]
pub(crate) struct Part {
    pub(crate) row: u32,
    /// The bytes count for the rows around this one that are deeper than this. The others are another
    /// thread's, and only a context carries a unit to those.
    pub(crate) floor: u32,
    pub(crate) bytes: i64,
    pub(crate) retained: i64,
    /// The most bytes of any of its calls that have ended, with nested calls.
    pub(crate) largest_call: i64,
    /// What went to replacing older blocks. It is known when the unit ends.
    pub(crate) replacing: i64,
    /// What units inside this one took.
    pub(crate) inner: i64,
}

impl Part {
    #[inline(always)]
    pub(crate) fn add(&mut self, more: &Self) {
        self.add_nested(more);
        self.inner += more.inner;
        raise(&mut self.largest_call, more.largest_call);
    }

    #[inline(always)]
    pub(super) fn add_nested(&mut self, more: &Self) {
        self.bytes += more.bytes;
        self.retained += more.retained;
        self.replacing += more.replacing;
    }
}

/// Leaves one part for each row.
#[cold]
pub(super) fn join(parts: &mut Vec<Part>) {
    sort_by_key(parts, |part| (part.row, Reverse(part.bytes)));
    parts.dedup_by(|next, kept| {
        if next.row == kept.row {
            kept.add(next);
        }
        next.row == kept.row
    });
}
