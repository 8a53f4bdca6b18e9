//! Plain books of one profile, which are updated at every operation, and the check of a report against them.

use std::collections::BTreeMap;

use regionscope_report::{Report, Row, internal};

use super::Case;
use crate::row;

type Path = Vec<&'static str>;

/// What a change counts towards. A block is of one of the first two, and counts towards both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Heap,
    Regions,
    Both,
    Segments,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Sums {
    allocated: u64,
    self_allocated: u64,
    retained: i64,
    peak: u64,
    requests: u64,
}

#[derive(Default)]
struct Expected {
    calls: u64,
    sums: BTreeMap<Kind, Sums>,
    largest_call: u64,
}

pub(super) struct Open {
    pub(super) path: Path,
    live: BTreeMap<Kind, i64>,
    allocated: u64,
}

/// What one profile should say.
#[derive(Default)]
pub(super) struct Books {
    rows: BTreeMap<Path, Expected>,
    pub(super) open: Vec<Open>,
    /// The row, the line and the size of each block that it holds, by a number of the test's own.
    pub(super) live: BTreeMap<u64, (Path, u32, u64)>,
    at_peak: BTreeMap<u64, (Path, u32, u64)>,
    pub(super) peak: i64,
}

impl Books {
    pub(super) fn enter(&mut self, name: &'static str) {
        let mut path = self.open.last().map_or_else(Vec::new, |scope| scope.path.clone());
        path.push(name);
        self.rows.entry(path.clone()).or_default().calls += 1;
        self.open.push(Open { path, live: BTreeMap::new(), allocated: 0 });
    }

    pub(super) fn exit(&mut self) {
        let Open { path, allocated, .. } = self.open.pop().unwrap();
        let largest = &mut self.rows.get_mut(&path).unwrap().largest_call;
        *largest = allocated.max(*largest);
    }

    pub(super) fn change(&mut self, kind: Kind, bytes: i64, requests: u64) {
        let (depth, allocated) = (self.open.len(), bytes.max(0) as u64);
        for scope in &mut self.open {
            let sums = self.rows.get_mut(&scope.path).unwrap().sums.entry(kind).or_default();
            let live = scope.live.entry(kind).or_default();
            *live += bytes;
            sums.allocated += allocated;
            sums.self_allocated += if scope.path.len() == depth { allocated } else { 0 };
            sums.retained += bytes;
            sums.peak = sums.peak.max((*live).max(0) as u64);
            sums.requests += requests;
            scope.allocated += if kind == Kind::Both { allocated } else { 0 };
        }
    }

    /// Takes the profile's new `level`.
    pub(super) fn note_level(&mut self, level: i64) {
        if level > self.peak {
            (self.peak, self.at_peak) = (level, self.live.clone());
        }
    }

    pub(super) fn check(&self, report: &Report, case: &Case, most_of_process: i64) {
        let bound = internal::run(report).peak_bound;
        for (path, expected) in &self.rows {
            let (row, at) = (row(report, path), format!("{case:?}, {path:?}"));
            let of = |kind| expected.sums.get(&kind).copied().unwrap_or_default();
            macro_rules! sums {
                ($of:expr, $kind:expr) => {
                    let (found, expected) = ($of, of($kind));
                    let is_exact = $kind == Kind::Heap || case.options == "types";
                    let sums = (found.allocated(), found.self_allocated(), found.retained());
                    assert_eq!(
                        sums,
                        (expected.allocated, expected.self_allocated, expected.retained),
                        "{at}"
                    );
                    assert!(
                        found.peak().abs_diff(expected.peak.min(report.total().peak()))
                            <= if is_exact { 0 } else { bound },
                        "{at}: {} for {}, within {bound}",
                        found.peak(),
                        expected.peak
                    );
                    assert!(!is_exact || found.requests() == Some(expected.requests), "{at}");
                };
            }
            sums!(row.heap().unwrap(), Kind::Heap);
            sums!(row.regions(), Kind::Regions);
            sums!(row, Kind::Both);
            let segments = (row.segment_bytes(), row.segment_peak().unwrap());
            assert_eq!(segments, (of(Kind::Segments).allocated, of(Kind::Segments).peak), "{at}");
            let calls = (row.calls(), row.per_call().count(), row.per_call().max());
            assert_eq!(calls, (expected.calls, expected.calls, expected.largest_call), "{at}");
            assert_eq!(row.marks().count(), 0, "{at}");

            let kinds = |row: &Row| {
                [row.heap().unwrap().peak(), row.regions().peak(), row.segment_peak().unwrap()]
            };
            let mut peaks = kinds(row).into_iter().zip(kinds(&report.total()));
            assert!(peaks.all(|(own, total)| own <= total), "{at}");
            let most = [row.peak(), row.held_at_peak().unwrap(), row.held_at_end().unwrap()];
            assert!(most.iter().all(|&bytes| bytes <= report.total().peak()), "{at}");
            // What is held on the heap is an estimate, unless every request is sampled.
            let is_known = !case.uses_heap || case.options == "sites=1";
            let known = if is_known { &most[..] } else { &most[..1] };
            assert!(
                known.iter().all(|&it| it <= most_of_process as u64 + bound),
                "{at} {most:?} {most_of_process}"
            );
            if case.options == "sites=1" {
                self.check_holders(row, path, &at);
            } else if !case.uses_heap {
                let held = self.live.values().filter(|it| it.0.starts_with(path)).map(|it| it.2);
                assert_eq!(row.held_at_end(), Some(held.sum()), "{at}");
            }
        }
    }

    fn check_holders(&self, row: &Row, path: &Path, at: &str) {
        let held = |is_meant: &dyn Fn(&Path, u32) -> bool| {
            [&self.at_peak, &self.live].map(|blocks| {
                Some(blocks.values().filter(|it| is_meant(&it.0, it.1)).map(|it| it.2).sum::<u64>())
            })
        };
        assert_eq!(
            [row.held_at_peak(), row.held_at_end()],
            held(&|it, _| it.starts_with(path)),
            "{at}"
        );
        let mut on_lines = [Some(0); 2];
        for site in row.sites() {
            let found = [site.held_at_peak(), site.held_at_end()];
            assert_eq!(
                found,
                held(&|it, line| it == path && Some(line) == site.line()),
                "{at} {site}"
            );
            on_lines = [0, 1].map(|moment| Some(on_lines[moment]? + found[moment]?));
        }
        assert_eq!(on_lines, held(&|it, _| it == path), "{at}");
    }
}
