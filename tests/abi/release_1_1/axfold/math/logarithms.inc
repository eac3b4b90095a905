/* log2, log10, asinh, acosh and atanh. As in log.h, x = 2^k·(1 + f), but here ln(1 + f) is kept as a sum of two. */

/* ln(1 + f) = 2·atanh s = 2·s + tail, for s = f / (2 + f) as it rounds. */
typedef struct AXF_OWN(atanh_parts) {
    AXF_REAL s, tail;
} AXF_OWN(atanh_parts);

AXF_INLINE_ALWAYS AXF_OWN(atanh_parts) AXF_OWN(atanh_split)(AXF_REAL f, AXF_REAL f_low) {
    AXF_REAL s = f / (2 + f);
    AXF_REAL z = s * s;
#if AXF_BITS == 32
    float series = 0x1.36ebb8p-2F;
    series = fmaf(series, z, 0x1.992aa6p-2F);
    series = fmaf(series, z, 0x1.5555b4p-1F);
#else
    double series = 0x1.3abe9bad3b28dp-3;
    series = fma(series, z, 0x1.3852c798ecde1p-3);
    series = fma(series, z, 0x1.7474e38870179p-3);
    series = fma(series, z, 0x1.c71c015f1a3bdp-3);
    series = fma(series, z, 0x1.249249b22b021p-2);
    series = fma(series, z, 0x1.99999998f0b5ap-2);
    series = fma(series, z, 0x1.5555555555776p-1);
#endif
    /* What s leaves of f counts by 1 / (1 + s), which is near 1 - s + z. */
    AXF_REAL rest = AXF_FUSED(-s, f + f_low, AXF_FUSED(s, -2, f)) + f_low;
    AXF_OWN(atanh_parts) parts = {s, AXF_FUSED(s * z, series, AXF_FUSED(rest, z - s, rest))};
    return parts;
}

/* k·log 2 + ln(1 + f)·log e, in some base. k times the high part of log 2 is exact. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(log_in_base)(AXF_REAL x, AXF_REAL of_2, AXF_REAL of_2_low, AXF_REAL of_e,
                                                AXF_REAL of_e_low) {
    AXF_OWN(log_parts) parts = AXF_OWN(log_split)(x);
    AXF_OWN(atanh_parts) ln = AXF_OWN(atanh_split)(parts.f, AXF_EXACT(-0.0));
    AXF_REAL tail = AXF_FUSED(ln.tail, of_e, AXF_FUSED(ln.s, 2 * of_e_low, parts.k * of_2_low));
    return AXF_OWN(log_special)(x, AXF_OWN(careful_sum)(parts.k * of_2, ln.s, 2 * of_e, tail));
}

AXF_INLINE AXF_REAL AXF_OWN(log2)(AXF_REAL x) {
    return AXF_OWN(log_in_base)(x, 1, 0, AXF_EITHER(0x1.715476p0F, 0x1.71547652b82fep0),
                                AXF_EITHER(0x1.4ae0cp-26F, 0x1.777d0ffda0d24p-56));
}

AXF_INLINE AXF_REAL AXF_OWN(log10)(AXF_REAL x) {
    return AXF_OWN(log_in_base)(x, AXF_EITHER(0x1.3442p-2F, 0x1.34413509f78p-2),
                                AXF_EITHER(-0x1.95ec1p-19F, 0x1.fef311f12b358p-46),
                                AXF_EITHER(0x1.bcb7b2p-2F, 0x1.bcb7b1526e50ep-2),
                                AXF_EITHER(-0x1.5b235ep-27F, 0x1.95355baaafad3p-57));
}

/* ---- The inverse hyperbolic functions ------------------------------------------------------------------ */

/* ln 2, with a high part so short that its product with any exponent is exact. */
#define AXF_LN2_SHORT AXF_EITHER(0x1.62e4p-1F, 0x1.62e42fefa38p-1)
#define AXF_LN2_REST AXF_EITHER(0x1.7f7d1cp-20F, 0x1.ef35793c7673p-45)
/* Below this, asinh x and atanh x round to x. Above its inverse, sqrt(x² ± 1) is as good as x. */
#define AXF_NEGLIGIBLE AXF_EITHER(0x1p-12F, 0x1p-27)

