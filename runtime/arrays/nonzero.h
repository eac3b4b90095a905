/* From masks to indices. */
#ifndef AXFOLD_ARRAYS_NONZERO_H
#define AXFOLD_ARRAYS_NONZERO_H

#include "arrays/inner.h"

/* The row-major numbers of the elements that are not zero, as a new int64 vector. */
axf_tensor *nonzero_places(call *self, const axf_tensor *x);

/* The indices that such numbers have in `shape`, as a new int64 matrix with a row for each axis. */
axf_tensor *unravelled(call *self, const axf_tensor *places, axf_ints shape);

/* A view of one of those rows. */
axf_tensor *row_of(call *self, const axf_tensor *matrix, int64_t row);

#endif
