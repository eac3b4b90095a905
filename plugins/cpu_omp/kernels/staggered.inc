/* The kernel of staggered.h. */
#include "lanes.inc"

#include "combine.inc"
#include "deviation.inc"
#include "stagger.inc"

static void TYPED(begin_window)(const struct staggered *sums) {
    const int64_t columns = sums->columns, *restrict starts = sums->starts, last = (1 << sums->levels) - 1;
    for (int row = 0; row < STATE_ODD + sums->levels; row++)
        for (int64_t column = 0; column < columns; column += LANES)
            TYPED(store)((WORK *)(sums->state + row * sums->state_pitch) + column, (VECTOR){0});
    int32_t *restrict delays = (int32_t *)(void *)(sums->state + STATE_DELAYS * sums->state_pitch);
#pragma omp simd
    for (int64_t i = 0; i < columns; i++)
        delays[i * WORDS] = delays[i * WORDS + WORDS - 1] = (int32_t)(starts[i] & last);
}

INLINE DEVIATION TYPED(load_deviation)(const struct staggered *sums, int64_t at) {
    return (DEVIATION){{TYPED(load)(sums->shifts + at), TYPED(load)(sums->shifts + sums->state_pitch + at)},
                       (MASK){0} - (int32_t)sums->squares};
}

/* The `values` are the subtrees that start at `row` less each lane's delay. */
INLINE void TYPED(write_roots)(const struct staggered *sums, int64_t column, int lanes, int64_t row,
                               vector_i32 delays, const WORK *values) {
    const int levels = sums->levels, words = sizeof(WORK) / 4;
    const int64_t *const starts = sums->starts + column, beyond = row - sums->length;
    WORK *const nodes = (WORK *)sums->nodes + ((sums->first + row) >> levels);
    if (row > 0 && beyond < 0) {
        for (int i = 0; i < lanes; i++)
            nodes[starts[i] >> levels] = values[i];
        return;
    }
    const vector_i32 is_wanted = row > 0 ? delays > (int32_t)beyond : delays == 0;
    const uint32_t low_words = words == 1 ? 0xffff : 0x5555;
    uint32_t bits = top_bits(is_wanted) & low_words & ((1U << lanes * words) - 1);
    for (; bits; bits &= bits - 1) {
        const int i = __builtin_ctz(bits) / words;
        nodes[starts[i] >> levels] = values[i];
    }
}

/* One vector of each of STAGGERED_ROWS rows, from `row` of this call. */
INLINE void TYPED(add_band)(const struct staggered *sums, bool is_listed, bool deviates,
                            enum prefetching prefetching, int64_t row, int64_t column, int lanes) {
    const int64_t at = column * (int64_t)sizeof(WORK), pitch = sums->state_pitch;
    const char *from = moved(sums->plane.data, at + (is_listed ? 0 : row * sums->plane.pitch));
    const int64_t near =
        along_row(at, sums->columns * (int64_t)sizeof(WORK), STAGGERED_ROWS * sums->plane.pitch);
    char *const state = sums->state + at;
    const vector_i32 delays = (vector_i32)TYPED(load)(state + STATE_DELAYS * pitch);
    const DEVIATION deviation = deviates ? TYPED(load_deviation)(sums, at) : (DEVIATION){{{0}}};
    STAGGER stagger = TYPED(begin_stagger)(delays);
    VECTOR node = {0};
    UNROLLED
    for (int level = 0; level < STAGGERED_LEVELS; level++)
        stagger.odd[level] = TYPED(load)(state + (STATE_ODD + level) * pitch);
    UNROLLED
    for (int i = 0; i < STAGGERED_ROWS; i++) {
        const char *const place = is_listed ? moved(from, sums->offsets[row + i]) : from;
        if (prefetching == ALONG_ROWS)
            prefetch_near(place, near);
        else if (prefetching == LATER_ROWS)
            prefetch(from,
                     is_listed ? sums->offsets[row + i + sums->ahead] : sums->ahead * sums->plane.pitch);
        node = TYPED(load_lanes)(place, lanes);
        node = TYPED(add_to_band)(&stagger, STAGGERED_LEVELS, i,
                                  deviates ? TYPED(deviate)(&deviation, node) : node);
        from = is_listed ? from : next_row(from, sums->plane.pitch);
    }
    UNROLLED
    for (int level = 0; level < STAGGERED_LEVELS; level++)
        TYPED(store)(state + (STATE_ODD + level) * pitch, stagger.odd[level]);
    row += sums->done;
    int level = STAGGERED_LEVELS;
    for (; level < sums->levels && row >> level & 1; level++) {
        const VECTOR before = TYPED(load)(state + (STATE_ODD + level) * pitch);
        TYPED(store)(state + (STATE_ODD + level) * pitch, node);
        node = TYPED(pair_up)(words_with_bit(delays, level), before,
                              TYPED(load)(state + (STATE_EVEN + level) * pitch), node);
    }
    WORK roots[LANES];
    TYPED(store)(level < sums->levels ? (WORK *)(state + (STATE_EVEN + level) * pitch) : roots, node);
    if (level == sums->levels)
        TYPED(write_roots)(sums, column, lanes, row >> level << level, delays, roots);
}

