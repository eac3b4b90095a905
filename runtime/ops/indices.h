/* A plugin trusts its indices, and another thread or process may change the caller's at any time. So the plugin and the
 * tape get a private snapshot, and that is what is checked. */
#ifndef AXFOLD_OPS_INDICES_H
#define AXFOLD_OPS_INDICES_H

#include "ops/call.h"

/* The narrowest unsigned dtype that holds `highest`. */
axf_dtype index_dtype(int64_t highest);

/* A snapshot of integers, of the same shape, with each from 0 to length - 1. Any other fails, but with `from_end` a
 * negative one counts from there. */
const axf_tensor *checked_indices(call *self, const axf_tensor *given, int64_t length, bool from_end);

/* The one element of an int64 or uint64 tensor, or 0 after a failure. */
int64_t read_integer(call *self, const axf_tensor *one);

#endif
