/* Sklansky scans: at each level, the second half of every subtree takes in the whole of its first half. */
#include "lanes.inc"

#include "combine.inc"
#if WORK_IS_FLOAT
#include "significands.inc"
#endif

/* In every lane, the element of lane `numbers`. */
INLINE VECTOR TYPED(pick_lanes)(VECTOR value, vector_i32 numbers) {
    const int words = sizeof(WORK) / 4;
    return (VECTOR)pick_words((vector_i32)value, numbers * words + (vector_i32){WORD_NUMBERS} % words);
}

INLINE VECTOR TYPED(scan_lanes)(enum combiner combiner, VECTOR value) {
    const vector_i32 lane = (vector_i32){WORD_NUMBERS} / (int)(sizeof(WORK) / 4);
    UNROLLED
    for (int half = 1; half < LANES; half *= 2) {
#if defined(USES_AVX2)
        if (combiner == COMBINE_ADD) {
            const vector_i32 ends =
                ends_of_first_halves((vector_i32)value, half * (int)sizeof(WORK), sizeof(WORK));
            value = TYPED(combine)(combiner, (VECTOR)ends, value);
            continue;
        }
#endif
        VECTOR first_half = TYPED(pick_lanes)(value, (lane & -2 * half) + (half - 1));
        const MASK is_second = (MASK)((lane & half) != 0);
        value = combiner == COMBINE_ADD
                    ? TYPED(combine)(combiner, (VECTOR)((MASK)first_half & is_second), value)
                    : TYPED(choose)(is_second, TYPED(combine)(combiner, first_half, value), value);
    }
    return value;
}

/* Scans `count` vectors. Each is one element of several scans, or with `ends` holds its own prefixes, of which those words
 * are the last. */
INLINE void TYPED(scan_vectors)(enum combiner combiner, const vector_i32 *ends, int count, VECTOR *v) {
    UNROLLED
    for (int half = 1; half < count; half *= 2) {
        UNROLLED
        for (int i = 0; i < count; i++)
            if (i & half) {
                const VECTOR first_half = v[(i & -2 * half) + half - 1];
                v[i] = TYPED(combine)(
                    combiner, ends ? (VECTOR)pick_words((vector_i32)first_half, *ends) : first_half, v[i]);
            }
    }
}

INLINE vector_i32 TYPED(last_lane)(void) {
    const int words = sizeof(WORK) / 4;
    return (vector_i32){WORD_NUMBERS} % words + (LANES - 1) * words;
}

INLINE void TYPED(scan_band)(enum combiner combiner, bool is_one_scan, VECTOR v[BAND_ROWS]) {
    const vector_i32 ends = TYPED(last_lane)();
    TYPED(scan_vectors)(combiner, is_one_scan ? &ends : NULL, BAND_ROWS, v);
}

/* Takes in the subtrees before a band of `size` elements, and puts the band on their counter. A sum of floats
 * is -0 only if its first element is, so adding +0 to that one clears them all. Returns the exponent that a product of
 * floats leaves over, as only its significand goes on the counter. */
INLINE VECTOR TYPED(carry)(enum combiner combiner, bool is_one_scan, VECTOR v[BAND_ROWS], char *levels,
                           int64_t level_pitch, int64_t done, int64_t size) {
    const uint64_t absorbed = (uint64_t)(done & ~(done + size));
    VECTOR subtree = v[BAND_ROWS - 1];
    for (uint64_t bits = (uint64_t)done; bits; bits &= bits - 1) {
        const char *level = levels + __builtin_ctzll(bits) * level_pitch;
        VECTOR before = is_one_scan ? TYPED(splat)(*(const WORK *)level) : TYPED(load)(level);
        UNROLLED
        for (int i = 0; i < BAND_ROWS; i++)
            v[i] = WORK_TYPE == AXF_FLOAT32 && combiner == COMBINE_ADD && i % 2
                       ? (VECTOR)add_elsewhere((vector_f32)before, (vector_f32)v[i])
                       : TYPED(combine)(combiner, before, v[i]);
        if (bits & absorbed)
            subtree = v[BAND_ROWS - 1];
    }
    VECTOR exponent = {0};
#if WORK_IS_FLOAT
    if (combiner == COMBINE_MUL)
        subtree = TYPED(split)(subtree, &exponent);
#endif
    char *level = levels + __builtin_ctzll((uint64_t)(done + size)) * level_pitch;
    if (is_one_scan)
        *(WORK *)level = subtree[LANES - 1];
    else
        TYPED(store)(level, subtree);
    return exponent;
}

