//! Small arenas: writing a few nodes of 32 bytes, and freeing them all. That is one step.

use std::hint::black_box;
use std::ptr;

use bump_scope::settings::{MinimumAlignment, SupportedMinimumAlignment};

use crate::arena::{Arena, Node};
use crate::peers::BumpScope;
use crate::sample::{Clock, Sample};

const STEPS: usize = 100;

type Wide = (Node, u64);

#[inline(always)]
fn write_nodes(count: usize, place: impl Fn(Wide) -> *const Wide) {
    let mut last = ptr::null();
    for id in 0..black_box(count) {
        last = place((Node::new(last, id), 0)).cast();
    }
    black_box(last);
}

#[inline(never)]
fn use_and_reset<A: Arena>(arena: &mut A, nodes: usize) {
    for _ in 0..STEPS {
        write_nodes(nodes, |node| arena.value(node));
        arena.reset();
    }
}

pub fn reset<A: Arena, const NODES: usize>(clock: Clock) -> Sample {
    let mut arena = A::default();
    clock.warm(STEPS, &mut || use_and_reset(&mut arena, NODES))
}

#[inline(never)]
fn use_scratch<A: Arena>(parent: &A, spare: &mut A, nodes: usize) {
    for _ in 0..STEPS {
        parent.scratch(spare, |scratch| write_nodes(nodes, |node| scratch.value(node)));
    }
}

pub fn scratch<A: Arena, const NODES: usize>(clock: Clock) -> Sample {
    let (parent, mut spare) = (A::default(), A::default());
    parent.value(0);
    clock.warm(STEPS, &mut || use_scratch(&parent, &mut spare, NODES))
}

#[inline(never)]
fn use_scoped<const ALIGN: usize>(parent: &mut BumpScope<ALIGN>, nodes: usize)
where
    MinimumAlignment<ALIGN>: SupportedMinimumAlignment,
{
    for _ in 0..STEPS {
        parent.scoped(|scope| write_nodes(nodes, |node| scope.alloc(node).into_ref()));
    }
}

pub fn scoped<const ALIGN: usize, const NODES: usize>(clock: Clock) -> Sample
where
    MinimumAlignment<ALIGN>: SupportedMinimumAlignment,
{
    // With room to spare, so that no scope has to cross from one chunk to the next.
    let mut parent = BumpScope::<ALIGN>::with_size(4096);
    parent.alloc(0);
    clock.warm(STEPS, &mut || use_scoped(&mut parent, NODES))
}
