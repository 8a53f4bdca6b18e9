//! Runs the region crate's own `Lease` under loom, through each order in which two threads can use it.
//! Threads are preempted at most twice, unless `LOOM_MAX_PREEMPTIONS` allows more.
//!
//! One thread ends the lease, as `take_report` does. The other has the region.

#[path = "../../crates/region/src/accounting/lease.rs"]
#[expect(unreachable_pub, reason = "it is public in its own crate")]
mod lease;

use std::ptr::without_provenance_mut;

use loom::sync::atomic::{AtomicPtr, AtomicUsize, Ordering, fence};
use loom::sync::{Arc, Mutex};
use loom::thread;

use self::lease::Lease;

#[derive(Debug)]
struct Bounds {
    cursor: AtomicPtr<u8>,
    limit: AtomicUsize,
}

/// The addresses of the region's first segment and of its second, and the length of a lease.
const FIRST: usize = 0x1000;
const SECOND: usize = 0x8000;
const LENGTH: usize = 64;

/// The first thread's record: whether it has the lease listed, and the bytes that it has charged.
struct Lessee {
    is_listed: bool,
    charged: usize,
}

fn end_if_listed(lessee: &Mutex<Lessee>, lease: &Lease) {
    let mut lessee = lessee.lock().unwrap();
    if std::mem::take(&mut lessee.is_listed) {
        let used = lease.end();
        assert!(used.live <= used.most && used.most <= LENGTH, "{used:?}");
        lessee.charged += used.live;
    }
}

fn cursor(lease: &Lease) -> usize {
    lease.bounds.cursor.load(Ordering::Relaxed).addr()
}

fn set_cursor(lease: &Lease, address: usize) {
    lease.bounds.cursor.store(without_provenance_mut(address), Ordering::Relaxed);
}

fn may_reach(lease: &Lease, end: usize) -> bool {
    [&lease.bounds.limit, &lease.tied_limit].iter().any(|it| end <= it.load(Ordering::Relaxed))
}

/// The fast paths. Each says whether it could do without the slow path.
fn request(lease: &Lease) -> bool {
    let end = cursor(lease) + 8;
    let fits = may_reach(lease, end);
    if fits {
        set_cursor(lease, end);
    }
    fits
}

fn release(lease: &Lease) -> bool {
    let is_inside = may_reach(lease, cursor(lease)) && lease.release(cursor(lease), 8);
    if is_inside {
        set_cursor(lease, cursor(lease) - 8);
    }
    is_inside
}

fn check(steps: &'static [fn(&Lease) -> bool], is_tied: bool) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = model.preemption_bound.or(Some(2));
    model.check(move || {
        let cursor_at = AtomicPtr::new(without_provenance_mut(FIRST + 8));
        let bounds = Bounds { cursor: cursor_at, limit: AtomicUsize::new(0) };
        let lease = Arc::new(Lease::with_bounds(bounds));
        let open = |lease: &Lease, start| {
            lease.open(start, start + LENGTH, true);
            if is_tied {
                lease.tie(start + LENGTH);
            }
        };
        open(&lease, FIRST);
        let lessee = Arc::new(Mutex::new(Lessee { is_listed: true, charged: 0 }));
        let first_thread = thread::spawn({
            let (lease, lessee) = (lease.clone(), lessee.clone());
            move || end_if_listed(&lessee, &lease)
        });

        let done = steps.iter().take_while(|step| step(&lease)).count();
        let live = cursor(&lease) - FIRST;
        // The slow path goes on in another segment, and only then has the lease ended.
        lease.seal(cursor(&lease));
        set_cursor(&lease, SECOND);
        end_if_listed(&lessee, &lease);
        // It takes the account with exactly what was charged, and so can charge the rest itself.
        let charged = lessee.lock().unwrap().charged;
        assert!(charged.abs_diff(live) <= 8 * done, "{charged} of {live}");
        assert!(!request(&lease), "the fast path is still open");

        // The first thread must neither read nor write the next lease.
        open(&lease, SECOND);
        first_thread.join().unwrap();
        assert_eq!(lessee.lock().unwrap().charged, charged);
        assert!(request(&lease));
        assert_eq!(lease.peek().live, 8);
    });
}

#[test]
fn the_end_of_a_lease_misses_only_the_requests_that_race_with_it() {
    check(&[request, request], false);
    check(&[request, request], true);
}

#[test]
fn so_are_releases() {
    check(&[release, request], false);
    check(&[release, request], true);
}
