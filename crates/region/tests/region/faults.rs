//! Faults that end the process, each committed in a process of its own.

use regionscope_region::Region;
use regionscope_region::collections::Vec;

use crate::support::in_subprocess;

/// Reads the byte that `prepare` returns, and gives the last words of the process that this ends.
#[cfg(unix)]
fn fatal_read(mut region: Region, prepare: fn(&mut Region) -> *const u8) -> String {
    let (status, errors) = in_subprocess(|| {
        let byte = prepare(&mut region);
        eprintln!("prepared");
        // SAFETY: none. This is the fault under test, and it ends only this process.
        unsafe { byte.read_volatile() };
    });
    assert!(errors.contains("prepared") && !status.success(), "{status}: {errors}");
    format!("{status}: {errors}")
}

/// A test for each way of making a bad pointer, which `$check` must find fatal.
#[cfg(unix)]
macro_rules! faults {
    ($check:ident: $($name:ident = $prepare:expr;)*) => {$(
        #[test]
        fn $name() {
            $check($prepare);
        }
    )*};
}

#[cfg(unix)]
mod under_the_guarded_provider {
    use super::{Region, Vec, fatal_read};

    fn check(prepare: fn(&mut Region) -> *const u8) {
        let region = Region::new_in(regionscope_segment::GuardedProvider::new());
        let last_words = fatal_read(region, prepare);
        assert!(last_words.contains("SEGV") || last_words.contains("SIGBUS"), "{last_words}");
    }

    faults! { check:
        use_after_reset_faults_though_the_region_is_in_use_again = |region| {
            let stale = &raw const *region.alloc(1);
            region.reset();
            region.alloc(2);
            stale
        };
        use_after_the_region_and_its_provider_are_dropped_faults = |region| std::mem::take(region).alloc(1);
        use_after_a_child_is_dropped_faults = |region| region.child("scratch").alloc(1);
        use_after_a_large_vector_is_dropped_faults = |region| Vec::with_capacity_in(4 << 20, region).as_ptr();
    }
}

#[cfg(all(asan, unix))]
mod under_address_sanitizer {
    use super::{Region, Vec, fatal_read};

    fn check(prepare: fn(&mut Region) -> *const u8) {
        let last_words = fatal_read(Region::new(), prepare);
        assert!(
            ["ERROR: AddressSanitizer", "READ of size 1 "]
                .iter()
                .all(|phrase| last_words.contains(phrase)),
            "{last_words}"
        );
    }

    faults! { check:
        an_overrun_into_free_bytes_is_caught = |region| region.alloc([0; 16]).as_ptr_range().end;
        an_overrun_into_rounding_is_caught = |region| {
            let end = region.alloc([0; 3]).as_ptr_range().end;
            region.alloc(0u64);
            end
        };
        an_overrun_of_an_oversize_block_is_caught = |region| region.alloc_slice_fill_copy(100_000, 0).as_ptr_range().end;
        use_after_reset_is_caught = |region| {
            let stale = &raw const *region.alloc(1);
            region.reset();
            stale
        };
        use_after_a_child_is_dropped_is_caught = |region| region.child("scratch").alloc(1);
        use_after_free_is_caught = |region| Vec::from_iter_in([1; 16], region).as_ptr();
        use_of_a_buffer_left_behind_is_caught = |region| {
            let mut bytes = Vec::from_iter_in([1; 16], region);
            let stale = bytes.as_ptr();
            region.alloc(0u64);
            bytes.push(2);
            bytes.into_bump_slice();
            stale
        };
        use_of_capacity_given_up_is_caught = |region| {
            let mut bytes = Vec::from_iter_in([1; 16], region);
            bytes.truncate(3);
            bytes.into_bump_slice().as_ptr_range().end
        };
    }
}

#[test]
fn a_collection_refused_outside_catch_limit_aborts() {
    let (status, errors) = in_subprocess(|| {
        let region = Region::new();
        region.set_allocation_limit(Some(0));
        crate::support::panics(|| Vec::<u8>::with_capacity_in(1234, &region).len());
    });
    assert!(!status.success() && errors.contains("allocation of 1234 bytes failed"), "{errors}");
}
