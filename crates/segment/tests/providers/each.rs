//! The contract for each provider of this crate, and the sizes and figures that they share.

use std::sync::Arc;

use regionscope_segment::{BudgetProvider, SegmentProvider, SegmentSize, SystemProvider};

use crate::contract::LARGEST;
use crate::support::{KB, Loan, figures, size};

contract!(system, SystemProvider::new());
contract!(budget, BudgetProvider::new(SystemProvider::new(), usize::MAX));
contract!(pointers, Arc::new(Box::new(SystemProvider::new()) as Box<dyn SegmentProvider>));
#[cfg(all(feature = "std", unix))]
contract!(guarded, regionscope_segment::GuardedProvider::new());
#[cfg(feature = "std")]
contract!(pool, regionscope_segment::PoolProvider, crate::process::alone);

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
