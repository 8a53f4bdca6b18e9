//! One thread's counts, and the process's level that they add up to.

#![forbid(unsafe_code)]

use core::any::Any;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};
use std::boxed::Box;
use std::sync::OnceLock;

use crate::counter::{AtomicI64, Counter};

/// A thread stops at a checkpoint at least once in this many bytes allocated, and shares its level
/// there if that has moved this far. So the process's level lacks under twice this for each thread.
const STEP: i64 = 16 << 10;

/// The live bytes of all threads, as far as they have shared them.
static PROCESS_LEVEL: AtomicI64 = AtomicI64::new(0);

/// The part of that level which no tally has counted.
static UNCHARGED: AtomicI64 = AtomicI64::new(0);

pub(crate) fn add_uncharged(bytes: i64) {
    UNCHARGED.fetch_add(bytes, Relaxed);
    PROCESS_LEVEL.fetch_add(bytes, Relaxed);
}

/// The live bytes of all threads, with the parts that they have not yet shared.
pub fn process_level() -> i64 {
    crate::all_tallies().map(Tally::level).sum::<i64>() + UNCHARGED.load(Relaxed)
}

/// Is called at each checkpoint with the size of the request that reached it, and returns how many
/// more bytes may pass before it must be called again.
pub type Sampler = fn(&'static Tally, u64) -> u64;

static SAMPLER: OnceLock<Sampler> = OnceLock::new();

/// Sets the process's sampler. Only the first call has an effect.
pub fn set_sampler(sampler: Sampler) {
    _ = SAMPLER.set(sampler);
}

/// The places where the profiler can keep something of its own with a tally.
#[derive(Clone, Copy, Debug)]
pub enum Attachment {
    /// For the process's profile.
    Lane,
    /// For whatever samples the thread.
    Samplers,
}

/// A kind of memory.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Heap,
    Regions,
}

/// The bytes of one kind of memory.
#[derive(Debug, Default)]
pub(crate) struct Bytes {
    pub(crate) allocated: Counter,
    pub(crate) freed: Counter,
    /// The most that were live just before a free, since the last reading.
    most_live: Counter,
}

impl Bytes {
    /// This is negative on a thread that frees what others allocate.
    #[inline(always)]
    pub(crate) fn live(&self) -> i64 {
        self.allocated.get().wrapping_sub(self.freed.get())
    }

    #[inline]
    pub(crate) fn most_live(&self) -> i64 {
        self.most_live.get().max(self.live())
    }

    /// Returns the most that were live since the last call.
    #[inline]
    pub(crate) fn take_most_live(&self) -> i64 {
        self.most_live.replace(self.live()).max(self.live())
    }
}

/// The running counts of one thread.
///
/// A tally is never freed. When its thread exits, a later thread takes it over and counts on from
/// there, so the tallies always add up to the whole process, and their number stays bounded.
#[derive(Debug, Default)]
#[repr(C, align(128))]
pub struct Tally {
    pub(crate) heap: Bytes,
    pub(crate) heap_calls: Counter,
    /// The bytes that may be allocated before the next checkpoint.
    countdown: Counter,
    /// The part of this thread's level that is in `PROCESS_LEVEL`.
    shared_level: Counter,
    /// The highest level just before a free, since the level was last shared or read.
    highest_level: Counter,
    pub(crate) regions: Bytes,
    pub(crate) segment_bytes: Counter,
    pub(crate) limit_refusals: Counter,
    /// Region bytes that pass the sampler but are counted by a ledger instead.
    pub(crate) only_sampled: Counter,
    /// The highest process level that this thread has seen since the last reading.
    process_peak: Counter,
    /// How many threads have owned this tally and exited.
    pub(crate) generation: Counter,
    /// The heap's counts when a `HeapReader` last read them.
    pub(crate) claimed: [Counter; 3],
    /// One bit for each of `heap_peaks` that a reader has reserved.
    pub(crate) reserved_peaks: AtomicU32,
    /// For each reader, the most live heap bytes since its own last reading.
    pub(crate) heap_peaks: [Counter; u32::BITS as usize],
    pub(crate) is_owned: AtomicBool,
    pub(crate) next: OnceLock<&'static Tally>,
    attachments: [OnceLock<Box<dyn Any + Send + Sync>>; 2],
}

