//! What programs rely on at compile time: bounds, variance, auto traits and signatures.

use std::alloc::Layout;
use std::ops::RangeFull;
use std::thread;

use super::Bump;
use super::library::boxed::Box;
use super::library::collections::{
    CollectIn, CollectionAllocErr, FromIteratorIn, String, Vec, vec,
};
use super::library::{format, vec};

#[test]
fn a_vector_or_box_implies_that_its_contents_outlive_the_arena() {
    fn first<'b, T>(items: Vec<'b, T>) -> &'b T {
        &items.into_bump_slice()[0]
    }
    fn erase<'b, T: ToString>(boxed: Box<'b, T>) -> &'b dyn ToString {
        Box::leak(boxed)
    }
    struct List<'b, T>(Vec<'b, T>);
    fn head<'b, T>(list: List<'b, T>) -> &'b T {
        first(list.0)
    }

    let bump = Bump::new();
    assert_eq!(erase(Box::new_in(head(List(vec![in &bump; 7])), &bump)).to_string(), "7");
}

#[test]
fn lifetimes_can_be_shortened() {
    type All<'a, 'b> = (
        (Vec<'b, &'b u8>, String<'b>, Box<'b, &'b u8>),
        (vec::IntoIter<'b, &'b u8>, vec::Drain<'a, 'b, &'b u8>),
        vec::Splice<'a, 'b, std::ops::Range<u8>>,
    );
    const _: for<'a> fn(All<'a, 'static>) -> All<'a, 'a> = |all| all;

    let (outer, inner) = (Bump::new(), Bump::new());
    assert!(Box::new_in(1, &outer) < Box::new_in(2, &inner));
}

#[test]
fn arenas_boxes_and_iterators_cross_threads() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }

    let bump = thread::spawn(Bump::new).join().unwrap();
    let (mut v, mut s) = (vec![in &bump; 1, 2], format!(in &bump, "{}", "ab"));
    let (all, tail, text, boxed) =  shared((v.clone().into_iter(), v.drain(1..), s.drain(1..), Box::new_in(4, &bump)));
    let sum = thread::scope(|scope| {
        let work = scope.spawn(|| all.chain(tail).sum::<usize>() + text.count() + *boxed);
        bump.alloc([0u8; 9000]);
        work.join().unwrap()
    });
    assert_eq!((sum, &*v, &*s), (10, &[1][..], "a"));
}

#[test]
fn type_parameters_and_iterators_can_be_named() {
    let bump = Bump::new();
    let (mut v, mut s) = (vec![in &bump; 1, 2], format!(in &bump, "{}", "ab"));
    let filter: vec::DrainFilter<'_, '_, u8, _> =
        v.drain_filter::<fn(&mut u8) -> bool>(|n| *n == 1);
    assert!(filter.eq([1]));
    let splice: vec::Splice<'_, '_, _> = v.splice(.., [3]);
    assert!(splice.eq([2]));
    s.retain::<fn(char) -> bool>(|letter| letter == 'a');
    s.replace_range::<RangeFull>(.., "c");
    assert!(s.drain::<RangeFull>(..).eq(['c']));
    AsMut::<Vec<'_, u8>>::as_mut(&mut v).push(4);
    assert_eq!(AsRef::<Vec<'_, u8>>::as_ref(&v), &[3, 4]);
}

#[test]
fn any_allocator_can_be_collected_into() {
    struct Sum(u8);
    impl FromIteratorIn<u8> for Sum {
        type Alloc = u8;
        fn from_iter_in<I: IntoIterator<Item = u8>>(items: I, start: u8) -> Self {
            Self(start + items.into_iter().sum::<u8>())
        }
    }

    assert_eq!([Some(1), Some(2)].into_iter().collect_in::<Option<Sum>>(4).unwrap().0, 7);
    let overflow = Layout::array::<u64>(usize::MAX).unwrap_err();
    assert_eq!(CollectionAllocErr::from(overflow), CollectionAllocErr::CapacityOverflow);
}

#[test]
fn the_box_and_the_collections_serialise() {
    let bump = Bump::new();
    let tree = Box::new_in(vec![in &bump; format!(in &bump, "{}", "a\"")], &bump);
    assert_eq!(serde_json::to_string(&tree).unwrap(), r#"["a\""]"#);
}

#[test]
fn errors_and_iterators_print() {
    let bump = Bump::new();
    let error = String::from_utf16_in(&[0xd800], &bump).unwrap_err();
    assert_eq!(error.to_string(), "invalid utf-16: lone surrogate found");
    let mut v = vec![in &bump; 1, 2];
    assert_eq!(std::format!("{:?}", v.clone().into_iter()), "IntoIter([1, 2])");
    assert!(std::format!("{:?} {bump:?}", v.drain(1..)).starts_with("Drain("));
}

#[test]
fn a_box_or_an_owning_iterator_may_enter_catch_unwind() {
    let (bump, mut one) = (Bump::new(), 1);
    let (boxed, items) = (Box::new_in(&mut one, &bump), vec![in &bump; 2, 3].into_iter());
    assert_eq!(std::panic::catch_unwind(move || **boxed + items.sum::<u8>()).unwrap(), 6);
}
