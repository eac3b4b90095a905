/* expm1, sinh and cosh, from the even and odd parts of e^r. As in exp.h, x = n·ln 2 + r. */

/* e^r = 1 + high + square / 2 + even + odd, and e^-r has the other sign of `high` and `odd`. `high` is exact. */
typedef struct AXF_OWN(exp_parts) {
    AXF_REAL rounded, high, square, even, odd;
} AXF_OWN(exp_parts);

/* Of x + low. */
AXF_INLINE_ALWAYS AXF_OWN(exp_parts) AXF_OWN(exp_split)(AXF_REAL x, AXF_REAL low) {
    AXF_REAL rounded = AXF_OWN(exp_round)(x);
    AXF_REAL n = rounded - AXF_EITHER(AXF_ROUNDER_F32, AXF_ROUNDER_F64);
    AXF_REAL high = AXF_FUSED(n, -AXF_EITHER(AXF_LN2_HIGH_F32, AXF_LN2_HIGH_F64), x);
    low = AXF_FUSED(n, -AXF_EITHER(AXF_LN2_LOW_F32, AXF_LN2_LOW_F64), low);
    AXF_REAL r = high + low;
    AXF_REAL z = r * r;
#if AXF_BITS == 32
    float even = 0x1.6d413ep-10F;
    even = fmaf(even, z, 0x1.5554f2p-5F);
    float odd = 0x1.a2e2f6p-13F;
    odd = fmaf(odd, z, 0x1.110fbep-7F);
    odd = fmaf(odd, z, 0x1.555556p-3F);
#else
    double even = 0x1.1f8419e6dea4dp-29;
    even = fma(even, z, 0x1.27e4d1275790bp-22);
    even = fma(even, z, 0x1.a01a01ab1d4dap-16);
    even = fma(even, z, 0x1.6c16c16c1576dp-10);
    even = fma(even, z, 0x1.5555555555557p-5);
    double odd = 0x1.af600002b0d7dp-26;
    odd = fma(odd, z, 0x1.71ddf7aa77c74p-19);
    odd = fma(odd, z, 0x1.a01a01b021c82p-13);
    odd = fma(odd, z, 0x1.111111110f628p-7);
    odd = fma(odd, z, 0x1.5555555555559p-3);
#endif
    AXF_OWN(exp_parts) parts = {rounded, high, z, z * z * even, AXF_FUSED(r * z, odd, low)};
    return parts;
}

/* 2^(-times·n), where that is a normal number. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(exp_inverse_power)(AXF_REAL rounded, AXF_WORD times) {
    AXF_WORD n = AXF_OWN(bits)(rounded) - AXF_OWN(bits)(AXF_EITHER(AXF_ROUNDER_F32, AXF_ROUNDER_F64));
    return AXF_OWN(from_bits)(AXF_OWN(bits)(1) - (times * n << AXF_EITHER(23, 52)));
}

/* 2^n·(e^r - 2^-n) */
AXF_INLINE AXF_REAL AXF_OWN(expm1)(AXF_REAL x) {
    AXF_REAL held = AXF_OWN(at_most)(AXF_IF(x < -40, -40, x), AXF_EITHER(89, 710));
    AXF_OWN(exp_parts) e = AXF_OWN(exp_split)(held, 0);
    AXF_REAL one = AXF_IF(x < 80, AXF_OWN(exp_inverse_power)(e.rounded, 1), 0);
    AXF_REAL rest = 1 - one;
    AXF_REAL sum =
        AXF_OWN(careful_sum)(rest, 1, e.high, AXF_FUSED(e.square, 0.5, e.even + (e.odd + (1 - rest - one))));
    return AXF_LIBM(copysign)(AXF_OWN(exp_scale)(sum, e.rounded), x);
}

/* (e^size ± e^-size) / 2 = 2^(n-1)·((1 + w)·cosh r + (1 - w)·sinh r), where w = ±2^-2n. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(hyperbolic)(AXF_REAL size, AXF_REAL sign) {
    AXF_OWN(exp_parts) e = AXF_OWN(exp_split)(AXF_OWN(at_most)(size, AXF_EITHER(90, 711)), 0);
    AXF_REAL w = sign * AXF_IF(size < 40, AXF_OWN(exp_inverse_power)(e.rounded, 2), 0);
    AXF_REAL of_even = 1 + w;
    AXF_REAL of_odd = 1 - w;
    AXF_REAL rounded_off = AXF_FUSED(1 - of_odd - w, e.high, 1 - of_even + w);
    AXF_REAL tail =
        AXF_FUSED(of_even, AXF_FUSED(e.square, 0.5, e.even), AXF_FUSED(of_odd, e.odd, rounded_off));
    return AXF_OWN(exp_scale)(AXF_OWN(careful_sum)(of_even, of_odd, e.high, tail), e.rounded - 1);
}

AXF_INLINE AXF_REAL AXF_OWN(sinh)(AXF_REAL x) {
    return AXF_OWN(flip)(AXF_OWN(hyperbolic)(AXF_LIBM(fabs)(x), -1), AXF_OWN(bits)(x));
}

AXF_INLINE AXF_REAL AXF_OWN(cosh)(AXF_REAL x) {
    return AXF_OWN(hyperbolic)(AXF_LIBM(fabs)(x), 1);
}
