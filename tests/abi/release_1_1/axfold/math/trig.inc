/* sin, cos and tan, of an angle that is first reduced to n·π/2 + r, with |r| about π/4 at most.
 *
 * The reduction has the only branch of all the formulas. Code for vectors runs axf_sin_near and its like, which have
 * none, and calls the whole function for each argument that axf_is_far_angle. */

/* r = high + low. */
typedef struct AXF_OWN(angle) {
    AXF_REAL high, low;
    AXF_WORD quarters; /* n, in its two low bits */
} AXF_OWN(angle);

AXF_INLINE_ALWAYS bool AXF_OWN(is_far_angle)(AXF_REAL x) {
    AXF_REAL size = AXF_LIBM(fabs)(x);
    return (size >= AXF_EITHER(0x1p20F, 0x1p40)) & (size < (AXF_REAL)INFINITY);
}

/* Cody and Waite's reduction, with π/2 in three parts. */
AXF_INLINE_ALWAYS AXF_OWN(angle) AXF_OWN(reduce_near)(AXF_REAL size) {
    const AXF_REAL rounder = AXF_EITHER(0x1.8p23F, 0x1.8p52);
    AXF_REAL rounded = AXF_FUSED(size, AXF_EITHER(0x1.45f306p-1F, 0x1.45f306dc9c883p-1), rounder);
    AXF_REAL n = rounded - rounder;
    AXF_REAL exact = AXF_FUSED(n, -AXF_HALF_PI_HIGH, size);
    AXF_REAL high = exact - n * AXF_HALF_PI_LOW;
    AXF_REAL low = AXF_FUSED(n, -AXF_HALF_PI_LOW, exact - high);
    AXF_OWN(angle)
    angle = {high, AXF_FUSED(n, AXF_EITHER(0x1.ee59dap-50F, 0x1.f1976b7ed8fbcp-110), low),
             AXF_OWN(bits)(rounded)};
    return angle;
}

