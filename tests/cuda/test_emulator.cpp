// The emulator notices the mistakes that it is there to notice.
#include <control.h>
#include <platform.cuh>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdarg>

extern "C" {
#include <cmocka.h>
}

namespace {

constexpr unsigned THREADS = 64, BLOCKS = 16;
using Numbers = std::array<unsigned, THREADS>;

unsigned *device_numbers() {
    void *memory = nullptr;
    const Numbers zeros{};
    cudaMalloc(&memory, sizeof zeros);
    cudaMemcpyAsync(memory, &zeros, sizeof zeros, cudaMemcpyHostToDevice, nullptr);
    cudaStreamSynchronize(nullptr);
    return static_cast<unsigned *>(memory);
}

Numbers run(void (*kernel)(unsigned *const &), unsigned blocks = 1, bool waits = true) {
    struct Call {
        decltype(kernel) body;
        unsigned *memory;
        bool waits;
    };
    void (*whole)(const Call &) = [](const Call &call) {
        if (call.waits)
            gpu::wait_for_earlier_kernels();
        call.body(call.memory);
    };
    unsigned *memory = device_numbers();
    Numbers numbers{};
    gpu::launch_kernel(whole, {blocks, THREADS, nullptr, true}, Call{kernel, memory, waits});
    cudaMemcpyAsync(&numbers, memory, sizeof numbers, cudaMemcpyDeviceToHost, nullptr);
    cudaFree(memory);
    return numbers;
}

bool kills(void (*mistake)()) {
    pid_t child = fork();
    if (child == 0) {
        const rlimit no_core = {0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        (void)std::signal(SIGSEGV, SIG_DFL);
        close(STDERR_FILENO);
        mistake();
        _exit(0);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status != 0;
}

template <bool WITH_BARRIER> void reverse(unsigned *const &out) {
    auto &shared = gpu::block_shared<Numbers>();
    shared[threadIdx.x] = threadIdx.x;
    if (WITH_BARRIER)
        __syncthreads();
    out[threadIdx.x] = THREADS - 1 - shared[THREADS - 1 - threadIdx.x];
}

void a_missing_barrier_changes_the_result(void ** /*state*/) {
    Numbers right = run(reverse<true>);
    for (unsigned at = 0; at < THREADS; at++)
        assert_int_equal(right[at], at);
    assert_true(run(reverse<false>) != right);
}

void blocks_run_in_a_changing_order(void ** /*state*/) {
    auto note_turn = [](unsigned *const &out) {
        if (threadIdx.x == 0)
            out[blockIdx.x] = out[BLOCKS]++;
    };
    Numbers first = run(note_turn, BLOCKS), second = run(note_turn, BLOCKS);
    assert_int_equal(first[BLOCKS], BLOCKS);
    assert_true(first != second);
    assert_true(std::is_permutation(first.begin(), first.end(), second.begin()));
}

void work_runs_only_when_it_is_waited_for(void ** /*state*/) {
    unsigned *memory = device_numbers(), number = 7;
    cudaMemcpyAsync(&number, memory, sizeof number, cudaMemcpyDeviceToHost, nullptr);
    assert_int_equal(number, 7);
    cudaStreamSynchronize(nullptr);
    assert_int_equal(number, 0);
    cudaFree(memory);
}

void mistakes_end_the_process(void ** /*state*/) {
    assert_false(kills([] { run(reverse<true>); }));
    assert_true(kills([] { run(reverse<true>, 1, false); }));
    assert_true(kills([] { (void)*static_cast<volatile unsigned *>(device_numbers()); }));
    assert_true(kills([] { run([](unsigned *const &out) { out[threadIdx.x + 1] = 0; }); }));
    assert_true(kills([] { run([](unsigned *const &out) { gpu::load_aligned<uint64_t>(out + 1); }); }));
    assert_true(kills([] {
        run([](unsigned *const &) {
            if (threadIdx.x != 5)
                __syncthreads();
        });
    }));
    assert_true(kills([] {
        run([](unsigned *const &) {
            if (threadIdx.x % 2)
                __shfl_xor_sync(~0U, 1, 2);
        });
    }));
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_barrier_changes_the_result),
        cmocka_unit_test(blocks_run_in_a_changing_order),
        cmocka_unit_test(work_runs_only_when_it_is_waited_for),
        cmocka_unit_test(mistakes_end_the_process),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
