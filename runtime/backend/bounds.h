/* What is known of the integers in a device's memory, so that indices need not be read back to be checked.
 *
 * A bound is above every element of a storage, and none of them is negative; 0 stands for no bound. It ends with the
 * next write, and memory that another library can reach has none. Another thread's write may still come at any time, so
 * whoever skips a check by a bound must clamp the indices to it. */
#ifndef AXFOLD_BACKEND_BOUNDS_H
#define AXFOLD_BACKEND_BOUNDS_H

#include "core/tensor.h"

uint64_t bound_of(const axf_tensor *indices);

static inline bool bound_is_within(uint64_t bound, int64_t length) {
    return bound > 0 && bound <= (uint64_t)length;
}

/* `version` is the storage's from before the elements were looked at. These do nothing for an error handle, on the host,
 * for another dtype than an integer, or for a part of a storage. */
void bound_note(const axf_tensor *indices, uint64_t bound, unsigned long version);
void bound_note_fresh(const axf_tensor *indices, uint64_t bound);

/* For a fresh tensor that is filled from `host`. */
void bound_note_upload(const axf_tensor *indices, const void *host);

#endif
