/* The folds of LANES rows at once, one in each lane of the result. Neighbours lie in one vector, so the tree's first
 * levels are shuffles, each of which serves two rows. */

/* Lane i is the tree of the first `lanes` elements at from + i·pitch. */
INLINE VECTOR TYPED(totals)(struct combining how, const char *from, int64_t pitch, bool is_whole, int lanes) {
    VECTOR pending[5], totals;
    UNROLLED
    for (int i = 0; i < LANES; i++, from = next_row(from, pitch))
        totals =
            TYPED(add_to_totals)(how.combiner, pending, i,
                                 is_whole ? TYPED(take)(how, from) : TYPED(take_first)(how, from, lanes));
    return totals;
}

/* LANES rows of 2 to LANES elements with no gaps, each in `padded` lanes, a power of two. */
INLINE VECTOR TYPED(fold_tiny_band)(struct combining how, int padded, const char *from, int columns) {
    const int words = sizeof(WORK) / 4, pitch = columns * (int)sizeof(WORK);
    const vector_i32 word = {WORD_NUMBERS};
    const vector_i32 source = word / (padded * words) * (columns * words) + word % (padded * words);
    const MASK is_element = (MASK)(word % (padded * words) < columns * words);
    /* With a row in each half of a vector, no shuffle need cross its middle. */
    const bool by_halves = VECTOR_BYTES == 2 * BLOCK_BYTES && 2 * padded == LANES;
    VECTOR v[LANES];
    UNROLLED
    for (int i = 0; i < padded; i++) {
        if (i % 2 == 0 || VECTOR_BYTES == LINE_BYTES)
            prefetch(from, tuning.prefetch_bytes + i * LANES / padded * pitch);
        if (by_halves)
            v[i] = (VECTOR)load_halves(from + i * pitch, from + (padded + i) * pitch);
        else
            v[i] = TYPED(load)(from + i * LANES / padded * pitch);
        if (!by_halves && padded < LANES)
            v[i] = (VECTOR)pick_words((vector_i32)v[i], source);
        v[i] = TYPED(choose)(is_element, TYPED(flipped)(how, v[i]), TYPED(neutral)(how.combiner));
    }
    if (padded == LANES)
        return TYPED(totals_of)(how.combiner, v);
    UNROLLED
    for (int left = padded / 2; left > 0; left /= 2) {
        UNROLLED
        for (int i = 0; i < left; i++)
            v[i] = by_halves ? TYPED(merge)(how.combiner, sizeof(WORK), v[2 * i], v[2 * i + 1])
                             : TYPED(merge_in_order)(how.combiner, v[2 * i], v[2 * i + 1]);
    }
    return v[0];
}

/* Returns how many rows it did: the last few are left, as their loads would pass the end. */
INLINE int64_t TYPED(fold_tiny_rows)(struct combining how, int padded, const struct fold *call) {
    const struct fold fold = *call;
    int64_t row = 0;
    for (; row + LANES + LANES / 2 <= fold.rows; row += LANES) {
        const VECTOR value =
            TYPED(fold_tiny_band)(how, padded, fold.plane.data + row * fold.plane.pitch, (int)fold.columns);
        TYPED(store)((WORK *)fold.result + row, TYPED(outcome)(how, value));
    }
    return row;
}

INLINE bool TYPED(order_matters)(enum combiner combiner) {
    return WORK_IS_FLOAT && !is_a_min(combiner);
}

/* Rows that lie together are read out of order, so each vector of them prefetches for its share of a later band. */
INLINE void TYPED(prefetch_band)(const char *from, int64_t pitch, int64_t bytes, int64_t at, int64_t ahead) {
    if (pitch == bytes)
        prefetch_range(from, ahead + LANES * at,
                       LANES * (bytes - at < VECTOR_BYTES ? bytes - at : VECTOR_BYTES));
    else if (at % LINE_BYTES == 0)
        for (int row = 0; row < LANES; row++)
            prefetch(from, ahead + row * pitch + at);
}

