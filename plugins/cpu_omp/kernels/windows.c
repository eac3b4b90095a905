#include "windows.h"

#include "multiply_add.h"
#include "prefetch.h"

enum { ANY_STRIDE = 0, TAP_LEVELS = 8 };

static_assert(MOST_TAPS < 1 << TAP_LEVELS, "the tree of the taps has a level for each bit of their number");

/* The lanes of a vector that have a window, and for a stride of 2 their words in each of two loads. */
struct strip {
    int lanes;
    word_set low, high;
};

INLINE struct strip strip_of(int lanes, int lane_words) {
    struct strip strip = {lanes, words_between(0, 0), words_between(0, 0)};
    for (int word = 0; word < 2 * lanes * lane_words; word += 2 * lane_words)
        *(word < VECTOR_WORDS ? &strip.low : &strip.high) |=
            words_between(word % VECTOR_WORDS, word % VECTOR_WORDS + lane_words);
    return strip;
}

/* A strip of BAND_ROWS rows: where it starts, and from there to each row. */
struct band {
    const char *x, *a, *bias, *result;
    int64_t x_rows[BAND_ROWS], a_rows[BAND_ROWS], bias_rows[BAND_ROWS], result_rows[BAND_ROWS];
    struct strip strip;
};

/* Returns how many of its rows differ. In a low plane the first is repeated, and its last store is the one that counts. */
INLINE int64_t lay_band(struct band *band, const struct windows *all) {
    const int64_t count = all->rows < BAND_ROWS ? all->rows : BAND_ROWS;
    UNROLLED
    for (int row = 0; row < BAND_ROWS; row++) {
        const int64_t own = row + count > BAND_ROWS ? row + count - BAND_ROWS : 0;
        band->x_rows[row] = own * all->x.pitch;
        band->a_rows[row] = own * all->a.pitch;
        band->bias_rows[row] = own * all->bias.pitch;
        band->result_rows[row] = own * all->result.pitch;
    }
    return count;
}

INLINE const char *place_in(const struct window_operand *operand, int64_t plane, int64_t row,
                            int64_t column) {
    return moved(operand->data,
                 plane * operand->plane_pitch + row * operand->pitch + column * operand->stride);
}

INLINE void move_band(struct band *band, const struct windows *all, int64_t plane, int64_t row,
                      int64_t column) {
    band->x = place_in(&all->x, plane, row, column);
    band->a = place_in(&all->a, plane, row, column);
    band->bias = place_in(&all->bias, plane, row, column);
    band->result = place_in(&all->result, plane, row, column);
}

/* Whether rows share their factors, and the first two taps are so far apart. */
INLINE bool taps_slide_by(const struct windows *all, int64_t bytes) {
    return all->a.pitch == 0 && all->taps > 1 && all->x.taps[1] - all->x.taps[0] == bytes;
}

/* A transposed convolution's taps go backwards, so its rows do too. */
INLINE struct windows with_rows_along_taps(struct windows all) {
    struct window_operand *const moving[] = {&all.x, &all.bias, &all.result};
    for (int i = taps_slide_by(&all, -all.x.pitch) ? 0 : 3; i < 3; i++) {
        moving[i]->data = place_in(moving[i], 0, all.rows - 1, 0);
        moving[i]->pitch = -moving[i]->pitch;
    }
    return all;
}

#define FLOATS_ONLY
#define TEMPLATE "windows.inc"
#include "each_type.h"
