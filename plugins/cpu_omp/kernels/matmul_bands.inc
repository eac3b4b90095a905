/* A band of b's rows stays in registers while the rows of a go by, and the sums wait in L1. So b is read once, in the
 * order of memory, which suits a product of few rows. It suits the tree order too, whose leaf is then a band.
 *
 *                      b b
 *                      b b     the band
 *                      b b
 *     a a a     →      s s     the sums of each row, on a stack of planes
 */

/* One band's work. Its sums go on from those at `sums` if it resumes a chain, and join `carries` planes below. */
struct TYPED(band) {
    const char *a;
    int64_t a_pitch, rows;
    char *sums;
    int64_t pitch, plane_bytes;
    bool resumes;
    int carries;
};

INLINE void TYPED(multiply_band)(bool is_fused, int height, int vectors, struct TYPED(band) band,
                                 const VECTOR *factors) {
    for (int64_t row = 0; row < band.rows; row++, band.a += band.a_pitch, band.sums += band.pitch) {
        const WORK *a = (const WORK *)band.a;
        VECTOR sums[BAND_VECTORS], products[BAND_ROWS];
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            if (is_fused) {
                sums[v] = band.resumes ? TYPED(load)(band.sums + v * VECTOR_BYTES) : (VECTOR){0};
                UNROLLED
                for (int k = 0; k < height; k++)
                    sums[v] = TYPED(multiply_add)(TYPED(splat)(a[k]), factors[v * height + k], sums[v]);
            } else {
                UNROLLED
                for (int k = 0; k < BAND_ROWS; k++)
                    products[k] = factors[v * BAND_ROWS + k] * a[k];
                sums[v] = TYPED(combine_band)(COMBINE_ADD, products);
            }
        }
        char *level = band.sums;
        for (int carry = 0; carry < band.carries; carry++) {
            level -= band.plane_bytes;
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[v] += TYPED(load)(level + v * VECTOR_BYTES);
        }
        UNROLLED
        for (int v = 0; v < vectors; v++)
            TYPED(store)(level + v * VECTOR_BYTES, sums[v]);
    }
}

/* Most bands only resume a chain, or have one carry or none. Each branch becomes a loop that knows which. */
INLINE void TYPED(apply_band)(bool is_fused, int height, int vectors, struct TYPED(band) band,
                              const VECTOR *factors) {
    if (band.carries == 0 && (band.resumes || !is_fused))
        TYPED(multiply_band)(is_fused, height, vectors, band, factors);
    else if (band.carries == 1 && !is_fused)
        TYPED(multiply_band)(is_fused, height, vectors, band, factors);
    else
        TYPED(multiply_band)(is_fused, height, vectors, band, factors);
}

/* A band from row `done` and `column` on, with zeros beyond the matrix. */
OUT_OF_LINE void TYPED(read_any_band)(const struct matrix *b, int64_t done, int64_t column, VECTOR *factors) {
    for (int v = 0; v < BAND_VECTORS; v++, column += LANES) {
        const int lanes = TYPED(lanes_for)(b->columns.count - column);
        for (int k = 0; k < BAND_ROWS; k++)
            *factors++ =
                lanes == 0 || done + k >= b->rows.count
                    ? (VECTOR){0}
                    : TYPED(convert)(b->dtype,
                                     b->data + offset_on(&b->rows, done + k) + column * b->columns.stride,
                                     lanes);
    }
}

INLINE void TYPED(multiply_dense_band)(bool is_fused, struct TYPED(band) band, const struct matrix *b,
                                       int64_t done, int64_t ahead) {
    const axf_dtype dtype = b->dtype;
    const bool is_whole = done + BAND_ROWS <= b->rows.count && (dtype == WORK_TYPE || TYPED(is_half)(dtype));
    const int64_t columns = b->columns.count, step = LANES * b->columns.stride;
    int64_t starts[BAND_ROWS], column = 0;
    VECTOR factors[BAND_VECTORS * BAND_ROWS];
    if (is_whole) {
        UNROLLED
        for (int k = 0; k < BAND_ROWS; k++)
            starts[k] = offset_on(&b->rows, done + k);
        for (const char *from = b->data; column + BAND_VECTORS * LANES <= columns;
             column += BAND_VECTORS * LANES) {
            UNROLLED
            for (int v = 0; v < BAND_VECTORS; v++, from += step) {
                TYPED(load_vectors)(dtype, from, starts, BAND_ROWS, factors + v * BAND_ROWS);
                UNROLLED
                for (int k = 0; k < BAND_ROWS; k++)
                    if (ahead)
                        prefetch(from + starts[k], ahead);
            }
            TYPED(apply_band)(is_fused, BAND_ROWS, BAND_VECTORS, band, factors);
            band.sums += BAND_VECTORS * VECTOR_BYTES;
        }
    }
    for (; column < columns; column += BAND_VECTORS * LANES, band.sums += BAND_VECTORS * VECTOR_BYTES) {
        VECTOR edge[BAND_VECTORS * BAND_ROWS];
        TYPED(read_any_band)(b, done, column, edge);
        UNROLLED
        for (int i = 0; i < BAND_VECTORS * BAND_ROWS; i++)
            factors[i] = edge[i];
        TYPED(multiply_band)(is_fused, BAND_ROWS, BAND_VECTORS, band, factors);
    }
}

