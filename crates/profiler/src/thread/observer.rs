//! What a thread does when `Heap` or a region has left the short path.
//!
//! Each function first looks at the tally, and only then changes the samples. It may find a new peak,
//! and the samples must still be as they were at that peak when it is numbered.

use std::sync::atomic::Ordering::Relaxed;

use regionscope_report::internal::Blocks;
use regionscope_tally::lock::is_forking;
use regionscope_tally::{Block, Flow, KindFlow, Observer, Origin, RegionEvent, Request, Tally};

use super::state::ThreadState;
use super::{ProfiledThread, alarm};
use crate::lane::Weight;
use crate::recording::samples::{self, Sample};
use crate::recording::{Place, STEP};

pub(super) static OBSERVER: Observer = Observer {
    large_request,
    refusal: alarm::note_refusal,
    request,
    free,
    move_samples,
    region,
    thread_ends,
};

/// The thread of a tally, unless there is no memory for it. While the thread forks it holds every
/// lock, so what the program's own fork handlers allocate is only counted, and is charged later.
#[inline]
fn thread_of(tally: &'static Tally) -> Option<&'static ProfiledThread> {
    if is_forking() { None } else { ProfiledThread::of(tally) }
}

fn large_request(tally: &'static Tally, size: usize, new_bytes: usize) {
    if alarm::LIMIT.load(Relaxed) != alarm::NEVER
        && let Some(thread) = thread_of(tally)
    {
        let level = thread.visit_as_guest(ThreadState::process_level);
        alarm::check_limit(level.saturating_add_unsigned(new_bytes as u64), size);
    }
}

fn request(tally: &'static Tally, request: &Request) -> bool {
    let Some(thread) = thread_of(tally) else {
        tally.count(request);
        return false;
    };
    let (is_sampled, level) = thread.visit_as_guest(|state| {
        let (origin, size) = (request.origin, request.block.size as i64);
        let interval = state.sample_interval();
        let weight =
            interval.and_then(|it| state.sampler.weigh(origin, tally.position(origin), size, it));
        if let Some(weight) = weight {
            state.sample(request, weight);
        }
        tally.count(request);
        // A region reports its space next, which must come before the reading.
        if origin == Origin::Heap && (size > STEP || interval == Some(1)) {
            state.read();
        }
        state.set_stop(origin, interval);
        (weight.is_some(), state.process_level())
    });
    alarm::check_limit(level, request.block.size);
    alarm::check_mark(level);
    is_sampled
}

fn free(tally: &'static Tally, origin: Origin, size: usize, address: Option<usize>) {
    let Some(thread) = thread_of(tally) else { return tally.count_free(origin, size) };
    thread.visit_as_guest(|state| {
        if let Some(address) = address {
            state.end_samples(origin, Block { address, size }, 0);
        }
        tally.count_free(origin, size);
        let is_exact = state.following().map(|lane| lane.recording.options.sites == Some(1)).max();
        if size as i64 > STEP || is_exact == Some(true) {
            state.read();
        }
        if is_exact.is_some() { tally.stop_frees_after(origin, STEP) } else { tally.never_stop() }
    });
}

/// The block is being resized. It lives on in the new one, so its end does not make it temporary.
fn move_samples(tally: &'static Tally, from: usize, address: usize) {
    if let Some(thread) = thread_of(tally) {
        thread.visit_unread(|_| {
            samples::take(Origin::Heap, from, |it| {
                Some(Sample { address, pass_is_open: None, ..it })
            })
        });
    }
}

fn region(tally: &'static Tally, name: Option<&str>, event: RegionEvent<'_>) {
    let Some(thread) = thread_of(tally) else { return };
    let tell = |state: &mut ThreadState| {
        state.following().for_each(|lane| lane.hear_from_region(name, event));
    };
    match event {
        RegionEvent::Shrank { block, kept } => {
            thread.visit(|state| state.end_samples(Origin::Region, block, kept));
        }
        // A rise is in the tally already, and may be a new peak, at which the space must be known.
        RegionEvent::Changed { before, now } if now.allocated > before.allocated => {
            alarm::check_mark(thread.visit_unread(|state| {
                tell(state);
                state.read();
                state.process_level()
            }));
        }
        RegionEvent::Types(_) => thread.visit_unread(tell),
        _ => thread.visit_as_guest(tell),
    }
}

fn thread_ends(tally: &'static Tally) {
    match tally.attachment::<ProfiledThread>() {
        Some(thread) => thread.change(ThreadState::pass_on),
        None => tally.stop_at_once(),
    }
}

impl ThreadState {
    /// The level of the process's profile, or 0 if there is none.
    #[inline]
    fn process_level(&mut self) -> i64 {
        self.lane_index(None).map_or(0, |lane| self.lanes[lane].recording.whole.level())
    }

    /// `None` if no profile follows the thread.
    #[inline]
    fn sample_interval(&mut self) -> Option<i64> {
        self.following().map(|lane| lane.sample_interval()).min()
    }

    #[inline]
    fn set_stop(&mut self, origin: Origin, interval: Option<i64>) {
        let Some(interval) = interval else { return self.tally.never_stop() };
        let position = self.tally.position(origin);
        self.tally
            .stop_at(origin, self.sampler.stop(origin, position, interval).min(position + STEP));
    }

    #[inline]
    fn sample(&mut self, request: &Request, weight: Weight) {
        #[cfg(feature = "sites")]
        if self.following().any(|lane| lane.recording.options.sites.is_some()) {
            return self.sample_with_stack(request, weight);
        }
        self.sample_in_lanes(request, weight, &[]);
    }

    #[cfg(feature = "sites")]
    #[inline(never)]
    fn sample_with_stack(&mut self, request: &Request, weight: Weight) {
        let mut buffer = [0; regionscope_stacks::MAX_DEPTH];
        self.sample_in_lanes(request, weight, regionscope_stacks::capture(&mut buffer));
    }

    fn sample_in_lanes(&mut self, request: &Request, weight: Weight, addresses: &[usize]) {
        let is_aside = self.is_aside;
        self.following().for_each(|lane| lane.sample(request, weight, addresses, is_aside));
    }

    /// Ends the samples of a block, or if some bytes of it are `kept`, the rest of each.
    fn end_samples(&mut self, origin: Origin, block: Block, kept: usize) {
        samples::take(origin, block.address, |mut sample| {
            let all = sample.holding.blocks;
            let mut freed = all;
            if kept > 0 {
                let left = u128::from(all.bytes) * kept as u128 / block.size as u128;
                freed = Blocks { bytes: all.bytes - left as u64, count: 0 };
            }
            sample.note_freed(freed);
            if !self.following().any(|lane| lane.recording.id == sample.owner.id) {
                // The profile does not see this thread, so only its sample tells it of the free.
                let (fall, mut flow) =
                    (KindFlow::step(-freed.bytes.cast_signed()), Flow::default());
                *(if origin == Origin::Heap { &mut flow.heap } else { &mut flow.regions }) = fall;
                sample.owner.whole.publish(&flow, &Place::new(&sample.owner.outside));
            }
            sample.holding.blocks.bytes -= freed.bytes;
            (kept > 0).then_some(sample)
        });
    }
}
