//! Each figure comes from a process of its own, on one of two global allocators.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_char;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use mimalloc::MiMalloc;

pub const HEAPS: [&str; 2] = ["system", "mimalloc"];

/// mimalloc if the variable `ON_MIMALLOC` is set, and otherwise the system's allocator.
struct ChosenHeap;

#[global_allocator]
static HEAP: ChosenHeap = ChosenHeap;

static CHOSEN: LazyLock<&(dyn GlobalAlloc + Sync)> = LazyLock::new(|| {
    unsafe extern "C" {
        fn getenv(name: *const c_char) -> *const c_char;
    }
    // SAFETY: nothing changes the environment. `env::var` would need the heap.
    if unsafe { getenv(c"ON_MIMALLOC".as_ptr()) }.is_null() { &System } else { &MiMalloc }
});

// SAFETY: every call goes to the same allocator, with the caller's promises.
#[expect(unsafe_op_in_unsafe_fn, reason = "each method is one such call")]
unsafe impl GlobalAlloc for ChosenHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CHOSEN.alloc(layout)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        CHOSEN.dealloc(block, layout);
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        CHOSEN.realloc(block, layout, size)
    }
}

/// The bytes that are resident now and at the most, without code.
pub fn resident() -> (usize, usize) {
    let status = fs::read_to_string("/proc/self/status").expect("this benchmark needs Linux");
    let bytes = |field| {
        let kb = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        kb.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024
    };
    (bytes("RssAnon:"), bytes("VmHWM:") - bytes("RssFile:"))
}

/// Runs `job` on a region and on bumpalo, and returns the two figures in MB.
pub fn compare(heap: &str, job: &[String]) -> [f64; 2] {
    ["region", "bumpalo"].map(|arena| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.envs((heap == "mimalloc").then_some(("ON_MIMALLOC", "1")));
        let output = command.args(["--job", arena]).args(job).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).parse::<f64>().unwrap() / 1e6
    })
}
