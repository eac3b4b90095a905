/* sigmoid, silu, softplus, both forms of gelu, and the derivatives of those two.
 *
 * Each is a ramp or a unit step, and a part that decays as e^-u on both sides of 0. That part is computed from |x|, so
 * nothing cancels in the tails. Its power of two is applied in the last operation, so a subnormal result rounds once. */

/* e^-u = value·power / AXF_DECAY_BOOST. The boost keeps the power a normal number. */
typedef struct AXF_OWN(decay) {
    AXF_REAL value, power;
} AXF_OWN(decay);

#define AXF_DECAY_BOOST AXF_EITHER(0x1p50F, 0x1p80)
#define AXF_DECAY_ROUNDER AXF_EITHER(0x1.8p23F + 127 + 50, 0x1.8p52 + 1023 + 80)

/* From -u = n·ln 2 + r, and n + AXF_DECAY_ROUNDER. */
AXF_INLINE_ALWAYS AXF_OWN(decay) AXF_OWN(decay_of)(AXF_REAL r, AXF_REAL rounded) {
    AXF_OWN(decay)
    decay = {AXF_FUSED(AXF_OWN(exp_slope)(r), r, 1),
             AXF_OWN(from_bits)(AXF_OWN(bits)(rounded) << AXF_EITHER(23, 52))};
    return decay;
}

AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(decay_round)(AXF_REAL u) {
    return AXF_FUSED(u, AXF_EITHER(-0x1.715476p0F, -0x1.71547652b82fep0), AXF_DECAY_ROUNDER);
}

/* max(x, 0) - size·part·power, which keeps the sign of a zero. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(below_ramp)(AXF_REAL x, AXF_REAL size, AXF_REAL part, AXF_REAL power) {
    return AXF_FUSED(-size * power, part, AXF_IF(x < 0, 0, x));
}

/* part·power for a negative x, and else 1 less that. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(beside_step)(AXF_REAL x, AXF_REAL part, AXF_REAL power) {
    return AXF_FUSED(AXF_IF(x < 0, power, -power), part, AXF_IF(x < 0, 0, 1));
}

/* ---- On the logistic function -------------------------------------------------------------------------- */

/* Beyond these limits the decaying parts round to 0. */
#define AXF_LOGISTIC_LIMIT AXF_EITHER(120, 760)
#define AXF_GELU_TANH_LIMIT AXF_EITHER(11.25F, 21.65)
#define AXF_GELU_LIMIT AXF_EITHER(15, 38.875)

AXF_INLINE_ALWAYS AXF_OWN(decay) AXF_OWN(decay_linear)(AXF_REAL size) {
    AXF_REAL rounded = AXF_OWN(decay_round)(size);
    AXF_REAL n = rounded - AXF_DECAY_ROUNDER;
    return AXF_OWN(decay_of)(AXF_FUSED(n, -AXF_LN2_REST, AXF_FUSED(n, -AXF_LN2_SHORT, -size)), rounded);
}

/* sigmoid(-u) = e^-u / (1 + e^-u), over the power. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(logistic_part)(AXF_OWN(decay) e) {
    return e.value / AXF_FUSED(e.value, e.power, AXF_DECAY_BOOST);
}

AXF_INLINE AXF_REAL AXF_OWN(sigmoid)(AXF_REAL x) {
    AXF_OWN(decay) e = AXF_OWN(decay_linear)(AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_LOGISTIC_LIMIT));
    return AXF_OWN(beside_step)(x, AXF_OWN(logistic_part)(e), e.power);
}

AXF_INLINE AXF_REAL AXF_OWN(silu)(AXF_REAL x) {
    AXF_REAL size = AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_LOGISTIC_LIMIT);
    AXF_OWN(decay) e = AXF_OWN(decay_linear)(size);
    return AXF_OWN(below_ramp)(x, size, AXF_OWN(logistic_part)(e), e.power);
}

/* max(x, 0) + ln(1 + f), for f = e^-|x|. With s = f / (2 + f), that logarithm is 2·atanh s, and 2s = f - s·f. */
AXF_INLINE AXF_REAL AXF_OWN(softplus)(AXF_REAL x) {
    AXF_OWN(decay) e = AXF_OWN(decay_linear)(AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_LOGISTIC_LIMIT));
    AXF_REAL f = e.value / AXF_DECAY_BOOST * e.power;
    AXF_REAL s = f / (2 + f);
    AXF_REAL z = s * s;
