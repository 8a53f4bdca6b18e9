//! One program, compiled against bumpalo and against this crate. Only the imports differ.

#![expect(clippy::duplicate_mod, reason = "that is the test")]

#[path = "."]
mod on_bumpalo {
    use bumpalo::{self as library, Bump};

    mod allocation;
    mod boxes;
    mod strings;
    mod vectors;
}

#[path = "."]
mod on_regions {
    use regionscope_region::{self as library, Region as Bump};

    mod allocation;
    mod boxes;
    mod strings;
    mod vectors;
}
