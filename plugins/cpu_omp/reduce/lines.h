/* What the sums of floats whose groups run across memory share. A line is the elements of a group's last dimensions, and
 * memory takes turns among the lines. A first pass follows memory and gives the group's subtrees of one size, and a second
 * adds those. */
#ifndef CPU_OMP_REDUCE_LINES_H
#define CPU_OMP_REDUCE_LINES_H

#include "term/layout.h"
#include "term/pack.h"
#include "term/permute.h"

bool sums_whole_groups_of_floats(const struct layout *layout);

/* The dimension along which x moves least, or 0 unless the task is such a sum and that is one of the group's, but not its
 * last. */
int32_t dimension_across_lines(const struct layout *layout);

/* The terms that the kernels work out themselves: x, less up to two values of its group, and perhaps squared. */
struct deviation {
    bool is_in_kernel, squares;
    int32_t shifts;
};

struct deviation find_deviation(const struct layout *layout);

struct lines {
    const struct layout *layout;
    /* The task with its lines in the order of memory. Its `out` has the numbers of the leaves, where each group is padded
     * to whole subtrees. */
    const axf_task *task;
    struct range all, line; /* the lines of all groups, and the dimensions along one */
    int levels;             /* of a subtree */
    int64_t subtrees;       /* in a group */
    char *nodes;
    struct permuted_task sorted;
};

/* The lines are the dimensions from `split` on. Takes scratch for the nodes, which end_lines gives back. */
axf_status begin_lines(struct lines *lines, const axf_context *context, const struct layout *layout,
                       int32_t split, int levels);

/* Makes the second pass, if the first had this `status` of success. */
axf_status end_lines(const struct lines *lines, const axf_context *context, axf_status status);

/* Writes two rows, with the values that each line's term takes off in its first `count` steps, and else zeros. */
void pack_shifts(const struct lines *lines, int32_t count, struct range some, struct tile_offsets *offsets,
                 struct plane to);

/* The number of each line's first leaf. */
static inline void list_starts(const struct lines *lines, struct range some, int64_t *starts) {
    list_offsets(lines->task->shape, lines->task->out->strides, some, 1, starts);
}

#endif
