// The plain kernels for each kind of node. Sums of elements in their working type use these too.
#include "kernels/plain.cuh"

namespace gpu {

NodeKind node_kind_of(const Frame &frame) {
    const axf_folding &folding = frame.folding;
    axf_dtype type = folding.fold_type;
    if (folding.fold == AXF_FOLD_PROD)
        return NodeKind::product;
    if (axf_fold_finds_index(folding.fold))
        return frame.has_short_index ? NodeKind::short_winner : NodeKind::winner;
    if (folding.fold == AXF_FOLD_MIN || folding.fold == AXF_FOLD_MAX)
        return type == AXF_FLOAT32 ? NodeKind::extreme32 : NodeKind::extreme64;
    return type == AXF_FLOAT32   ? NodeKind::sum32
           : type == AXF_FLOAT64 ? NodeKind::sum64
                                 : NodeKind::sum_integer;
}

Box fold_nodes(Reduction &reduction) {
    switch (reduction.kind()) {
    case NodeKind::sum32: return plain_pass<NodeLeaves<Sum<float>>>(reduction);
    case NodeKind::sum64: return plain_pass<NodeLeaves<Sum<double>>>(reduction);
    case NodeKind::sum_integer: return plain_pass<NodeLeaves<Sum<uint64_t>>>(reduction);
    case NodeKind::extreme32: return plain_pass<NodeLeaves<Extreme<uint32_t>>>(reduction);
    case NodeKind::extreme64: return plain_pass<NodeLeaves<Extreme<uint64_t>>>(reduction);
    case NodeKind::short_winner: return plain_pass<NodeLeaves<ShortWinner>>(reduction);
    case NodeKind::winner: return plain_pass<NodeLeaves<Winner>>(reduction);
    default: return plain_pass<NodeLeaves<Product>>(reduction);
    }
}

} // namespace gpu
