/* The elementary functions, in float64, with the special values of C99's Annex G. The square root, tanh and the inverse
 * functions follow Kahan's formulas for branch cuts, which keep the sign of a zero. */
#include "complex/formula.h"

#include <math.h>

/* Beyond these a square would overflow, or lose its digits. */
#define HUGE_PART 0x1p500
#define TINY_PART 0x1p-500

static pair swapped(pair z) {
    return (pair){z.im, z.re};
}

static value is_not_finite(formula *f, value x) {
    return DO(LOGICAL_NOT, DO(ISFINITE, x));
}

/* |z|, times 2^-4 or 2^108 where it could otherwise overflow or be subnormal. */
typedef struct modulus {
    value is_huge, is_tiny, scale, scaled;
} modulus;

static modulus modulus_of(formula *f, pair z) {
    const value size = DO(MAX, DO(ABS, z.re), DO(ABS, z.im));
    modulus m = {DO(GT, size, K(0x1p1020)), DO(LT, size, K(0x1p-960)), ABSENT, ABSENT};
    m.scale = IF(m.is_huge, K(0x1p-4), IF(m.is_tiny, K(0x1p108), K(1)));
    m.scaled = DO(HYPOT, DO(MUL, z.re, m.scale), DO(MUL, z.im, m.scale));
    return m;
}

pair complex_sqrt(formula *f, const pair *in) {
    formula_widen(f);
    const value x = in->re, y = in->im, is_infinite = DO(ISINF, y), is_left = DO(LT, x, K(0));
    const modulus m = modulus_of(f, *in);
    const value root = DO(SQRT, DO(MUL, DO(FMA, DO(ABS, x), m.scale, m.scaled), K(0.5)));
    const value larger =
        UNLESS(DO(MUL, root, IF(m.is_huge, K(4), IF(m.is_tiny, K(0x1p-54), K(1)))), is_infinite, K(INFINITY));
    const value smaller =
        UNLESS(DO(DIV, DO(ABS, y), DO(REPLACE, DO(MUL, larger, K(2)), K(0), K(1))), is_infinite, K(INFINITY));
    return (pair){IF(is_left, smaller, larger), DO(COPYSIGN, IF(is_left, larger, smaller), y)};
}

/* ---- Exponentials -------------------------------------------------------------------------------------- */

/* e^x may overflow where its product with a sine does not. So up to two factors of e^660 are taken out of it, which
 * leaves more than 40, where sinh and cosh are still e^x / 2. */
typedef struct growth {
    value rest, factors[2];
} growth;

static growth growth_of(formula *f, value x) {
    const double shift = 660, factor = 0x1.21c331dc645e8p+952;
    const value once = DO(GT, x, K(700)), twice = DO(GT, x, K(700 + shift));
    return (growth){DO(SUB, x, DO(MUL, DO(ADD, once, twice), K(shift))),
                    {IF(once, K(factor), K(1)), IF(twice, K(factor), K(1))}};
}

/* The factors come first, as the sine may be subnormal. */
static value grown(formula *f, value wave, growth by, value of_rest) {
    return DO(MUL, DO(MUL, DO(MUL, wave, by.factors[0]), by.factors[1]), of_rest);
}

static pair exponential(formula *f, pair z, value cosine) {
    formula_widen(f);
    const value x = z.re, y = z.im;
    const growth by = growth_of(f, x);
    const value size = DO(EXP, by.rest), has_no_angle = AND(DO(ISINF, x), is_not_finite(f, y));
    const value im =
        UNLESS(grown(f, DO(SIN, y), by, size), AND(has_no_angle, DO(LT, x, K(0))), DO(COPYSIGN, K(0), y));
    return (pair){UNLESS(grown(f, cosine, by, size), has_no_angle, size), DO(KEEP, im, y, y)};
}

pair complex_exp(formula *f, const pair *in) {
    return exponential(f, *in, DO(COS, in->im));
}

pair complex_expm1(formula *f, const pair *in) {
    const value cosine = DO(COS, in->im), half = DO(SIN, DO(MUL, in->im, K(0.5)));
    const pair power = exponential(f, *in, cosine);
    const value near = DO(FMA, DO(EXPM1, in->re), cosine, DO(FMA, DO(MUL, half, K(-2)), half, K(0)));
    return (pair){IF(DO(LT, DO(ABS, in->re), K(1)), near, DO(SUB, power.re, K(1))), power.im};
}

