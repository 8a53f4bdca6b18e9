//! The topics of `region` that can run on WebAssembly, where nothing unwinds and there is one thread.

#![cfg(target_family = "wasm")]
#![allow(dead_code, reason = "the other topics use the rest of `support` and `spy`")]

#[path = "region/compact.rs"]
mod compact;
#[path = "region/machine/mod.rs"]
mod machine;
#[path = "region/ported/mod.rs"]
mod ported;
#[path = "region/resizing.rs"]
mod resizing;
#[path = "region/sizes.rs"]
mod sizes;
#[path = "region/spy.rs"]
mod spy;
#[path = "region/support.rs"]
mod support;

/// The machine sets no limits here, because a refusal would have to unwind.
#[test]
fn random_operations_match_the_model_and_bumpalo() {
    support::for_seeds(20, |rng| {
        _ = machine::check(&Vec::from_iter((0..2000).map(|_| rng.u8(..))))
    });
}
