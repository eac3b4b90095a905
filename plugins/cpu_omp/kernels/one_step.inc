/* One step on each row of a plane, a vector at a time. */

/* Under LANES elements. Masks go by words, so narrower elements go through a copy. */
INLINE VECTOR TYPED(load_rest)(const char *from, int count) {
    VECTOR value = {0};
    if (sizeof(WORK) >= 4)
        return (VECTOR)load_words(from, count * (int)(sizeof(WORK) / 4));
    memcpy(&value, from, (size_t)count * sizeof(WORK));
    return value;
}

INLINE void TYPED(store_rest)(char *to, VECTOR value, int count) {
    if (sizeof(WORK) >= 4)
        store_words(to, (vector_i32)value, count * (int)(sizeof(WORK) / 4));
    else
        memcpy(to, &value, (size_t)count * sizeof(WORK));
}

/* The last vector of a row overlaps the one before it, and is read first, as the result may be an operand. */
INLINE void TYPED(step_each_row)(axf_op op, struct one_step rest) {
    const MASK bias = TYPED(bias_of)(rest.type);
    const bool is_short = rest.columns < LANES, has_last = rest.columns % LANES != 0;
    const int64_t last_at = is_short ? 0 : (rest.columns - LANES) * (int64_t)sizeof(WORK);
    const int64_t a_move = rest.a_is_one_element ? 0 : VECTOR_BYTES;
    for (; rest.rows > 0; rest.rows--) {
        VECTOR repeated, last = {0};
        const char *x = rest.x.data, *a = rest.a.data;
        if (rest.a_is_one_element) {
            repeated = (VECTOR)splat_lanes(sizeof(WORK), a);
            a = (const char *)&repeated;
        }
        if (has_last) {
            const VECTOR v = is_short ? TYPED(load_rest)(x, (int)rest.columns) : TYPED(load)(x + last_at);
            const VECTOR operand = rest.a_is_one_element ? TYPED(load)(a)
                                   : is_short            ? TYPED(load_rest)(a, (int)rest.columns)
                                                         : TYPED(load)(a + last_at);
            last = TYPED(canonical)(TYPED(vector_step)(op, v, operand, v, bias));
        }
        char *to = rest.result;
        for (int64_t left = rest.columns / LANES; left > 0; left--) {
            const VECTOR v = TYPED(load)(x);
            TYPED(store)(to, TYPED(canonical)(TYPED(vector_step)(op, v, TYPED(load)(a), v, bias)));
            x += VECTOR_BYTES;
            a += a_move;
            to += VECTOR_BYTES;
        }
        if (is_short)
            TYPED(store_rest)(rest.result, last, (int)rest.columns);
        else if (has_last)
            TYPED(store)(rest.result + last_at, last);
        rest.x.data = moved(rest.x.data, rest.x.pitch);
        rest.a.data = moved(rest.a.data, rest.a.pitch);
        rest.result = (char *)moved(rest.result, rest.pitch);
    }
}

/* Out of line, as it has a loop for each step. */
__attribute__((noinline)) static void TYPED(step_rows)(const struct one_step *call) {
#define STEP_CASE(X, constant, number, name, operands, traits, ...)                                          \
    case constant:                                                                                           \
        if (!IS_OUT_OF_LINE(constant, traits) && (operands) < 2 && (constant) != AXF_POWI &&                 \
            TYPED(is_register_step)(constant, traits))                                                       \
            TYPED(step_each_row)(constant, *call);                                                           \
        break;
    switch (call->op) { AXF_STEP_TABLE(STEP_CASE, ) }
#undef STEP_CASE
}

/* So many rows from `row` on, and columns from `column` on, of an operand that lies either way. The last squares overlap those
 * before them. */
