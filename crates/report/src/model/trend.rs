//! What a pass's units say: how its bytes grow with their size, and which units break that trend.

use std::f64::consts::LN_2;

use super::{Growth, LogSums, Order, STEPS, SizedUnit, counts, list};
use crate::HAS_FIGURES;

/// How many of the largest classes are fitted. In smaller units, a fixed cost hides the slope.
const FITTED: usize = 5;
/// A slope needs this many classes, and typical sizes this many times apart.
const FEWEST: usize = 3;
const NARROWEST_SPAN: f64 = 3.0;
/// This many units give a typical cost. More do not add to a class's weight in a fit, or the many
/// small units would drown out the few large ones.
const ENOUGH: u64 = 16;
/// No unit is unusual among fewer others than this.
const FEWEST_PEERS: u64 = 8;
/// A fit with a wider margin is poor.
const WIDEST_MARGIN: f64 = 0.5;
/// How far a slope must lie above that of n log n to count as steep.
const STEEPER_BY: f64 = 0.25;
/// An unusual unit takes this many times its prediction, and this many bytes more. It also lies
/// this many standard deviations out, which chance does to one unit in 200,000.
const UNUSUAL_FACTOR: f64 = 10.0;
const UNUSUAL_BYTES: f64 = 1024.0;
const UNUSUAL_DEVIATIONS: f64 = 4.4;

/// The line through the logarithms of size and bytes, with any unusual units left out.
#[derive(Clone, Copy, Debug)]
pub struct Fit<'a> {
    pub exponent: f64,
    /// The true exponent is within this much of `exponent`, in about 19 fits of 20.
    pub margin: f64,
    /// The natural logarithm of the bytes at size 1.
    pub intercept: f64,
    /// Whether the fit is good, and the bytes grow clearly faster than n log n.
    pub is_steep: bool,
    /// The `bits` of the smallest class that was fitted.
    pub first_class: u32,
    /// The unit that took most bytes among those that follow the line.
    pub worst: &'a SizedUnit,
}

impl Fit<'_> {
    /// Whether the units follow the line well enough for its exponent to be stated.
    pub fn is_good(&self) -> bool {
        self.margin <= WIDEST_MARGIN
    }

    /// What a unit of ten times the worst one's size would take.
    pub fn tenfold(&self) -> u64 {
        (self.worst.bytes as f64 * 10f64.powf(self.exponent)) as u64
    }
}

/// A unit on which a pass took far more bytes than the unit's size predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnusualUnit<'a> {
    unit: &'a SizedUnit,
    predicted: u64,
}

impl<'a> UnusualUnit<'a> {
    /// The name that the program gave it.
    pub fn name(&self) -> &'a str {
        &self.unit.name
    }

    /// The size that the program gave it.
    pub fn size(&self) -> u64 {
        self.unit.size
    }

    /// What the pass allocated for it, heap and regions together, nested passes included.
    pub fn bytes(&self) -> u64 {
        self.unit.bytes
    }

    /// What the pass's other units predict for one of this size.
    pub fn predicted(&self) -> u64 {
        self.predicted
    }

    /// How many times the predicted bytes it took. This is at least 10.
    pub fn factor(&self) -> f64 {
        self.unit.bytes as f64 / self.predicted as f64
    }

    /// The bytes that it took beyond the prediction.
    pub fn excess(&self) -> u64 {
        self.unit.bytes.saturating_sub(self.predicted)
    }
}

impl Growth {
    /// `None` if there are too few classes. The fit may still be poor: see [`Fit::is_good`].
    #[inline(never)]
    pub fn fit(&self) -> Option<Fit<'_>> {
        let true = HAS_FIGURES else { return None };
        let (clouds, outliers) = self.sift();
        // Size 1 is left out, since n log n is zero there.
        let mut usable = list(self.classes.iter().zip(&clouds).rev());
        usable.retain(|(class, cloud)| class.bytes > 0 && cloud.units > 0 && class.bits > 0);
        usable.truncate(FITTED);
        let classes = list(usable.iter().map(|it| it.0));
        let clouds = list(usable.iter().map(|it| *it.1));
        let line = Regression::through(&clouds)?;
        let margin = line.margin(&clouds);

        // Between small sizes n log n has a steep slope itself, so it is divided out.
        let excess = |clouds: &[Cloud]| {
            Regression::fitted(clouds, |cloud| cloud.y() - cloud.x() - cloud.x().log2()).slope
        };
        // A pass that reuses its buffers pays for them in a greater part of the larger units. That
        // bends the line upwards a little, though the costliest units are no dearer for their size.
        let costliest = list(classes.iter().map(|class| point(&class.worst)));
        // A buffer that doubles explains a factor of two, and a pass that starts work only at some
        // size explains a jump from the smallest class.
        let is_steep = margin <= WIDEST_MARGIN
            && excess(&clouds) >= STEEPER_BY.max(1.5 * margin).max(1.0 / span(&clouds))
            && excess(&clouds[..clouds.len() - 1]) >= STEEPER_BY
            && (excess(&clouds) >= 2.0 * STEEPER_BY || excess(&costliest) > 0.0);