/* What a scan starts with. A sum of floats is never -0, but a product may be. */
INLINE VECTOR TYPED(opening)(enum combiner combiner, VECTOR first) {
    return combiner == COMBINE_ADD ? first + 0 : first;
}

/* Up to BAND_ROWS vectors of a row; `count` elements are left in it. */
INLINE void TYPED(scan_block)(enum combiner combiner, const struct scan *scan, const char *from, char *to,
                              int64_t done, int64_t count) {
    const bool is_whole = count >= BAND_ROWS * LANES;
    VECTOR v[BAND_ROWS];
    prefetch_range(from, tuning.prefetch_bytes, BAND_ROWS * VECTOR_BYTES);
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++) {
        v[i] = (VECTOR){0};
        if (!is_whole && i * LANES >= count)
            continue;
        v[i] = is_whole ? TYPED(load)(from + i * VECTOR_BYTES)
                        : TYPED(load_first)(from + i * VECTOR_BYTES, TYPED(lanes_for)(count - i * LANES));
        v[i] = TYPED(scan_lanes)(combiner, i == 0 && done == 0 ? v[i] + 0 : v[i]);
    }
    TYPED(scan_band)(combiner, true, v);
    TYPED(carry)(combiner, true, v, scan->levels, scan->level_pitch, done, BAND_ROWS * LANES);
    /* Each prefix is a sum of subtrees of the last one. So if that is finite, none is NaN. */
    if (__builtin_expect(WORK_IS_FLOAT && top_bits((vector_i32)TYPED(is_nan)(v[BAND_ROWS - 1] * 0)), 0)) {
        UNROLLED
        for (int i = 0; i < BAND_ROWS; i++)
            v[i] = TYPED(canonical)(v[i]);
    }
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++)
        if (is_whole)
            TYPED(store_result)(scan->is_non_temporal, to + i * VECTOR_BYTES, v[i]);
        else if (i * LANES < count)
            TYPED(store_first)(to + i * VECTOR_BYTES, v[i], TYPED(lanes_for)(count - i * LANES));
}

/* `count` planes with no gaps, as many to a vector as fit. Each is `width` whole scans side by side, of a `length` up to half a
 * vector. A lane's place in its scan takes the part of its number. */
INLINE void TYPED(scan_tiny_planes)(enum combiner combiner, const struct scan *scan, int64_t count,
                                    int length, int width) {
    enum { LEVELS = 3, WORDS = sizeof(WORK) / 4 };
    const int size = length * width, step = LANES / size * size;
    const vector_i32 word = {WORD_NUMBERS}, lane = word / WORDS;
    const vector_i32 place = small_quotients(lane - small_quotients(lane, size) * size, width);
    vector_i32 sources[LEVELS];
    UNROLLED
    for (int level = 0; level < LEVELS; level++)
        sources[level] =
            word + ((place & splat_i32(-(2 << level))) + splat_i32((1 << level) - 1) - place) * width * WORDS;
    const WORK *from = (const WORK *)scan->plane.data;
    WORK *to = (WORK *)scan->result;
    for (int64_t left = count * size; left > 0; left -= step, from += step, to += step) {
        prefetch(from, tuning.prefetch_bytes);
        VECTOR v =
            TYPED(opening)(combiner, left >= LANES ? TYPED(load)(from) : TYPED(load_first)(from, (int)left));
        UNROLLED
        for (int level = 0; level < LEVELS; level++)
            if (2 << level < LANES && 1 << level < length) {
                const VECTOR first_half = (VECTOR)pick_words((vector_i32)v, sources[level]);
                v = TYPED(blend)((MASK)((place & splat_i32(1 << level)) != 0),
                                 TYPED(combine)(combiner, first_half, v), v);
            }
        if (left >= LANES)
            TYPED(store)(to, TYPED(canonical)(v));
        else
            TYPED(store_first)(to, TYPED(canonical)(v), (int)left);
    }
}

