/* Products in fused order, as matrices. The outer dimensions are BATCH_RANK of the batch, ROW_RANK along which only x
 * moves, and the columns, along which only a does. A work-group makes a tile of TILE_ROWS by TILE_COLUMNS results from
 * `span` products each. Slabs of both factors, DEPTH deep, are first copied side by side, and converted:
 *
 *                  as[DEPTH][TILE_COLUMNS]
 *     xs[TILE_ROWS][DEPTH]     tile
 *
 * X_ALONG_K and A_ALONG_K say in which direction each is best read. */
#include "device/nodes.cl"

enum { ROWS_BEGIN = BATCH_RANK, COLUMNS_BEGIN = BATCH_RANK + ROW_RANK };

INLINE long count_of(const task *task, int first, int end) {
    long count = 1;
    UNROLLED_FOR (int dimension = first; dimension < end; dimension++)
        count *= length_of(task, dimension);
    return count;
}

INLINE long offset_of(const task *task, int operand, int first, int end, long number) {
    cursor at;
    seek(task, &at, 0, first, end, number);
    return at.of[operand];
}

typedef struct tile {
    cursor batch;
    long row, column, part; /* its first */
    long begin, end;        /* of its products */
    int rows, columns;
} tile;

INLINE tile tile_of(const task *task, long group) {
    const long rows = count_of(task, ROWS_BEGIN, COLUMNS_BEGIN);
    const long columns = count_of(task, COLUMNS_BEGIN, TRAIT(outer_rank));
    const long down = divide_up(rows, TILE_ROWS), across = divide_up(columns, TILE_COLUMNS);
    const long stripe = quotient(group, down), matrix = quotient(stripe, across);
    const long batch = quotient(matrix, task->frame->parts);
    tile own;
    seek(task, &own.batch, 0, 0, ROWS_BEGIN, batch);
    own.row = (group - stripe * down) * TILE_ROWS;
    own.column = (stripe - matrix * across) * TILE_COLUMNS;
    own.part = matrix - batch * task->frame->parts;
    own.begin = own.part * task->frame->span;
    own.end = min(own.begin + task->frame->span, task->frame->count);
    own.rows = min(rows - own.row, (long)TILE_ROWS);
    own.columns = min(columns - own.column, (long)TILE_COLUMNS);
    return own;
}

/* These take offsets from the tile's matrix. */

INLINE node factor(const task *task, const tile *own, int operand, long at) {
    const axf_dtype dtype = operand == X ? TRAIT(x_dtype) : TRAIT(a_dtype);
    return load(task, operand, dtype, own->batch.of[operand] + at, TRAIT(work_type)).NODE_FIELD;
}

INLINE void finish_result(const task *task, const tile *own, long out_at, long extra_at, node sum) {
    finish(task, own->batch.of[OUT] + out_at + own->part * task->frame->part_stride,
           own->batch.of[EXTRA] + extra_at, sum);
}

/* A chain's sums join the counter at `levels`, which has `chains` of them. After the last they are the whole sums. */
#define JOIN_CHAIN(sums, count, levels, chains, is_last)                                                     \
    do {                                                                                                     \
        int level = 0;                                                                                       \
        for (; (is_last) ? (chains) >> level : (chains) >> level & 1; level++)                               \
            if ((chains) >> level & 1)                                                                       \
                UNROLLED_FOR (int at = 0; at < (count); at++)                                                \
                    (sums)[at] += (levels)[level][at];                                                       \
        if (!(is_last))                                                                                      \
            UNROLLED_FOR (int at = 0; at < (count); at++)                                                    \
                (levels)[level][at] = (sums)[at];                                                            \
    } while (false)

#if GROUP_SIZE > 1
#include "device/tiles_gpu.cl"
#else
#include "device/tiles_cpu.cl"
#endif
