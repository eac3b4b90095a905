// The first pass of a reduction, compiled. It walks rows and columns as the interpreter does, from another Source.
#pragma once

#include "compiled/device/inputs.cuh"
#include "device/columns.cuh"
#include "device/rows.cuh"

namespace gpu {

template <class Plan> struct KnownTask {
    axf_folding folding = {Plan::FOLD, Plan::WORK_TYPE, Plan::FOLD_TYPE, Plan::FLAGS, {}};
    int64_t index_base, first;

    GPU_INLINE explicit KnownTask(const Frame &frame) : index_base(frame.index_base), first(frame.first) {}
};

// A fold whose settings are constants.
template <class Plan> struct KnownFold : Plan::Fold {
    GPU_INLINE explicit KnownFold(const Frame &frame) : Plan::Fold(KnownTask<Plan>(frame)) {}
};

// As the general one, with no call and no switch.
template <class Plan>
GPU_INLINE void deliver(const Frame &frame, const KnownFold<Plan> &fold, void *nodes, int64_t slot,
                        typename Plan::Fold::Node node) {
    using Divisor = typename Plan::Divisor;
    if (nodes) {
        global_pointer<decltype(node)>(uint64_t(nodes))[slot] = settled(node);
        return;
    }
    auto group = Place<Plan>::of_group(frame, slot);
    double divisor = 1;
    if constexpr (Divisor::EXISTS) {
        auto element = Divisor::template load<1, false>(frame, group)[0];
        divisor = axf_load(Divisor::DTYPE, &element, AXF_FLOAT64).f64;
    }
    KnownTask<Plan> task(frame);
    axf_fold_finish(&task.folding, fold.root(node), divisor, Plan::Out::DTYPE,
                    global_pointer<void>(Plan::Out::address(frame, group)));
}

// A sum or count of small integers within a tile. A GPU adds 64 bits in two instructions.
template <class Plan> struct SmallSum : Sum<int32_t> {
    GPU_INLINE explicit SmallSum(const Frame &frame) : Sum(frame) {}

    template <class T> GPU_INLINE Node leaf(T value, int64_t /*index*/) const {
        return Plan::FOLD == AXF_FOLD_COUNT ? value != 0 : Node(value);
    }
};

template <class Plan> struct CompiledSource {
    using T = typename Plan::T;
    using Fold = KnownFold<Plan>;
    using Node = typename Fold::Node;
    using TileFold = std::conditional_t<Plan::HAS_SMALL_LEAVES, SmallSum<Plan>, Fold>;
    using TileNode = typename TileFold::Node;
    using Inputs = typename Plan::template Inputs<Plan::WIDTH>;
    static constexpr int WIDTH = Plan::WIDTH, LOADS = Plan::LOADS;
    static constexpr int LANE_ELEMENTS = LOADS * WIDTH, COLUMNS = WIDTH;

    // Of element `at` of a pack, which is `number` in its group. One that is masked out of a min or max counts as the
    // task's identity.
    static GPU_INLINE TileNode leaf(const Frame &frame, const TileFold &fold, const Inputs &inputs, int at,
                                    int64_t number) {
        constexpr bool HAS_BOUND = Plan::FOLD == AXF_FOLD_MIN || Plan::FOLD == AXF_FOLD_MAX;
        auto term = inputs.evaluate(at);
        T value = HAS_BOUND && term.masked ? from_value<T>(frame.folding.identity) : T(term.value);
        TileNode node = fold.leaf(value, int64_t(uint64_t(frame.index_base) + uint64_t(number)));
        return term.skipped || (term.masked && !HAS_BOUND) ? fold.identity() : node;
    }

    // Of a word's four. Adding 127 to a byte's low bits carries into its top one unless they are all clear.
    static GPU_INLINE int count_nonzero_bytes(uint32_t word) {
        return __popc((((word & 0x7f7f7f7fU) + 0x7f7f7f7fU) | word) & 0x80808080U);
    }

    static GPU_INLINE Pack<TileNode, LOADS> fold_whole_packs(const Tile<Plan> &tile, const TileFold &fold) {
        const Frame &frame = tile.frame;
        if constexpr (Plan::COUNTS_BYTES) {
            using Words = Pack<uint32_t, WIDTH / 4>;
            auto packs = tile.template load_packs<WARP>([&](const Place<Plan> &place) {
                return load_aligned<Words>(global_pointer<const void>(Plan::X::address(frame, place)));
            });
            return make_pack<TileNode, LOADS>([&](int load) {
                return tree<WIDTH / 4>(fold, [&](int at) { return count_nonzero_bytes(packs[load][at]); });
            });
        } else {
            auto packs = tile.template load_packs<WARP>(
                [&](const Place<Plan> &place) { return Inputs::template load<true>(frame, place); });
            return make_pack<TileNode, LOADS>([&](int load) {
                int64_t first = tile.first + tile.pack_of(load) * WIDTH;
                return tree<WIDTH>(fold,
                                   [&](int at) { return leaf(frame, fold, packs[load], at, first + at); });
            });
        }
    }

    // The node of each of this lane's packs.
    static GPU_INLINE Pack<TileNode, LOADS> fold_packs(const Tile<Plan> &tile, const TileFold &fold) {
        const Frame &frame = tile.frame;
        int whole = tile.whole_packs(), rest = tile.count - whole * WIDTH;
        auto nodes = make_pack<TileNode, LOADS>([&](int) { return fold.identity(); });
        if (whole > 0) {
            auto folded = fold_whole_packs(tile, fold);
            nodes = make_pack<TileNode, LOADS>([&](int load) {
                return tile.pack_of(load) < whole ? TileNode(folded[load]) : fold.identity();
            });
        }
        if constexpr (WIDTH > 1)
            if (rest > 0) {
                Inputs tail = Inputs::template load<false>(frame, tile.place_of(whole * WIDTH), rest);
                TileNode node = tree<WIDTH>(fold, [&](int at) {
                    TileNode own = leaf(frame, fold, tail, at, tile.first + whole * WIDTH + at);
                    return at < WIDTH - 1 && at < rest ? own : fold.identity();
                });
                nodes = make_pack<TileNode, LOADS>(
                    [&](int load) { return tile.pack_of(load) == whole ? node : TileNode(nodes[load]); });
            }
        return nodes;
    }

    static GPU_INLINE Node fold_tile(const Frame &frame, const Fold & /*fold*/, int64_t outer, int64_t first,
                                     int count, int lane, int team) {
        TileFold fold(frame);
        auto nodes = fold_packs(
            {frame, Place<Plan>::of_group(frame, outer), frame.first + first, count, lane, team}, fold);
        if (team == WARP)
            return Node(join_warp(fold, nodes));
        GPU_NO_UNROLL
        for (int distance = 1; distance < team; distance *= 2)
            nodes = make_pack<TileNode, LOADS>(
                [&](int load) { return fold.combine(nodes[load], from_neighbour(nodes[load], distance)); });
        return Node(tree_of(fold, nodes));
    }

    // The columns are the last outer dimension, and `outer` counts over the others.
    static GPU_INLINE Pack<Node, COLUMNS> fold_rows(const Pass &pass, const Fold & /*fold*/, int64_t outer,
                                                    int64_t row, int rows, int64_t column) {
        const Frame &frame = pass.frame;
        TileFold fold(frame);
        if (rows == 0)
            return make_pack<Node, COLUMNS>([&](int) { return Node(fold.identity()); });
        auto group = Place<Plan>{}.template with<0, Plan::ALONG>(frame, outer);
        group.index[Plan::ALONG] = column;
        int64_t first = frame.first + row;
        auto packs = make_pack<Inputs>([&](int at) {
            return Inputs::template load<true>(frame, group.at_element(frame, first + lesser(at, rows - 1)));
        });
        return make_pack<Node, COLUMNS>([&](int own) {
            return Node(tree<RUN>(fold, [&](int at) {
                TileNode node = leaf(frame, fold, packs[at], own, first + at);
                return at == 0 || at < rows ? node : fold.identity();
            }));
        });
    }
};

template <class Plan> GPU_INLINE void fold_compiled_columns(const Pass &pass) {
    using Source = CompiledSource<Plan>;
    fold_columns<Source>(pass, block_shared<ColumnSlots<sizeof(typename Source::Node) * Source::COLUMNS>>());
}

} // namespace gpu
