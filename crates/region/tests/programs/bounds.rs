//! Programs that the type checker must reject, each at the marked line.

use std::pin::Pin;
use std::rc::Rc;
use std::thread;

use regionscope_region::{Region, boxed::Box, collections::Vec};

fn a_value_that_is_not_send_waits_for_its_destructor(region: &Region) {
    region.alloc_with_drop(Rc::new(1)); //~ E0277
    _ = region.try_alloc_with_drop(Rc::new(1)); //~ E0277
}

fn two_threads_share_a_region(region: &Region) {
    thread::scope(|scope| _ = scope.spawn(|| _ = region.alloc(1))); //~ E0277
}

fn a_child_leaves_its_parents_thread(region: &Region) {
    let child = region.child("child");
    thread::scope(|scope| _ = scope.spawn(move || drop(child))); //~ E0277
}

fn a_vector_leaves_its_regions_thread(vec: Vec<'_, u8>) {
    thread::scope(|scope| _ = scope.spawn(move || drop(vec))); //~ E0277
}

fn a_box_is_pinned(boxed: Box<'_, std::marker::PhantomPinned>, region: &Region) {
    Box::pin_in(1, region); //~ E0599
    Pin::new(boxed); //~ E0277
}

fn a_box_becomes_a_pin<T>(boxed: Box<'_, T>) -> Pin<Box<'_, T>> {
    boxed.into() //~ E0277
}

fn a_box_is_unsized_to_another_type(boxed: Box<'_, u8>) -> Box<'_, u64> {
    regionscope_region::boxed::unsize!(boxed) //~ E0308
}

fn main() {}
