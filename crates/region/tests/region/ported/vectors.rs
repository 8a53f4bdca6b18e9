use std::borrow::{Borrow, BorrowMut};
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::ops::IndexMut;

use super::Bump;
#[allow(
    unused_imports,
    reason = "bumpalo's `vec!` names its crate to handle a trailing comma"
)]
use super::library as bumpalo;
use super::library::collections::vec::{Drain, IntoIter, Splice};
use super::library::collections::{CollectIn, CollectionAllocErr, FromIteratorIn, Vec};
use super::library::vec;

#[test]
fn a_vector_is_made_in_many_ways() {
    let bump = Bump::new();
    let empty: [Vec<u8>; 4] =
        [Vec::new_in(&bump), Vec::with_capacity_in(9, &bump), vec![in &bump], vec![in &bump;]];
    assert!(empty.iter().all(Vec::is_empty) && empty[1].capacity() >= 9);
    assert_eq!(vec![in &bump; 7; 2], vec![in &bump; 7, 7,]);
    assert_eq!(Vec::from_iter_in(0..2, empty[0].bump()), (0..2).collect_in::<Vec<_>>(&bump));
    assert_eq!([Some(1), None].into_iter().collect_in::<Option<Vec<_>>>(&bump), None);
    assert_eq!([Ok(1), Err(2), Err(3)].into_iter().collect_in::<Result<Vec<_>, _>>(&bump), Err(2));
    assert_eq!(<Vec<_> as FromIteratorIn<u8>>::from_iter_in([1], &bump), [1]);
}

#[test]
fn arguments_may_read_the_vector() {
    let bump = Bump::new();
    let mut v = Vec::new_in(&bump);
    v.push(v.len());
    v.resize(v.len() + 3, v[0] + 5);
    v.insert(v.len(), v.len());
    v.reserve(v.len());
    assert_eq!((v.remove(v.len() - 2), v.swap_remove(v.len() - 4)), (5, 0));
    v.truncate(v.len() - 1);
    assert_eq!(v, [4, 5]);
}

#[test]
fn elements_are_added_and_removed() {
    let bump = Bump::new();
    let mut v = vec![in &bump; 1u8];
    v.extend([1, 2]);
    v.extend(&[3]);
    v.extend_from_slice(&[4]);
    v.extend_from_slice_copy(&[5]);
    v.extend_from_slices_copy(&[&[6], &[7, 8]]);
    v.append(&mut vec![in &bump; 9, 10]);
    v.write_all(&[11]).and_then(|()| v.flush()).unwrap();
    v.dedup();
    assert_eq!(v, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
    assert_eq!(
        (v.pop(), v.pop_if(|n| *n == 10), v.pop_if(|n| *n == 10)),
        (Some(11), Some(10), None)
    );
    assert_eq!(v.split_off(8), [9]);
    v.retain(|&n| n != 1);
    v.retain_mut(|n| std::mem::replace(n, *n * 10) != 8);
    v.dedup_by_key(|n| *n / 20);
    assert_eq!(v, [20, 40, 60]);
    v.dedup_by(|later, earlier| *later - *earlier == 20);
    assert_eq!(v, [20, 60]);
    v.clear();
    assert_eq!(Vec::len(&v), 0);
}

#[test]
fn iterators() {
    let bump = Bump::new();
    let mut v = Vec::from_iter_in(0..8, &bump);
    let drain: Drain<'_, '_, i32> = v.drain(..2);
    assert!(drain.len() == 2 && drain.rev().eq([1, 0]));
    let splice: Splice<'_, '_, std::array::IntoIter<_, 2>> = v.splice(1..2, [30, 31]);
    assert!(splice.eq([3]));
    assert!(v.drain_filter(|n| *n % 2 == 1).eq([31, 5, 7]));
    for n in &mut v {
        *n += 1;
    }
    assert!((&v).into_iter().eq(&[3, 31, 5, 7]));
    let mut rest: IntoIter<'_, i32> = v.into_iter();
    rest.as_mut_slice()[1] = 0;
    assert_eq!((rest.next(), rest.next_back(), rest.as_slice()), (Some(3), Some(7), &[0, 5][..]));
}

#[test]
fn capacity() {
    let bump = Bump::new();
    let mut v = vec![in &bump; 1u64];
    v.reserve_exact(10);
    assert_eq!((v.try_reserve(20), v.try_reserve_exact(99), v.capacity()), (Ok(()), Ok(()), 100));
    assert_eq!(v.try_reserve(usize::MAX), Err(CollectionAllocErr::CapacityOverflow));
    bump.set_allocation_limit(Some(100_000));
    assert_eq!(v.try_reserve_exact(1 << 20), Err(CollectionAllocErr::AllocErr));
    v.shrink_to_fit();
    assert_eq!(v.capacity(), 1);
}

#[test]
fn a_vector_is_a_slice() {
    let bump = Bump::new();
    let mut v = vec![in &bump; 3, 1, 2];
    v.sort();
    assert!(matches!(*v, [1, .., 3]));
    *IndexMut::index_mut(&mut v, 0) += 10;
    v.as_mut_slice()[1] += 10;
    BorrowMut::<[i32]>::borrow_mut(&mut v)[2] += 10;
    AsMut::<[i32]>::as_mut(&mut v).reverse();
    let views: [&[i32]; 5] = [&v, &v[..], v.as_slice(), v.as_ref(), v.borrow()];
    assert_eq!(views, [[13, 12, 11]; 5]);
    assert_eq!(Some(v.clone()).as_deref(), Some(views[0]));
    assert!(v == views[0] && v > vec![in &bump; 13] && v.cmp(&v.clone()).is_eq());
    let hasher = RandomState::new();
    assert_eq!(
        (hasher.hash_one(&v), &*format!("{v:?}")),
        (hasher.hash_one(views[0]), "[13, 12, 11]")
    );
    assert_eq!(v.clone().into_bump_slice(), v.into_bump_slice_mut());
}

#[test]
fn a_vector_is_taken_apart_and_put_together() {
    let bump = Bump::new();
    let mut v = std::mem::ManuallyDrop::new(Vec::<u8>::with_capacity_in(4, &bump));
    // SAFETY: the first element is written before it is counted, and `v` gives up its buffer.
    let again = unsafe {
        v.as_mut_ptr().write(7);
        v.set_len(1);
        Vec::from_raw_parts_in(v.as_mut_ptr(), v.len(), v.capacity(), &bump)
    };
    assert_eq!((again.as_ptr(), again[0]), (v.as_ptr(), 7));
}
