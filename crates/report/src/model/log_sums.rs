//! Sums from which a line can be fitted to the logarithms of units' sizes and bytes.
//!
//! Logarithms turn a power into a slope, and keep one large unit from outweighing all the others.

/// Logarithms are to base 2, in steps of this part of one. As integers, they add up in any order.
const STEPS: f64 = 1024.0;

/// Sums over some units, where x is the logarithm of a unit's size and y that of its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct LogSums {
    x: u64,
    y: u64,
    xx: u64,
    xy: u64,
    yy: u64,
}

impl LogSums {
    #[inline]
    pub(super) fn of(size: u64, bytes: u64) -> Self {
        let log = |value: u64| u64::from(((value as f32).log2() * STEPS as f32 + 0.5) as u32);
        let (x, y) = (log(size), log(bytes));
        Self { x, y, xx: x * x, xy: x * y, yy: y * y }
    }

    #[inline]
    pub(super) fn add(&mut self, other: Self) {
        *self = self.zip(other, u64::saturating_add);
    }

    #[cfg(feature = "json")]
    pub(super) fn times(self, count: u64) -> Self {
        self.zip(self, |sum, _| sum.saturating_mul(count))
    }

    #[inline]
    fn zip(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            x: join(self.x, other.x),
            y: join(self.y, other.y),
            xx: join(self.xx, other.xx),
            xy: join(self.xy, other.xy),
            yy: join(self.yy, other.yy),
        }
    }
}

/// Some units as points, with x and y as in [`LogSums`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cloud {
    pub(super) units: u64,
    pub(super) sums: LogSums,
}

impl Cloud {
    pub(super) fn add(&mut self, other: Self) {
        self.units = self.units.saturating_add(other.units);
        self.sums.add(other.sums);
    }

    pub(super) fn remove(&mut self, other: Self) {
        self.units = self.units.saturating_sub(other.units);
        self.sums = self.sums.zip(other.sums, u64::saturating_sub);
    }

    /// The mean logarithm of the sizes.
    pub(super) fn x(&self) -> f64 {
        self.sums.x as f64 / STEPS / self.units as f64
    }

    /// The mean logarithm of the bytes.
    pub(super) fn y(&self) -> f64 {
        self.sums.y as f64 / STEPS / self.units as f64
    }

    /// The sum of the squared distances of the points from a line of this slope through their mean.
    pub(super) fn scatter(&self, slope: f64) -> f64 {
        let LogSums { xx, xy, yy, .. } = self.sums;
        let squares = yy as f64 - 2.0 * slope * xy as f64 + slope * slope * xx as f64;
        let mean = self.y() - slope * self.x();
        (squares / (STEPS * STEPS) - self.units as f64 * mean * mean).max(0.0)
    }
}
