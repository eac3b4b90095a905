/* Folds of narrow integers, in any order. An extreme is the signed min of elements with some bits flipped. A sum adds
 * them in lanes of twice their width, unsigned, with the top bit of a signed one flipped. The last vector of a row
 * overlaps the one before it. */
#include "convert.h"
#include "prefetch.h"

enum { SEARCH_PIECE_BYTES = 8192, MOST_SHORT_VECTORS = 4 };

/* All but `flip` are constants, for which a loop is specialised. */
struct folding {
    int bytes;
    bool is_sum, takes_truths;
    vector_i32 flip;
};

INLINE vector_i32 load_vector(const void *from) {
    vector_i32 value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE vector_i32 equal_lanes(int bytes, vector_i32 a, vector_i32 b) {
    return bytes == 1   ? (vector_i32)((vector_i8)a == (vector_i8)b)
           : bytes == 2 ? (vector_i32)((vector_i16)a == (vector_i16)b)
           : bytes == 4 ? a == b
                        : (vector_i32)((vector_i64)a == (vector_i64)b);
}

/* The memory that one vector takes. */
INLINE int64_t load_bytes(struct folding how) {
    return how.is_sum ? VECTOR_BYTES / 2 : VECTOR_BYTES;
}

INLINE vector_i32 take(struct folding how, const char *from) {
    const uint64_t one = 1;
    const vector_i32 value =
        how.is_sum ? load_widened(from, how.bytes, 2 * how.bytes, false) : load_vector(from);
    if (how.is_sum && how.takes_truths)
        return ~equal_lanes(2 * how.bytes, value, (vector_i32){0}) & splat_lanes(2 * how.bytes, &one);
    return value ^ how.flip;
}

/* No lane of a sum overflows into the next. */
INLINE vector_i32 combine(struct folding how, vector_i32 a, vector_i32 b) {
    return how.is_sum ? (vector_i32)((vector_u64)a + (vector_u64)b) : min_lanes(how.bytes, a, b);
}

INLINE vector_i32 fold_band(struct folding how, const char *from, int64_t pitch, int64_t ahead) {
    vector_i32 v[BAND_ROWS];
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++, from = next_row(from, pitch)) {
        if (ahead)
            prefetch(from, ahead);
        v[i] = take(how, from);
    }
    UNROLLED
    for (int left = BAND_ROWS / 2; left > 0; left /= 2)
        for (int i = 0; i < left; i++)
            v[i] = combine(how, v[i], v[i + left]);
    return v[0];
}

/* How many elements the lane of a sum can take. */
INLINE int64_t lane_capacity(struct folding how) {
    return how.bytes == 1 && !how.takes_truths ? 1 << 8 : 1 << 15;
}

/* ---- Rows ---------------------------------------------------------------------------------------------- */

/* Adds the lanes of a sum to lanes of 64 bits. */
INLINE vector_i32 flush(struct folding how, vector_i32 total, vector_i32 part) {
    vector_u64 words = (vector_u64)part;
    if (how.is_sum && how.bytes == 1)
        words = (words & UINT64_C(0xffff0000ffff)) + (words >> 16 & UINT64_C(0xffff0000ffff));
    if (how.is_sum && how.bytes <= 2)
        words = (words & UINT32_MAX) + (words >> 32);
    return combine(how, total, (vector_i32)words);
}

