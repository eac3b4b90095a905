// The tiles of a matrix product. A block takes 64 x 64 outputs and a thread 4 x 4 of them. Each round brings 16 values
// of k to shared memory.
#pragma once

#include "device/term.cuh"
#include "device/trees.cuh"
#include "host/layout.cuh"

namespace gpu {

constexpr int TILE_THREADS = 256, TILE_SIDE = 64, THREAD_SIDE = 4, ROUND = 16;

struct Tiling {
    Frame frame;
    int64_t rows, columns;
    Divider row_tiles, column_tiles;
};

// The outer dimensions in three sets: the batch, the rows, along which only x moves, and the columns, along which only
// the other factor does.
struct ProductLayout : Layout {
    int64_t rows = 1, columns = 1;

    explicit ProductLayout(const axf_task &of) : Layout(of, of.rank - of.group_rank) {
        const axf_operand *right = axf_task_step_at(&of, 0)->a;
        auto is_row = [&](int dimension) { return stride(right, dimension) == 0; };
        auto is_column = [&](int dimension) { return !is_row(dimension) && stride(of.x, dimension) == 0; };
        sort(0, outer_rank, [&](int dimension) {
            return is_column(dimension) ? 0 : is_row(dimension) ? 1 : 2;
        });
        for (int dimension = 0; dimension < outer_rank; dimension++) {
            rows *= is_row(dimension) ? length(dimension) : 1;
            columns *= is_column(dimension) ? length(dimension) : 1;
        }
    }

    // So that it would leave most of a tile empty.
    bool is_thin() const {
        return rows < RUN || columns < RUN;
    }

    int64_t tiles() const {
        return count(0, outer_rank) / (rows * columns) * divide_up(rows, TILE_SIDE) *
               divide_up(columns, TILE_SIDE);
    }

    Tiling tiling(Queue &queue) const {
        return {make_frame(queue, *this), rows, columns, Divider::by(divide_up(rows, TILE_SIDE)),
                Divider::by(divide_up(columns, TILE_SIDE))};
    }
};

// The sums of one thread, as one node.
template <class T, int COUNT = THREAD_SIDE *THREAD_SIDE> struct Sums {
    using Node = Pack<T, COUNT>;

    GPU_INLINE Node combine(const Node &a, const Node &b) const {
        return make_pack<T, COUNT>([&](int at) { return T(a[at] + b[at]); });
    }
};

// How many levels of a tile's sums a thread keeps on its stack, which must stay within the driver's usual 1 KiB.
template <class T> constexpr int STACKED_LEVELS = 768 / sizeof(typename Sums<T>::Node);

// Blocks on a multiprocessor: the most whose sums stay in registers.
template <class T> [[maybe_unused]] constexpr int RESIDENT_TILES = sizeof(T) == sizeof(float) ? 2 : 1;

// One thread's view of its block's tile.
template <class T> class Tile {
  public:
    using Node = typename Sums<T>::Node;

    GPU_INLINE Tile(const Tiling &tiling, int64_t number) : tiling_(tiling), panels_(block_shared<Panels>()) {
        Quotient column_tile = tiling.column_tiles.divide(number);
        Quotient row_tile = tiling.row_tiles.divide(column_tile.whole);
        batch_ = row_tile.whole;
        row_ = row_tile.rest * TILE_SIDE;
        column_ = column_tile.rest * TILE_SIDE;
    }

    // Half of the threads load a run of x, and half one of the other operand. What lies outside is 0.
    GPU_INLINE void load(int64_t depth) const {
        const Frame &frame = tiling_.frame;
        int thread = int(threadIdx.x), place = thread % TILE_SIDE,
            first = thread / TILE_SIDE % (ROUND / RUN) * RUN;
        bool is_right = thread >= TILE_THREADS / 2;
        int64_t row = row_ + (is_right ? 0 : place), column = column_ + (is_right ? place : 0);
        int count = holds(row, column) ? run_length(frame.count - depth - first) : 0;
        Pack<T> values{};
        if (count > 0)
            values = load_run<T>(frame, frame.operands[is_right],
                                 run_at(frame, outer(row, column), frame.first + depth + first, count));
        GPU_UNROLL
        for (int at = 0; at < RUN; at++)
            (is_right ? panels_.right : panels_.left)[first + at][place] = at < count ? values[at] : 0;
        __syncthreads();
    }

    // What `multiply` makes of the two factors of each of the thread's outputs, at number k of the round.
    template <class Multiply> GPU_INLINE Node each_product(int k, Multiply multiply) const {
        auto left = load_aligned<Pack<T, THREAD_SIDE>>(&panels_.left[k][down()]);
        auto right = load_aligned<Pack<T, THREAD_SIDE>>(&panels_.right[k][along()]);
        return make_pack<T, THREAD_SIDE * THREAD_SIDE>(
            [&](int at) { return multiply(at, left[at / THREAD_SIDE], right[at % THREAD_SIDE]); });
    }

    template <class Visit> GPU_INLINE void each_output(const Node &sums, Visit visit) const {
        GPU_UNROLL
        for (int at = 0; at < THREAD_SIDE * THREAD_SIDE; at++) {
            int64_t row = row_ + down() + at / THREAD_SIDE, column = column_ + along() + at % THREAD_SIDE;
            if (holds(row, column))
                visit(outer(row, column), sums[at]);
        }
    }

  private:
    struct alignas(16) Panels {
        T left[ROUND][TILE_SIDE];
        T right[ROUND][TILE_SIDE];
    };

    static GPU_INLINE int down() {
        return int(threadIdx.x) / (TILE_SIDE / THREAD_SIDE) * THREAD_SIDE;
    }

    static GPU_INLINE int along() {
        return int(threadIdx.x) % (TILE_SIDE / THREAD_SIDE) * THREAD_SIDE;
    }

    GPU_INLINE bool holds(int64_t row, int64_t column) const {
        return row < tiling_.rows && column < tiling_.columns;
    }

    GPU_INLINE int64_t outer(int64_t row, int64_t column) const {
        return (batch_ * tiling_.rows + row) * tiling_.columns + column;
    }

    const Tiling &tiling_;
    Panels &panels_;
    int64_t batch_, row_, column_;
};

} // namespace gpu