/* Whole rows of so many `vectors`, which need no counter. */
INLINE void TYPED(scan_short_rows)(enum combiner combiner, int vectors, const struct scan *scan) {
    const int last_lanes = (int)scan->columns - (vectors - 1) * LANES;
    const int64_t bytes = scan->columns * (int64_t)sizeof(WORK);
    for (int64_t row = 0; row < scan->rows; row++) {
        const char *from = scan->plane.data + row * scan->plane.pitch;
        char *to = scan->result + row * scan->pitch;
        VECTOR v[BAND_ROWS];
        UNROLLED
        for (int i = 0; i < vectors; i++) {
            prefetch(from, tuning.prefetch_bytes + i * VECTOR_BYTES);
            v[i] = TYPED(load_lanes)(from + i * VECTOR_BYTES, i < vectors - 1 ? LANES : last_lanes);
            v[i] = TYPED(scan_lanes)(combiner, i == 0 ? TYPED(opening)(combiner, v[i]) : v[i]);
        }
        const vector_i32 ends = TYPED(last_lane)();
        TYPED(scan_vectors)(combiner, &ends, vectors, v);
        /* The next row overwrites what is stored past the end of this one. */
        const bool may_overrun = scan->pitch == bytes && row + 2 < scan->rows && 2 * scan->columns >= LANES;
        UNROLLED
        for (int i = 0; i < vectors; i++)
            if (i < vectors - 1 || may_overrun)
                TYPED(store)(to + i * VECTOR_BYTES, TYPED(canonical)(v[i]));
            else
                TYPED(store_first)(to + i * VECTOR_BYTES, TYPED(canonical)(v[i]), last_lanes);
    }
}

/* False for rows that are long, or only parts of their scans. */
INLINE bool TYPED(scan_whole_rows)(enum combiner combiner, const struct scan *scan) {
    const int64_t bytes = scan->columns * (int64_t)sizeof(WORK);
    if (scan->done > 0 || scan->columns >= BAND_ROWS * LANES)
        return false;
    if (2 * scan->columns <= LANES && scan->plane.pitch == bytes && scan->pitch == bytes)
        TYPED(scan_tiny_planes)(combiner, scan, scan->rows, (int)scan->columns, 1);
    else if (scan->columns <= LANES)
        TYPED(scan_short_rows)(combiner, 1, scan);
    else if (scan->columns <= 2 * LANES)
        TYPED(scan_short_rows)(combiner, 2, scan);
    else if (scan->columns <= 3 * LANES)
        TYPED(scan_short_rows)(combiner, 3, scan);
    else if (scan->columns <= 4 * LANES)
        TYPED(scan_short_rows)(combiner, 4, scan);
    else if (!WORK_IS_FLOAT && combiner != COMBINE_ADD)
        return false;
    else if (scan->columns <= 5 * LANES)
        TYPED(scan_short_rows)(combiner, 5, scan);
    else if (scan->columns <= 6 * LANES)
        TYPED(scan_short_rows)(combiner, 6, scan);
    else if (scan->columns <= 7 * LANES)
        TYPED(scan_short_rows)(combiner, 7, scan);
    else
        TYPED(scan_short_rows)(combiner, BAND_ROWS, scan);
    return true;
}

INLINE void TYPED(scan_rows)(enum combiner combiner, const struct scan *call) {
    const struct scan scan = *call;
    const int64_t block = BAND_ROWS * LANES;
    if (TYPED(scan_whole_rows)(combiner, &scan))
        return;
    for (int64_t row = 0; row < scan.rows; row++) {
        const char *from = scan.plane.data + row * scan.plane.pitch;
        char *to = scan.result + row * scan.pitch;
        int64_t column = 0;
        for (; column + block <= scan.columns;
             column += block, from += BAND_ROWS * VECTOR_BYTES, to += BAND_ROWS * VECTOR_BYTES)
            TYPED(scan_block)(combiner, &scan, from, to, scan.done + column, block);
        if (column < scan.columns)
            TYPED(scan_block)(combiner, &scan, from, to, scan.done + column, (scan.columns - column) % block);
    }
}

