//! What `Heap` and the regions tell the profiler, on the few occasions when counting is not enough.

#![forbid(unsafe_code)]

/// Where a block comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The global allocator.
    Heap,
    /// Any region.
    Region,
}

/// A block of memory, or a part of one.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Where it starts. No two live blocks start at the same address.
    pub address: usize,
    /// Its size in bytes.
    pub size: usize,
}

/// A request that has been granted.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// Who granted it.
    pub origin: Origin,
    /// What was handed out.
    pub block: Block,
    /// The bytes that a `realloc` carried over from the old block. They are not allocated again.
    pub carried: usize,
}

impl Request {
    /// A request that a region has granted.
    #[inline(always)]
    pub fn in_region(block: Block) -> Self {
        Self { origin: Origin::Region, block, carried: 0 }
    }
}

/// How the segments of a region are used. What the other fields leave of `segments` are the tails
/// that were abandoned because a request did not fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Space {
    /// The bytes held from the provider.
    pub segments: usize,
    /// The bytes handed out and not released.
    pub allocated: usize,
    /// The room left in the current segment.
    pub free: usize,
    /// The segments' own bookkeeping.
    pub headers: usize,
    /// The part of `allocated` that was freed but could not be taken back.
    pub left_behind: usize,
}

impl Space {
    /// Applies `operation` to each pair of figures.
    #[inline]
    #[must_use]
    pub fn combine(self, other: Self, operation: impl Fn(usize, usize) -> usize) -> Self {
        Self {
            segments: operation(self.segments, other.segments),
            allocated: operation(self.allocated, other.allocated),
            free: operation(self.free, other.free),
            headers: operation(self.headers, other.headers),
            left_behind: operation(self.left_behind, other.left_behind),
        }
    }
}

/// A change in the space of one region.
#[derive(Clone, Copy, Debug)]
pub struct SpaceChange {
    /// What it last said.
    pub before: Space,
    /// What it is now.
    pub now: Space,
}

/// What the census counts bytes under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TypeLabel {
    /// Bytes with no label, or from before the census began.
    Other,
    /// Alignment and rounding.
    Padding,
    /// A type's name or a user's label.
    Named(&'static str),
}

/// A change in the bytes that one region has of one type.
#[derive(Clone, Copy, Debug)]
pub struct TypeChange {
    /// The type.
    pub label: TypeLabel,
    /// How many blocks are new.
    pub blocks: u64,
    /// The bytes handed out, or if this is negative, released.
    pub bytes: isize,
}

/// Something that happened to one region.
#[derive(Clone, Copy, Debug)]
pub enum RegionEvent<'a> {
    /// Its space is no longer as it last said.
    Changed(&'a SpaceChange),
    /// It may hold bytes that a profile of this thread has not seen it allocate.
    Found {
        /// The newest profile that it has reported to. Newer ones know nothing of it.
        told: u64,
        /// What it last said to the older ones.
        before: Space,
        /// What it is now.
        now: Space,
        /// The bytes that it allocated on a thread where no profile was counting.
        unseen: usize,
        /// An address that stands for the found bytes until the region is emptied.
        address: usize,
    },
    /// Some bytes of a sampled block are released.
    Shrank {
        /// The block as it was.
        block: Block,
        /// The bytes of it that are left.
        kept: usize,
    },
    /// These sampled blocks are released.
    Ended(&'a [Block]),
    /// The census has changed.
    Types(&'a [TypeChange]),
    /// A limit or a budget refused a request.
    HitLimit,
    /// The heap had no room for something that it should have remembered.
    OutOfMemory,
}
