//! The rows of the pass tree.

use std::time::Duration;
use std::{mem, slice, vec};

use super::{
    Cached, Distribution, Escaped, Figures, Fit, Frame, Held, Key, LookThrough, MAX_FRAMES, Map,
    Mark, Memory, MemoryFigures, MemoryUsage, Moments, Order, RowKind, Site, Sites, UnusualUnit,
    add, list, sum,
};
use crate::HAS_FIGURES;

/// The most levels of [`RowKind::Pass`] rows in a report. One overflow row may lie under them.
pub const MAX_DEPTH: usize = 100;

/// The figures of one pass under one parent, over all its calls. Sizes are in bytes.
///
/// Its own methods give heap and regions together. [`heap`](Self::heap) and
/// [`regions`](Self::regions) give one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub(crate) name: String,
    pub(crate) kind: RowKind,
    pub(crate) order: u32,
    #[doc(hidden)]
    pub figures: Figures,
    pub(crate) sums: RowSums,
    pub(crate) children: Vec<Row>,
    pub(crate) lines: Cached<Vec<Site>>,
    pub(crate) is_steep: Cached<bool>,
}

/// A row as the recorder makes it. Only a pass has a name. `order` is the row's position among its
/// siblings when first seen, and a merge takes the lower.
pub fn row(kind: RowKind, name: String, order: u32, figures: Figures, children: Vec<Row>) -> Row {
    let mut row = Row { name, kind, order, figures, children, ..Row::default() };
    row.add_up();
    row
}

/// A row's self figures plus those of the rows nested in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RowSums {
    pub(crate) regions: MemoryFigures,
    pub(crate) heap: MemoryFigures,
    segment_bytes: u64,
    adopted: u64,
    pub(crate) held: Option<Held>,
}

impl RowSums {
    pub(crate) fn merge(&mut self, other: Self) {
        self.regions.merge_self(&other.regions);
        self.heap.merge_self(&other.heap);
        add(&mut self.segment_bytes, other.segment_bytes);
        add(&mut self.adopted, other.adopted);
        other.held.inspect(|held| self.held.get_or_insert_default().merge(held));
    }
}

impl Row {
    /// The name given to the scope. It is empty for every kind but [`RowKind::Pass`].
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this is a pass, or one of the rows that make the figures add up.
    pub fn kind(&self) -> RowKind {
        self.kind
    }

    /// Scopes closed.
    pub fn calls(&self) -> u64 {
        self.figures.calls
    }

    /// Bytes asked for during the scopes, freed since or not, nested scopes included.
    pub fn allocated(&self) -> u64 {
        self.sums.regions.self_allocated.saturating_add(self.sums.heap.self_allocated)
    }

    /// [`allocated`](Self::allocated) without nested scopes.
    pub fn self_allocated(&self) -> u64 {
        let heap = self.figures.heap.unwrap_or_default();
        self.figures.regions.self_allocated.saturating_add(heap.self_allocated)
    }

    /// Live bytes at exit minus live bytes at entry, summed over calls.
    pub fn retained(&self) -> i64 {
        self.regions().retained().wrapping_add(self.heap().map_or(0, |heap| heap.retained()))
    }

    /// Most live bytes at any moment of any call, above the level at its entry.
    ///
    /// Formats 1 and 2 have only a peak for each kind. A row of theirs that used both kinds gives
    /// the sum of the two peaks, and has [`Mark::PeakBound`].
    pub fn peak(&self) -> u64 {
        self.figures.peak
    }

    /// Requests for memory, nested scopes included. It is `None` if the row has bytes in regions and
    /// the profile did not have the option `types`, which counts their requests.
    pub fn requests(&self) -> Option<u64> {
        let mut both = self.sums.regions;
        both.merge_self(&self.sums.heap);
        both.self_requests
    }

    /// How far this pass, nested ones included, raised the process's
    /// [resident peak](crate::Report::resident_peak), whoever's memory it was. It is `None` if that
    /// was not read. In a merged report it is the sum over the runs.
    pub fn resident_rise(&self) -> Option<u64> {
        self.figures.resident_rise
    }

    /// The same apart from mapped files, which the summary and the page show on their own.
    #[doc(hidden)]
    pub fn rise_without_files(&self) -> Option<u64> {
        Some(self.resident_rise()?.saturating_sub(self.figures.mapped_rise.unwrap_or(0)))
    }