INLINE void TYPED(add_bands)(bool is_listed, bool deviates, enum prefetching prefetching,
                             const struct staggered *call) {
    const struct staggered sums = *call;
    const int64_t whole = sums.columns & -LANES;
    for (int64_t row = 0; row < sums.rows; row += STAGGERED_ROWS) {
        for (int64_t column = 0; column < whole; column += LANES)
            TYPED(add_band)(&sums, is_listed, deviates, prefetching, row, column, LANES);
        if (whole < sums.columns)
            TYPED(add_band)
        (&sums, is_listed, deviates, prefetching, row, whole, (int)(sums.columns & (LANES - 1)));
    }
}

INLINE void TYPED(add_rows)(bool is_listed, bool deviates, const struct staggered *sums) {
    if (!sums->ahead)
        TYPED(add_bands)(is_listed, deviates, NOTHING, sums);
    else if (tuning.prefetches_near && sums->columns * (int64_t)sizeof(WORK) >= NEAR_BYTES)
        TYPED(add_bands)(is_listed, deviates, ALONG_ROWS, sums);
    else
        TYPED(add_bands)(is_listed, deviates, LATER_ROWS, sums);
}

#if VECTOR_BYTES == 64
/* What two vectors of several rows each need to become one, of the next level. */
#define PICKS TYPED(picks)
typedef struct {
    vector_i32 even, odd, neighbours[SUBTREE_LEVELS];
    vector_i32 odd_before[SUBTREE_LEVELS];
} PICKS;

INLINE VECTOR TYPED(pair_up_rows)(PICKS *picks, int level, VECTOR first, VECTOR second) {
    const vector_i32 odd = pick_words_of_two((vector_i32)first, (vector_i32)second, picks->odd);
    const vector_i32 neighbours = pick_words_of_two(picks->odd_before[level], odd, picks->neighbours[level]);
    picks->odd_before[level] = odd;
    return (VECTOR)pick_words_of_two((vector_i32)first, (vector_i32)second, picks->even) + (VECTOR)neighbours;
}

/* Nodes of level `first` become one vector of level `end`. */
INLINE VECTOR TYPED(add_levels_of_rows)(PICKS *picks, int first, int end, VECTOR *v) {
    UNROLLED
    for (int level = first; level < end; level++) {
        UNROLLED
        for (int i = 0; i < 1 << (end - 1 - level); i++)
            v[i] = TYPED(pair_up_rows)(picks, level, v[2 * i], v[2 * i + 1]);
    }
    return v[0];
}

/* Rows with no gaps that go as many to a vector as fit, so that shuffles take the place of the blend. It does as many as make
 * whole vectors of subtrees, and moves `sums` past them. */
