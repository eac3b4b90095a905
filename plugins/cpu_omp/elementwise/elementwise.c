#include "elementwise/elementwise.h"

#include "elementwise/division.h"
#include "elementwise/lanes.h"
#include "system/parallel.h"
#include "term/permute.h"
#include "term/term.h"

#include <stdlib.h>

enum {
    LARGE_TILE_BYTES = 256 << 10,
    TILES_FOR_EACH_THREAD = 8,
    /* A plane with less does not pay for a program of its own. */
    SMALLEST_PLANE_BYTES = 2048,
    /* A tile this wide, and as high as fits, uses whole cache lines of an operand that lies the other way. */
    TRANSPOSED_ROW_BYTES = 128,
    /* One that is larger than this grows in width, where it can. */
    SMALLEST_TILE_BYTES = 8192,
    /* Such tiles go down a strip of this many columns, so that lines that two of them share are still in L2. */
    STRIP_COLUMNS = 1024,
    /* Tiles of a multiple of this many rows start on a cache line. */
    ALIGNED_ROWS = 16,
    /* The sides of a plane whose result is transposed, and not its operands. */
    SHORT_ROW = 16,
    LONG_COLUMN = 64
};

struct writing {
    struct term term;
    bool is_in_place, is_non_temporal;
    struct tiling tiling;
    int64_t across_strip; /* the tiles in a row of a strip */
};

static struct writing begin_writing(const axf_task *task, int64_t count) {
    struct writing job = {term_of(task), task->kernel == AXF_KERNEL_ACCUMULATE};
    job.term.type = choose_lanes(task);
    for (int number = 1; number < operand_count(task); number++) {
        const axf_operand *operand = operand_at(task, number);
        job.is_in_place |= operand && operand->kind == AXF_OPERAND_TENSOR &&
                           address_in(operand, 0) == address_in(task->out, 0);
    }
    job.is_non_temporal = !job.is_in_place && outgrows_the_cache(count, axf_element_bytes(task->out->dtype));
    return job;
}

static int threads_to_write(const struct layout *layout, int64_t extra_cost) {
    const axf_task *task = layout->task;
    return threads_for(layout->outputs.count,
                       cost_of_term(task) + axf_element_bytes(task->out->dtype) + extra_cost);
}

static void end_program(const struct writing *job, struct program *program, struct source old) {
    const axf_task *task = job->term.task;
    if (task->kernel == AXF_KERNEL_ACCUMULATE)
        append_step(program, task->op == AXF_SUB ? AXF_RSUB : task->op, old, NO_SOURCE);
    program->is_in_place = job->is_in_place;
    program->is_non_temporal = job->is_non_temporal;
}

/* ---- Direct -------------------------------------------------------------------------------------------- */

bool lies_along_rows(const struct layout *layout) {
    const axf_task *task = layout->task;
    const struct tile plane = first_plane(task);
    for (int number = 0; number < operand_count(task); number++) {
        const axf_operand *operand = operand_at(task, number);
        if (!has_strides(operand))
            continue;
        const int64_t stride = plane.columns.count > 1 ? operand->strides[task->rank - 1] : 1;
        if (operand->kind != AXF_OPERAND_TENSOR || stride < 0 || stride > 1)
            return false;
    }
    if (task->rank == 1)
        return true;
    struct as_integers copy;
    struct in_floats division;
    const axf_dtype lanes = choose_lanes(with_division_in_floats(with_bits_kept(task, &copy), &division));
    return holds_a_block(lanes, plane.rows.count, plane.columns.count) &&
           (task->rank == 2 || tile_size(&plane) * axf_element_bytes(lanes) >= SMALLEST_PLANE_BYTES);
}

static void write_large_tiles(const void *shared, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const struct writing *job = shared;
    const axf_task *task = job->term.task;
    for (int64_t item = begin; item < end; item++) {
        const struct tile tile = tile_of_planes(&job->tiling, item);
        struct program program;
        struct source out;
        view_term(&job->term, &tile, &program);
        view_source(task->shape, task->out, &tile, &out);
        out.ahead = job->term.is_cached ? 0 : USUAL_DISTANCE;
        end_program(job, &program, out);
        run_program(&program, out);
    }
}