    /// A figure that covers nested rows, without them.
    #[doc(hidden)]
    pub fn own_part(&self, figure: fn(&Self) -> Option<u64>) -> Option<u64> {
        Some(self.children.iter().filter_map(figure).fold(figure(self)?, u64::saturating_sub))
    }

    /// Bytes that this row or one nested in it asked for, and that were live at the run's
    /// [peak](crate::Report::peak), whichever thread freed them later.
    ///
    /// It is an estimate from samples, scaled so that all rows add up to the peak. In a merged
    /// report it is the sum over the runs, each at its own peak. Formats 1 and 2 do not have it.
    pub fn held_at_peak(&self) -> Option<u64> {
        self.sums.held.map(|held| held.at_peak)
    }

    /// The same as [`held_at_peak`](Self::held_at_peak) when the report was taken: leaks and caches.
    pub fn held_at_end(&self) -> Option<u64> {
        self.sums.held.map(|held| held.at_end)
    }

    /// The part of [`allocated`](Self::allocated) that is what other threads did meanwhile, with no
    /// context to say whom they worked for.
    pub fn adopted(&self) -> u64 {
        self.sums.adopted
    }

    /// Bytes of segments taken from the provider during the scopes, returned since or not. A small
    /// region that is reset in a loop adds to it each time.
    pub fn segment_bytes(&self) -> u64 {
        self.sums.segment_bytes
    }

    /// Most segment bytes held at any moment of any call, above the level at its entry. Formats 1
    /// and 2 do not have it.
    pub fn segment_peak(&self) -> Option<u64> {
        self.figures.segment_peak
    }

    /// Wall time, nested scopes included, if the profile measured it.
    pub fn time(&self) -> Option<Duration> {
        self.figures.nanos.map(Duration::from_nanos)
    }

    /// What a reader of these figures should know.
    pub fn marks(&self) -> impl Iterator<Item = Mark> + use<> {
        let own = &self.figures;
        let derived = [
            (!own.unknown_marks.is_empty(), Mark::Unknown),
            (own.open_scopes.iter().any(|&(_, count)| count > 0), Mark::Open),
            (self.is_steep(), Mark::Superlinear),
        ];
        own.marks.union(derived.into_iter().filter(|it| it.0).map(|it| it.1).collect()).iter()
    }

    /// Allocated bytes per call, nested scopes included. It is empty if a row of format 2 used both
    /// kinds of memory. The view `units` then shows them for each kind.
    pub fn per_call(&self) -> &Distribution {
        &self.figures.per_call
    }

    /// The units behind the largest calls, each with the bytes of its largest, worst first.
    pub fn worst_units(&self) -> Vec<(&str, u64)> {
        worst_first(&self.figures.worst_units)
    }

