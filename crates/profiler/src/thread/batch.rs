//! The bytes of calls that are not yet in their rows' distributions.
//!
//! Those are shared, and adding to one is slow. Most calls take the same few sizes, so a thread only
//! counts how often each has come, and adds them all when it has seen many.

use crate::shared::{Recording, Room, RowId};

const PLACES: usize = 4096;
/// A batch with this many is full.
const MOST_SIZES: usize = PLACES / 4 * 3;

#[derive(Clone, Copy, Default)]
struct Size {
    bytes: u64,
    row: RowId,
    /// 0 in a free place.
    calls: u32,
}

pub(crate) struct Batch {
    places: Box<[Size; PLACES]>,
    /// How many more sizes it takes.
    room: usize,
}

impl Batch {
    pub(super) fn new(room: &Room) -> Option<Self> {
        Some(Self { places: room.array(Size::default)?, room: MOST_SIZES })
    }

    /// Says whether this has left the batch full, so that the caller must have it flushed. Another thread
    /// may get the lock first and close one more call, for which the spare places do.
    #[inline(always)]
    pub(super) fn add(&mut self, row: RowId, bytes: u64) -> bool {
        let key = (bytes as u32).wrapping_add(row << 20);
        let mut index = (key.wrapping_mul(0x9e37_79b9) >> (32 - PLACES.ilog2())) as usize;
        loop {
            let size = &mut self.places[index % PLACES];
            if (size.bytes, size.row) == (bytes, row)
                && let Some(calls) = size.calls.checked_add(1)
            {
                size.calls = calls;
                return false;
            } else if size.calls == 0 {
                (*size, self.room) = (Size { bytes, row, calls: 1 }, self.room.saturating_sub(1));
                return self.room == 0;
            }
            index += 1;
        }
    }

    pub(super) fn flush_if_full(&mut self, recording: &Recording) {
        if self.room > 0 {
            return;
        }
        let mut rows = recording.rows.lock();
        for (row, bytes, calls) in self.iter() {
            rows[row].details.add_calls(bytes, calls, &recording.room);
        }
        self.clear();
    }

    /// Each row and size, with its number of calls.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (RowId, u64, u64)> {
        self.places.iter().filter(|it| it.calls > 0).map(|it| (it.row, it.bytes, it.calls.into()))
    }

    pub(super) fn clear(&mut self) {
        self.places.fill(Size::default());
        self.room = MOST_SIZES;
    }
}

#[test]
fn a_full_batch_stays_full_when_another_thread_adds_a_call_before_the_flush() {
    let mut batch = Batch::new(&Room::default()).unwrap();
    let last = (1..).find(|&bytes| batch.add(1, bytes)).unwrap();
    assert!(batch.add(1, last + 1));
    assert_eq!(batch.iter().count() as u64, last + 1);
}
