//! What a pass took for its units, kept in classes of size so that the record stays small.

use std::cmp::Reverse;
use std::{iter, mem};

use super::counts;

/// A class keeps its costliest unit, and up to this many in all if the others take `NOTABLE` bytes.
const KEPT: usize = 3;
const NOTABLE: u64 = 64 << 10;

/// A row's bytes by the size of its units, heap and regions together, nested scopes included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Growth {
    /// Smallest first.
    pub(crate) classes: Vec<SizeClass>,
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
    pub(crate) logs: LogSums,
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
    pub(crate) allowance: Option<u64>,
}

impl SizedUnit {
    /// The part of the bytes that went, or may have gone, to enlarging what all units use.
    pub(crate) fn shared(&self) -> u64 {
        let is_allowed = self.allowance.is_none_or(|allowance| self.bytes / 6 <= allowance);
        self.shared.unwrap_or(if is_allowed { self.bytes } else { 0 })
    }

    /// The costliest unit sorts first. Ties break by size and name, and never by which came first.
    fn rank(&self) -> (Reverse<u64>, u64, &str, u64) {
        (Reverse(self.bytes), self.size, &self.name, self.shared())
    }
}

impl SizeClass {
    pub(crate) fn kept(&self) -> impl Iterator<Item = &SizedUnit> {
        iter::once(&self.worst).chain(&self.runners_up)
    }

    #[inline]
    fn would_keep(&self, name: &str, size: u64, bytes: u64) -> bool {
        let beats =
            |it: &SizedUnit| (Reverse(bytes), size, name) < (Reverse(it.bytes), it.size, &it.name);
        let rival = if bytes < NOTABLE { Some(&self.worst) } else { self.runners_up.get(KEPT - 2) };
        rival.is_none_or(beats)
    }

    fn keep(&mut self, mut unit: SizedUnit) {
        if unit.rank() < self.worst.rank() {
            mem::swap(&mut unit, &mut self.worst);
        }
        if unit.bytes >= NOTABLE {
            let place = self.runners_up.partition_point(|kept| kept.rank() < unit.rank());
            self.runners_up.insert(place, unit);
            self.runners_up.truncate(KEPT - 1);
        }
    }
}

impl Growth {
    /// Records a unit that its class would not keep by name, as most are. It says false for any other.
    #[inline(always)]
    pub fn add_ordinary(&mut self, unit: &str, size: u64, bytes: u64) -> bool {
        let Some(bits) = size.checked_ilog2().filter(|_| bytes > 0) else { return true };
        // The classes seldom have a gap.
        let guess = self.classes.first().map_or(0, |first| bits.wrapping_sub(first.bits) as usize);
        let at = match self.classes.get(guess) {
            Some(class) if class.bits == bits => Ok(guess),
            _ => self.position(bits),
        };
        let class = at.ok().map(|at| &mut self.classes[at]);
        let Some(class) = class.filter(|it| !it.would_keep(unit, size, bytes)) else {
            return false;
        };
        // Only a size, which the program gives, can be so large that a sum overflows.
        (class.units, class.bytes) = (class.units + 1, class.bytes.wrapping_add(bytes));
        class.sizes = class.sizes.saturating_add(size);
        class.logs = class.logs.zip(LogSums::of(size, bytes), u64::wrapping_add);
        true
    }

    /// Adds one unit, with the bytes of all the row's calls in it. A unit with no size or no bytes
    /// says nothing. If this needs some bytes of the heap and `has_room` says no, nothing is added.
    ///
    /// The `shared` bytes are those for which the unit is not to blame, since it only happened to be
    /// the one that filled a table or outgrew a buffer.
    pub fn record_if_room(
        &mut self,
        unit: &str,
        size: u64,
        [bytes, shared]: [u64; 2],
        has_room: impl FnOnce(usize) -> bool,
    ) -> Option<()> {
        if !self.add_ordinary(unit, size, bytes) {
            let most = unit.len() + (self.classes.len() + 2) * size_of::<SizeClass>();
            let (name, shared) = (has_room(most).then(|| unit.into())?, Some(shared));
            let worst = SizedUnit { name, size, bytes, shared, allowance: None };
            let (bits, logs, runners_up) = (size.ilog2(), LogSums::of(size, bytes), Vec::new());
            self.add(SizeClass { bits, units: 1, sizes: size, bytes, logs, worst, runners_up });
        }
        Some(())
    }

