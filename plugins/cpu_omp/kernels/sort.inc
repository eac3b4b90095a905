/* The kernels of sort.h for words of WORD_BITS, and the operations on their vectors. */
#define OWN(name) JOIN(name, WORD_BITS)
#if WORD_BITS == 32
#define word uint32_t
#define words_vector vector_u32
#else
#define word uint64_t
#define words_vector vector_u64
#endif
#define WORD_BYTES (WORD_BITS / 8)
#define LANES ((int64_t)VECTOR_BYTES / WORD_BYTES)
#define HIGHEST_WORD (~(word)0)

INLINE words_vector OWN(load)(const word *from) {
    words_vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void OWN(store)(word *to, words_vector value) {
    memcpy(to, &value, sizeof value);
}

/* Leaves the lower word of each lane in `low`. */
INLINE void OWN(exchange)(words_vector *low, words_vector *high) {
    const words_vector a = *low, b = *high;
#if WORD_BITS == 32
    *low = lower_words(a, b);
    *high = higher_words(a, b);
#elif defined(USES_AVX512)
    *low = (words_vector)_mm512_min_epu64((__m512i)a, (__m512i)b);
    *high = (words_vector)_mm512_max_epu64((__m512i)a, (__m512i)b);
#else
    const words_vector change = (a ^ b) & (words_vector)(b < a);
    *low = a ^ change;
    *high = b ^ change;
#endif
}

/* Lane i gets lane i ^ distance. */
INLINE words_vector OWN(swap_lanes)(words_vector value, int distance) {
    return (words_vector)pick_words((vector_i32)value,
                                    (vector_i32){WORD_NUMBERS} ^ distance * (WORD_BYTES / 4));
}

/* `high` in the lanes whose number has this bit, and `low` in the others. */
INLINE words_vector OWN(by_lane_bit)(int bit, words_vector low, words_vector high) {
    const vector_i32 has_bit = ((vector_i32){WORD_NUMBERS} & bit * (WORD_BYTES / 4)) != 0;
    return (words_vector)blend_bytes(has_bit, (vector_i32)high, (vector_i32)low);
}

/* Sorts each `width` lanes that are bitonic. */
INLINE words_vector OWN(clean_lanes)(words_vector value, int width) {
    UNROLLED
    for (int level = 3; level >= 0; level--) {
        if (1 << level >= width)
            continue;
        words_vector other = OWN(swap_lanes)(value, 1 << level);
#if defined(USES_AVX512)
        /* A masked maximum saves the blend, which a merge would wait for. */
        static const uint16_t has_bit[] = {0xaaaa, 0xcccc, 0xf0f0, 0xff00};
        const __m512i a = (__m512i)value, b = (__m512i)other;
        value = (words_vector)(WORD_BITS == 32
                                   ? _mm512_mask_max_epu32(_mm512_min_epu32(a, b), has_bit[level], a, b)
                                   : _mm512_mask_max_epu64(_mm512_min_epu64(a, b), (uint8_t)has_bit[level], a,
                                                           b));
#else
        OWN(exchange)(&value, &other);
        value = OWN(by_lane_bit)(1 << level, value, other);
#endif
    }
    return value;
}

#include "sort_keys.inc"
#include "sort_network.inc"
#include "sort_radix.inc"
#include "sort_runs.inc"

const struct sort_kernels IN_THIS_SET(OWN(sort_kernels)) = {
    .lanes = LANES,
    .word_bytes = WORD_BYTES,
    .encode = OWN(encode),
    .decode = OWN(decode),
    .add_numbers = OWN(add_numbers),
    .take_numbers = OWN(take_numbers),
    .read_lanes = OWN(read_lanes),
    .write_lanes = OWN(write_lanes),
    .sort_columns = OWN(sort_columns),
    .sort_short = OWN(sort_short),
    .find_descent = OWN(find_descent),
    .find_tie = OWN(find_tie),
    .count_descents = OWN(count_descents),
    .turns_at_most = OWN(turns_at_most),
    .reverse = OWN(reverse),
    .take_out_strays = OWN(take_out_strays),
    .put_back = OWN(put_back),
    .merge_runs = OWN(merge_runs),
    .find_range = OWN(find_range),
    .count_digits = OWN(count_digits),
    .distribute = OWN(distribute),
    .fill = OWN(fill),
    .find_minima = OWN(find_minima),
    .keep_up_to = OWN(keep_up_to),
};

#undef OWN
#undef word
#undef words_vector
#undef WORD_BYTES
#undef LANES
#undef HIGHEST_WORD
