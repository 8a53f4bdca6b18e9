//! Limits, budgets and `catch_limit`.

use std::sync::Arc;

use regionscope_region::boxed::Box as RegionBox;
use regionscope_region::collections::{
    CollectionAllocErr, HashMap, HashSet, String as RegionString, Vec as RegionVec,
};
use regionscope_region::{AllocErr, AllocOrInitError, Region};
use regionscope_segment::{BudgetProvider, Segment, SystemProvider};

use crate::support::{Drops, KB, MB, figures, panic_message, space};

fn limited(limit: usize) -> Region {
    let region = Region::new();
    region.set_allocation_limit(Some(limit));
    region
}

/// Allocates small blocks until one is refused.
fn exhaust(region: &Region) -> AllocErr {
    std::iter::repeat_with(|| region.try_alloc([0u64; 8])).find_map(Result::err).unwrap()
}

#[test]
fn a_limit_or_a_budget_is_used_to_its_last_whole_page_and_never_exceeded() {
    for allowed in [0, 1, 4 * KB - 1, 4 * KB, 10 * KB, 20 * KB, 100 * KB + 1, MB] {
        let budgeted = Region::new_in(BudgetProvider::new(SystemProvider::new(), allowed));
        for region in [limited(allowed), budgeted] {
            let (error, held) = (exhaust(&region), allowed - allowed % Segment::ALIGN);
            assert_eq!(
                (error.requested(), error.held(), error.allowed()),
                (64, held, Some(allowed))
            );
            assert_eq!(region.segment_bytes(), held);
        }
    }
}

#[test]
fn a_limit_lowered_below_what_is_held_only_stops_growth() {
    let mut region = Region::new();
    let kept = region.alloc([7u64; 100]);
    let held = region.segment_bytes();
    region.set_allocation_limit(Some(1));
    assert_eq!(region.try_alloc(8u64), Ok(&mut 8));
    assert_eq!((exhaust(&region).held(), region.segment_bytes(), kept[0]), (held, held, 7));
    region.reset();
    assert_eq!((region.allocation_limit(), exhaust(&region).held()), (Some(1), 0));
    region.set_allocation_limit(None);
    assert!(region.try_alloc(0u8).is_ok());
}

#[test]
fn cached_segments_never_cause_a_refusal() {
    exhaust(&limited(8 * MB));
    let mut region = limited(40 * KB);
    for _ in 0..3 {
        assert_eq!(exhaust(&region.child("scratch")).held(), 40 * KB);
        assert_eq!(exhaust(&region).held(), 40 * KB);
        region.reset();
    }
}

#[test]
fn a_limit_covers_descendants_and_the_error_names_the_one_that_refused() {
    let root = limited(100 * KB);
    let child = root.child("child");
    child.set_allocation_limit(Some(40 * KB));
    let grandchild = child.child("grandchild");
    assert_eq!(
        exhaust(&grandchild).to_string(),
        "cannot allocate 64 bytes with 40960 held: the region's limit is 40960 bytes"
    );
    let sibling = root.child("sibling");
    let error = exhaust(&sibling);
    assert_eq!(
        (error.held(), error.allowed(), sibling.segment_bytes()),
        (100 * KB, Some(100 * KB), 60 * KB)
    );
    drop(grandchild);
    exhaust(&root);
    assert_eq!(root.segment_bytes(), 40 * KB);
}

#[test]
fn a_budget_covers_unrelated_regions() {
    let budget = Arc::new(BudgetProvider::new(SystemProvider::new(), 40 * KB));
    let [first, second] = [(); 2].map(|()| Region::new_in(Arc::clone(&budget)));
    exhaust(&first);
    let error = second.catch_limit(|| *second.alloc(0u8)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot allocate 1 bytes with 40960 held: the provider's budget is 40960 bytes"
    );
    drop(first);
    assert!(second.try_alloc(0u8).is_ok());
}

