use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;

use regionscope_segment::GuardedProvider;

use crate::process::output_of;
use crate::support::{KB, Loan, MB, figures};

/// Checks that `touch` faults on the last byte of a segment that was usable until its release.
fn check_fault(bytes: usize, touch: unsafe fn(*mut u8)) {
    let output = output_of(|| {
        let guarded = GuardedProvider::new();
        let loan = Loan::new(&guarded, bytes);
        let last = loan.start().wrapping_add(bytes - 1);
        drop(loan);
        let _would_reuse_the_address = Loan::new(&guarded, bytes);
        eprintln!("released");
        // SAFETY: none. This is the fault under test, and it ends only this process.
        unsafe { touch(last) };
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    let killed = matches!(output.status.signal(), Some(libc::SIGSEGV | libc::SIGBUS));
    assert!(errors.contains("released"), "{errors}");
    assert!(killed || errors.contains("Sanitizer: SEGV"), "{}: {errors}", output.status);
}

#[test]
fn reading_a_released_segment_faults() {
    // SAFETY: the caller passes a valid pointer.
    check_fault(4 * KB, |byte| _ = unsafe { byte.read_volatile() });
}

#[test]
fn writing_to_a_released_segment_of_huge_pages_faults() {
    // SAFETY: the caller passes a valid pointer.
    check_fault(2 * MB + 4 * KB, |byte| unsafe { byte.write_volatile(0) });
}

/// More segments than Linux lets a process have mappings.
#[test]
fn addresses_are_never_reused_and_mappings_do_not_run_out() {
    let guarded = GuardedProvider::new();
    let starts: HashSet<_> = (0..70_000).map(|_| Loan::new(&guarded, 4 * KB).start()).collect();
    assert_eq!((starts.len(), figures(&guarded)), (70_000, [0, 4, 280_000, 0]));
}
