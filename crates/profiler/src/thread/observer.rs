//! What a thread does when `Heap` or a region has left the short path.
//!
//! Each function first looks at the tally, and only then changes the samples. It may find a new peak,
//! and the samples must still be as they were at that peak when it is numbered.

use std::sync::atomic::Ordering::Relaxed;

use regionscope_report::internal::Blocks;
use regionscope_tally::lock::is_forking;
use regionscope_tally::{
    Block, Flow, KindFlow, Observer, Origin, RegionEvent, Request, SpaceChange, Tally,
};

use super::state::ThreadState;
use super::{ProfiledThread, alarm};
use crate::lane::Weight;
use crate::recording::STEP;
use crate::recording::samples::{self, Sample};

pub(super) static OBSERVER: Observer = Observer {
    large_request,
    refusal: alarm::note_refusal,
    heap_request,
    region_request,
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

fn heap_request(tally: &'static Tally, request: &Request) {
    let Some(thread) = thread_of(tally) else { return tally.count(request) };
    let level = thread.visit_as_guest(|state| {
        let interval = state.sample_interval();
        state.count(&Request { origin: Origin::Heap, ..*request }, interval);
        if request.block.size as i64 > STEP || interval == Some(1) {
            state.read();
        }
        state.process_level()
    });
    alarm::check_limit(level, request.block.size);
    alarm::check_mark(level);
}

fn region_request(
    tally: &'static Tally,
    block: Block,
    name: Option<&str>,
    space: &SpaceChange,
) -> bool {
    let Some(thread) = thread_of(tally) else {
        tally.count(&Request::in_region(block));
        return false;
    };
    let (is_sampled, level) = thread.visit_as_guest(|state| {
        let interval = state.sample_interval();
        let is_sampled = state.count(&Request::in_region(block), interval);
        // The request may make a new peak, at which the space must be known.
        state.following().for_each(|lane| lane.change_space(name, space));
        state.read_if_urgent();
        (is_sampled, state.process_level())
    });
    alarm::check_limit(level, block.size);
    alarm::check_mark(level);
    is_sampled
}

fn free(tally: &'static Tally, origin: Origin, size: usize, address: Option<usize>) {
    let Some(thread) = thread_of(tally) else { return tally.count_free(origin, size) };
    thread.visit_as_guest(|state| {
        if let Some(address) = address {
            state.end_samples(origin, address);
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
            samples::take(Origin::Heap, from, &mut |it| {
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
            thread.visit(|state| state.shrink_samples(block, kept))
        }
        RegionEvent::Ended(blocks) => thread.visit(|state| {
            blocks.iter().for_each(|block| state.end_samples(Origin::Region, block.address));
        }),
        // A rise is in the tally already, and may be a new peak, at which the space must be known.
        RegionEvent::Changed(SpaceChange { before, now }) if now.allocated > before.allocated => {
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

    /// Counts a request, sets the next stop, and says whether it has sampled the request.
    #[inline(always)]
    fn count(&mut self, request: &Request, interval: Option<i64>) -> bool {
        let (tally, origin, size) = (self.tally, request.origin, request.block.size as i64);
        let Some(interval) = interval else {
            tally.count(request);
            tally.never_stop();
            return false;
        };
        let weight = self.sampler.weigh(origin, tally.position(origin), size, interval);
        weight.inspect(|&weight| self.sample(request, weight));
        tally.count(request);
        let position = tally.position(origin);
        tally.stop_at(origin, self.sampler.stop(origin, position, interval).min(position + STEP));
        weight.is_some()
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

    #[inline(always)]
    fn end_samples(&mut self, origin: Origin, address: usize) {
        samples::end(origin, address, |sample| self.note_freed(sample, sample.holding.blocks));
    }

    /// Ends all but the `kept` bytes of each sample of a region's block.
    fn shrink_samples(&mut self, block: Block, kept: usize) {
        if kept == 0 {
            return self.end_samples(Origin::Region, block.address);
        }
        samples::take(Origin::Region, block.address, &mut |mut sample| {
            let all = sample.holding.blocks.bytes;
            let left = (u128::from(all) * kept as u128 / block.size as u128) as u64;
            self.note_freed(&sample, Blocks { bytes: all - left, count: 0 });
            sample.holding.blocks.bytes = left;
            Some(sample)
        });
    }

    #[inline(always)]
    fn note_freed(&mut self, sample: &Sample, freed: Blocks) {
        let Sample { owner, origin, .. } = sample;
        sample.note_freed(freed);
        if !owner.is_process && !self.following().any(|lane| lane.recording.id == owner.id) {
            // The profile does not see this thread, so only its sample tells it of the free.
            let (fall, mut flow) = (KindFlow::step(-freed.bytes.cast_signed()), Flow::default());
            *(if *origin == Origin::Heap { &mut flow.heap } else { &mut flow.regions }) = fall;
            owner.whole.publish(&flow, &owner.outside, None);
        }
    }
}
