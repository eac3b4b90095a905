// Matrix products in tree order. Each round of a tile makes the subtree of its values of k in registers.
#include "host/cublas.cuh"
#include "kernels/kernels.cuh"
#include "kernels/tiles.cuh"

namespace gpu {
namespace {

struct TreeProduct {
    Tiling tiling;
    int64_t tiles, blocks; // a block takes every `blocks`th tile
    void *upper_levels;    // [thread, level]: those of the tree that do not fit a thread's stack
    int upper_level_count;
};

template <class T> GPU_INLINE void multiply_tile(const TreeProduct &product, int64_t number) {
    using Node = typename Sums<T>::Node;
    constexpr int LEVELS = STACKED_LEVELS<T>, LAST_ROUND = (1 << LEVELS) - 1;
    const Frame &frame = product.tiling.frame;
    Tile<T> tile(product.tiling, number);
    Sums<T> fold;
    Counter<Sums<T>, LEVELS> lower;
    Counter<Sums<T>> upper;
    upper.levels = static_cast<Node *>(product.upper_levels) +
                   thread_in_grid<TILE_THREADS>() * product.upper_level_count;
    Node sums;
    GPU_NO_UNROLL
    for (int64_t round = 0;; round++) {
        tile.load(round * ROUND);
        sums = tree<ROUND>(fold, [&](int k) {
            return tile.each_product(k, [](int /*at*/, T left, T right) { return T(left * right); });
        });
        __syncthreads();
        auto low = uint64_t(round & LAST_ROUND), high = uint64_t(round >> LEVELS);
        if ((round + 1) * ROUND >= frame.count) {
            sums = upper.root(fold, high, lower.root(fold, low, sums));
            break;
        }
        if (low == LAST_ROUND)
            upper.push(fold, high, lower.root(fold, low, sums));
        else
            lower.push(fold, low, sums);
    }
    tile.each_output(sums, [&](int64_t outer, T sum) {
        finish<Sum<T>>(frame, outer, 0, {to_value(sum), 0});
    });
}

template <class T>
__global__ void __launch_bounds__(TILE_THREADS, RESIDENT_TILES<T>)
    multiply_tiles(GPU_ARGUMENT(TreeProduct) product) {
    GPU_NO_UNROLL
    for (int64_t number = blockIdx.x; number < product.tiles; number += product.blocks)
        multiply_tile<T>(product, number);
}

template <class T> void launch_tiles(Queue &queue, const ProductLayout &layout) {
    TreeProduct product = {layout.tiling(queue), layout.tiles(), layout.tiles(), nullptr,
                           log2_up(divide_up(layout.task->count, ROUND << STACKED_LEVELS<T>))};
    // The scratch is then as large as the device is, and not as the result.
    if (product.upper_level_count > 0) {
        product.blocks = lesser(product.tiles, queue.busy_threads() / TILE_THREADS);
        product.upper_levels =
            queue.scratch<typename Sums<T>::Node>(product.blocks * TILE_THREADS, product.upper_level_count);
    }
    queue.launch(Strategy::matmul_tiles, multiply_tiles<T>, product.blocks, TILE_THREADS, product);
}

// cuBLAS may leave -0 and any NaN. Adding 0 to each element stores them as the contract says.
void settle_in_place(Queue &queue, const axf_task &product) {
    axf_operand zero = {sizeof zero, AXF_OPERAND_IMMEDIATE, 0, nullptr, 0, nullptr, {}};
    axf_task task{};
    task.kernel = AXF_KERNEL_ACCUMULATE;
    task.op = AXF_ADD;
    task.rank = product.rank - 1;
    task.shape = product.shape;
    task.out = product.out;
    task.x = &zero;
    task.work_type = product.work_type;
    run_elementwise(queue, task);
}

} // namespace

void run_matmul(Queue &queue, const axf_task &task) {
    if (task.order == AXF_ORDER_FUSED)
        return run_fused(queue, task);
    if (try_cublas(queue, task))
        return settle_in_place(queue, task);
    ProductLayout layout(task);
    // Deep products with few tiles would leave most of the device idle.
    bool is_deep = task.count > 4096 && layout.tiles() * TILE_THREADS < queue.busy_threads() / 8;
    if (layout.is_thin() || is_deep)
        return run_reduce(queue, task);
    with_working_type(task.work_type, [&](auto type) { launch_tiles<decltype(type)>(queue, layout); });
}

} // namespace gpu
