//! One thread's running counts, and reading them.

#![forbid(unsafe_code)]

use core::any::Any;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::boxed::Box;

use once_cell::race::{OnceBox, OnceRef};

use crate::count::Count;
use crate::lock::InnerLock;

/// Each block moves a tally's position this much further than its size. A block costs its allocator
/// about that, and without it a run of tiny blocks would hardly ever be sampled.
pub const BLOCK_EXTRA: i64 = 16;

/// How far apart the stops of a thread are while no profile wants them. A request that stops is
/// counted only if it succeeds, so a huge one that is refused cannot spoil the level.
const IDLE_STEP: i64 = 256 << 10;

/// The stop for frees on a thread that no profile records. None may be further, or a free would pass a
/// [listed](crate::filter::LISTED) block.
pub const SELDOM: i64 = crate::filter::LISTED as i64 - 1;

/// The highest alignment that a gate lets through, which is the usual one of `malloc`.
pub(crate) const OPEN: usize = 16;

/// A tally has two sets of gates and stops for frees. `Heap`'s short path reads the first. Where `malloc` is
/// counted, those stay shut, and the second are used instead.
pub(crate) const SHORT: usize = 0;
pub(crate) const DETOUR: usize = 1;

pub(crate) static IS_MALLOC_COUNTED: AtomicBool = AtomicBool::new(false);

/// Whether `malloc` is counted. That is settled before `main`.
#[inline(always)]
pub fn is_malloc_counted() -> bool {
    cfg!(can_count_malloc) && IS_MALLOC_COUNTED.load(Relaxed)
}

/// The running counts of one thread. Only that thread adds to them, but any thread may make it stop.
///
/// A tally is never freed. When its thread exits, a later thread takes it over and counts on from
/// there, so the tallies always add up to the whole process, and their number stays bounded.
#[derive(Debug)]
#[repr(C, align(128))]
pub struct Tally {
    /// The *position* is the size of all blocks so far, each with [`BLOCK_EXTRA`]. It is the scale for
    /// sampling. It is kept as the position of the next stop, and the distance that is left to that.
    stop: Count,
    pub(crate) left: Count,
    /// The highest alignment that the short path takes. Other threads set it to 0 to stop the next request.
    pub(crate) gate: [Count; 2],
    pub(crate) requests: Count,
    /// The most live bytes since the last restart. It is negative on a thread that frees what
    /// others allocate.
    pub(crate) peak: Count,
    /// How far the live bytes are below that peak. A free then has only this one number to change.
    pub(crate) fall: Count,
    /// A free that would take the fall past this leaves the short path.
    pub(crate) fall_stop: [Count; 2],
    /// The part of the position that `realloc` only carried over from older blocks.
    pub(crate) carried: Count,
    pub(crate) is_owned: AtomicBool,
    /// The tally that was made before this one, and the next of those that no thread owns.
    pub(crate) older: OnceRef<'static, Tally>,
    pub(crate) next_spare: InnerLock<Option<&'static Tally>>,
    attachment: OnceBox<Box<dyn Any + Send + Sync>>,
}

impl Tally {
    /// A tally whose first request or free stops.
    pub(crate) const fn new() -> Self {
        Self {
            stop: Count::new(0),
            left: Count::new(0),
            gate: [const { Count::new(0) }; 2],
            requests: Count::new(0),
            peak: Count::new(0),
            fall: Count::new(0),
            fall_stop: [const { Count::new(-1) }; 2],
            carried: Count::new(0),
            is_owned: AtomicBool::new(true),
            older: OnceRef::new(),
            next_spare: InnerLock::new(None),
            attachment: OnceBox::new(),
        }
    }

    /// Counts a request that is on the scale already, and adds `bytes` to the live ones.
    #[inline(always)]
    pub(crate) fn count_live(&self, bytes: i64) {
        self.requests.add(1);
        let fall = self.fall.get().wrapping_sub(bytes);
        self.fall.set(fall);
        if fall < 0 {
            self.raise_peak(fall);
        }
    }

    #[cold]
    #[inline(always)]
    pub(crate) fn raise_peak(&self, fall: i64) {
        self.fall.set(0);
        self.peak.set(self.peak.get().wrapping_sub(fall));
    }

    /// Counts a request that changes a block from `old` bytes, or from none, to `size`. A block that
    /// grows is on the scale again, whole. The next request then stops, unless a later stop is set. Only
    /// the tally's own thread may call this.
    #[inline(always)]
    pub fn count_request(&self, old: usize, size: usize) {
        let (old, size) = (old as i64, size as i64);
        let on_scale = if size > old { size } else { 0 };
        if size > old && old > 0 {
            self.carried.add(old);
        }
        self.stop.set(self.position().wrapping_add(on_scale + BLOCK_EXTRA));
        self.left.set(0);
        self.count_live(size - old);
    }

    /// Counts a free. Only the tally's own thread may call this.
    #[inline(always)]
    pub fn count_free(&self, size: usize) {
        self.fall.add(size as i64);
    }

    /// The position on the scale of stops.
    #[inline(always)]
    pub fn position(&self) -> i64 {
        // Another thread may see a request that has passed the stop, before that is taken back.
        self.stop.get().wrapping_sub(self.left.get().max(0))
    }

