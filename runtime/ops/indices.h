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

/* A long gather from one axis takes its snapshot a piece at a time, and uses each while that is in the cache. It needs a new
 * result that no tape records, as a bad index may come late. The job has the caller's own indices. */
bool gathers_in_pieces(const call *self, const job *work);
void gather_in_pieces(call *self, const job *work);

/* The one element of an int64 or uint64 tensor, or 0 after a failure. */
int64_t read_integer(call *self, const axf_tensor *one);

#endif
