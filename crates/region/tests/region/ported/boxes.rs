use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::Bump;
use super::library::boxed::Box;
use super::library::collections::CollectIn;
use super::library::vec;
use crate::support::Drops;

#[test]
fn a_box_drops_its_value_once() {
    let (bump, drops) = (Bump::new(), Drops::default());
    drop(Box::new_in(drops.token(1), &bump));
    let moved_out = Box::into_inner(Box::new_in(drops.token(2), &bump));
    let leaked = Box::leak(Box::new_in(drops.token(3), &bump));
    assert_eq!(drops.take(), [1]);
    // SAFETY: each pointer came from a box, and is used once.
    drop(unsafe { Box::from_raw(Box::into_raw(Box::from_raw(leaked))) });
    drop(moved_out);
    drop(vec![in &bump; drops.token(4), drops.token(5)].into_boxed_slice());
    assert_eq!(drops.take(), [3, 2, 4, 5]);
}

#[test]
fn slices_and_arrays() {
    let bump = Bump::new();
    let slices: [Box<[u8]>; 4] = [
        Box::from_iter_in(1..3, &bump),
        (1..3).collect_in(&bump),
        vec![in &bump; 1, 2].into(),
        Box::new_in([1, 2], &bump).into(),
    ];
    for slice in slices {
        let slice = Box::<[u8; 3]>::try_from(slice).unwrap_err();
        assert_eq!(*Box::<[u8; 2]>::try_from(slice).unwrap(), [1, 2]);
    }
    assert!(Box::<[u8]>::default().is_empty() && Box::<str>::default().is_empty());
}

#[test]
fn a_box_of_any_is_downcast() {
    let bump = Bump::new();
    // SAFETY: each value is new, and has no other owner.
    let (any, sendable) = unsafe {
        (
            Box::<dyn Any>::from_raw(bump.alloc(1u8)),
            Box::<dyn Any + Send>::from_raw(bump.alloc(2u8)),
        )
    };
    assert_eq!(*any.downcast::<i8>().unwrap_err().downcast::<u8>().unwrap(), 1);
    assert_eq!(*sendable.downcast::<u8>().unwrap(), 2);
}

#[test]
fn a_box_behaves_as_its_value() {
    let bump = Bump::new();
    let (mut one, two) = (Box::new_in(0, &bump), Box::new_in(2, &bump));
    *one.as_mut() += 1;
    assert!(one < two && one != two && one.cmp(&two).is_lt());
    assert_eq!(format!("{one} {two:?} {one:p}"), format!("1 2 {:p}", one.as_ref()));

    let (mut boxed, mut plain) = (Box::new_in(DefaultHasher::new(), &bump), DefaultHasher::new());
    two.hash(&mut boxed);
    2.hash(&mut plain);
    assert_eq!(Hasher::finish(&boxed), plain.finish());

    assert!(Box::new_in(0..3, &bump).len() == 3 && Box::new_in(0..3, &bump).rev().eq([2, 1, 0]));
    let mut future = Box::new_in(std::future::ready(7), &bump);
    assert_eq!(Pin::new(&mut future).poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(7));
}
