/* The elementary functions are within 1 ULP in float32 and 2 in float64, the activations within their own bounds, and
 * sqrt, divide and the casts are correctly rounded. An argument multiplies the number of samples, further ones choose
 * functions, and each test prints its worst error. */
#include "activations.h"
#include "bounds.h"
#include "floats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 4096 };
static long batches = 4;
static char **chosen; /* names, up to a NULL; or NULL for all */

typedef struct function {
    const char *name;
    axf_op op;
    int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    bool is_correctly_rounded;
    bool is_slow; /* in MPFR, so it gets a quarter of the samples */
} function;

static const function functions[] = {
    {"exp", AXF_EXP, .unary = mpfr_exp},
    {"log", AXF_LOG, .unary = mpfr_log},
    {"log1p", AXF_LOG1P, .unary = mpfr_log1p},
    {"tanh", AXF_TANH, .unary = mpfr_tanh},
    {"pow", AXF_POW, .binary = mpfr_pow},
    {"expm1", AXF_EXPM1, .unary = mpfr_expm1},
    {"log2", AXF_LOG2, .unary = mpfr_log2},
    {"log10", AXF_LOG10, .unary = mpfr_log10},
    {"sin", AXF_SIN, .unary = mpfr_sin},
    {"cos", AXF_COS, .unary = mpfr_cos},
    {"tan", AXF_TAN, .unary = mpfr_tan},
    {"asin", AXF_ASIN, .unary = mpfr_asin},
    {"acos", AXF_ACOS, .unary = mpfr_acos},
    {"atan", AXF_ATAN, .unary = mpfr_atan},
    {"atan2", AXF_ATAN2, .binary = mpfr_atan2},
    {"hypot", AXF_HYPOT, .binary = mpfr_hypot},
    {"sinh", AXF_SINH, .unary = mpfr_sinh},
    {"cosh", AXF_COSH, .unary = mpfr_cosh},
    {"asinh", AXF_ASINH, .unary = mpfr_asinh},
    {"acosh", AXF_ACOSH, .unary = mpfr_acosh},
    {"atanh", AXF_ATANH, .unary = mpfr_atanh},
    {"erf", AXF_ERF, .unary = mpfr_erf, .is_slow = true},
    {"erfc", AXF_ERFC, .unary = mpfr_erfc, .is_slow = true},
    {"sigmoid", AXF_SIGMOID, .unary = exact_sigmoid},
    {"silu", AXF_SILU, .unary = exact_silu},
    {"softplus", AXF_SOFTPLUS, .unary = exact_softplus},
    {"gelu", AXF_GELU, .unary = exact_gelu, .is_slow = true},
    {"gelu_tanh", AXF_GELU_TANH, .unary = exact_gelu_tanh, .is_slow = true},
    {"gelu_slope", AXF_GELU_SLOPE, .unary = exact_gelu_slope, .is_slow = true},
    {"gelu_tanh_slope", AXF_GELU_TANH_SLOPE, .unary = exact_gelu_tanh_slope, .is_slow = true},
    {"sqrt", AXF_SQRT, .unary = mpfr_sqrt, .is_correctly_rounded = true},
    {"div", AXF_DIV, .binary = mpfr_div, .is_correctly_rounded = true},
};

/* Anywhere in the format, where results overflow or vanish, near 0 and ±1, and on the seams of the formulas. */
static double draw_argument(const format *in) {
    static const double seams[] = {1,         1,       -1,     0.75,    1.5,    0.5,        -0.25, 0.55, 2,
                                   M_LN2 / 2, M_PI_4,  M_PI_2, -M_PI,   0.5625, 1 / 0.5625, 0.875, 40,   -40,
                                   80,        0x1p-12, 0x1p12, 0x1p-27, 0x1p27, 0x1p20,     0x1p40};
    switch (random_bits() % 8) {
    case 0: return random_scaled(in->lowest, in->highest - 1);
    case 1: return random_between(0.7 * in->lowest - 2, 0.7 * in->highest);
    case 2: return random_scaled(-in->precision - 2, 4);
    case 3: return random_between(-1, 3);
    case 4: return random_between(0, 1.6);
    case 5: return random_between(-40, 40) / (in == &float32 ? 2.5 : 1);
    case 6: return random_scaled(0, in->precision);
    default: {
        double seam = seams[random_bits() % (sizeof seams / sizeof *seams)];
        return seam + seam * random_scaled(-in->precision, -2);
    }
    }
}

