//! The arena's figures, its minimum alignment, and initialisers that fail.

use std::alloc::Layout;
use std::ptr;

use regionscope_region::allocator_api2::alloc::Allocator;

use super::Bump;
use crate::support::{Drops, panics};

#[test]
fn allocated_bytes_are_the_capacity_held() {
    let bump = Bump::new();
    assert_eq!((bump.allocated_bytes(), bump.chunk_capacity()), (0, 0));
    assert_eq!(bump.allocated_bytes_including_metadata(), 0);
    bump.alloc(1u64);
    let (held, room) = (bump.allocated_bytes(), bump.chunk_capacity());
    assert_eq!(held, room + 8);
    bump.alloc_slice_fill_copy(room, 0u8);
    assert_eq!((bump.allocated_bytes(), bump.chunk_capacity()), (held, 0));
    bump.alloc_slice_fill_copy(100_000, 0u8);
    bump.alloc(1u64);
    assert!(bump.allocated_bytes() > held + 100_000);
    assert!(bump.allocated_bytes_including_metadata() > bump.allocated_bytes());
}

#[test]
fn a_capacity_is_there_at_once() {
    for capacity in [1, 100, 4080, 4096, 100_000] {
        let bump = Bump::with_capacity(capacity);
        let held = bump.allocated_bytes();
        assert!(bump.chunk_capacity() >= capacity && held == bump.chunk_capacity());
        bump.alloc_slice_fill_copy(capacity, 0u8);
        assert_eq!(bump.allocated_bytes(), held);
    }
    assert!(Bump::try_with_capacity(usize::MAX).is_err());
    assert!(panics(|| Bump::with_capacity(usize::MAX)));
}

fn check_alignment<const MIN_ALIGN: usize>() {
    fn address<T: ?Sized>(block: &mut T) -> usize {
        ptr::from_mut(block).addr()
    }

    for bump in [
        Bump::<MIN_ALIGN>::with_min_align(),
        Bump::default(),
        Bump::with_min_align_and_capacity(99),
        Bump::try_with_min_align_and_capacity(99).unwrap(),
    ] {
        assert_eq!(bump.min_align(), MIN_ALIGN);
        for len in (0..70).chain([5000, 70_000]) {
            let layout = Layout::array::<u8>(len).unwrap();
            let meddling = (0..len).map(|_| *bump.alloc(1u8));
            let addresses = [
                address(bump.alloc(())),
                address(bump.alloc(1u8)),
                address(bump.try_alloc_with(|| 1u8).unwrap()),
                address(bump.alloc_str(&"x".repeat(len))),
                address(bump.alloc_slice_fill_default::<u8>(len)),
                address(bump.alloc_slice_fill_iter(meddling.take(3))),
                address(bump.alloc_slice_try_fill_with(len, |_| Ok::<_, ()>(1u8)).unwrap()),
                bump.alloc_layout(layout).addr().get(),
                (&bump).allocate(layout).unwrap().addr().get(),
            ];
            assert_eq!(addresses.map(|address| address % MIN_ALIGN), [0; 9], "{len} bytes");
        }
    }
}

#[test]
fn every_block_has_the_minimum_alignment() {
    check_alignment::<2>();
    check_alignment::<8>();
    check_alignment::<16>();
    assert!(panics(Bump::<3>::with_min_align) && panics(Bump::<32>::with_min_align));
}

#[test]
fn an_allocator_resizes_and_keeps_the_minimum_alignment() {
    let bump = &Bump::<16>::with_min_align();
    let [small, large, least] = [3, 9000, 1].map(|len| Layout::array::<u8>(len).unwrap());
    // SAFETY: each block is used with its latest layout, and read only where it was written.
    unsafe {
        let block = bump.allocate(small).unwrap().cast::<u8>();
        block.write_bytes(7, 3);
        let grown = bump.grow_zeroed(block, small, large).unwrap();
        assert_eq!((&grown.as_ref()[..4], grown.as_ref()[8999]), (&[7, 7, 7, 0][..], 0));
        let shrunk = bump.shrink(grown.cast(), large, least).unwrap();
        assert_eq!(
            (shrunk.as_ref()[0], grown.addr().get() % 16, shrunk.addr().get() % 16),
            (7, 0, 0)
        );
        bump.deallocate(shrunk.cast(), least);
    }
}

#[test]
fn a_failed_initialiser_gives_its_room_back_and_its_error_once() {
    let (bump, drops) = (Bump::with_capacity(1000), Drops::default());
    let room = bump.chunk_capacity();
    let error = bump.alloc_try_with(|| Err::<[u64; 9], _>(drops.token(1))).unwrap_err();
    assert_eq!((bump.chunk_capacity(), drops.take()), (room, vec![]));
    drop(error);
    assert_eq!(drops.take(), [1]);

    let kept = bump.alloc_try_with(|| Err::<u64, _>(&*bump.alloc_str("kept"))).unwrap_err();
    bump.alloc([0u64; 9]);
    assert_eq!(kept, "kept");
}
