// A library for `malloc_host.rs` to load. Each of its four threads leaves 10 MB behind, and forks once.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace foreign {
__attribute__((noinline)) void leak(std::vector<char *> &kept) {
    for (int turn = 0; turn < 1000; turn++) kept.push_back(new char[10000]());
}
}

extern "C" void work() {
    std::vector<std::thread> threads;
    for (int index = 0; index < 4; index++) {
        threads.emplace_back([] {
            thread_local std::string late(100000, 'x');
            std::vector<char *> kept;
            foreign::leak(kept);
            if (fork() == 0) {
                foreign::leak(kept);
                _exit(0);
            }
            int status = 1;
            if (wait(&status) < 0 || status != 0) abort();
        });
    }
    for (auto &thread : threads) thread.join();
}
