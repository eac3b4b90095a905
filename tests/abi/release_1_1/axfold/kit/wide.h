/* The exact sum (AXF_ORDER_EXACT) in the states axf_wide32 and axf_wide64. All zero bytes are the empty sum. */
#ifndef AXFOLD_KIT_WIDE_H
#define AXFOLD_KIT_WIDE_H

#include <axfold/kit/convert.h>

/* The exponents of the two accumulators' units. */
#define AXF_WIDE32_UNIT (-149)
#define AXF_WIDE64_UNIT (-1074)

/* Each has room for 2^63 terms of the largest magnitude, and a sign. */
static_assert(64 * AXF_WIDE32_WORDS >= 128 - AXF_WIDE32_UNIT + 64, "an exact sum could overflow");
static_assert(64 * AXF_WIDE64_WORDS >= 1024 - AXF_WIDE64_UNIT + 64, "an exact sum could overflow");

/* ---- Integers of `count` words ------------------------------------------------------------------------- */

/* Adds or subtracts magnitude·2^shift. */
AXF_INLINE void axf_words_add(uint64_t *words, int count, bool negative, uint64_t magnitude, int shift) {
    uint64_t part = magnitude << (shift & 63);
    uint64_t next = magnitude >> 1 >> (63 - (shift & 63));
    for (int at = shift >> 6; at < count && (part | next); at++) {
        uint64_t before = words[at];
        words[at] = negative ? before - part : before + part;
        part = next + (negative ? before < part : words[at] < part);
        next = 0;
    }
}

AXF_INLINE void axf_words_merge(uint64_t *words, const uint64_t *other, int count) {
    uint64_t carry = 0;
    for (int at = 0; at < count; at++) {
        uint64_t part = other[at] + carry;
        words[at] += part;
        carry = part < carry || words[at] < part;
    }
}

#if AXF_HAS_FLOAT64
/* significand·2^exponent rounded to the float `dtype`, as the double of that value. Where the significand
 * stands for a longer number, it has 55 bits or more, and the last is set if any beyond it is. */
AXF_INLINE double axf_round_scaled(uint64_t significand, int64_t exponent, axf_dtype dtype) {
    if (significand == 0)
        return 0;
    int zeros = axf_leading_zeros(significand);
    int64_t top = exponent + 63 - zeros;
    if (top > 1023)
        return axf_from_bits_f64(AXF_INFINITY_F64);
    if (top < -1075)
        return 0;
    significand <<= zeros;
    int dropped = top < -1022 ? (int)(-1011 - top) : 11;
    uint64_t rest = significand << (64 - dropped);
    uint64_t bits = (significand >> 1 >> (dropped - 1)) + (top < -1022 ? 0 : (uint64_t)(top + 1022) << 52);
    if (dtype == AXF_FLOAT64)
        return axf_from_bits_f64(bits + ((rest | (bits & 1U)) > AXF_SIGN_F64));
    double odd = axf_from_bits_f64(bits | (rest != 0));
    if (dtype == AXF_FLOAT16)
        return (double)axf_f32_from_f16(axf_f16_from_f32(axf_odd_f32_from_f64(odd)));
    if (dtype == AXF_BFLOAT16)
        return (double)axf_f32_from_bf16(axf_bf16_from_f32(axf_odd_f32_from_f64(odd)));
    return (double)(float)odd;
}

/* An integer that is not negative, times 2^unit, over a divisor of 1 to 2^53. Long division by bytes. */
AXF_INLINE double axf_words_divide(const uint64_t *words, int count, int unit, uint64_t divisor,
                                   axf_dtype dtype) {
    while (count > 0 && words[count - 1] == 0)
        count--;
    if (count == 0)
        return 0;
    int place = 64 * count - (axf_leading_zeros(words[count - 1]) & ~7);
    uint64_t quotient = 0;
    uint64_t remainder = 0;
    while (quotient >> 56 == 0) {
        place -= 8;
        remainder = remainder << 8 | (place < 0 ? 0 : words[place >> 6] >> (place & 63) & 0xffU);
        quotient = quotient << 8 | (divisor == 1 ? remainder : remainder / divisor);
        remainder = divisor == 1 ? 0 : remainder % divisor;
    }
    for (int at = 0; 64 * at < place; at++)
        remainder |= place - 64 * at < 64 ? words[at] << (64 - (place & 63)) : words[at];
    return axf_round_scaled(quotient | (remainder != 0), place + unit, dtype);
}

