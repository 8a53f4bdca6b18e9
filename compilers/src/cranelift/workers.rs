//! Tells the profile which pass rayon's threads are working for.
//!
//! In a compiler of your own, enter the context in each job that you hand to the pool instead.

use std::cell::Cell;

use regionscope::{Context, ContextGuard};

thread_local! {
    static ENTERED: Cell<Option<ContextGuard>> = const { Cell::new(None) };
}

/// Runs `work`, and meanwhile charges all that the pool does to the caller's open pass.
pub(crate) fn with_pool<T>(work: impl FnOnce() -> T) -> T {
    let context = Context::current();
    rayon::broadcast(|_| ENTERED.set(Some(context.enter())));
    let result = work();
    rayon::broadcast(|_| ENTERED.set(None));
    result
}
