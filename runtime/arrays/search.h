/* Binary search. */
#ifndef AXFOLD_ARRAYS_SEARCH_H
#define AXFOLD_ARRAYS_SEARCH_H

#include "arrays/inner.h"

/* For each of the vector `values`, how many of the vector `sorted` come before it, as a new int64 vector. `sorter` is NULL
 * or checked indices. */
axf_tensor *searched(call *self, const axf_tensor *sorted, const axf_tensor *values, axf_side side,
                     const axf_tensor *sorter);

#endif