axf_status write_direct(const axf_context *context, const struct layout *layout) {
    struct as_integers copy;
    struct in_floats division;
    const axf_task *task = with_division_in_floats(with_bits_kept(layout->task, &copy), &division);
    struct writing job = begin_writing(task, layout->outputs.count);
    const struct tile plane = first_plane(task);
    const int threads = threads_to_write(layout, 0);
    job.tiling = (struct tiling){plane, .count = 1};
    if (threads > 1) {
        const int64_t capacity = tile_capacity(job.term.type),
                      most = LARGE_TILE_BYTES / tuning.tile_bytes * capacity;
        const int64_t size =
            min(most, max(capacity, layout->outputs.count / threads / TILES_FOR_EACH_THREAD & -capacity));
        job.tiling = cover_with_tiles(plane, size, size);
    }
    const int64_t items = whole_range(task->shape, 0, task->rank - 2).count * job.tiling.count;
    if (threads > 1 || job.is_non_temporal)
        return parallel_for(context, threads, items, 0, write_large_tiles, &job);
    write_large_tiles(&job, 0, items, NULL);
    return AXF_OK;
}

/* ---- Packed -------------------------------------------------------------------------------------------- */

/* Tiles go along a strip, then down it, then on to the next strip. Past the last column there is none. */
static bool find_tile(const struct writing *job, int64_t item, struct tile *tile) {
    const int64_t across = job->tiling.across, bands = job->tiling.count / across,
                  band = item / job->across_strip;
    const int64_t column = band / bands * job->across_strip + item % job->across_strip;
    if (column < across)
        *tile = tile_number(&job->tiling, band % bands * across + column);
    return column < across;
}

static void write_tile(const struct writing *job, struct evaluator *evaluator, const struct tile *tile) {
    const axf_task *task = job->term.task;
    struct program program;
    bind_term(evaluator, tile, &program);
    end_program(job, &program,
                task->kernel == AXF_KERNEL_ACCUMULATE ? bind_operand(evaluator, &program, task->out, tile)
                                                      : NO_SOURCE);
    store_tile(evaluator, &program, task->out, tile);
}

static void write_small_tiles(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct writing *job = shared;
    struct evaluator *evaluator = begin_evaluating(scratch, job->term);
    struct tile tile, next;
    bool has_next = find_tile(job, begin, &next);
    for (int64_t item = begin; item < end; item++) {
        const bool has_tile = has_next;
        if (has_tile)
            tile = next;
        has_next = find_tile(job, item + 1, &next);
        tile.next = has_next && !job->term.is_cached ? &next : NULL;
        if (has_tile)
            write_tile(job, evaluator, &tile);
    }
}

/* The first tensor whose strides do not fall from one dimension to the next as those of `out` do, or NULL. */
static const axf_operand *find_transposed(const axf_task *task) {
    for (int number = 1; number < operand_count(task); number++) {
        const axf_operand *operand = operand_at(task, number);
        int64_t before = INT64_MAX;
        for (int32_t dimension = 0; operand && operand->kind == AXF_OPERAND_TENSOR && dimension < task->rank;
             dimension++) {
            const int64_t stride = llabs(operand->strides[dimension]);
            if (stride > before)
                return operand;
            before = stride ? stride : before;
        }
    }
    return NULL;
}

/* Of those before `end` that are not 0. */
static int64_t shortest_stride(const axf_operand *tensor, int32_t end) {
    int64_t shortest = INT64_MAX;
    for (int32_t dimension = 0; dimension < end; dimension++)
        if (tensor->strides[dimension])
            shortest = min(shortest, llabs(tensor->strides[dimension]));
    return shortest;
}

