/* Exact sums at the speed of plain ones. Floats add with no rounding at all while their exponents are near
 * enough, so a chunk is summed in float64, and its largest and smallest terms then show whether that was exact.
 * Only a chunk that fails goes term by term, into bins by exponent. */
#include "prefetch.h"

#include <axfold/kit/wide.h>

/* The most terms that one sum in float64 takes, as powers of two. */
enum { ROW_CHUNK_BITS = 10, COLUMN_CHUNK_BITS = 7 };

enum { BATCH = 128, SHORT_ROWS = 8 };

/* In each lane, the range of the terms' magnitudes: the highest word of each, shifted left past its sign. */
struct span {
    vector_u32 largest, smallest; /* the latter less one, so that zeros do not count */
};

INLINE struct span empty_span(void) {
    return (struct span){{0}, ~(vector_u32){0}};
}

INLINE void widen_span(struct span *span, vector_u32 magnitudes, vector_u32 less_one) {
    span->largest = higher_words(span->largest, magnitudes);
    span->smallest = lower_words(span->smallest, less_one);
}

INLINE vector_i32 load_whole(const char *from) {
    vector_i32 value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* Vectors `step` apart. All have `words` words, but the last, which has `last_words`. */
struct strip {
    const char *from;
    int64_t step, count, ahead;
    int words, last_words;
};

/* Calls `visit` on a strip's vectors, four at a time. */
#define FOR_FOUR_VECTORS(strip, visit)                                                                       \
    for (int64_t first = 0; first < (strip).count; first += 4) {                                             \
        const char *from = (strip).from + first * (strip).step;                                              \
        vector_i32 v[4];                                                                                     \
        load_four(&(strip), from, (strip).count - first, v);                                                 \
        visit;                                                                                               \
    }

INLINE void load_four(const struct strip *strip, const char *from, int64_t left, vector_i32 v[4]) {
    const bool is_whole = left > 4 && strip->words == VECTOR_WORDS;
    UNROLLED
    for (int i = 0; i < 4; i++, from = moved(from, strip->step)) {
        if (strip->ahead && strip->step == VECTOR_BYTES)
            prefetch_near(from, strip->ahead);
        else if (strip->ahead)
            prefetch(from, strip->ahead);
        v[i] = is_whole   ? load_whole(from)
               : i < left ? load_words(from, i + 1 == left ? strip->last_words : strip->words)
                          : (vector_i32){0};
    }
}

/* Terms with no gaps: a row where it is, or a column copied to `room`. */
INLINE const void *side_by_side(const char *from, int64_t step, int count, size_t bytes, void *room) {
    if (step == (int64_t)bytes)
        return from;
    for (int i = 0; i < count; i++)
        memcpy((char *)room + (size_t)i * bytes, from + i * step, bytes);
    return room;
}

/* The sum of the lanes. It is exact where any order is. */
INLINE double sum_lanes(vector_f64 lanes) {
    UNROLLED
    for (int distance = 2; distance < VECTOR_WORDS; distance *= 2)
        lanes += (vector_f64)pick_words((vector_i32)lanes, (vector_i32){WORD_NUMBERS} ^ distance);
    return lanes[0];
}

/* Gives every lane the span of all. */
INLINE void share_span(struct span *span) {
    UNROLLED
    for (int distance = 1; distance < VECTOR_WORDS; distance *= 2) {
        const vector_i32 other = (vector_i32){WORD_NUMBERS} ^ distance;
        widen_span(span, (vector_u32)pick_words((vector_i32)span->largest, other),
                   (vector_u32)pick_words((vector_i32)span->smallest, other));
    }
}

/* ---- float32 ------------------------------------------------------------------------------------------- */

/* `sum` is a whole number of the accumulator's units. */
static void add_double_32(axf_wide32 *wide, double sum) {
    if (sum == 0)
        return;
    const uint64_t bits = axf_bits_f64(sum), significand = (bits & UINT64_C(0xfffffffffffff)) | UINT64_C(1)
                                                                                                    << 52;
    const int shift = (int)(bits >> 52 & 0x7ff) - 1075 - AXF_WIDE32_UNIT;
    axf_words_add(wide->words, AXF_WIDE32_WORDS, bits >> 63, shift < 0 ? significand >> -shift : significand,
                  shift < 0 ? 0 : shift);
}

/* A bin spans 8 exponents, so it adds 2^22 terms exactly. Neighbours take turns among its copies. Vectors work
 * out where a batch goes, which leaves one addition for each term. */
static void add_by_bins_32(axf_wide32 *wide, const float *terms, int count) {
    enum { BINS = 32, COPIES = 4 };
    double bins[BINS * COPIES] = {0}, values[BATCH];
    uint32_t places[BATCH];
    for (int size; count > 0; count -= size, terms += size) {
        size = count < BATCH ? count : BATCH;
        prefetch_range(terms, sizeof *terms << ROW_CHUNK_BITS, BATCH * sizeof *terms);
#pragma omp simd
        for (int i = 0; i < size; i++) {
            places[i] = (axf_bits_f32(terms[i]) >> 26 & (BINS - 1)) * COPIES + ((uint32_t)i & (COPIES - 1));
            values[i] = terms[i];
        }
#pragma GCC unroll 8
        for (int i = 0; i < size; i++)
            bins[places[i]] += values[i];
    }
    for (const double *bin = bins; bin < bins + BINS * COPIES; bin += COPIES)
        add_double_32(wide, (bin[0] + bin[1]) + (bin[2] + bin[3]));
}

static void add_terms_32(axf_wide32 *wide, const char *from, int64_t step, int count, bool is_finite) {
    float column[1 << COLUMN_CHUNK_BITS];
    const float *terms = side_by_side(from, step, count, sizeof *column, column);
    for (int i = 0; !is_finite && i < count; i++)
        axf_wide32_add(wide, terms[i]);
    if (is_finite)
        add_by_bins_32(wide, terms, count);
}

INLINE void add_four_32(const vector_i32 v[4], struct span *span, vector_f64 sums[2]) {
    vector_f64 halves[4][2];
    UNROLLED
    for (int i = 0; i < 4; i++) {
        widen_span(span, (vector_u32)v[i] << 1, ((vector_u32)v[i] << 1) - 1);
        halves[i][0] = half_as_doubles((vector_f32)v[i], 0);
        halves[i][1] = half_as_doubles((vector_f32)v[i], 1);
    }
    UNROLLED
    for (int half = 0; half < 2; half++)
        sums[half] += (halves[0][half] + halves[1][half]) + (halves[2][half] + halves[3][half]);
}

INLINE bool adds_exactly_32(uint32_t largest, uint32_t smallest, int chunk_bits) {
    const int top = (int)(largest >> 24), bottom = (int)(smallest >> 24);
    return top < 0xff && top - bottom + 24 + chunk_bits <= 53;
}

/* Adds `sum`, if the span shows it to be exact, and else the terms themselves. */
INLINE void settle_32(axf_wide32 *wide, double sum, uint32_t largest, uint32_t smallest, int chunk_bits,
                      const char *from, int64_t step, int64_t count) {
    if (adds_exactly_32(largest, smallest, chunk_bits))
        add_double_32(wide, sum);
    else
        add_terms_32(wide, from, step, (int)count, largest >> 24 < 0xff);
}

/* One span serves SHORT_ROWS rows, each no longer than a column's chunk. False if it is too wide for exact totals. */
INLINE bool sum_short_rows_32(struct strip row, int64_t pitch, double totals[SHORT_ROWS]) {
    struct span span = empty_span();
    for (int i = 0; i < SHORT_ROWS; i++, row.from = moved(row.from, pitch)) {
        vector_f64 sums[2] = {{0}};
        FOR_FOUR_VECTORS(row, add_four_32(v, &span, sums))
        totals[i] = sum_lanes(sums[0] + sums[1]);
    }
    share_span(&span);
    return adds_exactly_32(span.largest[0], span.smallest[0], COLUMN_CHUNK_BITS);
}

INLINE void add_strip_32(bool is_row, struct strip strip, int64_t terms, axf_wide32 *wide) {
    struct span span = empty_span();
    vector_f64 sums[2] = {{0}};
    FOR_FOUR_VECTORS(strip, add_four_32(v, &span, sums))
    if (is_row) {
        share_span(&span);
        settle_32(wide, sum_lanes(sums[0] + sums[1]), span.largest[0], span.smallest[0], ROW_CHUNK_BITS,
                  strip.from, 4, terms);
    }
    for (int lane = 0; !is_row && lane < strip.words; lane++)
        settle_32(wide + lane, sums[lane / (VECTOR_WORDS / 2)][lane % (VECTOR_WORDS / 2)], span.largest[lane],
                  span.smallest[lane], COLUMN_CHUNK_BITS, strip.from + 4 * lane, strip.step, terms);
}

/* ---- float64 -------------------------------------------------------------------------------------------
 * Adding and subtracting a large enough constant splits a term, with no error, into a high part on a fixed grid
 * and the rest. The high parts always add exactly, and the rests do if the span is small. */

/* A bin spans 32 exponents. It is two integers: of the terms' low 32 bits, and of the rest. */
static void add_by_bins_64(axf_wide64 *wide, const double *terms, int count) {
    typedef uint64_t pair __attribute__((vector_size(16)));
    pair bins[2 * AXF_WIDE64_WORDS] = {{0}};
    uint64_t places[BATCH], low[BATCH], high[BATCH];
    for (int size; count > 0; count -= size, terms += size) {
        size = count < BATCH ? count : BATCH;
        prefetch_range(terms, sizeof *terms << ROW_CHUNK_BITS, BATCH * sizeof *terms);
#pragma omp simd
        for (int i = 0; i < size; i++) {
            const uint64_t bits = axf_bits_f64(terms[i]), biased = bits >> 52 & 0x7ff,
                           shift = biased - (biased != 0);
            const uint64_t sign = 0 - (bits >> 63), significand = (bits & ~AXF_SIGN_F64) - (shift << 52);
            places[i] = shift / 32;
            low[i] = ((significand << shift % 32 & UINT32_MAX) ^ sign) - sign;
            high[i] = (significand >> (32 - shift % 32) ^ sign) - sign;
        }
#pragma GCC unroll 8
        for (int i = 0; i < size; i++)
            bins[places[i]] += (pair){low[i], high[i]};
    }
    uint64_t words[AXF_WIDE64_WORDS] = {0};
    int64_t carry = 0;
    for (int i = 0; i < 2 * AXF_WIDE64_WORDS; i++) {
        carry += (int64_t)bins[i][0];
        words[i / 2] |= (uint64_t)(uint32_t)carry << i % 2 * 32;
        carry = (carry >> 32) + (int64_t)bins[i][1];
    }
    axf_words_merge(wide->words, words, AXF_WIDE64_WORDS);
}

static void add_terms_64(axf_wide64 *wide, const char *from, int64_t step, int count, bool is_finite) {
    double column[1 << COLUMN_CHUNK_BITS];
    const double *terms = side_by_side(from, step, count, sizeof *column, column);
    for (int i = 0; !is_finite && i < count; i++)
        axf_wide64_add(wide, terms[i]);
    if (is_finite)
        add_by_bins_64(wide, terms, count);
}

INLINE void measure_four_64(const vector_i32 v[4], struct span *span) {
    UNROLLED
    for (int i = 0; i < 4; i++)
        widen_span(span, (vector_u32)((vector_u64)v[i] << 1), (vector_u32)(((vector_u64)v[i] << 1) - 1));
}

INLINE void split_four_64(const vector_i32 v[4], vector_f64 splitter, vector_f64 sums[2]) {
    vector_f64 high[4], rest[4];
    UNROLLED
    for (int i = 0; i < 4; i++) {
        high[i] = ((vector_f64)v[i] + splitter) - splitter;
        rest[i] = (vector_f64)v[i] - high[i];
    }
    sums[0] += (high[0] + high[1]) + (high[2] + high[3]);
    sums[1] += (rest[0] + rest[1]) + (rest[2] + rest[3]);
}

/* Whether the splitter is finite, and the sum of the rests fits in 53 bits above the smallest term's last place. */
INLINE bool splits_exactly(int top, int bottom, int chunk_bits) {
    return top + chunk_bits + 2 < 0x7ff && top - bottom + 2 * chunk_bits + 1 <= 53;
}

INLINE void add_strip_64(bool is_row, struct strip strip, int64_t terms, axf_wide64 *wide) {
    const int chunk_bits = is_row ? ROW_CHUNK_BITS : COLUMN_CHUNK_BITS;
    struct span span = empty_span();
    FOR_FOUR_VECTORS(strip, measure_four_64(v, &span))
    /* Only the high word of each lane counts. */
    const vector_i32 high_word = (vector_i32){WORD_NUMBERS} | 1;
    span = (struct span){(vector_u32)pick_words((vector_i32)span.largest, high_word),
                         (vector_u32)pick_words((vector_i32)span.smallest, high_word)};
    if (is_row)
        share_span(&span);
    /* With terms under 2^(e+1), it is 1.5 * 2^(e + chunk_bits + 2). No rest is then
     * above 2^(e + chunk_bits - 51). */
    const vector_u64 tops = (vector_u64)span.largest >> 53, bottoms = (vector_u64)span.smallest >> 53;
    const vector_f64 splitter = (vector_f64)((tops + (uint64_t)chunk_bits + 2) << 52 | UINT64_C(1) << 51);
    vector_f64 sums[2] = {{0}};
    strip.ahead = 0;
    if (!is_row || splits_exactly((int)tops[0], (int)bottoms[0], chunk_bits))
        FOR_FOUR_VECTORS(strip, split_four_64(v, splitter, sums))
    for (int lane = 0; lane < (is_row ? 1 : strip.words / 2); lane++) {
        const int top = (int)tops[lane], bottom = (int)bottoms[lane];
        if (!splits_exactly(top, bottom, chunk_bits)) {
            add_terms_64(wide + lane, strip.from + 8 * lane, is_row ? 8 : strip.step, (int)terms,
                         top < 0x7ff);
            continue;
        }
        for (int part = 0; part < 2; part++)
            axf_wide64_add(wide + lane, is_row ? sum_lanes(sums[part]) : sums[part][lane]);
    }
}

/* ---- Planes -------------------------------------------------------------------------------------------- */

INLINE void add_strip(int bytes, bool is_row, struct strip strip, int64_t terms, void *sums, int64_t number) {
    if (bytes == 4)
        add_strip_32(is_row, strip, terms, (axf_wide32 *)sums + number);
    else
        add_strip_64(is_row, strip, terms, (axf_wide64 *)sums + number);
}

INLINE struct strip row_strip(int bytes, const char *from, int64_t terms) {
    const int64_t lanes = VECTOR_BYTES / bytes;
    const int last_words = (int)((terms - 1) % lanes + 1) * bytes / 4;
    return (struct strip){from,         VECTOR_BYTES, (terms + lanes - 1) / lanes, NEAR_STREAM_BYTES,
                          VECTOR_WORDS, last_words};
}

INLINE void add_plane(int bytes, struct plane plane, int64_t rows, int64_t columns, bool down, void *sums) {
    const int64_t lanes = VECTOR_BYTES / bytes, chunk = INT64_C(1)
                                                        << (down ? COLUMN_CHUNK_BITS : ROW_CHUNK_BITS);
    int64_t row = 0;
    double totals[SHORT_ROWS];
    while (bytes == 4 && !down && columns <= 1 << COLUMN_CHUNK_BITS && row + SHORT_ROWS <= rows &&
           sum_short_rows_32(row_strip(bytes, plane.data + row * plane.pitch, columns), plane.pitch, totals))
        for (int i = 0; i < SHORT_ROWS; i++)
            add_double_32((axf_wide32 *)sums + row++, totals[i]);
    for (; row < rows; row += down ? chunk : 1)
        for (int64_t column = 0; column < columns; column += down ? lanes : chunk) {
            const char *from = plane.data + row * plane.pitch + column * bytes;
            const int64_t left = down ? rows - row : columns - column, terms = left < chunk ? left : chunk;
            if (down) {
                const int words = (int)(columns - column < lanes ? columns - column : lanes) * bytes / 4;
                add_strip(bytes, false,
                          (struct strip){from, plane.pitch, terms, chunk * plane.pitch, words, words}, terms,
                          sums, column);
            } else {
                add_strip(bytes, true, row_strip(bytes, from, terms), terms, sums, row);
            }
        }
}

void IN_THIS_SET(add_exactly)(axf_dtype type, struct plane plane, int64_t rows, int64_t columns, bool down,
                              void *sums) {
    if (type == AXF_FLOAT32)
        add_plane(4, plane, rows, columns, down, sums);
    else
        add_plane(8, plane, rows, columns, down, sums);
}

/* ---- Whole groups of float32, which mostly need no accumulator ----------------------------------------- */

static_assert(LONGEST_ROUNDED_GROUP <= 1 << COLUMN_CHUNK_BITS, "such a group is one chunk");

static float round_group(const char *from, int64_t step, int64_t count) {
    axf_wide32 wide = {0};
    add_plane(4, (struct plane){from, step}, step == 4 ? 1 : count, step == 4 ? count : 1, step != 4, &wide);
    return (float)axf_wide32_round(&wide, 1, AXF_FLOAT32);
}

static void round_rows(struct plane plane, int64_t rows, int64_t columns, float *sums) {
    /* The last rows overlap those before them. */
    for (int64_t next = 0; next < rows; next += SHORT_ROWS) {
        const int64_t row = next + SHORT_ROWS <= rows || next == 0 ? next : rows - SHORT_ROWS;
        const char *from = plane.data + row * plane.pitch;
        double totals[SHORT_ROWS];
        if (rows >= SHORT_ROWS && sum_short_rows_32(row_strip(4, from, columns), plane.pitch, totals))
            for (int i = 0; i < SHORT_ROWS; i++)
                sums[row + i] = (float)totals[i];
        else
            for (int i = 0; i < SHORT_ROWS && row + i < rows; i++)
                sums[row + i] = round_group(from + i * plane.pitch, 4, columns);
    }
}

static void round_columns(struct plane plane, int64_t rows, int64_t columns, float *sums) {
    for (int64_t column = 0; column < columns; column += VECTOR_WORDS) {
        const int words = (int)(columns - column < VECTOR_WORDS ? columns - column : VECTOR_WORDS);
        const struct strip strip = {plane.data + 4 * column, plane.pitch, rows, NEAR_BYTES, words, words};
        struct span span = empty_span();
        vector_f64 halves[2] = {{0}};
        FOR_FOUR_VECTORS(strip, add_four_32(v, &span, halves))
        double totals[VECTOR_WORDS];
        memcpy(totals, halves, sizeof totals);
#pragma omp simd
        for (int lane = 0; lane < VECTOR_WORDS; lane++)
            sums[column + lane] = (float)totals[lane];
        struct span all = span;
        share_span(&all);
        if (adds_exactly_32(all.largest[0], all.smallest[0], COLUMN_CHUNK_BITS))
            continue;
        for (int lane = 0; lane < words; lane++)
            if (!adds_exactly_32(span.largest[lane], span.smallest[lane], COLUMN_CHUNK_BITS))
                sums[column + lane] = round_group(strip.from + 4 * lane, plane.pitch, rows);
    }
}

void IN_THIS_SET(round_exactly)(struct plane plane, int64_t rows, int64_t columns, bool down, float *sums) {
    (down ? round_columns : round_rows)(plane, rows, columns, sums);
}
