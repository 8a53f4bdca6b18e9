//! A library that `host.rs` loads and unloads.

#[unsafe(no_mangle)]
extern "C" fn compile() {
    let region = regionscope_region::Region::new();
    (0..4000).for_each(|_| _ = region.alloc([1u8; 1000]));
}
