// A block's tile of a matrix product, whose sums stay in registers. Each round brings 16 values of k to shared memory,
// while the round before is multiplied.
//
// A factor's address is the start of its row or column plus the offset of its k. Both come from tables in shared memory,
// so any strides and any number of dimensions cost the same: a convolution is a product like any other.
#pragma once

#include "device/folds.cuh"
#include "device/run.cuh"

namespace gpu {

constexpr int ROUND = 16;

struct Tiling {
    struct Factor {
        int operand;
        bool is_closer_along_k;
    };

    Frame frame;
    Factor factors[2]; // that which moves with the rows, and that which moves with the columns
    int64_t rows, columns;
    Divider row_tiles, column_tiles;
    int64_t piece_length; // at most 2^30
    void *nodes;          // [piece, output]; null where the depth is one piece, which is finished in `out`
};

// A square of SIDE x SIDE outputs, of which a thread has ROWS x COLUMNS. A multiprocessor has registers for RESIDENT
// such blocks.
template <class Type, int TILE_SIDE, int THREAD_ROWS, int RESIDENT_BLOCKS> struct TileShape {
    using T = Type;
    static constexpr int ACROSS = 16; // threads
    static constexpr int SIDE = TILE_SIDE, ROWS = THREAD_ROWS, COLUMNS = SIDE / ACROSS;
    static constexpr int DOWN = SIDE / ROWS, THREADS = DOWN * ACROSS, RESIDENT = RESIDENT_BLOCKS;

    // The sums of one thread, as one node.
    struct alignas(16) Node : Pack<T, ROWS * COLUMNS> {};

    GPU_INLINE Node combine(const Node &a, const Node &b) const {
        return {make_pack<T, ROWS * COLUMNS>([&](int at) { return T(a[at] + b[at]); })};
    }
};

// CONVERTS is for factors that do not both have the working type. They pass through registers.
template <class Shape, bool CONVERTS> class Tile {
    using T = typename Shape::T;
    using Node = typename Shape::Node;
    static constexpr int SIDE = Shape::SIDE, THREADS = Shape::THREADS, ACROSS = Shape::ACROSS;
    // A thread's rows and columns come in chunks of one wide load.
    static constexpr int CHUNK = 16 / sizeof(T);
    // A thread loads a factor in quads: two rows or columns that are STRIDE apart, at two values of k.
    static constexpr int QUADS = SIDE * ROUND / THREADS / 4, STRIDE = SIDE / QUADS / 2,
                         HALF_ROUND = ROUND / 2;
    static constexpr int OFFSETS_AHEAD = 128;

  public:
    // The whole block calls each member.
    GPU_INLINE Tile(const Tiling &tiling, int64_t number, int64_t piece)
        : tiling_(tiling), shares_{Share(tiling, 0), Share(tiling, 1)} {
        length_ = unsigned(lesser(tiling.frame.count - piece * tiling.piece_length, tiling.piece_length));
        __syncthreads();
        find_starts(tiling, number, piece);
        __syncthreads();
        find_offsets(tiling, 0,
                     lesser<unsigned>(2 * OFFSETS_AHEAD, (length_ + 2 * ROUND - 1) / ROUND * ROUND), length_);
        __syncthreads();
        convert_panels();
        GPU_UNROLL
        for (int quad = 0; quad < 2 * QUADS; quad++)
            start_copies(quad);
    }

    GPU_INLINE bool has_rounds_left() const {
        return taken_ < length_;
    }

    // Of the piece's values of k.
    GPU_INLINE unsigned taken() const {
        return taken_;
    }

    // Waits for the next round's factors. Beyond the last k both are 0.
    GPU_INLINE void take_round() {
        finish_copies_to_shared();
        __syncthreads();
        if (taken_ % OFFSETS_AHEAD == 0 && taken_ > 0 && taken_ + OFFSETS_AHEAD < length_)
            find_offsets(tiling_, taken_ + OFFSETS_AHEAD, OFFSETS_AHEAD, length_);
        taken_ += ROUND;
        convert_panels();
    }

    // What `multiply` makes of the two factors of each of the thread's outputs, at number k of the round. It is
    // called once for each k, and the first few calls also send for the next round.
    template <class Multiply> GPU_INLINE Node each_product(int k, Multiply multiply) const {
        const auto &panels = block_shared<Shared>().panels[(taken_ / ROUND + 1) % 2];
        const auto left = load_chunks<Shape::ROWS, Shape::DOWN>(panels[0][k] + down() * CHUNK);
        const auto right = load_chunks<Shape::COLUMNS, ACROSS>(panels[1][k] + across() * CHUNK);
        if (k % 2 == 0 && k / 2 < 2 * QUADS)
            start_copies(k / 2);
        Node made;
        GPU_UNROLL
        for (int turn = 0; turn < Shape::ROWS * Shape::COLUMNS; turn++) {
            // To and fro, so that each product shares a factor with the one before, which spares a register's read.
            const int row = turn / Shape::COLUMNS,
                      column = turn % Shape::COLUMNS ^ (row % 2 ? Shape::COLUMNS - 1 : 0);
            const int at = slot_of(row, column);
            made[at] = multiply(at, left[row / CHUNK][row % CHUNK], right[column / CHUNK][column % CHUNK]);
        }
        return made;
    }

    // The sums pass through shared memory, a chunk of each thread's rows at a time, so that lanes store neighbours.
    GPU_INLINE void store(const Node &sums, int64_t number, int64_t piece) const {
        const Frame &frame = tiling_.frame;
        const Place place = place_of(tiling_, number);
        Shared &shared = block_shared<Shared>();
        const int own = int(threadIdx.x) % SIDE;
        const int64_t column = lesser(place.column + own, tiling_.columns - 1);
        const bool has_bias = frame.bias.kind && !tiling_.nodes;
        finish_copies_to_shared();
        __syncthreads();
        if (threadIdx.x < SIDE) {
            const int64_t outer = outer_of(tiling_, place.batch, place.row + own, 0);
            shared.starts[0][own] =
                tiling_.nodes ? uint64_t(static_cast<T *>(tiling_.nodes) + piece * frame.outer_count + outer)
                              : frame.group_at(frame.out, outer);
            shared.starts[1][own] = has_bias ? frame.group_at(frame.bias, outer) : 0;
        }
        const uint64_t out = tiling_.nodes ? uint64_t(column) * sizeof(T)
                                           : frame.displace(frame.out, 0, frame.outer_rank, column);
        const uint64_t bias = has_bias ? frame.displace(frame.bias, 0, frame.outer_rank, column) : 0;
        const int rows =
            column == place.column + own ? int(lesser<int64_t>(tiling_.rows - place.row, SIDE)) : 0;
        GPU_UNROLL
        for (int chunk = 0; chunk < Shape::ROWS / CHUNK; chunk++) {
            if (chunk > 0)
                __syncthreads();
            GPU_UNROLL
            for (int at = 0; at < CHUNK * Shape::COLUMNS; at++) {
                const int row = at / Shape::COLUMNS, place_in_row = at % Shape::COLUMNS;
                shared.slab[down() * CHUNK + row]
                           [(place_in_row / CHUNK * ACROSS + across()) * CHUNK + place_in_row % CHUNK] =
                    sums[slot_of(chunk * CHUNK + row, place_in_row)];
            }
            __syncthreads();
            store_slab(tiling_, chunk * SLAB_ROWS, rows, out, bias);
        }
    }

  private:
    // The padding spreads the values of k over the banks.
    static constexpr int PITCH = SIDE + CHUNK, SLAB_ROWS = Shape::DOWN * CHUNK;

    struct alignas(16) Shared {
        union {
            T panels[2][2][ROUND][PITCH]; // [round, factor, k, row or column]
            T slab[SLAB_ROWS][PITCH];
        };
        // Those of a thread's loads lie in pairs. At the end these are the rows of `out` and of the bias.
        uint64_t starts[2][SIDE];
        uint64_t offsets[2][2 * OFFSETS_AHEAD];
        int64_t first; // the piece's k
    };

    struct Place {
        int64_t batch, row, column;
    };

    // Where a thread's first quad begins. Its warp's loads are whole sectors, and go to different banks.
    struct Share {
        unsigned k, place;

        GPU_INLINE Share(const Tiling &tiling, int side) {
            const unsigned thread = threadIdx.x, line = thread / STRIDE;
            const bool is_along_k = tiling.factors[side].is_closer_along_k;
            k = is_along_k ? thread % HALF_ROUND : line % 2 * 4 + line / 2;
            place = is_along_k ? thread / HALF_ROUND : thread % STRIDE;
        }

        // Calls visit(target, source, its k) for a quad's elements, in the round that starts at `first`.
        template <class Visit>
        GPU_INLINE void each_element(int side, int quad, unsigned first, Visit visit) const {
            Shared &shared = block_shared<Shared>();
            const uint64_t *from = &shared.offsets[side][first % (2 * OFFSETS_AHEAD) + k];
            const uint64_t offsets[] = {from[0], from[HALF_ROUND]};
            const auto starts =
                load_aligned<Pack<uint64_t, 2>>(&shared.starts[side][(unsigned(quad * STRIDE) + place) * 2]);
            T *to = &shared.panels[first / ROUND % 2][side][k][place + unsigned(2 * quad * STRIDE)];
            GPU_UNROLL
            for (int at = 0; at < 4; at++)
                visit(to + at / 2 * HALF_ROUND * PITCH + at % 2 * STRIDE, starts[at % 2] + offsets[at / 2],
                      first + k + unsigned(at / 2 * HALF_ROUND));
        }
    };

    static GPU_INLINE const Operand &factor(const Tiling &tiling, int side) {
        return tiling.frame.operands[tiling.factors[side].operand];
    }

    // Neighbouring lanes then read the same chunk of one factor, and those 2 apart of the other, which halves the
    // turns that shared memory takes.
    static GPU_INLINE int across() {
        return int(threadIdx.x / 2 % 8 + threadIdx.x / WARP % 2 * 8);
    }

    static GPU_INLINE int down() {
        return int(threadIdx.x % 2 + threadIdx.x / 16 % 2 * 2 + threadIdx.x / (2 * WARP) * 4);
    }

    // Wide loads tie odd items to odd registers, and so to one of two banks. This puts a sum in the bank that its right
    // factor is not in, or most multiply-adds would take two cycles.
    static GPU_INLINE int slot_of(int row, int column) {
        return row * Shape::COLUMNS + (column ^ 1);
    }

    template <int COUNT, int SHARERS> static GPU_INLINE auto load_chunks(const T *from) {
        return make_pack<Pack<T, CHUNK>, COUNT / CHUNK>(
            [&](int at) { return load_aligned<Pack<T, CHUNK>>(from + at * SHARERS * CHUNK); });
    }

    static GPU_INLINE Place place_of(const Tiling &tiling, int64_t number) {
        const Quotient column_tile = tiling.column_tiles.divide(number);
        const Quotient row_tile = tiling.row_tiles.divide(column_tile.whole);
        return {row_tile.whole, row_tile.rest * SIDE, column_tile.rest * SIDE};
    }

    // Beyond an edge, that of the last row or column.
    static GPU_INLINE int64_t outer_of(const Tiling &tiling, int64_t batch, int64_t row, int64_t column) {
        return (batch * tiling.rows + lesser(row, tiling.rows - 1)) * tiling.columns +
               lesser(column, tiling.columns - 1);
    }

    // This and the next are called, so that they hold no register while the sums need them all.
    static GPU_OUTLINED_MEMBER void find_starts(const Tiling &tiling, int64_t number, int64_t piece) {
        const Place place = place_of(tiling, number);
        Shared &shared = block_shared<Shared>();
        if (threadIdx.x == 0)
            shared.first = tiling.frame.first + piece * tiling.piece_length;
        GPU_NO_UNROLL
        for (int at = int(threadIdx.x); at < 2 * SIDE; at += THREADS) {
            const int side = at / SIDE, own = at % SIDE, load = own / STRIDE;
            const int64_t outer =
                outer_of(tiling, place.batch, side ? 0 : place.row + own, side ? place.column + own : 0);
            shared.starts[side][(load / 2 * STRIDE + own % STRIDE) * 2 + load % 2] =
                tiling.frame.group_at(factor(tiling, side), outer);
        }
    }

    // Of `count` values of k from number `first` of the piece on. The last of its `length` stands for those beyond.
    static GPU_OUTLINED_MEMBER void find_offsets(const Tiling &tiling, unsigned first, unsigned count,
                                                 unsigned length) {
        Shared &shared = block_shared<Shared>();
        GPU_NO_UNROLL
        for (unsigned at = threadIdx.x; at < 2 * count; at += THREADS) {
            const unsigned side = at % 2, own = first + at / 2;
            shared.offsets[side][own % (2 * OFFSETS_AHEAD)] =
                tiling.frame.within_group(factor(tiling, int(side)), shared.first + lesser(own, length - 1));
        }
    }

    // The quads of the next round are numbered through both factors.
    GPU_INLINE void start_copies(int number) const {
        if constexpr (!CONVERTS)
            shares_[number / QUADS].each_element(
                number / QUADS, number % QUADS, taken_, [&](T *to, uint64_t from, unsigned k) {
                    start_copy_to_shared(to, global_pointer<const T>(from), k < length_);
                });
    }

    static GPU_OUTLINED_MEMBER void convert_panel(const Tiling &tiling, int side, unsigned first,
                                                  unsigned length) {
        const Share share(tiling, side);
        auto each_element = [&](int quad, auto visit) {
            int at = 0;
            GPU_UNROLL
            for (int own = quad; own < quad + RUN / 4; own++)
                share.each_element(side, lesser(own, QUADS - 1), first,
                                   [&](auto... element) { visit(at++, element...); });
        };
        GPU_UNROLL
        for (int quad = 0; quad < QUADS; quad += RUN / 4) {
            Pack<uint64_t> places;
            each_element(quad, [&](int at, T * /*to*/, uint64_t from, unsigned /*k*/) { places[at] = from; });
            const Pack<T> values =
                load_places<T>(factor(tiling, side).dtype, places, false, working_type<T>(tiling.frame));
            each_element(quad, [&](int at, T *to, uint64_t /*from*/, unsigned k) {
                *to = k < length ? values[at] : 0;
            });
        }
    }

    GPU_INLINE void convert_panels() const {
        GPU_UNROLL
        for (int side = 0; side < 2; side++)
            if (CONVERTS && has_rounds_left())
                convert_panel(tiling_, side, taken_, length_);
    }

    // A thread has one column, whose offsets are `out` and `bias`, and the tile's rows from `first` to before `end`.
    static GPU_OUTLINED_MEMBER void store_slab(const Tiling &tiling, int first, int end, uint64_t out,
                                               uint64_t bias) {
        const Frame &frame = tiling.frame;
        const Shared &shared = block_shared<Shared>();
        const axf_dtype type = working_type<T>(frame);
        const bool has_bias = frame.bias.kind && !tiling.nodes;
        const bool adds_to_out = frame.folding.flags & AXF_TASK_ACCUMULATE && !tiling.nodes;
        const int column = int(threadIdx.x) % SIDE, own = int(threadIdx.x) / SIDE;
        end = lesser(end - first, SLAB_ROWS);
        auto out_of = [&](int row) { return global_pointer<T>(shared.starts[0][first + row] + out); };
        auto bias_of = [&](int row) { return global_pointer<const T>(shared.starts[1][first + row] + bias); };
        if (!tiling.nodes && (frame.out.dtype != type || (has_bias && frame.bias.dtype != type))) {
            GPU_NO_UNROLL
            for (int row = own; row < end; row += THREADS / SIDE)
                finish_sum<T>(frame, shared.slab[row][column], bias_of(row), out_of(row));
            return;
        }
        // The loads of a few rows are in flight together.
        constexpr int TOGETHER = 4, STEP = THREADS / SIDE;
        GPU_NO_UNROLL
        for (int row = own; row < end; row += TOGETHER * STEP) {
            const auto sums = make_pack<T, TOGETHER>([&](int at) {
                const int clamped = row + at * STEP < end ? row + at * STEP : row;
                const T sum = shared.slab[clamped][column] + (has_bias ? *bias_of(clamped) : 0) + 0;
                return adds_to_out ? *out_of(clamped) + sum : sum;
            });
            GPU_UNROLL
            for (int at = 0; at < TOGETHER; at++)
                if (row + at * STEP < end)
                    *out_of(row + at * STEP) = settled(sums[at]);
        }
    }

    const Tiling &tiling_;
    Share shares_[2];
    unsigned taken_ = 0, length_; // of the piece's values of k
};

} // namespace gpu
