//! Initialisers and iterators that allocate, fail, panic or lie.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use regionscope_region::collections::Vec as RegionVec;
use regionscope_region::{AllocOrInitError, Region};

use crate::support::{Drops, KB, Token, figures, fill_until, panic_message, panics, space};

/// Runs an initialiser for 8 bytes that calls the closure, and then does not succeed.
type Failure = fn(&Region, &dyn Fn());

const FAILURES: [Failure; 7] = [
    |region, busy| assert!(region.alloc_try_with(|| fail(busy)).is_err()),
    |region, busy| {
        let outcome = region.try_alloc_try_with(|| fail(busy));
        assert_eq!(outcome, Err(AllocOrInitError::Init(())));
    },
    |region, busy| assert!(region.alloc_slice_try_fill_with(1, |_| fail(busy)).is_err()),
    |region, busy| {
        assert!(region.alloc_slice_try_fill_iter((0..1).map(|_| fail(busy))).is_err());
    },
    |region, busy| assert!(panics(|| region.alloc_with(|| give_up(busy)))),
    |region, busy| assert!(panics(|| region.alloc_slice_fill_with(1, |_| give_up(busy)))),
    |region, busy| assert!(panics(|| region.alloc_slice_from_iter((0..1).map(|_| give_up(busy))))),
];

fn fail(busy: &dyn Fn()) -> Result<u64, ()> {
    busy();
    Err(())
}

fn give_up(busy: &dyn Fn()) -> u64 {
    busy();
    std::panic::resume_unwind(Box::new(()))
}

#[test]
fn a_failed_initialisers_room_is_taken_back() {
    for failure in FAILURES {
        let region = Region::new();
        region.alloc(0u64);
        failure(&region, &|| ());
        assert_eq!(region.bytes_allocated(), 8);
    }
}

#[test]
fn what_a_failed_initialiser_allocated_stays() {
    for failure in FAILURES {
        let (region, inner) = (Region::new(), Cell::new(&0));
        failure(&region, &|| inner.set(region.alloc(7u64)));
        region.alloc_slice_fill_copy(4, 9u64);
        assert_eq!(
            (*inner.get(), region.bytes_allocated(), space(&region).left_behind),
            (7, 48, 8)
        );
    }
}

#[test]
fn an_initialiser_may_fill_whole_segments_and_then_return() {
    let region = Region::new();
    let rows = region.alloc_slice_fill_with(300, |row| {
        &**region.alloc_with(|| &*region.alloc_slice_fill_copy(row, row))
    });
    assert!(rows.iter().enumerate().all(|(row, cells)| *cells == vec![row; row]));
}

#[test]
fn memory_levels_off_when_an_initialiser_keeps_failing_at_a_segments_end() {
    fn check<T>() {
        for free in [0, 8, 64, 3 * KB] {
            let region = Region::new();
            fill_until(&region, free);
            let fail = |times| {
                (0..times)
                    .for_each(|_| assert!(region.alloc_try_with(|| Err::<T, ()>(())).is_err()));
                figures(&region)
            };
            assert_eq!(fail(20), fail(2000));
        }
    }
    check::<[u64; 2]>();
    check::<[u128; 5]>();
    check::<[u8; 5 * KB]>();
    check::<[u8; 70 * KB]>();
}

#[test]
fn initialisers_of_empty_values_still_run() {
    let (region, calls) = (Region::new(), Cell::new(0));
    region.alloc_with(|| calls.set(calls.get() + 1));
    region.alloc_slice_fill_with(10, |_| calls.set(calls.get() + 1));
    assert_eq!(
        region.alloc_slice_from_iter((0..100).map(|_| calls.set(calls.get() + 1))).len(),
        100
    );
    assert_eq!((calls.get(), figures(&region)), (111, (0, 0)));
}

#[test]
fn a_clone_that_panics_halfway_leaves_its_forerunners_dropped_once() {
    let (region, drops) = (Region::new(), Drops::default());
    let source = [1, 2, Token::BAD_CLONE, 4].map(|number| drops.token(number));
    let clones: [&dyn Fn(); 3] = [
        &|| _ = region.alloc_slice_clone(&source),
        &|| _ = region.alloc_slice_from_iter(source.iter().cloned()),
        &|| RegionVec::new_in(&region).extend_from_slice(&source),
    ];
    for clone in clones {
        assert!(panics(clone));
        assert_eq!((drops.take(), region.bytes_allocated()), (vec![101, 102], 0));
    }
    assert_eq!(region.alloc_str("usable"), "usable");
}

/// An iterator that claims a length of its own choosing.
struct Liar(Range<u64>, usize);

impl Iterator for Liar {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.1, Some(self.1))
    }
}

impl ExactSizeIterator for Liar {}

#[test]
fn an_exact_iterator_with_too_few_items_panics_and_what_it_gave_is_dropped() {
    let (region, drops) = (Region::new(), Drops::default());
    let tokens = Liar(0..2, 5).map(|number| drops.token(number as usize));
    assert!(panic_message(|| region.alloc_slice_fill_iter(tokens)).contains("fewer items"));
    assert_eq!((drops.take(), region.bytes_allocated()), (vec![0, 1], 0));
}

#[test]
fn an_exact_iterator_with_too_many_items_is_held_to_its_claim() {
    let region = Region::new();
    assert_eq!(region.alloc_slice_fill_iter(Liar(0..100, 3)), [0, 1, 2]);
    assert_eq!(region.bytes_allocated(), 24);
}

#[test]
fn a_growing_slice_or_vector_takes_the_items_that_really_come() {
    for (len, claim) in [(0, 9), (3, 1000), (1000, 3), (1000, 0)] {
        let (region, truth) = (Region::new(), Vec::from_iter(0..len));
        assert_eq!(region.alloc_slice_from_iter(Liar(0..len, claim)), truth);
        assert_eq!(region.bytes_allocated() - space(&region).left_behind, 8 * truth.len());
        assert_eq!(RegionVec::from_iter_in(Liar(0..len, claim), &region), truth[..]);
    }
}

struct Shown<F>(F);

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Display for Shown<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0(f)
    }
}

#[test]
fn a_value_being_formatted_may_allocate_in_the_same_region() {
    let region = Region::new();
    let busy = Shown(|f: &mut fmt::Formatter<'_>| {
        f.write_str(region.alloc_fmt(format_args!("{:é>20}", 1)))
    });
    assert_eq!(
        *region.alloc_fmt(format_args!("<{busy}|{busy}>")),
        format!("<{0:é>20}|{0:é>20}>", 1)
    );
}

#[test]
fn a_refusal_is_reported_even_if_the_value_being_formatted_ignores_it() {
    let region = Region::new();
    region.set_allocation_limit(Some(16 * KB));
    let careless = Shown(|f: &mut fmt::Formatter<'_>| f.write_str(&"x".repeat(20 * KB)).or(Ok(())));
    let error = region.try_alloc_fmt(format_args!("<{careless}>")).unwrap_err();
    assert_eq!((error.allowed(), region.bytes_allocated()), (Some(16 * KB), 0));
}
