//! What a region remembers for the profiles that count it.
//!
//! It runs inside `try_` methods, so it never aborts: when the heap refuses, it drops a sample or a
//! type. Each method that has news passes it to `tell`.

use alloc::vec::Vec;
use core::{mem, ptr};

use regionscope_tally::regions::{self as tally, Stamp};
use regionscope_tally::{Block, RegionEvent, Space, SpaceChange, uncounted};

use super::census::Census;

/// A rise or a fall in one region's allocated bytes.
#[derive(Clone, Copy)]
pub(crate) struct Resize {
    /// Where the bytes start that are handed out or released, with any padding before them.
    pub(crate) address: usize,
    /// How many they are.
    pub(crate) bytes: usize,
    /// A type's name or a user's label.
    pub(crate) label: Option<&'static str>,
    /// The part of the bytes that the label covers.
    pub(crate) size: usize,
}

#[derive(Default)]
pub(super) struct Account {
    /// The id of the newest profile that knows what the region holds.
    told: u64,
    /// A region can move to a thread that no profile counts, and has its fast path there. This is
    /// then how many of its bytes the profiles know of.
    known_while_paused: Option<usize>,
    /// Its space, as the profiles last heard it.
    posted: Space,
    /// The sampled blocks in chained segments, oldest first.
    chained: Vec<Block>,
    /// The other sampled blocks.
    apart: Vec<Block>,
    census: Option<Census>,
}

impl Account {
    pub(super) fn is_paused(&self) -> bool {
        self.known_while_paused.is_some()
    }

    pub(super) fn pause(&mut self, live: usize) {
        self.known_while_paused.get_or_insert(live);
    }

    /// Shows the profiles behind `stamp` any bytes that they do not know of.
    pub(super) fn resume(&mut self, stamp: Stamp, now: Space, tell: impl Fn(RegionEvent<'_>)) {
        let unseen = self.known_while_paused.take().map_or(0, |known| now.allocated - known);
        let told = self.told;
        self.told = told.max(stamp.newest_profile());
        if (self.told > told && now.segments > 0) || unseen > 0 {
            let (before, address) = (mem::replace(&mut self.posted, now), self.found_address());
            tell(RegionEvent::Found { told, before, now, unseen, address });
            if self.apart.iter().all(|block| block.address != address) {
                self.note_sample(Block { address, size: 1 }, false, &tell);
            }
        }
        if stamp.has_census() != self.census.is_some() || (stamp.has_census() && unseen > 0) {
            uncounted(|| self.census = stamp.has_census().then(|| Census::new(now.allocated)));
        }
    }

    /// Found bytes are sampled as one block. No block of the program has the account's address.
    fn found_address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    pub(super) fn segment_bytes(&self) -> usize {
        self.posted.segments
    }

    pub(super) fn post(&mut self, now: Space, tell: impl Fn(RegionEvent<'_>)) {
        if now != self.posted && !self.is_paused() {
            tell(RegionEvent::Changed(&self.change_to(now)));
        }
    }

    /// The caller must tell the profiles of the result.
    #[inline]
    pub(super) fn change_to(&mut self, now: Space) -> SpaceChange {
        SpaceChange { before: mem::replace(&mut self.posted, now), now }
    }

    #[inline]
    pub(super) fn note_sample(
        &mut self,
        block: Block,
        is_chained: bool,
        tell: impl Fn(RegionEvent<'_>),
    ) {
        let blocks = if is_chained { &mut self.chained } else { &mut self.apart };
        if blocks.len() < blocks.capacity() || uncounted(|| blocks.try_reserve(1)).is_ok() {
            blocks.push(block);
        } else {
            tell(RegionEvent::Ended(&[block]));
            tell(RegionEvent::OutOfMemory);
        }
    }

    pub(super) fn note_types_added(
        &mut self,
        growth: Resize,
        blocks: u64,
        tell: impl Fn(RegionEvent<'_>),
    ) {
        if let Some(census) = &mut self.census {
            let label = growth.label.filter(|_| census.make_room());
            if label.is_none() && growth.label.is_some() {
                tell(RegionEvent::OutOfMemory);
            }
            tell(RegionEvent::Types(&census.add(label, blocks, growth.size, growth.bytes)));
        }
    }

    /// Reports a release that is about to happen to a region whose space is `now`.
    pub(super) fn release(&mut self, release: Resize, now: Space, tell: impl Fn(RegionEvent<'_>)) {
        // The region may be at the profile's peak, so its space must be known as it is now.
        self.post(now, &tell);
        let is_all = release.bytes == now.allocated;
        if is_all {
            self.end_all_samples(&tell)
        } else {
            self.end_samples_in(release, &tell)
        }
        if let Some(known) = &mut self.known_while_paused {
            *known = (now.allocated - release.bytes).min(*known);
            return;
        }
        tally::count_free(release.bytes);
        if let Some(census) = &mut self.census {
            let tell = |change| tell(RegionEvent::Types(&[change]));
            match is_all {
                true => census.remove_all(tell),
                false => census.remove(release.label, release.size, release.bytes, tell),
            }
        }
    }

    pub(super) fn end_all_samples(&mut self, tell: impl Fn(RegionEvent<'_>)) {
        for blocks in [&mut self.chained, &mut self.apart].into_iter().filter(|it| !it.is_empty()) {
            tell(RegionEvent::Ended(blocks));
            blocks.clear();
        }
    }

    /// A release takes the end of the last chained block, or of a block that lies apart.
    pub(super) fn end_samples_in(&mut self, release: Resize, tell: impl Fn(RegionEvent<'_>)) {
        let (start, end) = (release.address, release.address + release.bytes);
        let overlaps = |block: &Block| block.address < end && start < block.address + block.size;
        let cut = |block: &mut Block| {
            let kept = start.saturating_sub(block.address);
            tell(RegionEvent::Shrank { block: *block, kept });
            block.size = kept;
            kept > 0
        };
        if !self.chained.last().is_some_and(overlaps) {
            self.apart.retain_mut(|block| !overlaps(block) || cut(block));
        }
        while let Some(block) = self.chained.last_mut().filter(|block| overlaps(block)) {
            if !cut(block) {
                self.chained.pop();
            }
        }
    }

    /// The end of the newest chained sample. One beyond the `cursor` is in an earlier segment, where
    /// nothing is released.
    pub(super) fn sampled_end(&self, cursor: usize) -> usize {
        let end = self.chained.last().map(|block| block.address + block.size);
        end.filter(|&end| end <= cursor).unwrap_or(0)
    }
}
