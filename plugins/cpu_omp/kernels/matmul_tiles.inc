/* The micro-kernel of the fused order. A tile of sums stays in registers for a whole chain.
 *
 *                 b: a row of a panel, in vectors
 *     a: one      s s s s
 *     element of  s s s s      s = a·b + s
 *     each row    s s s s
 */

#define EACH_SUM UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++)

INLINE void TYPED(multiply_tile)(int rows, int vectors, struct multiplication *call,
                                 const struct panel *panel, int64_t row) {
    const int64_t depth = call->b.rows.count, step = call->a.columns.stride, pitch = call->b.rows.stride;
    const struct matrix *out = &panel->outlet->out;
    const char *a[TILE_ROWS], *b = panel->b;
    VECTOR sums[TILE_ROWS][TILE_VECTORS], levels[CHAIN_LEVELS][TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        a[r] = call->a.data + offset_on(&call->a.rows, row + r);
        if (!call->is_cached && panel->is_plain)
            prefetch_range(out->data + offset_on(&out->rows, row + r), panel->column * (int64_t)sizeof(WORK),
                           vectors * VECTOR_BYTES);
    }
    for (int64_t done = 0, at = 0, top = 0;; top++) {
        const int64_t chain = done / AXF_CHAIN_LENGTH, end = lesser(done + AXF_CHAIN_LENGTH, depth);
        EACH_SUM sums[r][v] = (VECTOR){0};
        do {
            int64_t left = lesser(end - done, call->is_cached ? AXF_CHAIN_LENGTH : PREFETCH_DEPTH);
            done += left;
            advance_prefetcher(&call->next_a, call->next_a.lines);
            advance_prefetcher(&call->next_b, call->next_b.lines);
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
        } while (done < end);
        for (int carries = carries_of(chain, done == depth); carries > 0; carries--) {
            top--;
            EACH_SUM sums[r][v] += levels[top][r][v];
        }
        if (done == depth && panel->is_plain)
            break;
        EACH_SUM levels[top][r][v] = sums[r][v];
        if (done == depth) {
            const struct outlet part = rows_of_outlet(*panel->outlet, row, rows);
            TYPED(finish)((struct plane){(const char *)levels, sizeof levels[0][0]}, &part);
            return;
        }
    }
    UNROLLED
    for (int r = 0; r < rows; r++)
        TYPED(finish_plainly)(panel->outlet, row + r, panel->column, vectors, panel->lanes, sums[r]);
}

#undef EACH_SUM

/* Each size is a function of its own, so that all the registers are its own too. */
#define EACH_WIDTH(X, rows) X(rows, 1) X(rows, 2) X(rows, 3) X(rows, 4)
#define EACH_SIZE(X)                                                                                         \
    EACH_WIDTH(X, 1) EACH_WIDTH(X, 2) EACH_WIDTH(X, 3) EACH_WIDTH(X, 4) EACH_WIDTH(X, 5) EACH_WIDTH(X, 6)
#define DEFINE(rows, vectors)                                                                                \
    static void TYPED(tile_##rows##_by_##vectors)(struct multiplication *restrict call,                      \
                                                  const struct panel *restrict panel, int64_t row) {         \
        if ((rows) <= TILE_ROWS && (vectors) <= TILE_VECTORS)                                                \
            TYPED(multiply_tile)(rows, vectors, call, panel, row);                                           \
    }
#define NAME(rows, vectors) [(rows)-1][(vectors)-1] = TYPED(tile_##rows##_by_##vectors),

EACH_SIZE(DEFINE)

static void TYPED(multiply_tiles)(struct multiplication *call) {
    static void (*const tiles[6][4])(struct multiplication *, const struct panel *,
                                     int64_t) = {EACH_SIZE(NAME)};
    const int64_t rows = call->a.rows.count, columns = call->b.columns.count;
    const bool is_plain = TYPED(is_plain)(&call->outlet);
    const char *b = call->b.data;
    for (int64_t column = 0; column < columns;
         column += call->panels.columns, b = moved(b, call->panels.pitch)) {
        const int64_t last = lesser(columns - column, call->panels.columns) - 1;
        struct panel panel = {b, &call->outlet, column, (int)(last % LANES) + 1, true};
        struct outlet own;
        if (!is_plain) {
            own = columns_of_outlet(call->outlet, column, call->panels.columns);
            panel = (struct panel){b, &own, 0, panel.lanes, TYPED(is_plain)(&own)};
        }
        for (int64_t row = 0, count; row < rows; row += count) {
            /* A tile of one or two rows would wait on its own sums, so the last two tiles share what is left. */
            count = rows - row <= TILE_ROWS ? rows - row : lesser((rows - row + 1) / 2, TILE_ROWS);
            tiles[count - 1][last / LANES](call, &panel, row);
        }
    }
}

#undef NAME
#undef DEFINE
#undef EACH_SIZE
#undef EACH_WIDTH
