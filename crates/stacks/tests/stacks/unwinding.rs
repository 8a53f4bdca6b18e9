//! Our own unwinder, beside the system's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::hint::black_box;

use regionscope_stacks::{MAX_DEPTH, capture, prepare};

use crate::{nested, resolve, stack};

thread_local! {
    static REQUESTS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        REQUESTS.set(REQUESTS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline(never)]
fn assert_same_as_the_system() {
    let (ours, mut theirs) = (stack(), Vec::new());
    backtrace::trace(|frame| (theirs.push(frame.ip().addr()), true).1);
    theirs.retain(|&address| address != 0);
    assert!(ours.len() > 5 && theirs.ends_with(&ours[2..]), "{ours:x?} {theirs:x?}");
}

#[test]
fn frames_of_any_size_and_alignment_unwind_as_the_system_has_them() {
    #[repr(align(256))]
    struct Aligned(#[expect(dead_code, reason = "it only takes room")] u8);

    prepare();
    let aligned = || (black_box(&Aligned(0)), nested(1, &assert_same_as_the_system)).1;
    let large = || (black_box(&[black_box(0u8); 600_000]), nested(1, &aligned)).1;
    // The second round takes its rules from the cache.
    (0..2).for_each(|_| nested(1, &large));
}

#[test]
fn a_new_threads_first_stack_needs_no_heap() {
    prepare();
    let first = || {
        let before = REQUESTS.get();
        (capture(&mut [0; MAX_DEPTH]).len(), REQUESTS.get() - before)
    };
    let (depth, requests) = std::thread::spawn(first).join().unwrap();
    assert!(depth > 3 && requests == 0, "{depth} {requests}");
}

#[test]
#[cfg(target_env = "gnu")]
fn a_fiber_has_its_own_frames() {
    thread_local!(static TAKEN: RefCell<Vec<usize>> = RefCell::default());
    extern "C" fn on_the_fiber() {
        TAKEN.set(nested(3, &stack));
    }

    prepare();
    let mut memory = vec![0u8; 256 << 10];
    // SAFETY: the fiber has a stack, and comes back here before that or either context is dropped.
    unsafe {
        let [mut here, mut fiber]: [libc::ucontext_t; 2] = std::mem::zeroed();
        libc::getcontext(&mut fiber);
        (fiber.uc_stack.ss_sp, fiber.uc_stack.ss_size) = (memory.as_mut_ptr().cast(), memory.len());
        fiber.uc_link = &mut here;
        libc::makecontext(&mut fiber, on_the_fiber, 0);
        libc::swapcontext(&mut here, &fiber);
    }
    let frames = resolve(&[&TAKEN.take()]).stacks.remove(0);
    assert!(frames.last().unwrap().function.ends_with("on_the_fiber"), "{frames:?}");
}

#[test]
fn lines_all_over_the_program_are_those_that_the_backtrace_crate_finds() {
    prepare();
    let near = (stack as *const ()).addr() - (1 << 20);
    let addresses = Vec::from_iter((0..4000).map(|step| [near + step * 1009]));
    let stacks = resolve(&Vec::from_iter(addresses.iter().map(|one| &one[..]))).stacks;
    let mut compared = 0;
    for ([address], frames) in addresses.iter().zip(stacks) {
        let mut theirs = Vec::new();
        backtrace::resolve(*address as _, |symbol| theirs.extend(symbol.lineno()));
        // The standard library's frames are only in theirs.
        for frame in frames.iter().filter(|frame| frame.line.is_some() || !theirs.is_empty()) {
            let is_lost = frame.file.is_none() && frame.function != "std::backtrace";
            assert!(
                !is_lost && frame.line.is_none_or(|it| theirs.contains(&it)),
                "{frame:?} {theirs:?}"
            );
            compared += 1;
        }
    }
    assert!(compared > 200, "{compared}");
}

#[test]
fn an_address_at_the_start_of_the_code_mapping_moves_no_other_line() {
    prepare();
    let stack = stack();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let starts = maps.lines().map(|line| usize::from_str_radix(line.split('-').next()?, 16).ok());
    let start = starts.flatten().filter(|&start| start <= stack[1]).max().unwrap();
    let alone = resolve(&[&stack]).stacks.remove(0);
    assert!(!alone.is_empty());
    assert_eq!(resolve(&[&stack, &[start + 1]]).stacks[0], alone);
}
