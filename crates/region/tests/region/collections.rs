//! Random operations on collections, beside the standard ones.

use std::collections::HashMap as StdMap;
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use fastrand::Rng;
use regionscope_region::Region;
use regionscope_region::collections::{
    CollectIn, HashMap, HashSet, String as RegionString, Vec as RegionVec,
};

use crate::support::{Drops, Token, for_seeds, panics, space};

/// Does the same to both collections. They must give the same result, or both panic.
macro_rules! both {
    ($ours:ident, $theirs:ident, |$it:ident| $operation:expr) => {{
        let ours = catch_unwind(AssertUnwindSafe(|| {
            let $it = &mut $ours;
            format!("{:?}", $operation)
        }));
        let theirs = catch_unwind(AssertUnwindSafe(|| {
            let $it = &mut $theirs;
            format!("{:?}", $operation)
        }));
        assert_eq!(ours.ok(), theirs.ok(), stringify!($operation));
    }};
}

/// Two bounds, which are now and then out of range or out of order.
fn range(rng: &mut Rng, len: usize) -> (Bound<usize>, Bound<usize>) {
    let start = rng.usize(..=len);
    [start, start + rng.usize(..8)]
        .map(|at| match rng.u8(..16) {
            0 => Bound::Unbounded,
            1..8 => Bound::Included(at),
            _ => Bound::Excluded(at),
        })
        .into()
}

#[test]
fn a_vector_behaves_as_the_standard_one_and_drops_each_element_once() {
    for_seeds(20, |rng| {
        let (region, pool) = (Region::new(), Vec::from_iter((0..6).map(Rc::new)));
        let (mut ours, mut theirs) = (RegionVec::new_in(&region), Vec::new());
        for _ in 0..300 {
            let (at, range) = (rng.usize(..theirs.len() + 2), range(rng, theirs.len()));
            let items = Vec::from_iter((0..rng.usize(1..40)).map(|_| pool[rng.usize(..6)].clone()));
            let (item, odd) =
                (|| items[0].clone(), || items.iter().filter(|n| ***n % 2 == 1).cloned());
            match rng.u8(..22) {
                0 => both!(ours, theirs, |vec| vec.push(item())),
                1 => both!(ours, theirs, |vec| vec.pop()),
                2 => both!(ours, theirs, |vec| vec.pop_if(|last| *last < item())),
                3 => both!(ours, theirs, |vec| vec.insert(at, item())),
                4 => both!(ours, theirs, |vec| vec.remove(at)),
                5 => both!(ours, theirs, |vec| vec.swap_remove(at)),
                6 => both!(ours, theirs, |vec| vec.resize(at + 9, item())),
                7 => both!(ours, theirs, |vec| vec.split_off(at)),
                8 => both!(ours, theirs, |vec| vec.extend_from_slice(&items)),
                9 => both!(ours, theirs, |vec| vec.extend(odd())),
                10 => both!(ours, theirs, |vec| vec.extend(items.iter().cloned().chain(odd()))),
                11 => both!(ours, theirs, |vec| vec.extend_from_within(range)),
                12 => both!(ours, theirs, |vec| vec.drain(range).next_back()),
                13 => both!(ours, theirs, |vec| vec.splice(range, odd()).next()),
                14 => both!(ours, theirs, |vec| vec.retain(|other| *other != item())),
                15 => both!(ours, theirs, |vec| vec.dedup()),
                16 => both!(ours, theirs, |vec| vec.shrink_to(at)),
                17 => both!(ours, theirs, |vec| vec.clone().into_iter().nth(at)),
                18 => both!(ours, theirs, |vec| vec.clone().into_boxed_slice()),
                19 => {
                    ours.append(&mut odd().collect_in(&region.child("other")));
                    theirs.extend(odd());
                }
                20 => {
                    let removed = Vec::from_iter(theirs.extract_if(.., |other| *other == item()));
                    assert!(ours.drain_filter(|other| *other == item()).eq(removed));
                }
                _ => _ = region.alloc(at),
            }
            assert_eq!(ours, theirs[..]);
        }
        drop((ours, theirs));
        assert!(pool.iter().all(|item| Rc::strong_count(item) == 1));
    });
}

