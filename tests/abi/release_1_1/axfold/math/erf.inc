/* erf and erfc. */

/* An odd polynomial below the seam, and from there 1 - e^L / 4. The polynomial L is ln(4·erfc), which starts near 0. */
AXF_INLINE AXF_REAL AXF_OWN(erf)(AXF_REAL x) {
    const AXF_REAL seam = AXF_EXACT(0.875);
    AXF_REAL size = AXF_OWN(at_most)(AXF_LIBM(fabs)(x), AXF_EITHER(4, 6));
    AXF_REAL z = size * size;
    AXF_REAL t = size - seam;
#if AXF_BITS == 32
    float series = 0x1.4a005ap-14F;
    series = fmaf(series, z, -0x1.a4d10cp-11F);
    series = fmaf(series, z, 0x1.54318ep-8F);
    series = fmaf(series, z, -0x1.b7ff9p-6F);
    series = fmaf(series, z, 0x1.ce2d5cp-4F);
    series = fmaf(series, z, -0x1.81274p-2F);
    series = fmaf(series, z, 0x1.06eba8p-3F);
    float logarithm = 0x1.a66fccp-13F;
    logarithm = fmaf(logarithm, t, -0x1.0b4684p-9F);
    logarithm = fmaf(logarithm, t, 0x1.6f1d7ep-7F);
    logarithm = fmaf(logarithm, t, -0x1.7fbb02p-5F);
    logarithm = fmaf(logarithm, t, -0x1.a731c4p-1F);
    logarithm = fmaf(logarithm, t, -0x1.37116cp1F);
    logarithm = fmaf(logarithm, t, -0x1.2c17f6p-3F);
#else
    double series = 0x1.6784f6d87c81p-27;
    series = fma(series, z, -0x1.4f7a651f9b9e2p-23);
    series = fma(series, z, 0x1.b7e855e7f2c1ap-20);
    series = fma(series, z, -0x1.f4aa4c10f4859p-17);
    series = fma(series, z, 0x1.f9a11eb57a099p-14);
    series = fma(series, z, -0x1.c02da3005a04dp-11);
    series = fma(series, z, 0x1.565bccb5b2cf8p-8);
    series = fma(series, z, -0x1.b82ce3106d96ap-6);
    series = fma(series, z, 0x1.ce2f21a03c3b8p-4);
    series = fma(series, z, -0x1.812746b03796dp-2);
    series = fma(series, z, 0x1.06eba8214db68p-3);
    double logarithm = -0x1.04c44c1971d6fp-37;
    logarithm = fma(logarithm, t, 0x1.9fad8e2a86a2cp-33);
    logarithm = fma(logarithm, t, -0x1.2d67c876059e2p-29);
    logarithm = fma(logarithm, t, 0x1.0469a705879e9p-26);
    logarithm = fma(logarithm, t, -0x1.20750659be3bfp-24);
    logarithm = fma(logarithm, t, 0x1.779f7e2fe90d5p-23);
    logarithm = fma(logarithm, t, -0x1.39a4b8f304239p-25);
    logarithm = fma(logarithm, t, -0x1.21ea37cbeec68p-19);
    logarithm = fma(logarithm, t, 0x1.9bc7f73871334p-17);
    logarithm = fma(logarithm, t, -0x1.4ae63cbfe6647p-15);
    logarithm = fma(logarithm, t, 0x1.f19fed3ded76ap-15);
    logarithm = fma(logarithm, t, 0x1.a50d5c3f58522p-13);
    logarithm = fma(logarithm, t, -0x1.190483a8a1028p-9);
    logarithm = fma(logarithm, t, 0x1.730b0dbfaf4aep-7);
    logarithm = fma(logarithm, t, -0x1.802c278ec8edcp-5);
    logarithm = fma(logarithm, t, -0x1.a730790b50b8p-1);
    logarithm = fma(logarithm, t, -0x1.3711709c17b05p1);
    logarithm = fma(logarithm, t, -0x1.2c17f5d07d768p-3);
#endif
    AXF_REAL rounded = AXF_OWN(exp_round)(logarithm);
    AXF_REAL r = AXF_OWN(exp_rest)(logarithm, rounded);
    AXF_REAL large = AXF_FUSED(AXF_FUSED(AXF_OWN(exp_slope)(r), r, 1), -AXF_OWN(exp_power)(rounded - 2), 1);
    return AXF_OWN(flip)(AXF_IF(size < seam, AXF_FUSED(series, size, size), large), AXF_OWN(bits)(x));
}

#if AXF_BITS == 64
/* For x from 0 to 27.5, e^x²·erfc x = (AXF_ERFC_MIDDLE + axf_erfc_rest_f64(x)) / (x + AXF_ERFC_SHIFT). The shift makes the
 * dividend so flat that the roundings of q hardly count. */
#define AXF_ERFC_MIDDLE 0x1.519110dd6af19p-1
#define AXF_ERFC_SHIFT 0.8125

