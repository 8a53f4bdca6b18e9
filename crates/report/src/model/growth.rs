//! What a pass took for its units, kept in classes of size so that the record stays small.

use std::cmp::Reverse;
#[cfg(feature = "json")]
use std::collections::BTreeMap;

use super::log_sums::LogSums;

/// A class keeps its costliest unit, and up to this many in all if the others take `NOTABLE` bytes.
const KEPT: usize = 3;
const NOTABLE: u64 = 64 << 10;

/// A row's bytes by the size of its units, heap and regions together, nested scopes included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "json", serde(from = "SavedClasses", into = "SavedClasses"))]
pub struct Growth {
    /// Smallest first.
    classes: Vec<SizeClass>,
}

/// The units whose sizes lie between one power of two and the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct SizeClass {
    /// The class starts at 2 to this power.
    #[cfg_attr(feature = "json", serde(skip))]
    pub bits: u32,
    pub units: u64,
    pub sizes: u64,
    pub bytes: u64,
    #[cfg_attr(feature = "json", serde(default))]
    pub(super) logs: LogSums,
    /// The unit that took most bytes.
    pub worst: SizedUnit,
    /// The units that took most after it, costliest first.
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "Vec::is_empty"))]
    runners_up: Vec<SizedUnit>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct SizedUnit {
    pub name: String,
    pub size: u64,
    pub bytes: u64,
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "Option::is_none"))]
    shared: Option<u64>,
    /// Older formats have this guess at what a reused buffer costs instead, except for a first unit.
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "Option::is_none"))]
    allowance: Option<u64>,
}

/// The costliest unit sorts first. Ties break by size and name, and never by which came first.
fn rank(name: &str, size: u64, bytes: u64) -> (Reverse<u64>, u64, &str) {
    (Reverse(bytes), size, name)
}

impl SizedUnit {
    /// The part of the bytes that went, or may have gone, to enlarging what all units use.
    pub(super) fn shared(&self) -> u64 {
        let is_allowed = self.allowance.is_none_or(|allowance| self.bytes / 6 <= allowance);
        self.shared.unwrap_or(if is_allowed { self.bytes } else { 0 })
    }

    fn rank(&self) -> (Reverse<u64>, u64, &str) {
        rank(&self.name, self.size, self.bytes)
    }
}

impl SizeClass {
    /// The mean size and the mean bytes of its units.
    pub fn means(&self) -> (f64, f64) {
        let units = self.units.max(1) as f64;
        (self.sizes as f64 / units, self.bytes as f64 / units)
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = &SizedUnit> {
        [&self.worst].into_iter().chain(&self.runners_up)
    }

    #[inline]
    fn would_keep(&self, name: &str, size: u64, bytes: u64) -> bool {
        let beats = |kept: &SizedUnit| rank(name, size, bytes) < kept.rank();
        if bytes < NOTABLE {
            beats(&self.worst)
        } else {
            self.runners_up.get(KEPT - 2).is_none_or(beats)
        }
    }

    fn keep(&mut self, mut unit: SizedUnit) {
        if self.units == 0 {
            self.worst = unit;
            return;
        }
        if (unit.rank(), unit.shared()) < (self.worst.rank(), self.worst.shared()) {
            std::mem::swap(&mut unit, &mut self.worst);
        }
        if unit.bytes >= NOTABLE {
            let is_ahead =
                |kept: &SizedUnit| (kept.rank(), kept.shared()) < (unit.rank(), unit.shared());
            self.runners_up.insert(self.runners_up.partition_point(is_ahead), unit);
            self.runners_up.truncate(KEPT - 1);
        }
    }

    #[inline]
    fn add(&mut self, units: u64, sizes: u64, bytes: u64, logs: LogSums) {
        self.units = self.units.saturating_add(units);
        self.sizes = self.sizes.saturating_add(sizes);
        self.bytes = self.bytes.saturating_add(bytes);
        self.logs.add(logs);
    }
}

impl Growth {
    /// Adds one unit, with the bytes of all the row's calls in it. A unit with no size or no bytes
    /// says nothing. If this needs some bytes of the heap and `has_room` says no, nothing is added.
    ///
    /// The `shared` bytes are those for which the unit is not to blame, since it only happened to be
    /// the one that filled a table or outgrew a buffer.
    #[inline]
    pub fn record_if_room(
        &mut self,
        unit: &str,
        size: u64,
        [bytes, shared]: [u64; 2],
        has_room: impl FnOnce(usize) -> bool,
    ) -> Option<()> {
        let bits = size.checked_ilog2().filter(|_| bytes > 0)?;
        let class = match self.position(bits) {
            Ok(index) if !self.classes[index].would_keep(unit, size, bytes) => {
                &mut self.classes[index]
            }
            _ => {
                let most = unit.len() + (self.classes.len() + 2) * size_of::<SizeClass>();
                has_room(most).then(|| {
                    self.keep(
                        bits,
                        SizedUnit {
                            name: unit.into(),
                            size,
                            bytes,
                            shared: Some(shared),
                            allowance: None,
                        },
                    )
                })?
            }
        };
        class.add(1, size, bytes, LogSums::of(size, bytes));
        Some(())
    }

