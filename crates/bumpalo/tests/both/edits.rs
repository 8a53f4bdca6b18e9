//! The edits that happen step by step, and what they leave when a step panics.

use std::cell::Cell;
use std::{fmt, iter, mem};

use fastrand::Rng;

use super::Bump;
use super::library::collections::{String, Vec};
use super::library::{format, vec};
use crate::support::{Drops, panics};

#[test]
fn drain_filter_is_lazy_and_finishes_when_dropped() {
    let (bump, calls) = (Bump::new(), Cell::new(0));
    let mut v = Vec::from_iter_in(0..9, &bump);
    let mut odd = v.drain_filter(|n| {
        calls.set(calls.get() + 1);
        *n *= 3;
        *n % 2 == 1
    });
    assert_eq!((calls.get(), odd.size_hint()), (0, (0, Some(9))));
    assert_eq!((odd.next(), odd.next(), calls.get()), (Some(3), Some(9), 4));
    drop(odd);
    assert_eq!((&*v, calls.get()), (&[0, 6, 12, 18, 24][..], 9));
}

#[test]
fn a_filter_that_panics_drops_nothing_twice() {
    let (bump, drops) = (Bump::new(), Drops::default());
    let mut v = Vec::from_iter_in((0..6).map(|n| drops.token(n)), &bump);
    assert!(panics(|| {
        v.drain_filter(|token| if token.0 == 3 { panic!("filter") } else { token.0 == 1 });
    }));
    assert_eq!(drops.take(), [1]);
    drop(v);
    assert_eq!(drops.take(), [0, 2, 3, 4, 5]);
}

#[test]
fn a_forgotten_iterator_only_leaks() {
    let (bump, drops) = (Bump::new(), Drops::default());
    let tokens = || Vec::from_iter_in((0..4).map(|n| drops.token(n)), &bump);
    let (mut filtered, mut spliced) = (tokens(), tokens());
    let (mut filter, mut splice) = (filtered.drain_filter(|_| true), spliced.splice(1..3, []));
    drop((filter.next(), splice.next()));
    mem::forget((filter, splice));
    assert_eq!((drops.take(), filtered.len(), spliced.len()), (std::vec![0, 1], 0, 1));
}

#[test]
fn splice_takes_its_items_when_dropped() {
    let (bump, taken) = (Bump::new(), Cell::new(0));
    let mut v = Vec::from_iter_in(0..5, &bump);
    let mut splice = v.splice(1..3, (7..10).inspect(|_| taken.set(taken.get() + 1)));
    assert_eq!((splice.len(), splice.next_back(), taken.get()), (2, Some(2), 0));
    drop(splice);
    assert_eq!(v, [0, 7, 8, 9, 3, 4]);

    let failing = iter::once(5).chain(iter::from_fn(|| panic!("items")));
    assert!(panics(|| drop(v.splice(1..4, failing))));
    assert_eq!(v, [0, 5, 3, 4]);
}

#[test]
fn an_iterator_drops_what_it_has_left() {
    let (bump, drops) = (Bump::new(), Drops::default());
    let mut tokens = Vec::from_iter_in((0..4).map(|n| drops.token(n)), &bump).into_iter();
    drop((tokens.next_back(), tokens.next(), tokens));
    assert_eq!(drops.take(), [3, 0, 1, 2]);
    assert_eq!(vec![in &bump; (); 5].into_iter().rev().count(), 5);
}

#[test]
fn retain_that_panics_leaves_the_text_kept_so_far() {
    let bump = Bump::new();
    let mut s = String::from_str_in("aéb€!z", &bump);
    assert!(panics(|| s.retain(|letter| if letter == '!' {
        panic!("keep")
    } else {
        letter != 'é'
    })));
    assert_eq!(s, "ab€");
}

#[test]
fn the_macros_evaluate_what_they_need_once() {
    struct Failing;
    impl fmt::Display for Failing {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            Err(fmt::Error)
        }
    }

    let (bump, calls) = (Bump::new(), Cell::new(0));
    let next = || calls.replace(calls.get() + 1);
    let made =
        [vec![in &bump; next(); 0], vec![in &bump; next(); 2], vec![in &bump; next(), next()]];
    assert_eq!(made, [&[][..], &[0, 0], &[1, 2]]);
    assert_eq!(format!(in &bump, "{}{}{}", 1, Failing, 2), "1");
}

