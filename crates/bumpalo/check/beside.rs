//! A program that uses both the patch and regionscope.

use std::error::Error;

use bumpalo::Bump;
use regionscope::{BumpProvider, Profile, Region};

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

    let region = Region::new_in(BumpProvider::new());
    assert_eq!(region.alloc_slice_fill_copy(100_000, 7u8)[99_999], 7);
    Ok(())
}
