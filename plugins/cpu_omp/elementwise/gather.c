#include "elementwise/gather.h"

#include "kernels/columns.h"
#include "system/parallel.h"
#include "term/term.h"

#include <stdlib.h>

enum {
    SHORTEST_ROW_BYTES = 32,
    ITEM_BYTES = 256 << 10,
    /* What is prefetched of a later row, and how much is copied before that row. */
    PREFETCHED_ROW_BYTES = 4096,
    ROWS_AHEAD_BYTES = 2048,
    /* So many rows pay for a look at the indices that they share, and are read side by side. */
    FEWEST_SHARING_ROWS = 4,
    MOST_SHARING_ROWS = 32,
    FEWEST_COLUMNS = 4
};

struct gathering {
    const axf_task *task;
    bool across; /* the gathered dimension goes down a tile's rows */
    struct tiling tiling;
};

bool gathers_whole_rows(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t row = task->rank - 2;
    return task->index->strides[row] == 0 && task->x->strides[row] == 1 && task->out->strides[row] == 1 &&
           task->shape[row] * axf_element_bytes(task->x->dtype) >= SHORTEST_ROW_BYTES;
}

/* A tile's row is one index of the dimensions before the copied rows, and its columns are their indices. */
static void copy_rows(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct gathering *job = shared;
    const axf_task *task = job->task;
    struct evaluator *evaluator = begin_evaluating(scratch, term_of(task));
    const int32_t last = task->rank - 1;
    const int64_t bytes = axf_element_bytes(task->x->dtype), row_bytes = task->shape[last - 1] * bytes;
    const int64_t from_pitch = task->x->strides[last] * bytes, to_pitch = task->out->strides[last] * bytes;
    const int64_t ahead = parts_in(ROWS_AHEAD_BYTES, row_bytes);
    for (int64_t number = begin; number < end; number++) {
        const struct tile tile = tile_number(&job->tiling, number);
        const int64_t *indices = evaluate_indices(evaluator, &tile), count = tile.columns.count;
        const char *from = tile_address(task->shape, task->x, &(struct tile){tile.rows, ONE_ELEMENT});
        char *to = tile_address(task->shape, task->out, &tile);
        for (int64_t i = 0; i < count; i++) {
            const char *later = from + indices[min(i + ahead, count - 1)] * from_pitch;
            for (int64_t at = 0; at < min(row_bytes, PREFETCHED_ROW_BYTES); at += 64)
                __builtin_prefetch(later + at, 0, 2);
            memcpy(to + i * to_pitch, from + indices[i] * from_pitch, (size_t)row_bytes);
        }
    }
}

axf_status gather_rows(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t row_bytes = task->shape[task->rank - 2] * axf_element_bytes(task->x->dtype);
    const struct tile whole = {whole_range(task->shape, 0, task->rank - 2), layout->group};
    const int64_t columns =
        min(min(tile_capacity(AXF_INT64), parts_in(ITEM_BYTES, row_bytes)), layout->group.count);
    const struct gathering job = {task, false, cover_with_tiles(whole, columns, columns)};
    return parallel_for(context, threads_for(tile_size(&whole), 2 * row_bytes), job.tiling.count,
                        evaluator_bytes(task), copy_rows, &job);
}

/* The longest dimension along which the indices repeat, or -1. */
static int32_t find_sharing_rows(const axf_task *task) {
    int32_t found = -1;
    for (int32_t dimension = 0; dimension < task->rank - 1; dimension++)
        if (task->index->strides[dimension] == 0 &&
            (found < 0 || task->shape[dimension] > task->shape[found]))
            found = dimension;
    return found;
}

bool gathers_same_columns(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t last = task->rank - 1, rows = find_sharing_rows(task);
    return rows >= 0 && task->shape[rows] >= FEWEST_SHARING_ROWS && task->shape[last] >= FEWEST_COLUMNS &&
           task->x->strides[last] == 1 && task->out->strides[last] == 1 &&
           axf_element_bytes(task->x->dtype) >= 4;
}

/* A tile has some of those rows. Each index of the other dimensions has its tiles in turn. */
static void copy_columns(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct gathering *job = shared;
    const axf_task *task = job->task;
    struct evaluator *evaluator = begin_evaluating(scratch, term_of(task));
    const int32_t last = task->rank - 1, rows = job->tiling.whole.rows.first_dimension;
    const int64_t bytes = axf_element_bytes(task->x->dtype),
                  inner = whole_range(task->shape, rows + 1, last).count;
    const int64_t others = whole_range(task->shape, 0, rows).count * inner;
    for (int64_t item = begin; item < end; item++) {
        const struct tile tile = tile_number(&job->tiling, item / others);
        const int64_t outer = item % others / inner * task->shape[rows] + tile.rows.start;
        const struct tile first = {{0, last, outer * inner + item % inner, 1, NULL}, tile.columns};
        cpu.kernels->pick_columns(&(struct picked_columns){
            {tile_address(task->shape, task->x, &(struct tile){first.rows, ONE_ELEMENT}),
             task->x->strides[rows] * bytes},
            evaluate_indices(evaluator, &first),
            tile.rows.count,
            tile.columns.count,
            bytes,
            tile_address(task->shape, task->out, &first),
            task->out->strides[rows] * bytes});
    }
}

