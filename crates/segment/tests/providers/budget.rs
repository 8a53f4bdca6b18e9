use std::sync::{Arc, Barrier};
use std::{iter, panic, thread};

use regionscope_segment::{
    BudgetProvider, ProviderUsage, Refusal, Segment, SegmentProvider, SegmentSize, SystemProvider,
};

use crate::support::{KB, Loan, figures, size};

fn over(held: usize, allowed: usize) -> Option<Refusal> {
    Some(Refusal::OverBudget { held, allowed })
}

#[test]
fn a_budget_can_be_spent_to_the_byte_and_no_further() {
    let budget = BudgetProvider::new(SystemProvider::new(), 16 * KB);
    let first = Loan::new(&budget, 12 * KB);
    assert_eq!(Loan::try_new(&budget, 8 * KB).err(), over(12 * KB, 16 * KB));
    let _last = Loan::new(&budget, 4 * KB);
    assert_eq!(
        budget.acquire(size(1)).unwrap_err().to_string(),
        "over the provider's budget (16384 bytes held, 16384 allowed)"
    );
    drop(first);
    let _again = Loan::new(&budget, 8 * KB);
    assert_eq!(figures(&budget), [12, 16, 24, 12]);
}

#[test]
fn a_refusal_by_the_inner_provider_is_passed_on_and_costs_no_budget() {
    let inner = Arc::new(BudgetProvider::new(SystemProvider::new(), 8 * KB));
    let budget = BudgetProvider::new(Arc::clone(&inner), 12 * KB);
    let elsewhere = Loan::new(&inner, 4 * KB);
    assert_eq!(Loan::try_new(&budget, 8 * KB).err(), over(4 * KB, 8 * KB));
    drop(elsewhere);
    let _granted = Loan::new(&budget, 8 * KB);
    assert_eq!(figures(&budget), [8; 4]);
}

#[test]
fn a_panic_in_the_inner_provider_costs_no_budget() {
    struct Panics;
    // SAFETY: it lends nothing.
    unsafe impl SegmentProvider for Panics {
        fn acquire(&self, _: SegmentSize) -> Result<Segment, Refusal> {
            panic::resume_unwind(Box::new(()))
        }
        unsafe fn release(&self, _: Segment) {}
        fn usage(&self) -> ProviderUsage {
            ProviderUsage::default()
        }
    }
    let budget = BudgetProvider::new(Panics, 8 * KB);
    panic::catch_unwind(|| budget.acquire(size(8 * KB))).unwrap_err();
    assert_eq!(budget.acquire(size(12 * KB)).err(), over(0, 8 * KB));
}

#[test]
fn contending_threads_get_exactly_the_budget_between_them() {
    let system = Arc::new(SystemProvider::new());
    let (budget, barrier) = (BudgetProvider::new(Arc::clone(&system), 400 * KB), Barrier::new(8));
    let round = |_| {
        let loans: Vec<_> = iter::from_fn(|| Loan::try_new(&budget, 4 * KB).ok()).collect();
        barrier.wait();
        let granted = loans.len();
        drop(loans);
        barrier.wait();
        granted
    };
    let granted: usize = thread::scope(|scope| {
        let threads = [(); 8].map(|()| scope.spawn(|| (0..50).map(round).sum::<usize>()));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(granted, 50 * 100);
    assert_eq!([figures(&budget), figures(&system)], [[0, 400, 50 * 400, 0]; 2]);
}

#[test]
fn the_peak_stays_within_the_budget_while_threads_take_and_release() {
    let system = Arc::new(SystemProvider::new());
    let budget = BudgetProvider::new(Arc::clone(&system), 64 * KB);
    let work = |seed| {
        let (mut rng, mut loans) = (fastrand::Rng::with_seed(seed), Vec::new());
        for _ in 0..5000 {
            match Loan::try_new(&budget, rng.usize(..24 * KB)) {
                Ok(loan) => loans.push(loan),
                Err(_) => loans.clear(),
            }
        }
    };
    thread::scope(|scope| (0..8).for_each(|seed| drop(scope.spawn(move || work(seed)))));
    assert!(figures(&budget)[1] <= 64 && figures(&system)[1] <= 64);
    drop(Loan::new(&budget, 64 * KB));
}

#[cfg(feature = "std")]
#[test]
fn a_destructor_may_go_over_the_budget_while_unwinding() {
    let budget = BudgetProvider::new(SystemProvider::new(), 4 * KB);
    let unwound = panic::catch_unwind(|| {
        let _allocates = scopeguard::guard((), |()| drop(Loan::try_new(&budget, 8 * KB)));
        panic::resume_unwind(Box::new(()));
    });
    unwound.unwrap_err();
    assert_eq!(figures(&budget), [0, 8, 8, 0]);
    assert_eq!(Loan::try_new(&budget, 8 * KB).err(), over(0, 4 * KB));
}
