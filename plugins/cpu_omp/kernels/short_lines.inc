/* The kernel of short_lines.h. */
#include "lanes.inc"

#include "combine.inc"
#include "deviation.inc"
#include "stagger.inc"

INLINE VECTOR TYPED(term_at)(const DEVIATION *deviation, int64_t offset, struct column column) {
    prefetch_into(column.is_near, column.later, offset);
    const char *const from = moved(column.from, offset);
    const VECTOR x = column.ends_plane ? TYPED(load_first)(from, column.lanes) : TYPED(load)(from);
    return deviation ? TYPED(deviate)(deviation, x) : x;
}

/* A row past the end of lines that end a plane. */
INLINE VECTOR TYPED(term_of_successors)(const DEVIATION *deviation, int64_t offset, struct column column) {
    const int last = column.lanes - 1, end = last + column.has_successor;
    const VECTOR x =
        (VECTOR)load_words_into((vector_i32)TYPED(load_first)(moved(column.from, offset), last),
                                moved(column.successor, offset - column.lanes * (int64_t)sizeof(WORK)),
                                words_between(last * WORDS, end * WORDS));
    return deviation ? (VECTOR)((MASK)TYPED(deviate)(deviation, x) & TYPED(first_lanes)(end)) : x;
}

/* Only so many rows are the lines' `own`. */
INLINE VECTOR TYPED(add_band)(int levels, STAGGER *stagger, const DEVIATION *deviation, struct column column,
                              const int64_t *offsets, int64_t own) {
    VECTOR node = {0};
    UNROLLED
    for (int i = 0; i < 1 << levels; i++)
        node = TYPED(add_to_band)(stagger, levels, i,
                                  column.ends_plane && i >= own
                                      ? TYPED(term_of_successors)(deviation, offsets[i], column)
                                      : TYPED(term_at)(deviation, offsets[i], column));
    return node;
}

/* Of 2, 4 or 8 bands. */
INLINE VECTOR TYPED(pick_nodes)(const VECTOR *bands, int count, vector_i32 sources) {
    vector_i32 picked[MOST_SHUFFLED_BANDS / 2];
    UNROLLED
    for (int i = 0; i < count / 2; i++)
        picked[i] = pick_words_of_two((vector_i32)bands[2 * i], (vector_i32)bands[2 * i + 1], sources);
    UNROLLED
    for (int apart = 1; apart < count / 2; apart *= 2) {
        const word_choice is_later =
            words_with_bit(sources, __builtin_ctz((unsigned)(2 * apart * VECTOR_WORDS)));
        UNROLLED
        for (int i = 0; i < count / 2; i += 2 * apart)
            picked[i] = blend_words(is_later, picked[i + apart], picked[i]);
    }
    return (VECTOR)picked[0];
}

/* What all vectors of lines share that start at the same place in a node. */
#define PHASE TYPED(phase)
typedef struct {
    vector_i32 delays;
    const int32_t *sources;
    int32_t skipped; /* words, from each of those */
    vector_i32 first_sources[FEW_BANDS];
} PHASE;

INLINE PHASE TYPED(phase_of)(int levels, const struct line_bands *bands, int64_t line) {
    const int32_t last = (1 << levels) - 1, phase = (int32_t)line & last, length = (int32_t)bands->length;
    PHASE found;
    found.delays = ((vector_i32){WORD_NUMBERS} / WORDS + phase) * length;
    found.sources = bands->sources + ((phase * length + last) >> levels) * WORDS;
    found.skipped = phase * WORDS;
    UNROLLED
    for (int i = 0; i < FEW_BANDS; i++)
        found.first_sources[i] = load_words(found.sources + i * VECTOR_WORDS, VECTOR_WORDS) - found.skipped;
    return found;
}

/* Puts `count` nodes in the group's order, and may write up to a vector past them. It may read MOST_SHUFFLED_BANDS
 * bands even where there are fewer. */
INLINE void TYPED(write_nodes)(const VECTOR *bands, int band_count, const int32_t *sources, int32_t skipped,
                               WORK *to, int64_t count) {
    if (band_count > MOST_SHUFFLED_BANDS || VECTOR_BYTES == BLOCK_BYTES) {
        const char *const from = moved(bands, -4 * (int64_t)skipped);
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i, moved(from, 4 * (int64_t)sources[i * WORDS]), sizeof(WORK));
        return;
    }
    for (int64_t i = 0; i < count; i += LANES) {
        const vector_i32 some = load_words(sources + i * WORDS, VECTOR_WORDS) - skipped;
        TYPED(store)
        (to + i, band_count <= FEW_BANDS ? TYPED(pick_nodes)(bands, FEW_BANDS, some)
                                         : TYPED(pick_nodes)(bands, MOST_SHUFFLED_BANDS, some));
    }
}

