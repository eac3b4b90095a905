/* The formulas of arithmetic and of comparisons. docs/complex.md states them, and their bits are fixed. */
#include "complex/formula.h"

#include <math.h>

/* Up to this, a scalar power is taken by multiplying, so that (1 + i)² is 2i. */
enum { LARGEST_MULTIPLIED_POWER = 100 };

pair complex_make_complex(formula *f, const pair *in) {
    (void)f;
    return (pair){in[0].re, in[1].re};
}

pair complex_where(formula *f, const pair *in) {
    const pair a = as_complex(f, in[1]), b = as_complex(f, in[2]);
    return (pair){IF(in[0].re, a.re, b.re), IF(in[0].re, a.im, b.im)};
}

pair complex_add(formula *f, const pair *in) {
    const pair z = in[0], w = in[1];
    if (z.im && w.im)
        return (pair){DO(ADD, z.re, w.re), DO(ADD, z.im, w.im)};
    return (pair){DO(ADD, z.re, w.re), (z.im ? z : w).im};
}

pair complex_sub(formula *f, const pair *in) {
    const pair z = in[0], w = in[1];
    if (!w.im)
        return (pair){DO(SUB, z.re, w.re), z.im};
    return (pair){DO(SUB, z.re, w.re), (value)(z.im ? DO(SUB, z.im, w.im) : DO(NEG, w.im))};
}

pair complex_neg(formula *f, const pair *in) {
    return (pair){DO(NEG, in->re), DO(NEG, in->im)};
}

pair complex_conj(formula *f, const pair *in) {
    return (pair){in->re, DO(NEG, in->im)};
}

pair complex_round(formula *f, const pair *in) {
    return (pair){DO(ROUND, in->re), DO(ROUND, in->im)};
}

pair complex_mul(formula *f, const pair *in) {
    const pair z = in[in[0].im ? 0 : 1], w = in[in[0].im ? 1 : 0];
    if (!z.im)
        return (pair){DO(MUL, z.re, w.re), ABSENT};
    if (!w.im)
        return (pair){DO(MUL, z.re, w.re), DO(MUL, z.im, w.re)};
    return (pair){DO(SUB, DO(MUL, z.re, w.re), DO(MUL, z.im, w.im)),
                  DO(ADD, DO(MUL, z.re, w.im), DO(MUL, z.im, w.re))};
}

pair complex_square(formula *f, const pair *in) {
    return complex_mul(f, (pair[]){*in, *in});
}

pair complex_abs(formula *f, const pair *in) {
    return (pair){DO(HYPOT, in->re, in->im), ABSENT};
}

static value larger_part(formula *f, pair z) {
    return DO(MAX, DO(ABS, z.re), DO(ABS, z.im));
}

/* z over `size`, which is its larger part. An infinity counts as 1, and zero gives (±1, ±0). */
static pair direction(formula *f, pair z, value size) {
    const value im = DO(DIV, z.im, DO(REPLACE, size, K(0), K(1)));
    return (pair){UNLESS(DO(DIV, z.re, size), DO(EQ, DO(ABS, z.re), size), SIGN_OF(z.re)),
                  UNLESS(im, DO(ISINF, z.im), SIGN_OF(z.im))};
}

pair complex_sign(formula *f, const pair *in) {
    formula_widen(f);
    const value size = larger_part(f, *in), is_nan = DO(ISNAN, size);
    const pair unit = direction(f, *in, size);
    const value length = UNLESS(DO(HYPOT, unit.re, unit.im), is_nan, size);
    return (pair){DO(KEEP, DO(DIV, unit.re, length), size, K(0)),
                  DO(KEEP, DO(DIV, unit.im, length), size, K(0))};
}

/* A power of two under which a sum of both parts is finite, and far from the subnormals. */
static value safe_scale(formula *f, value size) {
    return IF(DO(GT, size, K(0x1p1022)), K(0.5), IF(DO(LT, size, K(0x1p-960)), K(0x1p110), K(1)));
}

