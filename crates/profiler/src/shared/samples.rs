//! The sampled heap blocks that are live, by address. All profiles share this table, since any thread
//! may free any block.
//!
//! It is a hash table with a list in each place. The starts of the lists are the tally's
//! [filter](regionscope_tally::filter), so a free that finds an empty list never comes here.

use std::sync::atomic::Ordering::Relaxed;

use regionscope_tally::filter::{HEADS, PLACES, place};
use regionscope_tally::lock::InnerLock;

use super::room::Room;
use super::{Holder, ProfileId};

/// A block that stands for some of the heap's bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sample {
    pub(crate) holder: Holder,
    pub(crate) weight: Weight,
    /// With `sites`, the ticket of the scope that asked for it, and that scope's index on its stack.
    pub(crate) ticket: u64,
    pub(crate) frame: u32,
}

/// What a sampled block stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Weight {
    pub(crate) bytes: i64,
    pub(crate) blocks: u32,
    /// False if it stands for exactly itself.
    pub(crate) is_estimate: bool,
}

impl Weight {
    /// Its bytes as a pair: those that are certain, and those that are estimated.
    #[inline(always)]
    pub(crate) fn split(self, sign: i64) -> [i64; 2] {
        if self.is_estimate { [0, sign * self.bytes] } else { [sign * self.bytes, 0] }
    }

    /// What is left of it when its block goes from `old` bytes to `new`.
    pub(crate) fn scaled(self, old: usize, new: usize) -> Self {
        let bytes = (i128::from(self.bytes) * new as i128 / old.max(1) as i128) as i64;
        Self { bytes, ..self }
    }
}

/// Nodes are numbered from 1 within their shard, and 0 ends a list.
#[derive(Clone, Copy)]
struct Node {
    /// 0 in a node that is not in use.
    address: usize,
    next: u32,
    sample: Sample,
}

/// The nodes of a run of neighbouring places.
struct Shard {
    nodes: Vec<Node>,
    /// The first of the nodes that are not in use.
    free: u32,
}

#[repr(align(64))]
struct Locked(InnerLock<Shard>);

const SHARDS: usize = 64;
static TABLE: [Locked; SHARDS] =
    [const { Locked(InnerLock::new(Shard { nodes: Vec::new(), free: 0 })) }; SHARDS];

#[inline(always)]
fn shard(place: usize) -> &'static InnerLock<Shard> {
    &TABLE[place / (PLACES / SHARDS)].0
}

/// Keeps a sample of the block at `address`, unless there is no room.
#[inline(always)]
pub(crate) fn insert(address: usize, sample: Sample, room: &Room) -> Option<()> {
    let place = place(address);
    let Shard { nodes, free } = &mut *shard(place).lock();
    let node = Node { address, next: HEADS[place].load(Relaxed), sample };
    let number = if let Some(unused) = nodes.get_mut((*free as usize).wrapping_sub(1)) {
        std::mem::replace(free, std::mem::replace(unused, node).next)
    } else {
        room.push(nodes, node)?;
        nodes.len() as u32
    };
    HEADS[place].store(number, Relaxed);
    Some(())
}

/// Takes out the sample of the block at `address`, if it has one.
#[inline(always)]
pub(crate) fn take(address: usize) -> Option<Sample> {
    shard(place(address)).lock().take(address, |_| true)
}

impl Shard {
    #[inline(always)]
    fn take(&mut self, address: usize, is_meant: impl Fn(&Sample) -> bool) -> Option<Sample> {
        let head = &HEADS[place(address)];
        let (mut before, mut number) = (0, head.load(Relaxed));
        loop {
            let node = self.nodes.get_mut((number as usize).wrapping_sub(1))?;
            let (next, sample) = (node.next, node.sample);
            if node.address == address && is_meant(&sample) {
                (node.address, node.next, self.free) = (0, self.free, number);
                match self.nodes.get_mut((before as usize).wrapping_sub(1)) {
                    Some(before) => before.next = next,
                    None => head.store(next, Relaxed),
                }
                return Some(sample);
            }
            (before, number) = (number, next);
        }
    }
}

/// Drops the samples of a profile that has ended.
pub(crate) fn remove_all_of(profile: ProfileId) {
    let is_meant = |sample: &Sample| sample.holder.profile == profile;
    for Locked(shard) in &TABLE {
        let shard = &mut *shard.lock();
        for index in 0..shard.nodes.len() {
            let Node { address, sample, .. } = shard.nodes[index];
            if address != 0 && is_meant(&sample) {
                shard.take(address, is_meant);
            }
        }
        if shard.nodes.iter().all(|node| node.address == 0) {
            *shard = Shard { nodes: Vec::new(), free: 0 };
        }
    }
}

/// About how much memory the table has resident.
pub(crate) fn own_bytes() -> usize {
    let nodes: usize = TABLE.iter().map(|Locked(shard)| shard.lock().nodes.len()).sum();
    nodes * size_of::<Node>() + size_of_val(&HEADS).min(nodes * 4096)
}