        let is_outlier = |unit| outliers.iter().any(|outlier| outlier.unit == unit);
        let kept = classes.iter().flat_map(|class| class.kept());
        Some(Fit {
            exponent: line.slope,
            margin,
            intercept: (line.y - line.slope * line.x) * LN_2,
            is_steep,
            first_class: classes.last()?.bits,
            worst: kept.max_by_key(|&unit| (!is_outlier(unit), unit.bytes))?,
        })
    }

    /// The exponent, if the fit is good.
    pub fn exponent(&self) -> Option<f64> {
        self.fit().filter(Fit::is_good).map(|fit| fit.exponent)
    }

    /// The unusual units, the one with the largest excess first.
    #[inline(never)]
    pub fn unusual(&self) -> Vec<UnusualUnit<'_>> {
        let true = HAS_FIGURES else { return Vec::new() };
        let mut outliers = self.sift().1;
        // Shared bytes are no excuse for taking four times what all the other units do, in a pass whose
        // bytes follow size, and four times what any other paid for its size.
        let all: f64 = self.classes.iter().map(|class| class.bytes as f64).sum();
        let dominates = |unit: &SizedUnit| {
            let mut others = self.kept().filter(|&other| other != unit);
            let rate = unit.bytes as f64 / unit.size as f64;
            unit.bytes as f64 > 0.8 * all
                && self.exponent().is_some_and(|power| power > 0.75)
                && others.all(|other| rate > 4.0 * other.shared() as f64 / other.size as f64)
        };
        outliers.retain(|&UnusualUnit { unit, predicted }| {
            let own = unit.bytes.saturating_sub(unit.shared()) as f64;
            is_far(own, predicted as f64, UNUSUAL_FACTOR) || dominates(unit)
        });
        outliers.largest_first(|outlier| outlier.excess());
        outliers
    }

    /// Takes the kept units out of their classes, and puts back those that the rest predict.
    /// It goes from the smallest up, so that two huge units cannot vouch for each other.
    /// It gives the units of each class without the outliers, and the outliers.
    fn sift(&self) -> (Vec<Cloud>, Vec<UnusualUnit<'_>>) {
        let (mut clouds, mut suspects, mut outliers) = (Vec::new(), Vec::new(), Vec::new());
        for (index, class) in self.classes.iter().enumerate() {
            clouds.push(Cloud::new(class.units, class.logs));
            for unit in class.kept() {
                clouds[index] = clouds[index].zip(point(unit), u64::saturating_sub);
                suspects.push((index, unit));
            }
        }
        suspects.order_by(|a, b| (a.0, a.1.bytes).cmp(&(b.0, b.1.bytes)));
        for &(index, unit) in &suspects {
            // Few units pass the first test, and each of the others is far more work.
            let is_far = |predicted, factor| is_far(unit.bytes as f64, predicted, factor);
            let of_scatter = || (UNUSUAL_DEVIATIONS * deviation(&clouds)).exp2();
            let predicted =
                predict(&clouds, index, point(unit).x(), |least| is_far(least, UNUSUAL_FACTOR));
            match predicted.filter(|&it| is_far(it, UNUSUAL_FACTOR) && is_far(it, of_scatter())) {
                Some(it) => outliers.push(UnusualUnit { unit, predicted: it.max(1.0) as u64 }),
                None => clouds[index].merge(&point(unit)),
            }
        }
        (clouds, outliers)
    }
}

fn is_far(bytes: f64, predicted: f64, least_factor: f64) -> bool {
    bytes >= (predicted * least_factor).max(predicted + UNUSUAL_BYTES)
}

fn point(unit: &SizedUnit) -> Cloud {
    Cloud::new(1, LogSums::of(unit.size, unit.bytes))
}

/// The bytes of a unit in the class `index` whose size has the logarithm `x`, from the units nearest
/// in size. It errs on the high side. `None` if there are too few units to go by, or if the least
/// that it could give is not `of_interest`.
fn predict(
    clouds: &[Cloud],
    index: usize,
    x: f64,
    of_interest: impl Fn(f64) -> bool,
) -> Option<f64> {
    let (below, above) = clouds.split_at(index + 1);
    let below = || below.iter().rev().filter(|cloud| cloud.units > 0);
    let (mut peers, mut nearest) = (Cloud::default(), below().chain(above));
    while peers.units < ENOUGH
        && let Some(cloud) = nearest.next()
    {
        peers.merge(cloud);
    }
    let along = |slope: f64| (peers.y() + slope * (x - peers.x())).exp2();
    (peers.units >= FEWEST_PEERS && of_interest(along(1.0))).then(|| {
        let fitted = list(below().take(FITTED).copied());
        let slope = Regression::through(&fitted).map_or(0.0, |line| line.slope);
        // A larger unit is allowed at least linear growth, and a smaller one at most linear savings.
        along(if x > peers.x() { slope.max(1.0) } else { slope.clamp(0.0, 1.0) })
    })
}

