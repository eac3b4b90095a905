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
INLINE void TYPED(step_each_row)(axf_op op, struct one_step rest, struct moves moves) {
    const MASK bias = TYPED(bias_of)(rest.type);
    const bool is_short = rest.columns < LANES, has_last = rest.columns % LANES != 0;
    const int64_t last_at = is_short ? 0 : (rest.columns - LANES) * (int64_t)sizeof(WORK);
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
            x = moved(x, moves.x);
            a = moved(a, moves.a);
            to = (char *)moved(to, moves.result);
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

/* Out of line, as it has a loop for each step. Only a row whose vectors touch may end inside one. */
__attribute__((noinline)) static void TYPED(step_rows)(const struct one_step *call, int64_t x_move,
                                                       int64_t a_move, int64_t result_move) {
#define STEP_CASE(X, constant, number, name, operands, traits, ...)                                          \
    case constant:                                                                                           \
        if (!IS_OUT_OF_LINE(constant, traits) && (operands) < 2 && (constant) != AXF_POWI &&                 \
            TYPED(is_register_step)(constant, traits))                                                       \
            TYPED(step_each_row)(constant, *call, (struct moves){x_move, a_move, result_move});              \
        break;
    switch (call->op) { AXF_STEP_TABLE(STEP_CASE, ) }
#undef STEP_CASE
}

/* One vector of each of some rows, of an operand that lies either way. The last square overlaps the one before it. */
INLINE struct plane TYPED(vectors_down)(struct plane plane, bool is_transposed, int64_t row, int64_t column,
                                        int64_t rows, int64_t lines_ahead, VECTOR *held) {
    enum { SIDE = SQUARE_BYTES / sizeof(WORK) };
    if (!is_transposed)
        return (struct plane){plane.data + row * plane.pitch + column * (int64_t)sizeof(WORK), plane.pitch};
    const int64_t starts[] = {0, SIDE * plane.pitch, 2 * SIDE * plane.pitch, 3 * SIDE * plane.pitch};
    const int64_t at = row * (int64_t)sizeof(WORK), bytes = rows * (int64_t)sizeof(WORK);
    for (int64_t i = 0; lines_ahead && at % LINE_BYTES == 0 && i < LANES; i++)
        prefetch_range(plane.data, (column + i) * plane.pitch + at + lines_ahead * LINE_BYTES, bytes);
    for (int64_t next = 0; next < rows; next += SIDE) {
        const int64_t first = next + SIDE <= rows ? next : rows - SIDE;
        const char *from = plane.data + column * plane.pitch + at + first * (int64_t)sizeof(WORK);
        vector_i32 v[SQUARE_BYTES];
        UNROLLED
        for (int i = 0; i < SIDE; i++, from = next_row(from, plane.pitch))
            v[i] = load_blocks(from, starts, 1);
        transpose_in_blocks(sizeof(WORK), v);
        UNROLLED
        for (int i = 0; i < SIDE; i++)
            held[first + i] = (VECTOR)v[i];
    }
    return (struct plane){(const char *)held, VECTOR_BYTES};
}

/* A few rows go through at a time, so that the misses of their loads and of their stores overlap. The last rows and the last
 * vector overlap those before them. */
static void TYPED(step_transposed)(const struct one_step *call) {
    enum { SIDE = SQUARE_BYTES / sizeof(WORK) };
    const struct one_step all = *call;
    /* Short rows are soon done, so what is prefetched for them lies in later ones. */
    const int64_t lines_ahead = all.prefetches ? 2 + 256 / all.columns : 0;
    const int64_t result_ahead =
        all.columns * (int64_t)sizeof(WORK) >= NEAR_BYTES ? 3 * LINE_BYTES : TRANSPOSED_ROWS * all.pitch;
    VECTOR x_held[TRANSPOSED_ROWS], a_held[TRANSPOSED_ROWS];
    for (int64_t done = 0; done < all.rows; done += TRANSPOSED_ROWS) {
        const int64_t row = all.rows - done < SIDE ? all.rows - SIDE : done;
        const int64_t rows = all.rows - row < TRANSPOSED_ROWS ? all.rows - row : TRANSPOSED_ROWS;
        for (int64_t i = 0; all.a_is_one_element && i < rows; i++)
            a_held[i] = (VECTOR)splat_lanes(sizeof(WORK), all.a.data + (row + i) * all.a.pitch);
        struct one_step part = {all.op, all.type, 1, rows * LANES, .a = {(const char *)a_held, VECTOR_BYTES}};
        for (int64_t next = 0; next < all.columns; next += LANES) {
            const int64_t column = next + LANES <= all.columns ? next : all.columns - LANES;
            part.x = TYPED(vectors_down)(all.x, all.x_is_transposed, row, column, rows, lines_ahead, x_held);
            if (!all.a_is_one_element)
                part.a =
                    TYPED(vectors_down)(all.a, all.a_is_transposed, row, column, rows, lines_ahead, a_held);
            part.result = all.result + row * all.pitch + column * (int64_t)sizeof(WORK);
            for (int64_t i = 0; all.prefetches && i < rows; i++)
                prefetch_near(part.result, i * all.pitch + result_ahead);
            const struct plane along = all.x_is_transposed ? part.a : part.x;
            for (int64_t i = 0; all.prefetches && along.pitch == all.pitch && i < rows; i++)
                prefetch_near(along.data, i * all.pitch + result_ahead);
            TYPED(step_rows)(&part, part.x.pitch, part.a.pitch, all.pitch);
        }
    }
}

static void TYPED(run_one_step)(const struct one_step *call) {
    if (call->x_is_transposed || call->a_is_transposed)
        TYPED(step_transposed)(call);
    else
        TYPED(step_rows)(call, VECTOR_BYTES, call->a_is_one_element ? 0 : VECTOR_BYTES, VECTOR_BYTES);
}
