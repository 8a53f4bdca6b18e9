//! What the pool's figures are worth in physical memory.

use regionscope_segment::{PoolProvider, SegmentProvider, SegmentSize};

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
fn small_segments_dropped_in_scattered_order_go_back_to_the_system() {
    alone(|| {
        let before = resident();
        let mut loans = fill(64 * MB, 4 * KB);
        fastrand::Rng::with_seed(1).shuffle(&mut loans);
        loans.truncate(MB / (4 * KB));
        assert_eq!(figures(&PoolProvider)[0], KB + 640);
        assert!(resident() - before < 4 * MB);
        PoolProvider.trim();
        assert!(resident() - before < 3 * MB);
    });
}

/// Whether a new segment for a caller that has `filled` so many bytes asks for huge pages. If those have
/// been slow, it is filled with small ones at once instead.
fn asks_for_huge_pages(bytes: usize, filled: usize) -> bool {
    let before = resident();
    let start = PoolProvider.acquire_to_fill(size(bytes), filled).unwrap().start().addr().get();
    if resident() > before + MB {
        return true;
    }
    let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
    let holds_it = |line: &str| {
        let (low, high) = line.split(' ').next()?.split_once('-')?;
        let [low, high] = [low, high].map(|end| usize::from_str_radix(end, 16).unwrap());
        Some((low..high).contains(&start))
    };
    let mut entry = maps.lines().skip_while(|line| holds_it(line) != Some(true));
    entry.find(|line| line.starts_with("VmFlags")).unwrap().contains(" hg")
}

fn has_huge_pages_in_use() -> bool {
    let sizes = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
    sizes.split_whitespace().skip_while(|&word| word != "AnonHugePages:").nth(1) != Some("0")
}

#[test]
fn huge_pages_are_for_large_regions_and_can_be_switched_off() {
    alone(|| {
        let has_them = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
        assert_eq!(asks_for_huge_pages(2 * MB, 38 * MB), has_huge_pages_in_use());
        let asks = [MB, 2 * MB, 3 * MB].map(|bytes| asks_for_huge_pages(bytes, 40 * MB));
        assert_eq!(asks, [false, has_them, false]);
        PoolProvider.set_huge_pages(false);
        assert!(!asks_for_huge_pages(2 * MB, 40 * MB));
    });
}

#[test]
fn in_a_process_that_has_huge_pages_only_the_largest_region_gets_them_early() {
    alone(|| {
        // SAFETY: the segment is new, and is never released.
        unsafe { PoolProvider.acquire_to_fill(size(2 * MB), 40 * MB).unwrap().start().write(1) };
        let has_some = has_huge_pages_in_use();
        let asks = [2, 2, 4, 2].map(|filled| asks_for_huge_pages(2 * MB, filled * MB));
        assert_eq!(asks, [has_some, false, has_some, false]);
    });
}

#[test]
#[cfg(target_env = "gnu")]
fn pages_that_the_heap_has_kept_are_borrowed_and_given_back() {
    let fill_heap = || Vec::from_iter((0..20 * KB).map(|_| vec![1_u8; KB]));
    alone(|| {
        // The newest block keeps glibc from giving the system the others' pages.
        let _newest = fill_heap().pop();
        let before = resident();
        let loans = [MB, 2 * MB, 12 * MB].map(|bytes| Loan::new(&PoolProvider, bytes));
        assert_eq!(figures(&PoolProvider), [15 * KB; 4]);
        assert!(resident() < before + MB);
        drop(loans);
        assert_eq!(figures(&PoolProvider), [0, 15 * KB, 15 * KB, 0]);

        let mut segment = PoolProvider.acquire(size(MB)).unwrap();
        // SAFETY: the segment is the pool's, and each byte is inside it and written before it is read.
        unsafe {
            segment.start().write_bytes(7, MB);
            PoolProvider.zero(segment.start().add(1), MB - 2);
            for bytes in [3 * MB, MB] {
                assert!(PoolProvider.resize(&mut segment, size(bytes)));
                assert_eq!([0, MB / 2, MB - 1].map(|at| segment.start().add(at).read()), [7, 0, 7]);
            }
            PoolProvider.release(segment);
        }
        let _heap = fill_heap();
        assert!(resident() < before + 2 * MB);
    });
}

#[test]
#[cfg(target_env = "gnu")]
fn a_loop_settles_after_the_heap_that_it_borrowed_from_stops_keeping_its_pages() {
    let total_after = |rounds| {
        (0..rounds).for_each(|_| drop(Loan::new(&PoolProvider, 4 * MB)));
        figures(&PoolProvider)[2]
    };
    alone(|| {
        let _newest = Vec::from_iter((0..5 * KB).map(|_| vec![1_u8; KB])).pop();
        assert_eq!([total_after(5), figures(&PoolProvider)[0]], [20 * KB, 0]);
        let loan = Loan::new(&PoolProvider, 4 * MB);
        let start = loan.start();
        drop(loan);
        // SAFETY: the pages are inside a free block of the heap, which keeps nothing so far from its ends.
        let discard =
            || unsafe { libc::madvise(start.add(64 * KB).cast(), 3968 * KB, libc::MADV_DONTNEED) };
        let totals = [(); 50].map(|()| (discard(), total_after(1)));
        assert_eq!(totals[40], totals[49]);
    });
}

#[test]
fn tiny_segments_share_pages_which_go_back_once_all_are_free() {
    alone(|| {
        let take = |_| {
            let segment = PoolProvider.acquire(SegmentSize::TINY).unwrap();
            // SAFETY: the segment is new.
            unsafe { segment.start().write_bytes(1, 512) };
            segment
        };
        let (mut segments, before) = (Vec::with_capacity(16 * KB), resident());
        segments.extend((0..16 * KB).map(take));
        assert!((8 * MB..9 * MB).contains(&(resident() - before)));
        // SAFETY: the segments came from the pool, and nothing uses them.
        segments.drain(1..).for_each(|segment| unsafe { PoolProvider.release(segment) });
        PoolProvider.trim();
        assert!(resident() - before < MB);
    });
}
