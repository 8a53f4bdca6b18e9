//! A region that starts on a tiny segment hands out the same bytes as one that starts on a page.

use std::alloc::Layout;
use std::ptr::NonNull;

use fastrand::Rng;
use regionscope_region::allocator_api2::alloc::Allocator;
use regionscope_region::{Region, patch};
use regionscope_segment::SystemProvider;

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

#[test]
fn bytes_are_those_of_a_region_on_whole_pages() {
    for seed in 0..2000 {
        let [tiny, paged] =
            [Region::new(), Region::new_in(SystemProvider::new())].map(|mut region| {
                let (mut rng, mut notes) = (Rng::with_seed(seed), Vec::new());
                for _ in 0..3 {
                    play(&region, &mut rng, &mut notes);
                    notes.push(patch::used_parts(&region).iter().map(|part| part.len()).sum());
                    region.reset();
                }
                notes
            });
        assert_eq!(tiny, paged, "seed {seed}");
    }
}

#[test]
fn a_small_region_holds_512_bytes_and_takes_a_page_when_it_needs_one() {
    let region = Region::new();
    region.alloc([0u8; 496]);
    assert_eq!(region.segment_bytes(), 512);
    assert!(region.try_alloc_slice_fill_copy(isize::MAX as usize - 100, 0u8).is_err());
    region.alloc([0u8; 8192]);
    assert_eq!(region.segment_bytes(), 512 + 8192);
    region.alloc(0u8);
    assert_eq!(region.segment_bytes(), 512 + 8192 + 4096);
}

#[test]
fn a_limit_set_later_leaves_the_region_the_rest_of_its_first_page() {
    let region = Region::new();
    region.alloc(0u64);
    region.set_allocation_limit(Some(4096));
    assert!(region.try_alloc([0u8; 4072]).is_ok());
    assert_eq!(region.try_alloc(0u8).unwrap_err().held(), 4096);
}
