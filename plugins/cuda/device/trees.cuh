// The tree within a thread, across the lanes of a warp, and over time.
#pragma once

#include "device/pack.cuh"

namespace gpu {

// Of leaf(first) .. leaf(first + COUNT - 1), unrolled.
template <int COUNT, class Fold, class Leaf>
GPU_INLINE typename Fold::Node tree(const Fold &fold, const Leaf &leaf, int first = 0) {
    if constexpr (COUNT == 1) {
        return leaf(first);
    } else {
        auto left = tree<COUNT / 2>(fold, leaf, first);
        return fold.combine(left, tree<COUNT / 2>(fold, leaf, first + COUNT / 2));
    }
}

template <class Fold, int COUNT>
GPU_INLINE typename Fold::Node tree_of(const Fold &fold, const Pack<typename Fold::Node, COUNT> &leaves) {
    return tree<COUNT>(fold, [&](int at) { return leaves[at]; });
}

// What the lane at `distance`, a power of two, holds. The whole warp calls this.
template <class Node> GPU_INLINE Node from_neighbour(const Node &node, int distance) {
    using Word = Bits<lesser(sizeof(Node), sizeof(uint64_t))>;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a node may be a single word
    Word words[sizeof(Node) / sizeof(Word)];
    memcpy(words, &node, sizeof node);
    GPU_UNROLL
    for (Word &word : words)
        word = __shfl_xor_sync(ALL_LANES, word, distance);
    Node other;
    memcpy(&other, words, sizeof other);
    return other;
}

// Joins lanes at the distances nearest, 2·nearest, .. below `end`. Every lane gets its team's node.
template <class Fold>
GPU_INLINE typename Fold::Node join_lanes(const Fold &fold, typename Fold::Node node, int nearest, int end) {
    for (int distance = nearest; distance < end; distance *= 2)
        node = fold.combine(node, from_neighbour(node, distance));
    return node;
}

// The tree of LANES·COUNT leaves, of which nodes[k] in lane l is number LANES·k + l. COUNT is at most LANES. Where order
// matters, each round joins neighbouring lanes and halves what a lane holds, so 8 nodes take 12 shuffles and not 40.
template <int LANES = WARP, int DISTANCE = 1, class Fold, int COUNT>
GPU_INLINE typename Fold::Node join_warp(const Fold &fold, const Pack<typename Fold::Node, COUNT> &nodes) {
    using Node = typename Fold::Node;
    if constexpr (COUNT == 1) {
        return join_lanes(fold, join_lanes(fold, nodes[0], DISTANCE, LANES), 1, DISTANCE);
    } else if constexpr (!Fold::IS_ORDERED) {
        return join_lanes(fold, tree_of(fold, nodes), 1, LANES);
    } else {
        bool is_upper = threadIdx.x & DISTANCE;
        return join_warp<LANES, 2 * DISTANCE>(fold, make_pack<Node, COUNT / 2>([&](int at) {
                                                  Node even = nodes[2 * at], odd = nodes[2 * at + 1];
                                                  Node kept = is_upper ? Node(odd) : Node(even),
                                                       given = is_upper ? Node(even) : Node(odd);
                                                  return fold.combine(kept, from_neighbour(given, DISTANCE));
                                              }));
    }
}

// The tree of fewer than 2^LEVELS nodes that come one by one: a whole subtree for each set bit of their count.
template <class Fold, int LEVELS, class Levels = Pack<typename Fold::Node, LEVELS>> struct Counter {
    using Node = typename Fold::Node;
    Levels levels;

    // `count` nodes came before. Returns the subtree that this one completes.
    GPU_INLINE Node push(const Fold &fold, uint64_t count, Node node) {
        int level = 0;
        GPU_NO_UNROLL
        for (; count >> level & 1; level++)
            node = fold.combine(levels[level], node);
        levels[level] = node;
        return node;
    }

    // Visits the subtrees of the first `count` nodes, smallest first.
    template <class Visit> GPU_INLINE void each_subtree(uint64_t count, Visit visit) const {
        GPU_NO_UNROLL
        for (int level = 0; count >> level; level++)
            if (count >> level & 1)
                visit(levels[level]);
    }

    // The tree of `count` nodes and then `last`.
    GPU_INLINE Node root(const Fold &fold, uint64_t count, Node last) const {
        each_subtree(count, [&](const Node &subtree) { last = fold.combine(subtree, last); });
        return last;
    }
};

} // namespace gpu
