//! A level that goes up and down.
#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use regionscope_report::internal;

use crate::Statistic;
use crate::header::Header;
use crate::registry::Declared;

/// A level that starts at zero and goes up and down, such as the bytes in a code cache.
///
/// It keeps the visits, the current level, and the lowest and highest level that a change left it
/// at. Its average per visit is the current level over the visits.
///
/// ```
/// # use regionscope_stats::{self as stats, StatisticValue};
/// stats::declare!(static CODE: stats::Gauge = ("jit/code", "Bytes in the code cache"));
///
/// # if !cfg!(feature = "stats") { return; }
/// stats::set_mask("jit");
/// CODE.add(400);
/// CODE.add_visits(2, 500); // two functions at once
/// CODE.add(-700);
/// assert!(matches!(
///     stats::snapshot().get("jit/code"),
///     Some(StatisticValue::Gauge { visits: 4, current: 200, range: Some((200, 900)), .. })
/// ));
/// ```
#[derive(Debug)]
pub struct Gauge {
    header: Header,
    visits: AtomicU64,
    current: AtomicI64,
    /// Above `maximum` until the first change.
    minimum: AtomicI64,
    maximum: AtomicI64,
}

impl Gauge {
    #[doc(hidden)]
    pub const fn __new(name: &'static str, description: &'static str) -> Self {
        Self {
            header: Header::new(name, description),
            visits: AtomicU64::new(0),
            current: AtomicI64::new(0),
            minimum: AtomicI64::new(i64::MAX),
            maximum: AtomicI64::new(i64::MIN),
        }
    }

    /// Moves the level up or down by `change`, as one visit.
    #[inline]
    pub fn add(&self, change: i64) {
        self.add_visits(1, change);
    }

    /// Moves the level by `change` in all, as that many visits. With no visits, it corrects the
    /// level without diluting the average.
    #[inline]
    pub fn add_visits(&self, visits: u64, change: i64) {
        if self.header.is_on() {
            self.visit(visits, change);
        }
    }

    fn visit(&self, visits: u64, change: i64) {
        self.visits.fetch_add(visits, Relaxed);
        // Each level is seen by exactly the thread that made it, so no extreme is missed.
        let level = self.current.fetch_add(change, Relaxed).wrapping_add(change);
        if level < self.minimum.load(Relaxed) {
            self.minimum.fetch_min(level, Relaxed);
        }
        if level > self.maximum.load(Relaxed) {
            self.maximum.fetch_max(level, Relaxed);
        }
    }
}

impl Declared for Gauge {
    #[inline]
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self) -> Vec<Statistic> {
        let (visits, current) = (self.visits.load(Relaxed), self.current.load(Relaxed));
        let (minimum, maximum) = (self.minimum.load(Relaxed), self.maximum.load(Relaxed));
        // Another thread may be halfway through a visit: the range holds the level regardless.
        let changed = visits != 0 || current != 0 || minimum <= maximum;
        let range = changed.then(|| (minimum.min(current), maximum.max(current)));
        vec![self.header.with(internal::gauge(visits, current, range))]
    }
}
