/* The paths of scatter. */
#ifndef CPU_OMP_SCATTER_SCATTER_H
#define CPU_OMP_SCATTER_SCATTER_H

#include "term/layout.h"

bool has_few_destinations(const struct layout *layout);
axf_status scatter_to_counters(const axf_context *context, const struct layout *layout);

bool has_sparse_sums(const struct layout *layout);
axf_status scatter_sparse(const axf_context *context, const struct layout *layout);

axf_status scatter_sorted(const axf_context *context, const struct layout *layout);

#endif
