/* asin, acos, atan and atan2. Each is some quarter turns, plus or minus the arc of a small argument. */

/* quarters·π/2 + factor·(s + low + s·z·series), where the factor is ±1 or ±2. The small parts are added first. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(turned)(AXF_REAL quarters, AXF_REAL factor, AXF_REAL s, AXF_REAL low,
                                           AXF_REAL z, AXF_REAL series) {
    AXF_REAL arc = factor * s;
    AXF_REAL high = AXF_FUSED(quarters, AXF_HALF_PI_HIGH, arc);
    AXF_REAL rest = AXF_FUSED(quarters, AXF_HALF_PI_LOW,
                              AXF_FUSED(factor, low, AXF_FUSED(quarters, AXF_HALF_PI_HIGH, -high) + arc));
    return high + AXF_FUSED(arc * z, series, rest);
}

/* With asin s, where s is the size up to 1/2, and from there sqrt((1 - size) / 2). */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(turned_by_asin)(AXF_REAL quarters, AXF_REAL factor, AXF_REAL size) {
    bool is_large = size > AXF_EXACT(0.5);
    AXF_REAL z = AXF_IF(is_large, AXF_FUSED(size, AXF_EXACT(-0.5), AXF_EXACT(0.5)), size * size);
    AXF_REAL root = AXF_LIBM(sqrt)(z);
    /* 1 / 2·root within 5%, which is enough for what the root rounded off. */
    AXF_REAL inverse = AXF_OWN(from_bits)(AXF_EITHER(0x7e7311c7U, 0x7fce6238e0000000U) - AXF_OWN(bits)(root));
    AXF_REAL low = AXF_IF(is_large, AXF_FUSED(-root, root, z) * inverse, 0);
    AXF_REAL s = AXF_IF(is_large, root, size);
#if AXF_BITS == 32
    float series = 0x1.59cca2p-5F;
    series = fmaf(series, z, 0x1.8bb52ep-6F);
    series = fmaf(series, z, 0x1.748a2cp-5F);
    series = fmaf(series, z, 0x1.33016ap-4F);
    series = fmaf(series, z, 0x1.5555cap-3F);
#else
    double series = 0x1.05cb41dc97176p-5;
    series = fma(series, z, -0x1.0aec2a15ef686p-6);
    series = fma(series, z, 0x1.40ac9a521a0fp-6);
    series = fma(series, z, 0x1.aabafeaac3ba1p-8);
    series = fma(series, z, 0x1.8ee3dab0618d9p-7);
    series = fma(series, z, 0x1.c6f89a92ee7fcp-7);
    series = fma(series, z, 0x1.1c6c2669de414p-6);
    series = fma(series, z, 0x1.6e89ef8dd246cp-6);
    series = fma(series, z, 0x1.f1c72c6c9b29ep-6);
    series = fma(series, z, 0x1.6db6db41d58bdp-5);
    series = fma(series, z, 0x1.333333336f86cp-4);
    series = fma(series, z, 0x1.5555555555387p-3);
#endif
    return AXF_OWN(turned)(quarters, factor, s, low, z, series);
}

AXF_INLINE AXF_REAL AXF_OWN(asin)(AXF_REAL x) {
    AXF_REAL size = AXF_LIBM(fabs)(x);
    bool is_large = size > AXF_EXACT(0.5);
    return AXF_OWN(flip)(AXF_OWN(turned_by_asin)(AXF_IF(is_large, 1, 0), AXF_IF(is_large, -2, 1), size),
                         AXF_OWN(bits)(x));
}

AXF_INLINE AXF_REAL AXF_OWN(acos)(AXF_REAL x) {
    AXF_REAL size = AXF_LIBM(fabs)(x);
    bool is_large = size > AXF_EXACT(0.5);
    return AXF_OWN(turned_by_asin)(AXF_IF(is_large, AXF_IF(x < 0, 2, 0), 1),
                                   AXF_OWN(flip)(AXF_IF(is_large, 2, -1), AXF_OWN(bits)(x)), size);
}

