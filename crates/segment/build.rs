//! Names the conditions that the source would otherwise spell out again and again.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(maps, reserves)");
    let is_set = |name| var(name).is_ok();
    let has_system = is_set("CARGO_FEATURE_STD") && !is_set("CARGO_CFG_MIRI");
    let (is_unix, is_windows) = (is_set("CARGO_CFG_UNIX"), is_set("CARGO_CFG_WINDOWS"));
    let is_wide = var("CARGO_CFG_TARGET_POINTER_WIDTH").is_ok_and(|bits| bits == "64");
    let sanitizers = var("CARGO_CFG_SANITIZE").unwrap_or_default();
    let conditions = [
        // Stable Rust cannot use `cfg(sanitize)`.
        ("asan", sanitizers.split(',').any(|name| name == "address")),
        // Segments are mapped from the system, and not taken from the heap.
        ("maps", has_system && is_unix),
        // Compact regions have their range of addresses.
        ("reserves", has_system && is_wide && (is_unix || is_windows)),
    ];
    for (name, _) in conditions.iter().filter(|(_, holds)| *holds) {
        println!("cargo::rustc-cfg={name}");
    }
}
