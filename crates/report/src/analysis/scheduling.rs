//! How much the figures of an unchanged program can vary when several threads share its work.

use std::slice;

use super::figure::Figure;
use super::pairing::Pair;
use super::sides::Sides;
use crate::model::report::run;
use crate::model::tree::walk;
use crate::{Report, Row, RowKind};

/// What two reports show of the five ways in which scheduling changes figures.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scheduling {
    threads: u64,
    /// The largest calls may or may not run at the same moment.
    overlap: i128,
    /// One more thread may have to enlarge the buffers that it reuses.
    buffers: i128,
    /// Whichever pass comes first pays for a shared table, such as an interner. So what some
    /// passes paid less may have been paid by another.
    shared_bytes: i128,
    shared_requests: i128,
    /// Whichever call finds its thread's segment full takes the next one.
    segment: i128,
    /// Whichever thread ends last frees what all shared, in a pass or in none. These are the bytes that
    /// passes now free more, and that the outside row does.
    freed_in_passes: i128,
    freed_outside: i128,
}

/// A region's segments double up to this size.
const LARGEST_SEGMENT: u64 = 2 << 20;

/// A table that doubles retains half of what it allocates, since it frees its old half.
fn most_in_tables(row: &Row) -> i128 {
    2 * i128::from(row.retained().max(0))
}

/// The most that reused buffers can have cost one thread in these rows. They were live in some
/// call, and they outlived it.
fn buffers(rows: &[Row]) -> i128 {
    let repeated = walk(rows).filter(|(_, row)| row.calls() > 1);
    let each = repeated.map(|(_, row)| i128::from(row.peak()).min(row.retained().max(0).into()));
    each.max().unwrap_or(0)
}

/// The most that the other threads can add to a peak, by each running the largest job in these rows.
///
/// A pass with many calls is a job itself. One with few may have handed out jobs. If these are not
/// passes, nothing tells their size, so all that the pass held for a while counts as one.
fn overlap(rows: &[Row], threads: u64) -> i128 {
    let job = |(_, row): (usize, &Row)| match row.children() {
        _ if row.calls() > threads => row.peak(),
        [] => row.peak().saturating_sub(row.retained().max(0).unsigned_abs()),
        _ => 0,
    };
    walk(rows).map(job).max().unwrap_or(0).saturating_mul(threads - 1).into()
}

impl Scheduling {
    /// `None` if both runs had one thread.
    pub(crate) fn new(reports: Sides<&Report>, pairs: &[Pair<'_>]) -> Option<Self> {
        let threads = run(reports.old).threads.max(run(reports.new).threads);
        if threads < 2 {
            return None;
        }
        let (mut shared_bytes, mut shared_requests) = (0, 0);
        let (mut freed_in_passes, mut freed_outside) = (0, 0);
        for rows in pairs.iter().skip(1).filter_map(|pair| pair.rows.both()) {
            let fall = |read: fn(&Row) -> u64| -rows.map(|row| read(row).into()).rise();
            let most = most_in_tables(rows.old);
            shared_bytes += fall(Row::self_allocated).clamp(0, most);
            shared_requests += fall(|row| row.requests().unwrap_or(0)).clamp(0, most / 8);
            let is_outside = rows.new.kind() == RowKind::Outside;
            let freed = if is_outside { &mut freed_outside } else { &mut freed_in_passes };
            if rows.new.retained() < 0 {
                *freed = (*freed).max(-rows.map(|row| row.retained().into()).rise());
            }
        }
        Some(Self {
            threads,
            overlap: overlap(reports.old.rows(), threads),
            buffers: buffers(reports.old.rows()),
            shared_bytes,
            shared_requests,
            freed_in_passes,
            freed_outside,
            segment: run(reports.old).segment_peak.min(LARGEST_SEGMENT).into(),
        })
    }

    /// The growth in a figure of the total that scheduling may explain.
    pub(crate) fn for_total(&self, figure: Figure) -> i128 {
        match figure {
            Figure::Peak | Figure::Segments | Figure::HeldAtPeak => self.overlap,
            Figure::Allocated | Figure::Retained | Figure::HeldAtEnd => self.buffers,
            Figure::Requests => 0,
        }
    }

    /// The same for a row.
    pub(crate) fn for_row(&self, figure: Figure, rows: Sides<Option<&Row>>) -> i128 {
        let own_buffers = || rows.old.map_or(0, |row| buffers(slice::from_ref(row)));
        let in_tables = rows.new.map_or(0, most_in_tables);
        let shared = self.shared_bytes.min(in_tables);
        match figure {
            Figure::Allocated | Figure::HeldAtEnd => own_buffers() + shared,
            Figure::Peak | Figure::Segments => {
                let with_jobs = rows.old.filter(|row| row.calls() <= self.threads);
                let jobs = with_jobs.map_or(0, |row| overlap(slice::from_ref(row), self.threads));
                // The call in which a table doubles may be this pass's, even if no other paid less.
                let segment = if figure == Figure::Segments { self.segment } else { 0 };
                jobs.max(in_tables.min(2 * self.buffers)).max(segment)
            }
            Figure::Retained => {
                let freed_elsewhere = rows.old.filter(|row| row.retained() < 0).map_or(0, |row| {
                    if row.kind() == RowKind::Outside {
                        self.freed_in_passes
                    } else {
                        self.freed_outside
                    }
                });
                // A pass may free the buffers that any other has enlarged.
                self.buffers + shared + freed_elsewhere
            }
            Figure::HeldAtPeak => self.overlap,
            Figure::Requests => self.shared_requests.min(in_tables / 8),
        }
    }
}
