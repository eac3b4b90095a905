/* One level of the tree on short lines that lie across memory. Where their length is odd, two lines hold a whole number
 * of pairs, and become one line:
 *
 *     lines   0 1 2 3          0  1
 *             a b d e          a  d       Rows are added first, and one shuffle then keeps the
 *             a c d f    to    b  e       even or the odd lanes.
 *             b c e f          c  f */
#include "lanes.inc"

#include "combine.inc"
#include "deviation.inc"

INLINE VECTOR TYPED(alternate_lanes)(int parity, VECTOR low, VECTOR high) {
#if VECTOR_BYTES == 64
    const vector_i32 word = {WORD_NUMBERS};
    const int32_t words = sizeof(WORK) / 4, within = words - 1, first = parity * words;
    return (VECTOR)pick_words_of_two((vector_i32)low, (vector_i32)high,
                                     2 * word - (word & splat_i32(within)) + splat_i32(first));
#else
    const vector_f32 units =
        (parity ? odd_units : even_units)(sizeof(WORK), (vector_f32)low, (vector_f32)high);
    return (VECTOR)__builtin_shufflevector(units, units, UNZIP_HALF_BLOCKS);
#endif
}

/* Two vectors of a row, of which only the last need masks. */
INLINE void TYPED(load_two)(const DEVIATION *deviation, const char *from, int64_t lines, VECTOR v[2]) {
    UNROLLED
    for (int i = 0; i < 2; i++) {
        const int lanes = TYPED(lanes_for)(lines - i * LANES);
        v[i] = TYPED(load_lanes)(moved(from, i * VECTOR_BYTES), lanes);
        if (deviation)
            v[i] = (VECTOR)((MASK)TYPED(deviate)(deviation, v[i]) & TYPED(first_lanes)(lanes));
    }
}

INLINE void TYPED(store_lanes)(char *to, VECTOR value, int64_t lanes) {
    if (lanes >= LANES)
        TYPED(store)(to, value);
    else if (lanes > 0)
        TYPED(store_first)(to, value, (int)lanes);
}

/* So many lines, up to two vectors of them, from byte `at` of the rows. */
INLINE void TYPED(halve_columns)(const DEVIATION *deviation, enum pairing pairing, const struct rows *rows,
                                 int64_t at, int64_t lines) {
    VECTOR a[2], b[2], c[2];
    TYPED(load_two)(deviation, rows->from[0] + at, lines, a);
    TYPED(load_two)(deviation, rows->from[1] + at, lines, b);
    if (rows->ahead[0]) {
        prefetch_range(rows->from[0] + at, rows->ahead[0], 2 * VECTOR_BYTES);
        prefetch_range(rows->from[1] + at, rows->ahead[1], 2 * VECTOR_BYTES);
    }
    const int64_t pairs = (lines + 1) / 2;
    if (pairing == IN_EVERY_LINE) {
        TYPED(store_lanes)(rows->to[0] + at, a[0] + b[0], lines);
        TYPED(store_lanes)((char *)moved(rows->to[0], at + VECTOR_BYTES), a[1] + b[1], lines - LANES);
    } else if (pairing == BETWEEN_LINES) {
        const VECTOR sums = TYPED(alternate_lanes)(0, a[0], a[1]) + TYPED(alternate_lanes)(1, b[0], b[1]);
        TYPED(store_lanes)(rows->to[0] + at / 2, sums, pairs);
    } else {
        TYPED(load_two)(deviation, rows->from[2] + at, lines, c);
        TYPED(store_lanes)(rows->to[0] + at / 2, TYPED(alternate_lanes)(0, a[0] + b[0], a[1] + b[1]), pairs);
        TYPED(store_lanes)(rows->to[1] + at / 2, TYPED(alternate_lanes)(1, b[0] + c[0], b[1] + c[1]), pairs);
    }
}

INLINE void TYPED(halve_rows)(const DEVIATION *deviation, enum pairing pairing, const struct halving *all,
                              int64_t row) {
    const struct rows rows = find_rows(pairing, all, row);
    const int64_t whole = all->lines & -2 * LANES, end = whole * (int64_t)sizeof(WORK);
    for (int64_t at = 0; at < end; at += 2 * VECTOR_BYTES)
        TYPED(halve_columns)(deviation, pairing, &rows, at, 2 * LANES);
    if (whole < all->lines)
        TYPED(halve_columns)(deviation, pairing, &rows, end, all->lines - whole);
}

INLINE void TYPED(halve_plane)(const DEVIATION *deviation, const struct halving *call) {
    const struct halving all = *call;
    if (all.length % 2 == 0) {
        for (int64_t row = 0; row < all.length; row += 2)
            TYPED(halve_rows)(deviation, IN_EVERY_LINE, &all, row);
        return;
    }
    for (int64_t row = 0; row + 1 < all.length; row += 2)
        TYPED(halve_rows)(deviation, IN_LINES_BY_TURNS, &all, row);
    TYPED(halve_rows)(deviation, BETWEEN_LINES, &all, all.length - 1);
}

void IN_THIS_SET(TYPED(halve_lines))(const struct halving *call) {
    const DEVIATION deviation = {{TYPED(splat)(call->shifts[0].SUFFIX), TYPED(splat)(call->shifts[1].SUFFIX)},
                                 (MASK){0} - (int32_t)call->squares};
    if (call->deviates)
        TYPED(halve_plane)(&deviation, call);
    else
        TYPED(halve_plane)(NULL, call);
}

#undef DEVIATION
