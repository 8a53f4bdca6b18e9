//! Compact references, and the regions that hand them out. These tests need no threads or unwinding.

use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::str::SplitWhitespace;

use fastrand::Rng;
use regionscope_region::collections::Vec as RegionVec;
use regionscope_region::compact::{Ref, Slice, Str};
use regionscope_region::{CompactRegion, Interner, ListBuilder, Region, Store};

use crate::support::{KB, for_seeds, space};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
struct Line(u8);

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(8192))]
struct Pages(u8);

#[test]
fn nodes_take_their_size_rounded_to_four() {
    fn bytes_of_ten<const N: usize>() -> usize {
        let ir = CompactRegion::new();
        (0..10).for_each(|_| _ = ir.alloc_ref([0u8; N]));
        ir.bytes_allocated()
    }
    let bytes =
        [bytes_of_ten::<1>(), bytes_of_ten::<8>(), bytes_of_ten::<12>(), bytes_of_ten::<20>()];
    assert_eq!(bytes, [40, 80, 120, 200]);
}

#[test]
fn a_string_has_one_byte_for_its_length_unless_it_is_long() {
    for (len, bytes) in [(1, 4), (3, 4), (4, 8), (255, 256), (256, 264), (70_000, 70_008)] {
        let (ir, text) = (CompactRegion::new(), "x".repeat(len));
        assert_eq!([(); 2].map(|()| ir.alloc_str_ref(&text)), [&*text; 2]);
        assert_eq!(ir.bytes_allocated(), 2 * bytes);
    }
    let ir = CompactRegion::new();
    let text = ir.alloc_str_ref("abcdefgh");
    let parts = (0..8).filter_map(|index| Ref::part(text, |all| &all.as_bytes()[index]));
    assert_eq!(Vec::from_iter(parts.map(|part| *part)), b"dh");
}

#[test]
fn an_empty_slice_or_string_takes_no_memory_and_is_aligned() {
    let ir = CompactRegion::new();
    let (lines, text) = (ir.alloc_slice_ref::<Line>(&[]), ir.alloc_str_ref(""));
    assert!(lines.is_empty() && lines.as_ptr().is_aligned() && text.is_empty());
    assert_eq!((lines, text), (Slice::default(), Str::default()));
    assert_eq!(ir.segment_bytes(), 0);
}

