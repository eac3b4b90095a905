// For each byte of the key, each warp counts the digits of its stretch; a scan of the counts gives every digit of
// every stretch its place; and the warps go over their stretches again, moving the items.
#include "kernels/sort.cuh"

#include "kernels/kernels.cuh"

namespace gpu {
namespace {

constexpr int THREADS = 128, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, STRETCH = 1024;

struct Round {
    const Keyed *from;
    Keyed *to;       // null to count
    int64_t *counts; // [digit, stretch]: the counts that are written, or the places that are read
    int64_t count;
    int64_t stretches;
    int shift;
};

__global__ void __launch_bounds__(THREADS) sort_stretches(GPU_ARGUMENT(Round) round) {
    wait_for_earlier_kernels();
    int64_t stretch = thread_in_grid<THREADS>() / WARP;
    if (stretch >= round.stretches)
        return;
    struct Places {
        int64_t of_warp[THREADS / WARP][DIGITS];
    };
    int64_t *next = block_shared<Places>().of_warp[threadIdx.x / WARP];
    unsigned lane = threadIdx.x % WARP;
    for (unsigned digit = lane; digit < DIGITS; digit += WARP)
        next[digit] = round.to ? round.counts[digit * round.stretches + stretch] : 0;
    __syncwarp();

    int64_t end = lesser(round.count, (stretch + 1) * STRETCH);
    for (int64_t first = stretch * STRETCH; first < end; first += WARP) {
        bool exists = first + lane < end;
        Keyed item = exists ? Keyed(round.from[first + lane]) : Keyed{};
        unsigned digit = exists ? unsigned(item.key >> round.shift) % DIGITS : DIGITS;
        unsigned peers = __match_any_sync(ALL_LANES, digit);
        int peers_before = __popc(peers & ((1U << lane) - 1));
        if (exists && round.to)
            round.to[next[digit] + peers_before] = item;
        __syncwarp();
        if (exists && peers_before == 0)
            next[digit] += __popc(peers);
        __syncwarp();
    }
    for (unsigned digit = lane; digit < DIGITS && !round.to; digit += WARP)
        round.counts[digit * round.stretches + stretch] = next[digit];
}

void sum_those_before(Queue &queue, int64_t *counts, int64_t *sums, int64_t length) {
    const int64_t shape[] = {1, length}, strides[] = {0, 1};
    axf_operand x = {sizeof x, AXF_OPERAND_TENSOR, AXF_INT64, counts, 0, strides, {}}, out = x;
    out.memory = sums;
    axf_task task{};
    task.kernel = AXF_KERNEL_SCAN;
    task.rank = 2;
    task.group_rank = 1;
    task.shape = shape;
    task.x = &x;
    task.out = &out;
    task.work_type = task.fold_type = AXF_INT64;
    task.fold = AXF_FOLD_SUM;
    task.flags = AXF_TASK_EXCLUSIVE;
    run_scan(queue, task);
}

} // namespace

const Keyed *sort_by_key(Queue &queue, Keyed *items, int64_t count, int key_bits) {
    int64_t stretches = divide_up(count, STRETCH), blocks = divide_up(stretches, THREADS / WARP);
    auto *spare = queue.scratch<Keyed>(count);
    auto *counts = queue.scratch<int64_t>(DIGITS, stretches),
         *places = queue.scratch<int64_t>(DIGITS, stretches);
    for (int shift = 0; shift < key_bits && queue.status() == AXF_OK; shift += DIGIT_BITS) {
        queue.launch(Strategy::sort_count, sort_stretches, blocks, THREADS,
                     Round{items, nullptr, counts, count, stretches, shift});
        sum_those_before(queue, counts, places, DIGITS * stretches);
        queue.launch(Strategy::sort_place, sort_stretches, blocks, THREADS,
                     Round{items, spare, places, count, stretches, shift});
        std::swap(items, spare);
    }
    return items;
}

} // namespace gpu
