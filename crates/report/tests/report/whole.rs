//! Reports of a whole process to test with: the heap, sites and growth.

use std::sync::Arc;

use regionscope_report::internal::{
    Frame, Growth, HeapFigures, Notices, Process, Record, Shared, Sites, SpanBytes, SpanRecord,
    Target, TrackRecord,
};
use regionscope_report::{Mark, Report, RowKind};

use crate::samples::{KB, Pass, pass, records, spread};

/// Heap figures of a pass that keeps all that it allocates.
pub(crate) fn heap(bytes: u64, requests: u64) -> HeapFigures {
    HeapFigures {
        self_allocated: bytes,
        self_calls: requests,
        retained: bytes as i64,
        peak: bytes,
        ..HeapFigures::default()
    }
}

pub(crate) fn on_heap(name: &str, bytes: u64) -> Pass {
    Pass { heap: Some(heap(bytes, 1)), ..pass(name, 0, []) }
}

/// Stacks of functions and lines, innermost first, with their bytes. Line 0 stands for none.
pub(crate) fn sites(stacks: &[(&[(&str, u32)], u64)]) -> Sites {
    let frame = |&(function, line): &(&str, u32)| {
        let (file, line) = (line > 0).then(|| ("src/lib.rs".into(), line)).unzip();
        Arc::new(Frame { function: function.into(), file, line })
    };
    let mut sites = Sites::default();
    stacks.iter().for_each(|(stack, bytes)| sites.add(stack.iter().map(frame).collect(), *bytes));
    sites
}

/// Units by size and bytes, each named for its size.
pub(crate) fn sized(units: impl IntoIterator<Item = (u64, u64)>) -> Growth {
    let mut growth = Growth::default();
    units.into_iter().for_each(|(size, bytes)| {
        _ = growth.record_if_room(&format!("f{size}"), size, bytes, |_| true)
    });
    growth
}

pub(crate) fn target(pointer_width: u32) -> Option<Target> {
    Some(Target { pointer_width, arch: "arm".into(), os: "linux".into() })
}

/// A small compilation with every figure that version 2 of the format added.
pub(crate) fn whole() -> Report {
    let parse = Pass {
        heap: Some(heap(20 * KB, 30)),
        sites: sites(&[(&[("lex", 12)], 78 * KB), (&[], 2 * KB)]),
        growth: sized([16, 32, 64].map(|size| (size, size * 700))),
        ..pass("parse", 60 * KB, [])
    };
    let (per_call, worst_units) =
        (spread([16 * KB, 64 * KB, 256 * KB]), [("f64".into(), 256 * KB)].into());
    let regalloc = Pass {
        calls: 3,
        heap: Some(HeapFigures {
            retained: 0,
            peak: 256 * KB,
            per_call,
            worst_units,
            ..heap(336 * KB, 9)
        }),
        sites: sites(&[
            (&[("push", 7), ("build_graph", 40)], 300 * KB),
            (&[("push", 7), ("spill", 90)], 36 * KB),
        ]),
        growth: sized([16, 32, 64].map(|size| (size, size * size * 64))),
        ..pass("regalloc", 0, [])
    };
    let compile = Pass {
        heap: Some(HeapFigures { peak: 276 * KB, retained: 20 * 1024, ..heap(0, 0) }),
        ..pass("compile", 0, [parse, regalloc])
    };
    let outside = Pass { kind: RowKind::Outside, calls: 0, ..on_heap("", 4 * KB) };
    let process = Process {
        peak: 340 * KB,
        live: 84 * KB,
        path: ["compile", "regalloc"].map(|name| (RowKind::Pass, name.into())).into(),
        unit: Some("f64".into()),
        resident: Some(300 * KB),
        peak_resident: Some(400 * KB),
    };
    let bytes = SpanBytes {
        allocated: 356 * KB,
        live_at_entry: 4 * KB,
        live_at_exit: 24 * KB,
        most_live: 280 * KB,
    };
    let span = SpanRecord {
        nanos: 1_000_000,
        allocated: 60 * KB,
        live_at_exit: 60 * KB,
        most_live: 60 * KB,
        heap: Some(bytes),
        ..SpanRecord::default()
    };
    let record = Record {
        passes: records(vec![compile, outside]),
        tracks: vec![TrackRecord {
            names: vec!["compile".into()],
            spans: vec![span],
            ..TrackRecord::default()
        }],
        heap_peak: 280 * KB,
        process: Some(process),
        site_interval: Some(2 * KB),
        ..Record::default()
    };
    record.finish_for(|| target(64))
}

/// What version 2 added for runs that went oddly, in one report.
pub(crate) fn troubled() -> Report {
    let marks = [Mark::OtherThread].into_iter().collect();
    let open =
        Pass { marks, open_scopes: [(7, 1)].into(), retained_elsewhere: 8, ..pass("link", 8, []) };
    let outside = Pass { kind: RowKind::Outside, calls: 0, ..pass("", 64, []) };
    let record = Record {
        passes: records(vec![open, outside]),
        notices: Notices {
            workers_out: 2,
            out_of_memory: true,
            no_clock: true,
            several_families: true,
            partial_heap: false,
        },
        shared: Shared { allocated: 64, segment_bytes: 0, retained: 64 },
        ..Record::default()
    };
    record.finish_for(|| target(32))
}