/* ln(2^doublings·(high + low)), for a finite `high` of 1 or more. `low` is 0 where `high` is huge. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(log_of_sum)(AXF_REAL high, AXF_REAL low, AXF_REAL doublings) {
    AXF_WORD octave = AXF_OWN(log_octave)(high);
    AXF_REAL k = AXF_EITHER((float)(int32_t)(octave >> 23), axf_log_count_f64(octave)) + doublings;
    AXF_REAL inverse_power = AXF_OWN(from_bits)(AXF_OWN(bits)(4) - octave) / 4;
    AXF_OWN(atanh_parts)
    ln = AXF_OWN(atanh_split)(AXF_OWN(from_bits)(AXF_OWN(bits)(high) - octave) - 1, low * inverse_power);
    return AXF_OWN(careful_sum)(k * AXF_LN2_SHORT, ln.s, 2, AXF_FUSED(k, AXF_LN2_REST, ln.tail));
}

/* ln(x + sqrt(square + square_low)), where that sum is x² ± 1. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(log_with_root)(AXF_REAL x, AXF_REAL square, AXF_REAL square_low,
                                                  bool root_is_larger) {
    AXF_REAL root = AXF_LIBM(sqrt)(square);
    AXF_REAL root_low =
        (AXF_FUSED(-root, root, square) + square_low) / AXF_FUSED(root, 2, AXF_EXACT(0x1p-100));
    AXF_REAL high = x + root;
    AXF_REAL low = (root_is_larger ? root - high + x : x - high + root) + root_low;
    bool is_huge = x > 1 / AXF_NEGLIGIBLE;
    AXF_REAL result =
        AXF_OWN(log_of_sum)(AXF_IF(is_huge, x, high), AXF_IF(is_huge, 0, low), AXF_IF(is_huge, 1, 0));
    return AXF_IF(x < (AXF_REAL)INFINITY, result, x);
}

AXF_INLINE AXF_REAL AXF_OWN(asinh)(AXF_REAL x) {
    AXF_REAL size = AXF_LIBM(fabs)(x);
    AXF_REAL square = AXF_FUSED(x, x, 1);
    AXF_REAL result = AXF_OWN(log_with_root)(size, square, AXF_FUSED(x, x, 1 - square), true);
    return AXF_IF(size < AXF_NEGLIGIBLE, x, AXF_OWN(flip)(result, AXF_OWN(bits)(x)));
}

AXF_INLINE AXF_REAL AXF_OWN(acosh)(AXF_REAL x) {
    AXF_REAL product = x * x;
    AXF_REAL square = AXF_FUSED(x, x, -1);
    AXF_REAL square_low = product - 1 - square + AXF_FUSED(x, x, -product);
    return AXF_IF(x < 1, (AXF_REAL)NAN, AXF_OWN(log_with_root)(x, square, square_low, false));
}

/* ln((1 + x) / (1 - x)) / 2 */
AXF_INLINE AXF_REAL AXF_OWN(atanh)(AXF_REAL x) {
    AXF_REAL size = AXF_LIBM(fabs)(x);
    AXF_REAL above = 1 + size;
    AXF_REAL below = 1 - size;
    AXF_REAL inverse = 1 / below;
    AXF_REAL ratio = above * inverse;
    AXF_REAL rest = AXF_FUSED(-ratio, below, above) + AXF_FUSED(-ratio, 1 - below - size, 1 - above + size);
    AXF_REAL inside = AXF_OWN(log_of_sum)(ratio, rest * inverse, 0) / 2;
    AXF_REAL result = AXF_IF(size < 1, inside, AXF_IF(size == 1, (AXF_REAL)INFINITY, (AXF_REAL)NAN));
    return AXF_IF(size < AXF_NEGLIGIBLE, x, AXF_OWN(flip)(result, AXF_OWN(bits)(x)));
}
