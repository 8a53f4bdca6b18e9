//! Counts words with rayon's `fold` and `reduce`, whose bytes depend on how the threads steal work.
//!
//! An argument makes the pass `count` hold that many bytes more.

use std::collections::HashMap;
use std::error::Error;
use std::hint::black_box;

use rayon::prelude::*;
use regionscope::{Heap, ProcessProfile, pass};

#[global_allocator]
static HEAP: Heap = Heap::system();

type Counts = HashMap<String, u32>;

fn main() -> Result<(), Box<dyn Error>> {
    let more = std::env::args().nth(1).map_or(Ok(0), |bytes| bytes.parse())?;
    let _profile = ProcessProfile::from_env()?;
    rayon::ThreadPoolBuilder::new().num_threads(4).build_global()?;

    let lex = pass("lex");
    let words = Vec::from_iter((0..60_000_u64).map(|at| format!("word{}", at * at % 40_009)));
    drop(lex);

    let _count = pass("count");
    let _more = black_box(vec![1_u8; more]);
    let add = |mut counts: Counts, (word, times): (String, u32)| {
        *counts.entry(word).or_default() += times;
        counts
    };
    let parts = words.par_iter().map(|word| (word.clone(), 1)).fold(Counts::new, add);
    black_box(parts.reduce(Counts::new, |counts, part| part.into_iter().fold(counts, add)));
    Ok(())
}
