//! What holds for every provider.

use std::sync::{Arc, Mutex};
use std::thread;

use regionscope_segment::{BudgetProvider, Refusal, SegmentProvider, SegmentSize, SystemProvider};

use crate::support::{KB, Loan, MB, figures, size};

const LARGEST: usize = isize::MAX as usize - 4095;

/// Sizes either side of where the heap ends, huge pages begin and the pool stops caching.
fn lends_every_size_whole_and_apart(provider: &impl SegmentProvider) {
    let edges = [4 * KB, 32 * KB, 64 * KB, 2 * MB, 32 * MB];
    let sizes = edges.into_iter().flat_map(|edge| [edge - 4 * KB, edge, edge + 1]);
    for _cold_then_warm in 0..2 {
        let loans: Vec<_> = sizes.clone().map(|bytes| Loan::new(provider, bytes)).collect();
        let lent: usize = sizes.clone().map(|bytes| size(bytes).bytes()).sum();
        assert_eq!(provider.usage().unreturned(), lent as u64);
        drop(loans);
        assert_eq!(provider.usage().unreturned(), 0);
    }
}

fn refuses_an_impossible_size_and_counts_nothing(provider: &impl SegmentProvider) {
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
            use super::*;

            #[test]
            fn lends_every_size_whole_and_apart() {
                $run(|| super::lends_every_size_whole_and_apart(&$provider));
            }

            #[test]
            fn refuses_an_impossible_size_and_counts_nothing() {
                $run(|| super::refuses_an_impossible_size_and_counts_nothing(&$provider));
            }

            #[test]
            fn loses_and_shares_no_segment_under_many_threads() {
                $run(|| stress(&$provider, || ()));
            }
        }
    };
}

contract!(system, SystemProvider::new());
contract!(budget, BudgetProvider::new(SystemProvider::new(), usize::MAX));
contract!(pointers, Arc::new(Box::new(SystemProvider::new()) as Box<dyn SegmentProvider>));
#[cfg(feature = "std")]
contract!(bump, regionscope_segment::BumpProvider::new());
#[cfg(all(feature = "std", unix))]
contract!(guarded, regionscope_segment::GuardedProvider::new());
#[cfg(feature = "std")]
contract!(pool, regionscope_segment::PoolProvider, crate::support::process::alone);

#[test]
fn sizes_round_up_to_pages_and_stop_at_the_largest_layout() {
    let sizes = [0, 1, 4096, 4097, LARGEST, LARGEST + 1, usize::MAX];
    assert_eq!(
        sizes.map(|bytes| SegmentSize::at_least(bytes).map(SegmentSize::bytes)),
        [Some(4096), Some(4096), Some(4096), Some(8192), Some(LARGEST), None, None]
    );
    assert_eq!(Ok(size(LARGEST).layout()), std::alloc::Layout::from_size_align(LARGEST, 4096));
}

#[test]
fn current_peak_total_and_unreturned_are_kept_apart() {
    let system = SystemProvider::new();
    assert_eq!(figures(&system), [0; 4]);
    let (small, large) = (Loan::new(&system, 4 * KB), Loan::new(&system, 100 * KB));
    drop(large);
    let later = Loan::new(&system, 8 * KB);
    assert_eq!(figures(&system), [12, 104, 112, 12]);
    drop((small, later));
    assert_eq!(figures(&system), [0, 104, 112, 0]);
}
