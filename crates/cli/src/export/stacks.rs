//! A row's figures by call stack, for the formats that draw flame graphs.

use clap::ValueEnum;
use regionscope_report::internal::{SiteFigures, figures_of};
use regionscope_report::{Report, Row};

/// What a flame graph's widths stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum FlameFigure {
    /// Bytes asked for, freed since or not
    Allocated,
    /// Bytes that were live at the peak
    HeldAtPeak,
    /// Bytes that were live when the report was taken
    HeldAtEnd,
    /// Requests for memory
    Requests,
    /// Heap bytes that were freed before their pass ended. It needs sites
    Temporary,
    /// How far passes raised the resident peak. It has no lines
    Resident,
}

impl FlameFigure {
    /// The row's figure without nested rows, or 0 if it was not recorded.
    pub(super) fn of_row(self, row: &Row) -> u64 {
        let own = figures_of(row);
        let heap_requests = own.heap.as_ref().and_then(|heap| heap.self_requests);
        let figure = match self {
            Self::Allocated => Some(row.self_allocated()),
            Self::HeldAtPeak => own.self_held.map(|held| held.at_peak),
            Self::HeldAtEnd => own.self_held.map(|held| held.at_end),
            Self::Requests => own
                .regions
                .self_requests
                .into_iter()
                .chain(heap_requests)
                .reduce(u64::saturating_add),
            Self::Temporary => Some(own.sites.total().temporary.bytes),
            Self::Resident => row.own_part(Row::resident_rise),
        };
        figure.unwrap_or(0)
    }

    fn of_stack(self, figures: &SiteFigures) -> u64 {
        match self {
            Self::Allocated => figures.allocated.bytes,
            Self::HeldAtPeak => figures.held_at_peak.bytes,
            Self::HeldAtEnd => figures.held_at_end.bytes,
            Self::Requests => figures.allocated.count,
            Self::Temporary => figures.temporary.bytes,
            Self::Resident => 0,
        }
    }

    /// Shares the row's own figure out among its stacks, so that passes keep their widths whatever
    /// the samples were. It gives each stack's part, and last what no stack accounts for.
    pub(super) fn parts(self, row: &Row) -> Vec<u64> {
        let estimates = || figures_of(row).sites.iter().map(|(_, figures)| self.of_stack(figures));
        let mut sampled: u128 = estimates().map(u128::from).sum();
        let mut left = self.of_row(row);
        let mut parts = Vec::from_iter(estimates().map(u128::from).map(|estimate| {
            let part = (u128::from(left) * estimate / sampled.max(1)) as u64;
            (left, sampled) = (left - part, sampled - estimate);
            part
        }));
        parts.push(left);
        parts
    }

    /// Whether the report recorded this figure.
    pub(super) fn is_in(self, report: &Report) -> bool {
        let total = report.total();
        match self {
            Self::Allocated => true,
            Self::Resident => total.resident_rise().is_some(),
            Self::HeldAtPeak | Self::HeldAtEnd => total.held_at_peak().is_some(),
            Self::Requests => total.requests().is_some(),
            Self::Temporary => {
                report.walk().any(|(_, row)| !figures_of(row).sites.total().has_only_bytes())
            }
        }
    }
}
