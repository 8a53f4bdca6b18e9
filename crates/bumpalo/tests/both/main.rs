//! One set of tests, compiled against bumpalo and against the patch. Only the imports differ.

#![expect(clippy::duplicate_mod, reason = "that is the test")]

mod differences;
mod support;

macro_rules! suite {
    ($name:ident, $library:ident) => {
        #[path = "."]
        mod $name {
            use $library::{self as library, Bump};

            // These four are also compiled against regionscope's own types.
            #[path = "../../../region/tests/region/ported/allocation.rs"]
            mod allocation;
            #[path = "../../../region/tests/region/ported/boxes.rs"]
            mod boxes;
            #[path = "../../../region/tests/region/ported/strings.rs"]
            mod strings;
            #[path = "../../../region/tests/region/ported/vectors.rs"]
            mod vectors;

            mod arena;
            mod chunks;
            mod edits;
            mod limits;
            mod types;
        }
    };
}

suite!(on_bumpalo, original);
suite!(on_the_patch, bumpalo);
