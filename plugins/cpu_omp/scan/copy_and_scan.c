/* A plain running sum whose x and `out` each run along a different dimension of the outputs. No tile then reads and writes whole cache
 * lines, so x is first copied to `out`, and scanned there. */
#include "scan/scan.h"
#include "term/permute.h"
#include "term/tile.h"

/* The dimension of the outputs with a stride of 1, or -1. */
static int32_t find_unit_stride(const axf_task *task, const axf_operand *tensor) {
    int32_t dimension = task->rank - 2;
    while (dimension >= 0 && (tensor->strides[dimension] != 1 || task->shape[dimension] == 1))
        dimension--;
    return dimension;
}

bool scans_across_layouts(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (!layout->is_plain || task->out->dtype != task->work_type || task->flags & AXF_TASK_EXCLUSIVE ||
        task->fold != AXF_FOLD_SUM || layout->outputs.count * layout->group.count < FEW_ELEMENTS)
        return false;
    const int32_t read = find_unit_stride(task, task->x), written = find_unit_stride(task, task->out);
    return read >= 0 && written >= 0 && read != written &&
           task->shape[written] * layout->element_bytes >= MAX_VECTOR_BYTES;
}

axf_status copy_and_scan(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    struct permuted_task permuted;
    const axf_task copy = {.size = sizeof copy,
                           .kernel = AXF_KERNEL_BROADCAST,
                           .rank = task->rank,
                           .shape = task->shape,
                           .out = task->out,
                           .x = task->x,
                           .work_type = task->work_type};
    const axf_status status =
        context->plugin->broadcast(context, sort_dimensions(&permuted, &copy, copy.rank, task->out->strides));
    if (status != AXF_OK)
        return status;
    axf_task in_place = copy_of_task(task);
    in_place.x = task->out;
    const struct layout next =
        layout_of(sort_dimensions(&permuted, &in_place, task->rank - 1, task->out->strides));
    return run_scan(context, &next);
}
