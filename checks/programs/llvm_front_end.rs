//! A small front end on LLVM's C interface. It compiles as many generated functions as its first argument
//! says, and with a second argument it leaks copies of the module. It prints how far each pass raised `VmHWM`.

use std::ffi::{CString, c_char, c_void};
use std::hint::black_box;
use std::ptr::null_mut;

#[global_allocator]
static HEAP: regionscope::Heap = regionscope::Heap::system();

#[cfg(feature = "malloc")]
regionscope::count_malloc!();

type Ref = *mut c_void;
type Text = *const c_char;

#[link(name = "LLVM-14")]
unsafe extern "C" {
    fn LLVMModuleCreateWithName(name: Text) -> Ref;
    fn LLVMCloneModule(module: Ref) -> Ref;
    fn LLVMInt64Type() -> Ref;
    fn LLVMFunctionType(result: Ref, parameters: *const Ref, count: u32, is_variadic: i32) -> Ref;
    fn LLVMAddFunction(module: Ref, name: Text, signature: Ref) -> Ref;
    fn LLVMGetParam(function: Ref, index: u32) -> Ref;
    fn LLVMAppendBasicBlock(function: Ref, name: Text) -> Ref;
    fn LLVMCreateBuilder() -> Ref;
    fn LLVMPositionBuilderAtEnd(builder: Ref, block: Ref);
    fn LLVMBuildBinOp(builder: Ref, operation: u32, left: Ref, right: Ref, name: Text) -> Ref;
    fn LLVMBuildRet(builder: Ref, value: Ref) -> Ref;
    fn LLVMCreatePassBuilderOptions() -> Ref;
    fn LLVMRunPasses(module: Ref, passes: Text, machine: Ref, options: Ref) -> Ref;
    fn LLVMWriteBitcodeToMemoryBuffer(module: Ref) -> Ref;
}

/// An operation of LLVM's, on the last value and the one that many before it.
type Step = (u32, usize);

fn resident_peak() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
}

fn in_pass<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let (before, _pass) = (resident_peak(), regionscope::pass(name));
    let result = black_box(work());
    println!("{name} {}", resident_peak().saturating_sub(before));
    result
}

// Each pass is a function of its own, so that another profiler's stacks tell them apart.
#[inline(never)]
fn pass_parse(functions: usize) -> Vec<Vec<Step>> {
    let step = |at: usize| ([8, 12, 25, 10][at * at / 3 % 4], at * 7 % 5 + 1);
    (0..functions).map(|function| (function..function + 100).map(step).collect()).collect()
}

#[inline(never)]
unsafe fn pass_lower(functions: &[Vec<Step>]) -> Ref {
    unsafe {
        let (module, builder) = (LLVMModuleCreateWithName(c"unit".as_ptr()), LLVMCreateBuilder());
        let signature = LLVMFunctionType(LLVMInt64Type(), [LLVMInt64Type(); 6].as_ptr(), 6, 0);
        for (index, steps) in functions.iter().enumerate() {
            let name = CString::new(format!("function{index}")).unwrap();
            let function = LLVMAddFunction(module, name.as_ptr(), signature);
            LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlock(function, c"entry".as_ptr()));
            let mut values = Vec::from_iter((0..6).map(|at| LLVMGetParam(function, at)));
            for &(operation, back) in steps {
                let (left, right) = (values[values.len() - 1], values[values.len() - 1 - back]);
                values.push(LLVMBuildBinOp(builder, operation, left, right, c"value".as_ptr()));
            }
            LLVMBuildRet(builder, values[values.len() - 1]);
        }
        module
    }
}

#[inline(never)]
unsafe fn pass_optimize(module: Ref, leaks: usize) {
    unsafe {
        let passes = c"function(early-cse,instcombine,reassociate,gvn)";
        assert!(
            LLVMRunPasses(module, passes.as_ptr(), null_mut(), LLVMCreatePassBuilderOptions())
                .is_null()
        );
        (0..leaks).for_each(|_| _ = black_box(LLVMCloneModule(module)));
    }
}

#[inline(never)]
unsafe fn pass_snapshot(module: Ref) -> Ref {
    black_box(unsafe { LLVMCloneModule(module) })
}

#[inline(never)]
unsafe fn pass_emit(module: Ref) -> Ref {
    black_box(unsafe { LLVMWriteBitcodeToMemoryBuffer(module) })
}

fn main() {
    let _profile = regionscope::ProcessProfile::from_env().unwrap();
    let number = |at| std::env::args().nth(at).map_or(0, |word| word.parse().unwrap());
    let functions = in_pass("parse", || pass_parse(number(1)));
    unsafe {
        let module = in_pass("lower", || pass_lower(&functions));
        in_pass("optimize", || pass_optimize(module, number(2)));
        in_pass("emit", || pass_emit(module));
        in_pass("snapshot", || pass_snapshot(module));
    }
}