#[test]
fn a_string_behaves_as_the_standard_one() {
    const CHARS: [char; 8] = ['a', 'b', 'c', ' ', '\0', 'é', '語', '🦀'];
    for_seeds(20, |rng| {
        let region = Region::new();
        let (mut ours, mut theirs) = (RegionString::new_in(&region), String::new());
        for _ in 0..200 {
            let (at, range) = (rng.usize(..theirs.len() + 2), range(rng, theirs.len()));
            let mut any = || CHARS[rng.usize(..8)];
            let (one, piece) = (any(), String::from_iter((0..at % 23).map(|_| any())));
            match rng.u8(..16) {
                0 => both!(ours, theirs, |text| text.push(one)),
                1 | 2 => both!(ours, theirs, |text| text.push_str(&piece)),
                3 => both!(ours, theirs, |text| text.pop()),
                4 => both!(ours, theirs, |text| text.insert(at, one)),
                5 => both!(ours, theirs, |text| text.insert_str(at, &piece)),
                6 => both!(ours, theirs, |text| text.remove(at)),
                7 => both!(ours, theirs, |text| text.truncate(at)),
                8 => both!(ours, theirs, |text| text.split_off(at)),
                9 => both!(ours, theirs, |text| text.replace_range(range, &piece)),
                10 => both!(ours, theirs, |text| text.drain(range).next_back()),
                11 => both!(ours, theirs, |text| String::from_iter(text.drain(range))),
                12 => both!(ours, theirs, |text| text.retain(|other| other != one)),
                13 => both!(ours, theirs, |text| text.extend(piece.chars().rev())),
                14 => both!(ours, theirs, |text| text.shrink_to_fit()),
                _ => _ = region.alloc(at),
            }
            assert_eq!(ours.as_bytes(), theirs.as_bytes());
        }
        assert_eq!(ours.into_bump_str(), theirs);
    });
}

#[test]
fn a_map_behaves_as_the_standard_one() {
    for_seeds(5, |rng| {
        let region = Region::new();
        let (mut ours, mut theirs) = (HashMap::new_in(&region), StdMap::new());
        for _ in 0..2000 {
            let key = rng.u16(..500);
            match rng.u8(..4) {
                0 => both!(ours, theirs, |map| map.insert(key, map.len())),
                1 => both!(ours, theirs, |map| map.entry(key).and_modify(|n| *n += 1).or_default()),
                2 => both!(ours, theirs, |map| map.remove(&key)),
                _ => both!(ours, theirs, |map| map.get(&key)),
            }
        }
        assert_eq!(StdMap::from_iter(ours.clone()), theirs);
        assert_eq!(theirs.into_iter().collect_in::<HashMap<_, _>>(&region), ours);
    });
}

#[test]
fn a_sets_order_and_figures_repeat() {
    let run = || {
        let region = Region::new();
        let set: HashSet<_> = (0..1000).filter(|n| n % 3 > 0).collect_in(&region);
        (Vec::from_iter(set.iter().copied()), space(&region))
    };
    assert_eq!(std::thread::spawn(run).join().unwrap(), run());
}

