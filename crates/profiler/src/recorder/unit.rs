//! The unit being compiled, and each pass's worst ones.

use std::cmp::Reverse;

/// How many units a row keeps.
const WORST: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Unit {
    name: String,
    is_set: bool,
    changes: u64,
}

impl Unit {
    pub(super) fn set(&mut self, name: Option<&str>) {
        name.unwrap_or_default().clone_into(&mut self.name);
        self.is_set = name.is_some();
        self.changes += 1;
    }

    #[inline]
    pub(super) fn changes(&self) -> u64 {
        self.changes
    }

    /// The unit of a scope that opened after this many `changes`. A scope may name its own unit,
    /// but one that spans several belongs to none.
    #[inline]
    pub(super) fn since(&self, changes: u64) -> Option<&str> {
        (self.is_set && self.changes - changes <= 1).then_some(&self.name)
    }
}

/// The units with the largest calls, worst first. Ties break by name, so the order in which units
/// come does not matter.
#[derive(Clone, Default)]
pub(super) struct WorstUnits(Vec<(Reverse<u64>, String)>);

impl WorstUnits {
    #[inline]
    pub(super) fn offer(&mut self, unit: &str, bytes: u64) {
        let rank = (Reverse(bytes), unit);
        if bytes > 0 && self.0.get(WORST - 1).is_none_or(|(bytes, unit)| rank < (*bytes, unit)) {
            self.admit(unit, Reverse(bytes));
        }
    }

    fn admit(&mut self, unit: &str, bytes: Reverse<u64>) {
        match self.0.iter_mut().find(|(_, known)| known == unit) {
            Some((known, _)) if *known <= bytes => return,
            Some((known, _)) => *known = bytes,
            None => self.0.push((bytes, unit.into())),
        }
        self.0.sort_unstable();
        self.0.truncate(WORST);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (String, u64)> {
        self.0.iter().map(|(Reverse(bytes), unit)| (unit.clone(), *bytes))
    }
}
