/* scan: each thread runs down its blocks of outputs. Where those are few, a first pass folds pieces of them, and
 * each thread starts from the subtrees before its own piece. */
#include "scan/scan.h"

#include "elementwise/elementwise.h"
#include "reduce/in_place.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "system/range_flags.h"
#include "term/permute.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* Shorter products of floats that cannot be multiplied plainly go side by side, one to a lane. */
    SHORTEST_PRODUCT = 48,
    /* Non-temporal stores to shorter rows would leave too many lines half written. */
    SHORTEST_NON_TEMPORAL_ROW = 4096,
    NARROWEST_PLANE_BYTES = 16,
    SMALLEST_PLANE = 64,
    SMALLEST_NARROW_PLANE = 512,
    /* A plane this large is scanned where it lies, as a block of its own, rather than packed beside others. */
    SMALLEST_LONE_PLANE_BYTES = 2048,
    WIDEST_BLOCK_BYTES = 8192,
    MOST_LANES = MAX_VECTOR_BYTES / 4
};

struct scanning {
    struct pieces pieces;
    struct chunking tiles;
    int64_t level_pitch;
    int64_t exponents_at;        /* in a thread's room, after the levels */
    atomic_bool *has_left_range; /* NULL unless floats are multiplied plainly */
};

static bool multiplies_floats(const axf_task *task) {
    return task->fold == AXF_FOLD_PROD && axf_is_float(task->work_type);
}

static void multiply_plainly(const struct scanning *job, axf_dtype type, const struct scan *scan) {
    struct range_watch watch;
    watch_range(&watch);
    const bool is_done = cpu.kernels->scan[type_number(type)]->multiply_short_rows(scan);
    if (!stayed_in_range(&watch) || !is_done)
        *job->has_left_range = true;
}

static const struct scan_kernels *kernels_for_columns(const axf_task *task, const struct scan *scan) {
    const int64_t bytes = type_bytes(task->work_type);
    const bool shares = rows_share_a_vector(scan, bytes, cpu.kernels->vector_bytes);
    return (shares ? cpu.kernels : kernels_to_hold(scan->columns * bytes))
        ->scan[type_number(task->work_type)];
}

static void store_states(struct reducer *reducer, const struct tile *tile, const struct scan *scan) {
    const axf_task *task = reducer->task;
    const axf_dtype type = task->work_type;
    int64_t *rows = reducer->evaluator->offsets.rows, *columns = reducer->evaluator->offsets.runs;
    list_offsets(task->shape, task->out->strides, tile->rows, 1, rows);
    list_offsets(task->shape, task->out->strides, tile->columns, 1, columns);
    for (int64_t row = 0, i = 0; row < scan->rows; row++)
        for (int64_t column = 0; column < scan->columns; column++, i++) {
            const axf_pair node = axf_split(type, axf_widen(type, scan->result + i * type_bytes(type)),
                                            (int64_t)scan->result_exponents[i]);
            axf_fold_finish(&reducer->folding, node, 1, AXF_STATE_PAIR,
                            address_in(task->out, rows[row] + columns[column]));
        }
}

/* Kernels for short scans then cannot write `out` directly: they store past the end of each, where the next is yet to be read. */
static bool overwrites_x(const axf_task *task) {
    return task->x->kind == AXF_OPERAND_TENSOR && address_in(task->x, 0) == address_in(task->out, 0);
}

/* Whether the kernel is to write `out` itself, and not a buffer. */
static bool view_result(const struct layout *layout, const struct tile *tile, bool is_large,
                        struct plane *target) {
    const axf_task *task = layout->task;
    const int64_t row_bytes = layout->group.count * type_bytes(task->work_type);
    struct plane view;
    if (task->out->dtype != task->work_type || !view_tile(task->shape, task->out, tile, &view))
        return false;
    /* Rows go several to a vector only where they have no gaps. */
    const bool are_tiny = 2 * row_bytes <= cpu.kernels->vector_bytes && view.pitch != row_bytes;
    if (!layout->across &&
        (are_tiny || overwrites_x(task) || (is_large && row_bytes < SHORTEST_NON_TEMPORAL_ROW)))
        return false;
    *target = view;
    return true;
}

