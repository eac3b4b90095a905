#include "reduce/lines.h"

#include "reduce/in_place.h"
#include "reduce/plan.h"

#include <stdlib.h>

bool sums_whole_groups_of_floats(const struct layout *layout) {
    const axf_task *task = layout->task;
    return task->group_rank > 1 && task->fold == AXF_FOLD_SUM && folds_values(task) &&
           axf_is_float(task->work_type) && task->x->kind == AXF_OPERAND_TENSOR &&
           layout->group.count == whole_range(task->shape, layout->group.first_dimension, task->rank).count;
}

int32_t dimension_across_lines(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (!sums_whole_groups_of_floats(layout))
        return 0;
    const int32_t first = layout->group.first_dimension, last = task->rank - 1;
    int32_t fastest = last;
    for (int32_t dimension = last - 1; dimension >= first - 1; dimension--) {
        const int64_t stride = llabs(task->x->strides[dimension]);
        if (task->shape[dimension] > 1 && stride > 0 && stride < llabs(task->x->strides[fastest]))
            fastest = dimension;
    }
    return fastest >= first && fastest < last ? fastest : 0;
}

struct deviation find_deviation(const struct layout *layout) {
    const axf_task *task = layout->task;
    struct deviation found = {0};
    for (; found.shifts < min(task->step_count, 2); found.shifts++) {
        const axf_task_step *step = axf_task_step_at(task, found.shifts);
        if (step->op != AXF_SUB || !is_one_for_each_group(layout, step->a))
            break;
    }
    found.squares = found.shifts < task->step_count && axf_task_step_at(task, found.shifts)->op == AXF_SQUARE;
    found.is_in_kernel = found.shifts + found.squares == task->step_count &&
                         task->x->dtype == task->work_type && !task->mask &&
                         !(task->flags & AXF_TASK_SKIP_NAN);
    return found;
}

void pack_shifts(const struct lines *lines, int32_t count, struct range some, struct tile_offsets *offsets,
                 struct plane to) {
    const axf_task *task = lines->task;
    const int64_t bytes = type_bytes(task->work_type);
    memset((char *)to.data, 0, (size_t)(2 * to.pitch));
    for (int32_t number = 0; number < count; number++) {
        const axf_operand *shift = axf_task_step_at(task, number)->a;
        char *row = (char *)to.data + number * to.pitch;
        if (shift->kind == AXF_OPERAND_TENSOR) {
            pack_tile(task->shape, shift, &(struct tile){ONE_ELEMENT, some}, offsets, row);
        } else {
            memcpy(row, &shift->value, (size_t)bytes);
            repeat_bytes(row, bytes, some.count * bytes);
        }
    }
}

static uint64_t node_bytes(const struct lines *lines) {
    const struct layout *layout = lines->layout;
    return (uint64_t)(layout->outputs.count * lines->subtrees * type_bytes(layout->task->work_type));
}

axf_status begin_lines(struct lines *lines, const axf_context *context, const struct layout *layout,
                       int32_t split, int levels) {
    const axf_task *task = layout->task;
    lines->layout = layout;
    lines->levels = levels;
    lines->subtrees = parts_in(layout->group.count, INT64_C(1) << levels);
    int64_t strides[AXF_MAX_TASK_RANK], stride = 1;
    for (int32_t dimension = task->rank - 1; dimension >= 0; dimension--) {
        strides[dimension] = stride;
        stride = dimension == layout->group.first_dimension ? lines->subtrees << levels
                                                            : stride * task->shape[dimension];
    }
    axf_operand leaves = *task->out;
    leaves.strides = strides;
    axf_task numbered = copy_of_task(task);
    numbered.out = &leaves;
    lines->task = sort_dimensions(&lines->sorted, &numbered, split, task->x->strides);
    lines->all = whole_range(lines->task->shape, 0, split);
    lines->line = whole_range(lines->task->shape, split, task->rank);
    lines->nodes = context->host->acquire_scratch(context, node_bytes(lines));
    return lines->nodes ? AXF_OK : AXF_ERROR_MEMORY;
}

axf_status end_lines(const struct lines *lines, const axf_context *context, axf_status status) {
    if (status == AXF_OK)
        status = reduce_nodes(context, lines->layout, lines->nodes, lines->subtrees, 1);
    context->host->release_scratch(context, lines->nodes, node_bytes(lines));
    return status;
}