/* Writes the `count` nodes that start in a column, of which there are `most` bands. */
INLINE void TYPED(add_column)(int levels, int most, const DEVIATION *deviation, PHASE phase, struct rows rows,
                              struct column column, WORK *to, int64_t count) {
    STAGGER stagger = TYPED(begin_stagger)(phase.delays);
    if (most <= FEW_BANDS) {
        VECTOR bands[FEW_BANDS] = {{0}};
        UNROLLED
        for (int band = 0; band < most; band++)
            if (band < most - 1 || band < rows.bands)
                bands[band] =
                    TYPED(add_band)(levels, &stagger, deviation, column, rows.offsets + (band << levels),
                                    rows.length - (band << levels));
        UNROLLED
        for (int i = 0; i < most; i++)
            if (i == 0 || i * LANES < count)
                TYPED(store)(to + i * LANES, TYPED(pick_nodes)(bands, most, phase.first_sources[i]));
        return;
    }
    VECTOR bands[MOST_LINE_BANDS];
    UNROLLED
    for (int band = 0; band < MOST_SHUFFLED_BANDS; band++)
        bands[band] = (VECTOR)in_a_register((vector_f32){0});
#pragma GCC unroll 1
    for (int band = 0; band < rows.bands; band++) {
        const int64_t *const offsets = rows.offsets + (band << levels), own = rows.length - (band << levels);
        bands[band] = column.ends_plane && own < 1 << levels
                          ? TYPED(add_band)(levels, &stagger, deviation, column, offsets, own)
                          : TYPED(add_band)(levels, &stagger, deviation, column, offsets, 1 << levels);
    }
    TYPED(write_nodes)(bands, rows.bands, phase.sources, phase.skipped, to, count);
}

/* Vectors of lines that do not end a plane, a band at a time. */
INLINE void TYPED(add_strip)(int levels, const DEVIATION *deviation, PHASE phase, struct rows rows,
                             const char *from, int64_t vectors, WORK *to, int64_t nodes_each, VECTOR *held) {
    const int64_t pitch = rows.bands + levels;
    for (int64_t i = 0; i < vectors * pitch + MOST_SHUFFLED_BANDS; i++)
        held[i] = (VECTOR)in_a_register((vector_f32){0});
    for (int band = 0; band < rows.bands; band++) {
        const int64_t *const offsets = rows.offsets + (band << levels);
        const int64_t ahead = (band + 1) << levels < rows.length ? offsets[1 << levels] - offsets[0]
                                                                 : vectors * VECTOR_BYTES - offsets[0];
        for (int64_t i = 0; i < vectors; i++) {
            VECTOR *const own = held + i * pitch;
            STAGGER stagger = TYPED(begin_stagger)(phase.delays);
            UNROLLED
            for (int level = 0; level < levels; level++)
                stagger.odd[level] = own[level];
            const char *const place = next_row(from, i * VECTOR_BYTES);
            own[levels + band] = TYPED(add_band)(levels, &stagger, deviation,
                                                 (struct column){place, next_row(place, ahead), place, LANES},
                                                 offsets, 1 << levels);
            UNROLLED
            for (int level = 0; level < levels; level++)
                own[level] = stagger.odd[level];
        }
    }
    for (int64_t i = 0; i < vectors; i++)
        TYPED(write_nodes)
    (held + i * pitch + levels, rows.bands, phase.sources, phase.skipped, to + i * nodes_each, nodes_each);
}

