/* Vectors of VECTOR_BYTES, in the compiler's own vector types: the lane numbers of the shuffles, and a few operations
 * that C cannot spell. Each use of an instruction set has a plain form beside it, which says what it means, and
 * which portable16 runs. */
#ifndef CPU_OMP_KERNELS_VECTOR_H
#define CPU_OMP_KERNELS_VECTOR_H

#include "kernels.h"

#include <axfold/kit/convert.h>

#if VECTOR_BYTES == 64 && defined(__AVX512F__)
#define USES_AVX512
#elif VECTOR_BYTES == 32 && defined(__AVX2__)
#define USES_AVX2
#elif VECTOR_BYTES == 16 && defined(__SSE2__)
#define USES_SSE2
#endif
#if defined(USES_AVX512) || defined(USES_AVX2)
#include <immintrin.h>
#elif defined(USES_SSE2)
#include <emmintrin.h>
#endif

/* A function that is specialised for its constant arguments. Where only the results are tested, as under a
 * sanitizer, that is not worth the minutes that it takes. With no optimiser it only copies dead branches. */
#if defined(BUILD_QUICKLY) || !defined(__OPTIMIZE__)
#define INLINE static inline __attribute__((unused))
#else
#define INLINE static inline __attribute__((always_inline, unused))
#endif

typedef float vector_f32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double vector_f64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t vector_i8 __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vector_i16 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vector_i32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vector_i64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vector_u8 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vector_u16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vector_u32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vector_u64 __attribute__((vector_size(VECTOR_BYTES)));

enum { VECTOR_WORDS = VECTOR_BYTES / 4, BLOCK_BYTES = 16, LINE_BYTES = 64 };

static_assert(VECTOR_BYTES <= MAX_VECTOR_BYTES, "buffers have room for MAX_VECTOR_BYTES after their end");
static_assert(VECTOR_WORDS <= 1 << 4, "add_to_totals counts vectors in four bits and five levels");
static_assert(BAND_ROWS == 8, "the tree of a band is written out");

#define UNROLLED _Pragma("GCC unroll 16")

/* Shuffles of two vectors, in 32-bit words. A block is 16 bytes, within which shuffles are cheap. The first
 * four take the even or the odd 32-bit or 64-bit lanes of each block of one vector, then of the other. The
 * next two take the even or the odd blocks. The last puts the first half of every block first. */
#if VECTOR_BYTES == 16
#define WORD_NUMBERS 0, 1, 2, 3
#define IN_EACH_BLOCK(...) __VA_ARGS__
#define EVEN_32 0, 2, 4, 6
#define ODD_32 1, 3, 5, 7
#define EVEN_64 0, 1, 4, 5
#define ODD_64 2, 3, 6, 7
#define EVEN_BLOCKS 0, 1, 2, 3
#define ODD_BLOCKS 4, 5, 6, 7
#define UNZIP_HALF_BLOCKS 0, 1, 2, 3
#elif VECTOR_BYTES == 32
#define WORD_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#define IN_EACH_BLOCK(...) __VA_ARGS__, __VA_ARGS__
#define EVEN_32 0, 2, 8, 10, 4, 6, 12, 14
#define ODD_32 1, 3, 9, 11, 5, 7, 13, 15
#define EVEN_64 0, 1, 8, 9, 4, 5, 12, 13
#define ODD_64 2, 3, 10, 11, 6, 7, 14, 15
#define EVEN_BLOCKS 0, 1, 2, 3, 8, 9, 10, 11
#define ODD_BLOCKS 4, 5, 6, 7, 12, 13, 14, 15
#define UNZIP_HALF_BLOCKS 0, 1, 4, 5, 2, 3, 6, 7
#else
#define WORD_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define IN_EACH_BLOCK(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define EVEN_32 0, 2, 16, 18, 4, 6, 20, 22, 8, 10, 24, 26, 12, 14, 28, 30
#define ODD_32 1, 3, 17, 19, 5, 7, 21, 23, 9, 11, 25, 27, 13, 15, 29, 31
#define EVEN_64 0, 1, 16, 17, 4, 5, 20, 21, 8, 9, 24, 25, 12, 13, 28, 29
#define ODD_64 2, 3, 18, 19, 6, 7, 22, 23, 10, 11, 26, 27, 14, 15, 30, 31
#define EVEN_BLOCKS 0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27
#define ODD_BLOCKS 4, 5, 6, 7, 12, 13, 14, 15, 20, 21, 22, 23, 28, 29, 30, 31
#define UNZIP_HALF_BLOCKS 0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15
#endif