/* A row of so many bytes becomes one vector. A long one may be read as eight streams. */
INLINE vector_i32 fold_row(struct folding how, const char *from, int64_t bytes, int64_t ahead) {
    const int64_t step = load_bytes(how), bands = (bytes - 1) / (BAND_ROWS * step), last = bytes - step;
    const bool is_split = rows_are_streams(bands * step);
    vector_i32 total = take(how, from + last);
    if (how.is_sum) {
        /* The last vector gives only what no whole one holds. */
        const vector_i8 places = (vector_i8)((vector_i32){WORD_NUMBERS} * 0x04040404 + 0x03020100);
        total =
            flush(how, (vector_i32){0}, total & (vector_i32)(places >= (int8_t)(2 * (-bytes & (step - 1)))));
    }
    int64_t band = 0;
    while (band < bands) {
        const int64_t most = band + lane_capacity(how) / BAND_ROWS, end = most < bands ? most : bands;
        vector_i32 part = how.is_sum ? (vector_i32){0} : total;
        for (; is_split && band < end; band++)
            part = combine(how, part, fold_band(how, from + band * step, bands * step, 0));
        for (; band < end; band++) {
            if (ahead)
                prefetch_range(from + band * BAND_ROWS * step, ahead, BAND_ROWS * step);
            part = combine(how, part, fold_band(how, from + band * BAND_ROWS * step, step, 0));
        }
        total = flush(how, total, part);
    }
    vector_i32 part = how.is_sum ? (vector_i32){0} : total;
    for (int64_t at = band * BAND_ROWS * step; at < last; at += step)
        part = combine(how, part, take(how, from + at));
    if (ahead)
        prefetch_range(from + band * BAND_ROWS * step, ahead, bytes - band * BAND_ROWS * step);
    return flush(how, total, part);
}

/* The lowest lane, still flipped. */
INLINE int32_t lowest_lane(int bytes, vector_i32 value) {
    UNROLLED
    for (int distance = VECTOR_WORDS / 2; distance > 0; distance /= 2)
        value = min_lanes(bytes, value, pick_words(value, (vector_i32){WORD_NUMBERS} ^ distance));
    if (bytes <= 2)
        value = min_lanes(bytes, value, value >> 16);
    if (bytes == 1)
        value = min_lanes(bytes, value, value >> 8);
    return bytes == 1 ? (int8_t)value[0] : bytes == 2 ? (int16_t)value[0] : value[0];
}

INLINE int64_t row_distance(const struct integer_fold *fold, int64_t bytes) {
    if (fold->is_cached)
        return 0;
    return fold->plane.pitch == bytes || fold->rows == 1 || bytes > 4 * tuning.prefetch_bytes
               ? tuning.prefetch_bytes
               : rows_ahead(bytes, fold->plane.pitch, 1);
}

/* What flipping the top bit has added to each element. */
INLINE uint64_t excess_of(struct folding how) {
    return how.takes_truths ? 0 : ((vector_u64)how.flip)[0] & ((UINT64_C(1) << 8 * how.bytes) - 1);
}

INLINE void fold_rows(struct folding how, const struct integer_fold *call) {
    const struct integer_fold fold = *call;
    const int64_t bytes = fold.columns * how.bytes, ahead = row_distance(&fold, bytes);
    for (int64_t row = 0; row < fold.rows; row++) {
        vector_i32 total = fold_row(how, fold.plane.data + row * fold.plane.pitch, bytes, ahead);
        if (how.is_sum) {
            uint64_t sum = 0 - (uint64_t)fold.columns * excess_of(how);
            UNROLLED
            for (int lane = 0; lane < VECTOR_BYTES / 8; lane++)
                sum += ((vector_u64)total)[lane];
            ((uint64_t *)fold.result)[row] += sum;
            continue;
        }
        char *result = (char *)fold.result + row * how.bytes;
        total = combine(how, total, splat_lanes(how.bytes, result) ^ how.flip);
        const int32_t lowest = lowest_lane(how.bytes, total) ^ how.flip[0];
        memcpy(result, &lowest, (size_t)how.bytes);
    }
}

/* ---- Columns ------------------------------------------------------------------------------------------- */

