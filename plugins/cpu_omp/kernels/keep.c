#include "prefetch.h"

/* Every value is written, and the place moves on only past those that are kept. */
INLINE void keep_of_width(int64_t bytes, struct addressed *list, uint32_t first, uint32_t count,
                          uint32_t *kept_destinations, char *kept_values) {
    const struct addressed all = *list;
    int64_t kept = 0, i = 0;
#if defined(USES_AVX512)
    for (; i + VECTOR_WORDS <= all.count; i += VECTOR_WORDS) {
        const char *const values = all.values + i * bytes;
        prefetch_range(values, tuning.prefetch_bytes, VECTOR_WORDS * bytes);
        prefetch(all.destinations + i, tuning.prefetch_bytes);
        const __m512i own =
            _mm512_sub_epi32(_mm512_loadu_si512(all.destinations + i), _mm512_set1_epi32((int32_t)first));
        const __mmask16 wanted = _mm512_cmplt_epu32_mask(own, _mm512_set1_epi32((int32_t)count));
        _mm512_storeu_si512(kept_destinations + kept, _mm512_mask_compress_epi32(own, wanted, own));
        const __m512i low = _mm512_loadu_si512(values);
        if (bytes == 4) {
            _mm512_storeu_si512(kept_values + kept * bytes, _mm512_mask_compress_epi32(low, wanted, low));
        } else {
            const __m512i high = _mm512_loadu_si512(values + VECTOR_BYTES);
            _mm512_storeu_si512(kept_values + kept * bytes,
                                _mm512_mask_compress_epi64(low, (__mmask8)wanted, low));
            _mm512_storeu_si512(kept_values + (kept + __builtin_popcount((__mmask8)wanted)) * bytes,
                                _mm512_mask_compress_epi64(high, (__mmask8)(wanted >> 8), high));
        }
        kept += __builtin_popcount(wanted);
    }
#endif
#pragma GCC unroll 4
    for (; i < all.count; i++) {
        const uint32_t destination = all.destinations[i] - first;
        kept_destinations[kept] = destination;
        memmove(kept_values + kept * bytes, all.values + i * bytes, (size_t)bytes);
        kept += destination < count;
    }
    *list = (struct addressed){kept, kept_destinations, kept_values};
}

void IN_THIS_SET(keep)(struct addressed *list, int64_t value_bytes, uint32_t first, uint32_t count,
                       uint32_t *destinations, char *values) {
    if (value_bytes == 4)
        keep_of_width(4, list, first, count, destinations, values);
    else
        keep_of_width(8, list, first, count, destinations, values);
}
