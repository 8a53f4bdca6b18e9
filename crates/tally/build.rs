//! Tells the crate whether `count_malloc!` can work. Only a build script can see a sanitizer on stable Rust.

fn main() {
    let cfg = |name| std::env::var(format!("CARGO_CFG_{name}")).unwrap_or_default();
    let has_glibc = cfg("TARGET_OS") == "linux" && cfg("TARGET_ENV") == "gnu";
    let is_checked = !cfg("SANITIZE").is_empty() || std::env::var_os("CARGO_CFG_MIRI").is_some();
    println!("cargo::rerun-if-changed=build.rs\ncargo::rustc-check-cfg=cfg(can_count_malloc)");
    if has_glibc && !is_checked && !cfg("TARGET_FEATURE").contains("crt-static") {
        println!("cargo::rustc-cfg=can_count_malloc");
    }
}
