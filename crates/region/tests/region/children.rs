//! Children: dropped in any order, moved, and forgotten.

use std::mem;
use std::sync::Arc;

use regionscope_profiler::Profile;
use regionscope_region::Region;
use regionscope_segment::SegmentProvider;

use crate::support::{KB, figures, space, spied};

#[test]
fn a_child_shares_the_provider_and_nothing_else() {
    let (root, spy) = spied();
    let (mut first, second) = (root.child("first"), root.child("second"));
    assert_eq!(spy.requests(), 0);
    let kept = (root.alloc(1u64), second.alloc([2u64; 2]));
    first.alloc([3u64; 3]);
    assert_eq!([&root, &*second, &*first].map(Region::bytes_allocated), [8, 16, 24]);
    first.reset();
    assert_eq!(*first.alloc(4), 4);
    drop(first);
    assert_eq!((*kept.0, *kept.1), (1, [2; 2]));
    assert_eq!(spy.lent_bytes(), root.segment_bytes() + second.segment_bytes());
}

#[test]
fn children_of_different_families_may_be_swapped() {
    let ((one, spy), other) = (spied(), Region::new());
    let (mut first, mut second) = (one.child("first"), other.child("second"));
    first.alloc(1u64);
    mem::swap(&mut first, &mut second);
    assert_eq!((first.bytes_allocated(), second.bytes_allocated()), (0, 8));
    drop(second);
    assert_eq!(spy.lent_bytes(), 0);
}

/// Forgets a used child and grandchild of `parent`.
fn forget_descendants(parent: &Region) {
    let child = parent.child("forgotten");
    let grandchild = child.child("forgotten too");
    child.alloc(1u64);
    grandchild.alloc(2u64);
    mem::forget(grandchild);
    mem::forget(child);
}

/// Everything that follows pointers between relatives.
fn exercise(region: &Region) {
    region.set_allocation_limit(Some(1000 * KB));
    let (child, profile) = (region.child("later"), Profile::with_options("types".parse().unwrap()));
    let inner = profile.scope(&child, "pass", || *child.child("inner").alloc(5u64));
    assert_eq!((figures(&child), inner), ((0, 0), 5));
    let report = profile.report();
    let row = report.pass(&["pass"]).unwrap();
    assert_eq!((row.allocated(), row.retained()), (8, 0));
}

// The provider frees what is never returned to it, which keeps a leak checker quiet.
#[test]
fn forgotten_descendants_only_leak_whatever_becomes_of_their_ancestors() {
    for watched in [false, true] {
        let provider = Arc::new(crate::support::Tidy::default());
        let mut root = Box::new(Region::new_in(Arc::clone(&provider)));
        let profile = if watched { Profile::new() } else { Profile::disabled() };
        profile.scope(&root, "start", || ());

        let mut middle = root.child("middle");
        forget_descendants(&middle);
        middle.reset();
        exercise(&middle);
        drop(middle);
        exercise(&root);

        forget_descendants(&root);
        root.reset();
        exercise(&root);
        let moved = *root;
        exercise(&moved);
        let moved = std::thread::spawn(|| (exercise(&moved), moved).1).join().unwrap();

        let leaked = space(&moved);
        drop(moved);
        assert_eq!((leaked.allocated, leaked.segments as u64), (32, provider.usage().unreturned()));
    }
}

#[test]
fn a_forgotten_collection_or_iterator_only_leaks() {
    let (mut root, spy) = spied();
    let mut large = regionscope_region::vec![in &root; 1u8; 100 * KB];
    mem::forget(large.drain(10..));
    assert_eq!(large, [1; 10]);
    mem::forget(large);
    let mut text = regionscope_region::format!(in &root, "naïve");
    mem::forget(text.drain(2..4));
    assert_eq!(text, "naïve");
    mem::forget(text);
    root.reset();
    assert_eq!(spy.lent_bytes(), 0);
}
