use regionscope_segment::{BumpProvider, SegmentProvider};

use crate::support::{KB, Loan, figures, size};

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