#if AXF_BITS == 32
    float series = 0x1.1f0594p-2F;
    series = fmaf(series, z, 0x1.1eb3ap-2F);
    series = fmaf(series, z, 0x1.99d29ep-2F);
    series = fmaf(series, z, 0x1.5555p-1F);
#else
    double series = 0x1.6b7c5fb33944cp-3;
    series = fma(series, z, 0x1.9571fb16155a3p-4);
    series = fma(series, z, 0x1.16440566aae3bp-3);
    series = fma(series, z, 0x1.3aa8a57f2f731p-3);
    series = fma(series, z, 0x1.7462585cf9daap-3);
    series = fma(series, z, 0x1.c71c4a1cac143p-3);
    series = fma(series, z, 0x1.2492497901401p-2);
    series = fma(series, z, 0x1.99999998e9b2p-2);
    series = fma(series, z, 0x1.5555555555946p-1);
#endif
    return AXF_FUSED(s, AXF_FUSED(series, z, -f), f) + AXF_IF(x < 0, 0, x);
}

/* gelu_tanh x = x·sigmoid(u), where u = 2·sqrt(2/π)·(x + 0.044715·x³) = rate·x·(x² + offset). */
#define AXF_GELU_TANH_RATE AXF_EITHER(0x1.2444f2p-4F, 0x1.2444f2a4d8b4bp-4)
#define AXF_GELU_TANH_OFFSET AXF_EITHER(0x1.65d2p4F, 0x1.65d25edd9eep4)

/* A rounding of u would cost the tail u units in the last place. So u / rate is reduced, by multiples of ln 2 / rate, before
 * any of it is rounded off. */
AXF_INLINE_ALWAYS AXF_OWN(decay) AXF_OWN(decay_cubic)(AXF_REAL size) {
    AXF_REAL high = AXF_FUSED(size, size, AXF_GELU_TANH_OFFSET);
    AXF_REAL low = AXF_FUSED(size, size, AXF_GELU_TANH_OFFSET - high) +
                   AXF_EITHER(0x1.7b767cp-14F, -0x1.f80ac36638f72p-42);
    AXF_REAL rounded =
        AXF_FUSED(size * high, AXF_EITHER(-0x1.a5a7dp-4F, -0x1.a5a7cf7572a98p-4), AXF_DECAY_ROUNDER);
    AXF_REAL n = rounded - AXF_DECAY_ROUNDER;
    AXF_REAL rest = AXF_FUSED(size, high, n * AXF_EITHER(0x1.36dap3F, 0x1.36d9d56d778p3));
    AXF_REAL rest_low = AXF_FUSED(size, low, n * AXF_EITHER(-0x1.549446p-16F, -0x1.6dbd8de615fe5p-40));
    return AXF_OWN(decay_of)((rest + rest_low) * -AXF_GELU_TANH_RATE, rounded);
}

AXF_INLINE AXF_REAL AXF_OWN(gelu_tanh)(AXF_REAL x) {
    AXF_REAL size = AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_GELU_TANH_LIMIT);
    AXF_OWN(decay) e = AXF_OWN(decay_cubic)(size);
    return AXF_OWN(below_ramp)(x, size, AXF_OWN(logistic_part)(e), e.power);
}

/* At -size it is t·(1 - size·u'·(1 - t)), where t = sigmoid(-u). */
AXF_INLINE AXF_REAL AXF_OWN(gelu_tanh_slope)(AXF_REAL x) {
    AXF_REAL size = AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_GELU_TANH_LIMIT);
    AXF_OWN(decay) e = AXF_OWN(decay_cubic)(size);
    AXF_REAL part = AXF_OWN(logistic_part)(e);
    AXF_REAL u_slope =
        AXF_FUSED(size * size, 3 * AXF_GELU_TANH_RATE, AXF_EITHER(0x1.988454p0F, 0x1.9884533d43651p0));
    AXF_REAL bracket = AXF_FUSED(size * u_slope, AXF_FUSED(part, e.power, -1), 1);
    return AXF_OWN(beside_step)(x, part * bracket, e.power);
}

