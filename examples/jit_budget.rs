//! A JIT with a memory budget. A compile that overruns it, here deep inside a hash map, is
//! abandoned and retried at a cheaper level.

use regionscope::collections::{HashMap, Vec};
use regionscope::report::Mark;
use regionscope::{Profile, Region, RegionProfiler};

const BUDGET: usize = 320 * 1024;

/// An instruction. Its operands are the positions of earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Inst {
    Argument,
    Add(u32, u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Hot,
    Cold,
}

/// Value numbering: an instruction that was seen before is not emitted again.
fn number_values<'r>(code: &[Inst], region: &'r Region) -> &'r [Inst] {
    let scratch = region.child("value numbers");
    let mut seen = HashMap::new_in(&scratch);
    let mut moved_to = Vec::with_capacity_in(code.len(), &scratch);
    let mut output = Vec::with_capacity_in(code.len(), region);
    // The vectors have all the room they need, so only the map grows from here on.
    for &inst in code {
        let inst = match inst {
            Inst::Add(a, b) => Inst::Add(moved_to[a as usize], moved_to[b as usize]),
            Inst::Argument => inst,
        };
        moved_to.push(*seen.entry(inst).or_insert_with(|| {
            output.push(inst);
            output.len() as u32 - 1
        }));
    }
    output.into_bump_slice()
}

/// Returns how many instructions came out. Nothing here checks for memory running out.
fn compile(method: &[Inst], level: Level, region: &Region, profile: &Profile) -> usize {
    let _compile = RegionProfiler::new(region, profile, format_args!("{level:?}"));
    let ir = profile.scope(region, "build", || region.alloc_slice_copy(method));
    match level {
        Level::Hot => profile.scope(region, "number values", || number_values(ir, region)).len(),
        Level::Cold => ir.len(),
    }
}

/// Compiles at the best level that fits the budget, or leaves the method to the interpreter.
fn compile_within_budget(method: &[Inst], profile: &Profile) -> Option<(Level, usize)> {
    [Level::Hot, Level::Cold].into_iter().find_map(|level| {
        let region = Region::new();
        region.set_allocation_limit(Some(BUDGET));
        let compiled = region.catch_limit(|| compile(method, level, &region, profile));
        match &compiled {
            Ok(length) => println!("{level:?}: {} instructions became {length}", method.len()),
            Err(error) => println!("{level:?}: abandoned: {error}"),
        }
        compiled.ok().map(|length| (level, length))
    })
}

/// A method that computes each of its sums twice.
fn method(sums: u32) -> std::vec::Vec<Inst> {
    let twice = (0..sums).flat_map(|i| [Inst::Add(2 * i, 0); 2]);
    [Inst::Argument].into_iter().chain(twice).collect()
}

fn main() {
    let profile = Profile::new();
    assert_eq!(compile_within_budget(&method(100), &profile), Some((Level::Hot, 101)));
    assert_eq!(compile_within_budget(&method(4000), &profile), Some((Level::Cold, 8001)));
    let report = profile.report();
    println!("\n{report}");
    let culprit = report.pass(&["Hot", "number values"]).unwrap();
    assert!(culprit.marks().any(|mark| mark == Mark::HitLimit));
}
