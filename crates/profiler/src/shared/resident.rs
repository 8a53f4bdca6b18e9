//! The process's resident peak, and which rows raised it.

use regionscope_segment::process::{Glance, Resident, glance, resident};

use super::{Room, RowId};

/// A glance must show this rise, or this part of the peak, before the dearer full reading is taken.
/// Linux's own counts move in steps of about this size.
const LEAST_RISE: u64 = 128 << 10;
const PARTS: u64 = 512;

#[derive(Clone)]
pub(crate) struct ResidentLog {
    /// The reading when the profile began, and the last in which the peak had risen.
    pub(crate) first: Resident,
    pub(crate) highest: Resident,
    /// The page faults so far, as of the last full reading.
    faults: u64,
    /// By the id of a row, without nested rows: its rise, and the part of that which is mapped files.
    pub(crate) rises: Vec<[u64; 2]>,
}

impl ResidentLog {
    /// `None` where the system gives no reading.
    pub(super) fn new() -> Option<Self> {
        let first = resident()?;
        Some(Self { first, highest: first, faults: 0, rises: Vec::new() })
    }

    /// Whether a full reading may find that the peak has risen.
    pub(crate) fn may_have_risen(&self) -> bool {
        let enough = self.highest.peak + LEAST_RISE.max(self.highest.peak / PARTS);
        glance().is_some_and(|Glance { most, faults }| most >= enough && faults != self.faults)
    }

    /// Takes a full reading, and gives a row the rise since the last.
    pub(crate) fn read(&mut self, row: RowId, room: &Room) -> Option<Resident> {
        self.faults = glance()?.faults;
        let now = resident()?;
        if let rise @ 1.. = now.peak.saturating_sub(self.highest.peak) {
            let [all, mapped] = room.grow_to(&mut self.rises, row as usize)?;
            *all += rise;
            *mapped += now.mapped.saturating_sub(self.highest.mapped).min(rise);
            self.highest = now;
        }
        Some(now)
    }

    /// The most resident memory while the profile ran. The system knows only the most since the process
    /// began, so if that was reached earlier, and given back, it is not known.
    pub(crate) fn peak(&self) -> Option<u64> {
        let (first, peak) = (self.first, self.highest.peak);
        let was_given_back = first.peak > first.current + first.current / 16;
        (peak > first.peak || !was_given_back).then_some(peak)
    }
}
