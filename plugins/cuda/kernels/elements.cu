// The dtypes and folds that have plain kernels of their own. Each line costs three kernels for each
// architecture; everything else is folded as a term.
#include "kernels/plain.cuh"

namespace gpu {
namespace {

template <class Fold, class T, axf_dtype DTYPE> Box fold_as(Reduction &reduction) {
    return plain_pass<ElementLeaves<Fold, T, DTYPE>>(reduction);
}

const struct {
    NodeKind kind;
    axf_dtype dtype;
    Box (*fold)(Reduction &reduction);
} PLAIN_FOLDS[] = {
    {NodeKind::sum32, AXF_FLOAT16, fold_as<Sum<float>, float, AXF_FLOAT16>},
    {NodeKind::sum32, AXF_BFLOAT16, fold_as<Sum<float>, float, AXF_BFLOAT16>},
    {NodeKind::sum_integer, AXF_INT8, fold_as<Sum<uint64_t>, uint64_t, AXF_INT8>},
    {NodeKind::sum_integer, AXF_UINT8, fold_as<Sum<uint64_t>, uint64_t, AXF_UINT8>},
    {NodeKind::sum_integer, AXF_INT32, fold_as<Sum<uint64_t>, uint64_t, AXF_INT32>},
    {NodeKind::sum64, AXF_UINT8, fold_as<Sum<double>, double, AXF_UINT8>},
    {NodeKind::extreme32, AXF_FLOAT32, fold_as<Extreme<uint32_t>, float, AXF_FLOAT32>},
    {NodeKind::extreme64, AXF_FLOAT64, fold_as<Extreme<uint64_t>, double, AXF_FLOAT64>},
    {NodeKind::short_winner, AXF_FLOAT32, fold_as<ShortWinner, float, AXF_FLOAT32>},
};

} // namespace

Box fold_elements(Reduction &reduction, axf_dtype dtype) {
    const axf_folding &folding = reduction.pass.frame.folding;
    bool is_sum = folding.fold == AXF_FOLD_SUM;
    if (is_sum && dtype == folding.work_type)
        return fold_nodes(reduction);
    for (const auto &plain : PLAIN_FOLDS)
        if (plain.kind == reduction.kind() && plain.dtype == dtype && (is_sum || dtype == folding.work_type))
            return plain.fold(reduction);
    return {};
}

} // namespace gpu
