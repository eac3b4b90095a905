/* A plain running sum whose x and `out` each run along a different dimension. No tile then reads and writes whole cache
 * lines, so x is first copied to `out`, and scanned there. */
#include "scan/scan.h"
#include "system/cpu.h"
#include "term/permute.h"
#include "term/tile.h"

#include <stdlib.h>

/* Elements so far apart share no cache line, nor a pair of them. */
enum { FAR_BYTES = 256 };

/* The dimension of the outputs along which a tensor moves least, if that is by under a vector; or -1. */
static int32_t find_fastest(const axf_task *task, const axf_operand *tensor) {
    int32_t found = -1;
    int64_t least = MAX_VECTOR_BYTES / type_bytes(task->work_type);
    for (int32_t dimension = 0; dimension < task->rank - 1; dimension++)
        if (task->shape[dimension] > 1 && tensor->strides[dimension] &&
            llabs(tensor->strides[dimension]) < least) {
            least = llabs(tensor->strides[dimension]);
            found = dimension;
        }
    return found;
}

/* A tile has part of only one long scan, so x would be read once for each of those that share its cache lines. */
static bool rereads_memory(const struct layout *layout, int32_t read) {
    const axf_task *task = layout->task;
    const int32_t last = task->rank - 1;
    const int64_t count = layout->outputs.count * layout->group.count, bytes = layout->element_bytes;
    if (task->out->strides[last] != 1 || task->x->strides[read] != 1 || layout->group.count < FEW_ELEMENTS)
        return false;
    const int64_t sharing = llabs(task->x->strides[last]);
    return sharing > 2 && !fits_the_cache(count, sharing * bytes >= MAX_VECTOR_BYTES / 2 ? 4 * bytes : bytes);
}

bool scans_across_layouts(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (!layout->is_plain || task->out->dtype != task->work_type || task->flags & AXF_TASK_EXCLUSIVE ||
        task->fold != AXF_FOLD_SUM || layout->outputs.count * layout->group.count < FEW_ELEMENTS)
        return false;
    const int32_t read = find_fastest(task, task->x), written = find_fastest(task, task->out);
    if (read >= 0 && rereads_memory(layout, read))
        return true;
    if (read < 0 || written < 0 || read == written)
        return false;
    const int64_t bytes = layout->element_bytes;
    if (task->x->strides[read] == 1 && task->out->strides[written] == 1 &&
        task->shape[written] * bytes >= MAX_VECTOR_BYTES)
        return true;
    return llabs(task->x->strides[written]) * bytes >= FAR_BYTES &&
           !fits_the_cache(layout->outputs.count * layout->group.count, 4 * bytes);
}

axf_status copy_and_scan(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    struct permuted_task of_copy, of_scan;
    const axf_task copy = {.size = sizeof copy,
                           .kernel = AXF_KERNEL_BROADCAST,
                           .rank = task->rank,
                           .shape = task->shape,
                           .out = task->out,
                           .x = task->x,
                           .work_type = task->work_type};
    axf_task in_place = copy_of_task(task);
    in_place.x = task->out;
    const struct layout next =
        layout_of(sort_dimensions(&of_scan, &in_place, task->rank - 1, task->out->strides));
    return scan_after(context, &next, sort_dimensions(&of_copy, &copy, copy.rank, task->out->strides));
}