INLINE void TYPED(add_planes)(int levels, int most, bool in_turn, bool deviates, bool is_near,
                              const struct short_lines *all) {
    const DEVIATION shifted = {{TYPED(splat)(all->shifts[0].SUFFIX), TYPED(splat)(all->shifts[1].SUFFIX)},
                               (MASK){0} - (int32_t)all->squares};
    const DEVIATION *const deviation = deviates ? &shifted : NULL;
    const struct rows rows = {all->offsets, all->bands->length, all->bands->count};
    const int64_t vectors = (all->run + LANES - 1) / LANES, nodes_each = rows.length * (LANES >> levels);
    const int64_t planes_ahead = all->lead / vectors, bytes_ahead = all->lead % vectors * VECTOR_BYTES;
    VECTOR held[HELD_VECTORS + MOST_SHUFFLED_BANDS];
    const int64_t *plane = all->planes, round_up = (1 << levels) - 1;
    for (int64_t line = 0, end = all->head; line < all->lines; line = end, end += all->run, plane++) {
        const bool is_last = end >= all->lines;
        const int64_t lines = (is_last ? all->lines : end) - line, whole = (lines - 1) & -LANES;
        const int64_t skipped = line ? 0 : all->run - all->head, step = is_last ? 0 : plane[1] - plane[0];
        const char *from = moved(all->data, plane[0] + skipped * (int64_t)sizeof(WORK));
        const char *const last = from + whole * (int64_t)sizeof(WORK);
        /* Past the end of a row, it prefetches in the next plane. */
        const int64_t along = planes_ahead * step + bytes_ahead,
                      beyond = along + step - vectors * VECTOR_BYTES;
        const PHASE phase = TYPED(phase_of)(levels, all->bands, line);
        WORK *to = (WORK *)all->nodes + ((line * rows.length + round_up) >> levels);
        while (in_turn && from < last) {
            const int64_t left = (last - from) / VECTOR_BYTES, room = HELD_VECTORS / (rows.bands + levels);
            const int64_t some = left < room ? left : room;
            TYPED(add_strip)(levels, deviation, phase, rows, from, some, to, nodes_each, held);
            from += some * VECTOR_BYTES;
            to += some * nodes_each;
        }
        for (; !in_turn && from < last; from += VECTOR_BYTES, to += nodes_each) {
            const char *const later = next_row(from, last - from >= bytes_ahead ? along : beyond);
            TYPED(add_column)
            (levels, most, deviation, phase, rows, (struct column){from, later, from, LANES, is_near}, to,
             nodes_each);
        }
        const struct column column = {from,
                                      next_row(from, bytes_ahead ? beyond : along),
                                      is_last ? from : moved(all->data, plane[1]),
                                      (int)(lines - whole),
                                      is_near,
                                      true,
                                      !is_last};
        TYPED(add_column)
        (levels, most, deviation, phase, rows, column, to,
         (WORK *)all->nodes + (((line + lines) * rows.length + round_up) >> levels) - to);
    }
}

/* Each is a function of its own, or gcc would keep most of the loop's pointers on the stack. */
#define KERNEL(name, levels, most, in_turn)                                                                  \
    __attribute__((noinline)) static void TYPED(name)(const struct short_lines *call) {                      \
        const bool is_near = tuning.prefetches_near && !(in_turn);                                           \
        if (1 << (levels) > LANES)                                                                           \
            return;                                                                                          \
        if (call->deviates)                                                                                  \
            TYPED(add_planes)(levels, most, in_turn, true, false, call);                                     \
        else if (is_near)                                                                                    \
            TYPED(add_planes)(levels, most, in_turn, false, true, call);                                     \
        else                                                                                                 \
            TYPED(add_planes)(levels, most, in_turn, false, false, call);                                    \
    }
KERNEL(add_2_bands_of_2, 1, 2, false)
KERNEL(add_4_bands_of_2, 1, 4, false)
KERNEL(add_2_bands_of_4, 2, 2, false)
KERNEL(add_4_bands_of_4, 2, 4, false)
KERNEL(add_2_bands_of_8, 3, 2, false)
KERNEL(add_4_bands_of_8, 3, 4, false)
KERNEL(add_many_bands, __builtin_ctz(LANES), MOST_LINE_BANDS, false)
KERNEL(add_bands_in_turn, LANES < BAND_ROWS ? LANES / 2 : BAND_LEVELS, MOST_LINE_BANDS, true)
#undef KERNEL

void IN_THIS_SET(TYPED(add_short_lines))(const struct short_lines *call) {
    static void (*const kernels[][2])(const struct short_lines *) = {
        {TYPED(add_2_bands_of_2), TYPED(add_4_bands_of_2)},
        {TYPED(add_2_bands_of_4), TYPED(add_4_bands_of_4)},
        {TYPED(add_2_bands_of_8), TYPED(add_4_bands_of_8)}};
    const int levels = call->bands->levels, count = call->bands->count;
    if (call->bands->go_in_turn)
        TYPED(add_bands_in_turn)(call);
    else if (count > FEW_BANDS || levels == MOST_LINE_LEVELS)
        TYPED(add_many_bands)(call);
    else
        kernels[levels - 1][count > 2](call);
}

#undef PHASE
#undef WORDS
#undef STAGGER
#undef DEVIATION
