/* The fold of each column of a plane: a band of rows in registers, and then a binary counter of whole rows. */

INLINE VECTOR TYPED(take_lanes)(struct combining how, const char *from, int lanes) {
    return TYPED(flipped)(how, TYPED(load_lanes)(from, lanes));
}

/* Folds some vectors of each of a band's rows, and pushes them. */
INLINE void TYPED(push_band_vectors)(struct combining how, const struct band *band, int64_t at, int vectors,
                                     int lanes) {
    VECTOR row[STRIDE_VECTORS];
    UNROLLED
    for (int k = 0; k < vectors; k++) {
        VECTOR v[BAND_ROWS];
        UNROLLED
        for (int i = 0; i < BAND_ROWS; i++)
            v[i] = TYPED(take_lanes)(how, band->rows[i] + at + k * VECTOR_BYTES, lanes);
        row[k] = TYPED(combine_band)(how.combiner, v);
    }
    TYPED(push_short_row)(how.combiner, vectors, band->levels + at, band->level_pitch, band->number, row);
}

INLINE void TYPED(push_bands)(struct combining how, const struct fold *fold, const char *from,
                              int64_t first) {
    const int64_t bytes = fold->columns * (int64_t)sizeof(WORK), pitch = fold->plane.pitch;
    const int64_t last = (bytes - 1) & -VECTOR_BYTES, bands = fold->rows / BAND_ROWS;
    const bool is_one_stream = !fold->picks && pitch == bytes && bytes <= ONE_STREAM_BYTES;
    const int64_t ahead = is_one_stream ? band_ahead(BAND_ROWS * pitch) : rows_ahead(bytes, pitch, BAND_ROWS);
    /* Only a sum loads fast enough to keep the hardware prefetcher ahead. */
    const bool is_followed =
        tuning.follows_operands && how.combiner == COMBINE_ADD && bytes >= SHORTEST_STREAM_BYTES;
    const bool prefetches_by_row =
        !is_one_stream && !fold->picks && !fold->is_cached && !rows_are_streams(bytes) && !is_followed;
    const bool is_near = prefetches_by_row && tuning.prefetches_near && bytes >= NEAR_ROW_BYTES;
    const bool is_in_order = rows_prefetch_in_order(bytes, pitch);
    struct band band = {.levels = fold->levels, .level_pitch = padded_bytes(bytes, 1)};
    for (int64_t number = first; number < bands; number++) {
        band.number = number;
        find_rows(&band, fold, from, number * BAND_ROWS, BAND_ROWS);
        if (fold->picks && !fold->is_cached)
            prefetch_picked_rows(fold, from, number * BAND_ROWS, BAND_ROWS, bytes);
        else if (is_one_stream && !fold->is_cached)
            prefetch_range(band.rows[0], ahead, BAND_ROWS * bytes);
        int64_t at = 0;
        for (; !prefetches_by_row && at + STRIDE_VECTORS * VECTOR_BYTES <= bytes;
             at += STRIDE_VECTORS * VECTOR_BYTES)
            TYPED(push_band_vectors)(how, &band, at, STRIDE_VECTORS, LANES);
        for (; at < last; at += VECTOR_BYTES) {
            if (is_near && at % LINE_BYTES == 0)
                prefetch_near_in_each_row(&band, at + along_row(at, bytes, BAND_ROWS * pitch));
            else if (prefetches_by_row && at % LINE_BYTES == 0)
                prefetch_in_each_row(&band, is_in_order, at, ahead);
            TYPED(push_band_vectors)(how, &band, at, 1, LANES);
        }
        if (is_near)
            prefetch_near_in_each_row(&band, last + along_row(last, bytes, BAND_ROWS * pitch));
        else if (prefetches_by_row)
            prefetch_in_each_row(&band, is_in_order, bytes - (is_in_order ? LINE_BYTES : 1), ahead);
        if (at < bytes)
            TYPED(push_band_vectors)(how, &band, last, 1, (int)((bytes - last) / (int64_t)sizeof(WORK)));
    }
}

/* The tree of four bands of narrow rows with no gaps. A load runs on into the next rows, whose lanes are never
 * looked at. */
INLINE VECTOR TYPED(fold_narrow_bands)(struct combining how, const char *from, int64_t pitch) {
    VECTOR bands[4];
    UNROLLED
    for (int band = 0; band < 4; band++) {
        VECTOR v[BAND_ROWS];
        UNROLLED
        for (int i = 0; i < BAND_ROWS; i++, from = next_row(from, pitch))
            v[i] = (VECTOR)in_a_register((vector_f32)TYPED(take)(how, from));
        bands[band] = TYPED(combine_band)(how.combiner, v);
    }
    return TYPED(combine)(how.combiner, TYPED(combine)(how.combiner, bands[0], bands[1]),
                          TYPED(combine)(how.combiner, bands[2], bands[3]));
}

