//! Carries the open pass and unit into rayon's jobs. It needs the feature `rayon`.
//!
//! Call [`in_context`](ParallelIteratorExt::in_context) on a parallel iterator, and use [`join`], [`scope`] and
//! [`spawn`] in place of rayon's. Each job then runs in the [`Context`] of the code that made it,
//! whichever thread takes it and whatever that thread was doing.
//!
//! ```
//! # use regionscope_profiler as regionscope;
//! use rayon::prelude::*;
//! use regionscope::rayon::ParallelIteratorExt;
//!
//! let _pass = regionscope::pass("lower");
//! let names: Vec<_> = (0..100).into_par_iter().map(|n| format!("f{n}")).in_context().collect();
//! let (first, last) = regionscope::rayon::join(|| names[0].clone(), || names[99].clone());
//! ```

#![forbid(unsafe_code)]

mod iter;

pub use self::iter::{ContextIter, ParallelIteratorExt};
use crate::Context;

/// `job`, made to run in the context that is current now.
fn carried<R>(job: impl FnOnce() -> R) -> impl FnOnce() -> R {
    let context = Context::current();
    move || {
        let _entered = context.enter_if_profiled();
        job()
    }
}

/// Like [`rayon::join`], with both closures in the current context.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    rayon::join(carried(first), carried(second))
}

/// Like [`rayon::spawn`], with the job in the current context.
pub fn spawn(job: impl FnOnce() + Send + 'static) {
    rayon::spawn(carried(job));
}

/// Like [`rayon::scope`], with `body` in the current context.
pub fn scope<'scope, R: Send>(body: impl FnOnce(&JobScope<'_, 'scope>) -> R + Send) -> R {
    let context = Context::current();
    rayon::scope(move |scope| {
        let _entered = context.enter_if_profiled();
        body(&JobScope(scope))
    })
}

/// What [`scope`] gives its body, to spawn jobs that may borrow for `'scope`.
#[derive(Debug)]
pub struct JobScope<'a, 'scope>(&'a rayon::Scope<'scope>);

impl<'scope> JobScope<'_, 'scope> {
    /// Like [`rayon::Scope::spawn`], with the job in the context that is current at this call.
    pub fn spawn(&self, job: impl FnOnce(&JobScope<'_, 'scope>) + Send + 'scope) {
        let context = Context::current();
        self.0.spawn(move |scope| {
            let _entered = context.enter_if_profiled();
            job(&JobScope(scope));
        });
    }
}
