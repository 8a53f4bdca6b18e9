//! Timers, and the stack of those that are running on each thread.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, ptr};

use regionscope_tally::uncounted;

use crate::os::{self, CpuTime, HAS_CLOCK, Of};
use crate::registry::{Declared, kind};
use crate::{Statistic, StatisticValue};

kind! {
    /// Counts calls, and their wall, user and system time.
    ///
    /// Each thread is timed by itself, and the threads are added up. Time includes that of nested
    /// timers; *self* time is wall time without them. A timer that is started again inside itself
    /// counts every call, but the time once. Starting and stopping each make a system call. On
    /// `wasm32-unknown-unknown`, which has no clock, a timer only counts calls, and its row says so.
    ///
    /// ```
    /// # use regionscope_stats::{self as stats, StatisticValue};
    /// stats::declare!(static PARSE: stats::Timer = ("time/parse", "Parsing"));
    ///
    /// # if !cfg!(feature = "stats") { return; }
    /// stats::set_mask("time");
    /// for _file in 0..3 {
    ///     let _timing = PARSE.start();
    /// }
    /// let snapshot = stats::snapshot();
    /// assert!(matches!(snapshot.get("time/parse"), Some(StatisticValue::Timer { calls: 3, .. })));
    /// ```
    pub struct Timer {
        calls: AtomicU64 = AtomicU64::new(0),
        wall_nanos: AtomicU64 = AtomicU64::new(0),
        self_nanos: AtomicU64 = AtomicU64::new(0),
        cpu_nanos: AtomicU64 = AtomicU64::new(0),
        system_nanos: AtomicU64 = AtomicU64::new(0),
    }
}

impl Timer {
    /// Times this thread until the guard is dropped, which is when the call is recorded.
    ///
    /// Give the guard a name: `let _ = ..` drops it at once.
    #[inline]
    pub fn start(&'static self) -> Timing {
        let timer = self.header.is_on().then(|| {
            with_stack(|stack| stack.push(self, Clocks::now()));
            self
        });
        Timing { timer, same_thread: PhantomData }
    }

    fn stop(&'static self) {
        self.calls.fetch_add(1, Relaxed);
        with_stack(|stack| stack.pop(self, Clocks::now()));
    }

    fn figures(&self, has_cpu_time: bool) -> StatisticValue {
        let (calls, wall_nanos) = (self.calls.load(Relaxed), self.wall_nanos.load(Relaxed));
        // While a recursive call is open, the calls inside it have self time but no wall time yet.
        let self_nanos = self.self_nanos.load(Relaxed).min(wall_nanos);
        let (total, system) = (self.cpu_nanos.load(Relaxed), self.system_nanos.load(Relaxed));
        // A whole tick of system time may land in one short call. That evens out over many.
        let cpu_nanos = has_cpu_time.then(|| (total.saturating_sub(system), system.min(total)));
        StatisticValue::Timer { calls, wall_nanos, self_nanos, cpu_nanos }
    }
}

impl Declared for Timer {
    fn read(&self) -> Vec<Statistic> {
        let note = if HAS_CLOCK { "" } else { " (not timed: this target has no clock)" };
        let mut row = self.header.with(self.figures(os::cpu_time(Of::Thread).is_some()));
        row.description += note;
        vec![row]
    }
}

/// A running call of a [`Timer`]. Guards may be dropped in any order, but on their own thread.
///
/// ```compile_fail,E0277
/// # use regionscope_stats as stats;
/// stats::declare!(static PARSE: stats::Timer = ("time/parse", "Parsing"));
/// let timing = PARSE.start();
/// std::thread::spawn(move || drop(timing));
/// ```
#[derive(Debug)]
#[must_use = "the timer stops when this is dropped"]
pub struct Timing {
    /// `None` if the timer was off at the start.
    timer: Option<&'static Timer>,
    same_thread: PhantomData<*const ()>,
}

impl Drop for Timing {
    #[inline]
    fn drop(&mut self) {
        if let Some(timer) = self.timer {
            timer.stop();
        }
    }
}

/// This thread's clocks at one moment.
#[derive(Clone, Copy)]
struct Clocks {
    wall: Instant,
    cpu: CpuTime,
}

impl Clocks {
    fn now() -> Self {
        Self { wall: Instant::now(), cpu: os::cpu_time(Of::Thread).unwrap_or_default() }
    }
}

/// The calls that are open on one thread, outermost first.
struct TimerStack<'t> {
    calls: Vec<TimedCall<'t>>,
    /// When a call last began or ended.
    changed: Option<Instant>,
}

struct TimedCall<'t> {
    timer: &'t Timer,
    /// `None` inside another call of the same timer, which covers this one's time.
    start: Option<Clocks>,
    self_wall: Duration,
}

