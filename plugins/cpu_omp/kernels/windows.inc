/* Each lane folds one window, and a band of rows goes together so that its folds overlap in time. A tap is one load
 * from where x lies, so nothing is packed.
 *
 *     x      a b c d e f ..
 *     tap 0  a b c d           the lanes are neighbouring windows
 *     tap 1    b c d e
 *     tap 2      c d e f */
#include "lanes.inc"

#include "combine.inc"

__attribute__((noinline, unused)) static VECTOR TYPED(load_apart)(const char *from, int64_t stride,
                                                                  int lanes) {
    WORK values[LANES] = {0};
    for (int i = 0; i < lanes; i++)
        memcpy(&values[i], from + i * stride, sizeof *values);
    return TYPED(load)(values);
}

__attribute__((noinline, unused)) static void TYPED(store_part)(char *to, VECTOR value, int lanes) {
    TYPED(store_first)(to, value, lanes);
}

/* With AVX-512 a mask costs less than a branch. Elsewhere a part of a vector takes much code, so it is a call. */
INLINE VECTOR TYPED(load_strip)(const char *from, struct strip strip) {
#if defined(USES_AVX512) || defined(USES_AVX2)
    return VECTOR_BYTES == 64 ? TYPED(load_first)(from, strip.lanes) : TYPED(load_lanes)(from, strip.lanes);
#else
    return strip.lanes == LANES ? TYPED(load)(from) : TYPED(load_apart)(from, sizeof(WORK), strip.lanes);
#endif
}

INLINE void TYPED(store_strip)(char *to, VECTOR value, struct strip strip) {
#if defined(USES_AVX512)
    TYPED(store_first)(to, value, strip.lanes);
#else
    if (strip.lanes == LANES)
        TYPED(store)(to, value);
    else
        TYPED(store_part)(to, value, strip.lanes);
#endif
}

INLINE VECTOR TYPED(load_tap)(int stride, const struct windows *all, const char *from, struct strip strip) {
    if (stride == 1)
        return TYPED(load_strip)(from, strip);
    if (stride == 2) {
        const vector_f32 evens =
            even_units(sizeof(WORK), (vector_f32)load_words_into((vector_i32){0}, from, strip.low),
                       (vector_f32)load_words_into((vector_i32){0}, moved(from, VECTOR_BYTES), strip.high));
        return (VECTOR)__builtin_shufflevector(evens, evens, UNZIP_HALF_BLOCKS);
    }
    return TYPED(load_apart)(from, all->x.stride, strip.lanes);
}

INLINE VECTOR TYPED(load_beside)(const struct window_operand *operand, const char *from, struct strip strip) {
    return operand->stride ? TYPED(load_strip)(from, strip) : (VECTOR)splat_lanes(sizeof(WORK), from);
}

#define EACH_ROW UNROLLED for (int row = 0; row < BAND_ROWS; row++)
#define TAP TYPED(load_tap)(stride, all, x + band->x_rows[row], band->strip)
#define FACTOR(row) TYPED(load_beside)(&all->a, a + band->a_rows[row], band->strip)

INLINE void TYPED(chain_taps)(int stride, bool shares_factors, const struct windows *all,
                              const struct band *band, VECTOR folds[BAND_ROWS]) {
    EACH_ROW folds[row] = (VECTOR){0};
    for (int64_t tap = 0; tap < all->taps; tap++) {
        const char *x = next_row(band->x, all->x.taps[tap]), *a = next_row(band->a, all->a.taps[tap]);
        const VECTOR first = TYPED(load_beside)(&all->a, a, band->strip);
        EACH_ROW folds[row] = TYPED(multiply_add)(TAP, shares_factors ? first : FACTOR(row), folds[row]);
    }
    EACH_ROW folds[row] += 0;
}

/* Where a tap lies one row after the last, each row takes over its neighbour's vector, and only one is loaded. */
INLINE void TYPED(chain_sliding_taps)(const struct windows *all, const struct band *band,
                                      VECTOR folds[BAND_ROWS]) {
    const int stride = 1;
    VECTOR values[BAND_ROWS];
    EACH_ROW folds[row] = (VECTOR){0};
    for (int64_t tap = 0; tap < all->taps;) {
        const char *x = next_row(band->x, all->x.taps[tap]);
        EACH_ROW values[row] = TAP;
        for (x += band->x_rows[BAND_ROWS - 1];;) {
            const VECTOR factor = TYPED(load_beside)(&all->a, band->a + all->a.taps[tap], band->strip);
            EACH_ROW folds[row] = TYPED(multiply_add)(values[row], factor, folds[row]);
            if (++tap == all->taps || all->x.taps[tap] - all->x.taps[tap - 1] != all->x.pitch)
                break;
            x += all->x.pitch;
            EACH_ROW values[row] = row + 1 < BAND_ROWS ? values[row + 1] : TYPED(load_strip)(x, band->strip);
        }
    }
    EACH_ROW folds[row] += 0;
}

/* Subtrees wait in a binary counter, which the last tap empties. */
INLINE void TYPED(add_taps)(int stride, const struct windows *all, const struct band *band,
                            VECTOR folds[BAND_ROWS]) {
    VECTOR waiting[TAP_LEVELS][BAND_ROWS];
    for (int64_t tap = 0, count = 0;; tap++) {
        const char *x = next_row(band->x, all->x.taps[tap]);
        const bool is_last = tap + 1 == all->taps;
        EACH_ROW folds[row] = TAP;
        if (all->a.data) {
            const char *a = next_row(band->a, all->a.taps[tap]);
            EACH_ROW folds[row] *= FACTOR(row);
        }
        for (int64_t bits = tap; count > 0 && (bits & 1 || is_last); bits >>= 1, count--)
            EACH_ROW folds[row] += waiting[count - 1][row];
        if (is_last)
            break;
        EACH_ROW waiting[count][row] = folds[row];
        count++;
    }
    EACH_ROW folds[row] += 0;
}