/* Most give a power that is in range, since it is the huge exponents of bases near 1 that magnify errors. */
static double draw_exponent(const format *in, double base) {
    double in_range = random_between(in->lowest - 2, in->highest + 1) / log2(fabs(base));
    switch (random_bits() % 4) {
    case 0: return draw_argument(in);
    case 1: return nearbyint(in_range);
    default: return in_range;
    }
}

/* Every slope, and the seam of atan2 at 9/16. */
static double draw_abscissa(const format *in, double ordinate) {
    return random_bits() % 2 ? draw_argument(in) : ordinate * random_between(-2, 2);
}

/* The error in ULP. A special value must be the very one, and a special argument gives one or is exact. */
static double error_of(const function *which, const format *in, double x, double y, double got) {
    MPFR_DECL_INIT(first, 53);
    MPFR_DECL_INIT(second, 53);
    MPFR_DECL_INIT(wanted, 128);
    mpfr_set_d(first, x, MPFR_RNDN);
    mpfr_set_d(second, y, MPFR_RNDN);
    int inexact = which->unary ? which->unary(wanted, first, MPFR_RNDN)
                               : which->binary(wanted, first, second, MPFR_RNDN);
    double rounded = round_to(in, wanted);
    bool is_a_float = !inexact && mpfr_cmp_d(wanted, rounded) == 0;
    if (is_beside_a_zero(which->op, x, rounded)) {
        mpfr_sub_d(wanted, wanted, got, MPFR_RNDN);
        return fabs(ldexp(mpfr_get_d(wanted, MPFR_RNDN), in->precision - 1)) / SIZE_BESIDE_A_ZERO;
    }
    if (which->is_correctly_rounded || is_a_float || !isfinite(rounded) || !isfinite(got) ||
        !signbit(got) != !signbit(rounded)) {
        if (!same_value(got, rounded))
            return INFINITY;
        if (!isfinite(got))
            return 0;
    }
    return ulps_off(in, got, wanted);
}

static double worst_error(const function *which, const format *in, const double *x, const double *y,
                          int64_t count) {
    static double got[BATCH];
    axf_scope *scope = axf_scope_begin();
    axf_tensor *operand = which->unary ? NULL : on_reference(in, y, count);
    read_back(axf_apply(on_reference(in, x, count), AXF_MAP(AXF_STEP(which->op, .a = operand)), NULL), got,
              count);
    axf_scope_end(scope);
    double limit = which->is_correctly_rounded ? 0.5 : error_bound(which->op, in->dtype);
    double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        double error = error_of(which, in, x[i], y[i], got[i]);
        if (is_the_exception(which->op, in->dtype, x[i]) && error <= ERROR_OF_THE_EXCEPTION)
            continue;
        if (!(error <= limit))
            fail_msg("%s %s(%a, %a) is %a, off by %g ULP", axf_dtype_name(in->dtype), which->name, x[i], y[i],
                     got[i], error);
        worst = fmax(worst, error);
    }
    return worst;
}

static bool is_chosen(const function *which) {
    for (char **name = chosen; name && *name; name++)
        if (strcmp(*name, which->name) == 0)
            return true;
    return !chosen;
}

static void sampled_errors_are_within_their_limits(void **state) {
    static double x[BATCH];
    static double y[BATCH];
    const format *in = *state;
    for (size_t which = 0; which < sizeof functions / sizeof *functions; which++) {
        if (!is_chosen(&functions[which]))
            continue;
        const bool is_of_a_point = functions[which].op == AXF_ATAN2 || functions[which].op == AXF_HYPOT;
        double worst = 0;
        for (long batch = 0; batch < batches; batch += functions[which].is_slow ? 4 : 1) {
            for (int i = 0; i < BATCH; i++) {
                x[i] = narrow(in, draw_argument(in));
                y[i] = narrow(in, is_of_a_point ? draw_abscissa(in, x[i]) : draw_exponent(in, x[i]));
            }
            worst = fmax(worst, worst_error(&functions[which], in, x, y, BATCH));
        }
        print_message("%s %-15s at most %.3f ULP\n", axf_dtype_name(in->dtype), functions[which].name, worst);
    }
}

