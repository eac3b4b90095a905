/* exp and tanh. With x = n·ln 2 + r and |r| <= ln 2 / 2, e^x = 2^n·(1 + r + r²·curve(r)).
 *
 * Adding AXF_ROUNDER rounds x / ln 2 to n, and leaves n plus twice the exponent bias in the low bits. */
#ifndef AXFOLD_MATH_EXP_H
#define AXFOLD_MATH_EXP_H

#include <axfold/kit/bits.h>

#define AXF_LN2_HIGH_F32 0x1.62e43p-1F
#define AXF_LN2_LOW_F32 (-0x1.05c61p-29F)
#define AXF_LN2_HIGH_F64 0x1.62e42fefa39efp-1
#define AXF_LN2_LOW_F64 0x1.abc9e3b39803fp-56
#define AXF_ROUNDER_F32 (0x1.8p23F + 254)
#define AXF_ROUNDER_F64 (0x1.8p52 + 2046)

/* ---- float32 ------------------------------------------------------------------------------------------- */

/* For lowest < 0 < highest; NaN stays. The offset turns the NaNs into integers that neither bound touches. */
AXF_INLINE_ALWAYS float axf_clamp_f32(float x, float lowest, float highest) {
    const uint32_t offset = 0x7fffffU;
    int32_t above = (int32_t)(axf_bits_f32(x) + offset);
    int32_t ceiling = (int32_t)(axf_bits_f32(highest) + offset);
    uint32_t below = (uint32_t)(above < ceiling ? above : ceiling);
    uint32_t bottom = axf_bits_f32(lowest) + offset;
    return axf_from_bits_f32((below < bottom ? below : bottom) - offset);
}

AXF_INLINE_ALWAYS float axf_exp_round_f32(float x) {
    return fmaf(x, 0x1.715476p0F, AXF_ROUNDER_F32);
}

AXF_INLINE_ALWAYS float axf_exp_rest_f32(float x, float rounded) {
    float n = rounded - AXF_ROUNDER_F32;
    return fmaf(n, -AXF_LN2_LOW_F32, fmaf(n, -AXF_LN2_HIGH_F32, x));
}

/* (e^r - 1) / r */
AXF_INLINE_ALWAYS float axf_exp_slope_f32(float r) {
    float curve = 0x1.6a512ep-10F;
    curve = fmaf(curve, r, 0x1.12397ap-7F);
    curve = fmaf(curve, r, 0x1.5558acp-5F);
    curve = fmaf(curve, r, 0x1.555492p-3F);
    curve = fmaf(curve, r, 0x1.fffffcp-2F);
    return fmaf(curve, r, 1);
}

/* value·2^n, with 2^n in two factors, as it may be no float itself. Only the second product rounds. */
AXF_INLINE_ALWAYS float axf_exp_scale_f32(float value, float rounded) {
    uint32_t both = axf_bits_f32(rounded);
    uint32_t first = both >> 1;
    return value * axf_from_bits_f32(first << 23) * axf_from_bits_f32((both - first) << 23);
}

/* 2^n, where that is a normal number. */
AXF_INLINE_ALWAYS float axf_exp_power_f32(float rounded) {
    return axf_from_bits_f32((axf_bits_f32(rounded) - 127) << 23);
}

AXF_INLINE_ALWAYS float axf_exp_f32(float x) {
    x = axf_clamp_f32(x, -170, 89);
    float rounded = axf_exp_round_f32(x);
    float r = axf_exp_rest_f32(x, rounded);
    return axf_exp_scale_f32(fmaf(axf_exp_slope_f32(r), r, 1), rounded);
}

/* An odd polynomial below 1, and from there 1 - 2 / (e^2x + 1), with the divisor in one rounding. */
AXF_INLINE_ALWAYS float axf_tanh_f32(float x) {
    float size = axf_clamp_f32(fabsf(x), -1, 10);
    float z = size * size;
    float series = 0x1.e76a14p-14F;
    series = fmaf(series, z, -0x1.ae8c22p-11F);
    series = fmaf(series, z, 0x1.8f860ep-9F);
    series = fmaf(series, z, -0x1.18db62p-7F);
    series = fmaf(series, z, 0x1.64c044p-6F);
    series = fmaf(series, z, -0x1.b9f6dap-5F);
    series = fmaf(series, z, 0x1.11103cp-3F);
    series = fmaf(series, z, -0x1.555552p-2F);
    float small = fmaf(series * z, size, size);

    float rounded = axf_exp_round_f32(size + size);
    float r = axf_exp_rest_f32(size + size, rounded);
    float scale = axf_exp_power_f32(rounded);
    float large = 1 - 2 / fmaf(axf_exp_slope_f32(r), r * scale, scale + 1);
    return copysignf(axf_select_f32(size < 1, small, large), x);
}