axf_status gather_columns(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t rows = find_sharing_rows(task);
    const struct tile whole = {whole_range(task->shape, rows, rows + 1), layout->group};
    const int64_t columns = min(tile_capacity(AXF_INT64), whole.columns.count);
    const int64_t height = parts_in(whole.rows.count, parts_in(whole.rows.count, MOST_SHARING_ROWS));
    const struct gathering job = {task, false, cover_with_tiles(whole, columns, columns * height)};
    return parallel_for(context, threads_for(layout->outputs.count * whole.columns.count, 16),
                        layout->outputs.count / whole.rows.count * job.tiling.count, evaluator_bytes(task),
                        copy_columns, &job);
}

static inline __attribute__((always_inline)) int64_t index_at(bool are_short, const void *indices,
                                                              int64_t i) {
    return are_short ? ((const uint32_t *)indices)[i] : ((const int64_t *)indices)[i];
}

/* `groups` has where each row's group starts, or `across` each column's. */
static inline __attribute__((always_inline)) void copy_elements(size_t bytes, bool are_short,
                                                                const struct gathering *job,
                                                                const struct tile *tile, const void *indices,
                                                                const int64_t *groups, struct plane target) {
    const char *x = address_in(job->task->x, 0);
    const int64_t stride = job->task->x->strides[job->task->rank - 1] * (int64_t)bytes,
                  columns = tile->columns.count;
    for (int64_t row = 0, first = 0; row < tile->rows.count; row++, first += columns) {
        char *to = (char *)target.data + row * target.pitch;
        const char *group = job->across ? x : x + groups[row];
        if (job->across)
            for (int64_t i = 0; i < columns; i++)
                memcpy(to + (size_t)i * bytes,
                       x + (groups[i] + index_at(are_short, indices, first + i) * stride), bytes);
        else if (stride == (int64_t)bytes)
#pragma GCC unroll 4
            for (int64_t i = 0; i < columns; i++)
                memcpy(to + (size_t)i * bytes,
                       group + index_at(are_short, indices, first + i) * (int64_t)bytes, bytes);
        else
            for (int64_t i = 0; i < columns; i++)
                memcpy(to + (size_t)i * bytes, group + index_at(are_short, indices, first + i) * stride,
                       bytes);
    }
}

static inline __attribute__((always_inline)) void gather_tile(size_t bytes, const struct gathering *job,
                                                              struct evaluator *evaluator,
                                                              const struct tile *tile, struct plane target) {
    const axf_task *task = job->task;
    const bool are_short = axf_element_bytes(task->index->dtype) <= 4;
    const void *indices =
        are_short ? (const void *)evaluate_short_indices(evaluator, tile) : evaluate_indices(evaluator, tile);
    int64_t *groups = evaluator->offsets.rows;
    list_offsets(task->shape, task->x->strides, job->across ? tile->columns : tile->rows, (int64_t)bytes,
                 groups);
    if (are_short)
        copy_elements(bytes, true, job, tile, indices, groups, target);
    else
        copy_elements(bytes, false, job, tile, indices, groups, target);
}

static void gather_tiles(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct gathering *job = shared;
    const axf_task *task = job->task;
    struct evaluator *evaluator = begin_evaluating(scratch, term_of(task));
    const int64_t bytes = axf_element_bytes(task->x->dtype);
    for (int64_t number = begin; number < end; number++) {
        const struct tile tile = tile_number(&job->tiling, number);
        struct plane target = {evaluator->values.bytes, tile.columns.count * bytes};
        const bool is_direct = view_tile(task->shape, task->out, &tile, &target);
        switch (bytes) {
        case 1: gather_tile(1, job, evaluator, &tile, target); break;
        case 2: gather_tile(2, job, evaluator, &tile, target); break;
        case 4: gather_tile(4, job, evaluator, &tile, target); break;
        default: gather_tile(8, job, evaluator, &tile, target); break;
        }
        if (!is_direct)
            unpack_tile(task->shape, task->out, &tile, &evaluator->offsets, target.data);
    }
}

axf_status gather_elements(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t last = task->rank - 1;
    const bool across =
        task->shape[last - 1] > 1 && llabs(task->out->strides[last - 1]) < llabs(task->out->strides[last]);
    const struct tile whole = tile_of_groups(across, layout->outputs, layout->group);
    const int64_t capacity = tile_capacity(AXF_INT64);
    const int64_t columns = across ? max(task->shape[last - 1], capacity / whole.rows.count) : capacity;
    const struct gathering job = {task, across, cover_with_tiles(whole, columns, capacity)};
    /* An element that is read at random costs as much as a cache line in order. */
    return parallel_for(context, threads_for(tile_size(&whole), 32), job.tiling.count, evaluator_bytes(task),
                        gather_tiles, &job);
}
