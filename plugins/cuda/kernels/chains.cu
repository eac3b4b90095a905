// Thin products in fused order. A thread takes a piece of one output.
#include "kernels/product.cuh"

namespace gpu {
namespace {

constexpr int THREADS = 128, LOG_MOST_CHAINS = 12;

struct Chains {
    Frame frame;
    Jobs jobs;
    int64_t length; // of a piece
    void *nodes;    // [piece, output]; null where there is one piece
};

// The products first .. end-1 of the group whose factors start at `groups`, a stretch of one line at a time.
template <class T, bool CONVERTS>
GPU_INLINE T chain(const Frame &frame, const uint64_t (&groups)[2], int64_t first, int64_t end) {
    const int last = frame.rank - 1;
    const Operand &left = frame.operands[0], &right = frame.operands[1];
    auto load = [&](const Operand &factor, uint64_t start, int count) {
        if constexpr (CONVERTS)
            return load_any_line<T>(factor, start, count, working_type<T>(frame));
        else
            return load_line<T>(start, factor.last_stride, count);
    };
    T sum = 0;
    GPU_NO_UNROLL
    while (first < end) {
        uint64_t starts[] = {groups[0], groups[1]};
        frame.displace<2>({&left, &right}, frame.outer_rank, frame.rank, first, starts);
        auto [a, b] = starts;
        int count = int(
            lesser(end - first, frame.word(Frame::DIVIDER_WORDS * last) - frame.divide(last, first).rest));
        first += count;
        GPU_NO_UNROLL
        for (; count > 0;
             count -= RUN, a += uint64_t(RUN * left.last_stride), b += uint64_t(RUN * right.last_stride)) {
            const Pack<T> lefts = load(left, a, count), rights = load(right, b, count);
            GPU_UNROLL
            for (int at = 0; at < RUN; at++)
                sum = at < count ? multiply_add(lefts[at], rights[at], sum) : sum;
        }
    }
    return sum;
}

// Delivers the tree of a piece, whose leaves are chain(first, end).
template <class T, class Chain>
GPU_INLINE void fold_piece(const Chains &chains, const Job &job, uint64_t bias, uint64_t out, Chain chain) {
    const Frame &frame = chains.frame;
    const Sum<T> fold(frame);
    Counter<Sum<T>, LOG_MOST_CHAINS> counter;
    int64_t first = job.piece * chains.length;
    const int64_t end = lesser(first + chains.length, frame.count);
    T sum = 0;
    GPU_NO_UNROLL
    for (unsigned count = 0;; count++, first += AXF_CHAIN_LENGTH) {
        sum = chain(first, lesser(first + AXF_CHAIN_LENGTH, end));
        if (first + AXF_CHAIN_LENGTH >= end) {
            sum = counter.root(fold, count, sum);
            break;
        }
        counter.push(fold, count, sum);
    }
    if (job.exists && chains.nodes)
        static_cast<T *>(chains.nodes)[job.piece * frame.outer_count + job.outer] = sum;
    else if (job.exists)
        finish_sum<T>(frame, sum, global_pointer<const void>(bias), global_pointer<void>(out));
}

// Of the two factors, the bias and `out`. Where there is no bias, its strides are some other words of the table.
GPU_INLINE Pack<uint64_t, 4> starts_of(const Frame &frame, int64_t outer) {
    const Operand &left = frame.operands[0], &right = frame.operands[1];
    Pack<uint64_t, 4> starts = {{left.origin, right.origin, frame.bias.origin, frame.out.origin}};
    frame.displace<4>({&left, &right, &frame.bias, &frame.out}, 0, frame.outer_rank, outer, starts.items);
    return starts;
}

template <class T, bool CONVERTS>
__global__ void __launch_bounds__(THREADS, CONVERTS || sizeof(T) > 4 ? 5 : 8)
    multiply_lines(GPU_ARGUMENT(Chains) chains) {
    wait_for_earlier_kernels();
    const Job job = chains.jobs.at(thread_in_grid<THREADS>());
    if (!job.exists)
        return;
    const auto starts = starts_of(chains.frame, job.outer);
    fold_piece<T>(chains, job, starts[2], starts[3], [&](int64_t first, int64_t end) {
        return chain<T, CONVERTS>(chains.frame, {starts[0], starts[1]}, first, end);
    });
}

// For groups of short lines, as in a depthwise convolution. A block takes the same piece of neighbouring outputs, and
// finds the offsets of a chain once for all of them.
template <class T>
__global__ void __launch_bounds__(THREADS, sizeof(T) > 4 ? 6 : 8)
    multiply_windows(GPU_ARGUMENT(Chains) chains) {
    static_assert(THREADS >= AXF_CHAIN_LENGTH);
    wait_for_earlier_kernels();
    const Frame &frame = chains.frame;
    struct alignas(16) Offsets {
        uint64_t of[2];
    };
    auto &offsets = block_shared<Pack<Offsets, AXF_CHAIN_LENGTH>>();
    const Job block = chains.jobs.at(blockIdx.x);
    const int64_t outer = block.outer * THREADS + threadIdx.x;
    const Job job = {outer < frame.outer_count, lesser(outer, frame.outer_count - 1), block.piece};
    const auto starts = starts_of(frame, job.outer);
    fold_piece<T>(chains, job, starts[2], starts[3], [&](int64_t first, int64_t end) {
        const int count = int(end - first), thread = int(threadIdx.x);
        __syncthreads();
        if (thread < count) {
            Offsets own{};
            frame.displace<2>({&frame.operands[0], &frame.operands[1]}, frame.outer_rank, frame.rank,
                              first + thread, own.of);
            offsets[thread] = own;
        }
        __syncthreads();
        T sum = 0;
        for (int at = 0; at < count; at++)
            sum = multiply_add(*global_pointer<const T>(starts[0] + offsets[at].of[0]),
                               *global_pointer<const T>(starts[1] + offsets[at].of[1]), sum);
        return sum;
    });
}

template <class T> void launch_chains(Queue &queue, const Layout &layout) {
    const axf_task &task = *layout.task;
    Chains chains = {make_frame(queue, layout), {}, 0, nullptr};
    const Frame &frame = chains.frame;
    const int64_t each = divide_up(divide_up(task.count, AXF_CHAIN_LENGTH),
                                   divide_up(4 * queue.busy_threads(), frame.outer_count));
    chains.length = int64_t(AXF_CHAIN_LENGTH) << std::clamp(log2_up(each + 1) - 1, 0, LOG_MOST_CHAINS);
    const int64_t pieces = divide_up(task.count, chains.length);
    if (pieces > 1)
        chains.nodes = queue.scratch<T>(pieces, frame.outer_count);
    const bool has_short_lines = frame.rank > frame.outer_rank + 1 && layout.length(frame.rank - 1) < 2 * RUN;
    if (has_short_lines && frame.outer_count >= WARP && !converts(task)) {
        chains.jobs = Jobs::of(divide_up(frame.outer_count, THREADS), pieces, true);
        queue.launch(Strategy::fused_windows, multiply_windows<T>, chains.jobs.count, THREADS, chains);
    } else {
        chains.jobs = Jobs::of(frame.outer_count, pieces, layout.is_closer_across());
        queue.launch(Strategy::fused_chains,
                     converts(task) ? multiply_lines<T, true> : multiply_lines<T, false>,
                     divide_up(chains.jobs.count, THREADS), THREADS, chains);
    }
    join_pieces(queue, layout, frame, chains.nodes, pieces);
}

} // namespace

void multiply_by_chains(Queue &queue, const axf_task &task) {
    if (task.work_type == AXF_FLOAT32)
        launch_chains<float>(queue, layout_by_memory(task));
    else
        launch_chains<double>(queue, layout_by_memory(task));
}

} // namespace gpu
