//! What each pass does to a function, and what it must leave alone.

use crate::{assemble, optimise};

fn module(body: &str) -> Vec<u8> {
    assemble(&format!("(module (memory 1) (func (param i32) (result i32) {body}))"))
}

#[track_caller]
fn check(before: &str, after: &str) {
    assert_eq!(optimise(&module(before)).wasm, module(after), "{before}");
}

#[track_caller]
fn check_unchanged(body: &str) {
    check(body, body);
}

#[test]
fn constants_fold_through_locals() {
    check(
        "(local i32) (local.set 1 (i32.const 6)) (i32.mul (local.get 1) (i32.const 7))",
        "i32.const 42",
    );
}

#[test]
fn identities_fold() {
    check("local.get 0 i64.extend_i32_u i64.const 0 i64.add i32.wrap_i64", "local.get 0");
}

#[test]
fn branches_on_constants_keep_one_arm() {
    let arms = "if (result i32) i32.const 1 else i32.const 2 end";
    check(&format!("i32.const 9 {arms}"), "block (result i32) i32.const 1 end");
    check(&format!("i32.const 0 {arms}"), "block (result i32) i32.const 2 end");
    check("local.get 0 i32.const -1 br_table 0 0", "local.get 0 br 0");
}

#[test]
fn traps_stay_even_if_their_result_is_dropped() {
    check_unchanged("(i32.div_s (i32.const 0x80000000) (i32.const -1))");
    check_unchanged("(drop (i32.rem_u (i32.const 1) (i32.const 0))) local.get 0");
    check_unchanged("(drop (i32.load (local.get 0))) local.get 0");
    check_unchanged("(drop (i32.trunc_f32_s (f32.const nan))) local.get 0");
}

#[test]
fn unreachable_code_goes_and_the_rest_stays_valid() {
    check("local.get 0 return i32.add block end", "local.get 0 return");
    check("loop br 0 end i32.const 1", "loop br 0 end unreachable");
}

#[test]
fn a_dead_store_goes_with_its_pure_operands() {
    check(
        "(local i32) (local.set 1 (i32.add (i32.load (local.get 0)) (local.get 0))) i32.const 1",
        "(drop (i32.load (local.get 0))) i32.const 1",
    );
}

#[test]
fn locals_that_are_never_live_together_share_a_slot() {
    check(
        "(local f64 i32) (local.set 2 (local.get 0)) block end (i32.mul (local.get 2) (local.get 2))",
        "block end (i32.mul (local.get 0) (local.get 0))",
    );
}

#[test]
fn a_local_that_starts_at_zero_does_not_take_a_parameters_slot() {
    check_unchanged("(local i32) block end local.get 1");
}

#[test]
fn a_table_of_many_nested_cases_needs_no_deep_stack() {
    let cases = 30_000;
    let depths: String = (0..cases).map(|depth| format!("{depth} ")).collect();
    let (open, close) = ("block ".repeat(cases), "end local.get 0 br_if 0 ".repeat(cases));
    check_unchanged(&format!("loop {open} local.get 0 br_table {depths} {close} end local.get 0"));
}