/* The value in every lane, with no arithmetic: a plain copy sends any bits through floats, and even subtracting +0
 * makes a signalling NaN quiet. */
INLINE vector_f32 splat_f32(float value) {
    return (vector_f32){IN_EACH_BLOCK(value, value, value, value)};
}

INLINE vector_f64 splat_f64(double value) {
    return (vector_f64){IN_EACH_BLOCK(value, value)};
}

INLINE vector_i64 splat_i64(int64_t value) {
    return (vector_i64){0} + value;
}

INLINE vector_i32 splat_i32(int32_t value) {
    return (vector_i32){0} + value;
}

INLINE vector_i16 splat_i16(int16_t value) {
    return (vector_i16){0} + value;
}

INLINE vector_i8 splat_i8(int8_t value) {
    return (vector_i8){0} + value;
}

/* The element of 1, 2, 4 or 8 bytes at `from`, in every lane. */
INLINE vector_i32 splat_lanes(int bytes, const void *from) {
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
    } element;
    memcpy(&element, from, (size_t)bytes);
    return bytes == 1   ? (vector_i32)splat_i8(element.i8)
           : bytes == 2 ? (vector_i32)splat_i16(element.i16)
           : bytes == 4 ? splat_i32(element.i32)
                        : (vector_i32)splat_i64(element.i64);
}

/* For a value that is used twice, which the compiler would else load twice: across two lines, that is slow.
 * It also keeps loads in the order that they are written in. */
INLINE vector_f32 in_a_register(vector_f32 value) {
#if defined(USES_AVX512) || defined(USES_AVX2)
    __asm__ __volatile__("" : "+v"(value));
#elif defined(USES_SSE2)
    __asm__ __volatile__("" : "+x"(value));
#endif
    return value;
}

/* The even, or the odd, units of 4, 8 or BLOCK_BYTES bytes. */
INLINE vector_f32 even_units(int unit_bytes, vector_f32 a, vector_f32 b) {
    return unit_bytes == 4   ? __builtin_shufflevector(a, b, EVEN_32)
           : unit_bytes == 8 ? __builtin_shufflevector(a, b, EVEN_64)
                             : __builtin_shufflevector(a, b, EVEN_BLOCKS);
}

INLINE vector_f32 odd_units(int unit_bytes, vector_f32 a, vector_f32 b) {
    return unit_bytes == 4   ? __builtin_shufflevector(a, b, ODD_32)
           : unit_bytes == 8 ? __builtin_shufflevector(a, b, ODD_64)
                             : __builtin_shufflevector(a, b, ODD_BLOCKS);
}

#if VECTOR_BYTES == 64
/* The two sides of a butterfly: the even units of a and the odd ones of b where they are, and their neighbours
 * beside them. Only the second is a shuffle, where even_units and odd_units are two. */
INLINE vector_f32 kept_units(int unit_bytes, vector_f32 a, vector_f32 b) {
#if defined(USES_AVX512)
    const __mmask16 odd = unit_bytes == 4    ? 0xaaaa
                          : unit_bytes == 8  ? 0xcccc
                          : unit_bytes == 16 ? 0xf0f0
                                             : 0xff00;
    return _mm512_mask_blend_ps(odd, a, b);
#else
    switch (unit_bytes) {
    case 4: return __builtin_shufflevector(a, b, 0, 17, 2, 19, 4, 21, 6, 23, 8, 25, 10, 27, 12, 29, 14, 31);
    case 8: return __builtin_shufflevector(a, b, 0, 1, 18, 19, 4, 5, 22, 23, 8, 9, 26, 27, 12, 13, 30, 31);
    case 16: return __builtin_shufflevector(a, b, 0, 1, 2, 3, 20, 21, 22, 23, 8, 9, 10, 11, 28, 29, 30, 31);
    default: return __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7, 24, 25, 26, 27, 28, 29, 30, 31);
    }
#endif
}