/// The standard deviation of the logarithm of bytes, among units of about one size.
fn deviation(clouds: &[Cloud]) -> f64 {
    let filled = list(clouds.iter().copied().filter(|cloud| cloud.units > 1));
    let scatter = |slope| total(&filled, &|cloud| cloud.scatter(slope));
    let freedom = total(&filled, &|cloud| (cloud.units - 1) as f64);
    (scatter(0.0).min(scatter(1.0)).min(scatter(2.0)) / freedom.max(1.0)).sqrt()
}

/// How many doublings lie between the typical sizes of the first and the last cloud.
fn span(clouds: &[Cloud]) -> f64 {
    clouds.first().zip(clouds.last()).map_or(0.0, |(first, last)| (first.x() - last.x()).abs())
}

/// It has many callers, and each would get its own unrolled loop.
#[inline(never)]
fn total(clouds: &[Cloud], of: &dyn Fn(&Cloud) -> f64) -> f64 {
    clouds.iter().map(of).sum()
}

fn weight(cloud: &Cloud) -> f64 {
    cloud.units.min(ENOUGH) as f64
}

/// A weighted least-squares line through the middles of some clouds.
struct Regression {
    /// The weighted mean of the middles, which the line passes through.
    x: f64,
    y: f64,
    slope: f64,
    /// The weighted sum of the squared distances of the middles from `x`.
    spread: f64,
}

impl Regression {
    /// `None` if the clouds are too few or too close together.
    fn through(clouds: &[Cloud]) -> Option<Self> {
        let has_slope = clouds.len() >= FEWEST && span(clouds) >= NARROWEST_SPAN.log2();
        has_slope.then(|| Self::fitted(clouds, Cloud::y))
    }

    fn fitted(clouds: &[Cloud], y_of: fn(&Cloud) -> f64) -> Self {
        let sum = |of: &dyn Fn(&Cloud) -> f64| total(clouds, &|cloud| weight(cloud) * of(cloud));
        let (x, y) = (sum(&Cloud::x) / sum(&|_| 1.0), sum(&y_of) / sum(&|_| 1.0));
        let spread = sum(&|cloud| (cloud.x() - x).powi(2));
        Self { x, y, slope: sum(&|cloud| (cloud.x() - x) * (y_of(cloud) - y)) / spread, spread }
    }

    /// Half the width of the slope's 95% confidence interval. It is wide if the units scatter
    /// around the line, and also if they agree with each other but do not lie on a line.
    fn margin(&self, clouds: &[Cloud]) -> f64 {
        let sum = |of: &dyn Fn(&Cloud, f64) -> f64| total(clouds, &|it| of(it, it.units as f64));
        let miss = |cloud: &Cloud| (cloud.y() - self.y - self.slope * (cloud.x() - self.x)).powi(2);
        let pull = |cloud: &Cloud| (weight(cloud) * (cloud.x() - self.x) / self.spread).powi(2);
        let freedom = sum(&|_, units| units) - 2.0;
        let scatter = sum(&|cloud, units| cloud.scatter(self.slope) + units * miss(cloud));
        let from_units = scatter / freedom * sum(&|cloud, units| pull(cloud) / units);
        let misses = sum(&|cloud, _| weight(cloud) * miss(cloud));
        let from_classes = misses / (clouds.len() - 2) as f64 / self.spread;
        // This is close to Student's t, which allows for a variance that few units have shown.
        let t = 1.96 + 2.4 / freedom + 8.0 / freedom.powi(3);
        t * from_units.max(from_classes).sqrt()
    }
}

counts! {
    /// How many units there are, and their [`LogSums`].
    Cloud { units, x, y, xx, xy, yy }
}

impl Cloud {
    fn new(units: u64, LogSums { x, y, xx, xy, yy }: LogSums) -> Self {
        Self { units, x, y, xx, xy, yy }
    }

    /// The mean logarithm of the sizes.
    fn x(&self) -> f64 {
        self.x as f64 / STEPS / self.units as f64
    }

    /// The mean logarithm of the bytes.
    fn y(&self) -> f64 {
        self.y as f64 / STEPS / self.units as f64
    }

    /// The sum of the squared distances of the points from a line of this slope through their mean.
    fn scatter(&self, slope: f64) -> f64 {
        let Self { xx, xy, yy, .. } = *self;
        let squares = yy as f64 - 2.0 * slope * xy as f64 + slope * slope * xx as f64;
        let mean = self.y() - slope * self.x();
        (squares / (STEPS * STEPS) - self.units as f64 * mean * mean).max(0.0)
    }
}