/* One vector of each of `rows` rows, BAND_ROWS at most, from row `first`. */
INLINE void TYPED(scan_down)(enum combiner combiner, const struct scan *scan, int64_t first, int64_t rows,
                             int64_t at, int lanes, int64_t ahead, VECTOR v[BAND_ROWS]) {
    const char *from = scan->plane.data + first * scan->plane.pitch + at;
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++) {
        const char *row = moved(from, i * scan->plane.pitch);
        if (ahead)
            prefetch(row, ahead * scan->plane.pitch);
        v[i] = i >= rows ? (VECTOR){0} : TYPED(load_lanes)(row, lanes);
    }
    if (scan->done + first == 0)
        v[0] += 0;
    TYPED(scan_band)(combiner, false, v);
    TYPED(carry)(combiner, false, v, scan->levels + at, scan->level_pitch, scan->done + first, BAND_ROWS);
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++)
        v[i] = TYPED(canonical)(v[i]);
}

/* A line of each row of a band. Non-temporal stores must fill a line all at once. */
INLINE void TYPED(scan_lines)(enum combiner combiner, const struct scan *scan, int64_t first, int64_t at,
                              int64_t ahead) {
    enum { VECTORS = LINE_BYTES / VECTOR_BYTES };
    char *to = scan->result + first * scan->pitch + at;
    VECTOR v[VECTORS][BAND_ROWS];
    UNROLLED
    for (int k = 0; k < VECTORS; k++)
        TYPED(scan_down)(combiner, scan, first, BAND_ROWS, at + k * VECTOR_BYTES, LANES, k ? 0 : ahead, v[k]);
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++) {
        if (ahead && !scan->is_non_temporal)
            prefetch(to, (i + ahead) * scan->pitch);
        UNROLLED
        for (int k = 0; k < VECTORS; k++)
            TYPED(store_result)(scan->is_non_temporal, to + i * scan->pitch + k * VECTOR_BYTES, v[k][i]);
    }
}

/* The same for BURST_BYTES of each row, which are written a row at a time. */
INLINE void TYPED(scan_burst)(enum combiner combiner, const struct scan *scan, int64_t first, int64_t at,
                              int64_t ahead) {
    enum { VECTORS = BURST_BYTES / VECTOR_BYTES };
    VECTOR held[VECTORS][BAND_ROWS];
#pragma GCC unroll 1
    for (int k = 0; k < VECTORS; k++)
        TYPED(scan_down)(combiner, scan, first, BAND_ROWS, at + k * VECTOR_BYTES, LANES, ahead, held[k]);
#pragma GCC unroll 1
    for (int i = 0; i < BAND_ROWS; i++) {
        char *to = scan->result + (first + i) * scan->pitch + at;
        for (int k = 0; k < VECTORS; k++)
            TYPED(store_result)(true, to + k * VECTOR_BYTES, held[k][i]);
    }
}

/* Sums down rows with no gaps, of which a vector holds a power of two. Lanes pick from the same column where those of one
 * scan pick from their neighbours. It does whole blocks, and moves `scan` past them. */
