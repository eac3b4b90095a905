// Products by tiles, with plain multiplies and adds: tensor cores round differently. A leaf of the tree is a chain in
// fused order, and in tree order the subtree of a round.
#include "kernels/tiles.cuh"

#include "kernels/product.cuh"

#include <cstdlib>

namespace gpu {
namespace {

struct TiledProduct {
    Tiling tiling;
    Jobs jobs;          // each piece of each tile
    int64_t blocks;     // a block takes every `blocks`th job
    void *upper_levels; // those of the tree that do not fit a thread's stack
    int upper_level_count;
};

template <bool IS_FUSED> constexpr unsigned LEAF_LENGTH = IS_FUSED ? AXF_CHAIN_LENGTH : ROUND;

// How many levels a thread keeps on its stack, which must stay within the driver's usual 1 KiB.
template <class Shape> constexpr int STACKED_LEVELS = 768 / sizeof(typename Shape::Node);

// A thread's levels in the scratch, which is [block, level, chunk, thread] so that lanes move neighbours.
template <class Shape> struct UpperLevels {
    using Node = typename Shape::Node;
    using Chunk = Pack<uint32_t, 4>;
    static constexpr int CHUNKS = sizeof(Node) / sizeof(Chunk);
    Chunk *first;

    struct Level {
        Chunk *first;

        GPU_INLINE operator Node() const {
            const auto chunks = make_pack<Chunk, CHUNKS>(
                [&](int at) { return load_aligned<Chunk>(first + at * Shape::THREADS); });
            Node node;
            memcpy(&node, &chunks, sizeof node);
            return node;
        }

        GPU_INLINE Level &operator=(const Node &node) {
            Pack<Chunk, CHUNKS> chunks;
            memcpy(&chunks, &node, sizeof node);
            GPU_UNROLL
            for (int at = 0; at < CHUNKS; at++)
                store_aligned(first + at * Shape::THREADS, chunks[at]);
            return *this;
        }
    };

    GPU_INLINE explicit UpperLevels(const TiledProduct &product)
        : first(global_pointer<Chunk>(
              uint64_t(product.upper_levels) +
              sizeof(Chunk) *
                  (uint64_t(blockIdx.x) * unsigned(product.upper_level_count) * CHUNKS * Shape::THREADS +
                   threadIdx.x))) {}

    GPU_INLINE Level operator[](int level) const {
        return {first + level * CHUNKS * Shape::THREADS};
    }
};

template <class Shape, bool IS_FUSED, bool CONVERTS>
GPU_INLINE typename Shape::Node take_leaf(Tile<Shape, CONVERTS> &tile) {
    using T = typename Shape::T;
    if constexpr (IS_FUSED) {
        typename Shape::Node sums{};
        GPU_NO_UNROLL
        do {
            tile.take_round();
            GPU_UNROLL
            for (int k = 0; k < ROUND; k++)
                sums = tile.each_product(
                    k, [&](int at, T left, T right) { return multiply_add(left, right, sums[at]); });
        } while (tile.taken() % AXF_CHAIN_LENGTH != 0 && tile.has_rounds_left());
        return sums;
    } else {
        tile.take_round();
        return tree<ROUND>(Shape(), [&](int k) {
            return tile.each_product(k, [](int /*at*/, T left, T right) { return T(left * right); });
        });
    }
}

template <class Shape, bool IS_FUSED, bool CONVERTS>
__global__ void __launch_bounds__(Shape::THREADS, COPIES_SKIP_REGISTERS ? Shape::RESIDENT : 1)
    multiply_tiles(GPU_ARGUMENT(TiledProduct) product) {
    using Node = typename Shape::Node;
    constexpr unsigned LEVELS = STACKED_LEVELS<Shape>, LAST_LEAF = (1U << LEVELS) - 1;
    wait_for_earlier_kernels();
    const Shape fold;
    GPU_NO_UNROLL
    for (int64_t number = blockIdx.x; number < product.jobs.count; number += product.blocks) {
        Tile<Shape, CONVERTS> tile(product.tiling, product.jobs.at(number).outer,
                                   product.jobs.at(number).piece);
        Counter<Shape, LEVELS> lower;
        auto upper = [&] { return Counter<Shape, 64, UpperLevels<Shape>>{UpperLevels<Shape>(product)}; };
        GPU_NO_UNROLL
        for (;;) {
            Node sums = take_leaf<Shape, IS_FUSED>(tile);
            const unsigned count = (tile.taken() - 1) / LEAF_LENGTH<IS_FUSED>, low = count & LAST_LEAF,
                           high = count >> LEVELS;
            if (tile.has_rounds_left() && low != LAST_LEAF) {
                lower.push(fold, low, sums);
                continue;
            }
            sums = lower.root(fold, low, sums);
            if (tile.has_rounds_left()) {
                upper().push(fold, high, sums);
                continue;
            }
            const Job job = product.jobs.at(number);
            tile.store(upper().root(fold, high, sums), job.outer, job.piece);
            break;
        }
    }
}

// A length for the pieces, and about how many cycles the product then takes. This decides only speed.
struct Cut {
    int64_t length;
    double cycles;
};

// The constants are fitted to an H100. A block that has a multiprocessor to itself leaves it idle part of the time, and
// a small one more so.
template <class Shape, bool IS_FUSED> Cut best_cut(const Queue &queue, const ProductLayout &layout) {
    constexpr bool IS_LARGE = Shape::SIDE > 64;
    constexpr double LANES = 512.0 / sizeof(typename Shape::T), BUSY = IS_LARGE ? 0.65 : 0.58,
                     IDLE = IS_LARGE ? 0.06 : 0.5;
    constexpr double CYCLES_PER_K = Shape::SIDE * Shape::SIDE * (IS_FUSED ? 1 : 2) / (LANES * BUSY);
    constexpr double K_PER_STORE = 36, CYCLES_PER_JOIN = 6000,
                     RUNS_JOINED_PER_CYCLE = 0.8; // by a multiprocessor
    const int64_t depth = layout.task->count, tiles = layout.tiles(Shape::SIDE);
    const int multiprocessors = queue.device().multiprocessors;
    Cut best = {0, 0};
    for (int64_t length = int64_t(AXF_CHAIN_LENGTH)
                          << log2_up(divide_up(lesser<int64_t>(depth, 1 << 30), AXF_CHAIN_LENGTH));
         length >= AXF_CHAIN_LENGTH; length /= 2) {
        const int64_t pieces = divide_up(depth, length), turns = divide_up(tiles * pieces, multiprocessors);
        const double runs = double(layout.count(0, layout.outer_rank)) * double(divide_up(pieces, RUN));
        const double cycles =
            (double(turns) + IDLE) * (double(lesser(length, depth)) + K_PER_STORE) * CYCLES_PER_K +
            (pieces > 1 ? CYCLES_PER_JOIN + runs / (RUNS_JOINED_PER_CYCLE * multiprocessors) : 0);
        if (!best.length || cycles < best.cycles)
            best = {length, cycles};
        // So the sums of the pieces take room by the size of the device, and not by the depth.
        if (turns >= 8)
            break;
    }
    return best;
}

Tiling::Factor describe_factor(const ProductLayout &layout, int side) {
    const axf_operand *factor = layout.factors[side];
    const int own = side == 0 ? layout.last_row : layout.outer_rank - 1;
    return {factor != layout.task->x,
            std::abs(layout.stride(factor, layout.rank - 1)) < std::abs(layout.stride(factor, own))};
}

template <class Shape, bool IS_FUSED> void launch_tiles(Queue &queue, const ProductLayout &layout, Cut cut) {
    const int64_t pieces = divide_up(layout.task->count, cut.length);
    TiledProduct product = {{make_frame(queue, layout),
                             {describe_factor(layout, 0), describe_factor(layout, 1)},
                             layout.rows,
                             layout.columns,
                             Divider::by(divide_up(layout.rows, Shape::SIDE)),
                             Divider::by(divide_up(layout.columns, Shape::SIDE)),
                             cut.length,
                             nullptr},
                            Jobs::of(layout.tiles(Shape::SIDE), pieces, true),
                            0,
                            nullptr,
                            0};
    const Frame &frame = product.tiling.frame;
    if (pieces > 1)
        product.tiling.nodes = queue.scratch<typename Shape::T>(pieces, frame.outer_count);
    constexpr int64_t STACKED = int64_t(LEAF_LENGTH<IS_FUSED>) << STACKED_LEVELS<Shape>;
    product.upper_level_count = log2_up(divide_up(lesser(frame.count, cut.length), STACKED));
    product.blocks = product.jobs.count;
    // The scratch is then as large as the device is, and not as the result.
    if (product.upper_level_count > 0) {
        product.blocks = lesser<int64_t>(product.blocks, queue.device().multiprocessors * Shape::RESIDENT);
        product.upper_levels =
            queue.scratch<typename Shape::Node>(product.blocks * Shape::THREADS, product.upper_level_count);
    }
    queue.launch(!IS_FUSED          ? Strategy::matmul_tiles
                 : Shape::SIDE > 64 ? Strategy::fused_large_tiles
                                    : Strategy::fused_tiles,
                 converts(*layout.task) ? multiply_tiles<Shape, IS_FUSED, true>
                                        : multiply_tiles<Shape, IS_FUSED, false>,
                 product.blocks, Shape::THREADS, product, false);
    join_pieces(queue, layout, frame, product.tiling.nodes, pieces);
}

template <class Shape, bool IS_FUSED> void multiply_as(Queue &queue, const ProductLayout &layout) {
    launch_tiles<Shape, IS_FUSED>(queue, layout, best_cut<Shape, IS_FUSED>(queue, layout));
}

void multiply_fused_float32(Queue &queue, const ProductLayout &layout) {
    using Large = TileShape<float, 128, 8, 2>;
    using Small = TileShape<float, 64, 8, 4>;
    const Cut large = best_cut<Large, true>(queue, layout), small = best_cut<Small, true>(queue, layout);
    if (large.cycles < small.cycles)
        launch_tiles<Large, true>(queue, layout, large);
    else
        launch_tiles<Small, true>(queue, layout, small);
}

} // namespace

// In tree order a thread has fewer outputs, as it holds a node for each level of a round.
void multiply_by_tiles(Queue &queue, const ProductLayout &layout) {
    const axf_task &task = *layout.task;
    if (task.order != AXF_ORDER_FUSED)
        with_working_type(task.work_type, [&](auto type) {
            multiply_as<TileShape<decltype(type), 64, 4, sizeof type == sizeof(float) ? 2 : 1>, false>(
                queue, layout);
        });
    else if (task.work_type == AXF_FLOAT32)
        multiply_fused_float32(queue, layout);
    else
        multiply_as<TileShape<double, 64, 8, 3>, true>(queue, layout);
}

} // namespace gpu