static void TYPED(add_narrow_rows)(struct staggered *sums) {
    const int columns = (int)sums->columns, width = columns * (int)sizeof(WORK) / 4,
              rows = VECTOR_WORDS / width;
    const int64_t pitch = sums->state_pitch, step = rows * sums->plane.pitch,
                  ahead = sums->ahead * sums->plane.pitch;
    const vector_i32 word = {WORD_NUMBERS}, row = small_quotients(word, width), column = word - row * width;
    const vector_i32 unused = splat_i32(VECTOR_WORDS - rows * width);
    const vector_i32 delays = (vector_i32)TYPED(load)(sums->state + STATE_DELAYS * pitch);
    PICKS picks;
    picks.even = word + row * width + (unused & (2 * row >= rows));
    picks.odd = word + (row + 1) * width + (unused & (2 * row + 1 >= rows));
    UNROLLED
    for (int level = 0; level < SUBTREE_LEVELS; level++) {
        const vector_i32 is_delayed = (pick_words(delays, column) >> level & 1) != 0;
        picks.neighbours[level] = word + VECTOR_WORDS - (is_delayed & (width + (unused & (row == 0))));
        picks.odd_before[level] =
            pick_words((vector_i32)TYPED(load)(sums->state + (STATE_ODD + level) * pitch), column);
    }
    DEVIATION deviation = sums->shifts ? TYPED(load_deviation)(sums, 0) : (DEVIATION){{{0}}};
    for (int i = 0; i < 2; i++)
        deviation.shifts[i] = (VECTOR)pick_words((vector_i32)deviation.shifts[i], column);
    const char *from = sums->plane.data;
    for (; sums->rows >= rows * SUBTREE; sums->rows -= rows * SUBTREE) {
        VECTOR v[STAGGERED_ROWS], nodes[SUBTREE / STAGGERED_ROWS];
        for (int number = 0; number < SUBTREE / STAGGERED_ROWS; number++) {
            if (ahead)
                prefetch_range(from, ahead, STAGGERED_ROWS * VECTOR_BYTES);
            UNROLLED
            for (int i = 0; i < STAGGERED_ROWS; i++, from = next_row(from, step))
                v[i] = TYPED(load_first)(from, rows * columns);
            if (sums->shifts) {
                UNROLLED
                for (int i = 0; i < STAGGERED_ROWS; i++)
                    v[i] = TYPED(deviate)(&deviation, v[i]);
            }
            nodes[number] = TYPED(add_levels_of_rows)(&picks, 0, STAGGERED_LEVELS, v);
        }
        WORK roots[LANES];
        TYPED(store)(roots, TYPED(add_levels_of_rows)(&picks, STAGGERED_LEVELS, SUBTREE_LEVELS, nodes));
        for (int i = 0; i < rows; i++, sums->done += SUBTREE)
            TYPED(write_roots)(sums, 0, columns, sums->done, delays, roots + i * columns);
    }
    sums->plane.data = from;
    UNROLLED
    for (int level = 0; level < SUBTREE_LEVELS; level++)
        TYPED(store)
    (sums->state + (STATE_ODD + level) * pitch,
     (VECTOR)pick_words(picks.odd_before[level], column + (rows - 1) * width));
}
#undef PICKS
#endif

void IN_THIS_SET(TYPED(add_staggered))(const struct staggered *call) {
    struct staggered sums = *call;
    if (sums.done == 0)
        TYPED(begin_window)(&sums);
#if VECTOR_BYTES == 64
    if (shares_vectors(&sums, sizeof(WORK)))
        TYPED(add_narrow_rows)(&sums);
#endif
    if (sums.offsets && sums.shifts)
        TYPED(add_rows)(true, true, &sums);
    else if (sums.offsets)
        TYPED(add_rows)(true, false, &sums);
    else if (sums.shifts)
        TYPED(add_rows)(false, true, &sums);
    else
        TYPED(add_rows)(false, false, &sums);
}

#undef DEVIATION
#undef STAGGER
#undef WORDS
