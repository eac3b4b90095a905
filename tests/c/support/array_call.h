/* Calls a row of indexing.h or arrays.h, and makes up its indices and numbers. */
#ifndef AXFOLD_TESTS_ARRAY_CALL_H
#define AXFOLD_TESTS_ARRAY_CALL_H

#include <axfold/operations.h>

/* x and y have one shape. A row with a target writes to a copy of x. */
axf_tensor *array_call(const axf_operation *row, const axf_tensor *x, const axf_tensor *y,
                       const axf_options *options);

#endif
