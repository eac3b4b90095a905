/* The rows of indexing.h and arrays.h, in the form that table.h explains. */
#ifndef AXFOLD_OPS_ARRAY_TABLE_H
#define AXFOLD_OPS_ARRAY_TABLE_H

#include <axfold/arrays.h>
#include <axfold/indexing.h>

#define TAKES_CONTRACTION (TAKES_DTYPE | TAKES_ORDER | TAKES_EXACT | TAKES_FUSED)

/* clang-format off */
#define ARRAY_TABLE(CALL, PLAIN) \
    CALL(take, "take", IS(ARRAY), TAKES_AXES, SAME, INNER_RULES, \
         "Picks along one axis, or from the flattened x. Negative indices count from the end.", \
         (TENSOR, x), (INDICES, indices)) \
    CALL(take_along_axis, "take_along_axis", IS(ARRAY), TAKES_AXES, SAME, INNER_RULES, \
         "Picks from each line along one axis by that line of the indices.", (TENSOR, x), (INDICES, indices)) \
    CALL(put, "put", IS(ARRAY), TAKES_AXES, SAME, NO_RULE, \
         "Assigns at indices along one axis, in place. Of repeated indices the last wins.", \
         (TARGET, out), (INDICES, indices), (OPERAND, value)) \
    PLAIN(nonzero, "nonzero", IS(ARRAY), INT64, NO_RULE, \
          "The indices of the elements that are not zero, with a row for each axis.", (TENSOR, x)) \
    PLAIN(tril, "tril", IS(ARRAY), SAME, INNER_RULES, "Each matrix with zeros above its diagonal k.", \
          (TENSOR, x), (INTEGER, k, "0")) \
    PLAIN(triu, "triu", IS(ARRAY), SAME, INNER_RULES, "Each matrix with zeros below its diagonal k.", \
          (TENSOR, x), (INTEGER, k, "0")) \
    CALL(repeat, "repeat", IS(ARRAY), TAKES_AXES, SAME, INNER_RULES, \
         "Repeats each element along one axis, or of the flattened x.", (TENSOR, x), (OPERAND, repeats)) \
    PLAIN(tile, "tile", IS(ARRAY), SAME, INNER_RULES, "Whole copies side by side, so many along each axis.", \
          (TENSOR, x), (SIZES, repetitions)) \
    CALL(roll, "roll", IS(ARRAY), TAKES_AXES, SAME, INNER_RULES, \
         "Moves the elements along the axes, or in row-major order, and wraps them around.", \
         (TENSOR, x), (SIZES, shift)) \
    CALL(diff, "diff", IS(ARRAY), TAKES_AXES, PROMOTED, INNER_RULES, \
         "Each element less the one before it along one axis, n times over.", \
         (TENSOR, x), (INTEGER, n, "1"), (TENSOR, prepend, "none"), (TENSOR, append, "none")) \
    CALL(tensordot, "tensordot", IS(ARRAY), TAKES_CONTRACTION, PROMOTED, INNER_RULES, \
         "Sums products over pairs of axes, one of each tensor.", \
         (TENSOR, x1), (TENSOR, x2), (SIZES, x1_axes), (SIZES, x2_axes)) \
    CALL(vecdot, "vecdot", IS(ARRAY), TAKES_CONTRACTION | TAKES_AXES, PROMOTED, INNER_RULES, \
         "The dot products along one axis. The other axes broadcast.", (TENSOR, x1), (TENSOR, x2)) \
    PLAIN(searchsorted, "searchsorted", IS(ARRAY), INT64, NO_RULE, \
          "Where each element of x2 would go in the ascending vector x1.", \
          (TENSOR, x1), (OPERAND, x2), (CHOICE, side, "left", "left right"), (INDICES, sorter, "none")) \
    PLAIN(isin, "isin", IS(ARRAY), BOOL, NO_RULE, "Whether each element of x1 equals some element of x2.", \
          (OPERAND, x1), (OPERAND, x2), (FLAG, invert, "false")) \
    PLAIN(unique_values, "unique_values", IS(ARRAY), SAME, INNER_RULES, \
          "The distinct elements, ascending. Each NaN is distinct.", (TENSOR, x))

#define ARRAY_CREATION_TABLE(PLAIN) \
    PLAIN(eye, "eye", IS(CREATION), GIVEN, NO_RULE, "A matrix of zeros, with ones on its diagonal k.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (INTEGER, n_rows), (INTEGER, n_cols), (INTEGER, k, "0")) \
    PLAIN(linspace, "linspace", IS(CREATION), GIVEN, NO_RULE, "num evenly spaced values from start to stop.", \
          (DEVICE, device, "none"), (DTYPE, dtype, "float64"), (NUMBER, start), (NUMBER, stop), (INTEGER, num), \
          (FLAG, endpoint, "true"))
/* clang-format on */

#endif
