/* One step on rows of one dtype that stay in the cache, as most calls of a small model are. The interpreter would take
 * longer to set up than a short row does, and is a quarter to a half slower on many. */
#include "elementwise/elementwise.h"
#include "elementwise/lanes.h"
#include "elementwise/step.h"
#include "system/cpu.h"
#include "system/parallel.h"
#include "term/program.h"

enum {
    SHORTEST_ROW_BYTES = 64,     /* of several */
    SMALLEST_PLANE_BYTES = 2048, /* likewise */
    /* Threads share tiles of this many elements. */
    PIECE = 16384,
    /* The interpreter has several long formulas in flight at once, and so catches up sooner. */
    MOST_BYTES_OF_A_FUNCTION = 2048
};

static bool is_tensor_like(const axf_operand *operand, const axf_operand *out) {
    return operand->kind == AXF_OPERAND_TENSOR && operand->dtype == out->dtype;
}

bool is_one_cached_step(const struct layout *layout) {
    const axf_task *task = layout->task;
    const struct operands step = find_operands(task);
    const axf_operand *out = task->out, *a = step.a;
    const int32_t last = task->rank - 1;
    if (!step.op || out->strides[last] != 1 || !is_tensor_like(step.v, out) || step.v->strides[last] != 1 ||
        !(a->kind == AXF_OPERAND_IMMEDIATE || (is_tensor_like(a, out) && (uint64_t)a->strides[last] <= 1)))
        return false;
    const int64_t count = layout->outputs.count, bytes = axf_element_bytes(out->dtype);
    const int64_t row_bytes = task->shape[last] * bytes;
    /* The interpreter's gain on a large result is its non-temporal stores, which it has only along rows. */
    const bool is_streamed = outgrows_the_cache(count, bytes) &&
                             (last == 0 || !goes_down(out->dtype, task->shape[last - 1], task->shape[last]));
    return (tuning.follows_operands ? !is_streamed : fits_the_cache(count, 2 * bytes)) &&
           (last == 0 || row_bytes >= SHORTEST_ROW_BYTES) &&
           (last <= 1 || task->shape[last - 1] * row_bytes >= SMALLEST_PLANE_BYTES) &&
           (count * bytes <= MOST_BYTES_OF_A_FUNCTION || !axf_step_is(step.op, AXF_LONG_FORMULA)) &&
           has_one_step_loop(step.op, out->dtype) &&
           (out->dtype == task->work_type || has_lanes_of_its_dtype(task));
}

static inline void write_tile(const axf_task *task, const struct tile *tile) {
    const struct one_step step = step_on_tile(task, find_operands(task), tile);
    cpu.kernels->run_one_step(&step);
}

struct stepping {
    const axf_task *task;
    struct tiling tiling;
};

static void write_tiles(const void *shared, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const struct stepping *job = shared;
    for (int64_t item = begin; item < end; item++) {
        const struct tile tile = tile_of_planes(&job->tiling, item);
        write_tile(job->task, &tile);
    }
}

axf_status write_one_step(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const struct tile plane = first_plane(task);
    const int64_t count = layout->outputs.count;
    const int threads = count <= PIECE ? 1 : threads_for(count, 2 * axf_element_bytes(task->out->dtype));
    if (threads == 1 && task->rank <= 2) {
        write_tile(task, &plane);
        return AXF_OK;
    }
    const struct stepping job = {task, cover_with_tiles(plane, PIECE, PIECE)};
    const int64_t items = count / tile_size(&plane) * job.tiling.count;
    if (threads > 1)
        return parallel_for(context, threads, items, 0, write_tiles, &job);
    write_tiles(&job, 0, items, NULL);
    return AXF_OK;
}
