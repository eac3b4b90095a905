/* Vectors whose elements are narrower in memory than in their lanes. */
#ifndef CPU_OMP_KERNELS_CONVERT_H
#define CPU_OMP_KERNELS_CONVERT_H

#include "vector.h"

#define HALF_VECTOR_OF(type) type __attribute__((vector_size(VECTOR_BYTES / 2)))

#if defined(USES_AVX512) || defined(USES_AVX2)
/* The first 4, 8 or 16 bytes of a block. */
INLINE __m128i load_low(const void *from, int bytes) {
    int32_t word;
    if (bytes > 4)
        return bytes == 8 ? _mm_loadl_epi64(from) : _mm_loadu_si128(from);
    memcpy(&word, from, sizeof word);
    return _mm_cvtsi32_si128(word);
}

INLINE void store_low(void *to, __m128i value, int bytes) {
    memcpy(to, &value, (size_t)bytes);
}
#else
/* Compilers make vector code of a conversion only where it doubles or halves the width. */
#define DOUBLE_LANES(narrow, wide)                                                                           \
    do {                                                                                                     \
        HALF_VECTOR_OF(narrow) low;                                                                          \
        memcpy(&low, &value, sizeof low);                                                                    \
        return (vector_i32) __builtin_convertvector(low, wide);                                              \
    } while (0)

INLINE vector_i32 double_lanes(vector_i32 value, int bytes, bool is_signed) {
    switch (is_signed ? -bytes : bytes) {
    case -1: DOUBLE_LANES(int8_t, vector_i16);
    case 1: DOUBLE_LANES(uint8_t, vector_i16);
    case -2: DOUBLE_LANES(int16_t, vector_i32);
    case 2: DOUBLE_LANES(uint16_t, vector_i32);
    case -4: DOUBLE_LANES(int32_t, vector_i64);
    default: DOUBLE_LANES(uint32_t, vector_i64);
    }
}

#define HALVE_LANES(wide, narrow)                                                                            \
    do {                                                                                                     \
        const HALF_VECTOR_OF(narrow) low = __builtin_convertvector((wide)value, HALF_VECTOR_OF(narrow));     \
        memcpy(&value, &low, sizeof low);                                                                    \
        return value;                                                                                        \
    } while (0)

INLINE vector_i32 halve_lanes(vector_i32 value, int bytes) {
    switch (bytes) {
    case 2: HALVE_LANES(vector_i16, int8_t);
    case 4: HALVE_LANES(vector_i32, int16_t);
    default: HALVE_LANES(vector_i64, int32_t);
    }
}
#endif

/* Integers of `bytes`, each extended to a lane of `lane_bytes`. */
INLINE vector_i32 load_widened(const void *from, int bytes, int lane_bytes, bool is_signed) {
    vector_i32 value = {0};
    const int size = bytes < lane_bytes ? VECTOR_BYTES / lane_bytes * bytes : VECTOR_BYTES;
#if defined(USES_AVX512)
#define WIDEN(types, source)                                                                                 \
    (vector_i32)(is_signed ? _mm512_cvtepi##types(source) : _mm512_cvtepu##types(source))
#define HALF _mm256_loadu_si256(from)
#elif defined(USES_AVX2)
#define WIDEN(types, source)                                                                                 \
    (vector_i32)(is_signed ? _mm256_cvtepi##types(source) : _mm256_cvtepu##types(source))
#define HALF _mm_loadu_si128(from)
#endif
#ifdef WIDEN
    switch (10 * bytes + lane_bytes) {
    case 12: return WIDEN(8_epi16, HALF);
    case 14: return WIDEN(8_epi32, load_low(from, size));
    case 18: return WIDEN(8_epi64, load_low(from, size));
    case 24: return WIDEN(16_epi32, HALF);
    case 28: return WIDEN(16_epi64, load_low(from, size));
    case 48: return WIDEN(32_epi64, HALF);
    default: memcpy(&value, from, sizeof value); return value;
    }
#undef WIDEN
#undef HALF
#else
    memcpy(&value, from, (size_t)size);
    UNROLLED
    for (; bytes < lane_bytes; bytes *= 2)
        value = double_lanes(value, bytes, is_signed);
    return value;
#endif
}

/* The low `bytes` of each lane. */
INLINE void store_narrowed(void *to, vector_i32 value, int bytes, int lane_bytes) {
    const int size = VECTOR_BYTES / lane_bytes * bytes;
    if (bytes == lane_bytes) {
        memcpy(to, &value, sizeof value);
        return;
    }
#if defined(USES_AVX512)
    switch (10 * bytes + lane_bytes) {
    case 12: _mm256_storeu_si256(to, _mm512_cvtepi16_epi8((__m512i)value)); break;
    case 14: store_low(to, _mm512_cvtepi32_epi8((__m512i)value), size); break;
    case 18: store_low(to, _mm512_cvtepi64_epi8((__m512i)value), size); break;
    case 24: _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)value)); break;
    case 28: store_low(to, _mm512_cvtepi64_epi16((__m512i)value), size); break;
    default: _mm256_storeu_si256(to, _mm512_cvtepi64_epi32((__m512i)value)); break;
    }
