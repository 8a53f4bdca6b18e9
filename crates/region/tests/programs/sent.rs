//! Each attempt to send what refers to a region must give one error, which says what to do.

use std::thread;

use regionscope_region::{ChildRegion, Owned, Tree, collections::Vec};

struct Function<'r> {
    blocks: Vec<'r, u32>,
}

impl Tree for Function<'_> {
    type Of<'r> = Function<'r>;
}

fn a_struct_with_a_vector(function: Function<'_>) {
    thread::scope(|scope| _ = scope.spawn(move || drop(function))); //~ a region cannot be used from another thread
}

fn a_module_with_a_vector(module: Owned<Function<'static>>) {
    thread::spawn(move || drop(module)); //~ a region cannot be used from another thread
}

fn a_child(child: ChildRegion<'_>) {
    thread::scope(|scope| _ = scope.spawn(move || drop(child))); //~ a region cannot be used from another thread
}

fn main() {}