/* Leaves the magnitude in `words`. */
AXF_INLINE double axf_words_round(uint64_t seen, uint64_t *words, int count, int unit, uint64_t divisor,
                                  axf_dtype dtype) {
    double infinity = axf_from_bits_f64(AXF_INFINITY_F64);
    if (seen == AXF_SEEN_PLUS_INFINITY || seen == AXF_SEEN_MINUS_INFINITY)
        return seen == AXF_SEEN_PLUS_INFINITY ? infinity : -infinity;
    if (seen)
        return axf_from_bits_f64(AXF_NAN_F64);
    bool negative = words[count - 1] >> 63;
    if (negative) {
        for (int at = 0; at < count; at++)
            words[at] = ~words[at];
        axf_words_add(words, count, false, 1, 0);
    }
    double magnitude = divisor ? axf_words_divide(words, count, unit, divisor, dtype)
                               : axf_words_divide(words, count, 0, 1, AXF_FLOAT64) * infinity;
    return negative ? -magnitude : magnitude;
}
#endif

/* Adds the float that has these fields. `special` is the biased exponent of infinity and NaN. */
AXF_INLINE void axf_words_add_float(uint64_t *seen, uint64_t *words, int count, bool negative, int biased,
                                    int special, uint64_t fraction, int fraction_bits) {
    if (biased == special && fraction)
        *seen |= AXF_SEEN_NAN;
    else if (biased == special)
        *seen |= negative ? AXF_SEEN_MINUS_INFINITY : AXF_SEEN_PLUS_INFINITY;
    else if (biased == 0)
        axf_words_add(words, count, negative, fraction, 0);
    else
        axf_words_add(words, count, negative, fraction | UINT64_C(1) << fraction_bits, biased - 1);
}

/* ---- The two accumulators ------------------------------------------------------------------------------ */

AXF_INLINE void axf_wide32_add(axf_wide32 *sum, float term) {
    uint32_t bits = axf_bits_f32(term);
    axf_words_add_float(&sum->seen, sum->words, AXF_WIDE32_WORDS, bits >> 31, (int)(bits >> 23 & 0xffU), 0xff,
                        bits & 0x7fffffU, 23);
}

#if AXF_HAS_FLOAT64
AXF_INLINE void axf_wide64_add(axf_wide64 *sum, double term) {
    uint64_t bits = axf_bits_f64(term);
    axf_words_add_float(&sum->seen, sum->words, AXF_WIDE64_WORDS, bits >> 63, (int)(bits >> 52 & 0x7ffU),
                        0x7ff, bits & UINT64_C(0xfffffffffffff), 52);
}
#endif

AXF_INLINE void axf_wide32_merge(axf_wide32 *sum, const axf_wide32 *other) {
    sum->seen |= other->seen;
    axf_words_merge(sum->words, other->words, AXF_WIDE32_WORDS);
}

AXF_INLINE void axf_wide64_merge(axf_wide64 *sum, const axf_wide64 *other) {
    sum->seen |= other->seen;
    axf_words_merge(sum->words, other->words, AXF_WIDE64_WORDS);
}

#if AXF_HAS_FLOAT64
/* The sum over `divisor`, 0 to 2^53, rounded once to the float `dtype`. A double holds that value exactly, so
 * storing it as `dtype` rounds nothing. */
AXF_INLINE double axf_wide32_round(const axf_wide32 *sum, uint64_t divisor, axf_dtype dtype) {
    axf_wide32 copy = *sum;
    return axf_words_round(copy.seen, copy.words, AXF_WIDE32_WORDS, AXF_WIDE32_UNIT, divisor, dtype);
}

AXF_INLINE double axf_wide64_round(const axf_wide64 *sum, uint64_t divisor, axf_dtype dtype) {
    axf_wide64 copy = *sum;
    return axf_words_round(copy.seen, copy.words, AXF_WIDE64_WORDS, AXF_WIDE64_UNIT, divisor, dtype);
}
#endif

#endif