#elif defined(USES_AVX2)
    const vector_i8 place = {IN_EACH_BLOCK(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)};
    const vector_i8 sources = place / (int8_t)bytes * (int8_t)lane_bytes + place % (int8_t)bytes;
    const __m256i packed = _mm256_shuffle_epi8((__m256i)value, (__m256i)sources);
    const __m128i low = _mm256_castsi256_si128(packed), high = _mm256_extracti128_si256(packed, 1);
    store_low(to,
              size == 16  ? _mm_unpacklo_epi64(low, high)
              : size == 8 ? _mm_unpacklo_epi32(low, high)
                          : _mm_unpacklo_epi16(low, high),
              size);
#else
    UNROLLED
    for (; lane_bytes > bytes; lane_bytes /= 2)
        value = halve_lanes(value, lane_bytes);
    memcpy(to, &value, (size_t)size);
#endif
}

/* Half a vector of float32 values. */
INLINE vector_f64 load_as_doubles(const float *from) {
#if defined(USES_AVX512)
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined(USES_AVX2)
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    HALF_VECTOR_OF(float) half;
    memcpy(&half, from, sizeof half);
    return __builtin_convertvector(half, vector_f64);
#endif
}

/* VECTOR_WORDS float16 or bfloat16 values. Which NaN comes out is left open. */
INLINE vector_f32 load_half_floats(axf_dtype dtype, const uint16_t *from) {
    if (dtype == AXF_BFLOAT16)
        return (vector_f32)((vector_u32)load_widened(from, 2, 4, false) << 16);
#if defined(USES_AVX512)
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
#elif defined(USES_AVX2)
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
#else
    float lanes[VECTOR_WORDS];
#pragma omp simd
    for (int i = 0; i < VECTOR_WORDS; i++)
        lanes[i] = axf_f32_from_f16(from[i]);
    vector_f32 result;
    memcpy(&result, lanes, sizeof result);
    return result;
#endif
}

/* The reverse, of values whose NaNs are canonical. */
INLINE void store_half_floats(axf_dtype dtype, uint16_t *to, vector_f32 value) {
    if (dtype == AXF_BFLOAT16) {
        const vector_u32 bits = (vector_u32)value;
        store_narrowed(to, (vector_i32)((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16), 2, 4);
        return;
    }
#if defined(USES_AVX512)
    _mm256_storeu_si256((void *)to, _mm512_maskz_cvtps_ph(UINT16_MAX, value, _MM_FROUND_TO_NEAREST_INT));
#elif defined(USES_AVX2)
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#else
    float lanes[VECTOR_WORDS];
    memcpy(lanes, &value, sizeof lanes);
#pragma omp simd
    for (int i = 0; i < VECTOR_WORDS; i++)
        to[i] = axf_f16_from_f32(lanes[i]);
#endif
}

#endif
