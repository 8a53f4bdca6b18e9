//! Passes, from the hook that Cranelift has for timing them.

use std::any::Any;

use cranelift_codegen::timing::{Pass, Profiler, set_thread_profiler};

struct Passes;

impl Profiler for Passes {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        // The hook needs a box, whose few bytes count towards the pass.
        let guard = regionscope::pass(pass.description());
        if pass == Pass::compile { Box::new((guard, Compiling)) } else { Box::new(guard) }
    }
}

/// It is dropped when Cranelift has generated a function's code.
struct Compiling;

impl Drop for Compiling {
    fn drop(&mut self) {
        super::units::set_in_cranelift(false);
    }
}

pub(crate) fn follow_this_thread() {
    set_thread_profiler(Box::new(Passes));
}
