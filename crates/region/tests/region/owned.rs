//! Trees that own their regions.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};
use std::thread;

use regionscope_region::compact::{Ref, Str};
use regionscope_region::{CompactRegion, Owned, Region, Tree, boxed::Box};

use crate::support::{Drops, Token, panics};

struct Words;

impl Tree for Words {
    type Of<'r> = Vec<(&'r str, Str<'r>)>;
}

#[test]
fn a_module_that_borrows_its_source_is_shared_between_threads() {
    let module =
        Owned::<Words, _>::new((CompactRegion::new(), String::from("a b")), |(ir, source)| {
            source.split(' ').map(|word| (word, ir.alloc_str_ref(&word.to_uppercase()))).collect()
        });
    let module = Arc::new(module);
    let readers = [0, 1].map(|index| {
        let module = Arc::clone(&module);
        thread::spawn(move || format!("{:?}", module.with(|words| words[index])))
    });
    drop(module);
    assert_eq!(readers.map(|it| it.join().unwrap()), [r#"("a", "A")"#, r#"("b", "B")"#]);
}

struct Chain<'r>(Cell<Option<Ref<'r, u32>>>);

impl Tree for Chain<'_> {
    type Of<'r> = Chain<'r>;
}

#[test]
fn a_tree_with_a_cell_in_its_root_grows_on_another_thread_and_gives_its_region_back() {
    let mut module = Owned::<Chain, _>::new(CompactRegion::new(), |_| Chain(Cell::new(None)));
    let pass = thread::spawn(|| {
        module.with_mut(|chain, ir| chain.0.set(Some(ir.alloc_ref(7))));
        module
    });
    let module = pass.join().unwrap();
    assert_eq!(module.with(|chain| chain.0.get().map(Ref::to_ref)), Some(&7));
    assert_eq!(module.into_region().bytes_allocated(), 8);
}

struct Block<'r>(u32, OnceLock<Ref<'r, Block<'r>>>);

impl Tree for Block<'_> {
    type Of<'r> = Ref<'r, Block<'r>>;
}

#[test]
fn a_cycle_of_once_locks_is_sent_to_another_thread() {
    let module = Owned::<Block, _>::new(CompactRegion::new(), |ir| {
        let block = ir.alloc_ref(Block(7, OnceLock::new()));
        *block.1.get_or_init(|| block)
    });
    let pass = thread::spawn(move || module.with(|block| block.1.get().map(|next| next.0)));
    assert_eq!(pass.join().unwrap(), Some(7));
}

struct Boxed;

impl Tree for Boxed {
    type Of<'r> = Box<'r, Token>;
}

#[test]
fn the_tree_is_dropped_once_and_before_its_region_even_if_it_panics() {
    let drops = Drops::default();
    for number in [1, Token::BAD_DROP] {
        for end in [drop, |module: Owned<Boxed>| drop(module.into_region())] {
            let module = Owned::<Boxed>::new(Region::new(), |region| {
                region.alloc_with_drop(drops.token(2));
                Box::new_in(drops.token(number), region)
            });
            assert_eq!(panics(|| end(module)), number == Token::BAD_DROP);
            assert_eq!(drops.take(), [number, 2]);
        }
    }
}

#[test]
fn a_build_that_fails_drops_its_region() {
    let drops = Drops::default();
    let outcome = Owned::<Boxed>::try_new(Region::new(), |region| {
        region.alloc_with_drop(drops.token(1));
        Err("syntax error")
    });
    assert_eq!((outcome.unwrap_err(), drops.take()), ("syntax error", vec![1]));
}
