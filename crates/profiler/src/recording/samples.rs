//! The sampled blocks that are live, by address.
//!
//! Any thread may free a block, and it does not know whose sample that is. So there is one table for
//! the process, cut into shards that threads seldom share, since their blocks lie apart.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use hashbrown::HashTable;
use regionscope_report::internal::Blocks;
use regionscope_tally::{Origin, sampled};

use super::stacks::StackEntry;
use super::{Recording, lock};

/// The live bytes that one sample stands for.
#[derive(Clone)]
pub(crate) struct Holding {
    /// The id of the row that asked for them.
    pub(crate) row: u64,
    pub(crate) stack: Option<Arc<StackEntry>>,
    pub(crate) blocks: Blocks,
    /// The mean bytes between samples when it was taken, or zero if it stands only for itself.
    pub(crate) interval: u64,
}

pub(crate) struct Sample {
    pub(crate) address: usize,
    pub(crate) origin: Origin,
    /// Each thread has an outer `Arc` of its own, so that threads share no reference count.
    #[expect(clippy::redundant_allocation, reason = "threads must not share a reference count")]
    pub(crate) owner: Arc<Arc<Recording>>,
    pub(crate) holding: Holding,
    /// How many peaks its profile had seen when it was taken.
    pub(crate) peaks_before: u64,
    /// Dangles once the call that asked for it has ended.
    pub(crate) pass_is_open: Option<Weak<()>>,
}

/// The samples that were live at one peak, and have been freed since.
///
/// Copying the live samples at each new peak would take quadratic time in a program that only grows.
/// Instead peaks are numbered: a sample was live at the latest if it is older, and is either still
/// live or in this list.
#[derive(Default)]
pub(crate) struct FreedSincePeak {
    peak: u64,
    holdings: Vec<Holding>,
}

#[repr(align(128))]
struct Shard(Mutex<HashTable<Sample>>);

static SHARDS: [Shard; 64] = [const { Shard(Mutex::new(HashTable::new())) }; 64];

/// Multiplying by a large odd number spreads nearby values over the high bits, which the table uses.
/// The rotation brings good bits to the low end, which it uses too.
#[inline]
fn hash(value: usize) -> u64 {
    (value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
}

#[inline]
fn shard(address: usize) -> &'static Mutex<HashTable<Sample>> {
    &SHARDS[hash(address >> 20) as usize % SHARDS.len()].0
}

#[inline]
pub(crate) fn insert(sample: Sample) {
    let mut table = lock(shard(sample.address));
    let rehash = |sample: &Sample| hash(sample.address);
    let Recording { has_ended, room, .. } = &**sample.owner;
    if !has_ended.load(Relaxed) && room.note(table.try_reserve(1, rehash)).is_some() {
        if sample.origin == Origin::Heap {
            sampled::add(sample.address);
        }
        table.insert_unique(hash(sample.address), sample, rehash);
    }
}

/// Takes out each sample of a block, and shows it to `note`, which must not use the table. There is
/// one for each profile that saw the block.
#[inline]
pub(crate) fn end(origin: Origin, address: usize, mut note: impl FnMut(&Sample)) {
    let mut table = lock(shard(address));
    while let Some(sample) = take_one(&mut table, origin, address) {
        note(&sample);
    }
}

/// Takes out each sample of a block. Those that `keep` returns go back in, perhaps under another address.
pub(crate) fn take(origin: Origin, address: usize, keep: &mut dyn FnMut(Sample) -> Option<Sample>) {
    let Some(sample) = take_one(&mut lock(shard(address)), origin, address) else { return };
    // The rest come out before this one goes back, or it would be found again.
    take(origin, address, keep);
    keep(sample).into_iter().for_each(insert);
}

#[inline(always)]
fn take_one(table: &mut HashTable<Sample>, origin: Origin, address: usize) -> Option<Sample> {
    let is_same = |sample: &Sample| sample.address == address && sample.origin == origin;
    let (sample, _) = table.find_entry(hash(address), is_same).ok()?.remove();
    unmark(&sample);
    Some(sample)
}

/// Tells `Heap` that a sample has left the table.
#[expect(unsafe_code, reason = "`Heap` relies on the counts")]
fn unmark(sample: &Sample) {
    if sample.origin == Origin::Heap {
        // SAFETY: `insert` added the address, and each sample leaves the table once.
        unsafe { sampled::remove(sample.address) };
    }
}

pub(super) fn remove_all_of(recording: u64) {
    for shard in &SHARDS {
        let mut table = lock(&shard.0);
        for sample in table.extract_if(|sample| sample.owner.id == recording) {
            unmark(&sample);
        }
        if table.is_empty() {
            *table = HashTable::new();
        }
    }
}

impl Sample {
    /// Notes that this part of what it stood for has been freed.
    #[inline]
    pub(crate) fn note_freed(&self, blocks: Blocks) {
        let Self { owner, holding, .. } = self;
        if let Some(stack) = holding.stack.as_ref().filter(|_| self.origin == Origin::Heap)
            && self.pass_is_open.as_ref().is_some_and(|pass| pass.strong_count() > 0)
        {
            let temporary = &mut lock(&stack.figures).temporary;
            temporary.bytes += blocks.bytes;
            temporary.count += blocks.count;
        }
        let peak = owner.whole.peaks();
        if self.peaks_before < peak {
            let mut freed = lock(&owner.freed_since_peak);
            if freed.peak < peak {
                freed.holdings.clear();
                freed.peak = peak;
            }
            owner.room.push(&mut freed.holdings, Holding { blocks, ..holding.clone() });
        }
    }
}

/// The samples of one profile that were live at its peak, and those that are live now.
pub(crate) struct Holdings {
    pub(crate) at_peak: Vec<Holding>,
    pub(crate) at_end: Vec<Holding>,
    /// The memory that keeping them takes.
    pub(crate) heap_bytes: usize,
}

pub(crate) fn holdings(recording: &Recording) -> Holdings {
    let (peak, mut at_end) = (recording.whole.peaks(), Vec::new());
    let freed = lock(&recording.freed_since_peak);
    let mut at_peak = if freed.peak >= peak { freed.holdings.clone() } else { Vec::new() };
    let mut heap_bytes = freed.holdings.capacity() * size_of::<Holding>();
    drop(freed);
    for shard in &SHARDS {
        let table = lock(&shard.0);
        heap_bytes += table.allocation_size();
        for sample in table.iter().filter(|sample| sample.owner.id == recording.id) {
            at_end.push(sample.holding.clone());
            at_peak.extend((sample.peaks_before < peak).then(|| sample.holding.clone()));
        }
    }
    if recording.counts_heap {
        heap_bytes += sampled::BYTES.min(4096 * at_peak.len().max(at_end.len()));
    }
    Holdings { at_peak, at_end, heap_bytes }
}
