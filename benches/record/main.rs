//! Records the allocations of `wasm_opt` on SQLite, for the replay.
//!
//! Neither the library nor the optimiser has a hook for this. The optimiser's source is compiled
//! here a second time, with the name `regionscope` standing for this crate, whose `Region` and
//! `Vec` note each request and pass it on. The run must then match the real one to the byte.

#![expect(dead_code, reason = "the optimiser's driver is left out")]

extern crate regionscope as real;
extern crate self as regionscope;

#[path = "../../examples/wasm_opt/bits.rs"]
mod bits;
#[path = "../../examples/wasm_opt/integer.rs"]
mod integer;
#[path = "../../examples/wasm_opt/ir.rs"]
mod ir;
#[path = "../../examples/wasm_opt/module.rs"]
mod module;
#[path = "../../examples/wasm_opt/passes/mod.rs"]
mod passes;
#[path = "../../examples/wasm_opt/statistics.rs"]
mod statistics;

mod collections;
mod region;
mod tape;

use anyhow::{Context, Result, ensure};
use benches::trace::{RECORDED, TRACE, corpus};
use module::Source;
use real::{Profile, RegionProfiler, stats};
use region::Region;

fn main() -> Result<()> {
    let path = corpus(RECORDED);
    let wasm = std::fs::read(&path).with_context(|| format!("cannot read {path:?}"))?;

    let recorded = Profile::new();
    for source in &module::Module::parse(&wasm)?.functions {
        passes::optimise_function(source, &Region::new(), &recorded)?;
    }
    let original = Profile::new();
    for source in &wasm_opt::Module::parse(&wasm)?.functions {
        wasm_opt::optimise_function(source, &real::Region::new(), &original)?;
    }
    ensure!(
        figures(&recorded) == figures(&original),
        "recording changed the figures of\n{original}\nto\n{recorded}"
    );

    std::fs::write(corpus(TRACE), tape::take()).context("cannot write the trace")
}

fn figures(profile: &Profile) -> Vec<(u64, i64, u64, u64)> {
    let report = profile.report();
    let rows = report.walk().map(|(_, row)| row);
    rows.map(|row| (row.allocated(), row.retained(), row.peak(), row.segment_bytes())).collect()
}
