/* Plain values whose outputs lie along memory, but whose rows are unevenly spaced, or fit in a cache line. One list of
 * the rows' offsets serves many planes.
 *
 *     | a b c | a b c |  ..  | d e f | d e f |  ..  | a b c | a b c |  ..
 *       a run of rows          the next plane's       the first's next run */
#include "reduce/in_place.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"

#include <stdlib.h>

enum {
    /* The least that is worth following in each of many places at once, and how many rows are followed so. */
    LISTED_LAYER_BYTES = 8192,
    FOLLOWED_ROWS = 128,
    /* From here on, a quarter of a run is worth a call of its own. */
    LONG_RUN_ROWS = 1024,
    /* The least that a thread takes of narrow planes: of one run of each, in planes, and in runs. */
    NARROW_LAYER_BYTES = 16384,
    FEWEST_NARROW_PLANES = 4,
    RUNS_IN_A_NARROW_TILE = 8,
    /* The aim for the input of one tile of them. */
    NARROW_TILE_BYTES = 32768,
    /* Their prefetch distance: where they follow each other, and within a layer. */
    PLANES_AHEAD_BYTES = 4096,
    LAYER_AHEAD_BYTES = 512,
    SLIVER_BYTES = 8,
    /* Narrower vectors have no masked loads. */
    MASKED_VECTOR_BYTES = 32
};

/* Whether there are several planes, each of rows that fit in a line, and of runs too short to be read in place. */
static bool are_planes_narrow(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t row_bytes = layout->run * layout->element_bytes, rows = run_of_group(layout);
    if (row_bytes > MAX_VECTOR_BYTES || layout->run == layout->outputs.count)
        return false;
    if (planes_interleave(layout))
        return true;
    if (task->group_rank > 1)
        return rows <= MOST_LISTED;
    /* The kernel for rows of pairs fills its lanes. */
    const bool is_of_pairs =
        task->fold == AXF_FOLD_SUM && row_bytes == 8 && task->x->strides[task->rank - 1] == 2;
    return rows < FOLLOWED_ROWS && !is_of_pairs;
}

/* One plane of so few columns, with gaps between its rows, is faster to pack. */
static bool has_scattered_slivers(const struct layout *layout) {
    const axf_task *task = layout->task;
    return layout->run == layout->outputs.count && layout->run * layout->element_bytes <= SLIVER_BYTES &&
           llabs(task->x->strides[task->rank - 1]) > MAX_VECTOR_BYTES;
}

bool has_uneven_rows(const struct layout *layout) {
    return layout->across && layout->is_plain && layout->is_dense && folds_values(layout->task) &&
           !has_scattered_slivers(layout) && (layout->task->group_rank > 1 || are_planes_narrow(layout)) &&
           has_large_stacks_of_planes(layout);
}

/* Prefetches the next tile where this one is a small piece of memory, and else a later plane. */
static int64_t narrow_planes_ahead(const struct fold *fold) {
    const int64_t last_row = fold->picks[fold->rows - 1] - fold->picks[0];
    const int64_t span = last_row * fold->plane.pitch, layer = (fold->more_planes + 1) * fold->plane_pitch;
    if (span > 0 && span < fold->plane_pitch)
        return PLANES_AHEAD_BYTES;
    return span > 0 && span <= 2 * NARROW_TILE_BYTES ? span + layer : fold->plane_pitch + LAYER_AHEAD_BYTES;
}

static void fold_narrow_planes(axf_dtype type, const struct fold *fold) {
    const int64_t bytes = type_bytes(type);
    kernels_to_hold(max(fold->columns * bytes, MASKED_VECTOR_BYTES))
        ->fold[type_number(type)]
        ->each_narrow_plane(&(struct narrow_planes){
            fold->combining, fold->plane.data, fold->picks, fold->rows, fold->columns, fold->more_planes + 1,
            fold->plane_pitch / bytes, narrow_planes_ahead(fold), fold->result});
}