INLINE vector_f32 crossed_units(int unit_bytes, vector_f32 a, vector_f32 b) {
#if defined(USES_AVX512)
    if (unit_bytes == 8)
        return _mm512_shuffle_ps(a, b, 0x4e);
#endif
    switch (unit_bytes) {
    case 4: return __builtin_shufflevector(a, b, 1, 16, 3, 18, 5, 20, 7, 22, 9, 24, 11, 26, 13, 28, 15, 30);
    case 8: return __builtin_shufflevector(a, b, 2, 3, 16, 17, 6, 7, 20, 21, 10, 11, 24, 25, 14, 15, 28, 29);
    case 16: return __builtin_shufflevector(a, b, 4, 5, 6, 7, 16, 17, 18, 19, 12, 13, 14, 15, 24, 25, 26, 27);
    default:
        return __builtin_shufflevector(a, b, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23);
    }
}
#endif

/* An address that may lie outside any object, and so is worked out as a number. */
INLINE const char *moved(const void *near, int64_t bytes) {
    return (const char *)((uintptr_t)near + (uintptr_t)bytes);
}

/* The same, for an unrolled loop. Else gcc keeps a pointer for each row, most of them on the stack. */
INLINE const char *next_row(const char *row, int64_t pitch) {
    row = moved(row, pitch);
    if (!__builtin_constant_p(pitch))
        __asm__ __volatile__("" : "+r"(row));
    return row;
}

/* The quotients of numbers under 256, with no division in the lanes. */
INLINE vector_i32 small_quotients(vector_i32 numbers, int divisor) {
    return numbers * (65536 / divisor + 1) >> 16;
}

/* All bits set in the first `words` words, which may be any number. */
INLINE vector_i32 first_words(int words) {
    return ((vector_i32){WORD_NUMBERS} - words) >> 31;
}

/* The first `words` words, 0 to VECTOR_WORDS, and then zeros. Nothing after them is read. */
INLINE vector_i32 load_words(const void *from, int words) {
#if defined(USES_AVX512)
    return (vector_i32)_mm512_maskz_loadu_epi32((__mmask16)((1u << words) - 1), from);
#elif defined(USES_AVX2)
    return (vector_i32)_mm256_maskload_ps(from, (__m256i)first_words(words));
#elif VECTOR_BYTES == 16
    int32_t word[4] = {0};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        if (i < words)
            memcpy(&word[i], (const char *)from + 4 * i, 4);
    return (vector_i32){word[0], word[1], word[2], word[3]};
#else
    vector_i32 result = {0};
    memcpy(&result, from, 4 * (size_t)words);
    return result;
#endif
}

/* Some words of a vector, in the form that a load takes. */
#if defined(USES_AVX2)
typedef vector_i32 word_set;

INLINE word_set words_between(int first, int end) {
    return first_words(end) & ~first_words(first);
}

INLINE word_set words_of_bits(uint32_t bits) {
    return (splat_i32((int32_t)bits) >> (vector_i32){WORD_NUMBERS} & 1) != 0;
}
#else
typedef uint32_t word_set;

INLINE word_set words_between(int first, int end) {
    return (1u << end) - (1u << first);
}

INLINE word_set words_of_bits(uint32_t bits) {
    return bits;
}
#endif

/* The same for bits in memory. Left alone, gcc takes them through a general register, which costs a cycle on Zen 5. */
INLINE word_set load_word_set(const uint16_t *bits) {
#if defined(USES_AVX512)
    __mmask16 mask;
    __asm__("kmovw %1, %0" : "=k"(mask) : "m"(*bits));
    return mask;
#else
    return words_of_bits(*bits);
#endif
}

/* Adds those words to `value`, which is zero there. `from` is where word 0 would be, and no other word is read. */
INLINE vector_i32 load_words_into(vector_i32 value, const char *from, word_set words) {
#if defined(USES_AVX512)
    return (vector_i32)_mm512_mask_loadu_epi32((__m512i)value, (__mmask16)words, from);
#elif defined(USES_AVX2)
    return value | (vector_i32)_mm256_maskload_ps((const void *)from, (__m256i)words);
#else
    UNROLLED
    for (int i = 0; i < VECTOR_WORDS; i++)
        if (words >> i & 1) {
            int32_t word;
            memcpy(&word, moved(from, 4 * i), 4);
            value[i] = word;
        }
    return value;
#endif
}