/* Combines some rows with `lanes`, which has a vector for each of a row's. */
INLINE void fold_into_lanes(struct folding how, const struct integer_fold *fold, int64_t first, int64_t end,
                            char *lanes) {
    const int64_t bytes = fold->columns * how.bytes, pitch = fold->plane.pitch, step = load_bytes(how);
    const int64_t last = bytes - step;
    const int64_t ahead =
        fold->is_cached || rows_are_streams(bytes) ? 0 : rows_ahead(bytes, pitch, BAND_ROWS);
    for (int64_t row = first; row < end; row += BAND_ROWS)
        for (int64_t next = 0; next < bytes; next += step) {
            const int64_t at = next < last ? next : last;
            const char *from = fold->plane.data + row * pitch + at;
            char *to = lanes + (how.is_sum ? 2 * next : at);
            vector_i32 value = how.is_sum ? load_vector(to) : take(how, to);
            if (end - row >= BAND_ROWS)
                value = combine(how, value, fold_band(how, from, pitch, next % LINE_BYTES ? 0 : ahead));
            for (int64_t i = 0; end - row < BAND_ROWS && i < end - row; i++)
                value = combine(how, value, take(how, from + i * pitch));
            value = how.is_sum ? value : value ^ how.flip;
            memcpy(to, &value, sizeof value);
        }
}

INLINE void fold_columns(struct folding how, const struct integer_fold *call) {
    const struct integer_fold fold = *call;
    if (!how.is_sum) {
        fold_into_lanes(how, &fold, 0, fold.rows, fold.result);
        return;
    }
    _Alignas(VECTOR_BYTES) uint64_t lanes[MOST_INTEGER_COLUMNS + VECTOR_BYTES / 8];
    const int64_t bytes = 2 * how.bytes * fold.columns, last = (bytes - 1) & -VECTOR_BYTES;
    uint64_t *restrict sums = fold.result;
    for (int64_t first = 0; first < fold.rows; first += lane_capacity(how)) {
        const int64_t count = fold.rows - first < lane_capacity(how) ? fold.rows - first : lane_capacity(how);
        memset(lanes, 0, (size_t)last + VECTOR_BYTES);
        fold_into_lanes(how, &fold, first, first + count, (char *)lanes);
        memmove((char *)lanes + bytes - VECTOR_BYTES, (char *)lanes + last, VECTOR_BYTES);
        const uint64_t excess = (uint64_t)count * excess_of(how);
#pragma omp simd
        for (int64_t i = 0; i < fold.columns; i++) {
            uint16_t half;
            uint32_t word;
            memcpy(&half, (char *)lanes + 2 * i, sizeof half);
            memcpy(&word, (char *)lanes + 4 * i, sizeof word);
            sums[i] += (how.bytes == 1 ? half : how.bytes == 2 ? word : lanes[i]) - excess;
        }
    }
}

/* ---- argmin and argmax --------------------------------------------------------------------------------- */

/* The first or last element of a row that has these bits, or with `is_other` that has not. There is one. */
INLINE int64_t locate(int bytes, const char *row, int64_t length, int32_t wanted, bool is_other,
                      bool takes_last) {
    const vector_i32 pattern = splat_lanes(bytes, &wanted), other = splat_i32(-is_other);
    const int64_t last = length - VECTOR_BYTES;
    for (int64_t next = 0;; next += VECTOR_BYTES) {
        const int64_t ahead = next < last ? next : last, at = takes_last ? last - ahead : ahead;
        const vector_i32 matches = equal_lanes(bytes, load_vector(row + at), pattern) ^ other;
        const uint32_t words = top_bits(matches != 0);
        if (!words && next < last)
            continue;
        if (!words)
            return 0; /* another thread has overwritten it */
        const int word = takes_last ? 31 - __builtin_clz(words) : __builtin_ctz(words);
        const uint32_t bits = (uint32_t)matches[word];
        return (at + 4 * word + (takes_last ? 31 - __builtin_clz(bits) : __builtin_ctz(bits)) / 8) / bytes;
    }
}

