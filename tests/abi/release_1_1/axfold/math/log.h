/* log and log1p. With x = 2^k·(1 + f) and -1/4 <= f < 1/2, ln x = k·ln 2 + ln(1 + f). In that range f is exact
 * for log1p too. */
#ifndef AXFOLD_MATH_LOG_H
#define AXFOLD_MATH_LOG_H

#include <axfold/math/exp.h>

/* ---- float32 ------------------------------------------------------------------------------------------- */

typedef struct axf_log_parts_f32 {
    float k, f;
} axf_log_parts_f32;

/* Of a positive normal number: k, in the place of a float's exponent. */
AXF_INLINE_ALWAYS uint32_t axf_log_octave_f32(float x) {
    return (axf_bits_f32(x) - axf_bits_f32(0.75F)) & 0xff800000U;
}

/* Of a positive finite number. */
AXF_INLINE_ALWAYS axf_log_parts_f32 axf_log_split_f32(float x) {
    uint32_t boost = axf_select_u32(x < 0x1p-126F, 24U << 23, 0);
    x *= axf_from_bits_f32(axf_bits_f32(1) + boost);
    uint32_t octave = axf_log_octave_f32(x);
    axf_log_parts_f32 parts = {(float)(((int32_t)octave >> 23) - (int32_t)(boost >> 23)),
                               axf_from_bits_f32(axf_bits_f32(x) - octave) - 1};
    return parts;
}

AXF_INLINE_ALWAYS float axf_log_join_f32(axf_log_parts_f32 parts) {
    float f = parts.f;
    float curve = -0x1.71b84p-5F;
    curve = fmaf(curve, f, 0x1.acdec6p-4F);
    curve = fmaf(curve, f, -0x1.0d979ap-3F);
    curve = fmaf(curve, f, 0x1.28821p-3F);
    curve = fmaf(curve, f, -0x1.54edf8p-3F);
    curve = fmaf(curve, f, 0x1.99699p-3F);
    curve = fmaf(curve, f, -0x1.000048p-2F);
    curve = fmaf(curve, f, 0x1.5555a4p-2F);
    curve = fmaf(curve, f, -0x1p-1F);
    return fmaf(parts.k, AXF_LN2_HIGH_F32, fmaf(curve * f, f, f));
}

/* `usual` for a positive finite x, and otherwise ln x. */
AXF_INLINE_ALWAYS float axf_log_special_f32(float x, float usual) {
    float special = axf_select_f32(x == 0, -INFINITY, axf_select_f32(x < 0, NAN, x));
    return axf_select_f32(axf_bits_f32(x) - 1 < AXF_INFINITY_F32 - 1, usual, special);
}

AXF_INLINE_ALWAYS float axf_log_f32(float x) {
    return axf_log_special_f32(x, axf_log_join_f32(axf_log_split_f32(x)));
}

AXF_INLINE_ALWAYS float axf_log1p_f32(float x) {
    uint32_t octave = axf_log_octave_f32(1 + x);
    /* f = 2^-k·x + (2^-k - 1), where 2^-k alone may be subnormal. */
    float shift = fmaf(axf_from_bits_f32(axf_bits_f32(4) - octave), 0.25F, -1);
    axf_log_parts_f32 parts = {(float)((int32_t)octave >> 23),
                               axf_from_bits_f32(axf_bits_f32(x) - octave) + shift};
    return copysignf(axf_log_special_f32(1 + x, axf_log_join_f32(parts)), x);
}

#if AXF_HAS_FLOAT64
/* ---- float64 ------------------------------------------------------------------------------------------- */

typedef struct axf_log_parts_f64 {
    double k, f;
} axf_log_parts_f64;

AXF_INLINE_ALWAYS uint64_t axf_log_octave_f64(double x) {
    return (axf_bits_f64(x) - axf_bits_f64(0.75)) & UINT64_C(0xfff0000000000000);
}

/* k as a number. AVX2 can neither convert a 64-bit integer nor shift its sign in. */
AXF_INLINE_ALWAYS double axf_log_count_f64(uint64_t octave) {
    return axf_from_bits_f64(octave >> 52 ^ axf_bits_f64(0x1p52 + 2048)) - (0x1p52 + 2048);
}

AXF_INLINE_ALWAYS axf_log_parts_f64 axf_log_split_f64(double x) {
    bool subnormal = x < 0x1p-1022;
    x *= axf_select_f64(subnormal, 0x1p54, 1);
    uint64_t octave = axf_log_octave_f64(x);
    axf_log_parts_f64 parts = {axf_log_count_f64(octave) - axf_select_f64(subnormal, 54, 0),
                               axf_from_bits_f64(axf_bits_f64(x) - octave) - 1};
    return parts;
}

/* With s = f / (2 + f), ln(1 + f) = 2·atanh s, and 2s = f - s·f. */
AXF_INLINE_ALWAYS double axf_log_join_f64(axf_log_parts_f64 parts) {
    double s = parts.f / (2 + parts.f);
    double z = s * s;
    double series = 0x1.3abdd11874e45p-3;
    series = fma(series, z, 0x1.3852dfecc197dp-3);
    series = fma(series, z, 0x1.7474e26b847c1p-3);
    series = fma(series, z, 0x1.c71c0165428dbp-3);
    series = fma(series, z, 0x1.249249b22309ap-2);
    series = fma(series, z, 0x1.99999998f0bd4p-2);
    series = fma(series, z, 0x1.5555555555776p-1);
    return fma(parts.k, AXF_LN2_HIGH_F64, fma(s, fma(series, z, -parts.f), parts.f));
}

AXF_INLINE_ALWAYS double axf_log_special_f64(double x, double usual) {
    double beyond = axf_select_f64(x < (double)INFINITY, usual, x);
    return axf_select_f64(x == 0, -(double)INFINITY, axf_select_f64(x < 0, (double)NAN, beyond));
}

AXF_INLINE_ALWAYS double axf_log_f64(double x) {
    return axf_log_special_f64(x, axf_log_join_f64(axf_log_split_f64(x)));
}

AXF_INLINE_ALWAYS double axf_log1p_f64(double x) {
    uint64_t octave = axf_log_octave_f64(1 + x);
    double shift = fma(axf_from_bits_f64(axf_bits_f64(4) - octave), 0.25, -1.0);
    axf_log_parts_f64 parts = {axf_log_count_f64(octave),
                               axf_from_bits_f64(axf_bits_f64(x) - octave) + shift};
    return copysign(axf_log_special_f64(1 + x, axf_log_join_f64(parts)), x);
}
#endif

#endif
