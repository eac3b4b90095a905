/* The paths of reduce, each a test and a function in the file of its name. */
#ifndef CPU_OMP_REDUCE_REDUCE_H
#define CPU_OMP_REDUCE_REDUCE_H

#include "term/layout.h"

bool is_small_and_plain(const struct layout *layout);
axf_status reduce_small(const axf_context *context, const struct layout *layout);

bool has_sliding_windows(const struct layout *layout);
axf_status reduce_windows(const axf_context *context, const struct layout *layout);

bool has_narrow_integer_rows(const struct layout *layout);
axf_status reduce_integers(const axf_context *context, const struct layout *layout);

bool has_short_transposed_lines(const struct layout *layout);
axf_status reduce_short_lines(const axf_context *context, const struct layout *layout);

bool has_few_long_lines(const struct layout *layout);
axf_status reduce_few_lines(const axf_context *context, const struct layout *layout);

bool has_groups_of_runs(const struct layout *layout);
axf_status reduce_runs(const axf_context *context, const struct layout *layout);

bool has_transposed_groups(const struct layout *layout);
axf_status reduce_transposed(const axf_context *context, const struct layout *layout);

bool has_plain_extremes_of_runs(const struct layout *layout);
axf_status reduce_extremes(const axf_context *context, const struct layout *layout);

bool has_runs_within_a_vector(const struct layout *layout);
axf_status reduce_short_runs(const axf_context *context, const struct layout *layout);

bool has_uneven_rows(const struct layout *layout);
axf_status reduce_listed(const axf_context *context, const struct layout *layout);

bool has_planes_in_place(const struct layout *layout);
axf_status reduce_in_place(const axf_context *context, const struct layout *layout);

bool has_interleaved_runs(const struct layout *layout);
axf_status reduce_interleaved(const axf_context *context, const struct layout *layout);

bool has_a_compiled_kernel(const struct layout *layout);
axf_status reduce_compiled(const axf_context *context, const struct layout *layout);

bool has_operands_in_place(const struct layout *layout);
axf_status reduce_in_registers(const axf_context *context, const struct layout *layout);

axf_status reduce_tiles(const axf_context *context, const struct layout *layout);

#endif
