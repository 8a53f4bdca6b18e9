//! The kinds of statistic, but for timers.

use std::borrow::Borrow;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::{iter, panic};

use regionscope_report::internal::{Map, Recorder};
use regionscope_tally::lock::Lock;
use regionscope_tally::uncounted;

use crate::registry::{Declared, kind};
use crate::{Statistic, StatisticValue};

kind! {
    /// Counts how often something happens. A hit is one relaxed atomic add.
    ///
    /// ```
    /// # use regionscope_stats::{self as stats, StatisticValue};
    /// stats::declare!(static FOLDS: stats::Counter = ("opt/folds", "Constants folded"));
    ///
    /// # if !cfg!(feature = "stats") { return; }
    /// stats::set_mask("opt");
    /// FOLDS.hit();
    /// FOLDS.add(4);
    /// let snapshot = stats::snapshot();
    /// assert!(matches!(snapshot.get("opt/folds"), Some(StatisticValue::Counter { hits: 5, .. })));
    /// ```
    pub struct Counter { hits: AtomicU64 = AtomicU64::new(0) }
}

impl Counter {
    /// Counts one hit.
    #[inline]
    pub fn hit(&self) {
        self.add(1);
    }

    /// Counts several hits at once.
    #[inline]
    pub fn add(&self, hits: u64) {
        if self.header.is_on() {
            self.hits.fetch_add(hits, Relaxed);
        }
    }
}

impl Declared for Counter {
    fn value(&self) -> StatisticValue {
        StatisticValue::Counter { hits: self.hits.load(Relaxed) }
    }
}

/// An enum that indexes an [`EnumCounter`]. Implement it with [`key!`](crate::key) only.
pub trait Key {
    #[doc(hidden)]
    type Counts: AsRef<[AtomicU64]> + Sync;
    #[doc(hidden)]
    const ZEROS: Self::Counts;
    #[doc(hidden)]
    const NAMES: &'static [&'static str];
    #[doc(hidden)]
    fn __index(&self) -> usize;
}

kind! {
    /// A [`Counter`] for each variant of an enum. In a snapshot it is a [`Sum`](crate::Sum) whose
    /// members are named after the variants.
    ///
    /// ```
    /// # use regionscope_stats::{self as stats, StatisticValue};
    /// enum Class { Load, Store, Call }
    /// stats::key!(Class { Load, Store, Call });
    /// stats::declare!(static OPS: stats::EnumCounter<Class> = ("ops", "Instructions by class"));
    ///
    /// # if !cfg!(feature = "stats") { return; }
    /// stats::set_mask("ops");
    /// OPS.hit(Class::Load);
    /// OPS.add(Class::Call, 3);
    /// let snapshot = stats::snapshot();
    /// assert!(matches!(snapshot.get("ops/Call"), Some(StatisticValue::Counter { hits: 3, .. })));
    /// ```
    pub struct EnumCounter<K: Key> { hits: K::Counts = K::ZEROS }
}

impl<K: Key> EnumCounter<K> {
    /// Counts one hit for the variant of `key`, which may be a value or a reference.
    #[inline]
    pub fn hit(&self, key: impl Borrow<K>) {
        self.add(key, 1);
    }

    /// Counts several hits at once.
    #[inline]
    pub fn add(&self, key: impl Borrow<K>, hits: u64) {
        if self.header.is_on() {
            self.hits.as_ref()[key.borrow().__index()].fetch_add(hits, Relaxed);
        }
    }
}

impl<K: Key> Declared for EnumCounter<K> {
    fn read(&self) -> Vec<Statistic> {
        let variants = iter::zip(K::NAMES, self.hits.as_ref()).map(|(variant, hits)| {
            let name = format!("{}/{variant}", self.header.name);
            let value = StatisticValue::Counter { hits: hits.load(Relaxed) };
            Statistic { name, description: String::new(), value }
        });
        iter::once(self.header.with(self.value())).chain(variants).collect()
    }

    fn members(&self) -> &'static [&'static str] {
        K::NAMES
    }
}

kind! {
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
    pub struct Gauge {
        visits: AtomicU64 = AtomicU64::new(0),
        current: AtomicI64 = AtomicI64::new(0),
        // Above `maximum` until the first change.
        minimum: AtomicI64 = AtomicI64::new(i64::MAX),
        maximum: AtomicI64 = AtomicI64::new(i64::MIN),
    }
}

