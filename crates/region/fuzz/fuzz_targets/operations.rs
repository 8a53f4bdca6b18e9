//! Runs the fuzzer's bytes on the machine of the property tests.

#![no_main]

#[path = "../../tests/region/machine/mod.rs"]
mod machine;
#[path = "../../tests/region/spy.rs"]
mod spy;

libfuzzer_sys::fuzz_target!(|program: &[u8]| {
    machine::check(program);
});