static void TYPED(scan_narrow_rows)(struct scan *scan) {
    enum { MOST_LEVELS = 3 };
    const int columns = (int)scan->columns, width = columns * (int)sizeof(WORK) / 4;
    const int levels = 31 - __builtin_clz((unsigned)(VECTOR_WORDS / width)), lanes = columns << levels;
    const int64_t block = BAND_ROWS << levels, step = scan->pitch << levels;
    const vector_i32 word = {WORD_NUMBERS}, row = small_quotients(word, width), column = word - row * width;
    const vector_i32 last_row = column + ((1 << levels) - 1) * width;
    for (; scan->rows >= block && scan->done % block == 0; scan->rows -= block, scan->done += block) {
        VECTOR v[BAND_ROWS];
        prefetch_range(scan->plane.data, tuning.prefetch_bytes, BAND_ROWS * VECTOR_BYTES);
        UNROLLED
        for (int i = 0; i < BAND_ROWS; i++) {
            v[i] = TYPED(load_first)(scan->plane.data + i * step, lanes) + 0;
            UNROLLED
            for (int level = 0; level < MOST_LEVELS && level < levels; level++) {
                const int32_t half = 1 << level;
                const vector_i32 ends =
                    pick_words((vector_i32)v[i], column + ((row & -2 * half) + (half - 1)) * width);
                v[i] = TYPED(combine)(COMBINE_ADD, (VECTOR)(ends & ((row & half) != 0)), v[i]);
            }
        }
        TYPED(scan_vectors)(COMBINE_ADD, &last_row, BAND_ROWS, v);
        const uint64_t absorbed = (uint64_t)(scan->done & ~(scan->done + block));
        VECTOR subtree = v[BAND_ROWS - 1];
        for (uint64_t bits = (uint64_t)scan->done; bits; bits &= bits - 1) {
            const VECTOR level = TYPED(load)(scan->levels + __builtin_ctzll(bits) * scan->level_pitch);
            const VECTOR before = (VECTOR)pick_words((vector_i32)level, column);
            UNROLLED
            for (int i = 0; i < BAND_ROWS; i++)
                v[i] = TYPED(combine)(COMBINE_ADD, before, v[i]);
            subtree = bits & absorbed ? v[BAND_ROWS - 1] : subtree;
        }
        TYPED(store)
        (scan->levels + __builtin_ctzll((uint64_t)(scan->done + block)) * scan->level_pitch,
         (VECTOR)pick_words((vector_i32)subtree, last_row));
        UNROLLED
        for (int i = 0; i < BAND_ROWS; i++)
            TYPED(store_first)(scan->result + i * step, TYPED(canonical)(v[i]), lanes);
        scan->plane.data += BAND_ROWS * step;
        scan->result += BAND_ROWS * step;
    }
}

INLINE void TYPED(scan_columns)(enum combiner combiner, const struct scan *call) {
    struct scan rest = *call;
    if (rows_share_a_vector(call, sizeof(WORK), VECTOR_BYTES))
        TYPED(scan_narrow_rows)(&rest);
    const struct scan scan = rest;
    const int64_t bytes = scan.columns * (int64_t)sizeof(WORK);
    const int64_t ahead = rows_are_streams(bytes) ? 0 : rows_ahead(bytes, 1, BAND_ROWS);
    /* Rows that are whole pages apart get in each other's way on their way to memory. */
    const bool bursts = tuning.reads_streams && scan.is_non_temporal && scan.pitch % PAGE_BYTES == 0;
    for (int64_t first = 0; first < scan.rows; first += BAND_ROWS) {
        const int64_t rows = scan.rows - first;
        int64_t at = 0;
        for (; bursts && rows >= BAND_ROWS && at + BURST_BYTES <= bytes; at += BURST_BYTES)
            TYPED(scan_burst)(combiner, &scan, first, at, ahead);
        for (; rows >= BAND_ROWS && at + LINE_BYTES <= bytes; at += LINE_BYTES)
            TYPED(scan_lines)(combiner, &scan, first, at, ahead);
        for (; VECTOR_BYTES < LINE_BYTES && rows >= BAND_ROWS && at + VECTOR_BYTES <= bytes;
             at += VECTOR_BYTES) {
            VECTOR v[BAND_ROWS];
            prefetch_range(scan.plane.data + first * scan.plane.pitch, ahead * scan.plane.pitch,
                           scan.plane.pitch == bytes ? BAND_ROWS * bytes : 0);
            TYPED(scan_down)
            (combiner, &scan, first, BAND_ROWS, at, LANES, scan.plane.pitch == bytes ? 0 : ahead, v);
            UNROLLED
            for (int i = 0; i < BAND_ROWS; i++)
                TYPED(store)(scan.result + (first + i) * scan.pitch + at, v[i]);
        }
        for (; at < bytes; at += VECTOR_BYTES) {
            const int lanes = TYPED(lanes_for)((bytes - at) / (int64_t)sizeof(WORK));
            VECTOR v[BAND_ROWS];
            TYPED(scan_down)(combiner, &scan, first, rows, at, lanes, ahead, v);
            UNROLLED
            for (int i = 0; i < BAND_ROWS; i++)
                if (i < rows)
                    TYPED(store_first)(scan.result + (first + i) * scan.pitch + at, v[i], lanes);
        }
    }
}

