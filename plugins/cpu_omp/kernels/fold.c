#include "interleaved.h"
#include "prefetch.h"

enum {
    /* Rows up to this long are folded a band at a time, so that one shuffle serves several of them. */
    SHORT_ROW_VECTORS = 10,
    CACHED_ROW_VECTORS = 32,
    /* The results of streams are stored one by one, which shorter rows cannot afford. */
    SHORTEST_STREAMED_ROW = 64,
    SHORT_SEARCH_BYTES = 1024,
    /* Up to here, keeping each lane's winner costs less than looking for the extreme again. */
    LONGEST_PLAIN_SEARCH_BYTES = 16384,
    /* A band of rows up to this long, with no gaps, is prefetched as one stream, and any other row by row. */
    ONE_STREAM_BYTES = 512,
    /* A band of shorter rows gains more by prefetching later ones than along its own. */
    NEAR_ROW_BYTES = 2048,
    ORDERED_VECTORS = 8,
    BRIEF_PLANE_BYTES = 65536,
    STRIDE_VECTORS = 128 / VECTOR_BYTES,
    PICKED_ROW_BYTES = 1024,
    PICKS_AHEAD = 32,
    LATER_PLANE_BYTES = 512,
    PICKED_RUN_ROWS_AHEAD = 128,
    /* Of the subtrees that short rows are split into. */
    SPLIT_STREAM_BYTES = 16384,
    STREAM_LEVELS = 10,
    SEARCH_PIECE_BYTES = 8192,
    SEARCH_PIECES = 128,
    SEARCHED_VECTORS = 4,
    /* One bit for each of its words fits in a uint64_t. */
    SPAN_BYTES = 256
};

/* Calls `function` with a constant combiner, for which it is specialised. */
#define FOR_THE_COMBINER(how, function, argument)                                                            \
    do {                                                                                                     \
        if ((how).combiner == COMBINE_ADD)                                                                   \
            function((struct combining){COMBINE_ADD, 0}, argument);                                          \
        else if ((how).combiner == COMBINE_MUL)                                                              \
            function((struct combining){COMBINE_MUL, 0}, argument);                                          \
        else if ((how).combiner == COMBINE_MIN || !WORK_IS_FLOAT)                                            \
            function((struct combining){COMBINE_MIN, (how).flip}, argument);                                 \
        else                                                                                                 \
            function((struct combining){COMBINE_MIN_OF_NUMBERS, (how).flip}, argument);                      \
    } while (0)

/* Rows that are folded together, and the counter that they go on. */
struct band {
    const char *rows[BAND_ROWS];
    char *levels;
    int64_t level_pitch;
    int64_t number;
};

/* A band is read out of order, so what is prefetched must lie beyond it. */
INLINE int64_t band_ahead(int64_t band_bytes) {
    return band_bytes + tuning.prefetch_bytes;
}

/* Whether a plane with no gaps ends so soon that the pause after it would stop the hardware prefetcher. */
INLINE bool is_brief(const struct fold *fold, int64_t row_bytes) {
    return tuning.opens_pages && !fold->is_cached && !fold->picks && fold->plane.pitch == row_bytes &&
           fold->rows * row_bytes < BRIEF_PLANE_BYTES;
}

INLINE void find_rows(struct band *band, const struct fold *fold, const char *from, int64_t first,
                      int count) {
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++)
        band->rows[i] =
            i >= count ? from : from + (fold->picks ? fold->picks[first + i] : first + i) * fold->plane.pitch;
}

/* For the line at `at` in each row of a band, a line of a later band. */
INLINE void prefetch_in_each_row(const struct band *band, bool is_in_order, int64_t at, int64_t ahead) {
    if (is_in_order) {
        prefetch_range(band->rows[0], ahead + BAND_ROWS * at, BAND_ROWS * LINE_BYTES);
        return;
    }
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++)
        prefetch(band->rows[i], ahead + at);
}

INLINE void prefetch_near_in_each_row(const struct band *band, int64_t at) {
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++)
        prefetch_near(band->rows[i], at);
}

INLINE void prefetch_picked_rows(const struct fold *fold, const char *from, int64_t first, int count,
                                 int64_t bytes) {
    if (fold->more_planes) {
        const int64_t ahead = fold->plane_pitch + LATER_PLANE_BYTES;
        for (int i = 0; i < count; i++)
            prefetch_range(from, fold->picks[first + i] * fold->plane.pitch + ahead, bytes);
        return;
    }
    if (fold->picks_are_runs) {
        const int64_t later = first + PICKED_RUN_ROWS_AHEAD;
        if (later < fold->rows)
            prefetch_range(from, fold->picks[later] * fold->plane.pitch, count * bytes);
        return;
    }
    int64_t end = first + PICKS_AHEAD + count;
    for (int64_t i = first + PICKS_AHEAD; i < end && i < fold->rows + fold->picks_ahead; i++) {
        const char *row = from + fold->picks[i] * fold->plane.pitch;
        prefetch_range(row, 0, bytes < PICKED_ROW_BYTES ? bytes : PICKED_ROW_BYTES);
        prefetch_range(row, bytes < PICKED_ROW_BYTES ? bytes - 1 : 0, 1);
    }
}

/* The lowest of the words 0, `words`, 2·`words`, and so on. */
INLINE uint32_t lowest_word(vector_u32 value, int words) {
    UNROLLED
    for (int distance = VECTOR_WORDS / 2; distance >= words; distance /= 2)
        value = lower_words(value,
                            (vector_u32)pick_words((vector_i32)value, (vector_i32){WORD_NUMBERS} ^ distance));
    return value[0];
}

#define TEMPLATE "fold.inc"
#include "each_type.h"
