//! Which values are dropped, and when.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use regionscope_region::boxed::Box as RegionBox;
use regionscope_region::{Region, vec};

use crate::support::{Drops, Token, figures, panics, spied};

#[test]
fn only_values_placed_with_drop_are_dropped_newest_first() {
    static PLAIN_DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Plain;
    impl Drop for Plain {
        fn drop(&mut self) {
            PLAIN_DROPS.fetch_add(1, Relaxed);
        }
    }
    let (mut region, drops) = (Region::new(), Drops::default());
    region.alloc(Plain);
    region.alloc_slice_from_iter([Plain]);
    vec![in &region; Plain].into_bump_slice();
    (0..5000).for_each(|number| _ = region.alloc_with_drop(drops.token(number + 1000)));
    assert!(drops.take().is_empty());
    region.reset();
    assert_eq!(drops.take(), Vec::from_iter((1000..6000).rev()));
    region.alloc_with_drop(drops.token(1)).number = 2;
    drop(region);
    assert_eq!((drops.take(), PLAIN_DROPS.load(Relaxed)), ([2].into(), 0));
}

#[test]
fn empty_and_over_aligned_values_are_dropped_where_they_lie() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    #[repr(align(8192))]
    struct Page;
    struct Empty<T>([T; 0]);
    impl<T> Drop for Empty<T> {
        fn drop(&mut self) {
            assert_eq!(std::ptr::from_mut(self).addr() % align_of::<T>(), 0);
            DROPS.fetch_add(1, Relaxed);
        }
    }
    let region = Region::new();
    region.alloc_with_drop(Empty::<u8>([]));
    region.alloc_with_drop(Empty::<u128>([]));
    region.alloc_with_drop(Empty::<Page>([]));
    drop(RegionBox::new_in(Empty::<Page>([]), &region));
    drop(region);
    assert_eq!(DROPS.load(Relaxed), 4);
}

#[test]
fn a_value_without_a_destructor_takes_no_more_room() {
    let region = Region::new();
    region.alloc_with_drop(1u64);
    assert_eq!(region.bytes_allocated(), 8);
}

fn place_a_bad_one(region: &Region, drops: &Drops) {
    for number in [1, Token::BAD_DROP, 3] {
        region.alloc_with_drop(drops.token(number));
        region.alloc_slice_fill_copy(10_000, 0u8);
    }
}

#[test]
fn a_destructor_that_panics_in_a_reset_stops_nothing_else() {
    let ((mut region, spy), drops) = (spied(), Drops::default());
    place_a_bad_one(&region, &drops);
    assert!(panics(|| region.reset()));
    assert_eq!(drops.take(), [3, Token::BAD_DROP, 1]);
    assert_eq!((figures(&region), spy.lent_bytes()), ((0, 0), 0));
    region.alloc_with_drop(drops.token(4));
    drop(region);
    assert_eq!(drops.take(), [4]);
}

#[test]
fn a_destructor_that_panics_in_a_drop_loses_nothing() {
    let ((region, spy), drops) = (spied(), Drops::default());
    assert!(panics(|| place_a_bad_one(&region.child("scratch"), &drops)));
    assert_eq!((drops.take(), spy.lent_bytes()), ([3, Token::BAD_DROP, 1].into(), 0));
    assert_eq!(figures(&region.child("next")), (0, 0));

    place_a_bad_one(&region, &drops);
    assert!(panics(|| drop(region)));
    assert_eq!((drops.take(), spy.lent_bytes()), ([3, Token::BAD_DROP, 1].into(), 0));
    assert_eq!(std::sync::Arc::strong_count(&spy), 1, "the provider leaked");
}

#[test]
fn a_childs_destructor_may_use_the_rest_of_its_family() {
    thread_local!(static ROOT: Region = const { Region::new() });
    struct Busy;
    impl Drop for Busy {
        fn drop(&mut self) {
            ROOT.with(|root| _ = root.alloc(*root.child("sibling").alloc(1u64)));
        }
    }
    ROOT.with(|root| {
        assert_eq!(crate::support::space(root).allocated, 0);
        let child = root.child("first");
        child.alloc_with_drop(Busy);
        child.alloc_with_drop(Busy);
        drop(child);
        assert_eq!(crate::support::space(root).allocated, 16);
    });
}
