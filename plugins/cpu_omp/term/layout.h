/* How a task lies in memory, which is all that the choice of its path looks at. */
#ifndef CPU_OMP_TERM_LAYOUT_H
#define CPU_OMP_TERM_LAYOUT_H

#include "term/range.h"

#include <axfold/plugin.h>

/* Groups up to this long are searched for an argmin side by side, whichever way they lie. */
enum { SHORT_GROUP = 32 };

struct layout {
    const axf_task *task;
    struct range outputs, group; /* all of them, and the part of each group that is folded */
    bool across;                 /* outputs go along a tile's rows, and a group down its columns */
    bool is_plain;               /* the term is x itself, with no conversion */
    bool is_dense;               /* a tile's rows are runs of neighbours in x */
    int64_t run, element_bytes;  /* how many outputs lie evenly spaced in the input, and its element */
};

/* A task with no group has only `task` and `outputs`. */
struct layout layout_of(const axf_task *task);

/* The same, where the caller chooses which way a tile lies. */
struct layout layout_along(const axf_task *task, struct range group, bool across);

/* Whether groups of `count` are plain rows that an argmin searches faster as they lie than side by side. */
bool has_rows_of_one_or_two_vectors(const axf_task *task, int64_t count);

/* Whether a group is many short runs that follow each other closely, as cropped rows do. Packing is fast on those. */
bool has_close_runs(const struct layout *layout);

/* Whether narrow runs of outputs lie closer to each other than a group's elements do, as the RGB of RGBA does in a sum of
 * images. */
bool planes_interleave(const struct layout *layout);

/* Whether an operand is absent, or is one value of the working type for each group. */
bool is_one_for_each_group(const struct layout *layout, const axf_operand *operand);

/* The length of a group's last dimension. */
static inline int64_t run_of_group(const struct layout *layout) {
    return layout->task->shape[layout->task->rank - 1];
}

enum { NO_DIMENSION = -1 };

/* How many elements of the dimensions before `end`, but for `skipped`, follow each other in x, from a stride of `step` on. */
int64_t count_neighbours(const axf_task *task, int32_t end, int32_t skipped, int64_t step);

#endif
