//! What a box can do beyond bumpalo's.

#![forbid(unsafe_code)]

use std::any::Any;
use std::fmt::Debug;

use regionscope_region::Region;
use regionscope_region::boxed::{Box, unsize};

use crate::support::{Drops, Token, panics};

#[test]
fn a_box_of_a_trait_object_needs_no_unsafe_and_drops_its_value_once() {
    let (region, drops, local) = (Region::new(), Drops::default(), 7);
    let objects: [Box<dyn Debug>; 2] =
        [unsize!(Box::new_in(&local, &region)), unsize!(Box::new_in((), &region))];
    assert_eq!(format!("{objects:?}"), "[7, ()]");

    let any: Box<dyn Any + Send> = unsize!(Box::new_in(drops.token(1), &region));
    let any: Box<dyn Any> = unsize!(any);
    let slice: Box<[Token]> = unsize!(Box::new_in([drops.token(2)], &region));
    assert!(any.is::<Token>() && drops.take().is_empty());
    drop((any, slice));
    assert_eq!(drops.take(), [1, 2]);
}

#[test]
fn a_clone_outlives_the_region_of_its_original() {
    let (kept, scratch, drops) = (Region::new(), Region::new(), Drops::default());
    let value = Box::clone_in(&Box::new_in(drops.token(1), &scratch), &kept);
    let slice = Box::clone_in(&Box::from_iter_in([drops.token(2)], &scratch), &kept);
    let text = Box::clone_in(&Box::<str>::default(), &kept);
    drop(scratch);
    assert_eq!((value.number, slice[0].number, &*text), (101, 102, ""));
    drop((value, slice));
    assert_eq!(drops.take(), [1, 2, 101, 102]);
}

#[test]
fn a_clone_that_panics_drops_what_it_made() {
    let (region, drops) = (Region::new(), Drops::default());
    let slice = Box::from_iter_in([1, Token::BAD_CLONE].map(|number| drops.token(number)), &region);
    assert!(panics(|| Box::clone_in(&slice, &region)));
    assert_eq!(drops.take(), [101]);
}