INLINE void TYPED(min_of_taps)(int stride, const struct windows *all, const struct band *band,
                               VECTOR folds[BAND_ROWS]) {
    const struct combining how = {COMBINE_MIN, all->flip};
    EACH_ROW folds[row] = TYPED(neutral)(COMBINE_MIN);
    for (int64_t tap = 0; tap < all->taps; tap++) {
        const char *x = next_row(band->x, all->x.taps[tap]);
        EACH_ROW folds[row] = TYPED(combine)(COMBINE_MIN, folds[row], TYPED(flipped)(how, TAP));
    }
    EACH_ROW folds[row] = TYPED(flipped)(how, folds[row]);
}

/* The first of equals is the last, going backwards. A NaN wins, and then only another can. */
INLINE void TYPED(search_taps)(int stride, const struct windows *all, const struct band *band,
                               VECTOR folds[BAND_ROWS]) {
    const struct combining how = {COMBINE_MIN, all->flip};
    VECTOR lowest[BAND_ROWS];
    EACH_ROW lowest[row] = folds[row] = TYPED(neutral)(COMBINE_MIN);
    for (int64_t turn = 0; turn < all->taps; turn++) {
        const int64_t tap = all->takes_last ? turn : all->taps - 1 - turn;
        const char *x = next_row(band->x, all->x.taps[tap]);
        const VECTOR number = TYPED(splat)((WORK)tap);
        EACH_ROW {
            const VECTOR value = TYPED(flipped)(how, TAP);
            const MASK wins = (value <= lowest[row]) | TYPED(is_nan)(value);
            lowest[row] = TYPED(choose)(wins, value, lowest[row]);
            folds[row] = TYPED(choose)(wins, number, folds[row]);
        }
    }
}

INLINE void TYPED(fold_band)(enum window_fold fold, int stride, const struct windows *all,
                             const struct band *band) {
    VECTOR folds[BAND_ROWS];
    EACH_ROW prefetch(band->result + band->result_rows[row], BAND_ROWS * all->result.pitch);
    if (fold == WINDOW_CHAIN && stride == 1 && taps_slide_by(all, all->x.pitch))
        TYPED(chain_sliding_taps)(all, band, folds);
    else if (fold == WINDOW_CHAIN && all->a.pitch == 0)
        TYPED(chain_taps)(stride, true, all, band, folds);
    else if (fold == WINDOW_CHAIN)
        TYPED(chain_taps)(stride, false, all, band, folds);
    else if (fold == WINDOW_TREE)
        TYPED(add_taps)(stride, all, band, folds);
    else if (fold == WINDOW_MIN)
        TYPED(min_of_taps)(stride, all, band, folds);
    else
        TYPED(search_taps)(stride, all, band, folds);
    if (fold == WINDOW_CHAIN && all->bias.data)
        EACH_ROW folds[row] += TYPED(load_beside)(&all->bias, band->bias + band->bias_rows[row], band->strip);
    EACH_ROW TYPED(store_strip)((char *)band->result + band->result_rows[row], TYPED(canonical)(folds[row]),
                                band->strip);
}

/* The last band of a plane overlaps the one before it. */
INLINE void TYPED(fold_bands)(enum window_fold fold, int stride, const struct windows *call) {
    const struct windows all = fold == WINDOW_CHAIN ? with_rows_along_taps(*call) : *call;
    const int64_t last_column = (all.columns - 1) / LANES * LANES;
    const struct strip whole = strip_of(LANES, BITS / 32),
                       rest = strip_of((int)(all.columns - last_column), BITS / 32);
    struct band band;
    const int64_t last_row = all.rows - lay_band(&band, &all);
    for (int64_t plane = 0; plane < all.planes; plane++)
        for (int64_t row = 0; row < all.rows; row += BAND_ROWS)
            for (int64_t column = 0; column <= last_column; column += LANES) {
                move_band(&band, &all, plane, row < last_row ? row : last_row, column);
                band.strip = column < last_column ? whole : rest;
                TYPED(fold_band)(fold, stride, &all, &band);
            }
}

#undef FACTOR
#undef TAP
#undef EACH_ROW

/* Vectors of 16 bytes have no masked loads. */
INLINE void TYPED(fold_at_any_stride)(enum window_fold fold, const struct windows *call) {
    if (call->x.stride == sizeof(WORK))
        TYPED(fold_bands)(fold, 1, call);
    else if (call->x.stride == 2 * sizeof(WORK) && VECTOR_BYTES > BLOCK_BYTES)
        TYPED(fold_bands)(fold, 2, call);
    else
        TYPED(fold_bands)(fold, ANY_STRIDE, call);
}

void IN_THIS_SET(TYPED(fold_windows))(const struct windows *call) {
    switch (call->fold) {
    case WINDOW_CHAIN: TYPED(fold_at_any_stride)(WINDOW_CHAIN, call); break;
    case WINDOW_TREE: TYPED(fold_at_any_stride)(WINDOW_TREE, call); break;
    case WINDOW_MIN: TYPED(fold_at_any_stride)(WINDOW_MIN, call); break;
    case WINDOW_SEARCH: TYPED(fold_at_any_stride)(WINDOW_SEARCH, call); break;
    }
}
