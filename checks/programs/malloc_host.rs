//! Holds 20 MB of Rust's, and then loads and runs the library that `foreign.cpp` makes.

use std::ffi::{c_char, c_void};
use std::hint::black_box;

#[cfg(not(feature = "mimalloc"))]
#[global_allocator]
static HEAP: regionscope::Heap = regionscope::Heap::system();

#[cfg(feature = "mimalloc")]
#[global_allocator]
static HEAP: regionscope::Heap<mimalloc::MiMalloc> = regionscope::Heap::new(mimalloc::MiMalloc);

regionscope::count_malloc!();

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: i32) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn()>;
}

fn main() {
    let _profile = regionscope::ProcessProfile::from_env().unwrap();
    let pass = regionscope::pass("rust");
    let _held = black_box(std::thread::spawn(|| vec![vec![1u8; 1000]; 20_000]).join());
    drop(pass);
    let _pass = regionscope::pass("foreign");
    let work = unsafe { dlsym(dlopen(c"./libforeign.so".as_ptr(), 2), c"work".as_ptr()) };
    work.expect("the library should load")();
}
