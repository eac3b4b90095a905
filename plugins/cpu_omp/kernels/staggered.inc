/* Sums down columns whose subtrees do not line up. Each lane has a delay, by which its subtrees end early:
 *
 *     row        0 1 2 3 4 5 6 7
 *     delay 0    a a b b c c d d      Node t of a level is nodes 2t and 2t+1 of the level below,
 *     delay 1    a b b c c d d e      or where that level's bit of the delay is set, nodes 2t-1 and 2t.
 *
 * So a node costs one blend more than in a plain sum, and the state has the last odd node of each level. */
#include "lanes.inc"

#include "combine.inc"

INLINE VECTOR TYPED(pair_up)(int level, MASK delays, VECTOR odd_before, VECTOR even, VECTOR odd) {
    const int32_t bit = 1 << level;
    return even + TYPED(blend)((delays & bit) != 0, odd_before, odd);
}

/* Nodes of level `first` become one of level `end`, in v[0]. */
INLINE void TYPED(add_levels)(int first, int end, MASK delays, VECTOR *odd_before, VECTOR *v) {
    UNROLLED
    for (int level = first; level < end; level++) {
        UNROLLED
        for (int i = 0; i < 1 << (end - 1 - level); i++) {
            const VECTOR odd = v[2 * i + 1];
            v[i] = TYPED(pair_up)(level, delays, odd_before[level], v[2 * i], odd);
            odd_before[level] = odd;
        }
    }
}

/* One vector of each row of band `number`. The offsets of a band to prefetch follow its own. */
INLINE void TYPED(add_band)(const struct staggered *sums, int64_t at, const int64_t *offsets, int lanes,
                            int64_t number) {
    const char *const from = sums->data + at;
    char *const state = sums->state + at;
    const int64_t ahead = sums->ahead, pitch = sums->state_pitch;
    const MASK delays = (MASK)TYPED(load)(state + STATE_DELAYS * pitch);
    VECTOR v[BAND_ROWS];
    UNROLLED
    for (int i = 0; i < BAND_ROWS; i++) {
        if (ahead)
            prefetch(from, offsets[BAND_ROWS + i]);
        v[i] = TYPED(load_lanes)(moved(from, offsets[i]), lanes);
    }
    VECTOR odd_before[3];
    UNROLLED
    for (int level = 0; level < 3; level++)
        odd_before[level] = TYPED(load)(state + (STATE_ODD + level) * pitch);
    TYPED(add_levels)(0, 3, delays, odd_before, v);
    UNROLLED
    for (int level = 0; level < 3; level++)
        TYPED(store)(state + (STATE_ODD + level) * pitch, odd_before[level]);
    VECTOR node = v[0];
    int level = 3;
    for (; number & 1; number >>= 1, level++) {
        const VECTOR odd = node, even = TYPED(load)(state + (STATE_EVEN + level) * pitch);
        node = TYPED(pair_up)(level, delays, TYPED(load)(state + (STATE_ODD + level) * pitch), even, odd);
        TYPED(store)(state + (STATE_ODD + level) * pitch, odd);
    }
    TYPED(store)(state + (level < SUBTREE_LEVELS ? STATE_EVEN + level : STATE_ROOTS) * pitch, node);
}

/* Narrow rows have little work each, so the state stays in registers. */
static void TYPED(add_narrow_rows)(const struct staggered *sums) {
    enum { TOGETHER = 2 * BAND_ROWS, LOW_LEVELS = 4, NODES = SUBTREE / TOGETHER };
    char *const state = sums->state;
    const int64_t pitch = sums->pitch, state_pitch = sums->state_pitch, ahead = sums->ahead * pitch;
    const MASK delays = (MASK)TYPED(load)(state + STATE_DELAYS * state_pitch);
    VECTOR odd_before[SUBTREE_LEVELS], nodes[NODES], v[TOGETHER];
    UNROLLED
    for (int level = 0; level < SUBTREE_LEVELS; level++)
        odd_before[level] = TYPED(load)(state + (STATE_ODD + level) * state_pitch);
    const char *from = sums->data;
    for (int number = 0; number < NODES; number++) {
        if (ahead)
            prefetch_range(from, ahead, TOGETHER * pitch);
        UNROLLED
        for (int i = 0; i < TOGETHER; i++, from = next_row(from, pitch))
            v[i] = (VECTOR)in_a_register((vector_f32)TYPED(load)(from));
        TYPED(add_levels)(0, LOW_LEVELS, delays, odd_before, v);
        nodes[number] = v[0];
    }
    TYPED(add_levels)(LOW_LEVELS, SUBTREE_LEVELS, delays, odd_before, nodes);
    UNROLLED
    for (int level = 0; level < SUBTREE_LEVELS; level++)
        TYPED(store)(state + (STATE_ODD + level) * state_pitch, odd_before[level]);
    TYPED(store)(state + STATE_ROOTS * state_pitch, nodes[0]);
}

void IN_THIS_SET(TYPED(add_staggered))(const struct staggered *call) {
    if (!call->offsets) {
        TYPED(add_narrow_rows)(call);
        return;
    }
    const struct staggered sums = *call;
    const int64_t bytes = sums.columns * (int64_t)sizeof(WORK);
    for (int64_t row = 0; row < sums.rows; row += BAND_ROWS) {
        const int64_t number = (sums.done + row) / BAND_ROWS;
        int64_t at = 0, offsets[2 * BAND_ROWS];
        memcpy(offsets, sums.offsets + row, sizeof offsets / 2);
        memcpy(offsets + BAND_ROWS, sums.offsets + row + sums.ahead, sizeof offsets / 2);
        for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
            TYPED(add_band)(&sums, at, offsets, LANES, number);
        if (at < bytes)
            TYPED(add_band)(&sums, at, offsets, (int)((bytes - at) / (int64_t)sizeof(WORK)), number);
    }
}