#[test]
fn a_first_buffer_is_no_larger_than_its_elements_need_and_later_ones_double() {
    let ways: [fn(&mut RegionVec<'_, u64>); 6] = [
        |vec| vec.push(1),
        |vec| vec.insert(0, 1),
        |vec| vec.extend([1]),
        |vec| vec.extend_from_slice(&[1]),
        |vec| vec.extend_from_slice_copy(&[1]),
        |vec| vec.resize(vec.len() + 1, 1),
    ];
    let region = Region::new();
    for add_one in ways {
        let mut vec = RegionVec::new_in(&region);
        let capacities = [(); 5].map(|()| {
            add_one(&mut vec);
            vec.capacity()
        });
        assert_eq!(capacities, [1, 2, 4, 4, 8]);
    }
    assert_eq!((RegionString::new_in(&region) + "a").capacity(), 8);
}

#[test]
fn freezing_gives_spare_capacity_back() {
    let region = Region::new();
    let mut words = RegionVec::with_capacity_in(100, &region);
    words.push(1u64);
    assert_eq!((words.into_bump_slice(), region.bytes_allocated()), (&[1][..], 8));
    let text = RegionString::with_capacity_in(100, &region) + "abc";
    assert_eq!((text.into_bump_str(), region.bytes_allocated()), ("abc", 16));
}

#[test]
fn a_filter_that_panics_loses_no_element() {
    let (region, drops) = (Region::new(), Drops::default());
    let mut tokens: RegionVec<_> = (0..4).map(|number| drops.token(number)).collect_in(&region);
    assert!(panics(|| tokens.drain_filter(|token| [true, false][token.number]).count()));
    drop(tokens);
    assert_eq!(drops.take(), [0, 1, 2, 3]);
}

#[test]
fn a_range_that_changes_its_answer_cannot_split_a_character() {
    struct Fickle(std::cell::Cell<bool>);
    impl std::ops::RangeBounds<usize> for Fickle {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Included(if self.0.replace(true) { &1 } else { &2 })
        }
        fn end_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }
    }
    let region = Region::new();
    let mut text = RegionString::from_str_in("éé", &region);
    text.replace_range(Fickle(false.into()), "ü");
    assert_eq!(text.drain(Fickle(false.into())).next(), Some('ü'));
    assert_eq!(text, "é");
}

#[test]
fn zero_sized_elements_are_yielded_and_dropped_once_from_either_end() {
    static DROPS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    #[repr(align(64))]
    struct Empty;
    impl Drop for Empty {
        fn drop(&mut self) {
            DROPS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        }
    }
    let region = Region::new();
    let mut vec = RegionVec::from_iter_in([Empty, Empty, Empty], &region);
    assert_eq!(vec.splice(1..2, [Empty, Empty].into_iter().filter(|_| true)).rev().count(), 1);
    let mut items = vec.into_iter();
    drop((items.next(), items.next_back()));
    assert_eq!((items.len(), items.as_slice().as_ptr().addr() % 64), (2, 0));
    drop(items);
    assert_eq!(DROPS.load(std::sync::atomic::Ordering::Relaxed), 5);
}

#[test]
fn a_range_that_changes_its_answer_is_asked_only_once() {
    struct Fickle(std::cell::Cell<bool>);
    impl std::ops::RangeBounds<usize> for Fickle {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }
        fn end_bound(&self) -> Bound<&usize> {
            if self.0.replace(true) { Bound::Excluded(&1000) } else { Bound::Unbounded }
        }
    }
    let (region, fickle) = (Region::new(), || Fickle(false.into()));
    let mut vec = RegionVec::from_iter_in([1], &region);
    vec.extend_from_within(fickle());
    assert_eq!(vec.splice(fickle(), [2]).collect::<Vec<_>>(), [1, 1]);
    assert_eq!(vec.drain(fickle()).collect::<Vec<_>>(), [2]);
    assert!(panics(|| vec.insert(usize::MAX, 3)));
}

#[test]
fn a_clone_that_panics_keeps_each_element_made_so_far_once() {
    let (region, drops) = (Region::new(), Drops::default());
    let source = RegionVec::from_iter_in([1, Token::BAD_CLONE].map(|n| drops.token(n)), &region);
    assert!(panics(|| source.clone()));
    assert_eq!(drops.take(), [101]);

    let mut longer = RegionVec::from_iter_in([drops.token(2)], &region);
    assert!(panics(|| longer.extend_from_slice(&source)));
    drop(longer);
    assert_eq!(drops.take(), [2, 101]);
}
