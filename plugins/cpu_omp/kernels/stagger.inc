/* Sums down columns whose subtrees do not line up. Each lane has a delay, by which its subtrees end early:
 *
 *     row        0 1 2 3 4 5 6 7
 *     delay 0    a a b b c c d d      Node t of a level is nodes 2t and 2t+1 of the level below,
 *     delay 1    a b b c c d d e      or where that level's bit of the delay is set, nodes 2t-1 and 2t.
 *
 * So a node costs one blend more than in a plain sum, and the last odd node of each level is kept. */

#define WORDS ((int)sizeof(WORK) / 4)

#define STAGGER TYPED(stagger)
typedef struct {
    word_choice is_delayed[4];
    VECTOR even[4], odd[4];
} STAGGER;

/* Each word of a lane has its delay. */
INLINE STAGGER TYPED(begin_stagger)(vector_i32 delays) {
    STAGGER stagger;
    UNROLLED
    for (int level = 0; level < 4; level++) {
        stagger.is_delayed[level] = words_with_bit(delays, level);
        stagger.even[level] = stagger.odd[level] = (VECTOR){0};
    }
    return stagger;
}

INLINE VECTOR TYPED(pair_up)(word_choice is_delayed, VECTOR odd_before, VECTOR even, VECTOR odd) {
    return even + (VECTOR)blend_words(is_delayed, (vector_i32)odd_before, (vector_i32)odd);
}

/* Give this the 2^levels rows of a band, numbered from 0. For the last it returns the band's node. */
INLINE VECTOR TYPED(add_to_band)(STAGGER *stagger, int levels, int number, VECTOR node) {
    const int height = __builtin_ctz(~(unsigned)number);
    if (height > 0)
        node = (VECTOR)in_a_register((vector_f32)node);
    UNROLLED
    for (int level = 0; level < height; level++) {
        const VECTOR pair =
            TYPED(pair_up)(stagger->is_delayed[level], stagger->odd[level], stagger->even[level], node);
        stagger->odd[level] = node;
        node = pair;
    }
    if (height < levels)
        stagger->even[height] = node;
    return node;
}
