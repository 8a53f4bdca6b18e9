//! A random program of arenas and heap, drawn from a seed.

use std::hint::black_box;
use std::mem;

use fastrand::Rng;

use crate::arena::{Arena, KB, MB, Vector};

const ARENAS: usize = 2;

/// What becomes of a vector once it is full.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Kept,
    Dropped,
    CutToATenth,
    CutToOneItem,
}

#[derive(Debug)]
pub enum Step {
    Blocks {
        arena: usize,
        bytes: usize,
        each: usize,
    },
    /// So many vectors are filled at a time, by turns.
    Vectors {
        arena: usize,
        bytes: usize,
        each: usize,
        at_a_time: usize,
        reserved: bool,
        fate: Fate,
    },
    /// So many children are alive at a time.
    Children {
        arena: usize,
        bytes: usize,
        each: usize,
        at_a_time: usize,
    },
    Reset {
        arena: usize,
    },
    Drop {
        arena: usize,
    },
    Heap {
        bytes: usize,
        each: usize,
    },
    /// If the newest block stays, the heap may be unable to give the others' pages to the system.
    FreeHeap {
        newest_stays: bool,
    },
    /// The steps, and then a reset or a drop, again and again.
    Loop {
        rounds: usize,
        steps: Vec<Step>,
    },
}

/// A multiple of 8 whose logarithm is evenly spread.
fn size(random: &mut Rng, least: usize, most: usize) -> usize {
    let ratio = most as f64 / least as f64;
    (least as f64 * ratio.powf(random.f64())) as usize / 8 * 8
}

fn draw_work(random: &mut Rng, arena: usize, most: usize) -> Step {
    let bytes = size(random, 256 * KB, most);
    match random.u8(..5) {
        0..2 => {
            let largest = if random.bool() { 256 } else { bytes };
            Step::Blocks { arena, bytes, each: size(random, 16, largest) }
        }
        2..4 => Step::Vectors {
            arena,
            bytes,
            each: if random.bool() { bytes } else { size(random, 32, bytes) },
            at_a_time: random.choice([1, 1, 3]).unwrap(),
            reserved: random.u8(..3) == 0,
            fate: random
                .choice([Fate::Kept, Fate::Dropped, Fate::CutToATenth, Fate::CutToOneItem])
                .unwrap(),
        },
        _ => {
            let each = size(random, 64, bytes);
            Step::Children { arena, bytes, each, at_a_time: size(random, 8, 8000) / 8 }
        }
    }
}

fn draw_end(random: &mut Rng, arena: usize) -> Step {
    if random.bool() { Step::Reset { arena } } else { Step::Drop { arena } }
}

fn draw_step(random: &mut Rng) -> Step {
    let arena = random.usize(..ARENAS);
    match random.u8(..12) {
        0..5 => draw_work(random, arena, 32 * MB),
        5..8 => draw_end(random, arena),
        8..10 => {
            let bytes = size(random, 256 * KB, 32 * MB);
            Step::Heap { bytes, each: size(random, 64, bytes) }
        }
        10 => Step::FreeHeap { newest_stays: random.bool() },
        _ => {
            let mut steps =
                Vec::from_iter((0..random.u8(1..4)).map(|_| draw_work(random, arena, 8 * MB)));
            steps.push(draw_end(random, arena));
            Step::Loop { rounds: random.usize(2..16), steps }
        }
    }
}

pub fn draw(seed: u64) -> Vec<Step> {
    let mut random = Rng::with_seed(seed);
    (0..random.usize(2..12)).map(|_| draw_step(&mut random)).collect()
}

#[derive(Default)]
pub struct Program<A> {
    arenas: [A; ARENAS],
    heap: Vec<Vec<u8>>,
}

impl<A: Arena> Program<A> {
    pub fn run(&mut self, step: &Step) {
        match *step {
            Step::Blocks { arena, bytes, each } => self.arenas[arena].fill(bytes, each),
            Step::Vectors { arena, bytes, each, at_a_time, reserved, fate } => {
                let len = (each.min(bytes / at_a_time) / 16).max(1);
                for _ in 0..bytes / (16 * len * at_a_time) {
                    let new = |_| self.arenas[arena].vector(if reserved { len } else { 0 });
                    fill_vectors((0..at_a_time).map(new).collect(), len, fate);
                }
            }
            Step::Children { arena, bytes, each, at_a_time } => {
                let at_a_time = at_a_time.min(bytes / each);
                for _ in 0..bytes / (each * at_a_time) {
                    let children =
                        Vec::from_iter((0..at_a_time).map(|_| self.arenas[arena].scratch()));
                    children.iter().for_each(|child| child.fill(each, 32));
                }
            }
            Step::Reset { arena } => self.arenas[arena].clear(),
            Step::Drop { arena } => self.arenas[arena] = A::default(),
            Step::Heap { bytes, each } => {
                self.heap.extend((0..bytes / each).map(|_| black_box(vec![1; each])));
            }
            Step::FreeHeap { newest_stays } => {
                self.heap.drain(..self.heap.len().saturating_sub(newest_stays.into()));
            }
            Step::Loop { rounds, ref steps } => {
                (0..rounds).flat_map(|_| steps).for_each(|step| self.run(step));
            }
        }
    }
}

fn fill_vectors(mut vectors: Vec<impl Vector<[usize; 2]>>, len: usize, fate: Fate) {
    for item in 0..len {
        vectors.iter_mut().for_each(|vector| vector.append([item; 2]));
    }
    for mut vector in vectors.into_iter().rev() {
        match fate {
            Fate::Kept => (),
            Fate::Dropped => continue,
            Fate::CutToATenth => vector.cut_to(len.div_ceil(10)),
            Fate::CutToOneItem => vector.cut_to(1),
        }
        mem::forget(vector);
    }
}
