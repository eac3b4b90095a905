/* The micro-kernel of the fused order. A tile of sums stays in registers for a whole chain.
 *
 *                 b: a row of a panel, in vectors
 *     a: one      s s s s
 *     element of  s s s s      s = a·b + s
 *     each row    s s s s
 */

#define EACH_SUM UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++)

INLINE void TYPED(multiply_tile)(int rows, int vectors, const struct multiplication *panel, int64_t row,
                                 bool is_plain) {
    const int64_t depth = panel->b.rows.count, step = panel->a.columns.stride, pitch = panel->b.rows.stride;
    const char *a[TILE_ROWS], *b = panel->b.data;
    VECTOR sums[TILE_ROWS][TILE_VECTORS], levels[CHAIN_LEVELS][TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++)
        a[r] = panel->a.data + offset_on(&panel->a.rows, row + r);
    for (int64_t done = 0, at = 0, top = 0;; done += AXF_CHAIN_LENGTH, top++) {
        EACH_SUM sums[r][v] = (VECTOR){0};
        int64_t left = lesser(depth - done, AXF_CHAIN_LENGTH);
        do {
            VECTOR factors[TILE_VECTORS];
            UNROLLED
            for (int v = 0; v < vectors; v++)
                factors[v] = TYPED(load)(b + v * VECTOR_BYTES);
            EACH_SUM sums[r][v] =
                TYPED(multiply_add)(TYPED(splat)(*(const WORK *)(a[r] + at)), factors[v], sums[r][v]);
            at += step;
            b = moved(b, pitch);
        } while (--left);
        const bool is_last = done + AXF_CHAIN_LENGTH >= depth;
        for (int carries = carries_of(done / AXF_CHAIN_LENGTH, is_last); carries > 0; carries--) {
            top--;
            EACH_SUM sums[r][v] += levels[top][r][v];
        }
        if (is_last && is_plain)
            break;
        EACH_SUM levels[top][r][v] = sums[r][v];
        if (is_last) {
            const struct outlet part = rows_of_outlet(panel->outlet, row, rows);
            TYPED(finish)((struct plane){(const char *)levels, sizeof levels[0][0]}, &part);
            return;
        }
    }
    const int lanes = (int)panel->outlet.out.columns.count - (vectors - 1) * LANES;
    UNROLLED
    for (int r = 0; r < rows; r++)
        TYPED(finish_plainly)(&panel->outlet, row + r, 0, vectors, lanes, sums[r]);
}

#undef EACH_SUM

/* Each size is a function of its own, so that all the registers are its own too. */
#define EACH_WIDTH(X, rows) X(rows, 1) X(rows, 2) X(rows, 3) X(rows, 4)
#define EACH_SIZE(X)                                                                                         \
    EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4) EACH_WIDTH(X, 5) EACH_WIDTH(X, 6)
#define DEFINE(rows, vectors)                                                                                \
    static void TYPED(tile_##rows##_by_##vectors)(const struct multiplication *restrict panel, int64_t row,  \
                                                  bool is_plain) {                                           \
        if ((rows) <= TILE_ROWS && (vectors) <= TILE_VECTORS)                                                \
            TYPED(multiply_tile)(rows, vectors, panel, row, is_plain);                                       \
    }
#define NAME(rows, vectors) [(rows)-1][(vectors)-1] = TYPED(tile_##rows##_by_##vectors),

EACH_SIZE(DEFINE)

static void TYPED(multiply_tiles)(const struct multiplication *call) {
    static void (*const tiles[6][4])(const struct multiplication *, int64_t, bool) = {EACH_SIZE(NAME)};
    const int64_t rows = call->a.rows.count;
    struct multiplication panel = *call;
    for (int64_t column = 0; column < call->b.columns.count; column += call->panels.columns) {
        panel.b.data = call->b.data + column / call->panels.columns * call->panels.pitch;
        panel.outlet = columns_of_outlet(call->outlet, column, call->panels.columns);
        const int64_t last_vector = (panel.outlet.out.columns.count - 1) / LANES;
        const bool is_plain = TYPED(is_plain)(&panel.outlet);
        for (int64_t row = 0, count; row < rows; row += count) {
            /* A tile of one or two rows would wait on its own sums, so the last two tiles share what is left. */
            count = rows - row <= TILE_ROWS ? rows - row : lesser((rows - row + 1) / 2, TILE_ROWS);
            tiles[count - 1][last_vector](&panel, row, is_plain);
        }
    }
}

#undef NAME
#undef DEFINE
#undef EACH_SIZE
#undef EACH_WIDTH
