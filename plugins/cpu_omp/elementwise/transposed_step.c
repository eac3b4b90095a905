/* One step or a copy, in one dtype, where an operand lies the other way from the result. It is transposed in registers on its
 * way. Packing would first wait for a tile's loads, and then for its stores. */
#include "elementwise/elementwise.h"
#include "elementwise/lanes.h"
#include "elementwise/step.h"
#include "system/cpu.h"
#include "system/parallel.h"
#include "term/permute.h"

#include <stdlib.h>

enum {
    /* The sides of a tile are up to twice these, and start at a multiple of the step. */
    COLUMN_BYTES = 1024,
    ROW_ELEMENTS = 256,
    TILE_STEP = 16,
    FEW_TILES = 8, /* for each thread */
    /* A shorter side leaves much of a cache line to another plane, unless the plane has no gaps that way. */
    SHORTEST_SIDE_BYTES = 256,
    SHORTEST_ROW_BYTES = MAX_VECTOR_BYTES,
    SMALLEST_PLANE_BYTES = 1024,
    /* Columns that lie a multiple of this apart would push each other out of the caches. */
    CACHE_WAY_BYTES = 4096
};

/* The task, on planes of its last dimension and the one that is called `down`. */
struct stepping {
    const axf_task *task;
    struct operands step;
    int32_t down;
    bool prefetches;
    int64_t bands, across; /* the tiles of a plane */
    int64_t together;      /* so many planes share their rows of the result, and take turns band by band */
};

static const axf_operand *transposed_operand(const struct stepping *job) {
    return is_transposed(job->task, job->step.v) ? job->step.v : job->step.a;
}

static struct stepping read_task(const axf_task *task) {
    static const int64_t no_strides[AXF_MAX_TASK_RANK];
    static const axf_operand zero = {sizeof zero, AXF_OPERAND_IMMEDIATE, .strides = no_strides};
    struct stepping job = {task, find_operands(task), -1};
    /* A copy is an `or` with zero, and a step of one operand must not transpose it twice. */
    if (task->step_count == 0 || !axf_task_step_at(task, 0)->a)
        job.step = (struct operands){task->step_count ? job.step.op : AXF_BITWISE_OR, task->x, &zero};
    for (int32_t dimension = 0; dimension < task->rank - 1; dimension++)
        if (is_transposed(task, transposed_operand(&job)) &&
            transposed_operand(&job)->strides[dimension] == 1 && task->shape[dimension] > 1)
            job.down = dimension;
    return job;
}

static bool suits_the_kernel(const struct stepping *job, const axf_operand *operand) {
    const axf_task *task = job->task;
    return operand->kind == AXF_OPERAND_TENSOR && operand->dtype == task->out->dtype &&
           address_in(operand, 0) != address_in(task->out, 0) &&
           (!is_transposed(task, operand) || operand->strides[job->down] == 1);
}

bool is_one_transposed_step(const struct layout *layout) {
    if (layout->task->kernel != AXF_KERNEL_BROADCAST || layout->task->step_count > 1 ||
        layout->outputs.count < FEW_ELEMENTS)
        return false;
    struct as_integers copy;
    const axf_task *task = with_bits_kept(layout->task, &copy);
    const struct stepping job = read_task(task);
    const axf_operand *out = task->out;
    const int32_t last = task->rank - 1;
    if (job.down < 0 || out->strides[last] != 1 || !suits_the_kernel(&job, job.step.v) ||
        job.step.v->strides[last] == 0 ||
        !(job.step.a->kind == AXF_OPERAND_IMMEDIATE || suits_the_kernel(&job, job.step.a)))
        return false;
    const int64_t bytes = axf_element_bytes(out->dtype), rows = task->shape[job.down],
                  columns = task->shape[last];
    return (tuning.follows_operands || fits_the_cache(layout->outputs.count, 2 * bytes)) &&
           rows * bytes >=
               (transposed_operand(&job)->strides[last] == rows ? SQUARE_BYTES : SHORTEST_SIDE_BYTES) &&
           columns * bytes >=
               (out->strides[job.down] == columns ? SHORTEST_ROW_BYTES : SHORTEST_SIDE_BYTES) &&
           transposed_operand(&job)->strides[last] * bytes % CACHE_WAY_BYTES != 0 &&
           rows * columns * bytes >= SMALLEST_PLANE_BYTES && has_one_step_loop(job.step.op, out->dtype) &&
           (task->step_count ? out->dtype == task->work_type || has_lanes_of_its_dtype(task)
                             : task != layout->task);
}

