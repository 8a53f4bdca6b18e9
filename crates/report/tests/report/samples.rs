//! Reports to test with.

use fastrand::Rng;
use regionscope_report::internal::{
    self, Cause, Extent, Figures, Footprint, Growth, Held, Map, Marks, MemoryFigures, Notice,
    OpenPass, Origin, Record, Recorder, RowPath, Run, Sites, SpanRecord, TypeTally,
};
use regionscope_report::{Distribution, Mark, Peak, RegionKey, Report, Row, RowKind, SpanBytes};
use regionscope_report::{Statistic, StatisticValue, Track, TypeKey, View, Waste};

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

/// A recorded row with its fields on one level, so that a test can set any one in a line. Its
/// own bytes are those of regions.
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
    pub(crate) worst_units: Map<String, u64>,
    pub(crate) types: Map<(RegionKey, TypeKey), TypeTally>,
    /// The peak of both kinds, unless that is the sum of their peaks.
    pub(crate) joint_peak: Option<u64>,
    pub(crate) is_shared: bool,
    pub(crate) resident_rise: Option<u64>,
    pub(crate) segment_peak: Option<u64>,
    pub(crate) held: Option<Held>,
    pub(crate) adopted: u64,
    pub(crate) unit_sites: Map<String, Sites>,
    pub(crate) heap: Option<MemoryFigures>,
    pub(crate) open_scopes: Map<u64, i64>,
    pub(crate) sites: Sites,
    pub(crate) growth: Growth,
    pub(crate) children: Vec<Pass>,
}

pub(crate) fn records(passes: Vec<Pass>) -> Vec<Row> {
    let record = |pass: Pass| {
        let Pass { self_allocated, retained, peak, per_call, worst_units, .. } = pass;
        let self_requests = Some(self_allocated.div_ceil(KB));
        let regions = MemoryFigures { self_allocated, self_requests, retained, peak };
        let heap_peak = pass.heap.as_ref().map_or(0, |heap| heap.peak);
        let figures = Figures {
            calls: pass.calls,
            nanos: pass.nanos,
            marks: pass.marks,
            open_scopes: pass.open_scopes,
            peak: pass.joint_peak.unwrap_or(peak.saturating_add(heap_peak)),
            per_call,
            worst_units,
            peak_is_shared: pass.is_shared,
            resident_rise: pass.resident_rise,
            regions,
            heap: pass.heap,
            self_segment_bytes: pass.self_segment_bytes,
            segment_peak: pass.segment_peak,
            self_held: pass.held,
            self_adopted: pass.adopted,
            types: pass.types,
            sites: pass.sites,
            unit_sites: pass.unit_sites,
            growth: pass.growth,
            ..Figures::default()
        };
        internal::row(pass.kind, pass.name, pass.order, figures, records(pass.children))
    };
    passes.into_iter().map(record).collect()
}

pub(crate) fn held(at_peak: u64, at_end: u64) -> Option<Held> {
    Some(Held { at_peak, at_end })
}

pub(crate) fn path(names: &[&str]) -> RowPath {
    names.iter().map(|&name| (RowKind::Pass, name.into())).collect()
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
    report_with(passes, |_| {})
}

/// A report whose peaks are those of its highest row, unless `edit` changes them.
pub(crate) fn report_with(
    passes: impl IntoIterator<Item = Pass>,
    edit: impl FnOnce(&mut Run),
) -> Report {
    let rows = records(numbered(passes));
    let most = |peak: fn(&Row) -> u64| rows.iter().map(peak).max().unwrap_or(0);
    let mut run = Run {
        peak: Some(Peak { live: most(Row::peak), ..Peak::default() }),
        regions_peak: most(|row| row.regions().peak()),
        heap_peak: most(|row| row.heap().map_or(0, |heap| heap.peak())),
        ..Run::default()
    };
    edit(&mut run);
    Record { rows, tracks: Vec::new(), run }.finish()
}

/// The peak of a whole process.
pub(crate) fn process_peak(live: u64) -> Option<Peak> {
    Some(Peak { live, extent: Extent::Process, ..Peak::default() })
}

fn numbered(passes: impl IntoIterator<Item = Pass>) -> Vec<Pass> {
    passes.into_iter().zip(0..).map(|(pass, order)| Pass { order, ..pass }).collect()
}

pub(crate) fn spread(values: impl IntoIterator<Item = u64>) -> Distribution {
    let mut recorder = Recorder::new();
    values.into_iter().for_each(|value| recorder.record(value));
    recorder.snapshot()
}