/* ---- On the normal distribution ------------------------------------------------------------------------ */

/* Φ(-size) and φ(size) are axf_decay_square times axf_normal_tail and axf_normal_density. Those two hold the 1 / boost. */
#if AXF_BITS == 64
/* e^(-size² / 2), from the exact square. */
AXF_INLINE_ALWAYS axf_decay_f64 axf_decay_square_f64(double size) {
    double halved = size / 2;
    double rounded = axf_decay_round_f64(halved * size);
    double n = rounded - AXF_DECAY_ROUNDER;
    return axf_decay_of_f64(fma(n, -AXF_LN2_REST, fma(-halved, size, n * -AXF_LN2_SHORT)), rounded);
}

AXF_INLINE_ALWAYS double axf_normal_tail_f64(double size) {
    double x = size * 0x1.6a09e667f3bcdp-1;
    return (AXF_ERFC_MIDDLE + axf_erfc_rest_f64(x)) / ((x + AXF_ERFC_SHIFT) * (2 * AXF_DECAY_BOOST));
}

AXF_INLINE_ALWAYS double axf_normal_density_f64(double size) {
    (void)size;
    return 0x1.9884533d43651p-2 / AXF_DECAY_BOOST;
}
#else
/* 46262·2^(-size² / period), from the exact square. Products limit gelu's speed, and two things save some: the period is
 * only near 2·ln 2, but so short that its multiples are exact; and the factor makes the first coefficient 1. The other
 * two functions make up for both. */
AXF_INLINE_ALWAYS axf_decay_f32 axf_decay_square_f32(float size) {
    const float period = 2 * AXF_LN2_SHORT;
    float rounded = fmaf(size * size, -1 / period, AXF_DECAY_ROUNDER);
    float r = fmaf(size, size, (rounded - AXF_DECAY_ROUNDER) * period);
    float series = r + -0x1.837e64p3F;
    series = fmaf(series, r, 0x1.e1e8ap6F);
    series = fmaf(series, r, -0x1.e1e418p9F);
    series = fmaf(series, r, 0x1.696c62p12F);
    series = fmaf(series, r, -0x1.696c32p14F);
    series = fmaf(series, r, 0x1.696cp15F);
    axf_decay_f32 decay = {series, axf_from_bits_f32(axf_bits_f32(rounded) << 23)};
    return decay;
}

AXF_INLINE_ALWAYS float axf_normal_tail_f32(float size) {
    float dividend = 0x1.24252ep-67F;
    dividend = fmaf(dividend, size, 0x1.035a9ep-60F);
    dividend = fmaf(dividend, size, 0x1.ebd7a4p-58F);
    dividend = fmaf(dividend, size, 0x1.8a70bap-56F);
    dividend = fmaf(dividend, size, 0x1.2da93p-55F);
    float divisor = size + 0x1.cbd1dcp6F;
    divisor = fmaf(divisor, size, 0x1.b1f8cap9F);
    divisor = fmaf(divisor, size, 0x1.6f26e6p11F);
    divisor = fmaf(divisor, size, 0x1.351f24p12F);
    divisor = fmaf(divisor, size, 0x1.a9e2d8p11F);
    return dividend / divisor;
}

AXF_INLINE_ALWAYS float axf_normal_density_f32(float size) {
    return fmaf(size * size, 0x1.38ace2p-87F, 0x1.215ba8p-67F);
}
#endif

/* x·Φ(x) */
AXF_INLINE AXF_REAL AXF_OWN(gelu)(AXF_REAL x) {
    AXF_REAL size = AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_GELU_LIMIT);
    AXF_OWN(decay) e = AXF_OWN(decay_square)(size);
    return AXF_OWN(below_ramp)(x, size, e.value * AXF_OWN(normal_tail)(size), e.power);
}

/* Φ(x) + x·φ(x) */
AXF_INLINE AXF_REAL AXF_OWN(gelu_slope)(AXF_REAL x) {
    AXF_REAL size = AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_GELU_LIMIT);
    AXF_OWN(decay) e = AXF_OWN(decay_square)(size);
    AXF_REAL bracket = AXF_FUSED(-size, AXF_OWN(normal_density)(size), AXF_OWN(normal_tail)(size));
    return AXF_OWN(beside_step)(x, e.value * bracket, e.power);
}
