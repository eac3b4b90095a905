/* The paths of sums of products. What none takes is summed as any other reduce, unless its order is fused. */
#ifndef CPU_OMP_MATMUL_MATMUL_H
#define CPU_OMP_MATMUL_MATMUL_H

#include "term/layout.h"

/* AXF_UNSUPPORTED, with nothing written, without OpenBLAS or for a dtype or layout that it does not take. */
bool is_in_any_order(const struct layout *layout);
axf_status multiply_by_blas(const axf_context *context, const struct layout *layout);

bool has_tiny_matrices(const struct layout *layout);
axf_status multiply_tiny_matrices(const axf_context *context, const struct layout *layout);

bool has_long_dots(const struct layout *layout);
axf_status multiply_long_dots(const axf_context *context, const struct layout *layout);

bool has_few_rows(const struct layout *layout);
axf_status multiply_few_rows(const axf_context *context, const struct layout *layout);

axf_status multiply_fused_panels(const axf_context *context, const struct layout *layout);

bool reuses_both_factors(const struct layout *layout);
axf_status multiply_panels(const axf_context *context, const struct layout *layout);

#endif
