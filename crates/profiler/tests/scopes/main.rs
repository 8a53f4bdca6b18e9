//! What scopes record, through the public API.

#![cfg(feature = "profile")]

mod caps;
mod census;
mod contexts;
mod figures;
mod foreign;
mod handover;
mod misuse;
mod names;
mod options;
mod threads;
mod time;
mod totals;
mod units;

use regionscope_profiler::Profile;
use regionscope_region::Region;
use regionscope_report::{Mark, Report, Row, RowKind};

fn fill(region: &Region, bytes: usize) {
    region.alloc_slice_fill_copy(bytes, 0u8);
}

fn profile_with(options: &str) -> Profile {
    Profile::with_options(options.parse().unwrap())
}

/// Calls, allocated, self, retained and peak.
#[track_caller]
fn figures(report: &Report, path: &[&str]) -> (u64, u64, u64, i64, u64) {
    let row = report.pass(path).unwrap_or_else(|| panic!("no {path:?} in\n{report}"));
    (row.calls(), row.allocated(), row.self_allocated(), row.retained(), row.peak())
}

#[track_caller]
fn marks(report: &Report, path: &[&str]) -> Vec<Mark> {
    report.pass(path).unwrap_or_else(|| panic!("no {path:?} in\n{report}")).marks().collect()
}

fn outside(report: &Report) -> Option<&Row> {
    report.rows().iter().find(|row| row.kind() == RowKind::Outside)
}

fn total(report: &Report) -> u64 {
    report.rows().iter().map(Row::allocated).sum()
}
