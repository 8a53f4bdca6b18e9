//! Passes, from the hook that Cranelift has for timing them.

use std::any::Any;

use cranelift_codegen::timing::{Pass, Profiler, set_thread_profiler};

struct Passes;

impl Profiler for Passes {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        // The hook needs a box, whose few bytes count towards the pass.
        Box::new(regionscope::pass(pass.description()))
    }
}

pub(crate) fn follow_this_thread() {
    set_thread_profiler(Box::new(Passes));
}
