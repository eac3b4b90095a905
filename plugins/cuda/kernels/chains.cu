// Sums of products in fused order, by plain multiply-adds: tensor cores round differently. Where the outputs are too
// few to fill the device, the depth is cut into pieces that are subtrees, and later passes join their sums.
#include "kernels/kernels.cuh"
#include "kernels/tiles.cuh"

namespace gpu {
namespace {

constexpr int THREADS = 256, LOG_MOST_CHAINS = 12, LOG_JOINED = 6;

struct Fused {
    Tiling tiling;
    Jobs jobs;        // each piece of each tile, or of each output
    int64_t length;   // of a piece
    int64_t depth;    // all the products of an output, or all the sums that are joined
    const void *sums; // to be joined: a row of outputs for each piece of the pass before
    void *nodes;      // the same for this pass, unless it is the last
};

GPU_INLINE float multiply_add(float a, float b, float c) {
    return fmaf(a, b, c);
}

GPU_INLINE double multiply_add(double a, double b, double c) {
    return fma(a, b, c);
}

template <class T> GPU_OUTLINED void deliver_sum(const Fused &fused, int64_t outer, int64_t piece, T sum) {
    const Frame &frame = fused.tiling.frame;
    if (fused.nodes) {
        static_cast<T *>(fused.nodes)[piece * frame.outer_count + outer] = sum;
        return;
    }
    if (frame.bias.kind)
        sum += from_value<T>(
            axf_load(frame.bias.dtype, frame.address(frame.bias, outer, 0), working_type<T>(frame)));
    finish<Sum<T>>(frame, outer, 0, {to_value(sum), 0});
}

// The tree of a piece, whose leaves are leaf(first, end) for each `step` numbers.
template <class Fold, int LEVELS, class Leaf>
GPU_INLINE typename Fold::Node fold_piece(const Fused &fused, int64_t piece, int step, Leaf leaf) {
    Fold fold;
    Counter<Fold, LEVELS> counter;
    int64_t first = piece * fused.length, end = lesser(first + fused.length, fused.depth);
    GPU_NO_UNROLL
    for (unsigned count = 0;; count++, first += step) {
        typename Fold::Node node = leaf(first, lesser(first + step, end));
        if (first + step >= end)
            return counter.root(fold, count, node);
        counter.push(fold, count, node);
    }
}

template <class T> __global__ void __launch_bounds__(TILE_THREADS, 2) chain_tiles(GPU_ARGUMENT(Fused) fused) {
    Job job = fused.jobs.at(blockIdx.x);
    Tile<T> tile(fused.tiling, job.outer);
    auto chain = [&](int64_t first, int64_t end) {
        typename Sums<T>::Node sums{};
        GPU_NO_UNROLL
        for (; first < end; first += ROUND) {
            tile.load(first);
            GPU_UNROLL
            for (int k = 0; k < ROUND; k++)
                sums = tile.each_product(
                    k, [&](int at, T left, T right) { return multiply_add(left, right, sums[at]); });
            __syncthreads();
        }
        return sums;
    };
    tile.each_output(fold_piece<Sums<T>, STACKED_LEVELS<T>>(fused, job.piece, AXF_CHAIN_LENGTH, chain),
                     [&](int64_t outer, T sum) { deliver_sum(fused, outer, job.piece, sum); });
}

template <class T> __global__ void __launch_bounds__(THREADS, 2) chain_outputs(GPU_ARGUMENT(Fused) fused) {
    const Frame &frame = fused.tiling.frame;
    Job job = fused.jobs.at(thread_in_grid<THREADS>());
    if (!job.exists)
        return;
    auto chain = [&](int64_t first, int64_t end) {
        T sum = 0;
        GPU_NO_UNROLL
        for (; first < end; first += RUN) {
            Run run = run_at(frame, job.outer, first, run_length(end - first));
            Pack<T> left = load_run<T>(frame, frame.operands[0], run),
                    right = load_run<T>(frame, frame.operands[1], run);
            GPU_UNROLL
            for (int at = 0; at < RUN; at++)
                sum = at < run.count ? multiply_add(left[at], right[at], sum) : sum;
        }
        return Pack<T, 1>{{sum}};
    };
    deliver_sum(fused, job.outer, job.piece,
                fold_piece<Sums<T, 1>, LOG_MOST_CHAINS>(fused, job.piece, AXF_CHAIN_LENGTH, chain)[0]);
}

template <class T> __global__ void __launch_bounds__(THREADS, 4) join_pieces(GPU_ARGUMENT(Fused) fused) {
    Job job = fused.jobs.at(thread_in_grid<THREADS>());
    if (!job.exists)
        return;
    auto sum_of = [&](int64_t piece, int64_t /*end*/) {
        return Pack<T, 1>{
            {static_cast<const T *>(fused.sums)[piece * fused.tiling.frame.outer_count + job.outer]}};
    };
    deliver_sum(fused, job.outer, job.piece,
                fold_piece<Sums<T, 1>, LOG_JOINED>(fused, job.piece, 1, sum_of)[0]);
}

// Cuts the depth for `count` tiles or outputs, and finds room for the sums of the pieces.
template <class T> void plan_pass(Queue &queue, Fused &fused, int64_t count, int64_t length, bool across) {
    int64_t pieces = divide_up(fused.depth, length);
    fused.length = length;
    fused.jobs = Jobs::of(count, pieces, across);
    fused.nodes = pieces > 1 ? queue.scratch<T>(pieces, fused.tiling.frame.outer_count) : nullptr;
}

template <class T> void run_passes(Queue &queue, const axf_task &task) {
    ProductLayout layout(task);
    bool is_thin = layout.is_thin();
    if (is_thin)
        layout.sort_outer_by_memory();
    Fused fused{};
    fused.tiling = layout.tiling(queue);
    fused.depth = task.count;
    int64_t outputs = fused.tiling.frame.outer_count,
            threads = is_thin ? outputs : layout.tiles() * TILE_THREADS;
    int64_t chains =
        divide_up(divide_up(task.count, AXF_CHAIN_LENGTH), divide_up(queue.busy_threads(), threads));
    int64_t length = int64_t(AXF_CHAIN_LENGTH)
                     << lesser(log2_up(chains), is_thin ? LOG_MOST_CHAINS : STACKED_LEVELS<T>);
    plan_pass<T>(queue, fused, is_thin ? outputs : layout.tiles(), length,
                 !is_thin || layout.is_closer_across());
    if (is_thin)
        queue.launch(Strategy::fused_chains, chain_outputs<T>, divide_up(fused.jobs.count, THREADS), THREADS,
                     fused);
    else
        queue.launch(Strategy::fused_tiles, chain_tiles<T>, fused.jobs.count, TILE_THREADS, fused);
    while (fused.nodes) {
        fused.sums = fused.nodes;
        fused.depth = fused.jobs.pieces;
        plan_pass<T>(queue, fused, outputs, 1 << LOG_JOINED, true);
        queue.launch(Strategy::fused_join, join_pieces<T>, divide_up(fused.jobs.count, THREADS), THREADS,
                     fused);
    }
}

} // namespace

void run_fused(Queue &queue, const axf_task &task) {
    if (task.work_type == AXF_FLOAT32)
        run_passes<float>(queue, task);
    else
        run_passes<double>(queue, task);
}

} // namespace gpu