/* Its first output is number `first` of the block. */
static void scan_tile(struct reducer *reducer, const struct scanning *job, const struct tile *tile,
                      int64_t first) {
    struct evaluator *evaluator = reducer->evaluator;
    const struct layout *layout = &reducer->plan->layout;
    const axf_task *task = reducer->task;
    const axf_dtype type = task->work_type;
    const int64_t bytes = type_bytes(type);
    struct plane target = {evaluator->spare[0].bytes, tile->columns.count * bytes};
    const bool is_large = outgrows_the_cache(layout->outputs.count * layout->group.count, bytes);
    const bool is_direct = view_result(layout, tile, is_large, &target);
    const struct scan scan = {
        reducer->plan->combining.combiner,
        evaluate_term(evaluator, tile),
        tile->rows.count,
        tile->columns.count,
        group_of(reducer, tile).start,
        (char *)target.data,
        reducer->room + first * bytes,
        target.pitch,
        job->level_pitch,
        is_direct && is_large &&
            ((uintptr_t)target.data | (uintptr_t)target.pitch) % (layout->across ? 64 : 16) == 0,
        (double *)(void *)(reducer->room + job->exponents_at) + first,
        task->out->dtype == AXF_STATE_PAIR ? (double *)(void *)(evaluator->spare + 1) : NULL};
    if (layout->across)
        kernels_for_columns(task, &scan)->down_columns(&scan);
    else if (job->has_left_range)
        multiply_plainly(job, type, &scan);
    else
        cpu.kernels->scan[type_number(type)]->along_rows(&scan);
    if (scan.result_exponents) {
        store_states(reducer, tile, &scan);
    } else if (!is_direct && !is_large && task->out->dtype == type) {
        unpack_tile(task->shape, task->out, tile, &evaluator->offsets, target.data);
    } else if (!is_direct) {
        struct program program;
        begin_tile(evaluator, &program, type, tile);
        program.x = plane_source(type, target);
        program.is_non_temporal = is_large;
        store_tile(evaluator, &program, task->out, tile);
    }
}

/* Whether a tensor has some outputs' whole scans in planes of `width` columns, with no gaps in or between them. */
static bool has_dense_planes(const axf_task *task, const axf_operand *tensor, int64_t width) {
    return task->rank == 3 && task->shape[1] == width && tensor->strides[1] == 1 &&
           tensor->strides[2] == width && tensor->strides[0] == width * task->shape[2];
}

/* Whole sums down planes that each fit a vector. A block then has whole planes. */
static bool has_tiny_planes(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t length = run_of_group(layout);
    return layout->across && layout->is_plain && task->out->dtype == task->work_type &&
           task->fold == AXF_FOLD_SUM && layout->group.count == length &&
           layout->run * length * layout->element_bytes <= cpu.kernels->vector_bytes && !overwrites_x(task) &&
           has_dense_planes(task, task->x, layout->run) && has_dense_planes(task, task->out, layout->run);
}

static void scan_tiny_planes(const struct layout *layout, struct range outputs) {
    const axf_task *task = layout->task;
    const struct tile tile = {layout->group, outputs};
    const struct scan scan = {COMBINE_ADD,
                              {tile_address(task->shape, task->x, &tile), 0},
                              layout->group.count,
                              layout->run,
                              .result = tile_address(task->shape, task->out, &tile)};
    cpu.kernels->scan[type_number(task->work_type)]->down_short_planes(&scan, NULL, NULL,
                                                                       outputs.count / layout->run);
}

static bool has_short_sums(const struct layout *layout) {
    return layout->task->fold == AXF_FOLD_SUM && layout->group.count <= BAND_ROWS;
}

/* Whole scans across several runs of outputs need no packing, if each run makes a plane that is worth a call. */
static bool has_planes_to_scan(const struct layout *layout, struct range outputs) {
    const axf_task *task = layout->task;
    if (!layout->across || !layout->is_plain || task->out->dtype != task->work_type)
        return false;
    const struct place x = place_range(task->shape, task->x->strides, outputs);
    const struct place out = place_range(task->shape, task->out->strides, outputs);
    const int64_t fewest = x.run * layout->element_bytes < NARROWEST_PLANE_BYTES ? SMALLEST_NARROW_PLANE
                           : has_short_sums(layout)                              ? 0
                                                                                 : SMALLEST_PLANE;
    return x.stride == 1 && out.stride == 1 && x.run == out.run && x.run * layout->group.count >= fewest;
}

