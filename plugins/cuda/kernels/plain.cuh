// Passes over memory that needs no steps: a tensor's elements, or the nodes of an earlier pass. `Leaves` names
// the Element and the Fold, and turns the one into a node of the other.
#pragma once

#include "kernels/columns.cuh"

namespace gpu {

template <class Merger> struct NodeLeaves {
    using Fold = Merger;
    using Element = typename Fold::Node;

    static GPU_INLINE Element leaf(const Frame & /*frame*/, const Fold & /*fold*/, Element node,
                                   int64_t /*at*/) {
        return node;
    }
};

template <class ElementFold, class T, axf_dtype DTYPE> struct ElementLeaves {
    using Fold = ElementFold;
    using Element = typename Stored<DTYPE>::Element;

    static GPU_INLINE typename Fold::Node leaf(const Frame &frame, const Fold &fold, Element element,
                                               int64_t at) {
        auto index = int64_t(uint64_t(frame.index_base) + uint64_t(frame.first + at));
        return fold.leaf(widen<T, DTYPE>(element, working_type<T>(frame)), index);
    }
};

// The elements of one load. Narrow ones stay packed in words until they are used: with a register each, those of a
// thread's loads would spill.
template <class Element, int WIDTH> struct Loaded {
    static constexpr int PER_WORD = sizeof(Element) < 4 ? 4 / sizeof(Element) : 1;
    using Word = std::conditional_t<PER_WORD == 1, Element, uint32_t>;
    Pack<Word, WIDTH / PER_WORD> words;

    template <class Make> static GPU_INLINE Loaded from_each(Make make) {
        return {make_pack<Word, WIDTH / PER_WORD>([&](int at) {
            Word word = make(at * PER_WORD);
            if constexpr (PER_WORD > 1) {
                GPU_UNROLL
                for (int part = 1; part < PER_WORD; part++)
                    word |= Word(make(at * PER_WORD + part)) << part * 32 / PER_WORD;
            }
            return word;
        })};
    }

    GPU_INLINE Element operator[](int at) const {
        if constexpr (PER_WORD > 1)
            return Element(words[at / PER_WORD] >> at % PER_WORD * 32 / PER_WORD);
        else
            return words[at];
    }
};

// `count` elements exist at `from`, perhaps none or more than WIDTH. The others come back as zeros.
template <int WIDTH, class Element> GPU_INLINE auto load_some(const Element *from, int count) {
    using Load = Loaded<Element, WIDTH>;
    if (count >= WIDTH && is_aligned_for<Load>(uint64_t(from)))
        return load_aligned<Load>(from);
    return Load::from_each([&](int at) { return at < count ? Element(from[at]) : Element{}; });
}

// ---- Long rows: a warp folds a tile with 8 wide loads from each lane, and up to 8 warps share a segment ------

constexpr int ROW_THREADS = 256, ROW_WARPS = ROW_THREADS / WARP, ROW_LOADS = 8;
template <class Element> constexpr int ROW_WIDTH = lesser(int(16 / sizeof(Element)), 8);
template <class Element> constexpr int ROW_TILE = ROW_LOADS *WARP *ROW_WIDTH<Element>;

// The tile starts at element `first` of `row`, and `count` of its elements exist.
template <class Leaves, bool IS_WHOLE>
GPU_INLINE auto fold_tile(const Frame &frame, const typename Leaves::Fold &fold,
                          const typename Leaves::Element *row, int64_t first, int count) {
    using Node = typename Leaves::Fold::Node;
    constexpr int WIDTH = ROW_WIDTH<typename Leaves::Element>;
    using Load = Loaded<typename Leaves::Element, WIDTH>;
    auto start_of = [](int load) { return (load * WARP + int(threadIdx.x) % WARP) * WIDTH; };
    auto loads = make_pack<Load, ROW_LOADS>([&](int load) {
        const auto *from = row + first + start_of(load);
        return IS_WHOLE ? load_aligned<Load>(from) : load_some<WIDTH>(from, count - start_of(load));
    });
    // Integers add up in any order, and bytes that do not exist are 0. 32 bits take half the instructions.
    if constexpr (sizeof(typename Leaves::Element) == 1 &&
                  std::is_same_v<typename Leaves::Fold, Sum<uint64_t>>) {
        int sum = 0;
        GPU_UNROLL
        for (int at = 0; at < ROW_LOADS * WIDTH; at++)
            sum += int(Leaves::leaf(frame, fold, loads[at / WIDTH][at % WIDTH], 0));
        return Pack<Node, 1>{{Node(sum)}};
    } else {
        return make_pack<Node, ROW_LOADS>([&](int load) {
            return tree<WIDTH>(fold, [&](int at) {
                int place = start_of(load) + at;
                return IS_WHOLE || place < count ? Leaves::leaf(frame, fold, loads[load][at], first + place)
                                                 : fold.identity();
            });
        });
    }
}

template <class Leaves>
__global__ void __launch_bounds__(ROW_THREADS, sizeof(typename Leaves::Fold::Node) > 8 ||
                                                       sizeof(typename Leaves::Element) > 4
                                                   ? 2
                                               : sizeof(typename Leaves::Fold::Node) > 4 ? 3
                                                                                         : 4)
    fold_long_rows(GPU_ARGUMENT(Pass) pass) {
    using Element = typename Leaves::Element;
    using Node = typename Leaves::Fold::Node;
    constexpr int TILE = ROW_TILE<Element>;
    wait_for_earlier_kernels();
    typename Leaves::Fold fold(pass.frame);
    int warp = int(threadIdx.x) / WARP, team = 1 << pass.log_team, part = warp & (team - 1);
    int64_t job = (int64_t(blockIdx.x) * ROW_WARPS + warp) >> pass.log_team;
    Quotient segment = pass.segments.divide(job);
    int64_t first = (segment.rest * team + part) * TILE;

    Node node = fold.identity();
    if (job < pass.job_count && first < pass.box.length) {
        const Element *row =
            static_cast<const Element *>(pass.box.start) + segment.whole * pass.box.outer_stride;
        int count = int(lesser<int64_t>(pass.box.length - first, TILE));
        bool is_whole = count == TILE && is_aligned_for<Pack<Element, ROW_WIDTH<Element>>>(uint64_t(row));
        node = join_warp(fold, is_whole ? fold_tile<Leaves, true>(pass.frame, fold, row, first, count)
                                        : fold_tile<Leaves, false>(pass.frame, fold, row, first, count));
    }
    auto &parts = block_shared<Pack<Node, ROW_WARPS>>();
    bool is_leader = threadIdx.x % WARP == 0;
    if (is_leader)
        parts[warp] = node;
    __syncthreads();
    if (is_leader && part == 0 && job < pass.job_count)
        deliver(pass.frame, fold, pass.nodes, job, tree<ROW_WARPS>(fold, [&](int at) {
                    return at < team ? Node(parts[warp + at]) : fold.identity();
                }));
}

template <class Leaves> Box launch_long_rows(Reduction &reduction) {
    Pass &pass = reduction.pass;
    int64_t tiles = divide_up(pass.box.length, ROW_TILE<typename Leaves::Element>);
    pass.log_team = log2_up(lesser<int64_t>(tiles, ROW_WARPS));
    Box nodes = reduction.cut_into(divide_up(tiles, 1 << pass.log_team));
    pass.job_count = pass.box.outer * nodes.length;
    reduction.queue.launch(Strategy::long_rows, fold_long_rows<Leaves>,
                           divide_up(pass.job_count, ROW_WARPS >> pass.log_team), ROW_THREADS, pass);
    return nodes;
}

// ---- Short rows and narrow columns: a flat stretch goes to shared memory, and shrinks there by 8 a round ----

constexpr int STAGE_THREADS = 128;

// 32 KiB lets two blocks share the smallest multiprocessor. A round leaves at most 2 nodes of 9 leaves.
template <class Leaves> struct alignas(16) Stage {
    using Element = typename Leaves::Element;
    using Node = typename Leaves::Fold::Node;
    static constexpr int CAPACITY = int(32704 / (4 * sizeof(Element) + sizeof(Node))) * 4;
    union {
        Element elements[CAPACITY + 16 / sizeof(Element)];
        Node even_round[CAPACITY / 32];
    };
    Node odd_round[CAPACITY / 4];
};

// Returns where the copy starts, which is as far from a 16-byte boundary as `from` is.
template <class Element>
GPU_INLINE const Element *stage_elements(Element *to, const Element *from, int count) {
    constexpr int WIDTH = 16 / sizeof(Element);
    int thread = int(threadIdx.x), skew = int(uint64_t(from) % 16 / sizeof(Element));
    int head = lesser((WIDTH - skew) % WIDTH, count), tail = head + (count - head) / WIDTH * WIDTH;
    to += skew;
    for (int at = head + thread * WIDTH; at < tail; at += STAGE_THREADS * WIDTH)
        start_copy_to_shared(to + at, from + at);
    if (WIDTH > 1 && thread < head)
        to[thread] = from[thread];
    if (tail + thread < count)
        to[tail + thread] = from[tail + thread];
    finish_copies_to_shared();
    return to;
}

// For numbers and divisors below 2^15.
struct SmallDivider {
    unsigned multiplier;

