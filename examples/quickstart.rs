//! Profiles two passes, and prints what they logged and their report.

use regionscope::{Profile, Region, RegionProfiler};

fn main() {
    // Any logger will do: each scope logs a line at debug level.
    env_logger::builder().parse_filters("regionscope=debug").init();
    let profile = Profile::new();
    let ir = Region::new();

    let code = {
        let _pass = RegionProfiler::new(&ir, &profile, "parse");
        ir.alloc_slice_fill_with(4096, |i| i as u64 % 100)
    };
    for level in ["warm", "hot"] {
        let _pass = RegionProfiler::new(&ir, &profile, format_args!("opt/{level}/dce"));
        let scratch = ir.child("liveness"); // freed at the end of the pass, and still counted
        let live = scratch.alloc_slice_fill_copy(code.len(), false);
        code.iter().for_each(|&operand| live[operand as usize] = true);
    }

    let report = profile.report();
    println!("{report}");
    let dce = report.pass(&["opt/warm/dce"]).unwrap();
    assert_eq!((dce.allocated(), dce.retained()), (4096, 0));
}
