//! The bytes that each row and stack held.
//!
//! Regions and large blocks are known exactly. The rest of the heap is estimated from samples, but its
//! total is known, so the estimates are scaled to that.

use regionscope_report::internal::{Blocks, Held, SiteFigures, ThreadFigures};

use super::Site;
use super::gather::{Gathered, RowSum};
use super::rows::{Draft, TOP};
use crate::flow::{Balance, unsigned};

/// This many standard deviations cover 19 cases in 20.
const DEVIATIONS: f64 = 1.96;

/// How to read and write the figures of one moment: the peak, or the end.
struct Moment {
    total: i64,
    variance: i64,
    of_sum: fn(&RowSum) -> [i64; 2],
    of_stack: fn(&Balance<3>, u64) -> [i64; 3],
    in_row: fn(&mut Held) -> &mut u64,
    in_site: fn(&mut SiteFigures) -> &mut Blocks,
}

/// Gives each row, stack and thread the bytes that it held, and returns their margins. The first `sites`
/// are those of the stacks.
pub(super) fn share_out(
    all: &Gathered,
    draft: &mut Draft,
    sites: &mut [Site],
    threads: &mut [ThreadFigures],
) -> Held {
    let at_peak = Moment {
        total: all.level.all.flow.peaks.both,
        variance: all.level.variance_at_peak,
        of_sum: |sum| sum.held_at_peak,
        of_stack: Balance::at_peak,
        in_row: |held| &mut held.at_peak,
        in_site: |site| &mut site.held_at_peak,
    };
    let at_end = Moment {
        total: all.level.all.flow.sums.live(),
        variance: all.level.all.variance,
        of_sum: |sum| sum.held_at_end,
        of_stack: |held, _| held.now,
        in_row: |held| &mut held.at_end,
        in_site: |site| &mut site.held_at_end,
    };
    Held {
        at_peak: at_peak.share_out(all, draft, sites, threads),
        at_end: at_end.share_out(all, draft, sites, threads),
    }
}

impl Moment {
    fn share_out(
        &self,
        all: &Gathered,
        draft: &mut Draft,
        sites: &mut [Site],
        threads: &mut [ThreadFigures],
    ) -> u64 {
        let of_rows = Vec::from_iter(
            all.rows.iter().map(|row| (self.of_sum)(row).map(|it| it.max(0) as f64)),
        );
        let [certain, estimated] =
            [0, 1].map(|part| of_rows.iter().map(|row| row[part]).sum::<f64>());
        let (total, deviation) = (self.total.max(0) as f64, (self.variance.max(0) as f64).sqrt());
        // Bytes from before the profile have no samples, and neither have those that another profile holds.
        let most_unsampled = if all.has_lent { total } else { all.level.earlier as f64 };
        let unsampled = (total - certain - estimated).clamp(0.0, most_unsampled);
        let scales = match total - certain - unsampled {
            left @ 0.0.. => [1.0, left / estimated.max(1.0)],
            _ => [total / certain, 0.0],
        };
        let scale = |[certain, estimated]: [f64; 2]| certain * scales[0] + estimated * scales[1];

        // Rounding the running sum, and not each term, keeps the sum exact.
        let (mut running, mut given, mut held) = (0.0, 0, vec![0; draft.rows.len()]);
        for (id, &row) in (0..).zip(&of_rows) {
            running += scale(row);
            let before = std::mem::replace(&mut given, running.round() as u64);
            held[draft.index(id)] += given - before;
        }
        let rest = (total as u64).saturating_sub(given);
        held[TOP] += rest;
        for (row, &bytes) in draft.rows.iter_mut().zip(&held) {
            *(self.in_row)(row.figures.self_held.get_or_insert_default()) = bytes;
        }

        // The first name of a thread holds all that the others do not.
        let mut left = given;
        for (id, (figures, (_, sum))) in threads.iter_mut().zip(&all.by_thread).enumerate().rev() {
            let own = scale((self.of_sum)(sum).map(|it| it.max(0) as f64)) as u64;
            let bytes = if id == 0 { left } else { own.min(left) };
            (*(self.in_row)(&mut figures.held), left) = (bytes, left - bytes);
        }

        // Lines in regions are estimates too, and must not add up to more than their row is known to hold.
        let of_stacks =
            all.stacks.iter().map(|stack| (self.of_stack)(&stack.held, all.peak_number));
        let of_stacks = Vec::from_iter(of_stacks.map(|[certain, estimated, blocks]| {
            (scale([certain, estimated].map(|it| it.max(0) as f64)), blocks)
        }));
        let mut on_lines = vec![0.0; held.len()];
        sites.iter().zip(&of_stacks).for_each(|(site, stack)| on_lines[site.row] += stack.0);
        for (site, &(bytes, blocks)) in sites.iter_mut().zip(&of_stacks) {
            let bytes = bytes * (held[site.row] as f64 / on_lines[site.row]).min(1.0);
            *(self.in_site)(&mut site.figures) =
                Blocks { bytes: bytes as u64, count: unsigned(blocks) };
        }

        // When the estimates must add up to a known sum, none of them can be off by more than half as much.
        let margin = DEVIATIONS * deviation * if unsampled > deviation { 1.0 } else { 0.5 };
        (margin.ceil() as u64).max(rest.saturating_sub(unsampled as u64))
    }
}