    GPU_INLINE explicit SmallDivider(int divisor) : multiplier((1U << 31) / unsigned(divisor) + 1) {}

    GPU_INLINE int divide(int number) const {
        return int(__umulhi(2 * unsigned(number), multiplier));
    }
};

// Each slab's whole runs, which need no test for their end; or else its last run, if that is short.
template <bool IS_WHOLE, class Fold, class Item, class Leaf>
GPU_INLINE void fold_runs(const Pass &pass, const Fold &fold, int slabs, int length, const Item *from,
                          const Leaf &leaf, typename Fold::Node *to) {
    int inner = int(pass.box.inner), whole = int(unsigned(length) / RUN), rest = length & (RUN - 1);
    int runs = whole + (rest > 0), taken = IS_WHOLE ? whole : runs - whole;
    if (taken == 0)
        return;
    SmallDivider by_inner(inner), by_taken(IS_WHOLE ? taken : 1);
    GPU_NO_UNROLL
    for (int item = int(threadIdx.x); item < slabs * taken * inner; item += STAGE_THREADS) {
        int line = by_inner.divide(item), column = item - line * inner;
        int slab = IS_WHOLE ? by_taken.divide(line) : line, run = IS_WHOLE ? line - slab * taken : whole;
        const auto *start =
            reinterpret_cast<const char *>(from + ((slab * length + run * RUN) * inner + column));
        // Reading leaf j ^ twist for j only swaps operands, and spreads the lanes over the banks.
        int twist = line >> 2 & (RUN - 1);
        auto node = tree<RUN>(fold, [&](int at) {
            int row = at ^ twist, read = IS_WHOLE ? row : lesser(row, rest - 1); // no branch around the load
            auto own = leaf(*reinterpret_cast<const Item *>(start + read * (inner * int(sizeof(Item)))),
                            run * RUN + row);
            return IS_WHOLE || row < rest ? own : fold.identity();
        });
        int slot = (slab * runs + run) * inner + column;
        if (runs > 1)
            to[slot] = node;
        else
            deliver(pass.frame, fold, pass.nodes, int64_t(blockIdx.x) * pass.repeats * inner + slot, node);
    }
}

// Folds [slabs, length, inner] to [slabs, runs, inner] in `to`, or delivers it if one run is left.
template <class Fold, class Item, class Leaf>
GPU_INLINE void fold_round(const Pass &pass, const Fold &fold, int slabs, int length, const Item *from,
                           const Leaf &leaf, typename Fold::Node *to) {
    fold_runs<true>(pass, fold, slabs, length, from, leaf, to);
    fold_runs<false>(pass, fold, slabs, length, from, leaf, to);
}

// A block takes `repeats` whole slabs of [length, inner], or one segment of one.
template <class Leaves>
__global__ void __launch_bounds__(STAGE_THREADS, 6) fold_staged(GPU_ARGUMENT(Pass) pass) {
    using Element = typename Leaves::Element;
    using Node = typename Leaves::Fold::Node;
    wait_for_earlier_kernels();
    const Box &box = pass.box;
    auto &stage = block_shared<Stage<Leaves>>();
    Quotient segment = pass.segments.divide(int64_t(blockIdx.x) * pass.repeats);
    int64_t first_row = segment.rest << pass.log_team;
    int slabs = int(lesser<int64_t>(box.outer - segment.whole, pass.repeats));
    int length = int(lesser(box.length - first_row, int64_t(1) << pass.log_team));
    const Element *from =
        static_cast<const Element *>(box.start) + segment.whole * box.outer_stride + first_row * box.inner;
    const Element *elements = stage_elements(stage.elements, from, slabs * length * int(box.inner));
    __syncthreads();

    typename Leaves::Fold fold(pass.frame);
    auto leaf = [&](Element element, int row) {
        return Leaves::leaf(pass.frame, fold, element, first_row + row);
    };
    fold_round(pass, fold, slabs, length, elements, leaf, stage.odd_round);
    for (bool is_even = true; length > RUN; is_even = !is_even) {
        length = (length + RUN - 1) / RUN;
        __syncthreads();
        const Node *nodes = is_even ? stage.odd_round : stage.even_round;
        fold_round(
            pass, fold, slabs, length, nodes, [](const Node &node, int /*row*/) { return node; },
            is_even ? stage.even_round : stage.odd_round);
    }
}

template <class Leaves> Box launch_staged(Reduction &reduction) {
    Pass &pass = reduction.pass;
    const Box &box = pass.box;
    int64_t most_rows = Stage<Leaves>::CAPACITY / box.inner;
    bool slab_fits = box.length <= most_rows;
    pass.log_team = slab_fits ? log2_up(box.length) : log2_up(most_rows + 1) - 1;
    int64_t fair_share = divide_up(box.outer, reduction.queue.busy_threads() / STAGE_THREADS);
    bool slabs_touch = box.outer_stride == box.length * box.inner;
    pass.repeats = slab_fits && slabs_touch ? int(lesser(most_rows / box.length, fair_share)) : 1;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): at least one row fits
    Box nodes = reduction.cut_into(divide_up(box.length, 1 << pass.log_team));
    reduction.queue.launch(box.inner == 1 ? Strategy::short_rows : Strategy::narrow_columns,
                           fold_staged<Leaves>, divide_up(box.outer * nodes.length, pass.repeats),
                           STAGE_THREADS, pass);
    return nodes;
}

