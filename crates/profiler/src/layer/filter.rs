//! Turning on spans while a profile runs, and nothing else at any time.
//!
//! `tracing` evaluates the arguments of a span or an event unless every layer has said that it will
//! *never* want that call site. It caches those answers, so they are asked for again when a process
//! profile starts or ends.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use regionscope_tally::lock::Lock;
use tracing_core::subscriber::{Interest, NoSubscriber};
use tracing_core::{Dispatch, Metadata};
use tracing_subscriber::layer::{Context, Filter};

use crate::thread::{aside, is_process_profiled};

/// Whether a layer has ever been made. A program that has none is left alone.
static IS_USED: AtomicBool = AtomicBool::new(false);

/// Must follow the start and the end of a process profile.
pub(crate) fn refresh_call_sites() {
    // `tracing` skips all that is more verbose than every subscriber's hint, and `and_then` may drop
    // ours. A subscriber that wants nothing and gives no hint lifts that bound.
    static UNBOUNDED: Lock<Option<Dispatch>> = Lock::new(None);
    if IS_USED.load(Relaxed) {
        aside(|| {
            let new = is_process_profiled().then(|| Dispatch::new(NoSubscriber::new()));
            let old = std::mem::replace(&mut *UNBOUNDED.lock(), new);
            drop(old);
            tracing_core::callsite::rebuild_interest_cache();
        });
    }
}

/// The filter that every [`PassLayer`](super::PassLayer) has.
#[derive(Debug)]
pub struct SpansWhileProfiling(());

impl SpansWhileProfiling {
    pub(super) fn new() -> Self {
        if !IS_USED.swap(true, Relaxed) && is_process_profiled() {
            refresh_call_sites();
        }
        Self(())
    }
}

impl<S> Filter<S> for SpansWhileProfiling {
    /// A refusal here would not stop the arguments from being evaluated. After `tracing::enabled!`
    /// it would also linger, and hide the thread's next span.
    fn enabled(&self, _: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        true
    }

    /// With *sometimes*, the layer hears of each span before the registry stores it.
    fn callsite_enabled(&self, site: &'static Metadata<'static>) -> Interest {
        if site.is_span() && is_process_profiled() {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }
}
