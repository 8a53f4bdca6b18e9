// Preload this into a Rust program on Linux, so that the time which valgrind takes does not change
// what the program does. The monotonic clock stands still, and threads that poll do so far less often.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

// About how many times slower a program is under valgrind, on a busy machine.
#define SLOWER 100

static long (*system_call)(long, ...);

static struct timespec stretched(long long nanos) {
    return (struct timespec){nanos * SLOWER / 1000000000, nanos * SLOWER % 1000000000};
}

// The standard library waits until a time on the monotonic clock, which is now the length of the wait.
long syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (!system_call) system_call = dlsym(RTLD_NEXT, "syscall");
    if (number != SYS_futex || b != FUTEX_WAIT_BITSET_PRIVATE || !d) return system_call(number, a, b, c, d, e, f);
    const struct timespec *until = (const struct timespec *)d;
    struct timespec wait = stretched(until->tv_sec * 1000000000LL + until->tv_nsec);
    return system_call(number, a, FUTEX_WAIT_PRIVATE, c, &wait);
}

int usleep(unsigned micros) {
    struct timespec wait = stretched(micros * 1000LL);
    return nanosleep(&wait, 0);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    *time = (struct timespec){0};
    return clock == CLOCK_MONOTONIC ? 0 : syscall(SYS_clock_gettime, clock, (long)time, 0, 0, 0, 0);
}
