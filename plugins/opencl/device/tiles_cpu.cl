/* One item has the whole tile, and a slab is a chain. It goes over the tile in blocks of EACH_ROWS by two vectors. */
enum { LANES = EACH_COLUMNS / 2, EACH = 2 * EACH_ROWS, ACROSS = TILE_COLUMNS / EACH_COLUMNS };
typedef node vector __attribute__((ext_vector_type(LANES)));

#define MATRIX(rows, columns)                                                                                \
    union {                                                                                                  \
        node numbers[rows][columns];                                                                         \
        vector vectors[rows][(columns) / LANES];                                                             \
    }
typedef MATRIX(DEPTH, EACH_COLUMNS) panel;

/* Neighbouring indices of the dimensions first .. end-1. Where those are several, a table saves dividing. */
typedef struct side {
    int first, end;
    long begin;
    cursor *table;
} side;

INLINE side side_of(const task *task, int first, int end, long begin, int count, cursor *table) {
    for (int at = 0; end - first > 1 && at < count; at++)
        seek(task, &table[at], 0, first, end, begin + at);
    const side own = {first, end, begin, table};
    return own;
}

INLINE long offset_in(const task *task, side of, int operand, int at) {
    return of.end - of.first > 1 ? of.table[at].of[operand]
                                 : offset_of(task, operand, of.first, of.end, of.begin + at);
}

#define FACTOR(operand, lines, line, k)                                                                      \
    factor(task, own, operand, offset_in(task, lines, operand, line) + offset_in(task, depths, operand, k))

INLINE void pack_x(const task *task, const tile *own, node (*xs)[DEPTH], side rows, side depths, int depth) {
    if (X_ALONG_K)
        for (int row = 0; row < own->rows; row++)
            INDEPENDENT_FOR (int k = 0; k < depth; k++)
                xs[row][k] = FACTOR(X, rows, row, k);
    else
        for (int k = 0; k < depth; k++)
            for (int row = 0; row < own->rows; row++)
                xs[row][k] = FACTOR(X, rows, row, k);
    for (int row = own->rows; row % EACH_ROWS; row++)
        for (int k = 0; k < depth; k++)
            xs[row][k] = 0;
}

/* Parting the even elements from the odd, once for each bit of an index, transposes a square. */
INLINE void transpose(vector *square) {
    UNROLLED_FOR (int size = 1; size < LANES; size *= 2) {
        vector parted[LANES];
        UNROLLED_FOR (int at = 0; at < LANES / 2; at++) {
            parted[at].lo = square[2 * at].even;
            parted[at].hi = square[2 * at + 1].even;
            parted[LANES / 2 + at].lo = square[2 * at].odd;
            parted[LANES / 2 + at].hi = square[2 * at + 1].odd;
        }
        UNROLLED_FOR (int at = 0; at < LANES; at++)
            square[at] = parted[at];
    }
}

/* A column beyond the last is a copy of it, or zero. */
INLINE void pack_a(const task *task, const tile *own, panel *as, side columns, int first, side depths,
                   int depth) {
    const int count = min(own->columns - first, EACH_COLUMNS);
    if (!A_ALONG_K) {
        for (int k = 0; k < depth; k++) {
            as->vectors[k][0] = as->vectors[k][1] = 0;
            INDEPENDENT_FOR (int column = 0; column < count; column++)
                as->numbers[k][column] = FACTOR(A, columns, first + column, k);
        }
        return;
    }
    for (int which = 0; which < 2; which++) {
        MATRIX(LANES, DEPTH) lines;
        for (int line = 0; line < LANES; line++) {
            const int column = first + min(which * LANES + line, count - 1);
            lines.vectors[line][(depth - 1) / LANES] = 0;
            INDEPENDENT_FOR (int k = 0; k < depth; k++)
                lines.numbers[line][k] = FACTOR(A, columns, column, k);
        }
        for (int k = 0; k < depth; k += LANES) {
            vector square[LANES];
            UNROLLED_FOR (int at = 0; at < LANES; at++)
                square[at] = lines.vectors[at][k / LANES];
            transpose(square);
            UNROLLED_FOR (int at = 0; at < LANES; at++)
                as->vectors[k + at][which] = square[at];
        }
    }
}

INLINE void multiply_block(vector *sums, const node (*xs)[DEPTH], const panel *as, int depth) {
    UNROLLED_FOR (int at = 0; at < EACH; at++)
        sums[at] = 0;
    for (int k = 0; k < depth; k++)
        UNROLLED_FOR (int at = 0; at < EACH; at++)
            sums[at] = fma((vector)xs[at / 2][k], as->vectors[k][at % 2], sums[at]);
}

INLINE void multiply_tile(const task *task, const tile *own) {
    cursor row_table[TILE_ROWS], column_table[TILE_COLUMNS], depth_table[DEPTH];
    const side rows = side_of(task, ROWS_BEGIN, COLUMNS_BEGIN, own->row, own->rows, row_table);
    const side columns =
        side_of(task, COLUMNS_BEGIN, TRAIT(outer_rank), own->column, own->columns, column_table);
    node xs[TILE_ROWS][DEPTH];
    panel as;
    MATRIX(TILE_ROWS, TILE_COLUMNS) results;
    vector levels[TILE_ROWS / EACH_ROWS][ACROSS][TILE_LEVELS][EACH];
    for (long number = own->begin, chains = 0; number < own->end; number += DEPTH, chains++) {
        const int depth = min(own->end - number, (long)DEPTH);
        const bool is_last = number + depth == own->end;
        const side depths = side_of(task, TRAIT(outer_rank), TRAIT(rank), number, depth, depth_table);
        pack_x(task, own, xs, rows, depths, depth);
        for (int block = 0; block * EACH_COLUMNS < own->columns; block++) {
            pack_a(task, own, &as, columns, block * EACH_COLUMNS, depths, depth);
            for (int row = 0; row < own->rows; row += EACH_ROWS) {
                vector sums[EACH];
                multiply_block(sums, xs + row, &as, depth);
                JOIN_CHAIN(sums, EACH, levels[row / EACH_ROWS][block], chains, is_last);
                if (is_last)
                    UNROLLED_FOR (int at = 0; at < EACH; at++)
                        results.vectors[row + at / 2][2 * block + at % 2] = sums[at];
            }
        }
    }
    for (int row = 0; row < own->rows; row++)
        INDEPENDENT_FOR (int column = 0; column < own->columns; column++)
            finish_result(task, own, offset_in(task, rows, OUT, row) + offset_in(task, columns, OUT, column),
                          offset_in(task, rows, EXTRA, row) + offset_in(task, columns, EXTRA, column),
                          results.numbers[row][column]);
}

KERNEL {
    TASK;
    FOR_EACH_GROUP (group) {
        const tile own = tile_of(task, group);
        multiply_tile(task, &own);
    }
}
