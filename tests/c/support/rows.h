/* One line is one row of a table: a call, and what it must give.
 *
 *     GIVES(axf_sum(T("[[1, 2], [3, 4]]"), WITH(AXES(0))), "[4, 6]");
 *
 * A row runs in three forms: to a new tensor, into a row-major `out`, and with `out` and each T a strided view
 * between guards. */
#ifndef AXFOLD_TESTS_ROWS_H
#define AXFOLD_TESTS_ROWS_H

#include "support/compare.h"

#include <math.h>

/* A literal (support/literal.h), laid out as the row's form says. */
axf_tensor *T(const char *text);

/* The same values in a view that is transposed, reversed and spread out. */
axf_tensor *scrambled(const axf_tensor *x);

#define S(number) axf_scalar(number)
#define AXES(...) .axes = AXF_AXES(__VA_ARGS__)
#define MAP(...) .map = AXF_MAP(__VA_ARGS__)
#define STEP AXF_STEP

/* Options with the form's `out`, for the outermost call of a row. */
#define WITH(...) AXF_WITH(.out = row_out(), __VA_ARGS__)
#define OUT AXF_WITH(.out = row_out())

#define GIVES(call, expected)                                                                                \
    for (row_begin(HERE, expected); row_next();)                                                             \
    row_check_result(call)

/* The call fails with these words in its message, and no T in it changes. */
#define REFUSES(call, status, words)                                                                         \
    for (row_begin(HERE, NULL); row_next();)                                                                 \
    row_check_refusal(STATUS(call), status, words)

/* The gradient of the sum of `result` with respect to `x`, which is the traced `input`. */
#define GRADIENT(input, result, expected)                                                                    \
    for (row_begin(HERE, NULL); row_next();)                                                                 \
        for (axf_tensor *x = axf_trace(T(input)); x; x = NULL)                                               \
    row_check_gradient(x, result, expected)

void row_begin(call_site where, const char *expected);
bool row_next(void);
axf_tensor *row_out(void);
void row_check_result(const axf_tensor *result);
void row_check_refusal(axf_status actual, axf_status expected, const char *words);
void row_check_gradient(const axf_tensor *x, const axf_tensor *result, const char *expected);

#endif
