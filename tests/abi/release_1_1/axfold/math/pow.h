/* pow, as exp(y·ln |x|) in more precision than the result has, so that a power that is a float is exact. */
#ifndef AXFOLD_MATH_POW_H
#define AXFOLD_MATH_POW_H

#include <axfold/math/log.h>

#if AXF_HAS_FLOAT64
#define AXF_REAL float
#define AXF_TYPED(name) name##_f32
#define AXF_LIBM(name) name##f
#define AXF_WHOLE 0x1p23F
#include <axfold/math/pow_special.inc>

#define AXF_REAL double
#define AXF_TYPED(name) name##_f64
#define AXF_LIBM(name) name
#define AXF_WHOLE 0x1p52
#include <axfold/math/pow_special.inc>

/* 2^(y·log2 |x|) in float64, with polynomials just long enough for float32. */
AXF_INLINE_ALWAYS float axf_pow_f32(float x, float y) {
    axf_log_parts_f32 parts = axf_log_split_f32(fabsf(x));
    double s = (double)parts.f / (2 + (double)parts.f);
    double z = s * s;
    double series = 0x1.64c11b8fcd62cp-2;
    series = fma(series, z, 0x1.a5134299c3066p-2);
    series = fma(series, z, 0x1.2778a5e755b82p-1);
    series = fma(series, z, 0x1.ec709b57665e1p-1);
    series = fma(series, z, 0x1.71547652d8282p1);
    double exponent = (double)y * fma(series, s, (double)axf_log_special_f32(fabsf(x), parts.k));

    exponent = axf_clamp_f64(exponent, 200);
    double rounded = exponent + AXF_ROUNDER_F64;
    double r = exponent - (rounded - AXF_ROUNDER_F64);
    double power = 0x1.41fbb36e0930dp-13;
    power = fma(power, r, 0x1.5f3e53eaa857ep-10);
    power = fma(power, r, 0x1.3b2d4cfdfaefp-7);
    power = fma(power, r, 0x1.c6aee88caec59p-5);
    power = fma(power, r, 0x1.ebfbdc3c20eb7p-3);
    power = fma(power, r, 0x1.62e430af2869cp-1);
    power = fma(power, r, 1.0);
    return axf_pow_special_f32(x, y, (float)(power * axf_exp_power_f64(rounded)));
}

/* A number as the sum of two, the second much the smaller. */
typedef struct axf_twofold {
    double high, low;
} axf_twofold;

/* `larger` is zero, or no smaller than `smaller`. */
AXF_INLINE_ALWAYS axf_twofold axf_twofold_add(axf_twofold larger, axf_twofold smaller) {
    double high = larger.high + smaller.high;
    axf_twofold sum = {high, larger.high - high + smaller.high + (larger.low + smaller.low)};
    return sum;
}

AXF_INLINE_ALWAYS axf_twofold axf_twofold_scale(axf_twofold number, double factor) {
    double high = number.high * factor;
    axf_twofold product = {high, fma(number.low, factor, fma(number.high, factor, -high))};
    return product;
}

/* To about 65 bits: k·ln 2 + 2s + s³·(2/3 + s²·series). */
AXF_INLINE_ALWAYS axf_twofold axf_twofold_log(axf_log_parts_f64 parts) {
    double divisor = 2 + parts.f;
    double inverse = 1 / divisor;
    double s = parts.f * inverse;
    double s_low = fma(-s, 2 - divisor + parts.f, fma(-s, divisor, parts.f)) * inverse;
    double z = s * s;
    double z_low = fma(s, s, -z);
    double series = 0x1.0175a3080d271p-3;
    series = fma(series, z, 0x1.dad2fdb11f8f3p-4);
    series = fma(series, z, 0x1.113a024dcba39p-3);
    series = fma(series, z, 0x1.3b12992ac6a2ap-3);
    series = fma(series, z, 0x1.745d1bc26d9fp-3);
    series = fma(series, z, 0x1.c71c71bc78f31p-3);
    series = fma(series, z, 0x1.2492492498d37p-2);
    series = fma(series, z, 0x1.9999999999968p-2);

    const double two_thirds = 0x1.5555555555555p-1;
    axf_twofold bracket = {fma(series, z, two_thirds), 0};
    bracket.low = fma(series, z, two_thirds - bracket.high) + fma(series, z_low, 0x1.5555555555555p-55);
    axf_twofold rest = axf_twofold_scale(bracket, z);
    rest.low = fma(bracket.high, z_low, rest.low);

    /* s_low counts by the slope of 2·atanh, 2 / (1 - z). */
    axf_twofold first = {2 * s, s_low * fma(fma(fma(2.0, z, 2.0), z, 2.0), z, 2.0)};
    axf_twofold ln2 = {AXF_LN2_HIGH_F64, AXF_LN2_LOW_F64};
    return axf_twofold_add(axf_twofold_add(axf_twofold_scale(ln2, parts.k), first),
                           axf_twofold_scale(rest, s));
}

AXF_INLINE_ALWAYS double axf_twofold_exp(axf_twofold x) {
    double high = axf_clamp_f64(x.high, 1000);
    double rounded = axf_exp_round_f64(high);
    double n = rounded - AXF_ROUNDER_F64;
    double r = fma(n, -AXF_LN2_HIGH_F64, high);
    double r_low = fma(n, -AXF_LN2_LOW_F64, axf_select_f64(high == x.high, x.low, 0));
    double head = 1 + r;
    double tail = fma(r * r, axf_exp_curve_f64(r), 1 - head + r);
    return axf_exp_scale_f64(head + fma(head + tail, r_low, tail), rounded);
}

AXF_INLINE_ALWAYS double axf_pow_f64(double x, double y) {
    axf_twofold logarithm = axf_twofold_log(axf_log_split_f64(fabs(x)));
    logarithm.high = axf_log_special_f64(fabs(x), logarithm.high);
    return axf_pow_special_f64(x, y, axf_twofold_exp(axf_twofold_scale(logarithm, y)));
}
#endif

#endif