/* False if the tile is not of such planes. */
static bool scan_planes(struct reducer *reducer, const struct scanning *job, const struct tile *tile) {
    const struct layout *layout = &reducer->plan->layout;
    const axf_task *task = reducer->task;
    const int64_t bytes = type_bytes(task->work_type);
    if (tile->rows.count < layout->group.count || !has_planes_to_scan(layout, tile->columns))
        return false;
    const struct place x = place_range(task->shape, task->x->strides, tile->columns);
    const bool are_short = has_short_sums(layout);
    /* One plane goes by the usual kernel if it fills a band, or in the cache over half of one. */
    const bool is_usual = !are_short || tile->rows.count == BAND_ROWS ||
                          (2 * tile->rows.count > BAND_ROWS && reducer->plan->term.is_cached);
    if (x.head == tile->columns.count && is_usual)
        return false;
    struct scan scan = {reducer->plan->combining.combiner,
                        {NULL, task->x->strides[task->rank - 1] * bytes},
                        tile->rows.count,
                        .levels = reducer->room,
                        .pitch = task->out->strides[task->rank - 1] * bytes,
                        .level_pitch = job->level_pitch,
                        .exponents = (double *)(void *)(reducer->room + job->exponents_at)};
    int64_t *from = reducer->evaluator->offsets.rows, *to = reducer->evaluator->offsets.runs;
    const int64_t skipped = tile->columns.start % x.run;
    const struct range runs = {0, x.run_dimension, tile->columns.start / x.run,
                               parts_in(skipped + tile->columns.count, x.run), NULL};
    list_offsets(task->shape, task->x->strides, runs, 1, from);
    list_offsets(task->shape, task->out->strides, runs, 1, to);
    for (int64_t i = 0, done = 0, count; i < runs.count; i += count, done += count * scan.columns) {
        const int64_t first = i ? 0 : skipped;
        scan.columns = min(x.run - first, tile->columns.count - done);
        count = are_short && scan.columns == x.run ? (tile->columns.count - done) / x.run : 1;
        scan.plane.data = address_in(task->x, first + (are_short ? 0 : from[i]));
        scan.result = address_in(task->out, first + (are_short ? 0 : to[i]));
        const struct scan_kernels *kernels = kernels_for_columns(task, &scan);
        if (are_short)
            kernels->down_short_planes(&scan, from + i, to + i, count);
        else
            kernels->down_columns(&scan);
    }
    return true;
}

/* Sets the levels to the subtrees that come before a piece. */
static void resume(struct reducer *reducer, const struct scanning *job, struct range outputs, int64_t piece) {
    const struct pieces *pieces = &job->pieces;
    const axf_dtype type = reducer->task->work_type;
    const bool has_pairs = multiplies_floats(reducer->task);
    double *exponents = (double *)(void *)(reducer->room + job->exponents_at);
    if (has_pairs && piece)
        memset(exponents, 0, (size_t)padded_bytes(outputs.count, 4) * 2);
    for (; piece; piece &= piece - 1) {
        const int64_t count = piece & -piece;
        char *level = reducer->room + (bit_length(count * pieces->length) - 1) * job->level_pitch;
        const char *roots = join_pieces_of(reducer, pieces, outputs, piece - count, count);
        if (!has_pairs)
            memcpy(level, roots, (size_t)(outputs.count * type_bytes(type)));
        for (int64_t i = 0; has_pairs && i < outputs.count; i++) {
            const axf_pair *root = (const axf_pair *)(const void *)roots + i,
                           node = axf_split(type, root->value, root->number);
            axf_store(type, level + i * type_bytes(type), type, node.value);
            exponents[i] += (double)node.number;
        }
    }
}