/* Rows of up to so many `vectors` take no branch: the winner has the lowest number among the lanes that hold the extreme. */
INLINE void search_short_rows(struct folding how, int vectors, const struct integer_fold *call) {
    const struct integer_fold fold = *call;
    const int64_t bytes = fold.columns * how.bytes, ahead = row_distance(&fold, bytes);
    const int32_t worst = INT32_MAX >> (32 - 8 * how.bytes), reversal = -(int32_t)fold.takes_last;
    int64_t starts[MOST_SHORT_VECTORS];
    vector_i32 numbers[MOST_SHORT_VECTORS];
    for (int i = 0; i < vectors; i++) {
        starts[i] = (i + 1) * VECTOR_BYTES < bytes ? i * VECTOR_BYTES : bytes - VECTOR_BYTES;
        for (int64_t at = 0; at < VECTOR_BYTES; at += how.bytes)
            memcpy((char *)&numbers[i] + at, &(int32_t){(int32_t)((starts[i] + at) / how.bytes) ^ reversal},
                   (size_t)how.bytes);
    }
    for (int64_t number = 0; number < fold.rows; number++) {
        const char *row = fold.plane.data + number * fold.plane.pitch;
        vector_i32 v[MOST_SHORT_VECTORS], first = splat_lanes(how.bytes, &worst), lowest = first;
        UNROLLED
        for (int i = 0; i < vectors; i++) {
            if (ahead)
                prefetch(row + starts[i], ahead);
            v[i] = take(how, row + starts[i]);
            lowest = i ? min_lanes(how.bytes, lowest, v[i]) : v[i];
        }
        lowest = splat_lanes(how.bytes, &(int32_t){lowest_lane(how.bytes, lowest)});
        UNROLLED
        for (int i = 0; i < vectors; i++)
            first = blend_bytes(equal_lanes(how.bytes, v[i], lowest), min_lanes(how.bytes, first, numbers[i]),
                                first);
        const int64_t column = lowest_lane(how.bytes, first) ^ reversal;
        ((axf_pair *)fold.result)[number] =
            (axf_pair){axf_widen(fold.dtype, row + column * how.bytes), fold.first_number + column};
    }
}

/* A row is read once: only the piece that holds the winner is looked at again. */
INLINE void search_rows(struct folding how, const struct integer_fold *call) {
    const struct integer_fold fold = *call;
    const int64_t bytes = fold.columns * how.bytes, ahead = row_distance(&fold, bytes);
    if (!fold.takes_truths && fold.columns <= INT8_MAX && bytes <= MOST_SHORT_VECTORS * VECTOR_BYTES) {
        if (bytes <= 2 * VECTOR_BYTES)
            search_short_rows(how, 2, call);
        else
            search_short_rows(how, MOST_SHORT_VECTORS, call);
        return;
    }
    const int32_t flipped_zero = lowest_lane(how.bytes, how.flip);
    const int32_t unbeatable = fold.takes_truths ? flipped_zero & ~1 : INT32_MIN >> (32 - 8 * how.bytes);
    for (int64_t number = 0; number < fold.rows; number++) {
        const char *row = fold.plane.data + number * fold.plane.pitch;
        int64_t start = 0, length = 0, best = INT64_C(1) << 32;
        for (int64_t at = 0, piece; at < bytes; at += piece) {
            piece = bytes - at < 2 * SEARCH_PIECE_BYTES ? bytes - at : SEARCH_PIECE_BYTES;
            int32_t lowest = lowest_lane(how.bytes, fold_row(how, row + at, piece, ahead));
            if (fold.takes_truths && lowest != flipped_zero)
                lowest = flipped_zero ^ 1;
            if (lowest < best + fold.takes_last) {
                best = lowest;
                start = at;
                length = piece;
            }
            if (best == unbeatable && !fold.takes_last)
                break;
        }
        const bool is_true = fold.takes_truths && best != flipped_zero;
        const int64_t column =
            start / how.bytes + locate(how.bytes, row + start, length,
                                       is_true ? 0 : (int32_t)best ^ flipped_zero, is_true, fold.takes_last);
        ((axf_pair *)fold.result)[number] =
            (axf_pair){axf_widen(fold.dtype, row + column * how.bytes), fold.first_number + column};
    }
}

