// A reduction is a chain of passes. Each cuts every group into segments whose length is a power of two, and
// leaves one node for each; the next pass folds those. Blocks never talk to each other.
#pragma once

#include "device/pass.cuh"
#include "device/term.cuh"
#include "host/layout.cuh"

namespace gpu {

// What is folded after the first pass.
enum class NodeKind { sum32, sum64, sum_integer, extreme32, extreme64, short_winner, winner, product };
constexpr int NODE_BYTES[] = {4, 8, 8, 4, 8, 8, sizeof(Winner::Node), sizeof(Product::Node)};
NodeKind node_kind_of(const Frame &frame);

// The passes of one task.
struct Reduction {
    Queue &queue;
    Pass pass;
    void *final_nodes; // where the last pass leaves its nodes, or null

    NodeKind kind() const {
        return node_kind_of(pass.frame);
    }

    void *scratch_nodes(int64_t groups, int64_t segments) {
        return queue.scratch<char>(groups, segments * NODE_BYTES[int(kind())]);
    }

    // Sets the number of segments, and says what is left to fold afterwards.
    Box cut_into(int64_t segments) {
        const Box &box = pass.box;
        pass.segments = Divider::by(segments);
        pass.nodes = segments > 1 ? scratch_nodes(box.outer * box.inner, segments) : final_nodes;
        return Box::dense(pass.nodes, box.outer, segments, box.inner);
    }
};

// Each queues one pass over `reduction.pass.box`, and returns the box of its nodes. The first two return a box of
// length 0, with nothing queued, where they have no kernel for these strides or this dtype.
Box fold_nodes(Reduction &reduction);
Box fold_elements(Reduction &reduction, axf_dtype dtype);
Box fold_terms(Reduction &reduction, const Layout &layout);

// Queues passes until one node is left of each group.
void merge_nodes(Reduction &reduction, Box nodes);

// `out`, where a sum needs no more than that the last pass writes it as an array of nodes. Otherwise null.
void *out_as_nodes(const Layout &layout);

} // namespace gpu