pair complex_sinh(formula *f, const pair *in) {
    formula_widen(f);
    const value x = in->re, y = in->im;
    const growth by = growth_of(f, DO(ABS, x));
    const value re = grown(f, DO(COS, y), by, DO(COPYSIGN, DO(SINH, by.rest), x));
    return (pair){UNLESS(re, AND(is_not_finite(f, y), OR(IS_ZERO(x), DO(ISINF, x))), x),
                  DO(KEEP, grown(f, DO(SIN, y), by, DO(COSH, by.rest)), y, y)};
}

pair complex_cosh(formula *f, const pair *in) {
    formula_widen(f);
    const value x = in->re, y = in->im, has_no_angle = is_not_finite(f, y);
    const growth by = growth_of(f, DO(ABS, x));
    const value im = grown(f, DO(SIN, y), by, DO(COPYSIGN, DO(SINH, by.rest), x));
    return (pair){
        UNLESS(grown(f, DO(COS, y), by, DO(COSH, by.rest)), AND(has_no_angle, DO(ISINF, x)), K(INFINITY)),
        UNLESS(im, OR(IS_ZERO(y), AND(has_no_angle, IS_ZERO(x))),
               DO(MUL, DO(COPYSIGN, K(0), y), SIGN_OF(x)))};
}

pair complex_tanh(formula *f, const pair *in) {
    formula_widen(f);
    const value x = in->re, y = in->im, is_infinite = DO(ISINF, x), is_far = DO(GT, DO(ABS, x), K(22));
    const value t = DO(TAN, y), secant2 = DO(FMA, t, t, K(1)), s = DO(SINH, x), s2 = DO(SQUARE, s);
    const value divisor = DO(FMA, secant2, s2, K(1)), decay = DO(EXP, DO(NEG, DO(ABS, x)));
    const value re = DO(DIV, DO(MUL, DO(MUL, DO(SQRT, DO(ADD, s2, K(1))), s), secant2), divisor);
    const value is_one = OR(AND(is_far, DO(ISFINITE, y)), is_infinite);
    const value im =
        IF(is_far, DO(MUL, DO(MUL, DO(DIV, DO(MUL, t, K(4)), secant2), decay), decay), DO(DIV, t, divisor));
    return (pair){DO(KEEP, UNLESS(re, is_one, SIGN_OF(x)), x, x),
                  UNLESS(im, OR(IS_ZERO(y), is_infinite), DO(COPYSIGN, K(0), y))};
}

/* sin z = -i·sinh(iz), and likewise for each odd function that is real on the reals. */
static pair rotated(formula *f, row_formula *function, pair z) {
    return swapped(function(f, (pair[]){swapped(z)}));
}

pair complex_sin(formula *f, const pair *in) {
    return rotated(f, complex_sinh, *in);
}

pair complex_cos(formula *f, const pair *in) {
    return complex_cosh(f, (pair[]){{DO(NEG, in->im), in->re}});
}

pair complex_tan(formula *f, const pair *in) {
    return rotated(f, complex_tanh, *in);
}

/* ---- Logarithms ---------------------------------------------------------------------------------------- */

static value log_of(formula *f, modulus m) {
    return DO(ADD, DO(LOG, m.scaled), IF(m.is_huge, K(4 * M_LN2), IF(m.is_tiny, K(-108 * M_LN2), K(0))));
}

/* first + x² + y², with the rounding errors of the squares and of the first sum added back. */
static value plus_squares(formula *f, value first, value x, value y) {
    const value x2 = DO(SQUARE, x), y2 = DO(SQUARE, y), sum = DO(ADD, first, x2), taken = DO(SUB, sum, first);
    const value lost = DO(ADD, DO(SUB, first, DO(SUB, sum, taken)), DO(SUB, x2, taken));
    const value total = DO(ADD, DO(ADD, sum, y2), lost);
    return DO(ADD, DO(ADD, total, DO(FMA, x, x, DO(NEG, x2))), DO(FMA, y, y, DO(NEG, y2)));
}

/* Near the unit circle the real part comes from `excess`, which is |z|² - 1. */
static pair logarithm(formula *f, pair z, value excess) {
    formula_widen(f);
    const value is_near = AND(DO(GT, excess, K(-0.5)), DO(LT, excess, K(3)));
    return (pair){IF(is_near, DO(MUL, DO(LOG1P, excess), K(0.5)), log_of(f, modulus_of(f, z))),
                  DO(ATAN2, z.im, z.re)};
}