/* With atan(smaller / larger). From a ratio of 9/16 that is π/4 + atan((smaller - larger) / (smaller + larger)), and
 * the difference is exact. `may_be_special` allows two zeros, and infinities. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(turned_by_atan)(AXF_REAL quarters, AXF_REAL factor, AXF_REAL smaller,
                                                   AXF_REAL larger, bool may_be_special) {
    bool is_diagonal = smaller >= AXF_FUSED(larger, 0.5625, AXF_EITHER(0x1p-100, 0x1p-1000));
    AXF_REAL dividend = AXF_IF(is_diagonal, smaller - larger, smaller);
    AXF_REAL divisor = AXF_IF(is_diagonal, smaller + larger, larger);
    AXF_REAL inverse = 1 / divisor;
    AXF_REAL t = dividend * inverse;
    AXF_REAL low = AXF_FUSED(-t, divisor, dividend) * inverse;
    if (may_be_special) {
        t = AXF_IF(smaller == larger, 0, t);
        low = AXF_IF(low == low, low, 0);
    }
    AXF_REAL z = t * t;
#if AXF_BITS == 32
    float series = 0x1.0babd8p-5F;
    series = fmaf(series, z, -0x1.34186ep-4F);
    series = fmaf(series, z, 0x1.bac7e2p-4F);
    series = fmaf(series, z, -0x1.23f30ep-3F);
    series = fmaf(series, z, 0x1.999212p-3F);
    series = fmaf(series, z, -0x1.555546p-2F);
#else
    double series = -0x1.7ea2da05400e6p-8;
    series = fma(series, z, 0x1.3b256ea107391p-6);
    series = fma(series, z, -0x1.13fff440f5456p-5);
    series = fma(series, z, 0x1.6b443f148d6e8p-5);
    series = fma(series, z, -0x1.a8bb4f30f7e0fp-5);
    series = fma(series, z, 0x1.e0c70f09b1e94p-5);
    series = fma(series, z, -0x1.10ffb9440ef8dp-4);
    series = fma(series, z, 0x1.3b1233552bd69p-4);
    series = fma(series, z, -0x1.745d00f06842cp-4);
    series = fma(series, z, 0x1.c71c70ef4603ap-4);
    series = fma(series, z, -0x1.24924922290ecp-3);
    series = fma(series, z, 0x1.9999999992a33p-3);
    series = fma(series, z, -0x1.555555555551dp-2);
#endif
    /* The low part counts by the slope, 1 / (1 + z), which is near 1 - 3z / 4. */
    return AXF_OWN(turned)(AXF_IF(is_diagonal, AXF_FUSED(factor, 0.5, quarters), quarters), factor, t,
                           low * AXF_FUSED(z, -0.75, 1), z, series);
}

AXF_INLINE AXF_REAL AXF_OWN(atan)(AXF_REAL x) {
    AXF_REAL size = AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_EXACT(0x1p60));
    bool is_steep = size > 1;
    AXF_REAL angle = AXF_OWN(turned_by_atan)(AXF_IF(is_steep, 1, 0), AXF_IF(is_steep, -1, 1),
                                             AXF_IF(is_steep, 1, size), AXF_IF(is_steep, size, 1), false);
    return AXF_OWN(flip)(angle, AXF_OWN(bits)(x));
}

AXF_INLINE AXF_REAL AXF_OWN(atan2)(AXF_REAL y, AXF_REAL x) {
    bool is_steep = AXF_LIBM(fabs)(y) > AXF_LIBM(fabs)(x);
    AXF_REAL smaller = AXF_LIBM(fabs)(AXF_IF(is_steep, x, y));
    AXF_REAL larger = AXF_LIBM(fabs)(AXF_IF(is_steep, y, x));
    /* So that their sum does not overflow, nor the remainder of their quotient underflow. */
    AXF_REAL scale = AXF_IF(larger < 16, AXF_EITHER(0x1p120F, 0x1p1000), AXF_EXACT(0.25));
    AXF_REAL side = AXF_LIBM(copysign)(AXF_EXACT(1), x);
    AXF_REAL angle = AXF_OWN(turned_by_atan)(AXF_IF(is_steep, 1, 1 - side), AXF_IF(is_steep, -side, side),
                                             smaller * scale, larger * scale, true);
    return AXF_OWN(flip)(angle, AXF_OWN(bits)(y));
}
