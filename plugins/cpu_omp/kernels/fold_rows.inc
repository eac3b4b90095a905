/* The fold of each row of a plane. Many rows go a band at a time, and a long one as a band of its subtrees. */

INLINE VECTOR TYPED(fold_block_of_row)(struct combining how, const char *from, bool leads) {
    VECTOR pending[5], totals;
    UNROLLED
    for (int i = 0; i < LANES; i++) {
        if (leads)
            prefetch_in_turn(from, NEAR_STREAM_BYTES, i, VECTOR_BYTES);
        totals = TYPED(add_to_totals)(how.combiner, pending, i, TYPED(take)(how, from + i * VECTOR_BYTES));
    }
    return totals;
}

/* A row of any length becomes one vector of subtrees. If it `leads`, it prefetches every cache line into L1. */
INLINE VECTOR TYPED(fold_row_in_order)(struct combining how, const char *from, int64_t columns, bool leads) {
    if (columns <= LANES)
        return TYPED(take_first)(how, from, (int)columns);
    VECTOR levels[64], blocks[BAND_ROWS];
    int64_t count = 0, left = columns;
    while (left >= LANES * LANES) {
        const int together = TYPED(blocks_at_once)(count, left);
        int i = 0;
#pragma GCC unroll 1
        do {
            prefetch_stream(from);
            blocks[i] = leads ? TYPED(fold_block_of_row)(how, from, true)
                              : TYPED(fold_block_of_row)(how, from, false);
            from += LANES * VECTOR_BYTES;
        } while (++i < together);
        TYPED(push_blocks)(how.combiner, levels, count, blocks, together);
        count += together;
        left -= together * LANES * LANES;
    }
    if (leads)
        prefetch_range(from, NEAR_STREAM_BYTES, left * (int64_t)sizeof(WORK));
    return TYPED(root_of_blocks)(how, levels, (uint64_t)count, from, (int)left);
}

/* Where order cannot matter, a row becomes one vector with no shuffle. */
INLINE VECTOR TYPED(fold_row_to_vector)(struct combining how, const char *from, int64_t columns, bool leads) {
    const int64_t whole = (columns - 1) / LANES;
    VECTOR value = TYPED(neutral)(how.combiner);
    int64_t i = 0;
    for (; i + BAND_ROWS <= whole; i += BAND_ROWS) {
        VECTOR v[BAND_ROWS];
        prefetch_stream(from + i * VECTOR_BYTES);
        UNROLLED
        for (int k = 0; k < BAND_ROWS; k++) {
            if (leads)
                prefetch_in_turn(from + i * VECTOR_BYTES, NEAR_STREAM_BYTES, k, VECTOR_BYTES);
            v[k] = TYPED(take)(how, from + (i + k) * VECTOR_BYTES);
        }
        value = TYPED(combine)(how.combiner, value, TYPED(combine_band)(how.combiner, v));
    }
    if (leads)
        prefetch_range(from + i * VECTOR_BYTES, NEAR_STREAM_BYTES, (whole + 1 - i) * VECTOR_BYTES);
    for (; i < whole; i++)
        value = TYPED(combine)(how.combiner, value, TYPED(take)(how, from + i * VECTOR_BYTES));
    VECTOR last = TYPED(take_first)(how, from + i * VECTOR_BYTES, (int)(columns - whole * LANES));
    return TYPED(combine)(how.combiner, value, last);
}

INLINE VECTOR TYPED(fold_one_stream)(struct combining how, const char *from, int64_t columns, bool leads) {
    return TYPED(order_matters)(how.combiner) ? TYPED(fold_row_in_order)(how, from, columns, leads)
                                              : TYPED(fold_row_to_vector)(how, from, columns, leads);
}

/* In every lane, the fold of a row. Each high bit of its length is a subtree, whose LANES parts are streams. */
INLINE VECTOR TYPED(fold_long_row)(struct combining how, const char *from, int64_t columns) {
    const int64_t shortest = LANES * SHORTEST_STREAM_BYTES / sizeof(WORK), rest = columns % shortest;
    VECTOR value = TYPED(neutral)(how.combiner);
    if (rest > 0)
        value = TYPED(total)(
            how.combiner,
            TYPED(fold_one_stream)(how, (const char *)((const WORK *)from + columns - rest), rest, false));
    for (int64_t end = columns - rest; end > 0; end &= end - 1) {
        const int64_t length = (end & -end) / LANES;
        const VECTOR parts = TYPED(fold_streams)(how, (const char *)((const WORK *)from + (end & (end - 1))),
                                                 length * (int64_t)sizeof(WORK), length);
        value = TYPED(combine)(how.combiner, TYPED(total)(how.combiner, parts), value);
    }
    return value;
}

