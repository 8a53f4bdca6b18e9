//! Turns on the feature `allocator_api` only for a compiler that accepts it, so that the workspace
//! still builds with `--all-features`. Any other then reports the missing trait where it is used.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(allocator_api)");
    println!("cargo::rerun-if-env-changed=RUSTC_BOOTSTRAP");
    if cfg!(feature = "allocator_api") && accepts_unstable_features() {
        println!("cargo::rustc-cfg=allocator_api");
    }
}

fn accepts_unstable_features() -> bool {
    let rustc = env::var_os("RUSTC").expect("Cargo sets RUSTC");
    Command::new(rustc)
        .args(["-Zunstable-options", "--print=sysroot"])
        .output()
        .is_ok_and(|output| output.status.success())
}
