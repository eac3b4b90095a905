#include "reduce/slowest_first.h"

#include "term/permute.h"

#include <axfold/kit/convert.h>

#include <stdlib.h>

enum {
    WIDE_ROW_BYTES = 128,
    SMALLEST_TASK = 1 << 13,
    FEWEST_ROWS = 8,
    /* The nodes may take this much over 1% of the input. */
    SPARE_NODE_BYTES = 1 << 20
};

static axf_dtype node_type_of(const axf_task *task) {
    if (task->fold != AXF_FOLD_MIN && task->fold != AXF_FOLD_MAX)
        return task->fold_type;
    return task->step_count > 0 ? AXF_BOOL : task->x->dtype;
}

uint64_t bytes_between_folds(const struct layout *layout, int32_t slow) {
    return (uint64_t)(layout->outputs.count * (layout->group.count / layout->task->shape[slow]) *
                      axf_element_bytes(node_type_of(layout->task)));
}

int32_t find_slow_dimension(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t row = layout->across ? layout->run : run_of_group(layout), bytes = layout->element_bytes;
    const int64_t count = layout->outputs.count * layout->group.count;
    if (task->group_rank < 2 || row * bytes >= WIDE_ROW_BYTES || count < SMALLEST_TASK ||
        layout->group.count < whole_range(task->shape, layout->group.first_dimension, task->rank).count)
        return 0;
    int32_t found = 0;
    for (int32_t dimension = layout->group.first_dimension; dimension < task->rank; dimension++) {
        const int64_t width = count_neighbours(task, task->rank, dimension, 1);
        /* Narrow rows with no gaps are merged. */
        const bool is_wide =
            width * bytes >= WIDE_ROW_BYTES / 2 ||
            (width * task->shape[dimension] == count && task->x->strides[dimension] == width);
        if (width > row && is_wide && llabs(task->x->strides[dimension]) >= width &&
            task->shape[dimension] >= (found ? task->shape[found] : FEWEST_ROWS))
            found = dimension;
    }
    return found && (int64_t)bytes_between_folds(layout, found) <= count * bytes / 100 + SPARE_NODE_BYTES
               ? found
               : 0;
}

void split_fold(struct two_folds *folds, const struct layout *layout, int32_t slow, void *nodes) {
    const axf_task *task = layout->task;
    const int64_t *strides = task->x->strides;
    const int32_t last = task->rank - 1;
    /* The nodes lie as x does, so the first task has the other dimensions in the order of memory. */
    for (int32_t dimension = 0; dimension <= last; dimension++) {
        int32_t place = last - 1;
        int64_t stride = 1;
        for (int32_t other = 0; other <= last; other++) {
            const int64_t slower = llabs(strides[dimension]) - llabs(strides[other]);
            if (other != slow && (slower > 0 || (slower == 0 && other > dimension))) {
                stride *= task->shape[other];
                place--;
            }
        }
        place = dimension == slow ? last : place;
        folds->first_shape[place] = task->shape[dimension];
        folds->x_strides[place] = strides[dimension];
        folds->node_strides[place] = dimension == slow ? 0 : stride;
        if (dimension != slow) {
            folds->second_shape[dimension - (dimension > slow)] = task->shape[dimension];
            folds->second_strides[dimension - (dimension > slow)] = stride;
        }
    }
    folds->x = *task->x;
    folds->x.strides = folds->x_strides;
    folds->nodes = (axf_operand){
        sizeof folds->nodes, AXF_OPERAND_TENSOR, (int16_t)node_type_of(task), nodes, 0, folds->node_strides};
    folds->nodes_as_x = folds->nodes;
    folds->nodes_as_x.strides = folds->second_strides;

    axf_task *first = &folds->first, *second = &folds->second;
    *first = *second = copy_of_task(task);
    first->shape = folds->first_shape;
    first->group_rank = 1;
    first->count = task->shape[slow];
    first->x = &folds->x;
    first->out = &folds->nodes;
    first->divisor = NULL;
    first->flags &= ~(uint32_t)AXF_TASK_ACCUMULATE;

    /* `out` and the divisor have no strides in the group, so theirs serve with one dimension less. */
    second->shape = folds->second_shape;
    second->rank--;
    second->group_rank--;
    second->count = task->count / task->shape[slow];
    second->x = &folds->nodes_as_x;
    second->step_count = second->nan_test_step = 0;
    if (task->fold == AXF_FOLD_COUNT) {
        second->fold = AXF_FOLD_SUM;
        second->work_type = task->fold_type;
    }
}
