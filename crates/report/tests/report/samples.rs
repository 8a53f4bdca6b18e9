//! Reports to test with.

use std::collections::BTreeMap;

use fastrand::Rng;
use regionscope_report::internal::{
    self, Detail, Figures, Growth, HeapFigures, Marks, Recorder, Sites, Space, Tally,
};
use regionscope_report::{Distribution, Mark, RegionKey, Report, RowKind, TypeKey};
use regionscope_report::{StatisticValue, View};

use crate::whole::{heap, sites, sized};

pub(crate) const KB: u64 = 1024;

/// Names that some output could take for something else, or for each other.
pub(crate) const AWKWARD: &[&str] = &[
    "",
    " ",
    "a",
    "a ",
    " a",
    "a  b",
    "a b",
    "a > b",
    "a\nb",
    "a\\nb",
    "\"a\\nb\"",
    "\"\"",
    "a;b",
    "a/",
    "/a",
    "/",
    "a/b",
    "a//b",
    "=1+1",
    "<outside>",
    "<remainder>",
    "total",
    "</script>",
    "\u{1b}[2J",
    "\0",
    "a\u{200b}",
    "\u{202e}a",
    "e\u{301}",
    "最適化",
    "🦀",
    "round 2",
    "# a",
];

/// A recorded row with its fields on one level, so that a test can set any one in a line.
#[derive(Clone, Default)]
pub(crate) struct Pass {
    pub(crate) name: String,
    pub(crate) kind: RowKind,
    pub(crate) order: u32,
    pub(crate) calls: u64,
    pub(crate) self_allocated: u64,
    pub(crate) self_segment_bytes: u64,
    pub(crate) retained: i64,
    pub(crate) peak: u64,
    pub(crate) nanos: Option<u64>,
    pub(crate) marks: Marks,
    pub(crate) per_call: Distribution,
    pub(crate) worst_units: BTreeMap<String, u64>,
    pub(crate) types: BTreeMap<(RegionKey, TypeKey), Tally>,
    pub(crate) retained_elsewhere: i64,
    pub(crate) heap: Option<HeapFigures>,
    pub(crate) open_scopes: BTreeMap<u64, i64>,
    pub(crate) sites: Sites,
    pub(crate) growth: Growth,
    pub(crate) children: Vec<Pass>,
}

pub(crate) fn records(passes: Vec<Pass>) -> Vec<internal::Pass> {
    let record = |pass: Pass| {
        let Pass { name, kind, order, per_call, worst_units, types, children, .. } = pass;
        let Pass {
            calls, self_allocated, self_segment_bytes, retained, peak, nanos, marks, ..
        } = pass;
        let Pass { retained_elsewhere, heap, open_scopes, sites, growth, .. } = pass;
        let detail = Detail {
            per_call,
            worst_units,
            types,
            open_scopes,
            sites,
            growth,
            ..Detail::default()
        }
        .into();
        let figures = Figures {
            calls,
            self_allocated,
            self_segment_bytes,
            retained,
            peak,
            nanos,
            marks,
            detail,
            retained_elsewhere,
            heap: heap.map(Box::new),
        };
        internal::Pass { name, kind, order, figures, children: records(children) }
    };
    passes.into_iter().map(record).collect()
}

/// A pass called once, which keeps all that it allocates.
pub(crate) fn pass(name: &str, bytes: u64, children: impl IntoIterator<Item = Pass>) -> Pass {
    let children = numbered(children);
    let all = bytes + children.iter().map(|child| child.peak).sum::<u64>();
    Pass {
        name: name.into(),
        calls: 1,
        self_allocated: bytes,
        retained: all as i64,
        peak: all,
        children,
        ..Pass::default()
    }
}

pub(crate) fn report(passes: impl IntoIterator<Item = Pass>) -> Report {
    internal::Record { passes: records(numbered(passes)), ..internal::Record::default() }.finish()
}

fn numbered(passes: impl IntoIterator<Item = Pass>) -> Vec<Pass> {
    passes.into_iter().zip(0..).map(|(pass, order)| Pass { order, ..pass }).collect()
}

pub(crate) fn spread(values: impl IntoIterator<Item = u64>) -> Distribution {
    let mut recorder = Recorder::new();
    values.into_iter().for_each(|value| recorder.record(value));
    recorder.snapshot()
}

fn region(name: &str) -> RegionKey {
    RegionKey::Named(name.into())
}

fn named(name: &str) -> TypeKey {
    TypeKey::Named(name.into())
}

