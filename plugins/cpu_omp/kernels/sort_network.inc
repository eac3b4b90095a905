/* A bitonic sorting network down the rows of a tile, so that each lane sorts a column with no shuffle and no branch.
 * Two sorted halves are merged by one step that pairs mirrored rows, and then by *cleaning* each half:
 *
 *     mirror   0 1 2 3 3 2 1 0      rows with the same mark are exchanged,
 *     clean    0 1 0 1 2 3 2 3      and the lower word always goes to the earlier row
 *     clean    0 0 1 1 2 2 3 3
 *
 * So rows past the end, if they hold the highest word, never change, and one such row stands for all of them. */

/* Batcher's odd-even merge sort of 2^levels rows, in registers. */
INLINE void OWN(sort_block)(int levels, word *tile) {
    const int rows = 1 << levels;
    words_vector v[NETWORK_BLOCK_ROWS];
    UNROLLED
    for (int i = 0; i < rows; i++)
        v[i] = OWN(load)(tile + i * LANES);
    UNROLLED
    for (int merge = 0; merge < levels; merge++) {
        UNROLLED
        for (int step = 0; step < levels; step++) {
            const int half = 1 << merge, distance = half >> step;
            UNROLLED
            for (int i = 0; i < rows; i++) {
                const bool is_lower = step == 0 ? !(i & distance) : (i & distance) != 0;
                if (is_lower && (i ^ (i + distance)) < 2 * half)
                    OWN(exchange)(&v[i], &v[i + distance]);
            }
        }
    }
    UNROLLED
    for (int i = 0; i < rows; i++)
        OWN(store)(tile + i * LANES, v[i]);
}

/* The first `levels` steps of a merge or a cleaning of `size` rows from `start`, 2^levels rows at a time. */
INLINE void OWN(run_steps)(int levels, bool mirrors, word *tile, int64_t start, int64_t size, int64_t end) {
    const int rows = 1 << levels;
    const int64_t apart = size >> levels;
    for (int64_t first = 0; first < apart; first++) {
        words_vector v[NETWORK_BLOCK_ROWS];
        word *at[NETWORK_BLOCK_ROWS];
        UNROLLED
        for (int i = 0; i < rows; i++) {
            const int64_t row = start + i * apart + (mirrors && i >= rows / 2 ? apart - 1 - first : first);
            at[i] = tile + (row < end ? row : end) * LANES;
            v[i] = OWN(load)(at[i]);
        }
        UNROLLED
        for (int level = 1; level <= levels; level++) {
            const int distance = rows >> level;
            UNROLLED
            for (int i = 0; i < rows; i++)
                if (!(i & distance))
                    OWN(exchange)(&v[i], &v[mirrors && level == 1 ? rows - 1 - i : i + distance]);
        }
        UNROLLED
        for (int i = 0; i < rows; i++)
            OWN(store)(at[i], v[i]);
    }
}

/* `size` is a power of two from 8 on. Depth first, so that small parts stay in L1. */
static void OWN(merge_rows)(word *tile, int64_t start, int64_t size, int64_t end, bool mirrors) {
#define STEPS(levels)                                                                                        \
    (mirrors ? OWN(run_steps)(levels, true, tile, start, size, end)                                          \
             : OWN(run_steps)(levels, false, tile, start, size, end))
    if (size == 8) {
        OWN(run_steps)(3, false, tile + start * LANES, 0, 8, 8);
        return;
    }
    const int64_t part = size > 8 * NETWORK_BLOCK_ROWS ? size / 8 : NETWORK_BLOCK_ROWS;
    if (size == 8 * part)
        STEPS(3);
    else if (size == 4 * part)
        STEPS(2);
    else if (size == 2 * part)
        STEPS(1);
    for (int64_t at = start; at < start + size && at < end; at += part) {
        if (part == NETWORK_BLOCK_ROWS)
            OWN(run_steps)(4, false, tile + at * LANES, 0, NETWORK_BLOCK_ROWS, NETWORK_BLOCK_ROWS);
        else
            OWN(merge_rows)(tile, at, part, end, false);
    }
#undef STEPS
}

static void OWN(sort_columns)(void *memory, int64_t rows) {
    word *tile = memory;
    const int64_t end = rows <= 8 ? 8 : (rows + NETWORK_BLOCK_ROWS - 1) & -(int64_t)NETWORK_BLOCK_ROWS;
    for (int64_t row = rows; row <= end; row++)
        OWN(store)(tile + row * LANES, ~(words_vector){0});
    if (end == 8) {
        OWN(sort_block)(3, tile);
        return;
    }
    /* After each block, the merges that it completes; after the last, all that are left. */
    for (int64_t done = NETWORK_BLOCK_ROWS; done <= end; done += NETWORK_BLOCK_ROWS) {
        OWN(sort_block)(4, tile + (done - NETWORK_BLOCK_ROWS) * LANES);
        for (int64_t half = NETWORK_BLOCK_ROWS; half < done && (done == end || !(done & half)); half *= 2) {
            const int64_t start = (done - 1) & -(2 * half);
            if (start + half < done)
                OWN(merge_rows)(tile, start, 2 * half, end, true);
        }
    }
}

/* The steps between lanes, of a merge that makes each `width` columns one sorted run. */
INLINE void OWN(merge_lanes)(int width, word *tile, int64_t rows) {
    for (word *top = tile, *bottom = tile + (rows - 1) * LANES; top < bottom; top += LANES, bottom -= LANES) {
        words_vector low = OWN(load)(top), high = OWN(swap_lanes)(OWN(load)(bottom), width - 1);
        OWN(exchange)(&low, &high);
        const words_vector mirrored = OWN(swap_lanes)(OWN(by_lane_bit)(width / 2, high, low), width - 1);
        OWN(store)(top, OWN(clean_lanes)(OWN(by_lane_bit)(width / 2, low, high), width / 2));
        OWN(store)(bottom, OWN(clean_lanes)(mirrored, width / 2));
    }
    OWN(merge_rows)(tile, 0, rows, rows, false);
}

static void OWN(sort_by_insertion)(const word *from, word *to, int64_t count) {
    for (int64_t done = 0; done < count; done++) {
        const word next = from[done];
        int64_t at = done;
        for (; at > 0 && to[at - 1] > next; at--)
            to[at] = to[at - 1];
        to[at] = next;
    }
}

/* One array, as a tile whose columns are sorted and then merged with each other. */
static void OWN(sort_short)(const void *from, void *to, int64_t count, void *memory) {
    if (count <= 8) {
        OWN(sort_by_insertion)(from, to, count);
        return;
    }
    word *tile = memory, *sorted = to;
    int64_t rows = 8;
    while (rows * LANES < count)
        rows *= 2;
    memcpy(tile, from, (size_t)count * WORD_BYTES);
    memset(tile + count, 0xff, (size_t)(rows * LANES - count) * WORD_BYTES);
    OWN(sort_columns)(tile, rows);
    UNROLLED
    for (int level = 1; level <= 4; level++)
        if (1 << level <= LANES)
            OWN(merge_lanes)(1 << level, tile, rows);
    int64_t done = 0;
    for (; done + rows <= count; done += rows, tile++)
        for (int64_t row = 0; row < rows; row += 8) {
            UNROLLED
            for (int64_t i = 0; i < 8; i++)
                sorted[done + row + i] = tile[(row + i) * LANES];
        }
    for (int64_t row = 0; done + row < count; row++)
        sorted[done + row] = tile[row * LANES];
}
