//! Reports of a whole process to test with: the heap, sites and growth.

use std::sync::Arc;

use regionscope_report::internal::{
    Blocks, CallTree, Extent, Footprint, Frame, Growth, Held, MemoryFigures, Notice, Record, Run,
    SiteFigures, Sites, SpanRecord, Stack, Target,
};
use regionscope_report::{Ends, Mark, Peak, RegionKey, Report, RowKind, SpanBytes, Track, Waste};

use crate::samples::{KB, Pass, built_for, held, map, pass, path, records, spread};

/// Heap figures of a pass that keeps all that it allocates.
pub(crate) fn heap(bytes: u64, requests: u64) -> MemoryFigures {
    MemoryFigures {
        self_allocated: bytes,
        self_requests: Some(requests),
        retained: bytes as i64,
        peak: bytes,
    }
}

pub(crate) fn on_heap(name: &str, bytes: u64) -> Pass {
    Pass { heap: Some(heap(bytes, 1)), ..pass(name, 0, []) }
}

/// Functions and lines, innermost first. Line 0 stands for none, and `a::f` is in the package `a`.
pub(crate) fn stack(calls: &[(&str, u32)]) -> Stack {
    let frame = |&(function, line): &(&str, u32)| {
        let (file, line) = (line > 0).then(|| ("src/lib.rs".into(), line)).unzip();
        let package = function.split_once("::").map(|(package, _)| package.into());
        Arc::new(Frame { function: function.into(), file, line, package })
    };
    let mut tree = CallTree::default();
    let call = calls.iter().rfold(0, |caller, call| tree.enter(caller, &frame(call)));
    Stack { tree: Arc::new(tree), call }
}

/// Heap blocks of 1 kB: their bytes, and the parts held at the peak and at the end. The rest of
/// them are temporary.
pub(crate) fn blocks(bytes: u64, at_peak: u64, at_end: u64) -> SiteFigures {
    let [allocated, held_at_peak, held_at_end, temporary] =
        [bytes, at_peak, at_end, bytes - at_end]
            .map(|bytes| Blocks { bytes, count: bytes.div_ceil(KB) });
    SiteFigures {
        allocated,
        heap: allocated,
        held_at_peak,
        held_at_end,
        temporary,
        stranded: Blocks::default(),
    }
}

pub(crate) fn sites_with(stacks: &[(&[(&str, u32)], SiteFigures)]) -> Sites {
    let mut sites = Sites::default();
    stacks.iter().for_each(|(calls, figures)| sites.add(stack(calls), *figures));
    sites
}

/// Stacks with their bytes, all of which are temporary.
pub(crate) fn sites(stacks: &[(&[(&str, u32)], u64)]) -> Sites {
    sites_with(&Vec::from_iter(stacks.iter().map(|&(calls, bytes)| (calls, blocks(bytes, 0, 0)))))
}

/// Units by size and bytes, each named for its size.
pub(crate) fn sized(units: impl IntoIterator<Item = (u64, u64)>) -> Growth {
    let mut growth = Growth::default();
    units.into_iter().for_each(|(size, bytes)| {
        _ = growth.record_if_room(&format!("f{size}"), size, [bytes, 0], |_| true)
    });
    growth
}

pub(crate) fn target(pointer_width: u32) -> Option<Target> {
    Some(Target { pointer_width, arch: "arm".into(), os: "linux".into() })
}

/// A small compilation that uses both kinds of memory.
pub(crate) fn whole() -> Report {
    let parse = Pass {
        heap: Some(heap(20 * KB, 30)),
        held: held(80 * KB, 80 * KB),
        sites: sites_with(&[
            (&[("lex", 12)], blocks(78 * KB, 78 * KB, 78 * KB)),
            (&[], blocks(2 * KB, 2 * KB, 2 * KB)),
        ]),
        growth: sized([16, 32, 64].map(|size| (size, size * 700))),
        ..pass("parse", 60 * KB, [])
    };
    let (per_call, worst_units) =
        (spread([16 * KB, 64 * KB, 256 * KB]), map([("f64".into(), 256 * KB)]));
    let regalloc = Pass {
        calls: 3,
        per_call,
        worst_units,
        heap: Some(MemoryFigures { retained: 0, peak: 256 * KB, ..heap(336 * KB, 9) }),
        held: held(256 * KB, 0),
        unit_sites: map([(
            "f64".into(),
            sites(&[(&[("push", 7), ("build_graph", 40)], 240 * KB)]),
        )]),
        sites: sites_with(&[
            (&[("push", 7), ("build_graph", 40)], blocks(300 * KB, 240 * KB, 0)),
            (&[("push", 7), ("spill", 90)], blocks(36 * KB, 16 * KB, 0)),
        ]),
        growth: sized([16, 32, 64].map(|size| (size, size * size * 64))),
        ..pass("regalloc", 0, [])
    };
    let compile = Pass {
        heap: Some(MemoryFigures { peak: 276 * KB, retained: 20 * 1024, ..heap(0, 0) }),
        held: held(0, 0),
        ..pass("compile", 0, [parse, regalloc])
    };
    let outside = Pass {
        kind: RowKind::Outside,
        calls: 0,
        held: held(4 * KB, 4 * KB),
        ..on_heap("", 4 * KB)
    };
    let root = Waste { allocated: 60 * KB, free: 4 * KB - 64, headers: 64, ..Waste::default() };
    let peak = Peak {
        live: 340 * KB,
        extent: Extent::Process,
        path: path(&["compile", "regalloc"]),
        unit: Some("f64".into()),
        micros: Some(700),
        regions: map([(RegionKey::Root, root)]),
        ..Peak::default()
    };
    let footprint = Footprint {
        live: 84 * KB,
        resident: Some(300 * KB),
        profiler: Some(16 * KB),
        symbols: Some(900 * KB),
        ..Footprint::default()
    };
    let bytes = SpanBytes {
        allocated: 356 * KB,
        live_at_entry: 4 * KB,
        live_at_exit: 24 * KB,
        most_live: 280 * KB,
    };
    let span = SpanRecord {
        nanos: 1_000_000,
        regions: SpanBytes {
            allocated: 60 * KB,
            live_at_entry: 0,
            live_at_exit: 60 * KB,
            most_live: 60 * KB,
        },
        heap: Some(bytes),
        profile: Some(Ends { at_entry: 4 * KB, at_exit: 84 * KB }),
        ..SpanRecord::default()
    };
    let run = Run {
        peak: Some(peak),
        footprint,
        resident_peak: Some(400 * KB),
        heap_peak: 280 * KB,
        regions_peak: 60 * KB,
        margin: Held { at_peak: 6 * KB, at_end: 3 * KB },
        site_interval: Some(2 * KB),
        ..Run::default()
    };
    let track = Track { names: vec!["compile".into()], spans: vec![span], ..Track::default() };
    built_for(
        target(64),
        Record { rows: records(vec![compile, outside]), tracks: vec![track], run },
    )
}

/// A run that went oddly.
pub(crate) fn troubled() -> Report {
    let marks = [Mark::OtherThread].into_iter().collect();
    let open = Pass { marks, open_scopes: map([(7, 1)]), ..pass("link", 8, []) };
    let outside = Pass { kind: RowKind::Outside, calls: 0, ..pass("", 64, []) };
    let notices = vec![Notice::OutOfMemory, Notice::NoClock].into();
    let run = Run { notices, regions_peak: 72, ..Run::default() };
    built_for(target(32), Record { rows: records(vec![open, outside]), tracks: Vec::new(), run })
}
