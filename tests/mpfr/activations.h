/* The activations by their definitions, in the form of MPFR's functions. They always say that they are inexact. */
#ifndef TESTS_ACTIVATIONS_H
#define TESTS_ACTIVATIONS_H

#include <mpfr.h>

typedef int exact_function(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);

exact_function exact_sigmoid, exact_silu, exact_softplus, exact_gelu, exact_gelu_tanh, exact_gelu_slope,
    exact_gelu_tanh_slope;

#endif
