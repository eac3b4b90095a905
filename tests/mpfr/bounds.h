/* The errors that docs/math.md promises. */
#ifndef TESTS_BOUNDS_H
#define TESTS_BOUNDS_H

#include <axfold/axfold.h>

#include <math.h>
#include <stdbool.h>

/* In ULP. */
static inline double error_bound(axf_op op, axf_dtype dtype) {
    switch (op) {
    case AXF_SOFTPLUS:
    case AXF_SIGMOID: return 3;
    case AXF_SILU:
    case AXF_GELU_TANH: return 4;
    case AXF_GELU:
    case AXF_GELU_SLOPE:
    case AXF_GELU_TANH_SLOPE: return 7;
    default: return dtype == AXF_FLOAT32 ? 1 : 2;
    }
}

/* One argument of float32 log1p passes its bound. Those bits are released, so they stay. */
#define ERROR_OF_THE_EXCEPTION 1.27

static inline bool is_the_exception(axf_op op, axf_dtype dtype, double x) {
    return op == AXF_LOG1P && dtype == AXF_FLOAT32 && x == 0x1.fffffep-2;
}

/* The derivatives of gelu cross 0 near -0.75. Around there, a result below this size counts as this size. */
#define SIZE_BESIDE_A_ZERO 0.125

static inline bool is_beside_a_zero(axf_op op, double x, double wanted) {
    return (op == AXF_GELU_SLOPE || op == AXF_GELU_TANH_SLOPE) && x > -1.5 &&
           fabs(wanted) < SIZE_BESIDE_A_ZERO;
}

#endif
