use std::alloc::Layout;

use regionscope_region::{allocator_api2, hashbrown};

use super::Bump;
use super::library::{AllocErr, AllocOrInitError};

#[test]
fn an_arena_is_made_limited_and_reset() -> Result<(), AllocErr> {
    let arenas = [
        Bump::new(),
        Bump::default(),
        Bump::try_new()?,
        Bump::with_capacity(99),
        Bump::try_with_capacity(99)?,
    ];
    for mut bump in arenas {
        assert_eq!(bump.allocation_limit(), None);
        bump.set_allocation_limit(Some(100_000));
        assert!(bump.try_alloc_slice_fill_copy(200_000, 0u8).is_err());
        bump.reset();
        assert_eq!((bump.allocation_limit(), *bump.alloc(1)), (Some(100_000), 1));
    }
    Ok(())
}

#[test]
fn values() -> Result<(), AllocErr> {
    let bump = Bump::new();
    assert_eq!(bump.alloc::<u8>(1), &mut 1);
    assert_eq!(bump.try_alloc::<u8>(2)?, &mut 2);
    assert_eq!(bump.alloc_with::<_, u8>(|| 3), &mut 3);
    assert_eq!(bump.try_alloc_with::<_, u8>(|| 4)?, &mut 4);
    assert_eq!(bump.alloc_try_with::<_, u8, &str>(|| Ok(5)), Ok(&mut 5));
    assert_eq!(bump.alloc_try_with::<_, u8, &str>(|| Err("no")), Err("no"));
    assert_eq!(bump.try_alloc_try_with::<_, u8, &str>(|| Ok(6)), Ok(&mut 6));
    assert_eq!(
        bump.try_alloc_try_with::<_, u8, &str>(|| Err("no")),
        Err(AllocOrInitError::Init("no"))
    );
    assert!(bump.alloc_layout(Layout::new::<u128>()).cast::<u128>().is_aligned());
    assert!(bump.try_alloc_layout(Layout::new::<u128>())?.cast::<u128>().is_aligned());
    Ok(())
}

#[test]
fn a_refusal_comes_before_the_initialiser() {
    let bump = Bump::new();
    bump.set_allocation_limit(Some(0));
    let error = bump.try_alloc(0u8).unwrap_err();
    let outcome = bump.try_alloc_try_with::<_, u8, u8>(|| unreachable!());
    assert_eq!(outcome, Err(AllocOrInitError::Alloc(error.to_owned())));
    assert_eq!(outcome, Err(error.into()));
}

#[test]
fn slices_and_strings() -> Result<(), AllocErr> {
    let bump = Bump::new();
    assert_eq!(bump.alloc_str("é"), "é");
    assert_eq!(bump.try_alloc_str("é")?, "é");
    assert_eq!(bump.alloc_slice_copy::<u8>(&[1, 2]), [1, 2]);
    assert_eq!(bump.try_alloc_slice_copy::<u8>(&[1, 2])?, [1, 2]);
    assert_eq!(bump.alloc_slice_clone::<u8>(&[1, 2]), [1, 2]);
    assert_eq!(bump.try_alloc_slice_clone::<u8>(&[1, 2])?, [1, 2]);
    assert_eq!(bump.alloc_slice_fill_copy::<u8>(2, 7), [7, 7]);
    assert_eq!(bump.try_alloc_slice_fill_copy::<u8>(2, 7)?, [7, 7]);
    assert_eq!(bump.alloc_slice_fill_clone::<u8>(2, &7), [7, 7]);
    assert_eq!(bump.try_alloc_slice_fill_clone::<u8>(2, &7)?, [7, 7]);
    assert_eq!(bump.alloc_slice_fill_default::<u8>(2), [0, 0]);
    assert_eq!(bump.try_alloc_slice_fill_default::<u8>(2)?, [0, 0]);
    assert_eq!(bump.alloc_slice_fill_with::<usize, _>(2, |at| at), [0, 1]);
    assert_eq!(bump.try_alloc_slice_fill_with::<usize, _>(2, |at| at)?, [0, 1]);
    assert_eq!(bump.alloc_slice_fill_iter::<u8, _>(3..5), [3, 4]);
    assert_eq!(bump.try_alloc_slice_fill_iter::<u8, _>(3..5)?, [3, 4]);
    assert_eq!(bump.alloc_slice_try_fill_with::<usize, _, ()>(2, Ok).unwrap(), [0, 1]);
    assert_eq!(bump.alloc_slice_try_fill_with::<u8, _, usize>(2, Err), Err(0));
    assert_eq!(bump.alloc_slice_try_fill_iter::<u8, _, ()>([Ok(1)]).unwrap(), [1]);
    assert_eq!(bump.alloc_slice_try_fill_iter::<u8, _, u8>([Ok(1), Err(2), Err(3)]), Err(2));
    Ok(())
}

#[test]
fn nodes_may_form_a_cycle() {
    struct Node<'b>(u8, std::cell::Cell<Option<&'b Node<'b>>>);
    let bump = Bump::new();
    let first = &*bump.alloc(Node(1, None.into()));
    first.1.set(Some(bump.alloc(Node(2, Some(first).into()))));
    let walk = std::iter::successors(Some(first), |node| node.1.get());
    assert!(walk.map(|node| node.0).take(3).eq([1, 2, 1]));
}

#[test]
fn a_reference_is_an_allocator() {
    let bump = Bump::new();
    let mut squares = allocator_api2::vec::Vec::new_in(&bump);
    squares.extend((0..100).map(|n| n * n));
    let mut roots = hashbrown::HashMap::with_hasher_in(std::hash::RandomState::new(), &bump);
    roots.extend(squares.into_iter().zip(0..));
    assert_eq!(roots[&81], 9);
}
