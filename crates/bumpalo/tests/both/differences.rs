//! What the patch does where `docs/porting.md` says that it differs.

use bumpalo::Bump;

use crate::support::{Drops, panic_message};

#[test]
fn a_limit_below_what_is_held_stops_growth_and_keeps_the_room() {
    let mut bump = Bump::with_capacity(10_000);
    bump.set_allocation_limit(Some(0));
    for _round in 0..3 {
        assert!(bump.try_alloc([0u8; 10_000]).is_ok() && bump.try_alloc([0u8; 10_000]).is_err());
        bump.reset();
    }
}

#[test]
fn a_refusal_says_what_was_asked_held_and_allowed() {
    let bump = Bump::new();
    bump.set_allocation_limit(Some(8192));
    assert_eq!(
        panic_message(|| bumpalo::vec![in &bump; 0u8; 9000]),
        "out of memory: cannot allocate 9000 bytes with 0 held: the region's limit is 8192 bytes"
    );
}

#[test]
fn a_failed_slice_drops_its_elements() {
    let (bump, drops) = (Bump::new(), Drops::default());
    let made =
        bump.alloc_slice_try_fill_with(3, |at| if at < 2 { Ok(drops.token(at)) } else { Err(at) });
    assert_eq!((made.unwrap_err(), drops.take()), (2, vec![0, 1]));
}

#[test]
fn a_small_limit_holds_after_a_large_block_was_freed() {
    let bump = Bump::new();
    drop(bumpalo::collections::Vec::<u8>::with_capacity_in(5000, &bump));
    bump.set_allocation_limit(Some(100));
    assert_eq!(bump.allocated_bytes(), 96);
    assert!(bump.try_alloc([0u8; 200]).is_err());
}
