//! Limits, and what happens to a request beyond them.

use std::alloc::Layout;
use std::iter;

use regionscope_region::allocator_api2::alloc::Allocator;

use super::Bump;
use super::library::boxed::Box;
use super::library::collections::{CollectionAllocErr, String, Vec};
use super::library::{AllocErr, AllocOrInitError, format, vec};
use crate::support::{panic_message, panics};

/// Allocates words until the arena refuses, and returns their bytes.
fn fill(bump: &Bump) -> usize {
    iter::from_fn(|| bump.try_alloc(0u64).ok()).take(1 << 20).count() * 8
}

#[test]
fn a_limit_of_any_size_allows_something_and_is_never_exceeded() {
    for limit in [64, 100, 256, 1000, 4000, 4090, 4096, 5000, 100_000] {
        let mut bump = Bump::new();
        bump.set_allocation_limit(Some(limit));
        for _round in 0..3 {
            assert!(bump.try_alloc_slice_fill_copy(limit + 1, 0u8).is_err(), "{limit}");
            let used = fill(&bump);
            assert!(limit / 4 <= used && used <= bump.allocated_bytes(), "{used} of {limit}");
            assert!(bump.allocated_bytes() <= limit && bump.allocation_limit() == Some(limit));
            bump.reset();
        }
    }
}

#[test]
fn a_small_limit_can_be_changed() {
    let bump = Bump::new();
    bump.set_allocation_limit(Some(1000));
    bump.set_allocation_limit(Some(0));
    assert_eq!((fill(&bump), bump.allocated_bytes()), (0, 0));
    let mut used = 0;
    for limit in [100, 2000, 20_000] {
        bump.set_allocation_limit(Some(limit));
        used += fill(&bump);
        assert!(limit / 4 <= used && used <= limit, "{used} of {limit}");
    }
    bump.set_allocation_limit(None);
    assert_eq!(bump.alloc_slice_fill_copy(100_000, 0u8).len(), 100_000);
}

#[test]
fn an_arena_of_fixed_size_keeps_it_through_resets() {
    for capacity in [100, 10_000, 1 << 18] {
        let mut bump = Bump::with_capacity(capacity);
        let held = bump.allocated_bytes();
        bump.set_allocation_limit(Some(held));
        for _round in 0..3 {
            assert!(bump.try_alloc_slice_fill_copy(capacity, 0u8).is_ok());
            fill(&bump);
            bump.reset();
            assert_eq!((bump.allocated_bytes(), bump.chunk_capacity()), (held, held));
        }
    }
}

#[test]
fn a_refused_value_panics_or_returns_an_error() {
    let bump = Bump::new();
    bump.set_allocation_limit(Some(0));
    let messages = [
        panic_message(|| bump.alloc(1)),
        panic_message(|| bump.alloc_str("a")),
        panic_message(|| bump.alloc_try_with(|| Ok::<_, ()>(1))),
        panic_message(|| bump.alloc_slice_fill_copy(usize::MAX, 1)),
        panic_message(|| Box::new_in(1, &bump)),
    ];
    assert!(messages.iter().all(|text| text.starts_with("out of memory")), "{messages:?}");
    assert!((&bump).allocate(Layout::new::<u8>()).is_err());

    let Err(AllocErr) = bump.try_alloc_layout(Layout::new::<u8>()) else { panic!("allowed") };
    assert_eq!(std::format!("{AllocErr} {AllocErr:?}"), "memory allocation failed AllocErr");
    assert_eq!(AllocOrInitError::<u8>::from(AllocErr).to_string(), AllocErr.to_string());
    assert_eq!(AllocOrInitError::Init(7).to_string(), "initialization failed: 7");
}

#[test]
fn a_refused_collection_panics_and_stays_whole() {
    let bump = Bump::new();
    let (mut v, mut s) = (vec![in &bump; 1u64, 2], String::from_str_in("é", &bump));
    v.shrink_to_fit();
    s.shrink_to_fit();
    bump.set_allocation_limit(Some(bump.allocated_bytes()));
    while bump.try_alloc(0u8).is_ok() {}
    assert_eq!(v.try_reserve(1), Err(CollectionAllocErr::AllocErr));
    let long = "long enough to need more";
    let refused = [
        panics(|| v.push(3)),
        panics(|| v.insert(0, 3)),
        panics(|| v.reserve(1)),
        panics(|| v.reserve_exact(1)),
        panics(|| v.resize(9, 0)),
        panics(|| v.extend([3])),
        panics(|| v.extend_from_slice_copy(&[3])),
        panics(|| v.clone()),
        panics(|| v.split_off(1)),
        panics(|| Vec::<u8>::with_capacity_in(1, &bump)),
        panics(|| Box::from_iter_in(0..9, &bump)),
        panics(|| s.push_str(long)),
        panics(|| s.insert_str(0, long)),
        panics(|| format!(in &bump, "{}", 1)),
    ];
    assert_eq!((refused, &*v, &*s), ([true; 14], &[1, 2][..], "é"));
}