static void scan_items(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct scanning *job = shared;
    const struct pieces *pieces = &job->pieces;
    const struct reduce_plan *plan = pieces->plan;
    const bool across = plan->layout.across, are_tiny = has_tiny_planes(&plan->layout);
    const int64_t chunk = job->tiles.chunk, width = job->tiles.width;
    struct reducer *reducer = begin_reducing(scratch, plan);
    for (int64_t item = begin; item < end; item++) {
        const int64_t piece = item / pieces->blocks.count;
        const struct range outputs = block_number(pieces, item % pieces->blocks.count);
        const struct range group = part_of(plan->layout.group, piece * pieces->length, pieces->length);
        if (are_tiny) {
            scan_tiny_planes(&plan->layout, outputs);
            continue;
        }
        if (item == begin || pieces->blocks.count > 1)
            resume(reducer, job, outputs, piece);
        /* Across, a band of rows goes through all the block; else a row is finished before the next. */
        const struct tiling tiling =
            cover_with_tiles(tile_of_groups(across, outputs, group), across ? width : chunk,
                             across ? min(width, outputs.count) * chunk : min(chunk, group.count) * width);
        struct tile next = tile_number(&tiling, 0);
        for (int64_t number = 0; number < tiling.count; number++) {
            if (job->has_left_range && *job->has_left_range)
                return;
            struct tile tile = next;
            if (number + 1 < tiling.count) {
                next = tile_number(&tiling, number + 1);
                tile.next = plan->term.is_cached ? NULL : &next;
            }
            if (!scan_planes(reducer, job, &tile))
                scan_tile(reducer, job, &tile, across ? tile.columns.start - outputs.start : 0);
        }
    }
}

static void write_identities(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const axf_task *task = shared;
    axf_folding folding = axf_folding_of(task);
    struct range outputs = whole_range(task->shape, 0, task->rank - 1);
    int64_t *places = scratch;
    for (; begin < end; begin += MOST_LISTED) {
        struct range part = part_of(outputs, begin, min(end - begin, MOST_LISTED));
        list_offsets(task->shape, task->out->strides, part, 1, places);
        for (int64_t i = 0; i < part.count; i++)
            axf_fold_finish(&folding, axf_fold_masked(&folding), 1, task->out->dtype,
                            address_in(task->out, places[i]));
    }
}

/* Whether a block's rows of this width are read and written where they lie, and so need not fit a buffer. */
static bool needs_no_buffer(const struct layout *layout, int64_t width) {
    const axf_task *task = layout->task;
    if (!layout->is_plain || task->out->dtype != task->work_type)
        return false;
    const struct place x = place_range(task->shape, task->x->strides, layout->outputs);
    const struct place out = place_range(task->shape, task->out->strides, layout->outputs);
    return x.stride == 1 && out.stride == 1 && width <= x.run && out.run % x.run == 0;
}

static struct layout choose_layout(const axf_task *task, struct range group, bool multiplies_plainly) {
    const int64_t *strides = task->out->strides;
    const int32_t last = task->rank - 1;
    const bool are_short = multiplies_floats(task) && group.count < SHORTEST_PRODUCT && !multiplies_plainly &&
                           whole_range(task->shape, 0, last).count >= MOST_LANES;
    return layout_along(task, group,
                        are_short ||
                            (task->shape[last - 1] > 1 && llabs(strides[last - 1]) < llabs(strides[last])));
}

/* Narrows the plan's blocks too. */
static struct chunking plan_scanning(struct reduce_plan *plan) {
    const bool across = plan->layout.across;
    plan->width = min(plan->width, WIDEST_BLOCK_BYTES / plan->node_bytes);
    const int64_t lone = min(plan->width, plan->layout.run), rows = plan->layout.group.count;
    if (across && rows > BAND_ROWS && lone * rows * plan->node_bytes >= SMALLEST_LONE_PLANE_BYTES &&
        needs_no_buffer(&plan->layout, lone))
        plan->width = lone;
    if (across && rows > BAND_ROWS && plan->width > lone &&
        lone * rows * plan->node_bytes < SMALLEST_LONE_PLANE_BYTES &&
        has_planes_to_scan(&plan->layout, plan->layout.outputs)) {
        plan->width =
            min(plan->width / lone, tile_capacity(plan->layout.task->work_type) / (lone * rows)) * lone;
        return (struct chunking){NULL, rows, plan->width};
    }
    struct reduce_plan by_tiles = *plan;
    cut_into_tiles(&by_tiles, NULL, tile_capacity(plan->layout.task->work_type));
    plan->width = by_tiles.width;
    struct chunking tiles = by_tiles.chunking;
    if (across && needs_no_buffer(&plan->layout, plan->width))
        tiles.width = plan->width;
    /* The kernels write whole vectors of levels, which must not reach into those of the next tile. */
    if (across && tiles.width < plan->width)
        tiles.width &= -MOST_LANES;
    return tiles;
}