// ---- Wide columns -----------------------------------------------------------------------------------------

template <class Leaves> struct PlainColumns {
    using Fold = typename Leaves::Fold;
    using Node = typename Fold::Node;
    using Element = typename Leaves::Element;
    static constexpr int COLUMNS = int(lesser(16 / sizeof(Element), 32 / sizeof(Node)));
    // The most that leave a thread enough registers.
    static constexpr int RESIDENT_BLOCKS = std::is_same_v<Fold, Sum<Element>> ? 3 : 2;

    using Load = Loaded<Element, COLUMNS>;

    static GPU_INLINE Pack<Node, COLUMNS> fold_rows(const Pass &pass, const Fold &fold, int64_t outer,
                                                    int64_t row, int rows, int64_t column) {
        const Box &box = pass.box;
        if (rows == 0)
            return make_pack<Node, COLUMNS>([&](int) { return fold.identity(); });
        const Element *from = static_cast<const Element *>(box.start) + outer * box.outer_stride +
                              row * box.length_stride + column;
        int columns = int(lesser<int64_t>(box.inner - column, COLUMNS));
        // Past the last row that one is read again, so that no load waits on a test.
        auto row_at = [&](int at) { return from + lesser(at, rows - 1) * box.length_stride; };
        bool is_whole =
            columns == COLUMNS && box.length_stride % COLUMNS == 0 && is_aligned_for<Load>(uint64_t(from));
        auto load_whole = [&](int at) { return load_aligned<Load>(row_at(at)); };
        auto load_singly = [&](int at) {
            return Load::from_each([&](int lane) { return row_at(at)[lesser(lane, columns - 1)]; });
        };
        Pack<Load> loads = is_whole ? make_pack<Load>(load_whole) : make_pack<Load>(load_singly);
        return make_pack<Node, COLUMNS>([&](int lane) {
            return tree<RUN>(fold, [&](int at) {
                return at < rows ? Leaves::leaf(pass.frame, fold, loads[at][lane], row + at)
                                 : fold.identity();
            });
        });
    }
};

