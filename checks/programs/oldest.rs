//! A program that uses regionscope with the oldest bumpalo that it allows.

use bumpalo::Bump;
use regionscope::{BumpProvider, Profile, Region};

fn main() {
    let (profile, bump) = (Profile::new(), Bump::new());
    profile.scope(&bump, "parse", || _ = bump.alloc([0_u64; 100]));
    assert_eq!(profile.report().pass(&["parse"]).map(|row| row.allocated()), Some(800));
    assert_eq!(Region::new_in(BumpProvider::new()).alloc_str("entry"), "entry");
}
