//! How a pass's bytes grow with the size of its units.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::arithmetic::add;

/// How many of the largest classes are fitted. In smaller units, a fixed cost hides the slope.
const FITTED: usize = 5;
/// A slope needs this many classes, and mean sizes this many times apart.
const FEWEST: usize = 3;
const NARROWEST_SPAN: f64 = 3.0;
/// How far a slope must lie above that of n log n to count as steep.
const MARGIN: f64 = 0.25;

/// A row's bytes by the size of its units, heap and regions together, nested scopes included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct Growth(
    /// Class k holds the sizes from 2^k up to 2^(k+1).
    pub BTreeMap<u32, SizeClass>,
);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct SizeClass {
    pub units: u64,
    pub sizes: u64,
    pub bytes: u64,
    /// The unit that took most bytes.
    pub worst: SizedUnit,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub struct SizedUnit {
    pub name: String,
    pub size: u64,
    pub bytes: u64,
}

/// The line through the logarithms of mean size and mean bytes.
#[derive(Clone, Copy, Debug)]
pub struct Fit<'a> {
    pub exponent: f64,
    /// The natural logarithm of the bytes at size 1.
    pub intercept: f64,
    /// Whether the bytes grow clearly faster than n log n.
    pub is_steep: bool,
    /// The smallest class that was fitted. Every larger one that has bytes was fitted too.
    pub first_class: u32,
    /// The unit that took most bytes in the fitted classes.
    pub worst: &'a SizedUnit,
}

impl Fit<'_> {
    /// What a unit of ten times the worst one's size would take.
    pub fn tenfold(&self) -> u64 {
        (self.worst.bytes as f64 * 10f64.powf(self.exponent)) as u64
    }
}

impl SizeClass {
    /// The mean size and the mean bytes of its units.
    pub fn means(&self) -> (f64, f64) {
        let units = self.units.max(1) as f64;
        (self.sizes as f64 / units, self.bytes as f64 / units)
    }

    /// Ties break by size and name, so the order in which units come does not matter.
    #[inline]
    fn offer(&mut self, name: &str, size: u64, bytes: u64) {
        let worst = &mut self.worst;
        if self.units == 0
            || (Reverse(bytes), size, name) < (Reverse(worst.bytes), worst.size, &*worst.name)
        {
            name.clone_into(&mut worst.name);
            (worst.size, worst.bytes) = (size, bytes);
        }
    }

    #[inline]
    fn add(&mut self, units: u64, sizes: u64, bytes: u64) {
        add(&mut self.units, units);
        add(&mut self.sizes, sizes);
        add(&mut self.bytes, bytes);
    }
}

impl Growth {
    /// Adds one unit, with the bytes of all the row's calls in it. A size of zero says nothing.
    /// If that needs some bytes of the heap and `has_room` says no to them, nothing is added.
    #[inline]
    pub fn record_if_room(
        &mut self,
        unit: &str,
        size: u64,
        bytes: u64,
        has_room: impl FnOnce(usize) -> bool,
    ) -> Option<()> {
        let key = size.checked_ilog2()?;
        let class = match self.0.get_mut(&key) {
            Some(class) if class.worst.name.capacity() >= unit.len() => class,
            _ => has_room(2 * unit.len()).then(|| self.0.entry(key).or_default())?,
        };
        // With room for this name now, no name as short will need the heap again.
        class.worst.name.reserve(unit.len().saturating_sub(class.worst.name.len()));
        class.offer(unit, size, bytes);
        class.add(1, size, bytes);
        Some(())
    }

    pub fn merge(&mut self, other: &Self) {
        for (&key, more) in &other.0 {
            let class = self.0.entry(key).or_default();
            class.offer(&more.worst.name, more.worst.size, more.worst.bytes);
            class.add(more.units, more.sizes, more.bytes);
        }
    }

    /// `None` if there are too few classes.
    pub fn fit(&self) -> Option<Fit<'_>> {
        // Size 1 is left out, since n log n is zero there.
        let usable = self.0.iter().filter(|(_, class)| class.bytes > 0 && class.means().0 >= 2.0);
        let classes: Vec<_> = usable.rev().take(FITTED).collect();
        let means: Vec<_> = classes.iter().map(|(_, class)| class.means()).collect();
        let span = means.first()?.0 / means.last()?.0;
        if means.len() < FEWEST || span < NARROWEST_SPAN {
            return None;
        }
        let (exponent, intercept) = line(&means);
        // Between small sizes n log n has a steep slope itself, so it is divided out.
        let relative: Vec<_> =
            means.iter().map(|&(size, bytes)| (size, over_n_log_n(size, bytes))).collect();
        let (excess, _) = line(&relative);
        // A buffer that doubles explains a factor of two, and a pass that starts work only at some
        // size explains a jump from the smallest class.
        let is_steep = excess >= MARGIN
            && span.powf(excess) > 2.0
            && line(&relative[..relative.len() - 1]).0 >= MARGIN
            && mostly_rise(classes.iter().rev().map(|(_, class)| &class.worst));
        let worst = classes.iter().map(|(_, class)| &class.worst).max_by_key(|unit| unit.bytes)?;
        Some(Fit { exponent, intercept, is_steep, first_class: *classes.last()?.0, worst })
    }
}

fn over_n_log_n(size: f64, bytes: f64) -> f64 {
    bytes / (size * size.ln())
}

/// Whether most steps between these units, smallest first, are steeper than n log n.
///
/// A pass that reuses its buffers allocates only for the largest unit so far. Such units are a
/// greater part of the larger classes, so its means rise steeply, though no unit's bytes do.
fn mostly_rise<'a>(units: impl Iterator<Item = &'a SizedUnit>) -> bool {
    let relative = Vec::from_iter(units.map(|it| over_n_log_n(it.size as f64, it.bytes as f64)));
    2 * relative.windows(2).filter(|step| step[1] > step[0]).count() >= relative.len()
}

/// The slope and intercept of the least-squares line through the logarithms of `points`.
fn line(points: &[(f64, f64)]) -> (f64, f64) {
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        points.iter().map(|(x, y)| of(x.ln(), y.ln())).sum::<f64>() / points.len() as f64
    };
    let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
    let slope = mean(&|x, y| (x - mean_x) * (y - mean_y)) / mean(&|x, _| (x - mean_x).powi(2));
    (slope, mean_y - slope * mean_x)
}
