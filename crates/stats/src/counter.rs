//! Hit counters, single or indexed by an enum.
#![forbid(unsafe_code)]

use std::borrow::Borrow;
use std::fmt::{self, Debug};
use std::iter;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use regionscope_report::internal;

use crate::header::Header;
use crate::registry::Declared;
use crate::{Statistic, StatisticValue};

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
#[derive(Debug)]
pub struct Counter {
    header: Header,
    hits: AtomicU64,
}

impl Counter {
    #[doc(hidden)]
    pub const fn __new(name: &'static str, description: &'static str) -> Self {
        Self { header: Header::new(name, description), hits: AtomicU64::new(0) }
    }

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
    #[inline]
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self) -> Vec<Statistic> {
        vec![self.header.with(internal::counter(self.hits.load(Relaxed)))]
    }
}

/// An enum that indexes an [`EnumCounter`]. Implement it with [`key!`](crate::key) only.
pub trait Key {
    #[doc(hidden)]
    type Counts: AsRef<[AtomicU64]> + Debug + Sync;
    #[doc(hidden)]
    const ZEROS: Self::Counts;
    #[doc(hidden)]
    const NAMES: &'static [&'static str];
    #[doc(hidden)]
    fn __index(&self) -> usize;
}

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
pub struct EnumCounter<K: Key> {
    header: Header,
    hits: K::Counts,
}

impl<K: Key> EnumCounter<K> {
    #[doc(hidden)]
    pub const fn __new(name: &'static str, description: &'static str) -> Self {
        Self { header: Header::new(name, description), hits: K::ZEROS }
    }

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

impl<K: Key> Debug for EnumCounter<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { header, hits } = self;
        f.debug_struct("EnumCounter").field("header", header).field("hits", hits).finish()
    }
}

impl<K: Key> Declared for EnumCounter<K> {
    #[inline]
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self) -> Vec<Statistic> {
        let variants = iter::zip(K::NAMES, self.hits.as_ref()).map(|(variant, hits)| {
            let name = format!("{}/{variant}", self.header.name);
            internal::statistic(&name, "", internal::counter(hits.load(Relaxed)))
        });
        iter::once(self.header.with(StatisticValue::Sum)).chain(variants).collect()
    }

    fn members(&self) -> &'static [&'static str] {
        K::NAMES
    }
}
