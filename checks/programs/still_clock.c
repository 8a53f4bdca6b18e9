// Preload this to stop the monotonic clock of a Rust program on Linux. Its timed waits still end.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

static long (*system_call)(long, ...);

// The standard library waits until a time on this clock. That is now the length of the wait.
long syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (!system_call) system_call = dlsym(RTLD_NEXT, "syscall");
    if (number == SYS_futex && b == FUTEX_WAIT_BITSET_PRIVATE) b = FUTEX_WAIT_PRIVATE;
    return system_call(number, a, b, c, d, e, f);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    *time = (struct timespec){0};
    return clock == CLOCK_MONOTONIC ? 0 : syscall(SYS_clock_gettime, clock, (long)time, 0, 0, 0, 0);
}
