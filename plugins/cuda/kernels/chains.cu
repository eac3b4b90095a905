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

template <class T, bool CONVERTS>
__global__ void __launch_bounds__(THREADS, CONVERTS || sizeof(T) > 4 ? 5 : 8)
    multiply_chains(GPU_ARGUMENT(Chains) chains) {
    wait_for_earlier_kernels();
    const Frame &frame = chains.frame;
    const Job job = chains.jobs.at(thread_in_grid<THREADS>());
    if (!job.exists)
        return;
    const uint64_t groups[] = {frame.group_at(frame.operands[0], job.outer),
                               frame.group_at(frame.operands[1], job.outer)};
    const Sum<T> fold(frame);
    Counter<Sum<T>, LOG_MOST_CHAINS> counter;
    int64_t first = job.piece * chains.length;
    const int64_t end = lesser(first + chains.length, frame.count);
    T sum = 0;
    GPU_NO_UNROLL
    for (unsigned count = 0;; count++, first += AXF_CHAIN_LENGTH) {
        sum = chain<T, CONVERTS>(frame, groups, first, lesser(first + AXF_CHAIN_LENGTH, end));
        if (first + AXF_CHAIN_LENGTH >= end) {
            sum = counter.root(fold, count, sum);
            break;
        }
        counter.push(fold, count, sum);
    }
    if (chains.nodes)
        static_cast<T *>(chains.nodes)[job.piece * frame.outer_count + job.outer] = sum;
    else
        finish_sum<T>(frame, sum, frame.bias.kind ? frame.address(frame.bias, job.outer, 0) : nullptr,
                      frame.address(frame.out, job.outer, 0));
}

// A group of several dimensions that is one chain, as in a depthwise convolution. The block finds its offsets once.
template <class T>
__global__ void __launch_bounds__(THREADS, 8) multiply_windows(GPU_ARGUMENT(Chains) chains) {
    static_assert(THREADS >= AXF_CHAIN_LENGTH);
    wait_for_earlier_kernels();
    const Frame &frame = chains.frame;
    const Operand &left = frame.operands[0], &right = frame.operands[1];
    struct alignas(16) Offsets {
        uint64_t of[2];
    };
    auto &offsets = block_shared<Pack<Offsets, AXF_CHAIN_LENGTH>>();
    const int count = int(frame.count);
    if (int(threadIdx.x) < count) {
        Offsets own{};
        frame.displace<2>({&left, &right}, frame.outer_rank, frame.rank, threadIdx.x, own.of);
        offsets[int(threadIdx.x)] = own;
    }
    __syncthreads();
    const int64_t outer = thread_in_grid<THREADS>();
    if (outer >= frame.outer_count)
        return;
    // Where there is no bias, its strides are some other words of the table.
    uint64_t starts[] = {left.origin, right.origin, frame.bias.origin, frame.out.origin};
    frame.displace<4>({&left, &right, &frame.bias, &frame.out}, 0, frame.outer_rank, outer, starts);
    T sum = 0;
    for (int at = 0; at < count; at++)
        sum = multiply_add(*global_pointer<const T>(starts[0] + offsets[at].of[0]),
                           *global_pointer<const T>(starts[1] + offsets[at].of[1]), sum);
    finish_sum<T>(frame, sum, global_pointer<const void>(starts[2]), global_pointer<void>(starts[3]));
}

template <class T> void launch_chains(Queue &queue, const Layout &layout) {
    const axf_task &task = *layout.task;
    Chains chains = {make_frame(queue, layout), {}, 0, nullptr};
    const Frame &frame = chains.frame;
    if (!converts(task) && task.count <= AXF_CHAIN_LENGTH && frame.rank > frame.outer_rank + 1)
        return queue.launch(Strategy::fused_windows, multiply_windows<T>,
                            divide_up(frame.outer_count, THREADS), THREADS, chains);
    const int64_t each = divide_up(divide_up(task.count, AXF_CHAIN_LENGTH),
                                   divide_up(4 * queue.busy_threads(), frame.outer_count));
    chains.length = int64_t(AXF_CHAIN_LENGTH) << lesser(log2_up(each + 1) - 1, LOG_MOST_CHAINS);
    const int64_t pieces = divide_up(task.count, chains.length);
    chains.jobs = Jobs::of(frame.outer_count, pieces, layout.is_closer_across());
    if (pieces > 1)
        chains.nodes = queue.scratch<T>(pieces, frame.outer_count);
    queue.launch(Strategy::fused_chains,
                 converts(task) ? multiply_chains<T, true> : multiply_chains<T, false>,
                 divide_up(chains.jobs.count, THREADS), THREADS, chains);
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