/* z·conj(u) / (w·conj(u)), where u is the direction of w: Smith's method, with no branch. */
pair complex_div(formula *f, const pair *in) {
    pair z = in[0], w = in[1];
    if (!w.im)
        return (pair){DO(DIV, z.re, w.re), (value)(z.im ? DO(DIV, z.im, w.re) : ABSENT)};
    formula_widen(f);
    const value size = larger_part(f, w);
    pair unit = direction(f, w, size);
    unit.im = DO(NEG, unit.im);
    /* Every float32 is far from the ends of float64. */
    pair restoring = {ABSENT, ABSENT};
    if (f->dtype == AXF_COMPLEX128) {
        const value above = safe_scale(f, (value)(z.im ? larger_part(f, z) : DO(ABS, z.re))),
                    below = safe_scale(f, size);
        z = complex_mul(f, (pair[]){z, {above, ABSENT}});
        w = complex_mul(f, (pair[]){w, {below, ABSENT}});
        restoring.re = DO(DIV, below, above);
    }
    const value divisor = complex_mul(f, (pair[]){w, unit}).re;
    const pair quotient = complex_div(f, (pair[]){complex_mul(f, (pair[]){z, unit}), {divisor, ABSENT}});
    return restoring.re ? complex_mul(f, (pair[]){quotient, restoring}) : quotient;
}

pair complex_reciprocal(formula *f, const pair *in) {
    return complex_div(f, (pair[]){{K(1), ABSENT}, *in});
}

/* As the step powi: the squares that the exponent's bits name, from the lowest up. */
pair complex_powi(formula *f, const pair *in) {
    const int32_t exponent = (int32_t)f->vertices[in[1].re].number;
    if (exponent != 2)
        formula_widen(f);
    pair power = {K(1), ABSENT}, square = in[0];
    for (int32_t left = exponent < 0 ? -exponent : exponent; left > 0; left >>= 1) {
        if (left & 1)
            power = complex_mul(f, (pair[]){power, square});
        if (left > 1)
            square = complex_square(f, &square);
    }
    /* A power of complex64 may lie anywhere in float64. */
    f->dtype = exponent < 0 ? AXF_COMPLEX128 : f->dtype;
    return exponent < 0 ? complex_reciprocal(f, &power) : power;
}

static bool is_small_whole(const formula *f, pair w) {
    const vertex *re = &f->vertices[w.re], *im = &f->vertices[w.im];
    return !re->input && im->number == 0 && fabs(re->number) <= LARGEST_MULTIPLIED_POWER &&
           re->number == trunc(re->number);
}

pair complex_pow(formula *f, const pair *in) {
    const pair base = as_complex(f, in[0]), w = in[1];
    if (is_small_whole(f, w))
        return complex_powi(f, (pair[]){base, w});
    const pair exponent = complex_mul(f, (pair[]){complex_log(f, &base), w});
    const pair power = complex_exp(f, &exponent);
    const value is_not_zero = DO(LOGICAL_OR, w.re, as_complex(f, w).im);
    return (pair){DO(KEEP, power.re, is_not_zero, K(1)), DO(KEEP, power.im, is_not_zero, K(0))};
}

pair complex_equal(formula *f, const pair *in) {
    const pair z = as_complex(f, in[0]), w = as_complex(f, in[1]);
    return (pair){AND(DO(EQ, z.re, w.re), DO(EQ, z.im, w.im)), ABSENT};
}

pair complex_not_equal(formula *f, const pair *in) {
    return (pair){DO(LOGICAL_NOT, complex_equal(f, in).re), ABSENT};
}

pair complex_isnan(formula *f, const pair *in) {
    return (pair){OR(DO(ISNAN, in->re), DO(ISNAN, in->im)), ABSENT};
}

pair complex_isinf(formula *f, const pair *in) {
    return (pair){OR(DO(ISINF, in->re), DO(ISINF, in->im)), ABSENT};
}

pair complex_isfinite(formula *f, const pair *in) {
    return (pair){AND(DO(ISFINITE, in->re), DO(ISFINITE, in->im)), ABSENT};
}