/* Writes the first `words` words, 0 to VECTOR_WORDS, and nothing after them. */
INLINE void store_words(void *to, vector_i32 value, int words) {
#if defined(USES_AVX512)
    _mm512_mask_storeu_epi32(to, (__mmask16)((1u << words) - 1), (__m512i)value);
#else
    /* AVX2's masked store takes tens of cycles on some cores. */
    const char *from = (const char *)&value;
#pragma GCC unroll 5
    for (int piece = VECTOR_WORDS; piece > 0; piece /= 2)
        if (words & piece) {
            size_t at = 4 * (size_t)(words & -2 * piece);
            memcpy((char *)to + at, from + at, 4 * (size_t)piece);
        }
#endif
}

INLINE vector_f32 load_halves(const void *low, const void *high) {
#if defined(USES_AVX2)
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(low)), _mm_loadu_ps(high), 1);
#else
    vector_f32 result;
    memcpy(&result, low, VECTOR_BYTES / 2);
    memcpy((char *)&result + VECTOR_BYTES / 2, high, VECTOR_BYTES / 2);
    return result;
#endif
}

/* Block k is the one at from + starts[k·step]. */
INLINE vector_i32 load_blocks(const char *from, const int64_t *starts, int step) {
#if defined(USES_AVX512)
    __m512 value = _mm512_castps128_ps512(_mm_loadu_ps((const void *)(from + starts[0])));
    value = _mm512_insertf32x4(value, _mm_loadu_ps((const void *)(from + starts[step])), 1);
    value = _mm512_insertf32x4(value, _mm_loadu_ps((const void *)(from + starts[2 * step])), 2);
    return (vector_i32)_mm512_insertf32x4(value, _mm_loadu_ps((const void *)(from + starts[3 * step])), 3);
#elif defined(USES_AVX2)
    return (vector_i32)load_halves(from + starts[0], from + starts[step]);
#else
    vector_i32 value;
    for (int k = 0; k < VECTOR_BYTES / BLOCK_BYTES; k++)
        memcpy((char *)&value + k * BLOCK_BYTES, from + starts[k * step], BLOCK_BYTES);
    return value;
#endif
}

INLINE void store_blocks(char *to, const int64_t *starts, int step, vector_i32 value) {
    UNROLLED
    for (int k = 0; k < VECTOR_BYTES / BLOCK_BYTES; k++)
        memcpy(to + starts[k * step], (const char *)&value + k * BLOCK_BYTES, BLOCK_BYTES);
}