pub(crate) fn statistic(name: &str, description: &str, value: StatisticValue) -> Statistic {
    Statistic { name: name.into(), description: description.into(), value }
}

pub(crate) fn counter(hits: u64) -> StatisticValue {
    StatisticValue::Counter { hits }
}

pub(crate) fn gauge(visits: u64, current: i64, range: Option<(i64, i64)>) -> StatisticValue {
    StatisticValue::Gauge { visits, current, range }
}

pub(crate) fn timer(calls: u64, wall: u64, own: u64, cpu: Option<(u64, u64)>) -> StatisticValue {
    StatisticValue::Timer { calls, wall_nanos: wall, self_nanos: own.min(wall), cpu_nanos: cpu }
}

pub(crate) fn section(text: &str, times: u64) -> StatisticValue {
    StatisticValue::Section { texts: map([(text.into(), times)]) }
}

pub(crate) fn map<K: Ord + Clone, V: Default>(
    entries: impl IntoIterator<Item = (K, V)>,
) -> Map<K, V> {
    entries.into_iter().collect()
}

pub(crate) fn region(name: &str) -> RegionKey {
    RegionKey::Named(name.into())
}

fn named(name: &str) -> TypeKey {
    TypeKey::Named(name.into())
}

/// A small compilation with something for every section.
pub(crate) fn compilation() -> Report {
    let tally = |count, allocated, released| TypeTally { count, allocated, released };
    let parse = Pass {
        calls: 2,
        peak: 40 * KB,
        self_segment_bytes: 64 * KB,
        segment_peak: Some(64 * KB),
        held: held(60 * KB, 0),
        nanos: Some(2_000_000),
        per_call: spread([20 * KB, 40 * KB]),
        worst_units: map([("main".into(), 40 * KB), ("größe".into(), 20 * KB)]),
        types: map([
            ((region("ir"), named("Node")), tally(1888, 59 * KB, 0)),
            ((region("ir"), TypeKey::Padding), tally(0, KB, 0)),
        ]),
        ..pass("parse", 60 * KB, [])
    };
    let dce = Pass {
        retained: 5 * KB as i64,
        self_segment_bytes: 32 * KB,
        segment_peak: Some(32 * KB),
        held: held(30 * KB, 0),
        nanos: Some(4_000_000),
        marks: [Mark::HitLimit].into_iter().collect(),
        per_call: spread([30 * KB]),
        types: map([
            ((region("ir"), named("Node")), tally(160, 5 * KB, 0)),
            ((region("scratch"), named("[u64]")), tally(5, 25 * KB, 25 * KB)),
        ]),
        ..pass("opt/dce", 30 * KB, [])
    };
    let fold = Pass {
        nanos: Some(1_000_000),
        segment_peak: Some(0),
        held: held(0, 0),
        ..pass("opt/fold", 8 * KB, [])
    };
    let compile = Pass {
        retained: 75 * KB as i64,
        peak: 92 * KB,
        nanos: Some(8_000_000),
        segment_peak: Some(96 * KB),
        held: held(2 * KB, 0),
        ..pass("compile", 2 * KB, [parse, dce, fold])
    };
    let outside = Pass {
        kind: RowKind::Outside,
        retained: -75 * KB as i64,
        segment_peak: Some(0),
        held: held(0, 0),
        ..Pass::default()
    };
    let ir = Waste { allocated: 67 * KB, left_behind: 4 * KB, tails: KB, free: KB, headers: 64 };
    let scratch = Waste { allocated: 25 * KB, free: 2 * KB - 128, headers: 64, ..Waste::default() };
    let peak = Peak {
        live: 92 * KB,
        path: path(&["compile", "opt/dce"]),
        unit: Some("main".into()),
        regions: map([(region("ir"), ir), (region("scratch"), scratch)]),
        ..Peak::default()
    };
    let span = |name, start: u64, time: u64, bytes: [u64; 4]| {
        let [allocated, live_at_entry, most_live, live_at_exit] = bytes.map(|kb| kb * KB);
        SpanRecord {
            name,
            unit: (name > 0).then_some(3),
            start_nanos: start * 1_000_000,
            nanos: time * 1_000_000,
            regions: SpanBytes { allocated, live_at_entry, live_at_exit, most_live },
            ..SpanRecord::default()
        }
    };
    let track = Track {
        start_micros: 1_700_000_000_000_000,
        names: ["compile", "parse", "opt/dce", "main"].map(String::from).into(),
        spans: vec![
            span(0, 0, 8, [100, 0, 92, 75]),
            span(1, 1, 1, [40, 22, 62, 62]),
            span(2, 3, 4, [30, 62, 92, 67]),
        ],
        dropped: 2,
    };
    let run = Run {
        peak: Some(peak),
        regions_peak: 92 * KB,
        segment_peak: 96 * KB,
        most_live: map([(named("Node"), 64 * KB), (named("[u64]"), 25 * KB)]),
        ..Run::default()
    };
    let rows = records(vec![compile, outside]);
    let mut report = built_for(None, Record { rows, tracks: vec![track], run });
    let statistics = [
        ("opt", StatisticValue::Sum),
        ("opt/folds", counter(7)),
        ("code", gauge(2, 90, Some((40, 90)))),
        ("blocks", StatisticValue::Distribution(spread([1, 2, 2, 9]))),
        ("link", timer(1, 3_000_000, 3_000_000, Some((2_000_000, 0)))),
        ("notes", section("cache: cold\n", 1)),
    ];
    report.attach(internal::statistics(statistics.map(|(name, value)| statistic(name, "", value))));
    report
}

