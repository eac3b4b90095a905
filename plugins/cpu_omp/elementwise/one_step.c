/* One step on rows of one dtype that stay in the cache, as most calls of a small model are. The interpreter would take
 * longer to set up than a short row does, and is a quarter to a half slower on many. */
#include "elementwise/elementwise.h"
#include "elementwise/lanes.h"
#include "system/cpu.h"
#include "system/parallel.h"
#include "term/tile.h"

enum {
    /* Of several rows. Elements under a word have no masked loads, so the end of their row is slow. */
    SHORTEST_ROW_BYTES = 128,
    SHORTEST_NARROW_ROW_BYTES = 1024,
    SMALLEST_PLANE_BYTES = 2048, /* of several */
    /* Threads share tiles of this many elements. */
    PIECE = 16384,
    /* The interpreter has several long formulas in flight at once, and so catches up sooner. */
    MOST_BYTES_OF_A_FUNCTION = 2048
};

/* The task as result = op(v, a). */
struct operands {
    axf_op op;
    const axf_operand *v, *a;
};

static struct operands find_operands(const axf_task *task) {
    if (task->kernel == AXF_KERNEL_ACCUMULATE)
        return (struct operands){task->step_count == 0 ? task->op : 0, task->out, task->x};
    if (task->step_count != 1)
        return (struct operands){0, task->x, task->x};
    const axf_task_step *step = axf_task_step_at(task, 0);
    return (struct operands){step->op, task->x, step->a ? step->a : task->x};
}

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
    return (tuning.follows_operands ? !outgrows_the_cache(count, bytes) : fits_the_cache(count, 2 * bytes)) &&
           (last == 0 || row_bytes >= (bytes < 4 ? SHORTEST_NARROW_ROW_BYTES : SHORTEST_ROW_BYTES)) &&
           (last <= 1 || task->shape[last - 1] * row_bytes >= SMALLEST_PLANE_BYTES) &&
           (count * bytes <= MOST_BYTES_OF_A_FUNCTION || !axf_step_is(step.op, AXF_LONG_FORMULA)) &&
           has_one_step_loop(step.op, out->dtype) &&
           (out->dtype == task->work_type || has_lanes_of_its_dtype(task));
}

/* The kernel's rows are some of the last dimension but one. */
static inline struct plane plane_in(const axf_task *task, const axf_operand *operand,
                                    const struct tile *tile) {
    if (operand->kind == AXF_OPERAND_IMMEDIATE)
        return (struct plane){(const char *)&operand->value, 0};
    const int32_t last = task->rank - 1;
    return (struct plane){address_in(operand, place_range(task->shape, operand->strides, tile->rows).offset +
                                                  tile->columns.start * operand->strides[last]),
                          last > 0 ? operand->strides[last - 1] * axf_element_bytes(operand->dtype) : 0};
}

static inline void write_tile(const axf_task *task, const struct tile *tile) {
    const struct operands step = find_operands(task);
    const struct plane out = plane_in(task, task->out, tile);
    cpu.kernels->run_one_step(
        &(struct one_step){step.op, task->out->dtype, tile->rows.count, tile->columns.count,
                           plane_in(task, step.v, tile), plane_in(task, step.a, tile),
                           step.a->kind == AXF_OPERAND_IMMEDIATE || step.a->strides[task->rank - 1] == 0,
                           .result = (char *)out.data, out.pitch});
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
    const int threads = count <= PIECE ? 1 : threads_for(count, 3 * axf_element_bytes(task->out->dtype));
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