pair complex_log(formula *f, const pair *in) {
    const value x = DO(ABS, in->re), y = DO(ABS, in->im);
    return logarithm(f, *in, plus_squares(f, K(-1), DO(MAX, x, y), DO(MIN, x, y)));
}

pair complex_log1p(formula *f, const pair *in) {
    return logarithm(f, (pair){DO(ADD, in->re, K(1)), in->im},
                     plus_squares(f, DO(MUL, in->re, K(2)), in->re, in->im));
}

pair complex_log2(formula *f, const pair *in) {
    return complex_div(f, (pair[]){complex_log(f, in), {K(M_LN2), ABSENT}});
}

pair complex_log10(formula *f, const pair *in) {
    return complex_div(f, (pair[]){complex_log(f, in), {K(M_LN10), ABSENT}});
}

/* ---- Inverse functions --------------------------------------------------------------------------------- */

/* What asin and acos share. The imaginary part of one is minus that of the other. */
typedef struct arc {
    pair below, above; /* sqrt(1 - z) and sqrt(1 + z) */
    value is_far, im;  /* that of asin */
} arc;

static arc arc_of(formula *f, pair z) {
    const pair below = complex_sqrt(f, (pair[]){{DO(SUB, K(1), z.re), DO(NEG, z.im)}});
    const pair above = complex_sqrt(f, (pair[]){{DO(ADD, z.re, K(1)), z.im}});
    const value quarter = DO(HYPOT, DO(MUL, z.re, K(0.25)), DO(MUL, z.im, K(0.25)));
    const value is_far = DO(GT, quarter, K(HUGE_PART));
    const value near = DO(ASINH, DO(SUB, DO(MUL, below.re, above.im), DO(MUL, below.im, above.re)));
    return (arc){below, above, is_far,
                 DO(COPYSIGN, IF(is_far, DO(ADD, DO(LOG, quarter), K(3 * M_LN2)), near), z.im)};
}

pair complex_asin(formula *f, const pair *in) {
    const arc own = arc_of(f, *in);
    const value cosine = IF(own.is_far, DO(ABS, in->im), complex_mul(f, (pair[]){own.below, own.above}).re);
    return (pair){DO(KEEP, DO(ATAN2, in->re, cosine), in->re, in->re), own.im};
}

pair complex_acos(formula *f, const pair *in) {
    const arc own = arc_of(f, *in);
    const value angle =
        DO(ATAN2, IF(own.is_far, DO(ABS, in->im), own.below.re), IF(own.is_far, in->re, own.above.re));
    return (pair){DO(KEEP, DO(MUL, angle, IF(own.is_far, K(1), K(2))), in->re, K(M_PI_2)), DO(NEG, own.im)};
}

pair complex_asinh(formula *f, const pair *in) {
    return rotated(f, complex_asin, *in);
}

pair complex_acosh(formula *f, const pair *in) {
    const pair angle = complex_acos(f, in);
    return (pair){DO(ABS, angle.im), DO(COPYSIGN, angle.re, in->im)};
}

pair complex_atanh(formula *f, const pair *in) {
    formula_widen(f);
    const value x = DO(ABS, in->re), y = in->im, gap = DO(SUB, K(1), x), y2 = DO(SQUARE, y);
    const value half = DO(HYPOT, DO(MUL, x, K(0.5)), DO(MUL, y, K(0.5))), is_far = DO(GT, half, K(HUGE_PART));
    const value far = UNLESS(DO(DIV, DO(DIV, DO(MUL, x, K(0.25)), half), half), DO(ISINF, half), K(0));
    const value usual = DO(MUL, DO(LOG1P, DO(DIV, DO(MUL, x, K(4)), DO(FMA, gap, gap, y2))), K(0.25));
    const value at_pole = DO(MUL, DO(SUB, K(M_LN2), DO(LOG, DO(ABS, y))), K(0.5));
    const value re = IF(is_far, far, IF(AND(IS_ZERO(gap), DO(LT, DO(ABS, y), K(TINY_PART))), at_pole, usual));
    const value angle = DO(ATAN2, DO(MUL, y, K(2)), DO(FMA, gap, DO(ADD, x, K(1)), DO(NEG, y2)));
    const value im = UNLESS(DO(MUL, angle, K(0.5)), AND(is_far, DO(EQ, y, y)), DO(COPYSIGN, K(M_PI_2), y));
    return (pair){DO(COPYSIGN, DO(KEEP, re, x, x), in->re), im};
}

pair complex_atan(formula *f, const pair *in) {
    return rotated(f, complex_atanh, *in);
}