/// A report whose rows, units, types and peak often collide with those of the next one.
pub(crate) fn random(rng: &mut Rng) -> Report {
    random_up_to(rng, 1 << 24)
}

/// The same, where calls, units and sites have figures up to `top`.
pub(crate) fn random_up_to(rng: &mut Rng, top: u64) -> Report {
    let live = rng.u64(1..4) * KB;
    let waste = Waste { allocated: live, free: rng.u64(..9), ..Waste::default() };
    let peak = Peak {
        live,
        extent: if rng.bool() { Extent::Process } else { Extent::Profile },
        path: path(&[&name(rng)]),
        unit: rng.bool().then(|| name(rng)),
        regions: map([(region(&name(rng)), waste)]),
        ..Peak::default()
    };
    let regions = SpanBytes { most_live: live, ..SpanBytes::default() };
    let span = SpanRecord { nanos: rng.u64(..999), regions, ..SpanRecord::default() };
    let (start_micros, names) = (rng.u64(..3), vec![name(rng)]);
    let open = OpenPass { path: path(&[&name(rng)]), unit: Some(name(rng)), allocated: live };
    let run = Run {
        peak: rng.bool().then_some(peak),
        footprint: Footprint {
            live: rng.u64(..live),
            resident: Some(live),
            ..Footprint::default()
        },
        origin: rng.bool().then(|| Origin { id: rng.u64(..), sequence: 0 }),
        resident_peak: rng.bool().then(|| rng.u64(..live)),
        unfollowed: rng.u64(..9),
        heap_peak: rng.u64(..live),
        margin: Held { at_peak: rng.u64(..9), at_end: rng.u64(..9) },
        most_live: map([(named(&name(rng)), rng.u64(..live))]),
        cut_short: rng.bool().then(|| Cause::Signal { name: name(rng) }),
        open: vec![open; rng.usize(..2)],
        notices: rng
            .choice([Notice::NoClock, Notice::Text("a\nb".into())])
            .into_iter()
            .collect::<Vec<_>>()
            .into(),
        site_interval: Some(rng.u64(1..4)),
        ..Run::default()
    };
    let tracks = vec![Track { start_micros, names, spans: vec![span], dropped: 0 }];
    let mut report = Record { rows: records(random_passes(rng, 3, top)), tracks, run }.finish();
    let hits = statistic(&name(rng), "", counter(rng.u64(..9)));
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
        let typed = TypeTally { count: 1, allocated: rng.u64(..=bytes), released: rng.u64(..9) };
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
            worst_units: map([(name(rng), rng.u64(..=bytes))]),
            types: map([((region(&name(rng)), named(&name(rng))), typed)]),
            joint_peak: None,
            is_shared: rng.bool(),
            resident_rise: rng.bool().then(|| figure(rng, top)),
            segment_peak: Some(rng.u64(..4) * 4096),
            held: held(figure(rng, top), figure(rng, top)),
            adopted: rng.u64(..=bytes),
            unit_sites: map([(name(rng), sites(&[(&[(&*name(rng), 1)], figure(rng, top))]))]),
            heap: rng.bool().then(|| MemoryFigures {
                self_requests: rng.bool().then(|| rng.u64(..9)),
                ..heap(figure(rng, 100_000), 0)
            }),
            open_scopes: map([(rng.u64(..2), if rng.bool() { 1 } else { -1 })]),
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

/// The report of a program that was built for another target than this one.
pub(crate) fn built_for(target: Option<internal::Target>, record: Record) -> Report {
    let mut report = record.finish();
    internal::change_run(&mut report, |run| {
        run.targets = target.iter().cloned().collect::<Vec<_>>().into()
    });
    report
}