template <class Leaves>
__global__ void __launch_bounds__(COLUMN_THREADS, PlainColumns<Leaves>::RESIDENT_BLOCKS)
    fold_wide_columns(GPU_ARGUMENT(Pass) pass) {
    using Source = PlainColumns<Leaves>;
    wait_for_earlier_kernels();
    fold_columns<Source>(pass, block_shared<ColumnSlots<sizeof(typename Source::Node) * Source::COLUMNS>>());
}

// ---- The choice -------------------------------------------------------------------------------------------

// A dense box always suits one of the three.
template <class Leaves> Box plain_pass(Reduction &reduction) {
    constexpr int CAPACITY = Stage<Leaves>::CAPACITY, TILE = ROW_TILE<typename Leaves::Element>;
    const Box &box = reduction.pass.box;
    bool rows_touch = box.length_stride == box.inner;
    bool is_flat = rows_touch && (box.outer_stride == box.length * box.inner || box.outer == 1);
    if (box.inner == 1 && rows_touch && box.length > (is_flat ? TILE / 2 : TILE / 8))
        return launch_long_rows<Leaves>(reduction);
    if (box.inner <= CAPACITY / 64 && (is_flat || (rows_touch && box.length * box.inner > CAPACITY / 4)))
        return launch_staged<Leaves>(reduction);
    if (box.inner >= 16)
        return launch_columns(reduction, Strategy::wide_columns, fold_wide_columns<Leaves>,
                              PlainColumns<Leaves>::COLUMNS);
    return {};
}

} // namespace gpu