impl Tally {
    #[inline(always)]
    pub(crate) fn count_allocation(&'static self, kind: &Counter, size: usize) {
        kind.add(size as i64);
        if self.countdown.add((size as i64).wrapping_neg()) < 0 {
            self.checkpoint(size as u64);
        }
    }

    #[inline(always)]
    pub(crate) fn count_free(&self, kind: Kind, size: usize) {
        if self.note_free(kind, size) {
            self.share_level();
        }
    }

    /// Counts a free, and says whether the caller must now share the level. Levels fall only here,
    /// so this is where peaks are noted.
    #[inline(always)]
    pub(crate) fn note_free(&self, kind: Kind, size: usize) -> bool {
        let (own, other) = match kind {
            Kind::Heap => (&self.heap, &self.regions),
            Kind::Regions => (&self.regions, &self.heap),
        };
        let live = own.live();
        let level = live.wrapping_add(other.live());
        own.most_live.raise_to(live);
        self.highest_level.raise_to(level);
        own.freed.add(size as i64);
        level.wrapping_sub(size as i64).wrapping_sub(self.shared_level.get()) < -STEP
    }

    /// Its ABI turns a panic in the sampler into an abort, since an allocator must not unwind.
    #[cold]
    extern "C" fn checkpoint(&'static self, size: u64) {
        if self.level().wrapping_sub(self.shared_level.get()) > STEP {
            self.share_level();
        }
        let wanted = SAMPLER.get().map(|sampler| crate::uncounted(|| sampler(self, size)));
        self.countdown.set(wanted.map_or(STEP, |bytes| bytes.min(STEP as u64) as i64));
    }

    /// Makes this thread's next request stop at a checkpoint, because a sampler has started.
    pub fn request_checkpoint(&self) {
        self.countdown.set(0);
    }

    /// All the bytes that have passed the sampler.
    pub fn sampled_bytes(&self) -> u64 {
        let parts = [&self.heap.allocated, &self.regions.allocated, &self.only_sampled];
        parts.into_iter().fold(0, |sum, part| sum.wrapping_add(part.get() as u64))
    }

    /// The heap and region bytes that this thread has allocated, minus those that it has freed.
    #[inline(always)]
    pub fn level(&self) -> i64 {
        self.heap.live().wrapping_add(self.regions.live())
    }

    /// Brings the process's level up to date. Only the tally's own thread may call this.
    #[cold]
    pub fn share_level(&self) {
        let (peak, level) = (self.take_process_peak(), self.level());
        self.process_peak.set(peak);
        PROCESS_LEVEL.fetch_add(level.wrapping_sub(self.shared_level.replace(level)), Relaxed);
    }

    /// The highest process level that this thread has seen since `take_process_peak`.
    #[inline]
    pub(crate) fn process_peak(&self) -> i64 {
        let highest = self.highest_level.get().max(self.level());
        let unshared = highest.wrapping_sub(self.shared_level.get());
        self.process_peak.get().max(PROCESS_LEVEL.load(Relaxed).wrapping_add(unshared))
    }

    #[inline]
    pub(crate) fn take_process_peak(&self) -> i64 {
        let peak = self.process_peak();
        self.forget_process_peak();
        self.highest_level.set(self.level());
        peak
    }

    #[inline]
    pub(crate) fn forget_process_peak(&self) {
        self.process_peak.set(0);
    }

    /// Changes when the thread that owns this tally exits.
    #[inline]
    pub fn generation(&self) -> i64 {
        self.generation.get()
    }

    /// What the profiler keeps for this thread: the first call fixes its type for that `place`.
    /// This is `None` if another copy of the profiler came first.
    #[inline]
    pub fn attachment<T: Default + Send + Sync + 'static>(&self, place: Attachment) -> Option<&T> {
        self.attachments[place as usize]
            .get_or_init(|| crate::uncounted(Box::<T>::default))
            .downcast_ref()
    }
}