/// A small compilation with something for every section.
pub(crate) fn compilation() -> Report {
    let tally = |count, allocated, released| Tally { count, allocated, released };
    let parse = Pass {
        calls: 2,
        peak: 40 * KB,
        self_segment_bytes: 64 * KB,
        nanos: Some(2_000_000),
        per_call: spread([20 * KB, 40 * KB]),
        worst_units: [("main".into(), 40 * KB), ("größe".into(), 20 * KB)].into(),
        types: [
            ((region("ir"), named("Node")), tally(1888, 59 * KB, 0)),
            ((region("ir"), TypeKey::Padding), tally(0, KB, 0)),
        ]
        .into(),
        ..pass("parse", 60 * KB, [])
    };
    let dce = Pass {
        retained: 5 * KB as i64,
        self_segment_bytes: 32 * KB,
        nanos: Some(4_000_000),
        marks: [Mark::HitLimit].into_iter().collect(),
        per_call: spread([30 * KB]),
        types: [
            ((region("ir"), named("Node")), tally(160, 5 * KB, 0)),
            ((region("scratch"), named("[u64]")), tally(5, 25 * KB, 25 * KB)),
        ]
        .into(),
        ..pass("opt/dce", 30 * KB, [])
    };
    let fold = Pass { nanos: Some(1_000_000), ..pass("opt/fold", 8 * KB, []) };
    let compile = Pass {
        retained: 75 * KB as i64,
        peak: 92 * KB,
        nanos: Some(8_000_000),
        ..pass("compile", 2 * KB, [parse, dce, fold])
    };
    let outside = Pass { kind: RowKind::Outside, retained: -75 * KB as i64, ..Pass::default() };
    let (live, tails, free, headers, left_behind) = (92 * KB, KB, 3 * KB - 128, 128, 4 * KB);
    let peak = internal::PeakRecord {
        live,
        path: vec![(RowKind::Pass, "compile".into()), (RowKind::Pass, "opt/dce".into())],
        unit: Some("main".into()),
        holders: [(region("ir"), 67 * KB), (region("scratch"), 25 * KB)].into(),
        space: Some(Space { allocated: live, tails, free, headers, left_behind }),
    };
    let span = |name, start: u64, time: u64, [allocated, entry, most, exit]: [u64; 4]| {
        internal::SpanRecord {
            name,
            unit: (name > 0).then_some(3),
            start_nanos: start * 1_000_000,
            nanos: time * 1_000_000,
            allocated: allocated * KB,
            live_at_entry: entry * KB,
            live_at_exit: exit * KB,
            most_live: most * KB,
            heap: None,
        }
    };
    let track = internal::TrackRecord {
        start_micros: 1_700_000_000_000_000,
        names: ["compile", "parse", "opt/dce", "main"].map(String::from).into(),
        spans: vec![
            span(0, 0, 8, [100, 0, 92, 75]),
            span(1, 1, 1, [40, 22, 62, 62]),
            span(2, 3, 4, [30, 62, 92, 67]),
        ],
        dropped: 2,
    };
    let mut report = internal::Record {
        passes: records(vec![compile, outside]),
        peak: Some(peak),
        most_live: [(named("Node"), 64 * KB), (named("[u64]"), 25 * KB)].into(),
        tracks: vec![track],
        ..internal::Record::default()
    }
    .finish_for(|| None);
    let statistics = [
        ("opt", StatisticValue::Sum),
        ("opt/folds", internal::counter(7)),
        ("code", internal::gauge(2, 90, Some((40, 90)))),
        ("blocks", StatisticValue::Distribution(spread([1, 2, 2, 9]))),
        ("link", internal::timer(1, 3_000_000, 3_000_000, Some((2_000_000, 0)))),
        ("notes", internal::section([("cache: cold\n".into(), 1)].into())),
    ];
    report.attach(internal::statistics(
        statistics.map(|(name, value)| internal::statistic(name, "", value)),
    ));
    report
}

/// A report whose rows, units, types and peak often collide with those of the next one.
pub(crate) fn random(rng: &mut Rng) -> Report {
    random_up_to(rng, 1 << 24)
}

