//! Who holds new bytes, and how a large pass gets out of an overflow row.

use regionscope_report::internal::MAX_DEPTH;

use super::record::Record;
use super::stack::Frame;
use super::state::ThreadState;
use crate::shared::{Holder, NodeKind, OUTSIDE, RowId};

/// A pass gets a row of its own each time this part of all bytes in overflow rows, or 64 kB, has gone
/// to them. So a large one keeps its name, and the rows grow only with the logarithm of the bytes.
const OVERFLOW_PARTS: i64 = 4096;

impl ThreadState {
    /// Who holds the `bytes` that the thread is asking for. It is nobody if no profile records it.
    #[inline(always)]
    pub(super) fn holder(&mut self, bytes: i64) -> Holder {
        let Some(record) = &mut self.records.current else { return Holder::default() };
        let row = match self.stack.frames.last().filter(|_| !self.is_aside) {
            Some(frame) if frame.rare.is_none() => frame.row,
            Some(_) => record.note_overflow(&mut self.stack.frames, bytes),
            None => OUTSIDE,
        };
        Holder { row, ..record.holder }
    }
}

impl Record {
    /// Gives the innermost pass, and those around it, rows of their own if it is in an overflow row and
    /// its turn has come. Returns its row.
    #[cold]
    fn note_overflow(&mut self, frames: &mut [Frame], bytes: i64) -> RowId {
        let (profile, last) = (self.id(), frames.len() - 1);
        if frames[last].overflow_name().is_none() {
            return frames[last].row;
        }
        let [all, lately] = self.overflowed.map(|sum| sum + bytes);
        let is_due = lately >= (all / OVERFLOW_PARTS).max(64 << 10);
        self.overflowed = [all, if is_due { 0 } else { lately }];
        if !is_due {
            return frames[last].row;
        }
        let has_row = |frame: &Frame| frame.profile == profile && frame.overflow_name().is_none();
        let first = frames.iter().rposition(has_row).map_or(0, |index| index + 1);
        let (room, rows) = (&self.recording.room, &mut *self.recording.rows.lock());
        let mut parent: Option<RowId> = None;
        let inner = frames.iter_mut().enumerate().skip(first);
        for (index, frame) in inner.filter(|(_, frame)| frame.profile == profile) {
            let around = *parent.get_or_insert(rows[frame.row].parent);
            let has_room = usize::from(rows[around].depth) < MAX_DEPTH || index == last;
            // A shared call has its row for good.
            let rare = frame.rare.as_mut().filter(|_| has_room && !frame.is_shared);
            let name = rare.and_then(|rare| rare.overflow_name.take());
            if let Some(row) = name.and_then(|it| rows.child(around, NodeKind::Pass, &it, room)) {
                (frame.row, parent) = (row, Some(row));
            }
        }
        frames[last].row
    }
}
