/* A plain term whose groups are the rows or the columns of planes. The kernels read them where they lie, whole. */
#include "reduce/in_place.h"

#include "reduce/nodes/nodes.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"
#include "term/permute.h"

/* A plane with fewer elements does not pay for a call of its own, nor do planes that the kernel takes together. */
enum { SMALLEST_PLANE = 512, SMALLEST_STACK = 128 };

bool has_large_stacks_of_planes(const struct layout *layout) {
    struct fold stack;
    find_planes(layout->task, layout->outputs, &stack);
    const int64_t outputs = stack.columns * (stack.more_planes + 1);
    return outputs == layout->outputs.count || outputs * layout->group.count >= SMALLEST_STACK;
}

bool has_planes_in_place(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t count = layout->group.count;
    if (!layout->is_plain || !layout->is_dense ||
        place_range(task->shape, task->x->strides, layout->group).head < count)
        return false;
    if (layout->across && folds_values(task))
        return has_large_stacks_of_planes(layout);
    /* The search numbers rows in its lanes. */
    return (layout->run == layout->outputs.count || layout->run * count >= SMALLEST_PLANE) &&
           (!layout->across || count <= INT32_MAX);
}

void find_planes(const axf_task *task, struct range outputs, struct fold *fold) {
    const struct place place = place_range(task->shape, task->x->strides, outputs);
    fold->columns = place.head;
    fold->more_planes = 0;
    if (place.head < place.run || outputs.count < 2 * place.run)
        return;
    const struct range runs = {outputs.first_dimension, place.run_dimension, outputs.start / place.run,
                               outputs.count / place.run, NULL};
    const struct place planes = place_range(task->shape, task->x->strides, runs);
    fold->more_planes = planes.head - 1;
    fold->plane_pitch = planes.stride * axf_element_bytes(task->x->dtype);
}

void fold_in_place(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const struct reduce_plan *plan = reducer->plan;
    const axf_task *task = reducer->task;
    const bool across = plan->layout.across;
    const struct range group = group_of(reducer, tile);
    struct fold fold = {plan->combining, .rows = group.count, .is_cached = plan->term.is_cached,
                        .levels = nodes + reducer->pitch};
    for (struct range outputs = outputs_of(reducer, tile); outputs.count > 0;) {
        find_planes(task, outputs, &fold);
        const struct tile first = tile_of_groups(across, part_of(outputs, 0, fold.columns), group);
        view_tile(task->shape, task->x, &first, &fold.plane);
        fold.result = nodes;
        int64_t done = fold.columns;
        if (across && plan->kind == &value_nodes) {
            fold_columns(task->work_type, &fold);
            done *= fold.more_planes + 1;
        } else {
            plan->kind->fold_plane(reducer, &(struct leaves){&first, fold.plane, fold.is_cached, fold.levels},
                                   nodes);
        }
        nodes += done * plan->node_bytes;
        outputs = part_of(outputs, done, outputs.count);
    }
}

struct reduce_plan plan_in_place_or_tiles(const struct layout *layout) {
    struct reduce_plan plan = plan_tiles(layout);
    if (has_planes_in_place(layout)) {
        plan.chunking = WHOLE_GROUPS(fold_in_place);
        plan.fewest_outputs = 1;
    }
    return plan;
}

axf_status reduce_in_place(const axf_context *context, const struct layout *layout) {
    struct reduce_plan plan = plan_in_place_or_tiles(layout);
    return run_plan(context, &plan);
}

axf_status reduce_nodes(const axf_context *context, const struct layout *layout, void *nodes, int64_t count,
                        int64_t width) {
    axf_task second = copy_of_task(layout->task);
    const int32_t outer = layout->outputs.end_dimension;
    int64_t shape[AXF_MAX_TASK_RANK], strides[AXF_MAX_TASK_RANK];
    memcpy(shape, second.shape, (size_t)outer * sizeof *shape);
    shape[outer] = count;
    for (int32_t dimension = 0; dimension <= outer; dimension++)
        strides[dimension] = whole_range(shape, dimension + 1, outer + 1).count;
    if (width > 1) {
        strides[outer - 1] = 1;
        strides[outer] = width;
    }
    const axf_operand x = {sizeof x, AXF_OPERAND_TENSOR, (int16_t)second.fold_type, nodes, 0, strides, {0}};
    second.rank = outer + 1;
    second.group_rank = 1;
    second.shape = shape;
    second.count = count;
    second.x = &x;
    second.mask = NULL;
    second.step_count = second.nan_test_step = 0;
    /* A NaN that a sum has made must not be skipped. */
    second.flags &= ~(uint32_t)AXF_TASK_SKIP_NAN;
    const struct layout of_nodes = layout_of(&second);
    return reduce_in_place(context, &of_nodes);
}
