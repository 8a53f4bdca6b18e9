//! Ways to forge a compact reference or to race through one, which the compiler must reject, each at
//! the marked line.

use std::cell::Cell;
use std::rc::Rc;
use std::thread;

use regionscope_region::compact::{Id, Mut, Ref, Referent, Slice, Str};
use regionscope_region::{CompactRegion, Interned, Owned, Region, Tree};

fn a_reference_is_made_from_nothing(id: Id, plain: &u8) {
    let _ = Ref::<u8>::default(); //~ E0599
    let _: Ref<u8> = id.into(); //~ E0277
    let _: Ref<u8> = plain.into(); //~ E0277
    let _ = Interned(plain); //~ E0423
}

fn an_offset_is_changed(mut first: Ref<'_, u8>, second: Ref<'_, u64>) {
    first.offset = todo!(); //~ E0616
}

fn bytes_become_a_string(bytes: Slice<'_, u8>) -> Str<'_> {
    bytes //~ E0308
}

fn a_unique_reference_is_copied(value: Mut<'_, u8>) -> Mut<'_, u8> {
    Mut::clone(&value) //~ E0277
}

fn a_region_outside_the_range_becomes_compact(region: Region) {
    CompactRegion(region); //~ E0423
}

struct Mine([u8]);

impl Referent for Mine {} //~ E0277

fn a_cell_is_shared(value: Ref<'_, Cell<u8>>) {
    thread::scope(|scope| _ = scope.spawn(move || value.set(1))); //~ E0277
}

fn a_value_that_is_not_send_leaves_its_thread(value: Mut<'_, Rc<u8>>) {
    thread::scope(|scope| _ = scope.spawn(move || drop(value))); //~ E0277
}

fn two_threads_share_a_region(ir: &CompactRegion) {
    thread::scope(|scope| _ = scope.spawn(|| _ = ir.alloc_ref(1))); //~ E0277
}

struct Counted;

impl Tree for Counted {
    type Of<'r> = Rc<u8>;
}

fn a_tree_that_is_not_send_leaves_its_thread(module: Owned<Counted>) {
    thread::spawn(move || drop(module)); //~ E0277
}

fn main() {}