/* The sums of one band of rows of so many `vectors`, read in the order of memory. */
INLINE void TYPED(add_band_in_order)(int vectors, const char *from, int64_t pitch, int last_lanes,
                                     VECTOR sums[ORDERED_VECTORS]) {
    VECTOR pending[3][ORDERED_VECTORS];
    UNROLLED
    for (int row = 0; row < BAND_ROWS; row++, from = next_row(from, pitch)) {
        const int height = __builtin_ctz(~(unsigned)row);
        UNROLLED
        for (int i = 0; i < vectors; i++) {
            VECTOR value = i < vectors - 1 ? TYPED(load)(from + i * VECTOR_BYTES)
                                           : TYPED(load_first)(from + i * VECTOR_BYTES, last_lanes);
            value = (VECTOR)in_a_register((vector_f32)value);
            UNROLLED
            for (int level = 0; level < height; level++)
                value = TYPED(combine)(COMBINE_ADD, pending[level][i], value);
            *(height < 3 ? &pending[height][i] : &sums[i]) = value;
        }
    }
}

/* Rows of so many `vectors`, with no gaps. Neighbouring subtrees of them are streams, each with a counter of its
 * own. Returns how many rows it did: whole bands, whose loads stay inside the plane. */
INLINE int64_t TYPED(push_short_rows)(struct combining how, int vectors, const struct fold *fold,
                                      const char *from) {
    const int64_t pitch = fold->plane.pitch, level_pitch = padded_bytes(pitch, 1);
    const int last_lanes = (int)(fold->columns - (vectors - 1) * LANES), height = vectors == 1 ? 2 : 0;
    const int64_t rows_each = BAND_ROWS << height,
                  count = (fold->rows - (vectors == 1 ? LANES : 0)) / rows_each;
    const bool prefetches = vectors > 1 && is_brief(fold, pitch);
    const int streams = tuning.reads_streams ? MOST_STREAMS : 1;
    VECTOR counters[MOST_STREAMS][STREAM_LEVELS][ORDERED_VECTORS];
    char *const levels = fold->levels + height * level_pitch;
    for (int64_t done = 0; done < count;) {
        const int most = 63 - __builtin_clzll((uint64_t)(count - done) / MOST_STREAMS | 1);
        const int depth = most < STREAM_LEVELS ? most : STREAM_LEVELS - 1;
        /* The last few go straight on the common counter. */
        const bool is_split = rows_each * pitch << depth >= SPLIT_STREAM_BYTES && streams > 1;
        const int64_t first = is_split ? 0 : done, end = is_split ? INT64_C(1) << depth : count;
        for (int64_t number = first; number < end; number++) {
            int64_t stream = 0;
#pragma GCC unroll 1
            do {
                const char *band = from + (done - first + stream * end + number) * rows_each * pitch;
                VECTOR row[ORDERED_VECTORS];
                if (prefetches)
                    prefetch_range(band, tuning.prefetch_bytes, rows_each * pitch);
                else
                    prefetch_stream(band);
                if (vectors == 1)
                    row[0] = TYPED(fold_narrow_bands)(how, band, pitch);
                else
                    TYPED(add_band_in_order)(vectors, band, pitch, last_lanes, row);
                TYPED(push_short_row)
                (how.combiner, vectors, is_split ? (char *)counters[stream] : levels,
                 is_split ? (int64_t)sizeof **counters : level_pitch, number, row);
            } while (is_split && ++stream < streams);
        }
        if (!is_split)
            break;
        for (int stream = 0; stream < streams; stream++, done += end)
            TYPED(push_short_row)
        (how.combiner, vectors, levels + depth * level_pitch, level_pitch, done >> depth,
         counters[stream][depth]);
    }
    return count > 0 ? count * rows_each : 0;
}

static int64_t TYPED(add_short_rows)(const struct fold *fold, const char *from) {
    const struct combining how = {COMBINE_ADD, 0};
    switch ((fold->columns + LANES - 1) / LANES) {
    case 2: return TYPED(push_short_rows)(how, 2, fold, from);
    case 3: return TYPED(push_short_rows)(how, 3, fold, from);
    case 4: return TYPED(push_short_rows)(how, 4, fold, from);
    case 5: return TYPED(push_short_rows)(how, 5, fold, from);
    case 6: return TYPED(push_short_rows)(how, 6, fold, from);
    case 7: return TYPED(push_short_rows)(how, 7, fold, from);
    default: return TYPED(push_short_rows)(how, ORDERED_VECTORS, fold, from);
    }
}

