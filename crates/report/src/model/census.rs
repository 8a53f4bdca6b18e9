//! Bytes by type.

use super::{
    Escaped, Map, Order, RegionKey, Report, Row, TypeKey, TypeTally, list, run, sum,
    without_modules,
};

/// The blocks of one type: in a whole report, in one pass, or in the regions of one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeUsage<'a> {
    pub(crate) key: &'a TypeKey,
    pub(crate) tally: TypeTally,
    pub(crate) most_live: Option<u64>,
}

impl<'a> TypeUsage<'a> {
    /// The type.
    pub fn key(&self) -> &'a TypeKey {
        self.key
    }

    /// Blocks handed out.
    pub fn count(&self) -> u64 {
        self.tally.count
    }

    /// Bytes handed out.
    pub fn allocated(&self) -> u64 {
        self.tally.allocated
    }

    /// Bytes given back.
    pub fn released(&self) -> u64 {
        self.tally.released
    }

    /// Most bytes live at once. Only [`Report::types`] knows it.
    pub fn most_live(&self) -> Option<u64> {
        self.most_live
    }
}

impl Report {
    /// Every type, largest first. Their bytes add up to the region bytes allocated.
    ///
    /// Bytes that no census saw are under [`TypeKey::Other`].
    pub fn types(&self) -> Vec<TypeUsage<'_>> {
        let mut types = by_type(&self.tallies());
        types.iter_mut().for_each(|it| it.most_live = run(self).most_live.get(it.key).copied());
        types
    }

    /// The types in the regions of each name, largest first.
    pub fn types_by_region(&self) -> Vec<(&RegionKey, Vec<TypeUsage<'_>>)> {
        let mut all = self.tallies();
        all.order_by(|a, b| a.0.cmp(b.0));
        list(all.chunk_by(|a, b| a.0 == b.0).map(|entries| (entries[0].0, by_type(entries))))
    }

    fn tallies(&self) -> Vec<TallyEntry<'_>> {
        list(self.all_rows().flat_map(tallies))
    }
}

/// Whether any bytes were counted by type.
pub fn has_census(report: &Report) -> bool {
    report.walk().any(|(_, row)| !row.figures.types.is_empty())
}

/// A tally with the region and type that it counts.
type TallyEntry<'a> = (&'a RegionKey, &'a TypeKey, TypeTally);

impl Row {
    /// The types of this row's self bytes in regions, largest first.
    ///
    /// Bytes that no census saw are under [`TypeKey::Other`].
    pub fn types(&self) -> Vec<TypeUsage<'_>> {
        by_type(&tallies(self))
    }
}

/// A row's recorded tallies, and one for whatever self bytes they miss.
pub fn tallies(row: &Row) -> Vec<TallyEntry<'_>> {
    let types = &row.figures.types;
    let seen = sum(types.iter().map(|(_, of)| of.allocated));
    let allocated = row.regions().self_allocated().saturating_sub(seen);
    let missed = TypeTally { allocated, ..TypeTally::default() };
    let recorded = types.iter().map(|((region, key), tally)| (region, key, *tally));
    list(recorded.chain((allocated > 0).then_some((&RegionKey::Other, &TypeKey::Other, missed))))
}

fn by_type<'a>(entries: &[TallyEntry<'a>]) -> Vec<TypeUsage<'a>> {
    let mut tallies = Map::<_, TypeTally>::default();
    for (_, key, tally) in entries {
        tallies.entry(*key).merge(tally);
    }
    let usage = |&(key, tally)| TypeUsage { key, tally, most_live: None };
    let mut types = list(tallies.iter().map(usage));
    let rank = |it: &TypeUsage<'_>| (matches!(it.key, TypeKey::Named(_)), it.allocated());
    types.order_by(|a, b| rank(b).cmp(&rank(a)));
    types
}

/// What views call a report's types: `Vec<Node>` for `alloc::vec::Vec<ir::Node<'_>>`. Types that
/// would then read alike keep their full names.
pub fn type_labels(report: &Report) -> impl Fn(&TypeKey) -> String {
    let mut uses = Map::<String, u64>::default();
    for usage in &report.types() {
        let TypeKey::Named(full) = usage.key else { continue };
        *uses.entry(without_modules(full)) += 1;
    }
    move |key| match key {
        TypeKey::Named(full) if uses.get(&without_modules(full)) == Some(&1) => {
            Escaped(&without_modules(full)).to_string()
        }
        _ => key.to_string(),
    }
}
