#include "formulas.h"

/* A loop vectorises only with its whole formula inlined. */
#if defined(BUILD_QUICKLY)
#define FLATTENED __attribute__((unused))
#else
#define FLATTENED __attribute__((flatten, unused))
#endif

/* With no optimiser, gcc's macros for these instructions trip -Wconversion. */
#if defined(USES_AVX512) && defined(__OPTIMIZE__)
/* axf_gelu_f32, with one instruction each for its clamped size, its ramp and the canonical NaN. The ramp carries a NaN. */
INLINE vector_f32 gelu_by_ranges(vector_f32 x) {
    enum { LOWER_MAGNITUDE = 0x0a, KEEP_FIRST_FOR_NAN = 0x11111100 };
    float sizes[VECTOR_WORDS], parts[VECTOR_WORDS];
    _mm512_storeu_ps(sizes, _mm512_range_ps(x, _mm512_set1_ps(15), LOWER_MAGNITUDE));
#pragma omp simd
    for (int lane = 0; lane < VECTOR_WORDS; lane++) {
        const axf_decay_f32 decay = axf_decay_square_f32(sizes[lane]);
        parts[lane] = decay.value * axf_normal_tail_f32(sizes[lane]);
        sizes[lane] *= decay.power;
    }
    const __m512 result = _mm512_fnmadd_ps(_mm512_loadu_ps(sizes), _mm512_loadu_ps(parts),
                                           _mm512_max_ps(_mm512_setzero_ps(), x));
    return _mm512_fixupimm_ps(_mm512_set1_ps(axf_from_bits_f32(AXF_NAN_F32)), result,
                              _mm512_set1_epi32(KEEP_FIRST_FOR_NAN), 0);
}

static void short_gelu(float *restrict to, const float *v, const float *a, int64_t count) {
    (void)a;
    for (int64_t at = 0; at < count; at += 4 * VECTOR_WORDS) {
        vector_f32 results[4];
        UNROLLED
        for (int i = 0; i < 4; i++)
            results[i] = gelu_by_ranges(_mm512_loadu_ps(v + at + i * VECTOR_WORDS));
        UNROLLED
        for (int i = 0; i < 4; i++)
            _mm512_storeu_ps(to + at + i * VECTOR_WORDS, results[i]);
    }
}
#define GELU_f32 short_gelu
#else
#define GELU_f32 loop_AXF_GELU_f32
#endif
#define GELU_f64 loop_AXF_GELU_f64

#define FLOATS_ONLY
#define TEMPLATE "formulas.inc"
#include "each_type.h"