/* Where b is dense down its columns, a band is a square, which is transposed in registers. */
INLINE void TYPED(multiply_squares)(struct TYPED(band) band, const struct matrix *b, const int64_t *starts,
                                    int64_t done, struct prefetcher *next) {
    const char *from = b->data + done * b->rows.stride;
    for (int64_t column = 0; column < b->columns.count; column += LANES, band.sums += VECTOR_BYTES) {
        VECTOR square[LANES];
        advance_prefetcher(next, next->lines);
        TYPED(read_square)(b->dtype, from, starts + column, TYPED(lanes_for)(b->rows.count - done), square);
        TYPED(apply_band)(true, LANES, 1, band, square);
    }
}

/* Two squares of bfloat16 for the price of one: each word holds two rows, and is split once it is transposed. */
INLINE void TYPED(multiply_paired_squares)(struct TYPED(band) band, const struct matrix *b,
                                           const int64_t *starts, int64_t done, struct prefetcher *next) {
    const char *from = b->data + done * b->rows.stride;
    for (int64_t column = 0; column < b->columns.count; column += LANES, band.sums += VECTOR_BYTES) {
        VECTOR pairs[LANES], square[LANES];
        advance_prefetcher(next, 2 * next->lines);
        TYPED(read_square)(WORK_TYPE, from, starts + column, LANES, pairs);
        UNROLLED
        for (int second = 0; second < 2; second++) {
            UNROLLED
            for (int k = 0; k < LANES; k++) {
                const vector_u32 pair = (vector_u32)pairs[(second * LANES + k) / 2];
                square[k] = (VECTOR)(k % 2 ? pair & 0xffff0000U : pair << 16);
            }
            struct TYPED(band) half = band;
            half.a += second * VECTOR_BYTES;
            half.resumes |= second;
            half.carries *= second;
            TYPED(apply_band)(true, LANES, 1, half, square);
        }
    }
}

/* The panel after this one of a transposed b, in the order of memory. */
INLINE struct prefetcher TYPED(next_panel)(const struct matrix *b) {
    const int64_t count = b->columns.count, pitch = b->columns.stride, bytes = b->rows.count * b->rows.stride;
    const int64_t lines = (LANES * LANES * b->rows.stride + LINE_BYTES - 1) / LINE_BYTES;
    const char *first = moved(b->data, offset_on(&b->columns, 0) + count * pitch);
    return pitch == bytes ? (struct prefetcher){first, 0, count * bytes, 0, 1, lines}
                          : (struct prefetcher){first, 0, bytes, pitch, count, lines};
}

INLINE void TYPED(multiply_panel)(bool is_fused, bool is_transposed, const struct multiplication *call,
                                  const struct matrix *b, const struct outlet *outlet) {
    const int64_t leaf = is_fused ? AXF_CHAIN_LENGTH : BAND_ROWS;
    const int64_t depth = b->rows.count, pitch = call->panels.columns * (int64_t)sizeof(WORK);
    struct TYPED(band) band = {call->a.data, call->a.rows.stride,       call->a.rows.count, call->room,
                               pitch,        call->a.rows.count * pitch};
    const bool needs_help = !call->is_cached && (band.rows > 1 || !tuning.follows_operands);
    const int64_t ahead = !needs_help ? 0 : BAND_ROWS * b->rows.stride;
    int64_t starts[TRANSPOSED_HALF_PANEL];
    struct prefetcher next = {NULL};
    if (is_transposed)
        TYPED(list_starts)(&b->columns, 0, (int)call->panels.columns, starts);
    if (is_transposed && !call->is_cached)
        next = TYPED(next_panel)(b);
    for (int64_t done = 0, height; done < depth; done += height, band.a += height * (int64_t)sizeof(WORK)) {
        const bool is_paired =
            BITS == 32 && is_transposed && b->dtype == AXF_BFLOAT16 && done + 2 * LANES <= depth;
        height = is_paired ? 2 * LANES : is_transposed ? LANES : BAND_ROWS;
        const bool is_last = done + height >= depth, ends_leaf = is_last || (done + height) % leaf == 0;
        band.resumes = done % leaf != 0;
        band.carries = ends_leaf ? carries_of(done / leaf, is_last) : 0;
        if (is_paired)
            TYPED(multiply_paired_squares)(band, b, starts, done, &next);
        else if (is_transposed)
            TYPED(multiply_squares)(band, b, starts, done, &next);
        else
            TYPED(multiply_dense_band)(is_fused, band, b, done, ahead);
        band.sums += (ends_leaf - band.carries) * band.plane_bytes;
    }
    TYPED(finish)((struct plane){call->room, pitch}, outlet);
}

INLINE void TYPED(multiply_bands)(bool is_fused, bool is_transposed, const struct multiplication *call) {
    for (int64_t column = 0; column < call->b.columns.count; column += call->panels.columns) {
        const struct outlet outlet = columns_of_outlet(call->outlet, column, call->panels.columns);
        struct matrix b = call->b;
        narrow(&b, &b.columns, column, call->panels.columns);
        if (!is_transposed)
            b.data = call->b.data + column / call->panels.columns * call->panels.pitch;
        TYPED(multiply_panel)(is_fused, is_transposed, call, &b, &outlet);
    }
}

static void TYPED(multiply_fused_bands)(struct multiplication *call) {
    TYPED(multiply_bands)(true, false, call);
}

static void TYPED(multiply_tree_bands)(struct multiplication *call) {
    TYPED(multiply_bands)(false, false, call);
}

static void TYPED(multiply_transposed_bands)(struct multiplication *call) {
    TYPED(multiply_bands)(true, true, call);
}
