// Plans the passes of a reduction in tree order.
#include "kernels/kernels.cuh"
#include "kernels/pass.cuh"

namespace gpu {
namespace {

// x as a box. Its length is 0 where the task has steps, or more dimensions than a box.
Box box_of(const Layout &layout, const Frame &frame, bool across) {
    const axf_task &task = *layout.task;
    const axf_operand *x = task.x;
    int last_outer = layout.outer_rank - 1, box_outer_rank = layout.outer_rank - (across ? 1 : 0);
    if (!is_only_a_load(task) || layout.rank > layout.outer_rank + 1 || box_outer_rank > 1 ||
        (across && layout.stride(x, last_outer) != 1))
        return {};
    int64_t length_stride = layout.stride(x, layout.rank - 1);
    return {origin_of(x) + frame.first * length_stride * axf_element_bytes(x->dtype),
            layout.count(0, box_outer_rank),
            frame.count,
            across ? layout.length(last_outer) : 1,
            box_outer_rank ? layout.stride(x, 0) : 0,
            length_stride};
}

void fold_groups(Reduction &reduction, const Layout &layout) {
    bool across = layout.is_closer_across();
    reduction.pass.box = box_of(layout, reduction.pass.frame, across);
    Box nodes = reduction.pass.box.length ? fold_elements(reduction, layout.task->x->dtype) : Box{};
    merge_nodes(reduction, nodes.length ? nodes : fold_terms(reduction, layout));
}

// In a transposed group, neighbours in the tree lie far apart. But where its last length is a power of two, each
// line is a subtree, so the lines can be folded first, as columns.
bool splits_into_lines(const Layout &layout, Layout &lines) {
    const axf_task &task = *layout.task;
    int64_t line = layout.length(layout.rank - 1);
    lines.outer_rank = layout.rank - 1;
    return layout.rank > layout.outer_rank + 1 && line >= WARP && (line & (line - 1)) == 0 &&
           !axf_fold_finds_index(task.fold) && task.count == layout.count(layout.outer_rank, layout.rank) &&
           lines.is_closer_across();
}

} // namespace

void *out_as_nodes(const Layout &layout) {
    const axf_task &task = *layout.task;
    bool is_sum = task.fold == AXF_FOLD_SUM || task.fold == AXF_FOLD_COUNT;
    const bool has_bias = task.order == AXF_ORDER_FUSED && task.bias;
    if (!is_sum || task.divisor || has_bias || task.flags & AXF_TASK_ACCUMULATE ||
        task.out->dtype != task.fold_type)
        return nullptr;
    for (int dimension = 0; dimension < layout.outer_rank; dimension++)
        if (layout.length(dimension) > 1 &&
            layout.stride(task.out, dimension) != layout.count(dimension + 1, layout.outer_rank))
            return nullptr;
    return origin_of(task.out);
}

void merge_nodes(Reduction &reduction, Box nodes) {
    while (nodes.length > 1 && reduction.queue.status() == AXF_OK) {
        reduction.pass.box = nodes;
        nodes = fold_nodes(reduction);
    }
}

void run_reduce(Queue &queue, const axf_task &task) {
    if (task.order == AXF_ORDER_EXACT)
        return run_exact(queue, task);
    if (task.order == AXF_ORDER_FUSED)
        return run_matmul(queue, task);
    Layout layout = layout_by_memory(task), lines = layout;
    Reduction whole = {queue, {}, out_as_nodes(layout)};
    whole.pass.frame = make_frame(queue, layout);
    if (!splits_into_lines(layout, lines))
        return fold_groups(whole, layout);

    int64_t line_count = lines.count(0, lines.outer_rank), groups = whole.pass.frame.outer_count;
    Reduction by_line = {queue, {}, whole.scratch_nodes(groups, line_count / groups)};
    by_line.pass.frame = make_frame(queue, lines);
    by_line.pass.frame.count = lines.length(lines.rank - 1);
    fold_groups(by_line, lines);
    merge_nodes(whole, Box::dense(by_line.final_nodes, groups, line_count / groups, 1));
}

} // namespace gpu
