//! The pipeline for one function.

mod cfg;
mod dead_code;
mod dead_stores;
mod decode;
mod encode;
mod fold;
mod liveness;
mod locals;
mod unreachable;

use anyhow::{Context, Result};
use regionscope::{Profile, Region, RegionProfiler};

use crate::Source;
use crate::statistics::OPTIMISING;

/// Optimises one function, with its IR in `region`, and returns its new body.
///
/// Returns `None` for a function that the passes cannot handle: one that catches exceptions,
/// branches on references, has a local with no default value, or is too large to analyse.
///
/// # Errors
///
/// If the function is not valid WebAssembly.
pub fn optimise_function(
    source: &Source,
    region: &Region,
    profile: &Profile,
) -> Result<Option<Vec<u8>>> {
    let _unit = profile.unit(format_args!("{source}"), source.body.as_bytes().len() as u64);
    let decoded = profile.scope(region, "decode", || decode::run(source, region));
    let Some(mut function) =
        decoded.with_context(|| format!("{} is not valid", source.to_string().escape_debug()))?
    else {
        return Ok(None);
    };
    let f = &mut function;

    let optimising = (RegionProfiler::new(region, profile, "opt"), OPTIMISING.start());
    profile.scope(region, "fold", || fold::run(f, &region.child("fold")));
    let blocks = profile.scope(region, "cfg", || cfg::build(f, region));
    if liveness::is_too_large(f, blocks) {
        return Ok(None);
    }
    profile.scope(region, "unreachable", || unreachable::run(f, blocks));
    {
        let scratch = region.child("liveness");
        let live_out = profile.scope(region, "liveness", || liveness::run(f, blocks, &scratch));
        profile.scope(region, "dead stores", || dead_stores::run(f, blocks, &live_out, &scratch));
    }
    profile.scope(region, "dead code", || dead_code::run(f, &region.child("dead code")));
    {
        // Fewer locals are live now that dead code no longer reads them.
        let scratch = region.child("liveness");
        let live_out = profile.scope(region, "liveness", || liveness::run(f, blocks, &scratch));
        profile.scope(region, "locals", || locals::run(f, blocks, &live_out, region));
    }
    drop(optimising);

    profile.scope(region, "encode", || encode::run(f)).map(Some)
}
