/* Where the columns of one vector lie close together, as they do when an image is resampled, two loads and one
 * permutation fetch them all. */
#include "columns.h"

#include "vector.h"

INLINE void pick_one_by_one(size_t bytes, const struct picked_columns *all, int64_t first, int count) {
    const int64_t *columns = all->columns + first;
    for (int64_t row = 0; row < all->rows; row++) {
        const char *from = all->plane.data + row * all->plane.pitch;
        char *to = all->result + row * all->pitch + (size_t)first * bytes;
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            memcpy(to + (size_t)i * bytes, from + (size_t)columns[i] * bytes, bytes);
    }
}

/* False, with nothing written, if they lie too far apart. */
INLINE bool pick_by_permuting(int words, const struct picked_columns *all, int64_t first, int count) {
    const int64_t *columns = all->columns + first;
    int64_t lowest = columns[0], highest = columns[0];
    for (int i = 1; i < count; i++) {
        lowest = columns[i] < lowest ? columns[i] : lowest;
        highest = columns[i] > highest ? columns[i] : highest;
    }
    if (VECTOR_BYTES == BLOCK_BYTES || (highest - lowest + 1) * words > 2 * VECTOR_WORDS)
        return false;
    const int span = (int)(highest - lowest + 1) * words, low = span < VECTOR_WORDS ? span : VECTOR_WORDS;
    int32_t numbers[VECTOR_WORDS] = {0};
    for (int i = 0; i < count * words; i++)
        numbers[i] = (int32_t)(columns[i / words] - lowest) * words + i % words;
    const vector_i32 order = load_words(numbers, VECTOR_WORDS);
    for (int64_t row = 0; row < all->rows; row++) {
        const char *from = all->plane.data + row * all->plane.pitch + lowest * words * 4;
        store_words(all->result + row * all->pitch + first * words * 4,
                    pick_words_of_two(load_words(from, low),
                                      load_words(moved(from, VECTOR_BYTES), span - low), order),
                    count * words);
    }
    return true;
}

INLINE void pick_all(int words, const struct picked_columns *call) {
    const struct picked_columns all = *call;
    const int lanes = VECTOR_WORDS / words;
    for (int64_t first = 0; first < all.count; first += lanes) {
        const int count = all.count - first < lanes ? (int)(all.count - first) : lanes;
        if (!pick_by_permuting(words, &all, first, count))
            pick_one_by_one(4 * (size_t)words, &all, first, count);
    }
}

void IN_THIS_SET(pick_columns)(const struct picked_columns *call) {
    if (call->element_bytes == 4)
        pick_all(1, call);
    else
        pick_all(2, call);
}