    /// The result is the same in any order.
    pub fn merge(&mut self, other: &Self) {
        for more in &other.classes {
            let class = self.class(more.bits);
            class.keep(more.worst.clone());
            class.add(more.units, more.sizes, more.bytes, more.logs);
            more.runners_up.iter().for_each(|unit| class.keep(unit.clone()));
        }
    }

    /// Whether no unit with a size took any bytes.
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// The classes that have units, smallest first.
    pub fn classes(&self) -> &[SizeClass] {
        &self.classes
    }

    /// The names of the units that are kept: at most three in each class. Every unusual unit is one.
    pub fn units(&self) -> impl Iterator<Item = &str> {
        self.kept().map(|unit| unit.name.as_str())
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = &SizedUnit> {
        self.classes.iter().flat_map(SizeClass::kept)
    }

    #[inline]
    fn position(&self, bits: u32) -> Result<usize, usize> {
        self.classes.binary_search_by_key(&bits, |class| class.bits)
    }

    fn class(&mut self, bits: u32) -> &mut SizeClass {
        let index = self.position(bits).unwrap_or_else(|index| {
            self.classes.reserve_exact(1);
            self.classes.insert(index, SizeClass { bits, ..SizeClass::default() });
            index
        });
        &mut self.classes[index]
    }

    #[cold]
    fn keep(&mut self, bits: u32, unit: SizedUnit) -> &mut SizeClass {
        let class = self.class(bits);
        class.keep(unit);
        class
    }
}

#[cfg(feature = "json")]
type SavedClasses = BTreeMap<u32, SizeClass>;

#[cfg(feature = "json")]
impl From<Growth> for SavedClasses {
    fn from(growth: Growth) -> Self {
        growth.classes.into_iter().map(|class| (class.bits, class)).collect()
    }
}

#[cfg(feature = "json")]
impl From<SavedClasses> for Growth {
    fn from(saved: SavedClasses) -> Self {
        let mut growth = Self::default();
        for (bits, mut class) in saved {
            // Format 2 has no logarithms and no order. So every unit but the worst is taken to be
            // like the rest, and the smallest to have come first.
            if class.logs == LogSums::default() && class.means() != (1.0, 1.0) {
                let (worst, others) = (&mut class.worst, class.units.saturating_sub(1));
                let mean = |sum: u64, part| sum.saturating_sub(part) / others.max(1);
                let (size, bytes) = (mean(class.sizes, worst.size), mean(class.bytes, worst.bytes));
                class.logs = LogSums::of(size, bytes).times(others);
                class.logs.add(LogSums::of(worst.size, worst.bytes));
                let paid = growth.kept().map(|unit| unit.shared()).max().unwrap_or(0) as f64;
                let scale =
                    |smaller: &SizeClass| (worst.size as f64 / smaller.means().0 * paid) as u64;
                worst.allowance = growth.classes.last().map(scale);
            }
            growth.classes.push(SizeClass { bits, ..class });
        }
        growth
    }
}
