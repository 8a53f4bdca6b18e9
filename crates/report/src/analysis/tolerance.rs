//! When growth in a figure counts as over a threshold.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::diff::Change;
use super::figure::Figure;
use super::pairing::ROOT;
use super::threshold::Threshold;
use crate::Row;

/// A share is taken of at least this many bytes, and of at least this part of the run's total.
const SMALLEST_BASE: i128 = 8 << 10;
const SMALLEST_PART: i128 = 50;
/// A region's next segment is at most a page more than all before it, up to the largest.
const PAGE: i128 = 4 << 10;
const LARGEST_SEGMENT: i128 = 2 << 20;

impl Change<'_> {
    /// Whether one of its compared figures grew by more than a size, or a share of its old amount.
    ///
    /// Against a size, a request counts as 16 bytes. A share of a small figure is taken of 8 kB
    /// instead, or of 2% of the run's total if that is more.
    ///
    /// Growth does not count as far as it may come from sampling, from a saving in another pass, or from data that has moved from
    /// the heap into a region. Nor does what the scheduling of threads may explain, unless the
    /// threshold is zero.
    pub fn exceeds(&self, threshold: Threshold) -> bool {
        !self.figures_over(&[threshold]).is_empty()
    }

    /// The figures that exceed every threshold, of which there must be one. The figure with most
    /// growth that counts comes first.
    pub(crate) fn figures_over(&self, thresholds: &[Threshold]) -> Vec<Figure> {
        let has_size = thresholds.iter().any(|limit| matches!(limit, Threshold::Bytes(_)));
        let is_exact = thresholds.iter().all(|limit| limit.compare(0, u64::MAX).is_ge());
        let over = Figure::ALL.iter().filter_map(|&figure| {
            let amounts =
                self.amounts(figure).filter(|it| it.rise() > 0 && !thresholds.is_empty())?;
            let scheduling = if is_exact { 0 } else { self.for_scheduling(figure) };
            let excused = self.margin(figure)
                + self.for_regions(figure)
                + self.for_savings(figure)
                + scheduling;
            let floor = if has_size { 0 } else { self.smallest_base(figure) };
            let bytes = |amount: i128| amount.clamp(0, u64::MAX.into()) as u64;
            let rise = bytes(figure.weigh(amounts.rise() - excused));
            let base = bytes(figure.weigh(amounts.old.abs()).max(floor));
            let is_over = thresholds.iter().all(|limit| limit.compare(rise, base).is_gt());
            is_over.then_some((Reverse(rise), figure))
        });
        BTreeSet::from_iter(over).into_iter().map(|(_, figure)| figure).collect()
    }

    fn smallest_base(&self, figure: Figure) -> i128 {
        let total = self.reports.old.total_row();
        let whole = match figure {
            Figure::Allocated | Figure::Requests => figure.read(total, true).unwrap_or(0),
            _ => total.peak().into(),
        };
        SMALLEST_BASE.max(figure.weigh(whole) / SMALLEST_PART)
    }

    fn for_scheduling(&self, figure: Figure) -> i128 {
        self.scheduling.map_or(0, |scheduling| match self.index {
            ROOT => scheduling.for_total(figure),
            _ => scheduling.for_row(figure, self.rows),
        })
    }

    /// When one pass leaves less behind, a later one has less to free, and so retains more.
    fn for_savings(&self, figure: Figure) -> i128 {
        if figure == Figure::Retained && self.index != ROOT { self.left_less } else { 0 }
    }

    fn rise_of(&self, read: fn(&Row) -> u64) -> i128 {
        self.rows.map(|row| row.map_or(0, read).into()).rise()
    }

    /// Data that moves from the heap to a region stays until the region is reset, and needs
    /// segments. Allocated bytes and the peak still show whether the move cost anything.
    fn for_regions(&self, figure: Figure) -> i128 {
        let left_heap = -self.rise_of(|row| row.heap().map_or(0, |heap| heap.allocated()));
        let moved = left_heap.min(self.rise_of(|row| row.regions().allocated())).max(0);
        let more_in_use = self.rise_of(|row| row.regions().peak());
        match figure {
            Figure::Retained | Figure::HeldAtEnd | Figure::HeldAtPeak => moved,
            // A few more bytes in use can take a whole new segment, as large as all before it.
            Figure::Segments if more_in_use > 0 => {
                let moved = moved.min(more_in_use);
                let before = self.amounts(figure).map_or(0, |amounts| amounts.old) + moved;
                moved + (before + PAGE).min(LARGEST_SEGMENT)
            }
            _ => 0,
        }
    }
}
