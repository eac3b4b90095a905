#include "reduce/transposed_out.h"

#include "reduce/nodes/nodes.h"
#include "system/parallel.h"

/* A block of shorter runs has several, and so is a band already. */
enum { LONGEST_GROUP = 64, SHORTEST_RUN = 1024, MOST_ROWS = 16, COLUMN_STEP = 16 };

struct banding {
    const struct reduce_plan *plan;
    struct range rows, columns; /* of the outputs; `out` has no gaps along the last dimension of the rows */
    int64_t height, bands;
    int64_t run, windows_in_run, windows; /* of the columns */
    int64_t band_at;                      /* in a thread's room */
};

/* The first dimension of the columns, or 0. */
static int32_t find_split(const struct layout *layout) {
    const axf_task *task = layout->task;
    int32_t split = layout->outputs.end_dimension - 1;
    while (split > 0 && (task->out->strides[split - 1] != 1 || task->shape[split - 1] == 1))
        split--;
    return split;
}

bool has_transposed_out(const struct reduce_plan *plan) {
    const struct layout *layout = &plan->layout;
    const axf_task *task = layout->task;
    const bool finishes_tiles = plan->kind == &value_nodes || plan->kind == &index_nodes ||
                                (plan->kind == &winner_nodes && task->out->dtype != AXF_STATE_PAIR);
    const int32_t split = find_split(layout);
    return split > 0 && finishes_tiles && layout->group.count <= LONGEST_GROUP &&
           layout->run >= SHORTEST_RUN && plan->width >= 4 * COLUMN_STEP &&
           whole_range(task->shape, split, layout->outputs.end_dimension).count >= SHORTEST_RUN;
}

static void fold_bands(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct banding *job = shared;
    const struct reduce_plan *plan = job->plan;
    const int64_t run = job->run, bands = job->bands;
    /* A few bands take turns, so that the lines that they share are written once. */
    const bool are_few = bands <= MOST_ROWS;
    struct reducer *reducer = begin_reducing(scratch, plan);
    char *const band = reducer->room + job->band_at;
    for (int64_t item = begin; item < end; item++) {
        const int64_t window = are_few ? item / bands : item % job->windows,
                      first = (are_few ? item % bands : item / job->windows) * job->height;
        const struct tile tile = {part_of(job->rows, first, job->height),
                                  part_of(part_of(job->columns, window / job->windows_in_run * run, run),
                                          window % job->windows_in_run * plan->width, plan->width)};
        const int64_t bytes = tile.columns.count * plan->node_bytes;
        for (int64_t row = 0; row < tile.rows.count; row++) {
            const struct range outputs =
                part_of(plan->layout.outputs, (first + row) * job->columns.count + tile.columns.start,
                        tile.columns.count);
            memcpy(band + row * bytes, fold_groups(reducer, outputs, plan->layout.group), (size_t)bytes);
        }
        plan->kind->finish(reducer, &tile, band);
    }
}

axf_status fold_and_transpose(const axf_context *context, struct reduce_plan *plan, int threads) {
    const struct layout *layout = &plan->layout;
    const int64_t *shape = layout->task->shape, capacity = tile_capacity(AXF_FLOAT64);
    const int32_t split = find_split(layout);
    struct banding job = {plan, whole_range(shape, 0, split),
                          whole_range(shape, split, layout->outputs.end_dimension)};
    job.run = min(layout->run, job.columns.count);
    job.height = min(shape[split - 1], MOST_ROWS);
    job.bands = parts_in(job.rows.count, job.height);
    plan->width = min(min(plan->width, job.run), capacity / job.height & -COLUMN_STEP);
    job.windows_in_run = parts_in(job.run, plan->width);
    job.windows = job.columns.count / job.run * job.windows_in_run;
    job.band_at = padded_bytes(plan->room_bytes, 1);
    plan->room_bytes = job.band_at + capacity * plan->node_bytes + MAX_VECTOR_BYTES;
    return parallel_for(context, threads, job.bands * job.windows, reducer_bytes(plan), fold_bands, &job);
}
