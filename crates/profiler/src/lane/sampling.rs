//! Turning a sampled request into a sample of one profile.

use std::sync::Arc;

use regionscope_report::internal::Blocks;
use regionscope_tally::{Origin, Request};

use super::Lane;
use crate::options::DEFAULT_SITE_INTERVAL;
use crate::recording::samples::{self, Holding, Sample};
use crate::recording::{Place, lock};

/// The samples that the live bytes should have. The standard error of a share is at most one over twice
/// the root of this, so 19 in 20 are within 2.7 points.
const SAMPLES_AT_LEVEL: i64 = 1365;

/// However low the level is, samples soon come no more often than this, which bounds their cost. It is
/// the interval at 8 MB.
const FLOOR: i64 = 6 << 10;

/// Until then the interval is this part of all bytes so far, so that a small run is exact.
const EARLY_PARTS: i64 = 512;

/// What a sampled request stands for.
#[derive(Clone, Copy)]
pub(crate) struct Weight {
    pub(crate) blocks: Blocks,
    /// The mean bytes between samples, or zero if the request stands only for itself.
    pub(crate) interval: u64,
}

impl Lane {
    /// The most bytes that this profile wants between two samples, on average.
    #[inline]
    pub(crate) fn sample_interval(&self) -> i64 {
        let whole = &self.recording.whole;
        let early = (whole.allocated() + self.for_whole.allocated()) / EARLY_PARTS;
        let interval = (whole.level() / SAMPLES_AT_LEVEL).max(early.clamp(1, FLOOR));
        self.recording.options.sites.map_or(interval, |most| {
            // Asking for fewer stacks than the default thins out the samples at every level.
            let thinning = (most / DEFAULT_SITE_INTERVAL).max(1);
            interval.cast_unsigned().saturating_mul(thinning).min(most).min(1 << 40).cast_signed()
        })
    }

    /// Whether it goes by the bytes allocated so far, which only a reading brings up to date.
    #[inline(always)]
    pub(super) fn needs_every_reading(&self) -> bool {
        let recording = &**self.recording;
        recording.whole.allocated() + self.for_whole.allocated() < FLOOR * EARLY_PARTS
            || recording.options.sites == Some(1)
            || self.top().overflow_name.is_some()
    }

    /// Keeps a sample of a request whose call stack is `addresses`. It belongs to the innermost scope,
    /// or if it `is_aside`, to the outside row.
    pub(crate) fn sample(
        &mut self,
        request: &Request,
        weight: Weight,
        addresses: &[usize],
        is_aside: bool,
    ) {
        let (Request { origin, block, carried }, bytes) = (*request, weight.blocks.bytes);
        if self.top().overflow_name.is_some() && weight.interval == 0 {
            // A large block must have its pass's row by now. Its bytes are noted again when charged.
            self.note_overflow(bytes.cast_signed());
            self.overflow_bytes = (self.overflow_bytes - bytes.cast_signed()).max(0);
        }
        let recording = &**self.recording;
        let outside = is_aside.then(|| Place::new(&recording.outside));
        let place = outside.as_ref().unwrap_or(&self.top().scope.place);
        let stack = recording.options.sites.and_then(|_| {
            let stack =
                lock(&recording.stacks).entry(place.row.id, addresses, bytes, &recording.room)?;
            if !is_aside {
                let new =
                    u128::from(bytes) * (block.size - carried) as u128 / block.size.max(1) as u128;
                let figures = &mut *lock(&stack.figures);
                let kinds = [&mut figures.allocated, &mut figures.heap];
                for kind in kinds.into_iter().take(1 + usize::from(origin == Origin::Heap)) {
                    kind.bytes += new as u64;
                    kind.count += weight.blocks.count;
                }
                place.unit.as_ref().inspect(|unit| unit.add_sample(&place.row, &stack, new as u64));
            }
            Some(stack)
        });
        let Weight { blocks, interval } = weight;
        self.insert(
            origin,
            block.address,
            Holding { row: place.row.id, stack, blocks, interval },
            place,
        );
    }

    /// Keeps a sample for the bytes that a region held before this profile saw it.
    pub(super) fn sample_found(&self, address: usize, bytes: u64) {
        let (place, mut blocks) = (Place::new(&self.recording.outside), Blocks { bytes, count: 1 });
        // A region can be found again and again, and keeps one such sample.
        samples::take(Origin::Region, address, &mut |earlier| {
            if earlier.owner.id != self.recording.id {
                return Some(earlier);
            }
            earlier.note_freed(earlier.holding.blocks);
            blocks.bytes += earlier.holding.blocks.bytes;
            None
        });
        let holding = Holding { row: place.row.id, stack: None, blocks, interval: 0 };
        self.insert(Origin::Region, address, holding, &place);
    }

    #[inline]
    fn insert(&self, origin: Origin, address: usize, holding: Holding, place: &Place) {
        let (owner, peaks_before) = (Arc::clone(&self.recording), self.recording.whole.peaks());
        let pass_is_open = place.pass_is_open.clone();
        samples::insert(Sample { address, origin, owner, holding, peaks_before, pass_is_open });
    }
}