    /// The figures of regions alone, foreign arenas included.
    pub fn regions(&self) -> MemoryUsage<'_> {
        MemoryUsage { own: &self.figures.regions, sums: &self.sums.regions }
    }

    /// The figures of the heap alone, if the program had `Heap` as its global allocator.
    pub fn heap(&self) -> Option<MemoryUsage<'_>> {
        self.figures.heap.as_ref().map(|own| MemoryUsage { own, sums: &self.sums.heap })
    }

    /// The source lines that asked for this row's self bytes, most bytes first. It is empty unless
    /// the profile had the option `sites`.
    pub fn sites(&self) -> &[Site] {
        self.lines.get(|| LookThrough::default().lines(&[&self.figures.sites], MAX_FRAMES))
    }

    /// The lines of one unit's few largest stacks, and the remainder. Only the [worst units](Self::worst_units)
    /// and those that stand out in growth have any.
    pub fn unit_sites(&self, unit: &str) -> Vec<Site> {
        LookThrough::default().lines(self.figures.unit_sites.get(unit).as_slice(), MAX_FRAMES)
    }

    /// The line that allocated most of a unit's `bytes`, and its part of them. Only a few stacks of a unit are
    /// kept, so that is unknown if the others together could make another line larger, as in a deep recursion.
    #[doc(hidden)]
    pub fn line_of_unit(
        &self,
        unit: &str,
        bytes: u64,
        look_through: &LookThrough,
    ) -> Option<(Frame, u64)> {
        let stacks = self.figures.unit_sites.get(unit)?;
        let lines = look_through.lines(&[stacks], 0);
        let known = list(lines.iter().filter_map(|line| Some((line.frame()?, line.bytes()))));
        let (&(frame, most), next) = (known.first()?, known.get(1).map_or(0, |line| line.1));
        // Older formats have no remainder.
        let all = bytes.max(stacks.total().allocated.bytes);
        let not_kept = all.saturating_sub(sum(known.iter().map(|line| line.1)));
        (most.saturating_sub(next) >= not_kept).then(|| (frame.clone(), most))
    }

    /// The exponent k, where a unit of size n takes about n^k bytes.
    ///
    /// It is fitted to the largest five power-of-two classes of size. With fewer than three, with
    /// sizes less than three times apart, or if k is uncertain by more than 0.5, it is `None`.
    pub fn growth(&self) -> Option<f64> {
        self.figures.growth.exponent()
    }

    /// The units on which this pass took at least ten times what their size predicts, with the
    /// largest [excess](UnusualUnit::excess) first. Units need sizes, and eight others to go by.
    ///
    /// A unit is left out if the scatter among the pass's other units could explain it, or if it
    /// only paid for enlarging a table or a buffer that outlives it.
    pub fn unusual_units(&self) -> Vec<UnusualUnit<'_>> {
        self.figures.growth.unusual()
    }

    /// The unusual units, without those whose excess lies mostly in one nested pass.
    #[doc(hidden)]
    pub fn own_unusual_units(&self) -> Vec<UnusualUnit<'_>> {
        let mut units = self.unusual_units();
        let nested = if units.is_empty() { &[] } else { self.children() };
        for inner in nested.iter().flat_map(Row::unusual_units) {
            units.retain(|it| it.name() != inner.name() || it.excess() / 2 > inner.excess());
        }
        units
    }

    /// The rows nested in this one.
    pub fn children(&self) -> &[Row] {
        &self.children
    }

    /// Whether its fit is steep, and the steep passes nested in it do not explain that.
    #[doc(hidden)]
    pub fn is_steep(&self) -> bool {
        fn steep(row: &Row) -> Option<Fit<'_>> {
            row.figures.growth.fit().filter(|fit| fit.is_steep)
        }
        // At ten times the size, the bytes that are not steep no longer hide the others.
        fn nested(row: &Row) -> u64 {
            let tenfold = |row| steep(row).map_or_else(|| nested(row), |fit| fit.tenfold());
            sum(row.children.iter().map(tenfold))
        }
        *self.is_steep.get(|| steep(self).is_some_and(|fit| nested(self) <= fit.tenfold() / 2))
    }

    /// Adds the self figures to a row that stands for several, with every mark that this one shows.
    pub(crate) fn add_self_to(&self, figures: &mut Figures) {
        figures.merge_self(&self.figures);
        self.marks().for_each(|mark| figures.marks.insert(mark));
    }

    /// Clears the held bytes of the other moments, at every depth. The row must then be added up.
    #[inline]
    pub(crate) fn keep_held(&mut self, kept: Moments) {
        if let Some(Held { at_peak, at_end }) = &mut self.figures.self_held {
            kept.apply(at_peak, at_end);
        }
        self.figures.sites.keep_held(kept);
        self.children.iter_mut().for_each(|child| child.keep_held(kept));
    }

    /// A row with no name and no children.
    pub(crate) fn new(kind: RowKind, figures: Figures) -> Self {
        row(kind, String::new(), 0, figures, Vec::new())
    }

    /// This row and those nested in it.
    pub(crate) fn all_rows(&self) -> impl Iterator<Item = &Row> {
        walk(slice::from_ref(self)).map(|(_, row)| row)
    }

    pub(crate) fn key(&self) -> Key<'_> {
        (self.kind, &self.name)
    }

    /// Works out what follows from the figures, once the children have done so.
    pub(crate) fn add_up(&mut self) {
        if self.children.iter().any(|child| child.figures.heap.is_some()) {
            self.figures.heap.get_or_insert_default();
        }
        let own = &self.figures;
        self.sums = RowSums {
            regions: own.regions,
            heap: own.heap.unwrap_or_default(),
            segment_bytes: own.self_segment_bytes,
            adopted: own.self_adopted,
            held: own.self_held,
        };
        self.children.iter().for_each(|child| self.sums.merge(child.sums));
        (self.lines, self.is_steep) = Default::default();
    }
}