#if AXF_BITS == 64
/* The upper 64 bits of a product. */
AXF_INLINE uint64_t axf_multiply_high(uint64_t a, uint64_t b) {
    const uint64_t mask = 0xffffffffU;
    uint64_t first = (a >> 32) * (b & mask) + ((a & mask) * (b & mask) >> 32);
    uint64_t second = (a & mask) * (b >> 32) + (first & mask);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

#define AXF_TWO_OVER_PI                                                                                      \
    0x0000000000000000U, 0xa2f9836e4e441529U, 0xfc2757d1f534ddc0U, 0xdb6295993c439041U, 0xfe5163abdebbc561U, \
        0xb7246e3a424dd2e0U, 0x06492eea09d1921cU, 0xfe1deb1cb129a73eU, 0xe88235f52ebb4484U,                  \
        0xe99c7026b45f7e41U, 0x3991d639835339f4U, 0x9c845f8bbdf9283bU, 0x1ff897ffde05980fU,                  \
        0xef2f118b5a0a6d1fU, 0x6d367ecf27cb09b7U, 0x4f463f669e5fea2dU, 0x7527bac7ebe5f17bU,                  \
        0x3d0739f78a5292eaU, 0x6bfb5fb11f8d5d08U, 0x56033046fc7b6babU

/* OpenCL keeps a table outside any function, and CUDA inside one that host and device share. */
#ifdef __OPENCL_C_VERSION__
static __constant uint64_t axf_two_over_pi_words[] = {AXF_TWO_OVER_PI};
#endif

/* 64 bits of 2/π, from the one whose weight is 2^(63 - start). */
AXF_INLINE uint64_t axf_two_over_pi(uint32_t start) {
#ifdef __OPENCL_C_VERSION__
    __constant uint64_t *words = axf_two_over_pi_words;
#else
    static const uint64_t words[] = {AXF_TWO_OVER_PI};
#endif
    return words[start / 64] << start % 64 | words[start / 64 + 1] >> 1 >> (63 - start % 64);
}

#undef AXF_TWO_OVER_PI

/* Payne and Hanek's reduction. The bits of 2/π before `start` only add whole turns. The next 192 give size·2/π modulo 4
 * to 126 places, and no double comes nearer to a multiple of π/2 than 2^-61. */
AXF_INLINE axf_angle_f64 axf_reduce_far_f64(double size) {
    uint64_t significand = (axf_bits_f64(size) & 0xfffffffffffffU) | 0x10000000000000U;
    uint32_t start = (uint32_t)(axf_bits_f64(size) >> 52) - 1013;
    uint64_t middle = axf_two_over_pi(start + 64);
    uint64_t carried = axf_multiply_high(significand, axf_two_over_pi(start + 128));
    uint64_t bottom = significand * middle + carried;
    uint64_t top =
        significand * axf_two_over_pi(start) + axf_multiply_high(significand, middle) + (bottom < carried);

    /* The fraction, from -1/2 to 1/2, in three exact parts. */
    double first = (double)(int64_t)(top >> 20 << 22) * 0x1p-64;
    double second = (double)(int64_t)((top & 0xfffffU) << 22 | bottom >> 42) * 0x1p-84;
    double third = (double)(int64_t)(bottom & 0x3ffffffffffU) * 0x1p-126;
    double high = first + second;
    double low = first - high + second + third;
    axf_angle_f64 angle = {high * AXF_HALF_PI_HIGH, 0, ((top >> 61) + 1) >> 1};
    angle.low =
        fma(low, AXF_HALF_PI_HIGH, fma(high, AXF_HALF_PI_LOW, fma(high, AXF_HALF_PI_HIGH, -angle.high)));
    return angle;
}
#elif AXF_HAS_FLOAT64
AXF_INLINE axf_angle_f32 axf_reduce_far_f32(float size) {
    axf_angle_f64 wide = axf_reduce_f64((double)size);
    axf_angle_f32 angle = {(float)wide.high, 0, (uint32_t)wide.quarters};
    angle.low = (float)(wide.high - (double)angle.high + wide.low);
    return angle;
}
#endif

#if AXF_HAS_FLOAT64
AXF_INLINE_ALWAYS AXF_OWN(angle) AXF_OWN(reduce)(AXF_REAL size) {
    return AXF_OWN(is_far_angle)(size) ? AXF_OWN(reduce_far)(size) : AXF_OWN(reduce_near)(size);
}
#endif

AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(angle_squared)(AXF_OWN(angle) r) {
    return AXF_FUSED(r.high, r.high, (r.high + r.high) * r.low);
}

/* The sine, so many quarter turns further on. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(sine)(AXF_OWN(angle) r, AXF_WORD further) {
    AXF_REAL z = AXF_OWN(angle_squared)(r);
#if AXF_BITS == 32
    float odd = -0x1.988f18p-13F;
    odd = fmaf(odd, z, 0x1.110524p-7F);
    odd = fmaf(odd, z, -0x1.55554p-3F);
    float even = 0x1.993e6cp-16F;
    even = fmaf(even, z, -0x1.6c09c6p-10F);
    even = fmaf(even, z, 0x1.555546p-5F);
    even = fmaf(even, z, -0x1p-1F);
#else
    double odd = 0x1.5d8b5dd0d5fd6p-33;
    odd = fma(odd, z, -0x1.ae5e4b9adb30ap-26);
    odd = fma(odd, z, 0x1.71de35553fba7p-19);
    odd = fma(odd, z, -0x1.a01a019be92cep-13);
    odd = fma(odd, z, 0x1.111111110f73p-7);
    odd = fma(odd, z, -0x1.5555555555548p-3);
    double even = -0x1.8fa637948209cp-37;
    even = fma(even, z, 0x1.1ee9db4bec8c7p-29);
    even = fma(even, z, -0x1.27e4f7f0ef792p-22);
    even = fma(even, z, 0x1.a01a019c8e7adp-16);
    even = fma(even, z, -0x1.6c16c16c15011p-10);
    even = fma(even, z, 0x1.555555555554bp-5);
    even = fma(even, z, -0x1p-1);
#endif
    AXF_REAL sine = r.high + AXF_FUSED(r.high * z, odd, r.low);
    AXF_WORD quarters = r.quarters + further;
    return AXF_OWN(flip)(AXF_IF((quarters & 1U) != 0, AXF_FUSED(even, z, 1), sine),
                         quarters << (AXF_BITS - 2));
}

/* r / w or -w / r, where w = r·cot r, whose series is much shorter than that of tan r. Both are sums of two. */
AXF_INLINE_ALWAYS AXF_REAL AXF_OWN(tangent)(AXF_OWN(angle) r) {
    AXF_REAL z = AXF_OWN(angle_squared)(r);
#if AXF_BITS == 32
    float series = -0x1.bb1798p-16F;
    series = fmaf(series, z, -0x1.b3862ep-13F);
    series = fmaf(series, z, -0x1.159526p-9F);
    series = fmaf(series, z, -0x1.6c15e2p-6F);
    series = fmaf(series, z, -0x1.555556p-2F);
#else
    double series = -0x1.aa8710685fde8p-29;
    series = fma(series, z, -0x1.69382427d328ep-26);
    series = fma(series, z, -0x1.d8c4360dda09p-23);
    series = fma(series, z, -0x1.2272bc2820571p-19);
    series = fma(series, z, -0x1.66a969fea9f25p-16);
    series = fma(series, z, -0x1.bbd776be6b9f7p-13);
    series = fma(series, z, -0x1.1566abc3bb323p-9);
    series = fma(series, z, -0x1.6c16c16c1164bp-6);
    series = fma(series, z, -0x1.555555555556bp-2);
#endif
    AXF_REAL w = AXF_FUSED(series, z, 1);
    AXF_REAL w_low = AXF_FUSED(series, z, 1 - w);
    /* Beside a pole the low part is not yet small enough to divide by. */
    AXF_REAL high = r.high + r.low;
    AXF_REAL low = r.high - high + r.low;

    bool is_odd = (r.quarters & 1U) != 0;
    AXF_REAL dividend = AXF_IF(is_odd, w, high);
    AXF_REAL divisor = AXF_IF(is_odd, high, w);
    AXF_REAL inverse = 1 / divisor;
    AXF_REAL quotient = dividend * inverse;
    AXF_REAL rest = AXF_FUSED(-quotient, divisor, dividend) +
                    AXF_FUSED(-quotient, AXF_IF(is_odd, low, w_low), AXF_IF(is_odd, w_low, low));
    return AXF_OWN(flip)(AXF_FUSED(rest, inverse, quotient), r.quarters << (AXF_BITS - 1));
}

AXF_INLINE AXF_REAL AXF_OWN(sin_near)(AXF_REAL x) {
    return AXF_OWN(flip)(AXF_OWN(sine)(AXF_OWN(reduce_near)(AXF_LIBM(fabs)(x)), 0), AXF_OWN(bits)(x));
}

AXF_INLINE AXF_REAL AXF_OWN(cos_near)(AXF_REAL x) {
    return AXF_OWN(sine)(AXF_OWN(reduce_near)(AXF_LIBM(fabs)(x)), 1);
}

AXF_INLINE AXF_REAL AXF_OWN(tan_near)(AXF_REAL x) {
    return AXF_OWN(flip)(AXF_OWN(tangent)(AXF_OWN(reduce_near)(AXF_LIBM(fabs)(x))), AXF_OWN(bits)(x));
}

#if AXF_HAS_FLOAT64
AXF_INLINE AXF_REAL AXF_OWN(sin)(AXF_REAL x) {
    return AXF_OWN(flip)(AXF_OWN(sine)(AXF_OWN(reduce)(AXF_LIBM(fabs)(x)), 0), AXF_OWN(bits)(x));
}

AXF_INLINE AXF_REAL AXF_OWN(cos)(AXF_REAL x) {
    return AXF_OWN(sine)(AXF_OWN(reduce)(AXF_LIBM(fabs)(x)), 1);
}

AXF_INLINE AXF_REAL AXF_OWN(tan)(AXF_REAL x) {
    return AXF_OWN(flip)(AXF_OWN(tangent)(AXF_OWN(reduce)(AXF_LIBM(fabs)(x))), AXF_OWN(bits)(x));
}
#endif