/* Lane i goes through the i-th part of the rows. Returns how many rows it did. */
INLINE int64_t TYPED(fold_rows_as_streams)(struct combining how, const struct fold *fold) {
    const int64_t rows = fold->rows, columns = fold->columns, pitch = fold->plane.pitch;
    const int64_t bytes = columns * (int64_t)sizeof(WORK), part = rows / LANES;
    const char *from = fold->plane.data;
    WORK *result = fold->result;
    int64_t row = 0;
    if (bytes >= SHORTEST_STREAMED_ROW && part * bytes >= SHORTEST_STREAM_BYTES) {
        for (; row < part; row++) {
            const VECTOR value =
                TYPED(outcome)(how, TYPED(fold_streams)(how, from + row * pitch, part * pitch, columns));
            UNROLLED
            for (int i = 0; i < LANES; i++)
                result[i * part + row] = value[i];
        }
        row = LANES * part;
    }
    for (; bytes >= LANES * SHORTEST_STREAM_BYTES && row < rows; row++)
        result[row] = TYPED(outcome)(how, TYPED(fold_long_row)(how, from + row * pitch, columns))[0];
    return row;
}

/* Up to LANES rows, one after another. */
INLINE VECTOR TYPED(fold_rows_in_turn)(struct combining how, const char *from, int64_t pitch, int count,
                                       int64_t columns, bool leads) {
    VECTOR rows[LANES];
#pragma GCC unroll 1
    for (int i = 0; i < count; i++)
        rows[i] = TYPED(fold_one_stream)(how, from + i * pitch, columns, leads);
    return TYPED(totals_of_first)(how.combiner, rows, count);
}

INLINE void TYPED(fold_rows)(struct combining how, const struct fold *fold) {
    const int64_t rows = fold->rows, columns = fold->columns, pitch = fold->plane.pitch;
    const char *from = fold->plane.data;
    WORK *result = fold->result;
    /* In the cache, sixteen streams cost more than they bring. */
    int64_t row =
        tuning.reads_streams && (!fold->is_cached || LANES < 16) ? TYPED(fold_rows_as_streams)(how, fold) : 0;
    if (row == 0 && pitch == columns * (int64_t)sizeof(WORK) && VECTOR_BYTES > BLOCK_BYTES) {
        if (columns == 2 && LANES >= 4)
            row = TYPED(fold_tiny_rows)(how, 2, fold);
        else if (columns > 2 && columns <= 4 && LANES >= 4)
            row = TYPED(fold_tiny_rows)(how, 4, fold);
        else if (columns > 4 && columns <= 8 && LANES >= 8)
            row = TYPED(fold_tiny_rows)(how, 8, fold);
    }
    const int64_t ahead = fold->is_cached ? 0 : rows_ahead(columns * (int64_t)sizeof(WORK), pitch, LANES);
    const bool is_a_stream = how.combiner == COMBINE_ADD && !tuning.reads_streams && !fold->is_cached &&
                             pitch == columns * (int64_t)sizeof(WORK) && columns > 2 * LANES &&
                             columns <= 8 * LANES;
    /* The last band overlaps the one before it. */
    if (rows >= LANES && columns <= (fold->is_cached ? CACHED_ROW_VECTORS : SHORT_ROW_VECTORS) * LANES &&
        TYPED(order_matters)(how.combiner))
        for (; row < rows; row += LANES) {
            row = row + LANES <= rows ? row : rows - LANES;
            const char *band = from + row * pitch;
            VECTOR value = !is_a_stream           ? TYPED(fold_band_of_rows)(how, band, pitch, columns, ahead)
                           : columns <= 4 * LANES ? TYPED(sum_band_in_order)(4, band, pitch, columns)
                                                  : TYPED(sum_band_in_order)(8, band, pitch, columns);
            TYPED(store)(result + row, TYPED(outcome)(how, value));
        }
    /* Little may be prefetched from the gaps between rows. */
    const int64_t bytes = columns * (int64_t)sizeof(WORK);
    const bool leads = tuning.leads_long_loops && !fold->is_cached &&
                       (bytes >= 4 * NEAR_STREAM_BYTES || (pitch > 0 && pitch - bytes <= bytes / 4));
    for (; row < rows; row += LANES) {
        const int count = TYPED(lanes_for)(rows - row);
        VECTOR value = TYPED(fold_rows_in_turn)(how, from + row * pitch, pitch, count, columns, leads);
        TYPED(store_first)(result + row, TYPED(outcome)(how, value), count);
    }
}

static void TYPED(each_row)(const struct fold *fold) {
    if (WORK_TYPE == AXF_FLOAT64 && fold->combining.combiner == COMBINE_ADD_PAIRS)
        TYPED(fold_rows)((struct combining){COMBINE_ADD_PAIRS, 0}, fold);
    else
        FOR_THE_COMBINER(fold->combining, TYPED(fold_rows), fold);
}

static void TYPED(each_segment)(const struct fold *fold, const int64_t *ends, axf_value empty) {
    const WORK *from = (const WORK *)fold->plane.data;
    struct fold one = *fold;
    one.rows = 1;
    for (int64_t i = 0; i < fold->rows; i++) {
        one.plane.data = (const char *)(from + (ends[i - 1] - ends[-1]));
        one.columns = ends[i] - ends[i - 1];
        one.result = (WORK *)fold->result + i;
        if (one.columns == 0)
            *(WORK *)one.result = empty.SUFFIX;
        else
            TYPED(each_row)(&one);
    }
}