static void fold_listed_rows(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const struct reduce_plan *plan = reducer->plan;
    const axf_task *task = reducer->task;
    const bool are_narrow = plan->variant;
    if (!are_narrow && place_range(task->shape, task->x->strides, tile->rows).head == tile->rows.count) {
        fold_in_place(reducer, tile, nodes);
        return;
    }
    const int64_t bytes = plan->node_bytes;
    list_offsets(task->shape, task->x->strides, tile->rows, 1, reducer->evaluator->offsets.rows);
    struct fold fold = {plan->combining, .rows = tile->rows.count, .is_cached = plan->term.is_cached,
                        .levels = nodes + reducer->pitch, .picks = reducer->evaluator->offsets.rows};
    for (int64_t done = 0; done < tile->columns.count; done += fold.columns * (fold.more_planes + 1)) {
        const struct range columns = part_of(tile->columns, done, tile->columns.count);
        find_planes(task, columns, &fold);
        fold.plane =
            (struct plane){tile_address(task->shape, task->x, &(struct tile){ONE_ELEMENT, columns}), bytes};
        fold.result = nodes + done * bytes;
        const int64_t row_bytes = fold.columns * bytes;
        if (are_narrow) {
            fold_narrow_planes(task->work_type, &fold);
            continue;
        }
        /* Narrow rows are too many to prefetch one by one. */
        fold.picks_are_runs = row_bytes <= 2 * MAX_VECTOR_BYTES && task->shape[task->rank - 1] >= BAND_ROWS &&
                              task->x->strides[task->rank - 1] == fold.columns;
        kernels_to_hold(row_bytes)->fold[type_number(task->work_type)]->each_column(&fold);
    }
}

/* A tile has several planes to share its list of rows, and several runs of each so that few are cut. */
static int64_t plan_narrow_planes(struct reduce_plan *plan) {
    const struct layout *layout = &plan->layout;
    const int64_t rows = run_of_group(layout), row_bytes = layout->run * layout->element_bytes;
    const bool interleave = planes_interleave(layout);
    const int64_t planes = max(FEWEST_NARROW_PLANES, NARROW_LAYER_BYTES / (rows * row_bytes));
    plan->width = plan->width / layout->run * layout->run;
    plan->fewest_outputs = interleave ? plan->width : min(plan->width, planes * layout->run);
    const int64_t fewest_rows = interleave ? 2 * BAND_ROWS : max(FOLLOWED_ROWS, RUNS_IN_A_NARROW_TILE * rows);
    return power_of_two_within(
        min(MOST_LISTED, max(fewest_rows, NARROW_TILE_BYTES / (plan->width * layout->element_bytes))));
}

static int64_t plan_wide_planes(struct reduce_plan *plan) {
    const struct layout *layout = &plan->layout;
    const int64_t rows = run_of_group(layout), row_bytes = layout->run * layout->element_bytes;
    const int64_t layer_bytes =
        llabs(layout->task->x->strides[layout->task->rank - 2]) * layout->element_bytes;
    /* A run is a line or two, so those of the next outputs, which follow it, are read with it. */
    if (rows < BAND_ROWS && row_bytes < SHORT_RUN_BYTES && layer_bytes >= LISTED_LAYER_BYTES)
        return FOLLOWED_ROWS;
    plan->width = min(plan->width, layout->run);
    /* Narrow rows go fastest in place, which they can where a chunk lies within one run. */
    return row_bytes < MAX_VECTOR_BYTES && rows >= LONG_RUN_ROWS
               ? min(MOST_LISTED, power_of_two_within(rows / 4))
               : MOST_LISTED;
}

axf_status reduce_listed(const axf_context *context, const struct layout *layout) {
    struct reduce_plan plan = plan_tiles(layout);
    plan.width = min(layout->outputs.count, NODE_ROW_BYTES / plan.node_bytes);
    plan.variant = are_planes_narrow(layout);
    const int64_t chunk = plan.variant ? plan_narrow_planes(&plan) : plan_wide_planes(&plan);
    plan.chunking = (struct chunking){fold_listed_rows, chunk, plan.width};
    plan.extra_cost = plan.node_bytes;
    return run_plan(context, &plan);
}
