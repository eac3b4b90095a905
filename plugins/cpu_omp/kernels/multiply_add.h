/* a·b + c in one rounding, in each lane. */
#ifndef CPU_OMP_KERNELS_MULTIPLY_ADD_H
#define CPU_OMP_KERNELS_MULTIPLY_ADD_H

#include "convert.h"

#if VECTOR_BYTES == 16 && defined(__aarch64__)
#define USES_NEON
#include <arm_neon.h>
#endif

/* The product of two float32 values is exact in float64. The sum is rounded to odd, which makes a second rounding as
 * good as the only one (kit/convert.h). Where the CPU has no multiply-add, this is many times as fast as libm's. */
INLINE vector_f64 odd_multiply_add(vector_f64 a, vector_f64 b, vector_f64 c) {
    const vector_f64 product = a * b, sum = product + c, taken = sum - product;
    const vector_f64 error = (product - (sum - taken)) + (c - taken), side = error * sum;
    const vector_i64 is_beyond = side < 0, is_inexact = is_beyond | (side > 0);
    return (vector_f64)(((vector_i64)sum + is_beyond) | (is_inexact & 1));
}

INLINE vector_f32 multiply_add_f32(vector_f32 a, vector_f32 b, vector_f32 c) {
#if defined(USES_AVX512)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(USES_AVX2)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(USES_NEON)
    return vfmaq_f32(c, a, b);
#elif defined(USES_SSE2)
    const vector_f64 low = odd_multiply_add(_mm_cvtps_pd(a), _mm_cvtps_pd(b), _mm_cvtps_pd(c));
    const vector_f64 high =
        odd_multiply_add(_mm_cvtps_pd(_mm_movehl_ps(a, a)), _mm_cvtps_pd(_mm_movehl_ps(b, b)),
                         _mm_cvtps_pd(_mm_movehl_ps(c, c)));
    return _mm_movelh_ps(_mm_cvtpd_ps(low), _mm_cvtpd_ps(high));
#else
    for (int i = 0; i < VECTOR_BYTES / 4; i++)
        c[i] = fmaf(a[i], b[i], c[i]);
    return c;
#endif
}

INLINE vector_f64 multiply_add_f64(vector_f64 a, vector_f64 b, vector_f64 c) {
#if defined(USES_AVX512)
    return _mm512_fmadd_pd(a, b, c);
#elif defined(USES_AVX2)
    return _mm256_fmadd_pd(a, b, c);
#elif defined(USES_NEON)
    return vfmaq_f64(c, a, b);
#else
    for (int i = 0; i < VECTOR_BYTES / 8; i++)
        c[i] = fma(a[i], b[i], c[i]);
    return c;
#endif
}

#endif
