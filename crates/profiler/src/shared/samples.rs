//! The sampled heap blocks that are live, by address. All profiles share this table, since any thread
//! may free any block.
//!
//! It is a hash table with a list in each place. The starts of the lists are the tally's
//! [filter](regionscope_tally::filter), so a free that finds an empty list never comes here.

use std::cell::Cell;
use std::mem;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use regionscope_tally::filter::{HEADS, LISTED, PLACES, place};
use regionscope_tally::lock::InnerLock;

use super::level::OwnLine;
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

/// A node's number is its index in its shard with the bit [`LISTED`], and 0 ends a list.
#[derive(Default)]
struct Node {
    /// 0 in a node that is not in use.
    address: Cell<usize>,
    /// It is atomic only so that it has the type of the start of a list.
    next: AtomicU32,
    sample: Sample,
}

/// The end of a list gives an index that no node has.
#[inline(always)]
fn index(number: u32) -> usize {
    (number ^ LISTED) as usize
}

/// The nodes of a run of neighbouring places.
pub(crate) struct Shard {
    nodes: Vec<Node>,
    /// The first of the nodes that are not in use.
    free: u32,
}

const SHARDS: usize = 64;
static TABLE: [OwnLine<InnerLock<Shard>>; SHARDS] =
    [const { OwnLine(InnerLock::new(Shard { nodes: Vec::new(), free: 0 })) }; SHARDS];

/// The part of the table that has the block at `address`.
#[inline(always)]
pub(crate) fn shard(address: usize) -> &'static InnerLock<Shard> {
    &TABLE[place(address) / (PLACES / SHARDS)].0
}

/// Keeps a sample of the block at `address`, unless there is no room.
pub(crate) fn insert(address: usize, sample: Sample, room: &Room) -> Option<()> {
    let shard = &mut *shard(address).lock();
    if !shard.has_room() {
        room.push(&mut shard.nodes, Node::default())?;
        shard.free = (shard.nodes.len() as u32 - 1) | LISTED;
    }
    shard.add(address).map(|place| *place = sample)
}

/// Takes out the sample of the block at `address`, if it has one.
pub(crate) fn take(address: usize) -> Option<Sample> {
    shard(address).lock().take(address, |_| true).copied()
}

impl Shard {
    #[inline(always)]
    pub(crate) fn has_room(&self) -> bool {
        index(self.free) < self.nodes.len()
    }

    /// Lists the block at `address`, if it has room. The sample must then be filled in.
    #[inline(always)]
    pub(crate) fn add(&mut self, address: usize) -> Option<&mut Sample> {
        let (head, node) = (&HEADS[place(address)], self.nodes.get_mut(index(self.free))?);
        let next_free = mem::replace(node.next.get_mut(), head.load(Relaxed));
        head.store(mem::replace(&mut self.free, next_free), Relaxed);
        node.address.set(address);
        Some(&mut node.sample)
    }

    /// Takes out the sample of the block at `address`, if it has one that `is_meant`.
    #[inline(always)]
    pub(crate) fn take(
        &mut self,
        address: usize,
        is_meant: impl Fn(&Sample) -> bool,
    ) -> Option<&Sample> {
        let mut link = &HEADS[place(address)];
        loop {
            let number = link.load(Relaxed);
            let node = self.nodes.get(index(number))?;
            if node.address.get() == address && is_meant(&node.sample) {
                link.store(node.next.load(Relaxed), Relaxed);
                node.next.store(mem::replace(&mut self.free, number), Relaxed);
                node.address.set(0);
                return Some(&node.sample);
            }
            link = &node.next;
        }
    }
}

/// Drops the samples of a profile that has ended.
pub(crate) fn remove_all_of(profile: ProfileId) {
    let is_meant = |sample: &Sample| sample.holder.profile == profile;
    for OwnLine(shard) in &TABLE {
        let shard = &mut *shard.lock();
        for at in 0..shard.nodes.len() {
            let (address, sample) = (shard.nodes[at].address.get(), shard.nodes[at].sample);
            if address != 0 && is_meant(&sample) {
                shard.take(address, is_meant);
            }
        }
        if shard.nodes.iter().all(|node| node.address.get() == 0) {
            *shard = Shard { nodes: Vec::new(), free: 0 };
        }
    }
}

/// About how much memory the table has resident.
pub(crate) fn own_bytes() -> usize {
    let nodes: usize = TABLE.iter().map(|OwnLine(shard)| shard.lock().nodes.len()).sum();
    nodes * size_of::<Node>() + size_of_val(&HEADS).min(nodes * 4096)
}
