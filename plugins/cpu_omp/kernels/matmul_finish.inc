/* The last store of a product, for any outlet. */

/* To a row of a matrix that is no wider than a vector. */
INLINE void TYPED(write_row)(const struct matrix *to, int64_t row, VECTOR value) {
    const struct axis *columns = &to->columns;
    const int lanes = (int)columns->count;
    char *start = to->data + offset_on(&to->rows, row);
    WORK values[LANES];
    TYPED(store)(values, value);
    if (to->dtype == WORK_TYPE) {
        if (is_dense(columns, sizeof(WORK)))
            TYPED(store_first)(start, value, lanes);
        else
            for (int i = 0; i < lanes; i++)
                *(WORK *)(start + offset_on(columns, i)) = values[i];
        return;
    }
#if BITS == 32
    if (TYPED(is_half)(to->dtype)) {
        uint16_t halves[LANES];
        const bool is_whole = lanes == LANES && is_dense(columns, sizeof *halves);
        store_half_floats(to->dtype, is_whole ? (uint16_t *)start : halves, value);
        for (int i = 0; !is_whole && i < lanes; i++)
            *(uint16_t *)(start + offset_on(columns, i)) = halves[i];
        return;
    }
#endif
    for (int i = 0; i < lanes; i++)
        axf_store(to->dtype, start + offset_on(columns, i), WORK_TYPE, TYPED(axf_value)(values[i]));
}

/* The result in a row of an outlet that is no wider than a vector. */
INLINE VECTOR TYPED(result_in_row)(struct plane sums, const struct outlet *outlet, int64_t row) {
    const struct matrix *bias = &outlet->bias;
    VECTOR value = TYPED(load)(sums.data + row * sums.pitch) + 0;
    if (bias->data && is_dense(&bias->columns, 0))
        value += axf_load(bias->dtype, bias->data + offset_on(&bias->rows, row), WORK_TYPE).SUFFIX;
    else if (bias->data)
        value += TYPED(read_row)(bias, row);
    if (outlet->accumulates)
        value += TYPED(read_row)(&outlet->out, row);
    return TYPED(canonical)(value);
}

/* Where `out` is dense down its columns. */
static void TYPED(finish_squares)(struct plane sums, const struct outlet *outlet) {
    const struct matrix *out = &outlet->out;
    for (int64_t row = 0; row < out->rows.count; row += LANES) {
        const int count = TYPED(lanes_for)(out->rows.count - row);
        VECTOR results[LANES], square[LANES];
        for (int i = 0; i < count; i++)
            results[i] = TYPED(result_in_row)(sums, outlet, row + i);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            square[i] = i < count ? results[i] : (VECTOR){0};
        TYPED(transpose)(square);
        UNROLLED
        for (int j = 0; j < LANES; j++)
            if (j < out->columns.count) {
                WORK *to = (WORK *)(out->data + offset_on(&out->columns, j)) + row;
                prefetch(to, tuning.prefetch_bytes);
                TYPED(store_first)(to, square[j], count);
            }
    }
}

static void TYPED(finish_vectors)(struct plane sums, const struct outlet *outlet) {
    const struct matrix *out = &outlet->out;
    if (out->dtype == WORK_TYPE && out->rows.count >= 4 && is_dense(&out->rows, sizeof(WORK))) {
        TYPED(finish_squares)(sums, outlet);
        return;
    }
    for (int64_t row = 0; row < out->rows.count; row++)
        TYPED(write_row)(out, row, TYPED(result_in_row)(sums, outlet, row));
}

/* Whether each row of `out` is dense and of the working type, and each of the bias is that too or one number. */
INLINE bool TYPED(is_plain)(const struct outlet *outlet) {
    const struct matrix *out = &outlet->out, *bias = &outlet->bias;
    return out->dtype == WORK_TYPE && is_dense(&out->columns, sizeof(WORK)) &&
           (!bias->data || (bias->dtype == WORK_TYPE &&
                            (is_dense(&bias->columns, sizeof(WORK)) || is_dense(&bias->columns, 0))));
}

/* Stores some vectors of a row of a plain outlet, from `column` on. The last has only `lanes`. */
INLINE void TYPED(finish_plainly)(const struct outlet *outlet, int64_t row, int64_t column, int vectors,
                                  int lanes, const VECTOR *sums) {
    WORK *out = (WORK *)(outlet->out.data + offset_on(&outlet->out.rows, row)) + column;
    VECTOR values[TILE_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        values[v] = sums[v] + 0;
    if (outlet->bias.data) {
        const WORK *bias = (const WORK *)(outlet->bias.data + offset_on(&outlet->bias.rows, row));
        UNROLLED
        for (int v = 0; v < vectors; v++)
            values[v] += outlet->bias.columns.stride == 0 ? TYPED(splat)(*bias)
                         : v < vectors - 1                ? TYPED(load)(bias + column + v * LANES)
                                           : TYPED(load_first)(bias + column + v * LANES, lanes);
    }
    if (outlet->accumulates) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            values[v] +=
                v < vectors - 1 ? TYPED(load)(out + v * LANES) : TYPED(load_first)(out + v * LANES, lanes);
    }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        if (v < vectors - 1 || lanes == LANES)
            TYPED(store)(out + v * LANES, TYPED(canonical)(values[v]));
        else
            TYPED(store_first)(out + v * LANES, TYPED(canonical)(values[v]), lanes);
}

static void TYPED(finish)(struct plane sums, const struct outlet *restrict outlet) {
    const int64_t rows = outlet->out.rows.count, columns = outlet->out.columns.count;
    if (!TYPED(is_plain)(outlet)) {
        struct outlet part = *outlet;
        for (int64_t column = 0; column < columns; column += LANES, sums.data += VECTOR_BYTES) {
            take_columns(&part.out, &outlet->out, column, LANES);
            if (outlet->bias.data)
                take_columns(&part.bias, &outlet->bias, column, LANES);
            TYPED(finish_vectors)(sums, &part);
        }
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column += LANES) {
            const VECTOR sum = TYPED(load)((const WORK *)(sums.data + row * sums.pitch) + column);
            TYPED(finish_plainly)(outlet, row, column, 1, TYPED(lanes_for)(columns - column), &sum);
        }
}
