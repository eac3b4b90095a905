/* The cases of indexing.h and arrays.h. The shape is that of the first input, and the extent is the one length that the
 * others add: how many indices there are, or values to search for. */
#ifndef CONFORMANCE_ARRAYS_H
#define CONFORMANCE_ARRAYS_H

#include "cases/draft.h"

bool is_array_call(const test_case *test);

/* Draws the shape, the operands, the parameters and the axes. */
void draw_array_call(draft *self, int64_t dtype, int64_t data);

list array_operand_shape(const test_case *test, int64_t operand);

/* The bound of an operand's values if they are indices or counts, or else 0. */
int64_t array_value_bound(const test_case *test, int64_t operand);

#endif