impl Gauge {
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
    fn value(&self) -> StatisticValue {
        let (visits, current) = (self.visits.load(Relaxed), self.current.load(Relaxed));
        let (minimum, maximum) = (self.minimum.load(Relaxed), self.maximum.load(Relaxed));
        // Another thread may be halfway through a visit: the range holds the level regardless.
        let changed = visits != 0 || current != 0 || minimum <= maximum;
        let range = changed.then(|| (minimum.min(current), maximum.max(current)));
        StatisticValue::Gauge { visits, current, range }
    }
}

kind! {
    /// The spread of a quantity, such as the size of basic blocks.
    ///
    /// Count, sum, minimum and maximum are exact, and percentiles are within 1%. Recording takes a lock
    /// of this statistic's own, and may allocate.
    ///
    /// ```
    /// # use regionscope_stats::{self as stats, StatisticValue};
    /// stats::declare!(static BLOCKS: stats::Distribution = ("cfg/block", "Instructions in a block"));
    ///
    /// # if !cfg!(feature = "stats") { return; }
    /// stats::set_mask("cfg");
    /// for size in [1, 2, 2, 3, 40] {
    ///     BLOCKS.record(size);
    /// }
    /// let snapshot = stats::snapshot();
    /// let Some(StatisticValue::Distribution(sizes)) = snapshot.get("cfg/block") else { panic!() };
    /// assert_eq!((sizes.count(), sizes.sum(), sizes.percentile(50.0)), (5, 48, 2));
    /// ```
    pub struct Distribution { recorder: Lock<Recorder> = Lock::new(Recorder::new()) }
}

impl Distribution {
    /// Adds one value.
    #[inline]
    pub fn record(&self, value: u64) {
        if self.header.is_on() {
            self.insert(value);
        }
    }

    fn insert(&self, value: u64) {
        uncounted(|| self.recorder.lock_registered().record(value));
    }
}

impl Declared for Distribution {
    fn prepare(&'static self) {
        self.recorder.register();
    }

    fn value(&self) -> StatisticValue {
        StatisticValue::Distribution(self.recorder.lock_registered().snapshot())
    }
}

kind! {
    /// A section of the output that a callback writes, for what fits no other kind.
    ///
    /// The callback is the third part of the declaration. It runs for each [`snapshot`](crate::snapshot)
    /// while the mask picks it, with no lock held, and must not take a snapshot itself. If it panics,
    /// its section says so and the other statistics are kept.
    ///
    /// ```
    /// # use regionscope_stats as stats;
    /// stats::declare!(static SYMBOLS: stats::Section = ("symbols", "The symbol table", describe));
    ///
    /// fn describe() -> String {
    ///     format!("{} of {} buckets in use", 48, 64)
    /// }
    ///
    /// # if !cfg!(feature = "stats") { return; }
    /// stats::set_mask("symbols");
    /// assert!(stats::snapshot().to_string().contains("48 of 64 buckets in use"));
    /// ```
    pub struct Section(callback: fn() -> String) {}
}

impl Declared for Section {
    fn value(&self) -> StatisticValue {
        let text = panic::catch_unwind(self.callback);
        let text = text.unwrap_or_else(|_| "(the callback panicked)".to_owned());
        StatisticValue::Section { texts: Map::from_iter([(text, 1)]) }
    }
}

kind! {
    /// Makes a group show the total of everything under its name, and each member's share.
    ///
    /// Each kind is added up apart: counters by hits, gauges by current level, distributions by sum,
    /// and timers by self time, so that nested timers are not counted twice. A mask that picks only
    /// some members does not pick the sum, which would be short.
    ///
    /// ```
    /// # use regionscope_stats as stats;
    /// stats::declare! {
    ///     static CALLS: stats::Sum = ("calls", "Call sites");
    ///     static INLINED: stats::Counter = ("calls/inlined", "Replaced by the callee");
    ///     static KEPT: stats::Counter = ("calls/kept", "Left as calls");
    /// }
    ///
    /// # if !cfg!(feature = "stats") { return; }
    /// stats::set_mask("calls");
    /// INLINED.add(3);
    /// KEPT.hit();
    /// assert!(stats::snapshot().to_string().contains("75.0%"));
    /// ```
    pub struct Sum {}
}

impl Declared for Sum {}
