/* A fold of integers in two tasks. The first folds one dimension of the group, so all that lies within it becomes wide
 * rows. The second folds what is left.
 *
 *     | a a b b c c | a a b b c c | a a b b c c |    ->    | a a b b c c |    ->    | a b c | */
#ifndef CPU_OMP_REDUCE_SLOWEST_FIRST_H
#define CPU_OMP_REDUCE_SLOWEST_FIRST_H

#include "term/layout.h"

struct two_folds {
    axf_task first, second;
    axf_operand x, nodes, nodes_as_x;
    int64_t first_shape[AXF_MAX_TASK_RANK], x_strides[AXF_MAX_TASK_RANK], node_strides[AXF_MAX_TASK_RANK];
    int64_t second_shape[AXF_MAX_TASK_RANK], second_strides[AXF_MAX_TASK_RANK];
};

/* The dimension to fold first, or 0 where the rows are wide as they are, or the nodes would be too many. */
int32_t find_slow_dimension(const struct layout *layout);

uint64_t bytes_between_folds(const struct layout *layout, int32_t slow);

/* `nodes` has that many bytes. The steps of the task, if any, must give truths and have no tensors. */
void split_fold(struct two_folds *folds, const struct layout *layout, int32_t slow, void *nodes);

#endif