/* The rows after the last band, which are subtrees of 4, 2 and 1, and then the counter's levels. */
INLINE VECTOR TYPED(column_root)(struct combining how, const struct band *band, int64_t rows, int64_t at,
                                 int lanes) {
    const enum combiner combiner = how.combiner;
    const char *const *row = band->rows;
    VECTOR value = rows & 1 ? TYPED(take_lanes)(how, row[rows & 6] + at, lanes) : TYPED(neutral)(combiner);
    UNROLLED
    for (int size = 2; size <= 4; size *= 2)
        if (rows & size) {
            const char *const *first = row + (rows & 6 & -2 * size);
            VECTOR pairs[2];
            UNROLLED
            for (int i = 0; i < size / 2; i++)
                pairs[i] = TYPED(combine)(combiner, TYPED(take_lanes)(how, first[2 * i] + at, lanes),
                                          TYPED(take_lanes)(how, first[2 * i + 1] + at, lanes));
            VECTOR subtree = size == 2 ? pairs[0] : TYPED(combine)(combiner, pairs[0], pairs[1]);
            value = TYPED(combine)(combiner, subtree, value);
        }
    for (uint64_t bands = (uint64_t)rows / BAND_ROWS; bands; bands &= bands - 1) {
        const char *level = band->levels + __builtin_ctzll(bands) * band->level_pitch;
        value = TYPED(combine)(combiner, TYPED(load)(level + at), value);
    }
    return TYPED(outcome)(how, value);
}

/* The roots of `bytes` of so few rows that the loop is worth compiling for their number. */
INLINE void TYPED(fold_few_rows)(struct combining how, int rows, const struct band *all, int64_t bytes,
                                 char *result) {
    const struct band band = *all;
#pragma GCC unroll 2
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES)
        TYPED(store)(result + at, TYPED(column_root)(how, &band, rows, at, LANES));
}

INLINE void TYPED(fold_columns)(struct combining how, const struct fold *call) {
    const struct fold fold = *call;
    const int64_t bytes = fold.columns * (int64_t)sizeof(WORK), last = (bytes - 1) & -VECTOR_BYTES;
    const int last_lanes = (int)((bytes - last) / (int64_t)sizeof(WORK)), rest = (int)(fold.rows % BAND_ROWS);
    const bool is_narrow = !fold.picks && fold.plane.pitch == bytes && last == 0;
    const bool is_short = WORK_IS_FLOAT && how.combiner == COMBINE_ADD && !fold.picks &&
                          fold.plane.pitch == bytes && last < ORDERED_VECTORS * VECTOR_BYTES;
    for (int64_t plane = 0; plane <= fold.more_planes; plane++) {
        const char *from = fold.plane.data + plane * fold.plane_pitch;
        char *result = (char *)fold.result + plane * bytes;
        if (fold.rows >= BAND_ROWS) {
            const int64_t done = is_narrow  ? TYPED(push_short_rows)(how, 1, &fold, from)
                                 : is_short ? TYPED(add_short_rows)(call, from)
                                            : 0;
            TYPED(push_bands)(how, &fold, from, done / BAND_ROWS);
        }

        struct band band = {.levels = fold.levels, .level_pitch = padded_bytes(bytes, 1)};
        find_rows(&band, &fold, from, fold.rows - rest, rest);
        if (fold.picks && !fold.is_cached)
            prefetch_picked_rows(&fold, from, fold.rows - rest, rest, bytes);
        const bool prefetches = (fold.more_planes && !fold.picks) || is_brief(&fold, bytes);
        const bool are_few = fold.rows >= 2 && fold.rows <= 4 && (!prefetches || fold.is_cached);
        if (are_few && fold.rows == 2)
            TYPED(fold_few_rows)(how, 2, &band, last, result);
        else if (are_few && fold.rows == 3)
            TYPED(fold_few_rows)(how, 3, &band, last, result);
        else if (are_few)
            TYPED(fold_few_rows)(how, 4, &band, last, result);
        for (int64_t at = are_few ? last : 0; at <= last; at += VECTOR_BYTES) {
            if (prefetches)
                prefetch_range(band.rows[0], tuning.prefetch_bytes + rest * at, rest * VECTOR_BYTES);
            TYPED(store)
            (result + at, at < last ? TYPED(column_root)(how, &band, fold.rows, at, LANES)
                                    : TYPED(column_root)(how, &band, fold.rows, at, last_lanes));
        }
    }
}

static void TYPED(each_column)(const struct fold *fold) {
    FOR_THE_COMBINER(fold->combining, TYPED(fold_columns), fold);
}