#if AXF_HAS_FLOAT64
/* ---- float64 ------------------------------------------------------------------------------------------- */

AXF_INLINE_ALWAYS double axf_clamp_f64(double x, double limit) {
    return axf_select_f64(fabs(x) > limit, copysign(limit, x), x);
}

AXF_INLINE_ALWAYS double axf_exp_round_f64(double x) {
    return fma(x, 0x1.71547652b82fep0, AXF_ROUNDER_F64);
}

AXF_INLINE_ALWAYS double axf_exp_rest_f64(double x, double rounded) {
    double n = rounded - AXF_ROUNDER_F64;
    return fma(n, -AXF_LN2_LOW_F64, fma(n, -AXF_LN2_HIGH_F64, x));
}

AXF_INLINE_ALWAYS double axf_exp_curve_f64(double r) {
    double curve = 0x1.ad9d85bfb3f96p-26;
    curve = fma(curve, r, 0x1.28ad5a738c589p-22);
    curve = fma(curve, r, 0x1.71df0df0bf246p-19);
    curve = fma(curve, r, 0x1.a0199a12daa33p-16);
    curve = fma(curve, r, 0x1.a01a01379c2bdp-13);
    curve = fma(curve, r, 0x1.6c16c1843697dp-10);
    curve = fma(curve, r, 0x1.1111111124811p-7);
    curve = fma(curve, r, 0x1.55555555507a9p-5);
    curve = fma(curve, r, 0x1.555555555550cp-3);
    curve = fma(curve, r, 0x1.000000000000ap-1);
    return curve;
}

AXF_INLINE_ALWAYS double axf_exp_slope_f64(double r) {
    return fma(axf_exp_curve_f64(r), r, 1.0);
}

AXF_INLINE_ALWAYS double axf_exp_scale_f64(double value, double rounded) {
    uint64_t both = axf_bits_f64(rounded);
    uint64_t first = both >> 1;
    return value * axf_from_bits_f64(first << 52) * axf_from_bits_f64((both - first) << 52);
}

AXF_INLINE_ALWAYS double axf_exp_power_f64(double rounded) {
    return axf_from_bits_f64((axf_bits_f64(rounded) - 1023) << 52);
}

AXF_INLINE_ALWAYS double axf_exp_f64(double x) {
    x = axf_clamp_f64(x, 1000);
    double rounded = axf_exp_round_f64(x);
    double r = axf_exp_rest_f64(x, rounded);
    return axf_exp_scale_f64(fma(axf_exp_slope_f64(r), r, 1.0), rounded);
}

/* As for float32, with the seam at 0.55. */
AXF_INLINE_ALWAYS double axf_tanh_f64(double x) {
    double size = axf_clamp_f64(fabs(x), 20);
    double z = size * size;
    double series = 0x1.ac8fad4adb27ep-15;
    series = fma(series, z, -0x1.b93f4aacb6091p-13);
    series = fma(series, z, 0x1.2fab11d6cf0adp-11);
    series = fma(series, z, -0x1.7cf53e22343bfp-10);
    series = fma(series, z, 0x1.d6c64675ac5eep-9);
    series = fma(series, z, -0x1.226dde9c7094ep-7);
    series = fma(series, z, 0x1.664f45d041522p-6);
    series = fma(series, z, -0x1.ba1ba1adbdc67p-5);
    series = fma(series, z, 0x1.111111110301ap-3);
    series = fma(series, z, -0x1.55555555554a4p-2);
    double small = fma(series * z, size, size);

    double rounded = axf_exp_round_f64(size + size);
    double r = axf_exp_rest_f64(size + size, rounded);
    double scale = axf_exp_power_f64(rounded);
    double large = 1 - 2 / fma(axf_exp_slope_f64(r), r * scale, scale + 1);
    return copysign(axf_select_f64(size < 0.55, small, large), x);
}
#endif

#endif