#[test]
fn every_way_of_growing_unwinds_to_catch_limit() {
    let growths: [fn(&Region); 10] = [
        |region| (0..MB).for_each(|n| _ = region.alloc(n)),
        |region| (0..MB).for_each(|n| _ = RegionBox::new_in(n, region)),
        |region| _ = region.alloc_slice_from_iter((0..MB).filter(|_| true)),
        |region| _ = region.alloc_fmt(format_args!("{0:60000}{0:60000}", "")),
        |region| RegionVec::new_in(region).extend((0..MB).filter(|_| true)),
        |region| _ = RegionVec::<u8>::new_in(region).try_reserve(MB),
        |region| RegionString::new_in(region).extend((0..MB).map(|_| 'é')),
        |region| HashMap::new_in(region).extend((0..MB).filter(|_| true).zip(0..)),
        |region| _ = HashSet::<u64>::new_in(region).try_reserve(MB),
        |region| {
            _ = regionscope_region::hashbrown::HashTable::<u64, _>::with_capacity_in(MB, region)
        },
    ];
    for grow in growths {
        let root = limited(64 * KB);
        let error = root.catch_limit(|| grow(&root.child("scratch"))).unwrap_err();
        assert_eq!((error.allowed(), space(&root).segments), (Some(64 * KB), 0));
        assert_eq!(root.catch_limit(|| *root.alloc(1)), Ok(1));
    }
}

#[test]
fn a_regions_own_try_methods_return_their_error_even_inside_catch_limit() {
    let (region, drops) = (limited(0), Drops::default());
    let refused = region.catch_limit(|| {
        [
            region.try_alloc(1).is_err(),
            region.try_alloc_str("text").is_err(),
            region.try_alloc_slice_fill_default::<u8>(1).is_err(),
            region.try_alloc_slice_from_iter((0..9).filter(|_| true)).is_err(),
            region.try_alloc_fmt(format_args!("{:9}", 1)).is_err(),
            region.try_alloc_with_drop(drops.token(1)).is_err(),
            matches!(
                region.try_alloc_try_with(|| Err::<u8, ()>(())),
                Err(AllocOrInitError::Alloc(_))
            ),
        ]
    });
    assert_eq!((refused, drops.take(), figures(&region)), (Ok([true; 7]), vec![1], (0, 0)));
}

#[test]
fn a_refused_collection_keeps_its_contents() {
    let region = limited(16 * KB);
    let (mut map, mut other) =
        (HashMap::new_in(&region), regionscope_region::vec![in &region; 1u8, 2]);
    let mut full = regionscope_region::vec![in &region; 0u8];
    let mut text = RegionString::from_str_in("éé", &region);
    let error = region.catch_limit(|| (0..MB).for_each(|key| _ = map.insert(key, key)));
    assert!(error.is_err() && map.len() > 50 && (0..map.len()).all(|key| map[&key] == key));
    exhaust(&region);
    while region.try_alloc(0u8).is_ok() {}
    assert!(region.catch_limit(|| text.insert_str(2, "a long insertion")).is_err());
    assert!(region.catch_limit(|| full.append(&mut other)).is_err());
    assert_eq!((&*text, &*full, &*other), ("éé", &[0][..], &[1, 2][..]));
}

#[test]
fn a_destructor_may_allocate_past_the_limit_on_the_way_out() {
    struct Logs<'r>(&'r Region);
    impl Drop for Logs<'_> {
        fn drop(&mut self) {
            RegionVec::from_iter_in(0..MB as u32, self.0).into_bump_slice();
        }
    }
    let budgeted = Region::new_in(BudgetProvider::new(SystemProvider::new(), 64 * KB));
    for region in [limited(64 * KB), budgeted] {
        let outcome = region.catch_limit(|| {
            let _logs = Logs(&region);
            HashSet::from_iter_in(0..MB, &region).len()
        });
        assert_eq!(
            (outcome.unwrap_err().allowed(), region.bytes_allocated()),
            (Some(64 * KB), 4 * MB)
        );
        assert_eq!(exhaust(&region).allowed(), Some(64 * KB));
    }
}

