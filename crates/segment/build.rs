//! Sets `cfg(asan)` under AddressSanitizer, because `cfg(sanitize)` cannot be used on stable Rust.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_SANITIZE").is_ok_and(|list| list.split(',').any(|s| s == "address"))
    {
        println!("cargo::rustc-cfg=asan");
    }
}