/* One of `count` parts of about one size. */
static struct range part_number(struct range whole, int64_t number, int64_t count) {
    const int64_t start = share_start(whole.count, count, number) & -TILE_STEP;
    const int64_t end =
        number + 1 < count ? share_start(whole.count, count, number + 1) & -TILE_STEP : whole.count;
    return part_of(whole, start, end - start);
}

static void write_tiles(const void *shared, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const struct stepping *job = shared;
    const axf_task *task = job->task;
    const struct tile plane = first_plane(task);
    for (int64_t item = begin; item < end; item++) {
        const int64_t turn = item / job->across, band = turn / job->together;
        struct tile tile = {part_number(plane.rows, band % job->bands, job->bands),
                            part_number(plane.columns, item % job->across, job->across)};
        tile.rows.first_dimension = 0;
        tile.rows.start += (band / job->bands * job->together + turn % job->together) * plane.rows.count;
        struct one_step step = step_on_tile(task, job->step, &tile);
        step.prefetches = job->prefetches;
        kernels_filled_by(tile.columns.count * axf_element_bytes(task->out->dtype))->run_one_step(&step);
    }
}

/* Cuts a few tiles further, until each thread has as many. That is by rows where it can, so that the threads write to different
 * cache lines. */
static void share_out_evenly(struct stepping *job, int64_t stacks, int threads) {
    const struct tile plane = first_plane(job->task);
    for (int64_t tiles; (tiles = stacks * job->bands * job->across) % threads && tiles < FEW_TILES * threads;)
        if (plane.rows.count / (job->bands + 1) >= 2 * TILE_STEP)
            job->bands++;
        else if (plane.columns.count / (job->across + 1) >= 2 * MAX_VECTOR_BYTES)
            job->across++;
        else
            return;
}

axf_status write_transposed_step(const axf_context *context, const struct layout *layout) {
    struct as_integers copy;
    struct permuted_task permuted;
    struct stepping job = read_task(with_bits_kept(layout->task, &copy));
    const int32_t last = job.task->rank - 1;
    /* The planes go in that operand's order. No other dimension may tie with `down` for the place before the last. */
    int64_t order[AXF_MAX_TASK_RANK];
    for (int32_t dimension = 0; dimension < last; dimension++)
        order[dimension] =
            dimension == job.down ? 1 : llabs(transposed_operand(&job)->strides[dimension]) + 2;
    job = read_task(sort_dimensions(&permuted, job.task, last, order));
    const int64_t *shape = job.task->shape, bytes = axf_element_bytes(job.task->out->dtype),
                  count = layout->outputs.count;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an element has a byte at least */
    const int64_t rows = COLUMN_BYTES / bytes, columns = ROW_ELEMENTS * max(1, rows / shape[last - 1] / 2);
    job.prefetches = !fits_the_cache(count, bytes);
    job.bands = max(1, shape[last - 1] / rows);
    job.across = max(1, shape[last] / columns);
    job.together = last > 1 && job.task->out->strides[last - 2] == shape[last] ? shape[last - 2] : 1;
    const int threads = threads_for(count, 5 * bytes);
    const int64_t planes = count / (shape[last - 1] * shape[last]);
    share_out_evenly(&job, planes / job.together, threads);
    return parallel_for(context, threads, planes * job.bands * job.across, 0, write_tiles, &job);
}
