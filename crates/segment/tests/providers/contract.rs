//! What holds for every provider.

use std::sync::Mutex;
use std::thread;

use regionscope_segment::{Refusal, SegmentProvider};

use crate::support::{KB, Loan, MB, figures, size};

pub(crate) const LARGEST: usize = isize::MAX as usize - 4095;

/// Sizes either side of where the heap ends, the classes end and huge pages begin.
pub(crate) fn lends_every_size_whole_and_apart(provider: &impl SegmentProvider) {
    let edges = [4 * KB, 32 * KB, 64 * KB, 256 * KB, 2 * MB, 32 * MB];
    let sizes = edges.into_iter().flat_map(|edge| [edge - 4 * KB, edge, edge + 1]);
    for _cold_then_warm in 0..2 {
        let loans: Vec<_> = sizes.clone().map(|bytes| Loan::new(provider, bytes)).collect();
        let lent: usize = sizes.clone().map(|bytes| size(bytes).bytes()).sum();
        assert_eq!(provider.usage().unreturned(), lent as u64);
        drop(loans);
        assert_eq!(provider.usage().unreturned(), 0);
    }
}

pub(crate) fn refuses_an_impossible_size_and_counts_nothing(provider: &impl SegmentProvider) {
    let held = Loan::new(provider, 8 * KB);
    assert_eq!(provider.acquire(size(LARGEST)).unwrap_err(), Refusal::OutOfMemory);
    assert_eq!(figures(provider), [8; 4]);
    drop(held);
}

/// Sixteen threads swap segments through shared slots, so most go back on another thread.
pub(crate) fn stress(provider: &impl SegmentProvider, now_and_then: impl Fn() + Sync) {
    let slots: [Mutex<Option<Loan<'_>>>; 32] = Default::default();
    let work = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        for turn in 0..500 {
            let most = if turn % 50 == 0 { 3 * MB } else { 100 * KB };
            let loan = Loan::new(provider, rng.usize(..most));
            let older = slots[rng.usize(..slots.len())].lock().unwrap().replace(loan);
            drop(older);
            let [current, peak, total, _] = figures(provider);
            assert!(current <= peak && peak <= total, "{current} {peak} {total}");
            if turn % 100 == 0 {
                now_and_then();
            }
        }
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..16).map(|seed| scope.spawn(move || work(seed))).collect();
        // Unlike the end of the scope, `join` waits for thread-locals' destructors.
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
    drop(slots);
    assert_eq!(provider.usage().unreturned(), 0);
}

macro_rules! contract {
    ($name:ident, $provider:expr) => {
        contract!($name, $provider, |test: fn()| test());
    };
    ($name:ident, $provider:expr, $run:expr) => {
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[test]
            fn lends_every_size_whole_and_apart() {
                $run(|| crate::contract::lends_every_size_whole_and_apart(&$provider));
            }

            #[test]
            fn refuses_an_impossible_size_and_counts_nothing() {
                $run(|| crate::contract::refuses_an_impossible_size_and_counts_nothing(&$provider));
            }

            #[test]
            fn loses_and_shares_no_segment_under_many_threads() {
                $run(|| crate::contract::stress(&$provider, || ()));
            }
        }
    };
}
