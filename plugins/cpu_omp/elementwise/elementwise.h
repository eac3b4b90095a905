/* The paths of broadcast and accumulate. */
#ifndef CPU_OMP_ELEMENTWISE_ELEMENTWISE_H
#define CPU_OMP_ELEMENTWISE_ELEMENTWISE_H

#include "term/layout.h"

bool is_one_cached_step(const struct layout *layout);
axf_status write_one_step(const axf_context *context, const struct layout *layout);

/* Every operand is read where it lies, in large tiles and with no scratch. */
bool lies_along_rows(const struct layout *layout);
axf_status write_direct(const axf_context *context, const struct layout *layout);

bool is_one_transposed_step(const struct layout *layout);
axf_status write_transposed_step(const axf_context *context, const struct layout *layout);

/* Any strides: what does not lie so is packed, a small tile at a time. */
axf_status write_packed(const axf_context *context, const struct layout *layout);

#endif