INLINE struct plane TYPED(part_along_rows)(struct plane plane, bool is_transposed, struct part part,
                                           int64_t lines_ahead, char *held) {
    enum { SIDE = SQUARE_BYTES / sizeof(WORK) };
    const int64_t at = part.row * (int64_t)sizeof(WORK), bytes = part.rows * (int64_t)sizeof(WORK);
    if (!is_transposed)
        return (struct plane){plane.data + part.row * plane.pitch + part.column * (int64_t)sizeof(WORK),
                              plane.pitch};
    const int64_t starts[] = {0, SIDE * plane.pitch, 2 * SIDE * plane.pitch, 3 * SIDE * plane.pitch};
    for (int64_t done = 0; done < part.columns; done += LANES) {
        const int64_t column = done + LANES <= part.columns ? done : part.columns - LANES;
        const char *const lines = plane.data + (part.column + column) * plane.pitch + at;
        for (int64_t i = 0; lines_ahead && at % LINE_BYTES == 0 && i < LANES; i++)
            prefetch_range(lines, i * plane.pitch + lines_ahead * LINE_BYTES, bytes);
        for (int64_t next = 0; next < part.rows; next += SIDE) {
            const int64_t first = next + SIDE <= part.rows ? next : part.rows - SIDE;
            const char *from = lines + first * (int64_t)sizeof(WORK);
            char *const to = held + first * HELD_PITCH + column * (int64_t)sizeof(WORK);
            vector_i32 v[SQUARE_BYTES];
            UNROLLED
            for (int i = 0; i < SIDE; i++, from = next_row(from, plane.pitch))
                v[i] = load_blocks(from, starts, 1);
            transpose_in_blocks(sizeof(WORK), v);
            UNROLLED
            for (int i = 0; i < SIDE; i++)
                TYPED(store)(to + i * HELD_PITCH, (VECTOR)v[i]);
        }
    }
    return (struct plane){held, HELD_PITCH};
}

/* A small part goes through at a time, so that the misses of its loads and of its stores overlap. The last rows overlap those
 * before them. */
static void TYPED(step_transposed)(const struct one_step *call) {
    enum { SIDE = SQUARE_BYTES / sizeof(WORK) };
    const struct one_step all = *call;
    /* A wide part would make its prefetches in too long a burst. */
    const int64_t bytes = TRANSPOSED_BYTES / (!all.prefetches        ? 1
                                              : all.a_is_one_element ? 2
                                                                     : 4),
                  width = bytes / (int64_t)sizeof(WORK);
    /* Short rows are soon done, so what is prefetched for them lies in later ones. */
    const int64_t lines_ahead = all.prefetches ? 2 + 256 / all.columns : 0;
    const int64_t result_ahead =
        all.columns * (int64_t)sizeof(WORK) >= NEAR_BYTES ? NEAR_BYTES / 2 : TRANSPOSED_ROWS * all.pitch;
    _Alignas(VECTOR_BYTES) char x_held[TRANSPOSED_ROWS * HELD_PITCH], a_held[TRANSPOSED_ROWS * HELD_PITCH];
    struct one_step step = {all.op, all.type, .a_is_one_element = all.a_is_one_element, .pitch = all.pitch};
    for (int64_t done = 0; done < all.rows; done += TRANSPOSED_ROWS) {
        struct part part = {all.rows - done < SIDE ? all.rows - SIDE : done};
        part.rows = all.rows - part.row < TRANSPOSED_ROWS ? all.rows - part.row : TRANSPOSED_ROWS;
        for (; part.column < all.columns; part.column += part.columns) {
            part.columns = all.columns - part.column < width + LANES ? all.columns - part.column : width;
            step.rows = part.rows;
            step.columns = part.columns;
            step.result = all.result + part.row * all.pitch + part.column * (int64_t)sizeof(WORK);
            for (int64_t i = 0; all.prefetches && i < part.rows; i++)
                prefetch_range(step.result, i * all.pitch + result_ahead,
                               part.columns * (int64_t)sizeof(WORK));
            step.x = TYPED(part_along_rows)(all.x, all.x_is_transposed, part, lines_ahead, x_held);
            step.a = all.a_is_one_element
                         ? (struct plane){all.a.data + part.row * all.a.pitch, all.a.pitch}
                         : TYPED(part_along_rows)(all.a, all.a_is_transposed, part, lines_ahead, a_held);
            const struct plane along = all.x_is_transposed ? step.a : step.x;
            for (int64_t i = 0; all.prefetches && along.pitch == all.pitch && i < part.rows; i++)
                prefetch_range(along.data, i * all.pitch + result_ahead,
                               part.columns * (int64_t)sizeof(WORK));
            TYPED(step_rows)(&step);
        }
    }
}

static void TYPED(run_one_step)(const struct one_step *call) {
    if (call->x_is_transposed || call->a_is_transposed)
        TYPED(step_transposed)(call);
    else
        TYPED(step_rows)(call);
}
