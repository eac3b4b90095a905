// Chooses how a product is made.
#include "host/cublas.cuh"
#include "kernels/kernels.cuh"
#include "kernels/product.cuh"

#include <cstdlib>

namespace gpu {
namespace {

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

ProductLayout::ProductLayout(const axf_task &of)
    : Layout(of, of.rank - of.group_rank), factors{of.x, axf_task_step_at(&of, 0)->a} {
    sort(0, outer_rank, [&](int dimension) { return std::abs(stride(of.out, dimension)); });
    auto is_row = [&](int dimension) { return stride(factors[1], dimension) == 0; };
    auto is_column = [&](int dimension) { return !is_row(dimension) && stride(factors[0], dimension) == 0; };
    int closest = outer_rank - 1;
    while (closest > 0 && !is_row(closest) && !is_column(closest))
        closest--;
    // A product has the same bits either way round.
    if (is_row(closest))
        std::swap(factors[0], factors[1]);
    sort(0, outer_rank, [&](int dimension) { return is_column(dimension) ? 0 : is_row(dimension) ? 1 : 2; });
    for (int dimension = 0; dimension < outer_rank; dimension++) {
        rows *= is_row(dimension) ? length(dimension) : 1;
        columns *= is_column(dimension) ? length(dimension) : 1;
        last_row = is_row(dimension) ? dimension : last_row;
    }
}

void join_pieces(Queue &queue, const Layout &layout, const Frame &frame, const void *nodes, int64_t pieces) {
    if (!nodes)
        return;
    Reduction reduction = {queue, {}, out_as_nodes(layout)};
    reduction.pass.frame = frame;
    merge_nodes(reduction, Box::dense(nodes, 1, pieces, frame.outer_count));
}

void run_matmul(Queue &queue, const axf_task &task) {
    if (try_cublas(queue, task))
        return settle_in_place(queue, task);
    const ProductLayout layout(task);
    if (!layout.is_thin())
        multiply_by_tiles(queue, layout);
    else if (task.order == AXF_ORDER_FUSED)
        multiply_by_chains(queue, task);
    else
        run_reduce(queue, task);
}

} // namespace gpu
