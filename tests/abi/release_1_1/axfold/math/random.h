/* Random values as functions of a seed and a position, so that any thread can make any of them. */
#ifndef AXFOLD_MATH_RANDOM_H
#define AXFOLD_MATH_RANDOM_H

#include <axfold/math/log.h>

typedef struct axf_random_words {
    uint32_t w0, w1, w2, w3;
} axf_random_words;

AXF_INLINE_ALWAYS axf_random_words axf_philox_round(axf_random_words in, uint64_t key, uint32_t round) {
    uint64_t first = (uint64_t)in.w0 * 0xd2511f53U;
    uint64_t second = (uint64_t)in.w2 * 0xcd9e8d57U;
    axf_random_words out = {
        (uint32_t)(second >> 32) ^ in.w1 ^ ((uint32_t)key + round * 0x9e3779b9U), (uint32_t)second,
        (uint32_t)(first >> 32) ^ in.w3 ^ ((uint32_t)(key >> 32) + round * 0xbb67ae85U), (uint32_t)first};
    return out;
}

/* Philox4x32-10 (Salmon et al., 2011). The rounds are written out, as an inner loop would not vectorise. */
AXF_INLINE_ALWAYS axf_random_words axf_philox(axf_random_words counter, uint64_t key) {
    counter = axf_philox_round(axf_philox_round(counter, key, 0), key, 1);
    counter = axf_philox_round(axf_philox_round(counter, key, 2), key, 3);
    counter = axf_philox_round(axf_philox_round(counter, key, 4), key, 5);
    counter = axf_philox_round(axf_philox_round(counter, key, 6), key, 7);
    return axf_philox_round(axf_philox_round(counter, key, 8), key, 9);
}

/* Each distribution has a stream of its own, so one seed may serve both. */
AXF_INLINE_ALWAYS axf_random_words axf_random_at(uint64_t seed, int64_t position, uint32_t stream) {
    axf_random_words counter = {(uint32_t)position, (uint32_t)((uint64_t)position >> 32), stream, 0};
    return axf_philox(counter, seed);
}

#if AXF_HAS_FLOAT64
/* The top 53 bits of two words, in [0, 1). Vector units convert only signed 32-bit integers. */
AXF_INLINE_ALWAYS double axf_fraction_f64(uint32_t high, uint32_t low) {
    return (double)(int32_t)(high >> 1) * 0x1p-31 +
           (double)(int32_t)((high << 31 | low >> 1) >> 10) * 0x1p-53;
}
#endif

/* In [0, 1). The float32 value is the float64 one, cut to 24 bits. */
AXF_INLINE_ALWAYS float axf_uniform_f32(uint64_t seed, int64_t position) {
    return (float)(int32_t)(axf_random_at(seed, position, 0).w0 >> 8) * 0x1p-24F;
}

#if AXF_HAS_FLOAT64
AXF_INLINE_ALWAYS double axf_uniform_f64(uint64_t seed, int64_t position) {
    axf_random_words words = axf_random_at(seed, position, 0);
    return axf_fraction_f64(words.w0, words.w1);
}
#endif

/* Box and Muller's transform on half a turn: sqrt(-2 ln u)·sin(πt), for u in (0, 1] and t in [-1/2, 1/2].
 * The float32 value takes the leading bits of the same u and t. */
AXF_INLINE_ALWAYS float axf_normal_f32(uint64_t seed, int64_t position) {
    axf_random_words words = axf_random_at(seed, position, 1);
    float u = fmaf((float)(int32_t)(words.w0 >> 1), 0x1p-31F, 0x1p-32F);
    float t = (float)(int32_t)(words.w2 ^ 0x80000000U) * 0x1p-32F;
    float z = t * t;
    float series = 0x1.466de4p-4F;
    series = fmaf(series, z, -0x1.32e03cp-1F);
    series = fmaf(series, z, 0x1.466ee4p1F);
    series = fmaf(series, z, -0x1.4abbeep2F);
    series = fmaf(series, z, 0x1.921fb6p1F);
    return sqrtf(-2 * axf_log_join_f32(axf_log_split_f32(u))) * (series * t);
}

#if AXF_HAS_FLOAT64
AXF_INLINE_ALWAYS double axf_normal_f64(uint64_t seed, int64_t position) {
    axf_random_words words = axf_random_at(seed, position, 1);
    double u = axf_fraction_f64(words.w0, words.w1) + 0x1p-53;
    double t = axf_fraction_f64(words.w2, words.w3) - 0.5 + 0x1p-54;
    double z = t * t;
    double series = 0x1.2d27957280fe5p-21;
    series = fma(series, z, -0x1.6bed8004c29b4p-16);
    series = fma(series, z, 0x1.e8dbf32364c37p-12);
    series = fma(series, z, -0x1.e306fd213e094p-8);
    series = fma(series, z, 0x1.507833ea698b9p-4);
    series = fma(series, z, -0x1.32d2cce4e40e6p-1);
    series = fma(series, z, 0x1.466bc677580b7p1);
    series = fma(series, z, -0x1.4abbce625be1p2);
    series = fma(series, z, 0x1.921fb54442d18p1);
    return sqrt(-2 * axf_log_join_f64(axf_log_split_f64(u))) * (series * t);
}
#endif

#endif
