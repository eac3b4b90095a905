/* The kernel of runs.h. A subtree becomes one vector as a stretch of a plain row does. */
#include "lanes.inc"

#include "combine.inc"
#include "counters.inc"
#include "deviation.inc"

#define BLOCKS (RUN_SUBTREE / (LANES * LANES))

/* With no `loads`, the subtree has no gaps. */
INLINE VECTOR TYPED(add_subtree)(struct cursor cursor, int loads, const DEVIATION *deviation,
                                 struct lead lead) {
    VECTOR levels[RUN_SUBTREE_LEVELS], pending[5], totals;
    const char *from = moved(cursor.from, *cursor.origin);
    for (int block = 0; block < BLOCKS; block++) {
        UNROLLED
        for (int i = 0; i < LANES; i++, from = moved(from, VECTOR_BYTES)) {
            const VECTOR x =
                loads ? (VECTOR)next_vector(&cursor, loads, LANES, UINT32_MAX, lead) : TYPED(load)(from);
            totals =
                TYPED(add_to_totals)(COMBINE_ADD, pending, i, deviation ? TYPED(deviate)(deviation, x) : x);
        }
        if (BLOCKS == 1)
            return totals;
        TYPED(push_blocks)(COMBINE_ADD, levels, block, &totals, 1);
    }
    return levels[__builtin_ctz(BLOCKS)];
}

/* Writes `count` terms, and then zeros to the end of a vector. */
INLINE void TYPED(hold_terms)(WORK *to, struct cursor cursor, int loads, const DEVIATION *deviation,
                              int64_t count) {
    for (; count > 0; count -= LANES, to += LANES) {
        const int lanes = TYPED(lanes_for)(count);
        const VECTOR x =
            (VECTOR)next_vector(&cursor, loads, LANES, (1U << lanes * (int)(sizeof(WORK) / 4)) - 1, NO_LEAD);
        TYPED(store)
        (to, deviation ? (VECTOR)((MASK)TYPED(deviate)(deviation, x) & TYPED(first_lanes)(lanes)) : x);
    }
}

/* The subtree that the end of a line cuts. */
INLINE VECTOR TYPED(add_cut_subtree)(const struct run_sums *sums, struct cursor cursor, int loads,
                                     const DEVIATION *deviation, int64_t line, int64_t own) {
    _Alignas(VECTOR_BYTES) WORK held[RUN_SUBTREE + LANES];
    const int64_t successor = sums->successors[line], origin = 0;
    TYPED(hold_terms)(held, cursor, loads, deviation, own);
    if (successor == NO_SUCCESSOR) {
        for (int64_t at = (own + LANES - 1) & -LANES; at < RUN_SUBTREE; at += LANES)
            TYPED(store)(held + at, (VECTOR){0});
    } else {
        cursor = cursor_at(sums, successor, sums->first_origins, 0, sizeof(WORK));
        TYPED(hold_terms)(held + own, cursor, loads, deviation, RUN_SUBTREE - own);
    }
    return TYPED(add_subtree)((struct cursor){(const char *)held, &origin}, 0, NULL, NO_LEAD);
}

static void TYPED(write_roots)(WORK *nodes, const int64_t *numbers, VECTOR subtrees[LANES], int count) {
    WORK roots[LANES];
    TYPED(store)(roots, TYPED(totals_of_first)(COMBINE_ADD, subtrees, count));
    for (int i = 0; i < count; i++)
        nodes[numbers[i]] = roots[i];
}

INLINE void TYPED(add_lines)(int loads, bool deviates, bool prefetches, const struct run_sums *call) {
    const struct run_sums sums = *call;
    const struct lead lead = {prefetches, sums.runs_ahead,
                              sums.bytes_ahead + sums.runs_ahead * sums.run * (int64_t)sizeof(WORK)};
    VECTOR held[LANES];
    int64_t numbers[LANES];
    int count = 0;
    for (int64_t line = 0, begin = sums.begin; begin < sums.end;) {
        const int64_t end = begin + sums.band < sums.end ? begin + sums.band : sums.end;
        DEVIATION shifted = {.squares = (MASK){0} - (int32_t)sums.squares};
        for (int i = 0; deviates && i < 2; i++)
            shifted.shifts[i] =
                TYPED(splat)(((const WORK *)(sums.shifts.data + i * sums.shifts.pitch))[line]);
        const DEVIATION *deviation = deviates ? &shifted : NULL;
        const int64_t start = sums.starts[line];
        for (int64_t place = begin + (-(start + begin) & (RUN_SUBTREE - 1)); place < end;
             place += RUN_SUBTREE) {
            const struct cursor cursor =
                cursor_at(&sums, sums.offsets[line], sums.origins, place, sizeof(WORK));
            const int64_t own = sums.length - place;
            const VECTOR parts = own < RUN_SUBTREE
                                     ? TYPED(add_cut_subtree)(&sums, cursor, loads, deviation, line, own)
                                     : TYPED(add_subtree)(cursor, loads, deviation, lead);
            held[count] = parts;
            numbers[count] = (start + place) >> RUN_SUBTREE_LEVELS;
            if (++count == LANES) {
                TYPED(write_roots)((WORK *)sums.nodes, numbers, held, count);
                count = 0;
            }
        }
        if (++line == sums.lines) {
            line = 0;
            begin = end;
        }
    }
    if (count > 0)
        TYPED(write_roots)((WORK *)sums.nodes, numbers, held, count);
}

INLINE void TYPED(add_by_loads)(int loads, const struct run_sums *sums) {
    if (sums->shifts.data)
        TYPED(add_lines)(loads, true, true, sums);
    else if (sums->runs_ahead || sums->bytes_ahead)
        TYPED(add_lines)(loads, false, true, sums);
    else
        TYPED(add_lines)(loads, false, false, sums);
}

void IN_THIS_SET(TYPED(add_runs))(const struct run_sums *call) {
    if (call->loads == 1)
        TYPED(add_by_loads)(1, call);
    else if (call->loads == 2 || LANES <= 4)
        TYPED(add_by_loads)(2, call);
    else if (call->loads == 3)
        TYPED(add_by_loads)(3, call);
    else if (call->loads == 4 || LANES <= 8)
        TYPED(add_by_loads)(4, call);
    else
        TYPED(add_by_loads)(MOST_RUN_LOADS, call);
}

#undef BLOCKS
#undef DEVIATION
