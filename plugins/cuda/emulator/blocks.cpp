// Runs a grid one block at a time, with blocks and threads in an order drawn from AXFOLD_EMULATOR_SEED.
// A thread gets a fiber of its own only when it has to wait.
#include "fiber.h"
#include "machine.h"

#include <cstdlib>
#include <numeric>
#include <random>

namespace emulator {

Index thread_index, block_index;
uint64_t blocks_started;

namespace {

constexpr unsigned MOST_THREADS = 1024, WARP = 32, MOST_COPIES = 16;

struct Copy {
    void *to;
    const void *from;
    unsigned bytes;
};

struct Thread {
    Fiber *fiber; // null until it first waits
    unsigned exchanges;
    unsigned copy_count;
    bool has_waited; // for earlier kernels
};

struct Barrier {
    unsigned arrived;
    int line;
};

struct {
    Trampoline trampoline;
    Kernel kernel;
    const void *argument;
    unsigned threads;
} grid;

Thread threads[MOST_THREADS];
Copy copies[MOST_THREADS][MOST_COPIES];
Barrier block_barrier, warp_barriers[MOST_THREADS / WARP];
uint64_t exchanged[2][MOST_THREADS]; // two, as a lane may give its next value before the others have read
unsigned finished_count;

// A stack, so that a warp that is released runs as far ahead of the others as it can.
unsigned ready[MOST_THREADS], ready_count;

Fiber host, fibers[MOST_THREADS], *idle[MOST_THREADS], *running = &host;
unsigned fiber_count, idle_count;

// Visits 0..count-1 from a random start by a random stride, which needs no memory and little time.
template <class Visit> void in_random_order(unsigned count, Visit visit) {
    static std::mt19937 random = [] {
        const char *seed = std::getenv("AXFOLD_EMULATOR_SEED"); // NOLINT(concurrency-mt-unsafe)
        return std::mt19937(seed ? unsigned(std::strtoul(seed, nullptr, 10)) : 1);
    }();
    auto at = unsigned(random() % count), stride = unsigned(random() % count);
    while (std::gcd(stride, count) != 1)
        stride++;
    for (unsigned visited = 0; visited < count; visited++) {
        visit(at);
        at += stride;
        at -= at >= count ? count : 0;
    }
}

void make_ready(unsigned first, unsigned count) {
    in_random_order(count, [&](unsigned at) { ready[ready_count++] = first + at; });
}

void work();

Fiber *take_idle_fiber() {
    if (idle_count > 0)
        return idle[--idle_count];
    fibers[fiber_count].start(work);
    return &fibers[fiber_count++];
}

void run_next() {
    Fiber *next = &host;
    if (ready_count > 0) {
        thread_index.x = ready[--ready_count];
        Fiber *waiting = threads[thread_index.x].fiber;
        next = waiting ? waiting : take_idle_fiber();
    }
    Fiber *current = running;
    running = next;
    if (next != current)
        current->switch_to(*next);
}

void work() {
    for (;;) {
        grid.trampoline(grid.kernel, grid.argument);
        if (threads[thread_index.x].copy_count != 0)
            stop("a thread ended with copies in flight");
        if (!threads[thread_index.x].has_waited)
            stop("a thread did not wait for earlier kernels");
        finished_count++;
        idle[idle_count++] = running;
        run_next();
    }
}

void arrive(Barrier &barrier, unsigned first, unsigned count, int line) {
    if (barrier.arrived > 0 && barrier.line != line)
        stop("threads wait at different barriers");
    barrier.line = line;
    if (++barrier.arrived == count) {
        barrier.arrived = 0;
        make_ready(first, count);
    }
    threads[thread_index.x].fiber = running;
    run_next();
}

void run_block(unsigned block) {
    block_index.x = block;
    blocks_started++;
    finished_count = 0;
    std::fill_n(threads, grid.threads, Thread{});
    make_ready(0, grid.threads);
    run_next();
    if (finished_count != grid.threads)
        stop("some threads never reached a barrier or shuffle that others wait at");
}

} // namespace

void run_grid(Trampoline trampoline, Kernel kernel, const void *argument, unsigned blocks,
              unsigned threads_per_block) {
    grid = {trampoline, kernel, argument, threads_per_block};
    in_random_order(blocks, run_block);
}

void synchronize_block(int line) {
    arrive(block_barrier, 0, grid.threads, line);
}

const uint64_t *exchange_in_warp(unsigned mask, uint64_t value, int line) {
    if (mask != ~0U)
        stop("only whole warps may exchange values");
    unsigned thread = thread_index.x, first = thread / WARP * WARP;
    uint64_t *values = exchanged[threads[thread].exchanges++ % 2];
    values[thread] = value;
    arrive(warp_barriers[thread / WARP], first, WARP, line);
    return values + first;
}

void note_wait() {
    threads[thread_index.x].has_waited = true;
}

void start_copy(void *to, const void *from, unsigned bytes) {
    unsigned &count = threads[thread_index.x].copy_count;
    if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % bytes != 0)
        stop("a copy to shared memory is misaligned");
    if (count == MOST_COPIES)
        stop("a thread has more copies in flight than the emulator can hold");
    copies[thread_index.x][count++] = {to, from, bytes};
}

void finish_copies() {
    for (unsigned &count = threads[thread_index.x].copy_count; count > 0; count--) {
        const Copy &copy = copies[thread_index.x][count - 1];
        std::memcpy(copy.to, copy.from, copy.bytes);
    }
}

} // namespace emulator
