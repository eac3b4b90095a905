// The sort kernel: a merge sort of every group at once. A block sorts a tile in shared memory, and each later pass
// merges neighbouring runs. A thread finds where its few places cut the two runs by a binary search, and so waits for
// no other.
#include "device/folds.cuh"
#include "kernels/kernels.cuh"

#include <axfold/kit/sort.h>

namespace gpu {
namespace {

constexpr int THREADS = 256, TILE = THREADS * RUN;

// Ascending keys are the order that is asked for.
struct alignas(16) Numbered {
    uint64_t key;
    int64_t number;
};

struct Ordering {
    Frame frame;
    uint32_t flags;
    int64_t extent; // of a group in x
    Jobs jobs;
    int64_t run; // the length of the sorted runs that a pass makes
    const Numbered *from;
    Numbered *to;
};

GPU_INLINE uint64_t key_of(axf_dtype type, uint32_t flags, axf_value value) {
    const uint64_t flip = flags & AXF_TASK_DESCENDING ? ~uint64_t(0) : 0;
    if (axf_is_nan(type, value))
        return flags & AXF_TASK_SKIP_NAN ? ~uint64_t(0) : ~flip;
    if (axf_is_float(type))
        return Keys::mirror(axf_bits_f64(axf_to_f64(type, value) + 0)) ^ AXF_SIGN_F64 ^ flip;
    return value.u64 ^ (type == AXF_INT64 ? AXF_SIGN_F64 : 0) ^ flip;
}

// How many of the first `count` of the merge of item(0 .. middle-1) with item(middle .. end-1) are the left run's. Of
// equal keys, those come first.
template <class Number, class Item>
GPU_INLINE Number left_among(const Item &item, Number middle, Number end, Number count) {
    Number low = count > end - middle ? count - (end - middle) : 0, high = lesser(count, middle);
    while (low < high) {
        const Number tried = low + (high - low) / 2;
        if (item(tried).key <= item(middle + count - tried - 1).key)
            low = tried + 1;
        else
            high = tried;
    }
    return low;
}

// The places `first` .. first+RUN-1 of that merge. Those beyond its end get anything.
template <class Item> GPU_INLINE Pack<Numbered> merge_run(const Item &item, int middle, int end, int first) {
    int left = left_among(item, middle, end, first);
    int right = middle + first - left;
    Numbered a = item(lesser(left, end - 1)), b = item(lesser(right, end - 1));
    return make_pack<Numbered>([&](int /*at*/) {
        const bool takes_left = right >= end || (left < middle && a.key <= b.key);
        const Numbered taken = takes_left ? a : b,
                       next = item(lesser(takes_left ? ++left : ++right, end - 1));
        a = takes_left ? next : a;
        b = takes_left ? b : next;
        return taken;
    });
}

// Of the block's tile. The gaps spread the threads' runs over the banks.
GPU_INLINE Numbered &item(int at) {
    return block_shared<Pack<Numbered, TILE + TILE / RUN>>()[at + at / RUN];
}

GPU_INLINE void store_run_in_tile(const Pack<Numbered> &run) {
    GPU_UNROLL
    for (int at = 0; at < RUN; at++)
        item(int(threadIdx.x) * RUN + at) = run[at];
    __syncthreads();
}

// A tile holds several jobs of `run` places each. Those beyond the end of a group have the highest key, and stay last.
__global__ void __launch_bounds__(THREADS) sort_tiles(GPU_ARGUMENT(Ordering) ordering) {
    wait_for_earlier_kernels();
    const int length = int(ordering.run), own = int(threadIdx.x) * RUN;
    auto each_place = [&](auto visit) {
        for (int at = int(threadIdx.x); at < TILE; at += THREADS) {
            const Job job = ordering.jobs.at(int64_t(blockIdx.x) * (TILE / length) + at / length);
            const int64_t number = job.piece * length + (at & (length - 1));
            visit(item(at), job.exists && number < ordering.extent, job.outer, number);
        }
    };
    const Frame &frame = ordering.frame;
    each_place([&](Numbered &made, bool exists, int64_t outer, int64_t number) {
        const Operand &x = frame.operands[0];
        made = {exists ? key_of(frame.folding.work_type, ordering.flags,
                                axf_widen(x.dtype, frame.address(x, outer, number)))
                       : ~uint64_t(0),
                number};
    });
    __syncthreads();
    auto sorted = make_pack<Numbered>([&](int at) { return item(own + at); });
    GPU_UNROLL
    for (int round = 0; round < RUN; round++) {
        GPU_UNROLL
        for (int at = round % 2; at + 1 < RUN; at += 2) {
            const Numbered a = sorted[at], b = sorted[at + 1];
            sorted[at] = b.key < a.key ? b : a;
            sorted[at + 1] = b.key < a.key ? a : b;
        }
    }
    GPU_NO_UNROLL
    for (int half = RUN;; half *= 2) {
        store_run_in_tile(sorted);
        if (half == length)
            break;
        const int start = own & -(2 * half);
        sorted = merge_run([&](int at) { return item(start + at); }, half, 2 * half, own - start);
        __syncthreads();
    }
    each_place([&](const Numbered &made, bool exists, int64_t outer, int64_t number) {
        if (exists)
            ordering.to[outer * ordering.extent + number] = made;
    });
}

// A block makes a tile of a run, from the stretches of its two halves that go there.
__global__ void __launch_bounds__(THREADS) merge_runs(GPU_ARGUMENT(Ordering) ordering) {
    wait_for_earlier_kernels();
    const Job job = ordering.jobs.at(blockIdx.x);
    const int64_t start = job.piece * TILE & -ordering.run, first = job.piece * TILE - start;
    const int64_t end = lesser(ordering.extent - start, ordering.run), middle = lesser(ordering.run / 2, end);
    const int count = int(lesser<int64_t>(end - first, TILE)), thread = int(threadIdx.x);
    const int64_t run = job.outer * ordering.extent + start;
    auto stored = [&](int64_t at) { return load_aligned<Numbered>(ordering.from + run + at); };
    auto &cuts = block_shared<Pack<int64_t, 2>>();
    if (thread < 2)
        cuts[thread] = left_among(stored, middle, end, first + thread * count);
    __syncthreads();
    const int64_t left = cuts[0], right = middle + first - left;
    const int lefts = int(cuts[1] - left);
    auto merged = make_pack<Numbered>([&](int load) {
        const int at = lesser(load * THREADS + thread, count - 1);
        return stored(at < lefts ? left + at : right + at - lefts);
    });
    GPU_UNROLL
    for (int load = 0; load < RUN; load++)
        item(load * THREADS + thread) = merged[load];
    __syncthreads();
    merged = merge_run(item, lefts, count, lesser(thread * RUN, count));
    __syncthreads();
    store_run_in_tile(merged);
    for (int at = thread; at < count; at += THREADS)
        ordering.to[run + first + at] = item(at);
}

__global__ void __launch_bounds__(THREADS) write_places(GPU_ARGUMENT(Ordering) ordering) {
    wait_for_earlier_kernels();
    const Job job = ordering.jobs.at(thread_in_grid<THREADS>());
    if (!job.exists)
        return;
    const Frame &frame = ordering.frame;
    bool has_index = frame.index.kind != 0;
    int64_t place = has_index
                        ? axf_widen(frame.index.dtype, frame.address(frame.index, job.outer, job.piece)).i64
                        : job.piece;
    int64_t number = ordering.from[job.outer * ordering.extent + place].number;
    void *out = frame.address(frame.out, job.outer, job.piece);
    if (ordering.flags & AXF_TASK_GIVES_INDEX)
        *static_cast<int64_t *>(out) = number;
    else
        axf_store_sorted(frame.out.dtype, out, frame.address(frame.operands[0], job.outer, number),
                         has_index);
}

} // namespace

void run_sort(Queue &queue, const axf_task &task) {
    Ordering ordering{};
    ordering.frame = make_frame(queue, layout_by_memory(task));
    ordering.flags = task.flags;
    ordering.extent = task.extent;
    int64_t groups = ordering.frame.outer_count;
    Numbered *spare = queue.scratch<Numbered>(groups, task.extent);
    Numbered *sorted = task.extent > TILE ? queue.scratch<Numbered>(groups, task.extent) : nullptr;
    if (queue.status() != AXF_OK)
        return;
    auto launch = [&](Strategy strategy, auto kernel, int64_t jobs_of_group, int64_t jobs_of_block) {
        ordering.jobs = Jobs::of(groups, jobs_of_group, false);
        ordering.from = sorted;
        ordering.to = spare;
        queue.launch(strategy, kernel, divide_up(ordering.jobs.count, jobs_of_block), THREADS, ordering);
        std::swap(sorted, spare);
    };
    ordering.run = int64_t(1) << log2_up(std::clamp<int64_t>(task.extent, RUN, TILE));
    launch(Strategy::order_tiles, sort_tiles, divide_up(task.extent, ordering.run), TILE / ordering.run);
    while (ordering.run < task.extent) {
        ordering.run *= 2;
        launch(Strategy::order_merge, merge_runs, divide_up(task.extent, TILE), 1);
    }
    launch(Strategy::order_write, write_places, ordering.frame.count, THREADS);
}

} // namespace gpu
