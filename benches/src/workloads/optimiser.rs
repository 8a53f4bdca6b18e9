//! `wasm_opt` on a whole module, from its bytes in memory to the report. That is one step.

use std::hint::black_box;

use regionscope::Profile;
use wasm_opt::Options;

use crate::sample::{Clock, Sample};
use crate::trace::corpus;

/// `profile` is `on` or `off`, as on the command line.
pub fn optimise(clock: Clock, module: &str, profile: &str) -> Sample {
    let wasm = std::fs::read(corpus(module)).expect("`just corpus` fetches the module");
    clock.once(1, &mut || {
        let profile = Profile::with_options(profile.parse().expect("a valid option"));
        let optimised = wasm_opt::optimise(&wasm, &Options::default(), &profile);
        black_box((optimised.expect("the module is valid"), profile.report()));
    })
}