/* LANES rows at once, one in each lane of the result. Nothing is prefetched if `ahead` is 0. */
INLINE VECTOR TYPED(fold_band_of_rows)(struct combining how, const char *from, int64_t pitch, int64_t columns,
                                       int64_t ahead) {
    const int64_t bytes = columns * (int64_t)sizeof(WORK);
    VECTOR levels[64], v[BAND_ROWS];
    for (int64_t count = 0, at = 0;; count++) {
        int i = 0;
        if (bytes - at < BAND_ROWS * VECTOR_BYTES) {
            UNROLLED
            for (int k = 0; k < BAND_ROWS; k++)
                v[k] = TYPED(neutral)(how.combiner);
        }
        const int whole =
            bytes - at < BAND_ROWS * VECTOR_BYTES ? (int)(bytes - at) / VECTOR_BYTES : BAND_ROWS;
        if (how.combiner == COMBINE_ADD && !ahead && whole == BAND_ROWS) {
            UNROLLED
            for (; i < BAND_ROWS; i++, at += VECTOR_BYTES)
                v[i] = TYPED(totals)(how, from + at, pitch, true, LANES);
        }
#pragma GCC unroll 1
        for (; i < whole; i++, at += VECTOR_BYTES) {
            if (ahead)
                TYPED(prefetch_band)(from, pitch, bytes, at, ahead);
            v[i] = TYPED(totals)(how, from + at, pitch, true, LANES);
        }
        if (i < BAND_ROWS && at < bytes) {
            if (ahead)
                TYPED(prefetch_band)(from, pitch, bytes, at, ahead);
            v[i] = TYPED(totals)(how, from + at, pitch, false, (int)(columns % LANES));
            if (at == 0)
                return v[0];
            at = bytes;
        }
        const VECTOR value = TYPED(combine_band)(how.combiner, v);
        if (at == bytes)
            return TYPED(root)(how.combiner, levels, count, value);
        TYPED(push)(how.combiner, levels, count, value);
    }
}

/* The same for rows that are far apart. Where order cannot matter, each becomes one vector with no shuffle. */
INLINE VECTOR TYPED(fold_streams)(struct combining how, const char *from, int64_t pitch, int64_t columns) {
    if (TYPED(order_matters)(how.combiner))
        return TYPED(fold_band_of_rows)(how, from, pitch, columns, 0);
    const int64_t last = (columns - 1) / LANES;
    VECTOR rows[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        rows[i] = TYPED(neutral)(how.combiner);
    for (int64_t number = 0; number < last; number++, from += VECTOR_BYTES) {
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = TYPED(combine)(how.combiner, rows[i], TYPED(take)(how, from + i * pitch));
    }
    UNROLLED
    for (int i = 0; i < LANES; i++)
        rows[i] = TYPED(combine)(how.combiner, rows[i],
                                 TYPED(take_first)(how, from + i * pitch, (int)(columns - last * LANES)));
    return TYPED(totals_of)(how.combiner, rows);
}

/* The same for sums of over half of `vectors` vectors each, read in address order: a row becomes one vector. */
INLINE VECTOR TYPED(sum_band_in_order)(int vectors, const char *from, int64_t pitch, int64_t columns) {
    VECTOR rows[LANES];
#pragma GCC unroll 1
    for (int row = 0; row < LANES; row++, from = moved(from, pitch)) {
        VECTOR v[8];
        prefetch_stream(from);
        if (tuning.leads_long_loops)
            prefetch_range(from, tuning.prefetch_bytes / 2, pitch);
        UNROLLED
        for (int i = 0; i < vectors; i++)
            v[i] = i < vectors / 2 ? TYPED(load)(from + i * VECTOR_BYTES)
                                   : TYPED(load_first)(moved(from, i * VECTOR_BYTES),
                                                       TYPED(lanes_for)(columns - i * LANES));
        UNROLLED
        for (int left = vectors / 2; left > 0; left /= 2) {
            UNROLLED
            for (int i = 0; i < left; i++)
                v[i] = TYPED(merge_in_order)(COMBINE_ADD, v[2 * i], v[2 * i + 1]);
        }
        rows[row] = v[0];
    }
    return TYPED(totals_of)(COMBINE_ADD, rows);
}
