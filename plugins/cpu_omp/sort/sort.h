/* The paths of a sort. kernels/sort.h says what keys and words are. */
#ifndef CPU_OMP_SORT_SORT_H
#define CPU_OMP_SORT_SORT_H

#include "term/layout.h"

/* columns.c: a group in each lane of a sorting network. */
bool has_many_short_groups(const struct layout *layout);
axf_status sort_side_by_side(const axf_context *context, const struct layout *layout);

/* rows.c: one group after another, by each thread or by all together. */
axf_status sort_each_group(const axf_context *context, const struct layout *layout);

#endif
