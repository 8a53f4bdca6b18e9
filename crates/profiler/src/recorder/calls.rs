//! How the bytes of a row's calls are spread, and which units had the largest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use regionscope_report::internal::{Distribution, Recorder};

use super::room::Room;

/// How many units a row keeps.
const WORST: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Calls {
    per_call: Recorder,
    /// Worst first. Ties break by name, so the order in which units come does not matter.
    worst: Vec<(Reverse<u64>, String)>,
}

impl Calls {
    #[inline(always)]
    pub(super) fn note(&mut self, bytes: u64, unit: Option<&str>, room: &mut Room) -> Option<()> {
        self.per_call.record_if_room(bytes, |more| room.for_bytes(more).is_some()).then_some(())?;
        let rank = (Reverse(bytes), unit.filter(|_| bytes > 0)?);
        if self.worst.get(WORST - 1).is_none_or(|(bytes, unit)| rank < (*bytes, unit)) {
            self.admit(rank, room)?;
        }
        Some(())
    }

    /// Whether the last call took no bytes. Noting another such call then needs no heap.
    #[inline(always)]
    pub(super) fn was_empty(&self) -> bool {
        self.per_call.latest() == 0
    }

    fn admit(&mut self, (bytes, unit): (Reverse<u64>, &str), room: &mut Room) -> Option<()> {
        match self.worst.iter_mut().find(|(_, known)| known == unit) {
            Some((known, _)) => *known = bytes.min(*known),
            None => {
                let mut name = String::new();
                room.copy(unit, &mut name)?;
                room.for_one_more(&mut self.worst)?;
                self.worst.push((bytes, name));
            }
        }
        self.worst.sort_unstable();
        self.worst.truncate(WORST);
        Some(())
    }

    pub(super) fn snapshot(&self) -> (Distribution, BTreeMap<String, u64>) {
        let worst = self.worst.iter().map(|(Reverse(bytes), unit)| (unit.clone(), *bytes));
        (self.per_call.snapshot(), worst.collect())
    }
}
