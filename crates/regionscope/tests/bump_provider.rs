//! `BumpProvider`, which keeps the contract of every provider and reuses its cuts.

#[macro_use]
#[path = "../../segment/tests/providers/contract.rs"]
mod contract;
#[path = "../../segment/tests/providers/support.rs"]
mod support;

use std::sync::Arc;

use regionscope::{BudgetProvider, BumpProvider, SegmentProvider};

use crate::support::{KB, Loan, figures, size};

contract!(bump, BumpProvider::new());

#[test]
fn a_released_segment_is_reused_for_any_size_of_its_class() {
    let bump = BumpProvider::new();
    let first = Loan::new(&bump, 68 * KB).start();
    assert_eq!(figures(&bump), [80, 80, 80, 0]);
    let larger = Loan::new(&bump, 80 * KB);
    assert_eq!((larger.start(), figures(&bump)), (first, [80; 4]));
    let _another = Loan::new(&bump, 68 * KB);
    assert_eq!(figures(&bump), [160, 160, 160, 148]);
}

#[test]
fn repeating_a_job_cuts_nothing_more() {
    let bump = BumpProvider::new();
    for _ in 0..100 {
        drop([4, 4, 8, 64, 256].map(|kb| Loan::new(&bump, kb * KB)));
    }
    assert_eq!(figures(&bump), [336, 336, 336, 0]);
}

/// LeakSanitizer checks that dropping the provider frees the segment all the same.
#[test]
fn a_segment_that_is_never_released_is_reported() {
    let bump = BumpProvider::new();
    drop(Loan::new(&bump, 4 * KB));
    let _forgotten = bump.acquire(size(8 * KB)).unwrap();
    assert_eq!(figures(&bump), [12, 12, 12, 8]);
}

#[test]
fn cached_cuts_do_not_count_against_a_budget() {
    let bump = Arc::new(BumpProvider::new());
    let budget = BudgetProvider::new(Arc::clone(&bump), 16 * KB);
    for kb in [16, 12, 8] {
        drop(Loan::new(&budget, kb * KB));
    }
    assert_eq!([figures(&budget), figures(&bump)], [[0, 16, 36, 0], [36, 36, 36, 0]]);
}

#[cfg(asan)]
#[test]
fn a_cut_is_poisoned_only_while_it_is_cached() {
    unsafe extern "C" {
        safe fn __asan_address_is_poisoned(address: *mut u8) -> i32;
    }
    let bump = BumpProvider::new();
    let start = Loan::new(&bump, 4 * KB).start();
    assert_eq!(__asan_address_is_poisoned(start), 1);
    let again = Loan::new(&bump, 4 * KB);
    assert_eq!((again.start(), __asan_address_is_poisoned(start)), (start, 0));
}