static void special_values_are_those_of_c99(void **state) {
    static double x[BATCH];
    static double y[BATCH];
    const format *in = *state;
    const double odd = ldexp(1, in->precision) - 1;
    const double magnitudes[] = {0,
                                 ldexp(1, in->lowest),
                                 ldexp(1, in->lowest + in->precision - 1),
                                 0.25,
                                 0.5,
                                 1,
                                 1.5,
                                 2,
                                 3,
                                 4,
                                 9,
                                 10,
                                 odd / 2,
                                 odd,
                                 odd + 1,
                                 odd + 3,
                                 ldexp(odd, in->highest - in->precision),
                                 INFINITY,
                                 NAN};
    const int count = 2 * (int)(sizeof magnitudes / sizeof *magnitudes);
    for (int i = 0; i < count * count; i++) {
        x[i] = (i % 2 ? -1 : 1) * magnitudes[i % count / 2];
        y[i] = (i / count % 2 ? -1 : 1) * magnitudes[i / count / 2];
    }
    for (size_t which = 0; which < sizeof functions / sizeof *functions; which++)
        worst_error(&functions[which], in, x, y, functions[which].unary ? count : count * count);
}

/* In each binade, the float that comes nearest to a multiple of π/2 loses the most bits in the reduction. Its significand
 * is a denominator in the continued fraction of 2^exponent·2/π. */
static void the_hardest_angles_are_reduced_well(void **state) {
    static double x[BATCH];
    const format *in = *state;
    int count = 0;
    MPFR_DECL_INIT(turns, 1400);
    MPFR_DECL_INIT(rest, 256);
    for (int exponent = 1 - in->precision; exponent <= in->highest - in->precision; exponent++) {
        mpfr_const_pi(turns, MPFR_RNDN);
        mpfr_d_div(turns, ldexp(2, exponent), turns, MPFR_RNDN);
        mpfr_frac(rest, turns, MPFR_RNDN);
        double before = 0;
        for (double denominator = 1; denominator < ldexp(1, in->precision);) {
            mpfr_ui_div(rest, 1, rest, MPFR_RNDN);
            const double next = floor(mpfr_get_d(rest, MPFR_RNDZ)) * denominator + before;
            mpfr_frac(rest, rest, MPFR_RNDN);
            before = denominator;
            denominator = next;
        }
        x[count++] = ldexp(before, exponent);
    }
    for (const function *which = functions; which < functions + sizeof functions / sizeof *functions; which++)
        if (which->op == AXF_SIN || which->op == AXF_COS || which->op == AXF_TAN)
            print_message("%s %-15s at most %.3f ULP\n", axf_dtype_name(in->dtype), which->name,
                          worst_error(which, in, x, x, count));
}

/* Two roundings, by way of float32, go wrong just beside a tie. */
static void a_cast_from_float64_rounds_once(void **state) {
    static double x[BATCH];
    static double got[BATCH];
    const format *to = *state;
    for (int i = 0; i < BATCH; i++) {
        const format finer = {0, to->precision + 1, to->lowest - 1, to->highest + 1};
        double tie = narrow(&finer, random_scaled(to->lowest - 2, to->highest));
        x[i] = i % 3 ? nextafter(tie, i % 3 == 1 ? 0 : 2 * tie) : tie;
    }
    axf_scope *scope = axf_scope_begin();
    read_back(on_reference(to, x, BATCH), got, BATCH);
    axf_scope_end(scope);
    for (int i = 0; i < BATCH; i++)
        if (!same_value(got[i], narrow(to, x[i])))
            fail_msg("%a as %s is %a, not %a", x[i], axf_dtype_name(to->dtype), got[i], narrow(to, x[i]));
}

int main(int count, char **words) {
    batches *= count > 1 ? strtol(words[1], NULL, 10) : 1;
    chosen = count > 2 ? words + 2 : NULL;
    const struct CMUnitTest tests[] = {
        IN_FORMAT(special_values_are_those_of_c99, float32),
        IN_FORMAT(special_values_are_those_of_c99, float64),
        IN_FORMAT(sampled_errors_are_within_their_limits, float32),
        IN_FORMAT(sampled_errors_are_within_their_limits, float64),
        IN_FORMAT(the_hardest_angles_are_reduced_well, float32),
        IN_FORMAT(the_hardest_angles_are_reduced_well, float64),
        IN_FORMAT(a_cast_from_float64_rounds_once, float16),
        IN_FORMAT(a_cast_from_float64_rounds_once, bfloat16),
        IN_FORMAT(a_cast_from_float64_rounds_once, float32),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    mpfr_free_cache();
    return failed;
}