/* In each block, the elements of the low, or the high, halves of a and b in turn. */
INLINE vector_i32 zip_in_blocks(int bytes, bool is_high, vector_i32 a, vector_i32 b) {
#if defined(USES_AVX512)
#define ZIP(bits)                                                                                            \
    (vector_i32)(is_high ? _mm512_unpackhi_epi##bits((__m512i)a, (__m512i)b)                                 \
                         : _mm512_unpacklo_epi##bits((__m512i)a, (__m512i)b))
#elif defined(USES_AVX2)
#define ZIP(bits)                                                                                            \
    (vector_i32)(is_high ? _mm256_unpackhi_epi##bits((__m256i)a, (__m256i)b)                                 \
                         : _mm256_unpacklo_epi##bits((__m256i)a, (__m256i)b))
#elif VECTOR_BYTES == 16
#define LOW_8 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define HIGH_8 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#define LOW_16 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_16 4, 12, 5, 13, 6, 14, 7, 15
#define LOW_32 0, 4, 1, 5
#define HIGH_32 2, 6, 3, 7
#define LOW_64 0, 2
#define HIGH_64 1, 3
#define ZIP(bits)                                                                                            \
    (vector_i32)(is_high ? __builtin_shufflevector((vector_u##bits)a, (vector_u##bits)b, HIGH_##bits)        \
                         : __builtin_shufflevector((vector_u##bits)a, (vector_u##bits)b, LOW_##bits))
#endif
#ifdef ZIP
    return bytes == 1 ? ZIP(8) : bytes == 2 ? ZIP(16) : bytes == 4 ? ZIP(32) : ZIP(64);
#undef ZIP
#else
    vector_i32 result;
    for (int at = 0; at < VECTOR_BYTES; at += bytes) {
        const int from =
            (at & -BLOCK_BYTES) + is_high * BLOCK_BYTES / 2 + at % BLOCK_BYTES / (2 * bytes) * bytes;
        memcpy((char *)&result + at, (const char *)(at / bytes % 2 ? &b : &a) + from, (size_t)bytes);
    }
    return result;
#endif
}

/* `condition` has all or none of each byte's bits. */
INLINE vector_i32 blend_bytes(vector_i32 condition, vector_i32 yes, vector_i32 no) {
#if defined(USES_AVX512)
    return (vector_i32)_mm512_ternarylogic_epi32((__m512i)condition, (__m512i)yes, (__m512i)no, 0xca);
#elif defined(USES_AVX2)
    return (vector_i32)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)condition);
#else
    return (yes & condition) | (no & ~condition);
#endif
}

/* The words that have one bit set, in the form that blend_words takes. */
#if defined(USES_AVX512)
typedef __mmask16 word_choice;

INLINE word_choice words_with_bit(vector_i32 words, int bit) {
    return _mm512_test_epi32_mask((__m512i)words, _mm512_set1_epi32(1 << bit));
}

INLINE vector_i32 blend_words(word_choice choice, vector_i32 yes, vector_i32 no) {
    return (vector_i32)_mm512_mask_blend_epi32(choice, (__m512i)no, (__m512i)yes);
}
#else
typedef vector_i32 word_choice;

INLINE word_choice words_with_bit(vector_i32 words, int bit) {
    return (vector_i32)((vector_u32)words << (31 - bit)) >> 31;
}

INLINE vector_i32 blend_words(word_choice choice, vector_i32 yes, vector_i32 no) {
    return blend_bytes(choice, yes, no);
}
#endif

/* Word i is words[numbers[i]]. */
INLINE vector_i32 pick_words(vector_i32 words, vector_i32 numbers) {
#if defined(USES_AVX512)
    return (vector_i32)_mm512_permutexvar_epi32((__m512i)numbers, (__m512i)words);
#elif defined(USES_AVX2)
    return (vector_i32)_mm256_permutevar8x32_epi32((__m256i)words, (__m256i)numbers);
#else
    vector_i32 result = {0};
    for (int i = 0; i < VECTOR_WORDS; i++)
        result[i] = words[numbers[i] & (VECTOR_WORDS - 1)];
    return result;
#endif
}

/* The same, where the words of b are numbered on from those of a. */
INLINE vector_i32 pick_words_of_two(vector_i32 a, vector_i32 b, vector_i32 numbers) {
#if defined(USES_AVX512)
    return (vector_i32)_mm512_permutex2var_epi32((__m512i)a, (__m512i)numbers, (__m512i)b);
#else
    const vector_i32 is_of_b = (numbers & VECTOR_WORDS) != 0;
    return (pick_words(a, numbers) & ~is_of_b) | (pick_words(b, numbers) & is_of_b);
#endif
}

#if defined(USES_AVX2)
/* In the second half of every 2·half bytes, the last element of the first half, and elsewhere zeros. pick_words
 * would do, but takes several times as long on Zen 3. */
INLINE vector_i32 ends_of_first_halves(vector_i32 value, int half, int element_bytes) {
    const __m256i words = (__m256i)value;
    if (half == 4)
        return (vector_i32)_mm256_slli_epi64(words, 32);
    if (half == 8)
        return element_bytes == 8 ? (vector_i32)_mm256_slli_si256(words, 8)
                                  : (vector_i32)_mm256_shuffle_ps((vector_f32){0}, (__m256)words, 0x50);
    const __m256i ends =
        element_bytes == 8 ? _mm256_shuffle_epi32(words, 0xee) : _mm256_shuffle_epi32(words, 0xff);
    return (vector_i32)_mm256_permute2x128_si256(ends, ends, 0x08);
}
#endif

/* a + b, on the units that multiply where the CPU has those apart from the ones that add. */
INLINE vector_f32 add_elsewhere(vector_f32 a, vector_f32 b) {
#if defined(USES_AVX2)
    return _mm256_fmadd_ps(a, _mm256_set1_ps(1), b);
#else
    return a + b;
#endif
}

/* Bit i is the top bit of word i. */
INLINE uint32_t top_bits(vector_i32 words) {
#if defined(USES_AVX512)
    return _mm512_movepi32_mask((__m512i)words);
#elif defined(USES_AVX2)
    return (uint32_t)_mm256_movemask_ps((__m256)words);
#elif defined(USES_SSE2)
    return (uint32_t)_mm_movemask_ps((__m128)words);
#else
    uint32_t bits = 0;
    for (int i = 0; i < VECTOR_WORDS; i++)
        bits |= (uint32_t)(words[i] < 0) << i;
    return bits;
#endif
}

INLINE word_set words_where(vector_i32 condition) {
#if defined(USES_AVX2)
    return condition;
#else
    return top_bits(condition);
#endif
}

/* As top_bits, for the words of the floats that are equal. */
INLINE uint32_t equal_bits_f32(vector_f32 a, vector_f32 b) {
#if defined(USES_AVX512)
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
#else
    return top_bits(a == b);
#endif
}

#if defined(USES_AVX512)
enum { BITS_OF_EQUAL_F64 = 1 };
#else
enum { BITS_OF_EQUAL_F64 = 2 };
#endif

/* So many bits for each pair of doubles that are equal. */
INLINE uint32_t equal_bits_f64(vector_f64 a, vector_f64 b) {
#if defined(USES_AVX512)
    return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ);
#else
    return top_bits((vector_i32)(a == b));
#endif
}

INLINE vector_u32 lower_words(vector_u32 a, vector_u32 b) {
#if defined(USES_AVX512)
    return (vector_u32)_mm512_min_epu32((__m512i)a, (__m512i)b);
#elif defined(USES_AVX2)
    return (vector_u32)_mm256_min_epu32((__m256i)a, (__m256i)b);
#else
    return b ^ ((a ^ b) & (vector_u32)(a < b));
#endif
}

INLINE vector_u32 higher_words(vector_u32 a, vector_u32 b) {
#if defined(USES_AVX512)
    return (vector_u32)_mm512_max_epu32((__m512i)a, (__m512i)b);
#elif defined(USES_AVX2)
    return (vector_u32)_mm256_max_epu32((__m256i)a, (__m256i)b);
#else
    return a ^ b ^ lower_words(a, b);
#endif
}

/* Of signed lanes of 1, 2 or 4 bytes. */
INLINE vector_i32 min_lanes(int bytes, vector_i32 a, vector_i32 b) {
#if defined(USES_AVX512)
    const __m512i left = (__m512i)a, right = (__m512i)b;
    return (vector_i32)(bytes == 1   ? _mm512_min_epi8(left, right)
                        : bytes == 2 ? _mm512_min_epi16(left, right)
                                     : _mm512_min_epi32(left, right));
#elif defined(USES_AVX2)
    const __m256i left = (__m256i)a, right = (__m256i)b;
    return (vector_i32)(bytes == 1 ? _mm256_min_epi8(left, right)
                        : bytes == 2 ? _mm256_min_epi16(left, right)
                                     : _mm256_min_epi32(left, right));
#else
    return blend_bytes(bytes == 1   ? (vector_i32)((vector_i8)a < (vector_i8)b)
                       : bytes == 2 ? (vector_i32)((vector_i16)a < (vector_i16)b)
                                    : a < b,
                       a, b);
#endif
}

/* The low or the high half of a vector, in float64. */
INLINE vector_f64 half_as_doubles(vector_f32 value, int half) {
#if defined(USES_AVX512)
    return _mm512_cvtps_pd(half ? _mm512_extractf32x8_ps(value, 1) : _mm512_castps512_ps256(value));
#elif defined(USES_AVX2)
    return _mm256_cvtps_pd(half ? _mm256_extractf128_ps(value, 1) : _mm256_castps256_ps128(value));
#else
    vector_f64 result = {0};
    for (int i = 0; i < VECTOR_WORDS / 2; i++)
        result[i] = value[half * VECTOR_WORDS / 2 + i];
    return result;
#endif
}

/* Each NaN replaced by the lane of `instead`. */
INLINE vector_f32 replace_nan_f32(vector_f32 value, vector_f32 instead) {
#if defined(USES_AVX512)
    return _mm512_mask_mov_ps(value, _mm512_cmp_ps_mask(value, value, _CMP_UNORD_Q), instead);
#elif defined(USES_AVX2)
    return _mm256_blendv_ps(value, instead, _mm256_cmp_ps(value, value, _CMP_UNORD_Q));
#else
    vector_f32 same = value;
    vector_i32 is_nan = value != same;
    return (vector_f32)(((vector_i32)instead & is_nan) | ((vector_i32)value & ~is_nan));
#endif
}

/* a < b ? a : b in each lane; so b where either is NaN, and where both are zero. */
INLINE vector_f32 first_if_lower_f32(vector_f32 a, vector_f32 b) {
#if defined(USES_AVX512)
    return _mm512_min_ps(a, b);
#elif defined(USES_AVX2)
    return _mm256_min_ps(a, b);
#elif defined(USES_SSE2)
    return _mm_min_ps(a, b);
#else
    for (int i = 0; i < VECTOR_BYTES / 4; i++)
        b[i] = a[i] < b[i] ? a[i] : b[i];
    return b;
#endif
}

INLINE vector_f64 first_if_lower_f64(vector_f64 a, vector_f64 b) {
#if defined(USES_AVX512)
    return _mm512_min_pd(a, b);
#elif defined(USES_AVX2)
    return _mm256_min_pd(a, b);
#elif defined(USES_SSE2)
    return _mm_min_pd(a, b);
#else
    for (int i = 0; i < VECTOR_BYTES / 8; i++)
        b[i] = a[i] < b[i] ? a[i] : b[i];
    return b;
#endif
}

/* To an address aligned to BLOCK_BYTES. system/parallel.c has the fence that makes such stores visible. */
INLINE void store_non_temporal(void *to, vector_i32 value) {
#if defined(USES_AVX512)
    if ((uintptr_t)to % VECTOR_BYTES == 0) {
        _mm512_stream_si512(to, (__m512i)value);
        return;
    }
#endif
#if defined(USES_AVX512) || defined(USES_AVX2) || defined(USES_SSE2)
#if defined(USES_AVX512)
    const __m512i whole = (__m512i)value;
    const __m128i blocks[] = {_mm512_castsi512_si128(whole), _mm512_extracti32x4_epi32(whole, 1),
                              _mm512_extracti32x4_epi32(whole, 2), _mm512_extracti32x4_epi32(whole, 3)};
#elif defined(USES_AVX2)
    const __m128i blocks[] = {_mm256_castsi256_si128((__m256i)value),
                              _mm256_extracti128_si256((__m256i)value, 1)};
#else
    const __m128i blocks[] = {(__m128i)value};
#endif
    UNROLLED
    for (int i = 0; i < VECTOR_BYTES / BLOCK_BYTES; i++) {
        _mm_stream_si128((__m128i *)to + i, blocks[i]);
        /* Out of order, the stores would leave lines half written, at a third of the speed. */
        __asm__ __volatile__("" ::: "memory");
    }
#else
    memcpy(to, &value, sizeof value);
#endif
}

/* Every second element of 4 or 8 bytes. Those between them are not read. */
INLINE vector_f32 load_every_second(const char *from, int bytes) {
#if defined(USES_AVX512) || defined(USES_AVX2)
#if defined(USES_AVX512)
    const __mmask16 wanted = bytes == 4 ? 0x5555 : 0x3333;
    vector_f32 low = _mm512_maskz_loadu_ps(wanted, from),
               high = _mm512_maskz_loadu_ps(wanted, from + VECTOR_BYTES);
#else
    const __m256i wanted = (__m256i)(((vector_i32){WORD_NUMBERS} & bytes / 4) == 0);
    vector_f32 low = _mm256_maskload_ps((const void *)from, wanted),
               high = _mm256_maskload_ps((const void *)(from + VECTOR_BYTES), wanted);
#endif
    vector_f32 evens = even_units(bytes, low, high);
    return __builtin_shufflevector(evens, evens, UNZIP_HALF_BLOCKS);
#else
    vector_f32 result;
    for (int at = 0; at < VECTOR_BYTES; at += bytes)
        memcpy((char *)&result + at, from + 2 * at, (size_t)bytes);
    return result;
#endif
}

#endif
