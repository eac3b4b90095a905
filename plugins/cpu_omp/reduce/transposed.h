/* What the sums of floats whose groups run across memory share. Call the elements of the dimensions after a group's
 * fastest one a line: neighbours in memory then belong to neighbouring lines. */
#ifndef CPU_OMP_REDUCE_TRANSPOSED_H
#define CPU_OMP_REDUCE_TRANSPOSED_H

#include "kernels/kernels.h"
#include "term/layout.h"

enum { SHORTEST_STAGGERED_LINE = 2 * SUBTREE };

bool sums_whole_groups_of_floats(const struct layout *layout);

/* That fastest dimension, or 0 unless the task is such a sum of whole groups. */
int32_t dimension_across_lines(const struct layout *layout);

#endif
