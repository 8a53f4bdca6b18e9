//! From samples to the bytes that each row and stack held.
//!
//! The exact total is known, so the estimates are scaled to it. A sample that stands only for itself
//! is no estimate, and keeps its size.

use std::collections::HashMap;
use std::sync::Arc;

use regionscope_report::internal::{Blocks, Held, SiteFigures};

use super::rows::{Draft, StackFigures};
use super::settle::TOP;
use crate::recording::samples::{Holding, Holdings};
use crate::recording::{Recording, WholeState};

/// This many standard deviations cover 19 cases in 20.
const DEVIATIONS: f64 = 1.96;

/// The bytes of some samples, made to fit a total.
struct Fitted {
    bytes: Vec<u64>,
    /// The part of the total that no sample accounts for.
    rest: u64,
    margin: u64,
}

/// Up to `earlier` bytes of the `total` are from before sampling began.
///
/// A plain profile's total can be too low, since its threads may free blocks that it never saw
/// allocated. Its samples are then the better guide. A process's total `is_exact`.
fn fit(holdings: &[Holding], total: i64, earlier: i64, is_exact: bool) -> Fitted {
    let sum = |of: fn(&Holding) -> f64| holdings.iter().map(of).sum::<f64>();
    let estimated = sum(|it| if it.interval > 0 { it.blocks.bytes as f64 } else { 0.0 });
    let certain = sum(|it| it.blocks.bytes as f64) - estimated;
    let deviation = sum(|it| it.blocks.bytes as f64 * it.interval as f64).sqrt();
    let (total, uncertain) = (total.max(0) as f64, total as f64 - certain);
    let old = (uncertain - estimated).clamp(0.0, earlier as f64);
    let (mut for_estimates, mut for_certain) = ((uncertain - old) / estimated.max(1.0), 1.0);
    if !is_exact && uncertain < estimated - 3.0 * deviation {
        for_estimates = 1.0;
    } else if uncertain < 0.0 {
        for_certain = if is_exact { total / (certain + estimated) } else { 1.0 };
        for_estimates = if is_exact { for_certain } else { 0.0 };
    }
    // Rounding the running sum, and not each term, keeps the sum exact.
    let (mut running, mut given) = (0.0, 0);
    let scale = |it: &Holding| {
        running +=
            it.blocks.bytes as f64 * if it.interval > 0 { for_estimates } else { for_certain };
        let before = std::mem::replace(&mut given, running.round() as u64);
        given - before
    };
    let bytes = holdings.iter().map(scale).collect();
    let rest = (total as u64).saturating_sub(given);
    // When the estimates must add up to a known sum, none of them can be off by more than half as much.
    let margin = DEVIATIONS * deviation * if old > deviation { 1.0 } else { 0.5 };
    Fitted { bytes, rest, margin: (margin.ceil() as u64).max(rest.saturating_sub(old as u64)) }
}

/// Gives each row and stack the bytes that it held, and returns their margins.
pub(super) fn share_out(
    holdings: &Holdings,
    whole: &WholeState,
    recording: &Recording,
    draft: &mut Draft,
    stacks: &mut [StackFigures],
) -> Held {
    draft.start_holders();
    let of_rows = stacks.iter_mut().filter(|stack| stack.unit.is_none());
    let mut stacks =
        HashMap::<_, _>::from_iter(of_rows.map(|it| (Arc::as_ptr(&it.stack), &mut it.figures)));
    let mut share = |holdings: &[Holding],
                     total: i64,
                     of_row: fn(&mut Held) -> &mut u64,
                     of_stack: fn(&mut SiteFigures) -> &mut Blocks| {
        let Fitted { bytes, rest, margin } =
            fit(holdings, total, whole.earlier, recording.is_process);
        *of_row(draft.figures(TOP).self_held.get_or_insert_default()) += rest;
        for (holding, bytes) in holdings.iter().zip(bytes) {
            *of_row(draft.figures(draft.index(holding.row)).self_held.get_or_insert_default()) +=
                bytes;
            if let Some(figures) =
                holding.stack.as_ref().and_then(|it| stacks.get_mut(&Arc::as_ptr(it)))
            {
                let held = of_stack(figures);
                held.bytes += bytes;
                held.count += holding.blocks.count;
            }
        }
        margin
    };
    let (peak, live) = (whole.flow.peak, whole.flow.retained());
    Held {
        at_peak: share(&holdings.at_peak, peak, |it| &mut it.at_peak, |it| &mut it.held_at_peak),
        at_end: share(&holdings.at_end, live, |it| &mut it.at_end, |it| &mut it.held_at_end),
    }
}