    /// The result is the same in any order.
    pub fn merge(&mut self, other: &Self) {
        other.classes.iter().for_each(|more| self.add(more.clone()));
    }

    /// Whether no unit with a size took any bytes.
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// The classes that have units, smallest first.
    pub fn classes(&self) -> &[SizeClass] {
        &self.classes
    }

    /// The names of the units that are kept, in all classes or in that of one `size`. A class keeps at
    /// most three, and every unusual unit is one.
    pub fn units(&self, size: Option<u64>) -> impl Iterator<Item = &str> {
        let is_asked =
            move |class: &&SizeClass| size.is_none_or(|it| it.checked_ilog2() == Some(class.bits));
        self.classes.iter().filter(is_asked).flat_map(SizeClass::kept).map(|unit| &*unit.name)
    }

    pub(crate) fn kept(&self) -> impl Iterator<Item = &SizedUnit> {
        self.classes.iter().flat_map(SizeClass::kept)
    }

    fn position(&self, bits: u32) -> Result<usize, usize> {
        self.classes.binary_search_by_key(&bits, |class| class.bits)
    }

    #[cold]
    fn add(&mut self, more: SizeClass) {
        let class = match self.position(more.bits) {
            Ok(at) => &mut self.classes[at],
            Err(at) => {
                self.classes.reserve_exact(1);
                return self.classes.insert(at, more);
            }
        };
        class.units = class.units.saturating_add(more.units);
        class.sizes = class.sizes.saturating_add(more.sizes);
        class.bytes = class.bytes.saturating_add(more.bytes);
        class.logs.merge(&more.logs);
        class.keep(more.worst);
        more.runners_up.into_iter().for_each(|unit| class.keep(unit));
    }
}

/// Logarithms are to base 2, in steps of this part of one. As integers, they add up in any order.
pub(crate) const STEPS: f64 = 1024.0;

counts! {
    /// Sums from which a line can be fitted, where x is the logarithm of a unit's size and y that of its bytes.
    /// Logarithms turn a power into a slope, and keep one large unit from outweighing all the others.
    LogSums { x, y, xx, xy, yy }
}

/// The logarithms of the numbers from 1 to 2, in steps. Each row takes two for every unit, and `log2` would
/// be a third of its cost.
static FRACTIONS: [u16; 2048] = {
    let (mut table, mut index) = ([0; 2048], 0);
    while index < table.len() {
        // The series of the logarithm in this ratio needs only four terms.
        let ratio = (index as f64 + 0.5) / (index as f64 + 0.5 + 2.0 * table.len() as f64);
        let square = ratio * ratio;
        let series =
            2.0 * ratio * (1.0 + square * (1.0 / 3.0 + square * (1.0 / 5.0 + square / 7.0)));
        table[index] = (series / std::f64::consts::LN_2 * STEPS + 0.5) as u16;
        index += 1;
    }
    table
};

impl LogSums {
    #[inline]
    pub(crate) fn of(size: u64, bytes: u64) -> Self {
        let log = |value: u64| {
            let whole = (value | 1).ilog2();
            let part = (value << (63 - whole) >> (63 - FRACTIONS.len().ilog2())) as usize;
            u64::from(whole * STEPS as u32 + u32::from(FRACTIONS[part % FRACTIONS.len()]))
        };
        let (x, y) = (log(size), log(bytes));
        Self { x, y, xx: x * x, xy: x * y, yy: y * y }
    }
}