/* Whether `out` has short rows, and the tensors of a step all lie down them. It is then less work to transpose the result. */
static bool only_out_is_transposed(const axf_task *task) {
    const int32_t last = task->rank - 1;
    int tensors = 0;
    if (task->kernel != AXF_KERNEL_BROADCAST || last == 0 || task->shape[last] > SHORT_ROW ||
        task->shape[last - 1] < LONG_COLUMN)
        return false;
    for (int number = 1; number < operand_count(task); number++) {
        const axf_operand *operand = operand_at(task, number);
        if (has_strides(operand) && (operand->kind != AXF_OPERAND_TENSOR ||
                                     (uint64_t)operand->strides[last - 1] > 1 || operand->strides[last] == 1))
            return false;
        tensors += has_strides(operand) && operand->strides[last - 1] == 1;
    }
    return tensors > 1;
}

/* A tile has the last dimension as its rows, and is half the size, as the result takes a buffer too. */
static axf_status write_down_rows(const axf_context *context, const struct layout *layout,
                                  const axf_task *task) {
    struct writing job = begin_writing(task, layout->outputs.count);
    const struct tile whole = {whole_range(task->shape, task->rank - 1, task->rank),
                               whole_range(task->shape, 0, task->rank - 1)};
    const int64_t columns = tile_capacity(job.term.type) / 2 / whole.rows.count & -ALIGNED_ROWS;
    job.tiling = cover_with_tiles(whole, columns, columns * whole.rows.count);
    job.across_strip = job.tiling.across;
    return parallel_for(context, threads_to_write(layout, type_bytes(task->work_type)), job.tiling.count,
                        evaluator_bytes(task), write_small_tiles, &job);
}

axf_status write_packed(const axf_context *context, const struct layout *layout) {
    struct as_integers copy;
    struct permuted_task permuted;
    struct in_floats division;
    const axf_task *task = with_division_in_floats(with_bits_kept(layout->task, &copy), &division);
    if (only_out_is_transposed(task))
        return write_down_rows(context, layout, task);
    const axf_operand *transposed = find_transposed(task);
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an element has a byte at least */
    const int64_t least = TRANSPOSED_ROW_BYTES / min(4, axf_element_bytes(task->out->dtype));
    const int64_t good = least * max(1, tuning.tile_bytes / SMALLEST_TILE_BYTES);
    int32_t split = task->rank - 1;
    bool is_narrow = false;
    if (transposed) {
        /* Columns follow the memory of `out`, and rows that of the other tensor. */
        while (split > 0 && whole_range(task->shape, split, task->rank).count < least)
            split--;
        while (split > 0 && whole_range(task->shape, split, task->rank).count < good &&
               shortest_stride(transposed, split - 1) < llabs(transposed->strides[split - 1]))
            split--;
        is_narrow = shortest_stride(transposed, split) < llabs(transposed->strides[split]);
        if (is_narrow)
            task = sort_dimensions(&permuted, task, split, transposed->strides);
    }
    struct writing job = begin_writing(task, layout->outputs.count);
    const struct tile whole = {whole_range(task->shape, 0, split),
                               whole_range(task->shape, split, task->rank)};
    const int64_t capacity = tile_capacity(job.term.type), inner = whole.columns.count / task->shape[split];
    int64_t columns = capacity;
    if (is_narrow && whole.columns.count >= 2 * good)
        columns = max(parts_in(good, inner) * inner, capacity / whole.rows.count & -least);
    columns = min(min(columns, capacity), whole.columns.count);
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a task is never empty */
    const int64_t rows = capacity / columns;
    job.tiling =
        cover_with_tiles(whole, columns, columns * (rows >= 2 * ALIGNED_ROWS ? rows & -ALIGNED_ROWS : rows));
    const int64_t strips = is_narrow ? parts_in(whole.columns.count, STRIP_COLUMNS) : 1;
    job.across_strip = parts_in(job.tiling.across, strips);
    job.is_non_temporal &= !is_narrow;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): it misses that the tiling was set */
    const int64_t bands = job.tiling.count / job.tiling.across;
    return parallel_for(context, threads_to_write(layout, type_bytes(task->work_type)),
                        bands * job.across_strip * strips, evaluator_bytes(task), write_small_tiles, &job);
}
