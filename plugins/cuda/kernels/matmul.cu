// Matrix products in tree order. Each round of a tile makes the subtree of its values of k in registers.
#include "host/cublas.cuh"
#include "kernels/kernels.cuh"
#include "kernels/tiles.cuh"

namespace gpu {
namespace {

constexpr int LOG_MOST_ROUNDS = 16;

template <class T>
__global__ void __launch_bounds__(TILE_THREADS) multiply_tiles(GPU_ARGUMENT(Tiling) tiling) {
    Tile<T> tile(tiling, blockIdx.x);
    Sums<T> fold;
    Counter<Sums<T>, LOG_MOST_ROUNDS> rounds;
    typename Sums<T>::Node sums;
    GPU_NO_UNROLL
    for (unsigned round = 0;; round++) {
        tile.load(int64_t(round) * ROUND);
        sums = tree<ROUND>(fold, [&](int k) {
            return tile.each_product(k, [](int /*at*/, T left, T right) { return T(left * right); });
        });
        if (int64_t(round + 1) * ROUND >= tiling.frame.count) {
            sums = rounds.root(fold, round, sums);
            break;
        }
        rounds.push(fold, round, sums);
        __syncthreads();
    }
    tile.each_output(sums, [&](int64_t outer, T sum) {
        finish<Sum<T>>(tiling.frame, outer, 0, {to_value(sum), 0});
    });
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
    if (layout.is_thin() || is_deep || task.count > ROUND << LOG_MOST_ROUNDS)
        return run_reduce(queue, task);
    Tiling tiling = layout.tiling(queue);
    with_working_type(task.work_type, [&](auto type) {
        queue.launch(Strategy::matmul_tiles, multiply_tiles<decltype(type)>, layout.tiles(), TILE_THREADS,
                     tiling);
    });
}

} // namespace gpu