/* The lanes hold the number of the best row so far, as well as its value. The last vector overlaps the one before it. */
INLINE void search_columns(struct folding how, const struct integer_fold *call) {
    const struct integer_fold fold = *call;
    const int64_t bytes = fold.columns * how.bytes, last = bytes - VECTOR_BYTES,
                  first = fold.takes_last ? fold.rows - 1 : 0;
    const int64_t step = fold.takes_last ? -1 : 1;
    const vector_i32 steps = splat_lanes(how.bytes, &step);
    for (int64_t next = 0; next < bytes; next += VECTOR_BYTES) {
        const int64_t at = next < last ? next : last;
        const char *from = fold.plane.data + first * fold.plane.pitch + at;
        vector_i32 best = take(how, from), number = splat_lanes(how.bytes, &first), winners = number;
        for (int64_t row = 1; row < fold.rows; row++) {
            if (!fold.is_cached)
                prefetch_near(from, NEAR_BYTES);
            from += step * fold.plane.pitch;
            number = how.bytes == 1   ? (vector_i32)((vector_i8)number + (vector_i8)steps)
                     : how.bytes == 2 ? (vector_i32)((vector_i16)number + (vector_i16)steps)
                                      : number + steps;
            const vector_i32 lower = min_lanes(how.bytes, best, take(how, from));
            winners = blend_bytes(equal_lanes(how.bytes, lower, best), winners, number);
            best = lower;
        }
        char *to = (char *)fold.result + at / how.bytes * 8;
        UNROLLED
        for (int part = 0; part < 8 / how.bytes; part++) {
            const vector_i64 numbers =
                (vector_i64)load_widened((const char *)&winners + part * (VECTOR_BYTES / 8) * how.bytes,
                                         how.bytes, 8, false) +
                fold.first_number;
            memcpy(to + part * VECTOR_BYTES, &numbers, VECTOR_BYTES);
        }
    }
}

/* ---- The kernels --------------------------------------------------------------------------------------- */

INLINE struct folding folding_of(int bytes, bool is_sum, bool takes_truths, const struct integer_fold *fold) {
    const uint64_t top_bit = (uint64_t)axf_is_of_kind(fold->dtype, AXF_KIND_SIGNED) << (8 * bytes - 1);
    return (struct folding){bytes, is_sum, takes_truths,
                            is_sum ? splat_lanes(2 * bytes, &top_bit) : splat_lanes(bytes, &fold->flip)};
}

#define FOR_THE_WIDTH(function, is_sum, takes_truths)                                                        \
    switch (axf_element_bytes(fold->dtype)) {                                                                \
    case 1: function(folding_of(1, is_sum, takes_truths, fold), fold); break;                                \
    case 2: function(folding_of(2, is_sum, takes_truths, fold), fold); break;                                \
    default: function(folding_of(4, is_sum, takes_truths, fold), fold); break;                               \
    }

static void sum_rows(const struct integer_fold *fold) {
    if (fold->takes_truths) {
        FOR_THE_WIDTH(fold_rows, true, true)
    } else {
        FOR_THE_WIDTH(fold_rows, true, false)
    }
}

static void sum_columns(const struct integer_fold *fold) {
    if (fold->takes_truths) {
        FOR_THE_WIDTH(fold_columns, true, true)
    } else {
        FOR_THE_WIDTH(fold_columns, true, false)
    }
}

static void min_rows(const struct integer_fold *fold) {
    FOR_THE_WIDTH(fold_rows, false, false)
}

static void min_columns(const struct integer_fold *fold) {
    FOR_THE_WIDTH(fold_columns, false, false)
}

static void search_integer_rows(const struct integer_fold *fold) {
    FOR_THE_WIDTH(search_rows, false, false)
}

static void search_integer_columns(const struct integer_fold *fold) {
    FOR_THE_WIDTH(search_columns, false, false)
}

const struct integer_kernels IN_THIS_SET(integer_kernels) = {
    sum_rows, sum_columns, min_rows, min_columns, search_integer_rows, search_integer_columns};