/// The same, where calls, units and sites have figures up to `top`.
pub(crate) fn random_up_to(rng: &mut Rng, top: u64) -> Report {
    let live = rng.u64(1..4) * KB;
    let peak = internal::PeakRecord {
        live,
        path: vec![(RowKind::Pass, name(rng))],
        unit: rng.bool().then(|| name(rng)),
        holders: [(region(&name(rng)), live)].into(),
        space: rng.bool().then(|| Space {
            allocated: live,
            free: rng.u64(..9),
            ..Space::default()
        }),
    };
    let span = internal::SpanRecord {
        nanos: rng.u64(..999),
        most_live: live,
        ..internal::SpanRecord::default()
    };
    let (start_micros, names) = (rng.u64(..3), vec![name(rng)]);
    let mut report = internal::Record {
        passes: records(random_passes(rng, 3, top)),
        peak: rng.bool().then_some(peak),
        most_live: [(named(&name(rng)), rng.u64(..live))].into(),
        tracks: vec![internal::TrackRecord { start_micros, names, spans: vec![span], dropped: 0 }],
        heap_peak: rng.u64(..live),
        process: rng.bool().then(|| internal::Process {
            peak: live,
            live: rng.u64(..live),
            unit: Some(name(rng)),
            ..Default::default()
        }),
        notices: internal::Notices {
            workers_out: rng.u64(..2),
            no_clock: rng.bool(),
            ..Default::default()
        },
        site_interval: Some(rng.u64(1..4)),
        ..internal::Record::default()
    }
    .finish();
    let hits = internal::statistic(&name(rng), "", internal::counter(rng.u64(..9)));
    report.attach(internal::statistics([hits]));
    report
}

/// Small, large, or at the very top of the range.
fn figure(rng: &mut Rng, top: u64) -> u64 {
    [rng.u64(..9), rng.u64(..top) >> rng.u32(..top.ilog2()), top - rng.u64(..3)][rng.usize(..3)]
}

fn name(rng: &mut Rng) -> String {
    let names = if rng.bool() { AWKWARD } else { &["a", "opt/a", "opt/b/c"] };
    names[rng.usize(..names.len())].into()
}

fn random_passes(rng: &mut Rng, levels: u32, top: u64) -> Vec<Pass> {
    let count = if levels == 0 { 0 } else { rng.usize(..5) };
    let passes = (0..count).map(|_| {
        let calls: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.u64(..100_000)).collect();
        let bytes = calls.iter().sum();
        let kind = [RowKind::Overflow, RowKind::Outside].get(rng.usize(..12)).copied();
        let typed = Tally { count: 1, allocated: rng.u64(..=bytes), released: rng.u64(..9) };
        Pass {
            name: if kind.is_some() { String::new() } else { name(rng) },
            kind: kind.unwrap_or_default(),
            order: rng.u32(..4),
            calls: calls.len() as u64,
            self_allocated: bytes,
            self_segment_bytes: rng.u64(..4) * 4096,
            retained: rng.i64(-9999..9999),
            peak: rng.u64(..=bytes),
            nanos: rng.bool().then(|| rng.u64(..9_999_999)),
            marks: [Mark::Open, Mark::Unwound].get(rng.usize(..9)).copied().into_iter().collect(),
            per_call: spread(calls),
            worst_units: [(name(rng), rng.u64(..=bytes))].into(),
            types: [((region(&name(rng)), named(&name(rng))), typed)].into(),
            retained_elsewhere: rng.i64(-9..9),
            heap: rng.bool().then(|| HeapFigures {
                per_call: spread([figure(rng, top), figure(rng, top), figure(rng, top)]),
                worst_units: [(name(rng), figure(rng, top))].into(),
                ..heap(rng.u64(..100_000), rng.u64(..9))
            }),
            open_scopes: [(rng.u64(..2), if rng.bool() { 1 } else { -1 })].into(),
            sites: sites(&[(
                &[(&*name(rng), rng.u32(..3)), ("main", 1)][rng.usize(..3)..],
                figure(rng, top),
            )]),
            growth: sized((0..4).map(|_| (figure(rng, top), figure(rng, top)))),
            children: if kind.is_some() { Vec::new() } else { random_passes(rng, levels - 1, top) },
        }
    });
    passes.collect()
}

/// A view with options as `REGIONSCOPE` spells them, and no sections but those.
pub(crate) fn view(options: &str) -> View {
    let mut view = View::new().sections([]);
    options
        .split(',')
        .for_each(|option| assert_eq!(internal::set_view_option(&mut view, option), Ok(true)));
    view
}

/// Compares the text of `shown` with `expected`, whose first line break is only for looks.
#[track_caller]
pub(crate) fn check_text(shown: impl std::fmt::Display, expected: &str) {
    assert!(shown.to_string() == expected[1..], "got\n{shown}\nbut expected{expected}");
}