#[test]
fn values_of_size_zero_have_identities_and_their_slices_have_lengths() {
    let ir = CompactRegion::new();
    assert_eq!(HashSet::<_>::from_iter((0..5).map(|_| Ref::id(ir.alloc_ref(())))).len(), 5);
    assert!(ir.alloc_ref([Line(0); 0]).as_ptr().is_aligned());
    assert_eq!(ir.alloc_slice_ref(&[(); u32::MAX as usize]).len(), u32::MAX as usize);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_slice_whose_length_needs_more_than_four_bytes_is_refused() {
    let error = CompactRegion::new().try_alloc_slice_ref(&[(); 1 << 32]).unwrap_err();
    assert!(error.to_string().ends_with("no block can be that large"), "{error}");
}

#[test]
fn references_compare_hash_and_print_as_their_values() {
    let ir = CompactRegion::new();
    let names = ["b", "a", "b"].map(|name| ir.alloc_str_ref(name));
    assert!(HashSet::from(names).contains("a"));
    assert_eq!(Vec::from_iter(BTreeSet::from(names)), ["a", "b"]);
    let (list, number) = (ir.alloc_slice_ref(&names), ir.alloc_ref(7));
    assert_eq!(format!("{list:?} {number:03}"), r#"["b", "a", "b"] 007"#);
    assert_eq!(format!("{number:p}"), format!("{:p}", number.to_ref()));
    assert_eq!(serde_json::to_string(&(list, number)).unwrap(), r#"[["b","a","b"],7]"#);
}

#[test]
fn only_an_aligned_part_inside_a_value_gets_a_reference() {
    let ir = CompactRegion::new();
    let (bytes, next) = (ir.alloc_slice_ref(&[0u8, 1, 2, 3, 4, 5, 6, 7]), ir.alloc_ref(8u8));
    let parts = (0..8).filter_map(|index| Ref::part(bytes, |all| &all[index]));
    assert_eq!(Vec::from_iter(parts.map(|part| *part)), [0, 4]);
    assert_eq!(Ref::part(bytes, |_| next.to_ref()), None);
    assert_eq!(Ref::part(Slice::<u32>::EMPTY, |all| all.first_chunk::<0>().unwrap()), None);
}

#[test]
fn cells_link_a_cycle_across_two_regions() {
    struct Block<'r>(u32, Cell<Option<Ref<'r, Block<'r>>>>);
    let (one, other) = (CompactRegion::new(), CompactRegion::new());
    let head = one.alloc_ref(Block(1, Cell::new(None)));
    head.1.set(Some(other.alloc_ref(Block(2, Cell::new(Some(head))))));
    let walk = std::iter::successors(Some(head), |block| block.1.get());
    assert_eq!(Vec::from_iter(walk.take(3).map(|block| block.0)), [1, 2, 1]);
}

/// The same memory comes back, with the cursor where it was, but the last 4 bytes are now in use.
#[test]
fn spare_bytes_are_forgotten_with_their_block() {
    fn check(ir: &CompactRegion) {
        let plain = ir.alloc(u64::MAX);
        ir.alloc_ref(0u32);
        assert_eq!(*plain, u64::MAX);
    }
    let mut ir = CompactRegion::new();
    ir.alloc_ref(0u32);
    ir.reset();
    check(&ir);
    ir.child("first").alloc_ref(0u32);
    check(&ir.child("second"));
    let mut child = ir.child("third");
    child.alloc_ref(0u32);
    child.reset();
    check(&child);
}

/// Allocates at random, in children too, and returns the bytes that this took. Every block must still
/// hold its value at the end.
pub(crate) fn fill_and_check(ir: &CompactRegion, rng: &mut Rng, steps: usize) -> usize {
    let mut checks: Vec<Box<dyn Fn() -> bool + '_>> = Vec::new();
    macro_rules! keep {
        ($value:expr, $allocate:expr) => {{
            let value = $value;
            let stored = $allocate(value.clone());
            let is_aligned = (&raw const *stored).addr() % align_of_val(&*stored) == 0;
            checks.push(Box::new(move || is_aligned && *stored == value));
        }};
    }
    let mut vector = RegionVec::new_in(ir);
    for _ in 0..steps {
        let (byte, len) =
            (rng.u8(..), if rng.u8(..) == 0 { rng.usize(..80 * KB) } else { rng.usize(..9) });
        match rng.u8(..15) {
            0 => keep!(byte, |it| ir.alloc_ref(it)),
            1 | 2 => keep!([rng.u32(..); 3], |it| ir.alloc_ref(it)),
            3 => keep!([rng.u32(..); 4], |it| ir.try_alloc_ref(it).unwrap()),
            4 => keep!(rng.u64(..), |it| ir.alloc_mut(it)),
            5 => keep!(Line(byte), |it| ir.alloc_ref(it)),
            6 => keep!(vec![rng.u16(..); len], |it: Vec<_>| ir.alloc_slice_ref(&it)),
            7 => keep!(vec![rng.u64(..); len], |it| ir.alloc_slice_mut(it)),
            8 => keep!("é".repeat(len), |it: String| ir.alloc_str_ref(&it)),
            9 => keep!(rng.u64(..), |it| &*ir.alloc(it)),
            10 => keep!([byte; 12], |it| ir.alloc_mut_with(|| {
                keep!(!byte, |it| ir.alloc_ref(it));
                it
            })),
            11 => vector.extend((0..len).map(|_| 0xa5u8)),
            12 => {
                assert!(vector.iter().all(|&byte| byte == 0xa5));
                vector = RegionVec::new_in(ir);
            }
            13 if byte < 16 => keep!(vec![Pages(byte); 2], |it: Vec<_>| ir.alloc_slice_ref(&it)),
            14 if byte < 32 => _ = fill_and_check(&ir.child("child"), rng, steps / 8),
            _ => {}
        }
    }
    assert!(checks.iter().all(|check| check()));
    let space = space(ir);
    assert!(space.allocated + space.free + space.headers <= space.segments);
    ir.bytes_allocated()
}

#[test]
fn random_blocks_keep_their_values_and_take_the_same_bytes_after_a_reset() {
    let mut ir = CompactRegion::new();
    for_seeds(30, |rng| {
        let fresh = fill_and_check(&CompactRegion::new(), &mut rng.clone(), 1000);
        assert_eq!(fill_and_check(&ir, rng, 1000), fresh);
        ir.reset();
    });
}

#[test]
fn lists_that_are_open_together_are_each_stored_once() {
    let ir = CompactRegion::new();
    let (mut even, mut odd) = (ListBuilder::new_in(&ir), ListBuilder::new_in(&ir));
    for number in 0..100u32 {
        if number % 2 == 0 {
            even.push(number)
        } else {
            odd.push(number)
        }
        ListBuilder::new_in(&ir).extend(0..number);
    }
    assert_eq!((odd.pop(), ir.bytes_allocated()), (Some(99), 0));
    odd.reverse();
    let (even, odd) = (even.finish(), odd.finish());
    assert!(even.iter().copied().eq((0..100).step_by(2)));
    assert_eq!((odd.len(), odd[0], odd[48]), (49, 97, 1));
    assert_eq!(ir.bytes_allocated(), (51 * 4 + 50 * 4usize).next_multiple_of(8));
}

/// These are the two middle steps of the manual's page on storing IR.
#[test]
#[cfg_attr(not(target_pointer_width = "64"), ignore = "the figures are for pointers of 8 bytes")]
fn a_tree_with_exact_lists_takes_half_the_bytes_in_a_compact_region() {
    enum Expr<'r, R: Store + 'r> {
        Name(R::Ref<'r, str>),
        List(R::Ref<'r, [R::Ref<'r, Self>]>),
    }
    fn parse<'r, R: Store>(
        ir: &'r R,
        words: &mut SplitWhitespace,
    ) -> Option<R::Ref<'r, Expr<'r, R>>> {
        let expr = match words.next().filter(|&word| word != ")")? {
            "(" => {
                let mut items = ListBuilder::new_in(ir);
                items.extend(std::iter::from_fn(|| parse(ir, words)));
                Expr::List(items.finish())
            }
            name => Expr::Name(ir.store_str(name)),
        };
        Some(ir.store(expr))
    }
    let source =
        "( define ( square number ) ( if ( zero number ) zero ( multiply number number ) ) )";
    let (plain, compact) = (Region::new(), CompactRegion::new());
    parse(&plain, &mut source.split_whitespace());
    parse(&compact, &mut source.split_whitespace());
    assert_eq!([plain.bytes_allocated(), compact.bytes_allocated()], [552, 280]);
}

#[test]
fn lists_of_any_length_depth_and_order_keep_their_items() {
    for_seeds(50, |rng| {
        let region = Region::new();
        let mut open: Vec<(ListBuilder<Line>, ListBuilder<u8>, Vec<u8>)> = Vec::new();
        for _ in 0..3000 {
            let index =
                if rng.u8(..8) == 0 { rng.usize(..=open.len()) } else { open.len().max(1) - 1 };
            if index == open.len() || rng.u8(..8) == 0 {
                open.push((ListBuilder::new_in(&region), ListBuilder::new_in(&region), vec![]));
            } else if rng.u8(..8) == 0 {
                let (lines, bytes, model) = open.remove(index);
                assert!(lines.as_ptr().is_aligned() && lines.iter().map(|it| &it.0).eq(&model));
                assert_eq!(bytes.finish(), model);
            } else {
                let ((lines, bytes, model), byte) = (&mut open[index], rng.u8(..));
                lines.push(Line(byte));
                bytes.push(byte);
                model.push(byte);
            }
        }
    });
}

#[test]
fn interned_values_are_equal_just_if_their_contents_are() {
    let (plain, compact) = (Region::new(), CompactRegion::new());
    let (slices, names) = (Interner::new_in(&plain), Interner::new_in(&compact));
    let mut rng = Rng::with_seed(1);
    let words = (0..300).map(|_| String::from_iter((0..rng.u8(..5)).map(|_| rng.char('a'..='c'))));
    let words = Vec::from_iter(words);
    let intern = |word: &String| (slices.intern(word.as_bytes()), names.intern(word.as_str()));
    let interned = Vec::from_iter(words.iter().map(intern));
    for (word, (slice, name)) in words.iter().zip(&interned) {
        assert_eq!((&**slice, &**name), (word.as_bytes(), word.as_str()));
        for (other, it) in words.iter().zip(&interned) {
            assert_eq!((*slice == it.0, *name == it.1), (word == other, word == other));
        }
    }
    let distinct = HashSet::<_>::from_iter(&words).len();
    assert_eq!(
        [slices.len(), names.len(), HashSet::<_>::from_iter(&interned).len()],
        [distinct; 3]
    );
    let before = compact.bytes_allocated();
    assert_eq!((names.get(&words[0]), names.get("d")), (Some(interned[0].1), None));
    words.iter().for_each(|word| _ = intern(word));
    assert_eq!(compact.bytes_allocated(), before);
}