#[test]
fn a_string_lends_its_vector() {
    let bump = Bump::new();
    let mut s = String::from_str_in("ab", &bump);
    // SAFETY: the bytes stay ASCII.
    let bytes: &mut Vec<'_, u8> = unsafe { s.as_mut_vec() };
    bytes.extend_from_slices_copy(&[b"c", b"d"]);
    assert!(std::ptr::eq(bytes.bump(), &bump));
    assert_eq!(s, "abcd");
}

/// Applies an edit to a collection and to its standard model. They must return and hold the same.
macro_rules! compare {
    ($ours:ident, $model:ident, |$either:ident| $edit:expr) => {{
        let returned = {
            let $either = &mut $ours;
            $edit
        };
        let expected = {
            let $either = &mut $model;
            $edit
        };
        assert_eq!((returned, &$ours[..]), (expected, &$model[..]));
    }};
}

#[test]
fn random_edits_of_a_vector_match_the_standard_one() {
    let (bump, mut rng) = (Bump::new(), Rng::with_seed(1));
    let (mut ours, mut model) = (Vec::new_in(&bump), std::vec::Vec::new());
    for n in 0..3000u32 {
        let end = rng.usize(..=model.len());
        let (range, items) = (rng.usize(..=end)..end, n..n + rng.u32(..9));
        match rng.u8(..7) {
            0 => compare!(ours, model, |v| v.extend(items.clone())),
            1 => compare!(ours, model, |v| v.insert(end, n)),
            2 => compare!(ours, model, |v| v.splice(range.clone(), items.clone()).next()),
            3 => compare!(ours, model, |v| v
                .splice(end..end, items.clone().filter(|n| n % 2 == 0))
                .len()),
            4 => compare!(ours, model, |v| v.drain(range.clone()).next_back()),
            5 => compare!(ours, model, |v| v.shrink_to_fit()),
            _ => {
                let removed = ours.drain_filter(|item| *item % 5 == n % 5);
                assert!(removed.eq(model.extract_if(.., |item| *item % 5 == n % 5)));
            }
        }
    }
}

#[test]
fn random_edits_of_a_string_match_the_standard_one() {
    let (bump, mut rng) = (Bump::new(), Rng::with_seed(2));
    let (mut ours, mut model) = (String::new_in(&bump), std::string::String::new());
    for _ in 0..3000 {
        let letter = rng.choice(['a', 'é', '€', '🦀']).unwrap();
        let text = letter.to_string().repeat(rng.usize(..6));
        let edges =
            std::vec::Vec::from_iter((0..=model.len()).filter(|&at| model.is_char_boundary(at)));
        let last = rng.usize(..edges.len());
        let (start, end) = (edges[rng.usize(..=last)], edges[last]);
        match rng.u8(..10) {
            0 => compare!(ours, model, |s| s.push(letter)),
            1 | 2 => compare!(ours, model, |s| s.insert_str(end, &text)),
            3 => compare!(ours, model, |s| s.replace_range(start..end, &text)),
            4 => compare!(ours, model, |s| s.retain(|other| other != letter)),
            5 => compare!(ours, model, |s| s
                .drain(start..end)
                .rev()
                .collect::<std::string::String>()),
            6 => compare!(ours, model, |s| s.drain(start..end).nth(1)),
            7 => compare!(ours, model, |s| s.split_off(end).to_string()),
            8 if end < model.len() => compare!(ours, model, |s| s.remove(end)),
            _ => compare!(ours, model, |s| s.pop()),
        }
    }
}

#[test]
fn an_index_inside_a_character_panics() {
    let bump = Bump::new();
    let mut s = String::from_str_in("é", &bump);
    let refused = [
        panics(|| s.truncate(1)),
        panics(|| s.insert(1, 'a')),
        panics(|| s.remove(1)),
        panics(|| s.split_off(1)),
        panics(|| s.drain(1..).count()),
        panics(|| s.replace_range(..1, "")),
    ];
    assert_eq!((refused, &*s), ([true; 6], "é"));
}
