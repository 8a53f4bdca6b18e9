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
    /// The last call's bytes, which `per_call` adds to its histogram when another value comes.
    latest: u64,
    /// The histogram holds values below this without growing.
    ceiling: u64,
    /// Worst first. Ties break by name, so the order in which units come does not matter.
    worst: Vec<(Reverse<u64>, String)>,
}

impl Calls {
    #[inline(always)]
    pub(super) fn note(&mut self, bytes: u64, unit: Option<&str>, room: &mut Room) -> Option<()> {
        if bytes != self.latest && self.latest >= self.ceiling {
            let ceiling = (self.latest | 0xff).checked_next_power_of_two().unwrap_or(u64::MAX);
            // A histogram takes 1 kB for each bit past the sixth, and its buffer may double.
            room.for_bytes((ceiling.ilog2() as usize - 6) * 2048)?;
            self.ceiling = ceiling;
        }
        self.latest = bytes;
        self.per_call.record(bytes);
        let rank = (Reverse(bytes), unit.filter(|_| bytes > 0)?);
        if self.worst.get(WORST - 1).is_none_or(|(bytes, unit)| rank < (*bytes, unit)) {
            self.admit(rank, room)?;
        }
        Some(())
    }

    /// Notes a call of no bytes, if that cannot need the heap.
    #[inline(always)]
    pub(super) fn note_another_empty(&mut self) -> bool {
        if self.latest == 0 {
            self.per_call.record(0);
        }
        self.latest == 0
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