/// Does nothing without a clock, or late in a thread's exit, once the stack is gone. Such a call is
/// counted, not timed.
#[inline(never)]
fn with_stack(change: impl FnOnce(&mut TimerStack<'static>)) {
    thread_local!(static STACK: RefCell<TimerStack<'static>> = const { RefCell::new(TimerStack::new()) });
    if HAS_CLOCK {
        _ = uncounted(|| STACK.try_with(|stack| change(&mut stack.borrow_mut())));
    }
}

impl Drop for TimerStack<'_> {
    fn drop(&mut self) {
        uncounted(|| drop(mem::take(&mut self.calls)));
    }
}

impl<'t> TimerStack<'t> {
    const fn new() -> Self {
        Self { calls: Vec::new(), changed: None }
    }

    fn push(&mut self, timer: &'t Timer, now: Clocks) {
        self.charge_innermost(now.wall);
        let start = self.find(timer).is_none().then_some(now);
        self.calls.push(TimedCall { timer, start, self_wall: Duration::ZERO });
    }

    /// Ends the newest call of `timer`. Its guards are all alike, so whichever is dropped last ends
    /// the call that holds the start.
    fn pop(&mut self, timer: &Timer, now: Clocks) {
        self.charge_innermost(now.wall);
        let Some(index) = self.find(timer) else { return };
        let call = self.calls.remove(index);
        let add = |sum: &AtomicU64, time: Duration| sum.fetch_add(time.as_nanos() as u64, Relaxed);
        add(&timer.self_nanos, call.self_wall);
        if let Some(start) = call.start {
            add(&timer.wall_nanos, now.wall - start.wall);
            add(&timer.cpu_nanos, now.cpu.total.saturating_sub(start.cpu.total));
            add(&timer.system_nanos, now.cpu.system.saturating_sub(start.cpu.system));
        }
    }

    fn find(&self, timer: &Timer) -> Option<usize> {
        self.calls.iter().rposition(|call| ptr::eq(call.timer, timer))
    }

    fn charge_innermost(&mut self, now: Instant) {
        if let (Some(since), Some(call)) = (self.changed.replace(now), self.calls.last_mut()) {
            call.self_wall += now - since;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays starts (`A`) and stops (`a`) of two timers, one every 10 ns, of which 6 are user time
    /// and 3 system time. Checks each timer's wall and self time, in ticks.
    #[track_caller]
    fn check(events: &str, expected: [(u64, u64); 2]) {
        let timers = ["a", "b"].map(|name| Timer::__new(name, ""));
        let (mut stack, origin) = (TimerStack::new(), Instant::now());
        for (tick, event) in (0..).zip(events.chars()) {
            let [wall, user, system] = [10, 6, 3].map(|nanos| Duration::from_nanos(nanos * tick));
            let now = Clocks { wall: origin + wall, cpu: CpuTime { total: user + system, system } };
            match event {
                'A' => stack.push(&timers[0], now),
                'B' => stack.push(&timers[1], now),
                'a' => stack.pop(&timers[0], now),
                _ => stack.pop(&timers[1], now),
            }
        }
        let expected = expected.map(|(wall, own)| {
            let (wall_nanos, self_nanos, cpu_nanos) =
                (10 * wall, 10 * own, Some((6 * wall, 3 * wall)));
            StatisticValue::Timer { calls: 0, wall_nanos, self_nanos, cpu_nanos }
        });
        assert_eq!(timers.each_ref().map(|timer| timer.figures(true)), expected);
    }

    #[test]
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    fn timers_that_take_turns_within_a_tick_get_their_own_cpu_time() {
        static TIMERS: [Timer; 2] = [Timer::__new("a", ""), Timer::__new("b", "")];
        let cpu = || os::cpu_time(Of::Thread).unwrap().total;
        let began = cpu();
        for (timer, micros) in [(&TIMERS[0], 50), (&TIMERS[1], 150)].repeat(10) {
            with_stack(|stack| stack.push(timer, Clocks::now()));
            let until = cpu() + Duration::from_micros(micros);
            while cpu() < until {}
            timer.stop();
        }
        let [short, long] = TIMERS.each_ref().map(|timer| match timer.figures(true) {
            StatisticValue::Timer { cpu_nanos: Some(cpu), .. } => {
                Duration::from_nanos(cpu.0 + cpu.1)
            }
            other => panic!("{other:?}"),
        });
        assert!(short.as_micros() >= 500 && long.as_micros() >= 1500, "{short:?} {long:?}");
        assert!(short + long <= cpu() - began);
        // A clock that moves by ticks would pass those checks too, with twenty long waits.
        let steps = (0..100).map(|_| {
            let start = cpu();
            std::iter::repeat_with(cpu).find(|&now| now > start).unwrap() - start
        });
        assert!(steps.min().unwrap() < Duration::from_micros(100));
    }

    #[test]
    fn time_between_calls_is_not_counted() {
        check("AaBbAa", [(2, 2), (1, 1)]);
    }

    #[test]
    fn a_nested_timer_is_in_wall_time_but_not_self_time() {
        check("ABbBba", [(5, 3), (2, 2)]);
    }

    #[test]
    fn recursion_counts_time_once() {
        check("AAAaaa", [(5, 5), (0, 0)]);
        check("ABAaba", [(5, 3), (3, 2)]);
    }

    #[test]
    fn guards_may_be_dropped_out_of_order() {
        check("ABab", [(2, 1), (2, 2)]);
    }
}
