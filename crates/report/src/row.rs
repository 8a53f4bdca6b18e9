//! One row of the pass tree.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::size::sum;
use crate::{Distribution, Mark, RowKind, record};

/// The figures of one pass under one parent, over all its calls. Sizes are in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// Its `children` are always empty: they live in the field below.
    pub(crate) own: record::Pass,
    pub(crate) allocated: u64,
    pub(crate) segment_bytes: u64,
    pub(crate) children: Vec<Row>,
}

impl Row {
    /// The name given to the scope. It is empty for every kind but [`RowKind::Pass`].
    pub fn name(&self) -> &str {
        &self.own.name
    }

    /// Whether this is a pass, or one of the rows that make the figures add up.
    pub fn kind(&self) -> RowKind {
        self.own.kind
    }

    /// Scopes closed.
    pub fn calls(&self) -> u64 {
        self.own.calls
    }

    /// Bytes handed out during the scopes, freed since or not, nested scopes included.
    pub fn allocated(&self) -> u64 {
        self.allocated
    }

    /// [`allocated`](Self::allocated) without nested scopes.
    pub fn self_allocated(&self) -> u64 {
        self.own.self_allocated
    }

    /// Live bytes at exit less live bytes at entry, summed over calls.
    pub fn retained(&self) -> i64 {
        self.own.retained
    }

    /// Most live bytes at any moment of any call, above the level at its entry.
    pub fn peak(&self) -> u64 {
        self.own.peak
    }

    /// Bytes of segments taken from the provider during the scopes, returned since or not.
    pub fn segment_bytes(&self) -> u64 {
        self.segment_bytes
    }

    /// Wall time, nested scopes included, if the profile measured it.
    pub fn time(&self) -> Option<Duration> {
        self.own.nanos.map(Duration::from_nanos)
    }

    /// What a reader of these figures should know.
    pub fn marks(&self) -> impl Iterator<Item = Mark> + use<> {
        self.own.marks.iter()
    }

    /// Allocated bytes per call, nested scopes included.
    pub fn per_call(&self) -> &Distribution {
        &self.own.per_call
    }

    /// The units behind the largest calls, each with the bytes of its largest, worst first.
    pub fn worst_units(&self) -> Vec<(&str, u64)> {
        let units = self.own.worst_units.iter();
        let mut units: Vec<_> = units.map(|(unit, &bytes)| (unit.as_str(), bytes)).collect();
        units.sort_by_key(|&(_, bytes)| Reverse(bytes));
        units
    }

    /// The rows nested in this one.
    pub fn children(&self) -> &[Row] {
        &self.children
    }

    /// The name as text views show it.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        self.kind().label(self.name())
    }

    pub(crate) fn new(own: record::Pass, children: Vec<Row>) -> Self {
        let mut row = Self { own, children, ..Self::default() };
        row.add_up();
        row
    }

    /// Recorded siblings as rows, in canonical order.
    pub(crate) fn from_records(passes: Vec<record::Pass>) -> Vec<Row> {
        let rows = passes.into_iter().map(|mut pass| {
            let children = Self::from_records(std::mem::take(&mut pass.children));
            Cow::Owned(Self::new(pass, children))
        });
        Self::join(rows)
    }

    /// Merges siblings of the same kind and name, and puts them in canonical order.
    pub(crate) fn join<'a>(rows: impl Iterator<Item = Cow<'a, Row>>) -> Vec<Row> {
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|a, b| a.key().cmp(&b.key()));
        let mut joined: Vec<Row> = Vec::new();
        for row in rows {
            match joined.last_mut() {
                Some(last) if last.key() == row.key() => last.merge(&row),
                _ => joined.push(row.into_owned()),
            }
        }
        joined.sort_by_key(Row::rank);
        joined
    }

    /// What tells a row from its siblings.
    pub(crate) fn key(&self) -> (RowKind, &str) {
        (self.kind(), self.name())
    }

    /// Where a row goes among its siblings. Ties go by name.
    pub(crate) fn rank(&self) -> (RowKind, u32) {
        (self.kind(), self.own.order)
    }

    fn merge(&mut self, other: &Row) {
        self.own.absorb(&other.own);
        merge_rows(&mut self.children, &other.children);
        self.add_up();
    }

    fn add_up(&mut self) {
        let nested = |figure: fn(&Row) -> u64| sum(self.children.iter().map(figure));
        self.allocated = self.own.self_allocated.saturating_add(nested(Row::allocated));
        self.segment_bytes = self.own.self_segment_bytes.saturating_add(nested(Row::segment_bytes));
    }
}

pub(crate) fn merge_rows(rows: &mut Vec<Row>, others: &[Row]) {
    let mine = std::mem::take(rows).into_iter().map(Cow::Owned);
    *rows = Row::join(mine.chain(others.iter().map(Cow::Borrowed)));
}

pub(crate) fn merge_maxima<K: Ord + Clone>(into: &mut BTreeMap<K, u64>, from: &BTreeMap<K, u64>) {
    for (key, &value) in from {
        let most = into.entry(key.clone()).or_default();
        *most = value.max(*most);
    }
}

impl record::Pass {
    pub(crate) fn remainder() -> Self {
        Self { kind: RowKind::Remainder, ..Self::default() }
    }

    /// Adds the calls of `other`. Each step is commutative and associative, even on overflow.
    fn absorb(&mut self, other: &Self) {
        self.order = self.order.min(other.order);
        self.per_call.merge(&other.per_call);
        merge_maxima(&mut self.worst_units, &other.worst_units);
        self.absorb_self(other);
        self.absorb_levels(other);
    }

    /// Adds the figures that leave nested scopes out.
    pub(crate) fn absorb_self(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.self_allocated = self.self_allocated.saturating_add(other.self_allocated);
        self.self_segment_bytes = self.self_segment_bytes.saturating_add(other.self_segment_bytes);
        self.marks = self.marks.union(other.marks);
        for (key, tally) in &other.types {
            self.types.entry(key.clone()).or_default().absorb(tally);
        }
    }

    /// Adds the figures that were read at entry and exit, and so cover nested scopes.
    pub(crate) fn absorb_levels(&mut self, other: &Self) {
        self.retained = self.retained.wrapping_add(other.retained);
        self.peak = self.peak.max(other.peak);
        self.nanos = self.nanos.into_iter().chain(other.nanos).reduce(u64::saturating_add);
    }
}

impl record::Tally {
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.allocated = self.allocated.saturating_add(other.allocated);
        self.released = self.released.saturating_add(other.released);
    }
}
