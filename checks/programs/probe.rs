//! One pass, bare and with every kind of scope, for `run` to compare.

use regionscope::stats::{self, Counter};
use regionscope::{Profile, Region, RegionProfiler};

stats::declare! {
    static NODES: Counter = ("nodes", "Nodes made");
}

type Pass = fn(&Region, u64) -> u64;

// Each function has its own section, so that the compiler cannot merge the two.

#[unsafe(no_mangle)]
#[unsafe(link_section = ".text.plain")]
pub fn plain(region: &Region, _: &Profile, level: u64, pass: Pass) -> u64 {
    let first = pass(region, level);
    let second = pass(region, first);
    pass(region, second) + 1
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".text.profiled")]
pub fn profiled(region: &Region, profile: &Profile, level: u64, pass: Pass) -> u64 {
    let _named = profile.unit(format_args!("f{level}"), 1);
    let _pass = RegionProfiler::new(region, profile, format_args!("opt/{level}"));
    let first = profile.scope(region, "first", || pass(region, level));
    let open = profile.pass("second");
    let second = pass(region, first);
    drop(open);
    NODES.hit();
    let _unit = regionscope::unit(format_args!("f{level}"), level);
    let _last = regionscope::pass(format_args!("last/{level}"));
    pass(region, second) + 1
}