/* One vector of each row of a plane that has up to `most`, a power of two. */
INLINE void TYPED(scan_short_plane)(const struct scan *scan, int most, const char *x, char *out, int lanes) {
    VECTOR v[BAND_ROWS] = {{0}};
    UNROLLED
    for (int i = 0; i < most; i++)
        if (i < scan->rows) {
            prefetch_near(x + i * scan->plane.pitch, 2 * NEAR_BYTES);
            v[i] = TYPED(load_lanes)(x + i * scan->plane.pitch, lanes);
        }
    v[0] += 0;
    TYPED(scan_vectors)(COMBINE_ADD, NULL, most, v);
    UNROLLED
    for (int i = 0; i < most; i++)
        if (i < scan->rows && lanes == LANES) {
            prefetch_near(out + i * scan->pitch, 2 * NEAR_BYTES);
            TYPED(store)(out + i * scan->pitch, TYPED(canonical)(v[i]));
        } else if (i < scan->rows) {
            TYPED(store_first)(out + i * scan->pitch, TYPED(canonical)(v[i]), lanes);
        }
}

INLINE void TYPED(scan_short_planes)(const struct scan *call, int most, const int64_t *from,
                                     const int64_t *to, int64_t count) {
    const struct scan scan = *call;
    for (int64_t plane = 0; plane < count; plane++) {
        const char *x = scan.plane.data + from[plane] * (int64_t)sizeof(WORK);
        char *out = scan.result + to[plane] * (int64_t)sizeof(WORK);
        int64_t left = scan.columns;
        for (; left >= LANES; left -= LANES, x += VECTOR_BYTES, out += VECTOR_BYTES)
            TYPED(scan_short_plane)(&scan, most, x, out, LANES);
        if (left > 0)
            TYPED(scan_short_plane)(&scan, most, x, out, (int)left & (LANES - 1));
    }
}

/* They need no counter, and a call for each would cost more than its work. */
static void TYPED(down_short_planes)(const struct scan *call, const int64_t *from, const int64_t *to,
                                     int64_t count) {
    if (!from)
        TYPED(scan_tiny_planes)(COMBINE_ADD, call, count, (int)call->rows, (int)call->columns);
    else if (call->rows <= 2)
        TYPED(scan_short_planes)(call, 2, from, to, count);
    else if (call->rows <= 4)
        TYPED(scan_short_planes)(call, 4, from, to, count);
    else
        TYPED(scan_short_planes)(call, BAND_ROWS, from, to, count);
}

#if WORK_IS_FLOAT
#include "scan_products.inc"
#endif

static bool TYPED(multiply_short_rows)(const struct scan *call) {
    const struct scan scan = *call;
    return WORK_IS_FLOAT && TYPED(scan_whole_rows)(COMBINE_MUL, &scan);
}

static void TYPED(along_rows)(const struct scan *scan) {
    if (scan->combiner == COMBINE_ADD)
        TYPED(scan_rows)(COMBINE_ADD, scan);
    else
#if WORK_IS_FLOAT
        TYPED(multiply_rows)(scan);
#else
        TYPED(scan_rows)(COMBINE_MUL, scan);
#endif
}

static void TYPED(down_columns)(const struct scan *scan) {
    if (scan->combiner == COMBINE_ADD)
        TYPED(scan_columns)(COMBINE_ADD, scan);
    else
#if WORK_IS_FLOAT
        TYPED(multiply_columns)(scan);
#else
        TYPED(scan_columns)(COMBINE_MUL, scan);
#endif
}

const struct scan_kernels IN_THIS_SET(TYPED(scan_kernels)) = {
    TYPED(along_rows), TYPED(down_columns), TYPED(down_short_planes), TYPED(multiply_short_rows)};
