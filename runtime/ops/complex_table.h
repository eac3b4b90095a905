/* The operations that take complex numbers. call.c refuses them to every other. */
#ifndef AXFOLD_OPS_COMPLEX_TABLE_H
#define AXFOLD_OPS_COMPLEX_TABLE_H

#include <axfold/complex.h>

/* clang-format off */

/* X(row, name): each has a formula of its name in complex/. */
#define COMPLEX_FORMULA_ROWS(X, row) \
    X(row, add) X(row, sub) X(row, mul) X(row, div) X(row, pow) X(row, powi) X(row, neg) X(row, abs) X(row, sign) \
    X(row, square) X(row, reciprocal) X(row, round) X(row, conj) X(row, make_complex) X(row, where) \
    X(row, equal) X(row, not_equal) X(row, isnan) X(row, isinf) X(row, isfinite) \
    X(row, sqrt) X(row, exp) X(row, expm1) X(row, log) X(row, log1p) X(row, log2) X(row, log10) \
    X(row, sin) X(row, cos) X(row, tan) X(row, asin) X(row, acos) X(row, atan) \
    X(row, sinh) X(row, cosh) X(row, tanh) X(row, asinh) X(row, acosh) X(row, atanh)

/* Those that complex/ lowers to other operations. */
#define COMPLEX_LOWERED_ROWS(X, row) \
    X(row, sum) X(row, mean) X(row, prod) X(row, all) X(row, any) X(row, count_nonzero) X(row, var) X(row, std) \
    X(row, vector_norm) X(row, cumsum) X(row, cumprod) X(row, matmul) X(row, broadcast) X(row, accumulate)

/* Those that arrays/ makes of other operations. */
#define COMPLEX_ARRAY_ROWS(X, row) \
    X(row, take) X(row, take_along_axis) X(row, put) X(row, nonzero) X(row, tril) X(row, triu) X(row, repeat) \
    X(row, tile) X(row, roll) X(row, diff) X(row, tensordot) X(row, vecdot) X(row, isin) X(row, unique_values) \
    X(row, eye) X(row, linspace)

/* Those that make or view elements, or only move them by jobs that plan/pairs.h lowers. */
#define COMPLEX_MOVING_ROWS(X, row) \
    X(row, copy) X(row, cast) X(row, gather) X(row, concat) X(row, stack) X(row, pad) \
    X(row, reshape) X(row, permute) X(row, transpose) X(row, slice) X(row, flip) X(row, broadcast_to) \
    X(row, real) X(row, imag) X(row, empty) X(row, zeros) X(row, ones) X(row, full) X(row, arange)

#define IS_THE_ROW(row, name) || (row) == OPERATION_##name
#define ROW_TAKES_COMPLEX(row) \
    (0 COMPLEX_FORMULA_ROWS(IS_THE_ROW, row) COMPLEX_LOWERED_ROWS(IS_THE_ROW, row) COMPLEX_MOVING_ROWS(IS_THE_ROW, row) \
     COMPLEX_ARRAY_ROWS(IS_THE_ROW, row))

/* clang-format on */

#endif
