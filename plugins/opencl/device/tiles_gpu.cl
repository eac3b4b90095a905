/* The slabs are in local memory, and each item has EACH_ROWS by EACH_COLUMNS sums in registers. Neighbouring items have
 * neighbouring columns. Beyond the last product both slabs hold +0, which changes no sum but the sign of a zero. */
enum {
    ITEMS_ACROSS = TILE_COLUMNS / EACH_COLUMNS,
    ITEMS_DOWN = TILE_ROWS / EACH_ROWS,
    EACH = EACH_ROWS * EACH_COLUMNS
};

#define ROW_OFFSET(operand, number) offset_of(task, operand, ROWS_BEGIN, COLUMNS_BEGIN, own.row + (number))
#define COLUMN_OFFSET(operand, number)                                                                       \
    offset_of(task, operand, COLUMNS_BEGIN, TRAIT(outer_rank), own.column + (number))
#define DEPTH_OFFSET(operand, number) offset_of(task, operand, TRAIT(outer_rank), TRAIT(rank), number)

#define STAGE(slab, operand, LINE_OFFSET, LENGTH, length, ALONG_K)                                           \
    UNROLLED_FOR (int turn = 0; turn < (DEPTH * LENGTH + GROUP_SIZE - 1) / GROUP_SIZE; turn++) {             \
        const uint at = turn * GROUP_SIZE + get_local_id(0);                                                 \
        const int k = ALONG_K ? at % DEPTH : at / LENGTH, line = ALONG_K ? at / DEPTH : at % LENGTH;         \
        if (at < DEPTH * LENGTH)                                                                             \
            slab[k][line] = line < length && number + k < own.end                                            \
                                ? factor(task, &own, operand,                                                \
                                         LINE_OFFSET(operand, line) + DEPTH_OFFSET(operand, number + k))     \
                                : 0;                                                                         \
    }

KERNEL {
    TASK;
    /* One more in each row spreads a column over the banks. */
    local node xs[DEPTH][TILE_ROWS + 1], as[DEPTH][TILE_COLUMNS + 1];
    const tile own = tile_of(task, given.first_group + get_group_id(1));
    const int row = get_local_id(0) / ITEMS_ACROSS, column = get_local_id(0) % ITEMS_ACROSS;
    node sums[EACH], levels[TILE_LEVELS][EACH];
    for (long number = own.begin; number < own.end; number += DEPTH) {
        if (number % AXF_CHAIN_LENGTH == 0)
            UNROLLED_FOR (int at = 0; at < EACH; at++)
                sums[at] = 0;
        STAGE(xs, X, ROW_OFFSET, TILE_ROWS, own.rows, X_ALONG_K)
        STAGE(as, A, COLUMN_OFFSET, TILE_COLUMNS, own.columns, A_ALONG_K)
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED_FOR (int k = 0; k < DEPTH; k++)
            UNROLLED_FOR (int at = 0; at < EACH; at++)
                sums[at] = fma(xs[k][row + at / EACH_COLUMNS * ITEMS_DOWN],
                               as[k][column + at % EACH_COLUMNS * ITEMS_ACROSS], sums[at]);
        const bool is_last = number + DEPTH >= own.end;
        if (is_last || (number + DEPTH) % AXF_CHAIN_LENGTH == 0)
            JOIN_CHAIN(sums, EACH, levels, (number - own.begin) / AXF_CHAIN_LENGTH, is_last);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLLED_FOR (int at = 0; at < EACH; at++) {
        const int down = row + at / EACH_COLUMNS * ITEMS_DOWN,
                  across = column + at % EACH_COLUMNS * ITEMS_ACROSS;
        if (down < own.rows && across < own.columns)
            finish_result(task, &own, ROW_OFFSET(OUT, down) + COLUMN_OFFSET(OUT, across),
                          ROW_OFFSET(EXTRA, down) + COLUMN_OFFSET(EXTRA, across), sums[at]);
    }
}