static axf_status write_copy(const axf_context *context, const axf_task *copy) {
    const struct layout layout = layout_of(copy);
    return (is_one_transposed_step(&layout) ? write_transposed_step : write_packed)(context, &layout);
}

static axf_status scan_once(const axf_context *context, const struct layout *layout, const axf_task *copy,
                            atomic_bool *has_left_range) {
    /* An exclusive scan is the scan of all but the last element, written one place on. */
    const axf_task *task = layout->task;
    struct range group = layout->group;
    axf_operand shifted_out = *task->out;
    axf_task shifted = copy_of_task(task);
    shifted.out = &shifted_out;
    const bool is_exclusive = task->flags & AXF_TASK_EXCLUSIVE;
    if (is_exclusive) {
        shifted_out.offset += task->out->strides[task->rank - 1] * axf_element_bytes(task->out->dtype);
        group.count--;
    }
    const int64_t outputs = layout->outputs.count, bytes = type_bytes(task->work_type);
    if (group.count == 0)
        return parallel_for(context, 1, outputs, sizeof(struct tile_offsets), write_identities, task);

    struct layout chosen = choose_layout(&shifted, group, has_left_range != NULL);
    /* Short scans go in the order of `out`. Else threads would write to the same cache lines. */
    struct permuted_task permuted;
    if (!chosen.across && task->rank > 2 && group.count * bytes < SHORT_RUN_BYTES)
        chosen = layout_along(sort_dimensions(&permuted, &shifted, task->rank - 1, task->out->strides), group,
                              false);
    struct reduce_plan plan = plan_in_place_or_tiles(&chosen);
    const int threads = threads_for(outputs * group.count, cost_of_term(task) + 2 * plan.node_bytes);
    struct scanning job = {.tiles = plan_scanning(&plan), .has_left_range = has_left_range};
    struct pieces *pieces = &job.pieces;
    *pieces = cut_into_pieces(&plan, threads);
    /* Along rows, the levels are those of one scan. */
    if (pieces->length % SCAN_BLOCK || (!chosen.across && (job.tiles.width > 1 || plan.width > 1)))
        *pieces = (struct pieces){&plan, pieces->blocks, group.count, 1, NULL};
    job.level_pitch = padded_bytes(chosen.across ? plan.width : 1, bytes) + MAX_VECTOR_BYTES;
    job.exponents_at = bit_length(group.count + SCAN_BLOCK) * job.level_pitch;
    plan.room_bytes = job.exponents_at + 2 * job.level_pitch;
    struct team team;
    axf_status status = begin_team(&team, context, threads, reducer_bytes(&plan), piece_bytes(pieces));
    if (status != AXF_OK)
        return status;
    status = copy ? write_copy(context, copy) : AXF_OK;
    if (status != AXF_OK) {
        end_team(&team);
        return status;
    }
    if (is_exclusive)
        share_items(&team, outputs, write_identities, task);
    /* In one block, each thread goes on from its first piece, so the last thread's need no first pass. */
    if (pieces->count > 1)
        fold_pieces(&team, pieces,
                    pieces->blocks.count > 1 ? pieces->count - 1 : last_share(&team, pieces->count));
    (pieces->count > 1 ? share_whole_runs : share_items)(&team, pieces->count * pieces->blocks.count,
                                                         scan_items, &job);
    end_team(&team);
    return AXF_OK;
}

axf_status scan_after(const axf_context *context, const struct layout *layout, const axf_task *copy) {
    return scan_once(context, layout, copy, NULL);
}

/* Short products of floats are first tried plainly, where their input would still be there for a second try. */
static bool may_multiply_plainly(const axf_task *task, int64_t length) {
    return multiplies_floats(task) && cpu.has_exception_flags && task->out->dtype != AXF_STATE_PAIR &&
           task->step_count == 0 && !overwrites_x(task) &&
           length * type_bytes(task->work_type) < BAND_ROWS * cpu.kernels->vector_bytes;
}

axf_status run_scan(const axf_context *context, const struct layout *layout) {
    if (may_multiply_plainly(layout->task, layout->group.count)) {
        atomic_bool has_left_range = false;
        const axf_status status = scan_once(context, layout, NULL, &has_left_range);
        if (status != AXF_OK || !has_left_range)
            return status;
    }
    return scan_once(context, layout, NULL, NULL);
}
