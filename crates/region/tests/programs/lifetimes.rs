//! Programs that the borrow checker must reject, each at the marked line.

use std::cell::Cell;
use std::mem;

use regionscope_region::boxed::Box;
use regionscope_region::collections::{HashMap, HashSet, String, Vec, string};
use regionscope_region::{ChildRegion, Region};

struct Peeks<'r>(&'r std::string::String);

impl Drop for Peeks<'_> {
    fn drop(&mut self) {
        println!("{}", self.0);
    }
}

fn a_destructor_follows_a_reference_to_a_neighbour() {
    let region = Region::new();
    let neighbour = region.alloc_with_drop("gone".to_owned()); //~ E0597
    region.alloc_with_drop(Peeks(neighbour));
}

fn a_box_looks_at_what_was_dropped_before_it(region: &Region) {
    let boxed;
    let text = "gone".to_owned();
    boxed = Box::new_in(Peeks(&text), region); //~ E0597
}

fn a_vector_looks_at_what_was_dropped_before_it(region: &Region) {
    let mut vec = Vec::new_in(region);
    let text = "gone".to_owned();
    vec.push(Peeks(&text)); //~ E0597
}

fn a_reference_outlives_its_region() -> &'static u8 {
    Region::new().alloc(1) //~ E0515
}

fn a_reference_outlives_its_child(region: &Region) -> &u8 {
    region.child("scratch").alloc(1) //~ E0515
}

fn a_frozen_vector_outlives_its_child(region: &Region) -> &[u8] {
    Vec::new_in(&region.child("scratch")).into_bump_slice() //~ E0515
}

fn a_frozen_string_outlives_its_child(region: &Region) -> &str {
    String::new_in(&region.child("scratch")).into_bump_str() //~ E0515
}

fn a_leaked_box_outlives_its_child(region: &Region) -> &u8 {
    Box::leak(Box::new_in(1, &region.child("scratch"))) //~ E0515
}

fn a_labelled_slice_outlives_its_child(region: &Region) -> &[u8] {
    region.child("scratch").named("code").alloc_slice_copy(&[1]) //~ E0515
}

fn a_grandchild_outlives_its_parent(region: &Region) -> ChildRegion<'_> {
    region.child("parent").child("grandchild") //~ E0515
}

fn a_reference_outlives_a_reset(region: &mut Region) {
    let value = region.alloc(1);
    region.reset(); //~ E0502
    *value = 2;
}

fn a_reference_outlives_a_childs_reset(child: &mut ChildRegion<'_>) {
    let value = child.alloc(1);
    child.reset(); //~ E0502
    *value = 2;
}

fn owners_are_dropped_after_a_reset([a, b, c, d, e, f, g]: [&mut Region; 7]) {
    let _vec = Vec::<u8>::new_in(a);
    let _string = String::new_in(b);
    let _map = HashMap::<u8, u8>::new_in(c);
    let _set = HashSet::<u8>::new_in(d);
    let _box = Box::new_in(1, e);
    let _iterator = Vec::<u8>::new_in(f).into_iter();
    let _child = g.child("child");
    a.reset(); //~ E0502
    b.reset(); //~ E0502
    c.reset(); //~ E0502
    d.reset(); //~ E0502
    e.reset(); //~ E0502
    f.reset(); //~ E0502
    g.reset(); //~ E0502
}

fn a_root_moves_under_its_child(region: Region) {
    let _child = region.child("child");
    let _moved = region; //~ E0505
}

fn a_childs_region_is_swapped_out(mut child: ChildRegion<'_>) {
    mem::swap(&mut *child, &mut Region::new()); //~ E0596
}

fn a_box_of_a_cell_is_covariant<'r>(boxed: Box<'r, Cell<&'static u8>>) -> Box<'r, Cell<&'r u8>> {
    boxed //~ lifetime may not live long enough
}

fn a_vector_of_cells_is_covariant<'r>(vec: Vec<'r, Cell<&'static u8>>) -> Vec<'r, Cell<&'r u8>> {
    vec //~ lifetime may not live long enough
}

fn a_string_drain_is_covariant<'a>(drain: string::Drain<'a, 'static>) -> string::Drain<'a, 'a> {
    drain //~ lifetime may not live long enough
}

fn an_unsized_box_outlives_its_region(region: &Region) -> Box<'static, dyn Send> {
    // The caller's items must not be able to stand in for the macro's bindings.
    use std::marker::PhantomData as lifetime;
    regionscope_region::boxed::unsize!(Box::new_in(1, region)) //~ lifetime may not live long enough
}

fn main() {}
