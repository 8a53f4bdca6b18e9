//! Regions on the pool's segments of less than a page.

use std::alloc::Layout;
use std::ptr::NonNull;

use fastrand::Rng;
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_region::collections::Vec as RegionVec;
use regionscope_region::{Region, patch};
use regionscope_segment::{PoolProvider, SystemProvider};

/// A live block, every byte of which is `mark`.
struct Marked {
    start: NonNull<u8>,
    layout: Layout,
    mark: u8,
}

impl Marked {
    fn new(start: NonNull<[u8]>, layout: Layout, mark: u8) -> Self {
        assert_eq!(start.addr().get() % layout.align(), 0);
        // SAFETY: the block was just handed out with this layout.
        unsafe { start.cast::<u8>().write_bytes(mark, layout.size()) };
        Self { start: start.cast(), layout, mark }
    }

    fn check(&self, start: NonNull<u8>, len: usize) {
        // SAFETY: each caller names a live block, and no more bytes than were written.
        let bytes = unsafe { NonNull::slice_from_raw_parts(start, len).as_ref() };
        assert!(bytes.iter().all(|&byte| byte == self.mark));
    }
}

fn any_layout(rng: &mut Rng) -> Layout {
    let most = [1, 40, 40, 200, 200, 600, 600, 5000][rng.usize(..8)];
    let align = if rng.u8(..8) == 0 { 1 << rng.u8(..14) } else { 8 };
    Layout::from_size_align(rng.usize(..most), align).unwrap()
}

/// Allocates, resizes and frees, mostly the newest block, and notes the bytes after each step.
fn play(region: &Region, rng: &mut Rng, notes: &mut Vec<usize>) {
    let mut blocks: Vec<Marked> = Vec::new();
    for mark in 0..rng.u8(..40) {
        let new = any_layout(rng);
        if blocks.is_empty() || rng.u8(..5) < 2 {
            blocks.push(Marked::new(region.allocate(new).unwrap(), new, mark));
        } else {
            let index = if rng.u8(..5) == 0 { rng.usize(..blocks.len()) } else { blocks.len() - 1 };
            let old = blocks.remove(index);
            // SAFETY: the block is this region's and has that layout, and it has left the list.
            let resized = unsafe {
                match (rng.bool(), new.size() >= old.layout.size()) {
                    (true, true) => Some(region.grow(old.start, old.layout, new).unwrap()),
                    (true, false) => Some(region.shrink(old.start, old.layout, new).unwrap()),
                    (false, _) => (region.deallocate(old.start, old.layout), None).1,
                }
            };
            if let Some(start) = resized {
                old.check(start.cast(), new.size().min(old.layout.size()));
                blocks.push(Marked::new(start, new, mark));
            }
        }
        blocks.iter().for_each(|block| block.check(block.start, block.layout.size()));
        notes.push(region.bytes_allocated());
    }
}

/// The figures of three seeded rounds in one region, with a reset after each.
fn play_rounds(seed: u64) -> Vec<usize> {
    let (mut region, mut rng, mut notes) = (Region::new(), Rng::with_seed(seed), Vec::new());
    for _ in 0..3 {
        play(&region, &mut rng, &mut notes);
        notes.push(patch::used_parts(&region).iter().map(|part| part.len()).sum());
        region.reset();
    }
    notes
}

#[test]
fn blocks_stay_whole_and_figures_do_not_depend_on_where_segments_lie() {
    let mut neighbours = Vec::new();
    for seed in 0..2000 {
        let [first, second] = [0, 1].map(|_| {
            let notes = play_rounds(seed);
            neighbours.push([8, 600, 1500].map(Region::with_capacity));
            notes
        });
        assert_eq!(first, second, "seed {seed}");
    }
}

#[test]
fn figures_do_not_depend_on_another_threads_profile() {
    let play_all =
        || std::thread::spawn(|| Vec::from_iter((0..2000).map(play_rounds))).join().unwrap();
    let without = play_all();
    let _profile = regionscope_profiler::Profile::new();
    for (seed, (without, with)) in without.iter().zip(&play_all()).enumerate() {
        assert_eq!(without, with, "seed {seed}");
    }
}

#[test]
fn blocks_and_a_growing_vector_take_the_same_bytes_on_every_provider() {
    for len in (1..3000).step_by(37) {
        for region in
            [Region::new(), Region::new_in(PoolProvider), Region::new_in(SystemProvider::new())]
        {
            (0..len).for_each(|_| _ = region.alloc([0u8; 20]));
            let mut vector = RegionVec::new_in(&region);
            (0..len.min(200) as u64).for_each(|item| vector.push(item));
            assert!(vector.iter().copied().eq(0..vector.len() as u64));
            assert_eq!(region.bytes_allocated(), 24 * len + 8 * vector.capacity());
        }
    }
}

#[test]
fn segments_double_from_512_bytes_or_from_the_first_request() {
    let region = Region::new();
    let held = [496, 1, 1000, 1, 2024, 1].map(|bytes| {
        region.alloc_slice_fill_copy(bytes, 0u8);
        region.segment_bytes()
    });
    assert_eq!(held, [512, 1536, 1536, 3584, 3584, 7680]);
    for (bytes, held) in [(497, 1024), (2000, 2048), (3000, 4096)] {
        let region = Region::new();
        region.alloc_slice_fill_copy(bytes, 0u8);
        assert_eq!(region.segment_bytes(), held);
    }
}

#[test]
fn a_limit_set_later_counts_small_segments_and_allows_more_of_them() {
    let region = Region::new();
    region.alloc(0u64);
    region.set_allocation_limit(Some(4096));
    while region.try_alloc(0u64).is_ok() {}
    assert_eq!(region.try_alloc(0u8).unwrap_err().held(), 512 + 1024 + 2048);
}
