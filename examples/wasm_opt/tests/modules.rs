//! Whole modules: what passes through, what is removed, and what is refused.

use wasm_opt::ALGORITHMS;

use crate::{assemble, optimise, try_optimise};

#[test]
fn functions_that_cannot_be_handled_pass_through_and_are_counted() {
    let wasm = assemble(&format!(
        "(module
            (func nop (block (try_table (catch_all 0))))
            (func nop (br_on_null 0 (ref.null func)) drop)
            (func (local (ref func)) nop)
            (func (local {}) nop)
            (func))",
        "i32 ".repeat(20_000)
    ));
    let optimised = optimise(&wasm);
    assert_eq!((optimised.functions, optimised.passed_through), (5, 4));
    assert_eq!(optimised.wasm, wasm);
}

#[test]
fn vectors_references_and_tail_calls_are_handled() {
    let optimised = optimise(&assemble(
        "(module (type (struct (field i32)))
            (func (param (ref 0) v128) (result i32) (local (ref null 0) v128)
                (local.set 2 (local.get 0))
                (local.set 3 (i32x4.splat (struct.get 0 0 (local.get 2))))
                (return_call 0 (ref.as_non_null (local.get 2)) (local.get 3))))",
    ));
    assert_eq!(optimised.passed_through, 0);
}

#[test]
fn stale_names_and_debug_information_go_and_other_sections_stay() {
    let optimised = optimise(&assemble(
        r#"(module $m (@custom ".debug_line" "x") (@custom "licence" "y")
            (func $f (local $unused i32) (block $label)))"#,
    ));
    assert_eq!(optimised.stale_sections, [".debug_line"]);
    assert_eq!(
        optimised.wasm,
        assemble(r#"(module $m (@custom "licence" "y") (func $f (block)))"#)
    );
}

#[test]
fn a_broken_name_section_is_removed() {
    let optimised = optimise(&assemble(r#"(module (@custom "name" "\01\7f"))"#));
    assert_eq!(optimised.stale_sections, ["name"]);
}

#[test]
fn errors_name_their_cause() {
    for (text, cause) in [
        ("(module (func) (func $bad i32.add))", "func[1] bad is not valid: type mismatch"),
        (r#"(module (@custom "linking" ""))"#, "link it first"),
    ] {
        let message = format!("{:#}", try_optimise(&assemble(text)).unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_damaged_module_is_refused_or_comes_out_valid() {
    let wasm = assemble(ALGORITHMS);
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..400 {
        let mut damaged = wasm.clone();
        let at = rng.usize(..wasm.len());
        if round % 4 == 0 {
            damaged.truncate(at);
        } else {
            damaged[at] = rng.u8(..);
        }
        if wasmparser::validate(&damaged).is_ok() {
            optimise(&damaged);
        } else {
            assert!(try_optimise(&damaged).is_err(), "round {round}");
        }
    }
}