#[test]
fn a_refusal_goes_to_the_innermost_catch_of_its_own_family() {
    let (ours, theirs) = (limited(0), Region::new());
    let child = ours.child("child");
    let outer = ours.catch_limit(|| {
        assert!(child.catch_limit(|| *ours.alloc(1)).is_err());
        _ = theirs.catch_limit(|| *child.alloc([0u8; 5]));
        unreachable!("another family's catch stopped the refusal")
    });
    assert_eq!(outer.map_err(|error| error.requested()), Err::<(), _>(5));
}

#[test]
fn other_panics_pass_through_catch_limit() {
    let (ours, theirs) = (Region::new(), limited(0));
    assert_eq!(panic_message(|| ours.catch_limit(|| panic!("a bug"))), "a bug");
    assert!(panic_message(|| ours.catch_limit(|| *theirs.alloc(1))).contains("limit is 0 bytes"));
}

#[test]
fn outside_catch_limit_alloc_panics_and_try_reserve_returns_an_error() {
    let region = limited(0);
    let error = region.catch_limit(|| *region.alloc(1)).unwrap_err();
    assert_eq!(panic_message(|| *region.alloc(1)), error.to_string());
    assert_eq!(RegionVec::<u8>::new_in(&region).try_reserve(1), Err(CollectionAllocErr::AllocErr));
}

#[test]
fn a_block_that_fits_a_limit_only_without_a_header_is_served() {
    let region = Region::new();
    region.alloc([0u8; 3800]);
    region.set_allocation_limit(Some(region.segment_bytes() + 4096));
    assert!(region.try_alloc([0u8; 4096]).is_ok());
    assert_eq!(Some(region.segment_bytes()), region.allocation_limit());
}

#[test]
fn a_limit_set_later_covers_the_descendants_that_exist() {
    let root = Region::new();
    let (top, outsider) = (root.child("top"), root.child("outsider"));
    let (left, right) = (top.child("left"), top.child("right"));
    let (deep, deeper) = (left.child("deep"), right.child("deep"));
    right.set_allocation_limit(Some(MB));
    for region in [&outsider, &left, &deep] {
        region.alloc(0u8);
    }
    top.set_allocation_limit(Some(12 * KB));
    deeper.alloc(0u8);
    assert_eq!(right.try_alloc(0u8).unwrap_err().held(), 12 * KB);
    drop(deep);
    assert!(right.try_alloc(0u8).is_ok() && outsider.try_alloc([0u8; 20 * KB]).is_ok());
}

#[test]
fn a_forgotten_grandchild_counts_against_a_later_limit_but_not_against_a_later_child() {
    let root = Region::new_in(crate::support::Tidy::default());
    let top = root.child("top");
    let middle = top.child("middle");
    let forgotten = middle.child("forgotten");
    forgotten.alloc(0u8);
    std::mem::forget(forgotten);
    drop(middle);
    top.set_allocation_limit(Some(8 * KB));
    let later = top.child("later");
    later.set_allocation_limit(Some(4 * KB));
    later.alloc(0u8);
    assert_eq!(top.try_alloc(0u8).unwrap_err().held(), 8 * KB);
}

#[test]
fn a_large_vector_grows_where_a_limit_has_no_room_for_two_buffers() {
    let region = Region::new();
    region.set_allocation_limit(Some(8 * MB));
    let mut bytes = regionscope_region::collections::Vec::with_capacity_in(5 * MB, &region);
    bytes.extend_from_slice_copy(&vec![7u8; 5 * MB]);
    bytes.try_reserve_exact(MB).unwrap();
    assert!(bytes[..] == vec![7u8; 5 * MB]);
    bytes.extend_from_slice_copy(&vec![8u8; MB]);
    assert_eq!((region.bytes_allocated(), region.segment_bytes()), (6 * MB, 6 * MB));
    assert!(bytes.try_reserve_exact(3 * MB).is_err());
    drop(bytes);
    assert_eq!((region.bytes_allocated(), region.segment_bytes()), (0, 0));
}
