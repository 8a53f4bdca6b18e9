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
struct Shard {
    nodes: Vec<Node>,
    /// The first of the nodes that are not in use.
    free: u32,
}

const SHARDS: usize = 64;
static TABLE: [OwnLine<InnerLock<Shard>>; SHARDS] =
    [const { OwnLine(InnerLock::new(Shard { nodes: Vec::new(), free: 0 })) }; SHARDS];

/// The part of the table that has the block at `address`.
#[inline(always)]
fn shard(address: usize) -> &'static InnerLock<Shard> {
    &TABLE[place(address) / (PLACES / SHARDS)].0
}

/// Keeps a sample of the block at `address`, unless there is no room.
#[inline]
pub(crate) fn insert(address: usize, sample: Sample, room: &Room) -> Option<()> {
    let (shard, head) = (&mut *shard(address).lock(), &HEADS[place(address)]);
    if index(shard.free) >= shard.nodes.len() {
        room.push(&mut shard.nodes, Node::default())?;
        shard.free = (shard.nodes.len() as u32 - 1) | LISTED;
    }
    let node = Node { address: address.into(), next: head.load(Relaxed).into(), sample };
    head.store(shard.free, Relaxed);
    shard.free = mem::replace(&mut shard.nodes[index(head.load(Relaxed))], node).next.into_inner();
    Some(())
}

/// Takes out the sample of the block at `address`, if it has one.
#[inline]
pub(crate) fn take(address: usize) -> Option<Sample> {
    shard(address).lock().take(address)
}

impl Shard {
    /// Takes out the sample of the block at `address`, if it has one.
    #[inline(always)]
    fn take(&mut self, address: usize) -> Option<Sample> {
        let mut link = &HEADS[place(address)];
        loop {
            let number = link.load(Relaxed);
            let node = self.nodes.get(index(number))?;
            if node.address.get() == address {
                link.store(node.next.load(Relaxed), Relaxed);
                node.next.store(mem::replace(&mut self.free, number), Relaxed);
                node.address.set(0);
                return Some(node.sample);
            }
            link = &node.next;
        }
    }
}

/// Drops the samples of a profile that has ended.
pub(crate) fn remove_all_of(profile: ProfileId) {
    for OwnLine(shard) in &TABLE {
        let shard = &mut *shard.lock();
        for at in 0..shard.nodes.len() {
            let (address, sample) = (shard.nodes[at].address.get(), shard.nodes[at].sample);
            if address != 0 && sample.holder.profile == profile {
                shard.take(address);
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