AXF_INLINE_ALWAYS double axf_erfc_rest_f64(double x) {
    double q = (x - 4) / (x + 4);
    double series = -0x1.73806b93434e1p-31;
    series = fma(series, q, -0x1.abac159f7f6b5p-28);
    series = fma(series, q, -0x1.6b5b7521869ep-28);
    series = fma(series, q, 0x1.c1d98c8e02f34p-25);
    series = fma(series, q, 0x1.5abab97a16fd2p-25);
    series = fma(series, q, -0x1.9eda733ad5227p-22);
    series = fma(series, q, 0x1.06226c87922e9p-24);
    series = fma(series, q, 0x1.6e6b9716be6ecp-19);
    series = fma(series, q, -0x1.3add4965e0873p-18);
    series = fma(series, q, -0x1.ad59d7dd335c5p-17);
    series = fma(series, q, 0x1.1e500e8e2812ap-14);
    series = fma(series, q, -0x1.3a5864056998dp-14);
    series = fma(series, q, -0x1.946c1ea08ebb4p-12);
    series = fma(series, q, 0x1.290afe4bf459fp-9);
    series = fma(series, q, -0x1.bf9cf76fa020dp-8);
    series = fma(series, q, 0x1.dd6e39a9e5454p-7);
    series = fma(series, q, -0x1.7f208f59bfefdp-6);
    series = fma(series, q, 0x1.bcbf53862cf58p-6);
    series = fma(series, q, -0x1.0dd21043e392p-6);
    series = fma(series, q, -0x1.1b2621c941018p-6);
    series = fma(series, q, 0x1.37756e722a2b8p-4);
    series = fma(series, q, -0x1.34c68c12cdb38p-3);
    return fma(series, q, 0x1.7f70009e34264p-55);
}

AXF_INLINE double axf_erfc_f64(double x) {
    double size = axf_at_most_f64(fabs(x), 27.5);
    double divisor = size + AXF_ERFC_SHIFT;
    double divisor_low = size - (divisor - AXF_ERFC_SHIFT);
    double inverse = 1 / divisor;
    double rest = axf_erfc_rest_f64(size);
    double scaled = (AXF_ERFC_MIDDLE + rest) * inverse;
    double scaled_low = fma(-scaled, divisor_low, fma(-scaled, divisor, AXF_ERFC_MIDDLE) + rest) * inverse;

    double square = size * size;
    axf_exp_parts_f64 e = axf_exp_split_f64(-square, fma(-size, size, square));
    double curve = fma(e.square, 0.5, e.even + e.odd);
    double tail = fma(scaled, curve, fma(scaled_low, e.high + curve, scaled_low));
    double right = axf_exp_scale_f64(axf_careful_sum_f64(scaled, scaled, e.high, tail), e.rounded);
    return axf_select_f64(x < 0, 2 - right, right);
}
#elif AXF_HAS_FLOAT64
/* e^-x²·P(q) / (x + 5/2) with q = (x - 5/2) / (x + 5/2), in float64, with polynomials just long enough for float32. */
AXF_INLINE float axf_erfc_f32(float x) {
    double size = (double)axf_at_most_f32(fabsf(x), 10.25F);
    double inverse = 1 / (size + 2.5);
    double q = fma(inverse, -5.0, 1.0);
    double series = -0x1.841835057cc11p-15;
    series = fma(series, q, 0x1.1af318d3da009p-14);
    series = fma(series, q, 0x1.53f6b6ad83446p-11);
    series = fma(series, q, -0x1.de5942d7a0402p-12);
    series = fma(series, q, -0x1.3a9c34f9e7077p-8);
    series = fma(series, q, 0x1.13369b53531bbp-7);
    series = fma(series, q, 0x1.d0a15d170cc4cp-6);
    series = fma(series, q, -0x1.5eb943e1a86a2p-3);
    series = fma(series, q, 0x1.d0cee79bc727ep-2);
    series = fma(series, q, -0x1.9bfb53266f71ap-1);
    series = fma(series, q, 0x1.0dd5077e1643dp0);
    double exponent = -size * size;
    double rounded = axf_exp_round_f64(exponent);
    double r = fma(rounded - AXF_ROUNDER_F64, -AXF_LN2_HIGH_F64, exponent);
    double slope = 0x1.a1abaaf259181p-13;
    slope = fma(slope, r, 0x1.6d75e997dbbd9p-10);
    slope = fma(slope, r, 0x1.111085320ed46p-7);
    slope = fma(slope, r, 0x1.5554ac2ee17a5p-5);
    slope = fma(slope, r, 0x1.55555596297e6p-3);
    slope = fma(slope, r, 0x1.00000028babc3p-1);
    slope = fma(slope, r, 0x1.ffffffffec08dp-1);
    double right = fma(slope, r, 1.0) * axf_exp_power_f64(rounded) * (series * inverse);
    return (float)axf_select_f64((double)x < 0, 2 - right, right);
}
#endif
