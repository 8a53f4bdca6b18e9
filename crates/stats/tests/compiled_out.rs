//! Run with `--no-default-features`.
#![cfg(not(feature = "stats"))]
#![deny(dead_code)]

use regionscope_stats::{self as stats, Counter, Section, Timer};

stats::declare! {
    static HITS: Counter = ("hits", "Hits");
    static TIME: Timer = ("time", "Time");
    static TEXT: Section = ("text", "Text", || panic!("the callback ran"));
}

#[test]
fn the_same_code_builds_but_nothing_is_evaluated_or_recorded() {
    stats::set_mask("all");
    stats::if_on!(HITS.add("not evaluated".parse().unwrap()));
    drop(TIME.start());
    assert!(stats::snapshot().is_empty());
}
