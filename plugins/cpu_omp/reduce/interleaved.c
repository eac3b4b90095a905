/* Plain values whose groups are runs with those of other groups between them. Masked loads gather each vector of a
 * group from its runs.
 *
 *     | a a a | b b b | c c c |  ..  | a a a | b b b | c c c |  .. */
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"

enum {
    /* The aim for one run of each output in a block, which is read several times. Long runs pass it. */
    LAYER_BYTES = 8192,
    MOST_LANES = MAX_VECTOR_BYTES / 4,
    /* In the cache, a compiled kernel does as well on runs this long. */
    LONG_CACHED_RUN = 256
};

/* Else the kernel cannot prefetch in the order of memory. */
static bool runs_touch(const struct layout *layout) {
    return layout->task->x->strides[layout->outputs.end_dimension - 1] == run_of_group(layout);
}

/* It needs enough neighbouring outputs to fill half the lanes. It gains nothing over a compiled kernel on a run so long that
 * that one's unfinished blocks are a small part of it, which comes sooner where it prefetches in the order of memory. */
bool has_interleaved_runs(const struct layout *layout) {
    const int64_t vector_bytes = cpu.kernels->vector_bytes, run = run_of_group(layout),
                  bytes = layout->element_bytes;
    return !layout->across && layout->is_plain && layout->is_dense && layout->task->group_rank > 1 &&
           folds_values(layout->task) &&
           run * bytes <= (tuning.leads_long_loops ? 2 : 4) * vector_bytes * vector_bytes &&
           2 * layout->run * bytes >= vector_bytes && !has_close_runs(layout) &&
           !(run >= LONG_CACHED_RUN && fits_the_cache(layout->outputs.count * layout->group.count, bytes)) &&
           (runs_touch(layout) || !has_groups_of_runs(layout));
}

static void fold_interleaved_rows(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const struct reduce_plan *plan = reducer->plan;
    const axf_task *task = reducer->task;
    const int64_t *strides = task->x->strides, length = task->shape[task->rank - 1], bytes = plan->node_bytes;
    const int64_t skipped = tile->columns.start % length;
    const struct range runs = {tile->columns.first_dimension, task->rank - 1, tile->columns.start / length,
                               parts_in(skipped + tile->columns.count, length), NULL};
    list_offsets(task->shape, strides, runs, bytes, reducer->evaluator->offsets.rows);
    const struct place rows = place_range(task->shape, strides, tile->rows);
    const struct fold fold = {plan->combining,
                              {address_in(task->x, rows.offset), rows.stride * bytes},
                              tile->rows.count,
                              tile->columns.count,
                              nodes,
                              .is_cached = plan->term.is_cached,
                              .levels = nodes + reducer->pitch,
                              .picks = reducer->evaluator->offsets.rows};
    fold_kernels_of(task)->each_interleaved_row(&(struct interleaved){fold, length, skipped});
}

axf_status reduce_interleaved(const axf_context *context, const struct layout *layout) {
    struct reduce_plan plan = plan_tiles(layout);
    const int64_t run = run_of_group(layout);
    const int64_t width = max(LAYER_BYTES / (run * layout->element_bytes) & -MOST_LANES, MOST_LANES);
    plan.fewest_outputs = plan.width = min(min(plan.width, layout->run), width);
    plan.chunking =
        (struct chunking){fold_interleaved_rows, power_of_two_within((MOST_LISTED - 2) * run), plan.width};
    plan.extra_cost = plan.node_bytes;
    return run_plan(context, &plan);
}
