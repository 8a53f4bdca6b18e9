//! What is too small for a view to show.

use super::columns::Sort;
use super::threshold::Threshold;
use super::view::View;
use crate::Row;
use crate::model::figures::NOTABLE_RISE;
use crate::model::stacks::SiteFigures;

/// The bytes that make a row, a line or a type large or small.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Amounts {
    allocated: u64,
    at_peak: u64,
    at_end: u64,
    /// A row's notable rise of resident memory, or for the total, the resident peak.
    resident: u64,
}

impl Amounts {
    pub(crate) fn allocated(allocated: u64) -> Self {
        Self { allocated, ..Self::default() }
    }

    /// In millionths. What is held at the end counts against the peak, since it may all be a trifle.
    pub(crate) fn greatest_share(self, whole: Self) -> u64 {
        let share = |part: u64, whole: u64| (1e6 * part as f64 / whole.max(1) as f64) as u64;
        let held = share(self.at_peak.max(self.at_end), whole.at_peak);
        share(self.allocated, whole.allocated).max(held).max(share(self.resident, whole.resident))
    }
}

impl Row {
    pub(crate) fn amounts(&self) -> Amounts {
        let (at_peak, at_end) = (self.held_at_peak().unwrap_or(0), self.held_at_end().unwrap_or(0));
        let rise = self.resident_rise().filter(|&rise| rise > NOTABLE_RISE);
        let resident = self.figures.resident_peak.or(rise).unwrap_or(0);
        Amounts { allocated: self.allocated(), at_peak, at_end, resident }
    }
}

impl SiteFigures {
    pub(crate) fn amounts(&self) -> Amounts {
        let (at_peak, at_end) = (self.held_at_peak.bytes, self.held_at_end.bytes);
        Amounts { allocated: self.allocated.bytes, at_peak, at_end, resident: 0 }
    }
}

/// A view's cutoff, with the totals that a share is of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cutoff {
    threshold: Option<Threshold>,
    sort: Sort,
    whole: Amounts,
}

impl Cutoff {
    pub(crate) fn new(view: &View, whole: Amounts) -> Self {
        Self { threshold: view.cutoff, sort: view.sort, whole }
    }

    /// A view that is sorted by held bytes judges by those. Any other keeps whatever allocated
    /// enough, held enough of the peak or raised resident memory enough, so that churn does not hide a holder.
    pub(crate) fn cuts(&self, part: Amounts) -> bool {
        let (Some(threshold), whole) = (self.threshold, self.whole) else { return false };
        let is_under = |part, whole| threshold.compare(part, whole).is_lt();
        match self.sort {
            Sort::HeldAtPeak if whole.at_peak > 0 => is_under(part.at_peak, whole.at_peak),
            Sort::HeldAtEnd if whole.at_end > 0 => is_under(part.at_end, whole.at_end),
            _ => {
                is_under(part.allocated, whole.allocated)
                    && (whole.at_peak == 0 || is_under(part.at_peak, whole.at_peak))
                    && (part.resident == 0 || is_under(part.resident, whole.resident))
            }
        }
    }
}
