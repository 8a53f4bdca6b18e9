//! A toy compiler with two memory problems, which docs/reading-a-report.md finds and fixes.

use regionscope::{Heap, ProcessProfile, Region, StartError, collections, pass, unit};

#[global_allocator]
static HEAP: Heap = Heap::system();

/// An instruction makes one value, whose number is its index, from earlier values.
struct Inst<'ir> {
    operands: &'ir [usize],
}

fn main() -> Result<(), StartError> {
    let _profile = ProcessProfile::from_env()?;
    let mut registers = 0;
    for (name, size) in [("min", 40), ("init", 150), ("scan", 300), ("run", 600), ("eval", 1200)] {
        let _unit = unit(name, size as u64);
        let ir = Region::new();
        registers = registers.max(liveness(parse(&ir, size)));
    }
    assert_eq!(registers, 2);
    Ok(())
}

/// Stands in for a parser: each instruction uses the two values before it.
fn parse(ir: &Region, size: usize) -> &[Inst<'_>] {
    let _pass = pass("parse");
    let mut code = collections::Vec::new_in(ir);
    for value in 0..size {
        let operands = ir.alloc_slice_fill_iter(value.saturating_sub(2)..value);
        code.push(Inst { operands });
    }
    code.into_bump_slice()
}

/// Returns the most values that are live at once.
fn liveness(code: &[Inst<'_>]) -> usize {
    let _pass = pass("liveness");
    let mut live = vec![false; code.len()];
    let mut points = Vec::with_capacity(code.len());
    for (value, inst) in code.iter().enumerate().rev() {
        live[value] = false;
        inst.operands.iter().for_each(|&operand| live[operand] = true);
        points.push(live.clone());
    }
    points.iter().map(|live| count(live)).max().unwrap_or(0)
}

fn count(set: &[bool]) -> usize {
    set.iter().filter(|&&is_member| is_member).count()
}