    /// The bytes that this tally's threads have allocated, minus those that they have freed.
    #[inline(always)]
    pub fn live(&self) -> i64 {
        self.peak.get().wrapping_sub(self.fall.get())
    }

    /// How far the live bytes are below their peak since the last restart.
    #[inline(always)]
    pub fn fall(&self) -> i64 {
        self.fall.get()
    }

    /// Stops the request that passes `position`, which must not be below the present one, and
    /// [the free](Self::stop_fall_at) that passes `fall`.
    #[inline(always)]
    pub fn stop_at(&self, position: i64, fall: i64) {
        let set = usize::from(is_malloc_counted());
        self.left.set(position.wrapping_sub(self.position()));
        self.stop.set(position);
        self.gate[set].set(OPEN as i64);
        self.fall_stop[set].set(fall);
    }

    /// Stops the free that takes the live bytes more than `bytes` below their peak.
    #[inline(always)]
    pub fn stop_fall_at(&self, bytes: i64) {
        self.fall_stop[usize::from(is_malloc_counted())].set(bytes);
    }

    /// Stops the thread's next request and its next free.
    pub fn stop_at_once(&self) {
        self.gate.iter().for_each(|gate| gate.set(0));
        self.fall_stop.iter().for_each(|stop| stop.set(-1));
    }

    /// Sets the stops for a thread that no profile records.
    pub fn stop_seldom(&self) {
        self.stop_at(self.position().wrapping_add(IDLE_STEP), SELDOM);
    }

    /// What the profiler keeps for this thread, if it has attached a `T`.
    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.attachment.get()?.downcast_ref()
    }

    /// Attaches `value` for good, or drops it if another thread has been quicker.
    pub fn attach(&self, value: impl Any + Send + Sync) {
        _ = self.attachment.set(Box::new(Box::new(value)));
    }
}

/// What one thread did on the heap between two readings.
#[derive(Clone, Copy, Debug)]
pub struct HeapChange {
    /// The bytes handed out.
    pub allocated: i64,
    /// The calls that allocated or resized.
    pub requests: i64,
    /// The live bytes at the end, measured from the start.
    pub retained: i64,
    /// The most live bytes, measured from the start.
    pub peak: i64,
}

/// The counts of a tally at the last reading. The default is that of a new tally.
#[derive(Clone, Copy, Debug, Default)]
pub struct TallyReader {
    allocated: i64,
    requests: i64,
    live: i64,
    peak: i64,
}

impl TallyReader {
    /// Whether nothing has happened since the last reading, and the tally was restarted then.
    #[inline(always)]
    pub fn is_current(&self, tally: &Tally) -> bool {
        tally.requests.get() == self.requests && tally.fall.get() == 0
    }

    /// How far the live bytes have risen at most since the last reading, and how far they have moved. The
    /// tally must have been restarted then.
    #[inline(always)]
    pub fn glance(&self, tally: &Tally) -> (i64, i64) {
        let most = tally.peak.get().wrapping_sub(self.live);
        (most, most.wrapping_sub(tally.fall.get()))
    }

    /// What has happened since the last reading, for the tally's own thread. A peak below an earlier one is
    /// seen only if the tally has been [restarted](Self::restart) between.
    ///
    /// It takes back what [another thread](Self::read_running) has read too much, so `allocated` may be negative.
    #[inline(always)]
    pub fn read(&mut self, tally: &Tally) -> HeapChange {
        let (requests, peak) = (tally.requests.get(), tally.peak.get());
        let live = peak.wrapping_sub(tally.fall.get());
        let on_scale = tally.position().wrapping_sub(requests.wrapping_mul(BLOCK_EXTRA));
        let allocated = on_scale.wrapping_sub(tally.carried.get());
        let before = core::mem::replace(self, Self { allocated, requests, live, peak });
        let highest = if peak > before.peak { peak } else { live.max(before.live) };
        HeapChange {
            allocated: allocated.wrapping_sub(before.allocated),
            requests: requests.wrapping_sub(before.requests),
            retained: live.wrapping_sub(before.live),
            peak: highest.wrapping_sub(before.live),
        }
    }

    /// The same for any thread. The tally's own may be in the middle of a request, which then seems larger
    /// than it is. Its next [`read`](Self::read) makes up for that.
    pub fn read_running(&mut self, tally: &Tally) -> HeapChange {
        let change = self.read(tally);
        let allocated = change.allocated.max(0);
        self.allocated = self.allocated.wrapping_add(allocated.wrapping_sub(change.allocated));
        HeapChange { allocated, ..change }
    }

    /// Has the tally seek its next peak from the live bytes of the reading that has just been taken.
    /// Only the tally's own thread may call this.
    #[inline(always)]
    pub fn restart(&mut self, tally: &Tally) {
        self.peak = self.live;
        tally.peak.set(self.live);
        tally.fall.set(0);
    }

    /// The tally's live bytes at the last reading.
    pub fn live(&self) -> i64 {
        self.live
    }
}

#[test]
fn a_request_that_another_thread_read_half_of_takes_no_bytes_from_the_next_scope() {
    let (tally, mut reader) = (Tally::new(), TallyReader::default());
    tally.stop_at(1000, SELDOM);
    tally.left.add(-40 - BLOCK_EXTRA);
    let first = reader.read_running(&tally).allocated;
    tally.count_live(40);
    assert_eq!(first + reader.read(&tally).allocated, 40);
}
