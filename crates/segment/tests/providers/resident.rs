//! What the pool's figures are worth in physical memory.

use regionscope_segment::{PoolProvider, SegmentProvider};

use crate::process::{alone, status};
use crate::support::{KB, Loan, MB, figures, size};

fn resident() -> usize {
    status("RssAnon")
}

fn fill(total: usize, bytes: usize) -> Vec<Loan<'static>> {
    (0..total / bytes).map(|_| Loan::new(&PoolProvider, bytes)).collect()
}

#[test]
fn segments_of_any_size_take_at_most_a_tenth_more_than_they_say() {
    alone(|| {
        for bytes in [4 * KB, 12 * KB, 68 * KB, MB + 8 * KB, 2 * MB + 4 * KB, 33 * MB] {
            let before = resident();
            let loans = fill(34 * MB, bytes);
            let (grown, lent) = (resident() - before, loans.len() * bytes);
            assert!(grown <= lent + lent / 10, "{grown} for {lent}, in segments of {bytes}");
            drop(loans);
            PoolProvider.trim();
        }
    });
}

#[test]
fn a_smaller_segment_does_not_inherit_all_the_pages_of_a_shared_one() {
    alone(|| {
        let before = resident();
        std::thread::spawn(|| drop(fill(32 * MB, 2 * MB))).join().unwrap();
        let _loans = fill(17 * MB, MB + 8 * KB);
        assert!(resident() - before < 18 * MB);
    });
}

#[test]
fn spare_capacity_takes_no_memory() {
    alone(|| {
        let before = resident();
        for bytes in [2 * MB, 8 * MB, 40 * MB].repeat(10) {
            // SAFETY: the segment is new, and is never released.
            unsafe { PoolProvider.acquire(size(bytes)).unwrap().start().write(1) };
        }
        assert!(resident() - before < MB);
    });
}

#[test]
fn small_segments_dropped_in_scattered_order_leave_only_the_cap() {
    alone(|| {
        PoolProvider.set_cache_limit(4 * MB);
        let before = resident();
        let mut loans = fill(64 * MB, 4 * KB);
        fastrand::Rng::with_seed(1).shuffle(&mut loans);
        loans.truncate(MB / (4 * KB));
        assert_eq!(figures(&PoolProvider)[0], 5 * KB);
        assert!(resident() - before < 7 * MB);
        PoolProvider.trim();
        assert!(resident() - before < 3 * MB);
    });
}

#[test]
fn huge_pages_are_for_segments_that_will_be_filled_and_can_be_switched_off() {
    let asks_for_them = |bytes| {
        let start = PoolProvider.acquire_to_fill(size(bytes)).unwrap().start().addr().get();
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let holds_it = |line: &str| {
            let (low, high) = line.split(' ').next()?.split_once('-')?;
            let [low, high] = [low, high].map(|end| usize::from_str_radix(end, 16).unwrap());
            Some((low..high).contains(&start))
        };
        let mut entry = maps.lines().skip_while(|line| holds_it(line) != Some(true));
        entry.find(|line| line.starts_with("VmFlags")).unwrap().contains(" hg")
    };
    alone(|| {
        let has_them = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
        assert_eq!([MB, 2 * MB, 3 * MB].map(asks_for_them), [false, has_them, false]);
        PoolProvider.set_huge_pages(false);
        assert!(!asks_for_them(2 * MB));
    });
}