/// A row's bytes per call and worst units: those of both kinds of memory together, and then any that
/// an older report has for one kind.
pub fn spreads(row: &Row) -> Vec<(Option<Memory>, &Distribution, Units<'_>)> {
    let mut all = vec![(None, row.per_call(), row.worst_units())];
    for (kind, of) in row.figures.by_kind.iter() {
        all.push((Some(*kind), &of.per_call, worst_first(&of.worst_units)));
    }
    all
}

type Units<'a> = Vec<(&'a str, u64)>;

fn worst_first(units: &Map<String, u64>) -> Units<'_> {
    let mut units = list(units.iter().map(|(unit, bytes)| (unit.as_str(), *bytes)));
    units.largest_first(|&(_, bytes)| bytes);
    units
}

/// The rows' own unusual units with an excess of at least `least`, largest first. Each has its row's index.
pub(crate) fn unusual_units<'a>(rows: &[&'a Row], least: u64) -> Vec<(usize, UnusualUnit<'a>)> {
    let mut units = Vec::new();
    for (at, row) in rows.iter().enumerate() {
        let own = row.own_unusual_units();
        own.iter().filter(|unit| unit.excess() >= least).for_each(|&unit| units.push((at, unit)));
    }
    units.largest_first(|(_, unit)| unit.excess());
    units
}

/// A row's name as text views show it.
pub fn label(row: &Row) -> String {
    row.kind.label(&row.name)
}

/// A row's marks as tables show them.
pub fn letters(row: &Row) -> String {
    row.marks().map(Mark::letter).collect()
}

/// The letter and the explanation of each of a row's marks.
pub fn legend(row: &Row) -> impl Iterator<Item = (char, String)> {
    row.marks().map(|mark| {
        let words = if mark == Mark::Unknown { &row.figures.unknown_marks[..] } else { &[] };
        let words = list(words.iter().map(|word| format!(", as {}", Escaped(word))));
        (mark.letter(), mark.to_string() + &words.concat())
    })
}

/// At every depth, merges siblings of the same kind and name, adds them up and puts them in order.
#[inline(never)]
pub(crate) fn tidy(mut rows: Vec<Row>) -> Vec<Row> {
    let true = HAS_FIGURES else { return rows };
    rows.order_by(|a, b| a.key().cmp(&b.key()));
    rows.dedup_by(|next, kept| {
        let same = next.key() == kept.key();
        if same {
            kept.order = kept.order.min(next.order);
            kept.figures.merge(&next.figures);
            kept.children.append(&mut next.children);
        }
        same
    });
    for row in &mut rows {
        row.children = tidy(mem::take(&mut row.children));
        row.add_up();
    }
    rows.order_by(|a, b| (a.kind, a.order).cmp(&(b.kind, b.order)));
    rows
}

/// The figures of sibling rows and everything in them, as one.
pub(crate) fn fold(rows: &[&Row]) -> Figures {
    let mut figures = Figures::default();
    for row in rows {
        figures.merge_levels(&row.figures);
        row.all_rows().for_each(|each| each.add_self_to(&mut figures));
    }
    figures
}

pub(crate) fn walk(rows: &[Row]) -> vec::IntoIter<(usize, &Row)> {
    fn add<'a>(all: &mut Vec<(usize, &'a Row)>, rows: &'a [Row], depth: usize) {
        for row in rows {
            all.push((depth, row));
            add(all, &row.children, depth + 1);
        }
    }
    let mut all = Vec::new();
    add(&mut all, rows, 0);
    all.into_iter()
}

/// A row with its path from the top down.
pub type Trail<'a> = (Vec<Key<'a>>, &'a Row);

/// Turns the depths of a walk into paths.
pub fn trails<'a>(walk: impl Iterator<Item = (usize, &'a Row)>) -> impl Iterator<Item = Trail<'a>> {
    let mut path = Vec::new();
    walk.map(move |(depth, row)| {
        path.truncate(depth);
        path.push(row.key());
        (path.clone(), row)
    })
}

/// The stacks of those rows that have any for their self bytes.
pub(crate) fn stacks_of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<&'a Sites> {
    list(rows.into_iter().map(|row| &row.figures.sites).filter(|sites| !sites.is_empty()))
}
