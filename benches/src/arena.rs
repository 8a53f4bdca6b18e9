//! What the workloads ask of an arena.

use std::mem::ManuallyDrop;

use allocator_api2::alloc::Allocator;
use regionscope::collections::FixedHasher;

/// A small IR node, of 24 bytes. Each points to the one before, so none can be optimised away.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Node {
    pub previous: *const Node,
    pub opcode: u32,
    pub id: u32,
    pub value: u64,
}

impl Node {
    #[inline(always)]
    pub fn new(previous: *const Node, id: usize) -> Self {
        Self { previous, opcode: 7, id: id as u32, value: id as u64 }
    }
}

/// Whatever can hold nodes: every [`Arena`], and the stand-ins that are timed for scale.
pub trait Nodes: Default {
    fn node(&self, node: Node) -> *const Node;

    /// Frees everything, by the cheapest way that leaves `self` usable.
    fn clear(&mut self);
}

/// An arena for values of any type.
///
/// Vectors and maps are never dropped, as in an IR, since oxc's cannot be. The provided ones serve
/// an arena that has none of its own. Every wrapper is always inlined, so that a loop compiles as if
/// it called the arena itself.
pub trait Arena: Default {
    fn value<T: Copy>(&self, value: T) -> &T;
    fn slice<T: Copy>(&self, items: &[T]) -> &[T];
    fn text(&self, text: &str) -> &str;
    fn reset(&mut self);
    fn allocator(&self) -> impl Allocator;

    /// Makes an empty vector, and returns its `push`.
    #[inline(always)]
    fn vector(&self) -> impl FnMut(u64) {
        let mut vector = ManuallyDrop::new(allocator_api2::vec::Vec::new_in(self.allocator()));
        #[inline(always)]
        move |item| vector.push(item)
    }

    /// Makes an empty map, and returns its `insert`.
    #[inline(always)]
    fn map(&self) -> impl FnMut(u64, u64) -> Option<u64> {
        let map = hashbrown::HashMap::with_hasher_in(FixedHasher::default(), self.allocator());
        let mut map = ManuallyDrop::new(map);
        #[inline(always)]
        move |key, value| map.insert(key, value)
    }

    /// Lends `job` scratch space while `self` stays usable. An arena that has no children keeps a
    /// second one for that, and resets it.
    #[inline(always)]
    fn scratch(&self, spare: &mut Self, job: impl FnOnce(&Self)) {
        job(spare);
        spare.reset();
    }
}

impl<A: Arena> Nodes for A {
    #[inline(always)]
    fn node(&self, node: Node) -> *const Node {
        self.value(node)
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.reset();
    }
}
