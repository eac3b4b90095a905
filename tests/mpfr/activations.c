#include "activations.h"

#include <math.h>

enum { PRECISION = 128, INEXACT = 1 };

/* Beyond ±1000 every function here is flat in float64, or is x times a flat one. Holding x there avoids inf·0. */
static void hold(mpfr_ptr held, mpfr_srcptr x, double highest) {
    const double value = mpfr_get_d(x, MPFR_RNDN);
    mpfr_set_d(held, value < -1000 ? -1000 : value > highest ? highest : value, MPFR_RNDN);
}

int exact_sigmoid(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    mpfr_neg(result, x, rounding);
    mpfr_exp(result, result, rounding);
    mpfr_add_ui(result, result, 1, rounding);
    mpfr_ui_div(result, 1, result, rounding);
    return INEXACT;
}

int exact_silu(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(held, PRECISION);
    hold(held, x, INFINITY);
    exact_sigmoid(result, held, rounding);
    mpfr_mul(result, result, held, rounding);
    return INEXACT;
}

int exact_softplus(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    if (mpfr_cmp_d(x, 1000) > 0) {
        mpfr_set(result, x, rounding);
    } else {
        mpfr_exp(result, x, rounding);
        mpfr_log1p(result, result, rounding);
    }
    return INEXACT;
}

/* Φ(x) = erfc(-x / √2) / 2 */
static void normal_distribution(mpfr_ptr result, mpfr_srcptr x) {
    mpfr_sqrt_ui(result, 2, MPFR_RNDN);
    mpfr_div(result, x, result, MPFR_RNDN);
    mpfr_neg(result, result, MPFR_RNDN);
    mpfr_erfc(result, result, MPFR_RNDN);
    mpfr_div_ui(result, result, 2, MPFR_RNDN);
}

int exact_gelu(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(held, PRECISION);
    hold(held, x, INFINITY);
    normal_distribution(result, held);
    mpfr_mul(result, result, held, rounding);
    return INEXACT;
}

/* √(8/π)·(x + weight·0.044715·x³). With a weight of 1 that is the argument u of gelu_tanh's sigmoid, and with 3 it is x·u'. */
static void cubic(mpfr_ptr result, mpfr_srcptr x, unsigned long weight) {
    MPFR_DECL_INIT(factor, PRECISION);
    mpfr_const_pi(factor, MPFR_RNDN);
    mpfr_ui_div(factor, 8, factor, MPFR_RNDN);
    mpfr_sqrt(factor, factor, MPFR_RNDN);
    mpfr_pow_ui(result, x, 3, MPFR_RNDN);
    mpfr_mul_ui(result, result, weight * 44715, MPFR_RNDN);
    mpfr_div_ui(result, result, 1000000, MPFR_RNDN);
    mpfr_add(result, result, x, MPFR_RNDN);
    mpfr_mul(result, result, factor, MPFR_RNDN);
}

int exact_gelu_tanh(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(held, PRECISION);
    hold(held, x, INFINITY);
    cubic(result, held, 1);
    exact_sigmoid(result, result, rounding);
    mpfr_mul(result, result, held, rounding);
    return INEXACT;
}

/* Φ(x) + x·e^(-x² / 2) / √(2π) */
int exact_gelu_slope(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(held, PRECISION);
    hold(held, x, 1000);
    MPFR_DECL_INIT(density, PRECISION);
    mpfr_sqr(density, held, rounding);
    mpfr_div_si(density, density, -2, rounding);
    mpfr_exp(density, density, rounding);
    mpfr_const_pi(result, rounding);
    mpfr_mul_ui(result, result, 2, rounding);
    mpfr_sqrt(result, result, rounding);
    mpfr_div(density, density, result, rounding);
    normal_distribution(result, held);
    mpfr_fma(result, held, density, result, rounding);
    return INEXACT;
}

/* sigmoid(u)·(1 + x·u'·sigmoid(-u)) */
int exact_gelu_tanh_slope(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(held, PRECISION);
    hold(held, x, 1000);
    MPFR_DECL_INIT(u, PRECISION);
    MPFR_DECL_INIT(bracket, PRECISION);
    cubic(u, held, 1);
    cubic(bracket, held, 3);
    mpfr_neg(result, u, rounding);
    exact_sigmoid(result, result, rounding);
    mpfr_mul(bracket, bracket, result, rounding);
    mpfr_add_ui(bracket, bracket, 1, rounding);
    exact_sigmoid(result, u, rounding);
    mpfr_mul(result, result, bracket, rounding);
    return INEXACT;
}
