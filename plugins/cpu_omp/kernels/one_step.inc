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

/* Returns the step on `x_rest` and `a_rest`. */
INLINE VECTOR TYPED(step_vectors)(axf_op op, struct one_step row, int64_t a_moves, VECTOR x_rest,
                                  VECTOR a_rest) {
    const MASK bias = TYPED(bias_of)(row.type);
    const int64_t end = row.columns / LANES * VECTOR_BYTES;
    for (int64_t at = 0; at < end; at += VECTOR_BYTES) {
        const VECTOR v = TYPED(load)(row.x.data + at);
        TYPED(store)
        (row.result + at,
         TYPED(canonical)(TYPED(vector_step)(op, v, TYPED(load)(row.a.data + (at & a_moves)), v, bias)));
    }
    return TYPED(vector_step)(op, x_rest, a_rest, x_rest, bias);
}

INLINE void TYPED(step_first_row)(struct one_step row) {
    const int rest = (int)(row.columns & (LANES - 1));
    const int64_t end = (row.columns - rest) * (int64_t)sizeof(WORK), a_moves = row.a_is_one_element ? 0 : -1;
    const VECTOR x_rest = TYPED(load_rest)(row.x.data + end, rest);
    const VECTOR a_rest =
        a_moves ? TYPED(load_rest)(row.a.data + end, rest) : (VECTOR)splat_lanes(sizeof(WORK), row.a.data);
    const VECTOR repeated = a_rest;
    row.a.data = a_moves ? row.a.data : (const char *)&repeated;
    VECTOR last = x_rest;
#define STEP_CASE(X, constant, number, name, operands, traits, ...)                                          \
    case constant:                                                                                           \
        if (!IS_OUT_OF_LINE(constant, traits) && (operands) < 2 && (constant) != AXF_POWI &&                 \
            TYPED(is_register_step)(constant, traits))                                                       \
            last = TYPED(step_vectors)(constant, row, a_moves, x_rest, a_rest);                              \
        break;
    switch (row.op) { AXF_STEP_TABLE(STEP_CASE, ) }
#undef STEP_CASE
    TYPED(store_rest)(row.result + end, TYPED(canonical)(last), rest);
}

static void TYPED(run_one_step)(const struct one_step *call) {
    for (struct one_step rest = *call; rest.rows > 0; rest.rows--) {
        TYPED(step_first_row)(rest);
        rest.x.data = moved(rest.x.data, rest.x.pitch);
        rest.a.data = moved(rest.a.data, rest.a.pitch);
        rest.result = (char *)moved(rest.result, rest.pitch);
    }
}
