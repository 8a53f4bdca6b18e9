//! What a pass took for its units, kept in classes of size so that the record stays small.

use std::cmp::Reverse;
#[cfg(feature = "json")]
use std::collections::BTreeMap;

use super::log_sums::LogSums;

/// A class keeps its costliest unit, and up to this many in all if the others take `NOTABLE` bytes.
const KEPT: usize = 3;
const NOTABLE: u64 = 64 << 10;
/// How many times its allowance a unit must take before no growing buffer can be the cause.
const BEYOND_ALLOWANCE: u64 = 6;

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
    /// The bytes that enlarging the pass's reused buffers might explain, to judge by the units that
    /// came before this one. It is `None` if none did.
    #[cfg_attr(feature = "json", serde(default, skip_serializing_if = "Option::is_none"))]
    pub(super) allowance: Option<u64>,
}

/// The costliest unit sorts first. Ties break by size and name, and never by which came first.
fn rank(name: &str, size: u64, bytes: u64) -> (Reverse<u64>, u64, &str) {
    (Reverse(bytes), size, name)
}

impl SizedUnit {
    fn rank(&self) -> (Reverse<u64>, u64, &str) {
        rank(&self.name, self.size, self.bytes)
    }

    pub(super) fn may_have_grown_buffers(&self) -> bool {
        self.allowance.is_none_or(|allowance| self.bytes / BEYOND_ALLOWANCE <= allowance)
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
        if (unit.rank(), unit.allowance) < (self.worst.rank(), self.worst.allowance) {
            std::mem::swap(&mut unit, &mut self.worst);
        }
        if unit.bytes >= NOTABLE {
            let is_ahead =
                |kept: &SizedUnit| (kept.rank(), kept.allowance) < (unit.rank(), unit.allowance);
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
    /// Give the units in the order in which they ran, which shows who paid for a reused buffer.
    #[inline]
    pub fn record_if_room(
        &mut self,
        unit: &str,
        size: u64,
        bytes: u64,
        has_room: impl FnOnce(usize) -> bool,
    ) -> Option<()> {
        let bits = size.checked_ilog2().filter(|_| bytes > 0)?;
        let class = match self.position(bits) {
            Ok(index) if !self.classes[index].would_keep(unit, size, bytes) => {
                &mut self.classes[index]
            }
            _ => {
                let most = unit.len() + (self.classes.len() + 2) * size_of::<SizeClass>();
                has_room(most).then(|| self.keep(bits, unit, size, bytes))?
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
    fn keep(&mut self, bits: u32, name: &str, size: u64, bytes: u64) -> &mut SizeClass {
        let unit = SizedUnit { name: name.into(), size, bytes, allowance: self.allowance(size) };
        let class = self.class(bits);
        class.keep(unit);
        class
    }

    /// A pass that reuses a buffer pays for it only when a unit is about the largest so far. The
    /// earlier units of that kind show the price, which is scaled to this unit's size.
    fn allowance(&self, size: u64) -> Option<u64> {
        let (largest, _) = self.classes.last()?.means();
        let scale = size as f64 / largest;
        let paid = self.kept().filter(|unit| unit.may_have_grown_buffers()).map(|unit| unit.bytes);
        Some(if scale < 0.25 { 0 } else { (scale * paid.max().unwrap_or(0) as f64) as u64 })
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
                worst.allowance = growth.allowance(worst.size);
            }
            growth.classes.push(SizeClass { bits, ..class });
        }
        growth
    }
}
