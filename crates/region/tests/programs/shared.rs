//! Misuses of a `SharedRegion` that the compiler must reject, each at the marked line.

use std::cell::Cell;
use std::rc::Rc;
use std::thread;

use regionscope_region::{SharedRegion, collections::Vec};

fn a_value_outlives_the_arena() -> &'static u8 {
    let shared = SharedRegion::new();
    shared.local().alloc(1) //~ E0515
}

fn a_workers_value_outlives_a_reset(mut shared: SharedRegion) -> u8 {
    let value = thread::scope(|scope| scope.spawn(|| shared.local().alloc(1)).join().unwrap());
    shared.reset(); //~ E0502
    *value
}

fn a_child_outlives_the_arena(shared: SharedRegion) {
    let _child = shared.local().child("child");
    drop(shared); //~ E0505
}

fn cursors_are_read_while_a_thread_has_its_region(mut shared: SharedRegion) {
    let local = shared.local();
    shared.bytes_allocated(); //~ E0502
    local.alloc(1);
}

fn a_destructor_borrows_from_another_threads_region(shared: &SharedRegion, other: &u8) {
    shared.local().alloc_with_drop(other); //~ E0521
}

fn a_local_region_leaves_its_thread(shared: &SharedRegion) {
    thread::scope(|scope| _ = scope.spawn(|| shared.local())); //~ E0277
}

fn a_vector_that_can_still_grow_leaves_its_thread(shared: &SharedRegion) {
    thread::scope(|scope| _ = scope.spawn(|| Vec::<u8>::new_in(shared.local()))); //~ E0277
}

fn a_child_leaves_its_thread(shared: &SharedRegion) {
    thread::scope(|scope| _ = scope.spawn(|| shared.local().child("child"))); //~ E0277
}

fn a_value_that_is_not_send_leaves_its_thread(shared: &SharedRegion) {
    thread::scope(|scope| _ = scope.spawn(|| shared.local().alloc(Rc::new(1)))); //~ E0277
}

fn a_value_that_is_not_sync_is_shared(shared: &SharedRegion) {
    thread::scope(|scope| _ = scope.spawn(|| &*shared.local().alloc(Cell::new(1)))); //~ E0277
}

fn a_value_that_is_not_send_waits_for_its_destructor(shared: &SharedRegion) {
    shared.local().alloc_with_drop(Rc::new(1)); //~ E0277
}

fn main() {}
