//! The embedded module.

use std::sync::Arc;

use regionscope::{BumpProvider, Profile, SystemProvider};
use wasm_opt::{ALGORITHMS, Options};

use crate::{Machine, assemble, optimise};

#[test]
fn the_optimised_module_is_smaller_and_computes_the_same() {
    let wasm = assemble(ALGORITHMS);
    let optimised = optimise(&wasm);
    assert_eq!(optimised.passed_through, 0);
    assert!(optimised.code_after < optimised.code_before);

    let (mut old, mut new) = (Machine::new(&wasm), Machine::new(&optimised.wasm));
    for name in ["sort", "crc32", "totient", "fibonacci", "primes", "collatz", "square_root"] {
        for n in [0, 1, 2, 27, 300] {
            assert_eq!(new.call(name, n), Ok(old.call(name, n).unwrap()), "{name}({n})");
            assert!(new.memory() == old.memory(), "{name}({n})");
        }
    }
}

#[test]
fn the_optimised_algorithms_give_the_known_answers() {
    let mut machine = Machine::new(&optimise(&assemble(ALGORITHMS)).wasm);
    for (name, n, answer) in [
        ("crc32", 4, 0x2144_df1c),
        ("totient", 36, 12),
        ("fibonacci", 30, 832_040),
        ("primes", 1000, 168),
        ("collatz", 27, 111),
        ("square_root", 2, 1414),
    ] {
        assert_eq!(machine.call(name, n), Ok(answer), "{name}({n})");
    }
    machine.call("sort", 100).unwrap();
    assert!(
        machine.memory()[..400]
            .as_chunks()
            .0
            .iter()
            .is_sorted_by_key(|&word| u32::from_le_bytes(word))
    );
}

#[test]
fn threads_and_providers_change_neither_the_output_nor_any_exact_figure_of_a_pass() {
    let wasm = assemble(ALGORITHMS);
    let run = |jobs, provider| {
        let profile = Profile::with_options("types".parse().unwrap());
        let optimised = wasm_opt::optimise(&wasm, &Options { jobs, provider }, &profile);
        let report = profile.report();
        let passes = report.walk().filter(|(_, row)| row.calls() > 0).map(|(depth, row)| {
            let bytes = (row.allocated(), row.retained(), row.peak(), row.requests());
            let calls = (row.per_call(), row.worst_units(), row.types());
            format!("{depth} {} {bytes:?} {calls:?}\n", row.name())
        });
        (optimised.unwrap().wasm, passes.collect::<String>())
    };
    let expected = run(1, None);
    assert!(expected.1.contains("quicksort") && expected.1.contains("Inst"), "{}", expected.1);
    assert_eq!(run(1, None), expected);
    assert_eq!(run(4, None), expected);
    assert_eq!(run(2, Some(Arc::new(SystemProvider::new()))), expected);
    assert_eq!(run(3, Some(Arc::new(BumpProvider::new()))), expected);
}
