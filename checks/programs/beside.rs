//! A program that uses both the patch and regionscope.

use std::error::Error;

use bumpalo::Bump;
use regionscope::{BumpProvider, Heap, ProcessProfile, Profile, Region};

#[global_allocator]
static HEAP: Heap = Heap::system();

/// Fills 8000 bytes and frees them, which a scope on bumpalo's own `Bump` would not see.
fn scratch(bump: &Bump) {
    drop(bumpalo::vec![in bump; 0u64; 1000]);
}

fn main() -> Result<(), Box<dyn Error>> {
    let (profile, bump) = (Profile::new(), regionscope::bumpalo::Bump::new());
    profile.scope(&bump, "scratch", || scratch(&bump));
    let report = profile.report();
    let row = report.pass(&["scratch"]).ok_or("no row")?;
    assert_eq!(
        (row.allocated(), row.peak(), row.retained(), row.marks().count()),
        (8000, 8000, 0, 0)
    );

    // A process profile sees an arena that nobody shows it, and counts each byte once: not again as
    // heap, nor for the patched `Bump` that a `BumpProvider` cuts its segments from.
    let process = ProcessProfile::start("on".parse()?)?;
    {
        let _pass = regionscope::pass("hidden");
        scratch(&Bump::new());
        Region::new_in(BumpProvider::new()).alloc([7u8; 800]);
    }
    let report = process.report();
    let row = report.pass(&["hidden"]).ok_or("no row")?;
    let heap = row.heap().ok_or("no heap figures")?;
    assert_eq!((row.allocated(), row.retained(), heap.allocated()), (8800, 0, 0));
    Ok(())
}
