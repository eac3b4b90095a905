#include "reduce/transposed_out.h"

#include "system/parallel.h"

/* With under FEWEST_COLUMNS, a block holds several rows, and so is a band already. */
enum { LONGEST_GROUP = 64, FEWEST_COLUMNS = 1024, MOST_ROWS = 16, COLUMN_STEP = 16 };

struct banding {
    const struct reduce_plan *plan;
    struct range rows, columns; /* of the outputs; `out` has no gaps along the last dimension of the rows */
    int64_t height, together;   /* the rows of a band, and the bands of an item */
    int64_t run, windows_in_run, windows; /* of the columns; short runs count as one */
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
    const int32_t split = find_split(layout);
    return split > 0 && plan->kind->finishes_many_rows && task->out->dtype != AXF_STATE_PAIR &&
           layout->group.count <= LONGEST_GROUP && plan->width >= 4 * COLUMN_STEP &&
           whole_range(task->shape, split, layout->outputs.end_dimension).count >= FEWEST_COLUMNS;
}

static void fold_band(const struct banding *job, struct reducer *reducer, int64_t number, int64_t window) {
    const struct reduce_plan *plan = job->plan;
    const int64_t run = job->run, first = number * job->height;
    const struct tile tile = {part_of(job->rows, first, job->height),
                              part_of(part_of(job->columns, window / job->windows_in_run * run, run),
                                      window % job->windows_in_run * plan->width, plan->width)};
    const int64_t bytes = tile.columns.count * plan->node_bytes;
    char *const band = reducer->room + job->band_at;
    for (int64_t row = 0; row < tile.rows.count; row++) {
        const struct range outputs =
            part_of(plan->layout.outputs, (first + row) * job->columns.count + tile.columns.start,
                    tile.columns.count);
        memcpy(band + row * bytes, fold_groups(reducer, outputs, plan->layout.group), (size_t)bytes);
    }
    plan->kind->finish(reducer, &tile, band);
}

static void fold_bands(const void *shared, int64_t begin, int64_t end, void *scratch) {
    const struct banding *job = shared;
    struct reducer *reducer = begin_reducing(scratch, job->plan);
    for (int64_t item = begin; item < end; item++)
        for (int64_t turn = 0; turn < job->together; turn++)
            fold_band(job, reducer, item / job->windows + turn, item % job->windows);
}

axf_status fold_and_transpose(const axf_context *context, struct reduce_plan *plan, int threads) {
    const struct layout *layout = &plan->layout;
    const int64_t *shape = layout->task->shape, capacity = tile_capacity(AXF_FLOAT64);
    const int32_t split = find_split(layout);
    struct banding job = {plan, whole_range(shape, 0, split),
                          whole_range(shape, split, layout->outputs.end_dimension)};
    job.run = min(layout->run, job.columns.count);
    job.height = min(shape[split - 1], MOST_ROWS);
    const int64_t bands = parts_in(job.rows.count, job.height);
    /* A few bands take turns on one thread, so that the lines that they share are written once. */
    job.together = bands <= MOST_ROWS ? bands : 1;
    plan->width = min(plan->width, capacity / job.height) & -COLUMN_STEP;
    const int64_t even = parts_in(parts_in(job.columns.count, plan->width), threads) * threads;
    plan->width = parts_in(parts_in(job.columns.count, even), COLUMN_STEP) * COLUMN_STEP;
    /* A window has part of one run, or whole runs. */
    if (job.run < plan->width) {
        plan->width -= plan->width % job.run;
        job.run = job.columns.count;
    }
    job.windows_in_run = parts_in(job.run, plan->width);
    job.windows = job.columns.count / job.run * job.windows_in_run;
    job.band_at = padded_bytes(plan->room_bytes, 1);
    plan->room_bytes = job.band_at + capacity * plan->node_bytes + MAX_VECTOR_BYTES;
    return parallel_for(context, threads, bands / job.together * job.windows, reducer_bytes(plan), fold_bands,
                        &job);
}
