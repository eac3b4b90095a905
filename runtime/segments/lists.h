/* Lists in the host's pooled memory. The ids are sorted there, whichever device has the elements. */
#ifndef AXFOLD_SEGMENTS_LISTS_H
#define AXFOLD_SEGMENTS_LISTS_H

#include "ops/call.h"

/* Room for `count` items, which are not set. NULL after a failure. */
void *list_new(call *self, int64_t count, size_t item_bytes);
void *list_of_zeros(call *self, int64_t count, size_t item_bytes);

/* NULL is ignored. */
void list_free(void *list);

/* An int64 tensor on the call's device. It may share the list's memory, so it is not used once that is freed. */
const axf_tensor *list_on_device(call *self, const int64_t *list, int64_t count);

/* A private copy of `count` integers, each from 0 to below `limit`. `what` is the word for one of them. */
int64_t *list_from_tensor(call *self, const axf_tensor *given, const char *what, int64_t count,
                          int64_t limit);

#endif
