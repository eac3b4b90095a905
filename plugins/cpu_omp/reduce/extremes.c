#include "reduce/extremes.h"

#include "reduce/nodes/nodes.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"

enum {
    /* A run this long is worth a call of its own, and is read in the order of memory. */
    LONG_RUN_BYTES = 4096,
    NARROWEST_LAYER_BYTES = 32,
    FEWEST_LAYERS = 4
};

/* How many of the outputs, from the first on, have runs that touch. */
static int64_t count_touching(const struct layout *layout, struct range outputs) {
    const struct place place = place_range(layout->task->shape, layout->task->x->strides, outputs);
    return place.stride == run_of_group(layout) ? place.head : 1;
}

bool goes_by_layers(const struct layout *layout) {
    const axf_task *task = layout->task;
    if ((task->fold != AXF_FOLD_MIN && task->fold != AXF_FOLD_MAX) || layout->across || !layout->is_dense ||
        task->group_rank < 2 || layout->outputs.count * layout->group.count < FEW_ELEMENTS)
        return false;
    const int64_t run_bytes = run_of_group(layout) * layout->element_bytes;
    const int64_t layer_bytes = count_touching(layout, layout->outputs) * run_bytes;
    const int64_t layers = task->shape[task->rank - 2];
    return run_bytes >= LONG_RUN_BYTES || (layer_bytes >= NARROWEST_LAYER_BYTES && layers >= FEWEST_LAYERS &&
                                           layers * layer_bytes >= LONG_RUN_BYTES);
}

int64_t fewest_outputs_of_a_layer(const struct layout *layout) {
    return parts_in(LONG_RUN_BYTES / 4, run_of_group(layout) * layout->element_bytes);
}

/* The first of the layers that lie evenly, as a plane. Where no whole short run comes first, it has part of one run. */
static struct fold find_layers(const struct reducer *reducer, struct range outputs, struct range group) {
    const struct layout *layout = &reducer->plan->layout;
    const axf_task *task = reducer->task;
    const int64_t run = run_of_group(layout), skipped = group.start % run;
    struct fold fold = {reducer->plan->combining,
                        {tile_address(task->shape, task->x, &(struct tile){outputs, group}), 0},
                        1,
                        min(run - skipped, group.count),
                        .is_cached = reducer->plan->term.is_cached};
    if (fold.columns == run && run * layout->element_bytes < LONG_RUN_BYTES) {
        const struct range layers = {group.first_dimension, task->rank - 1, group.start / run,
                                     group.count / run, NULL};
        const struct place place = place_range(task->shape, task->x->strides, layers);
        fold.rows = place.head;
        fold.plane.pitch = place.stride * layout->element_bytes;
    }
    return fold;
}

/* Folds the first `columns` of each output's run in a layer, and joins that to the nodes unless they are the first. */
static void fold_along_runs(struct reducer *reducer, struct fold layer, int64_t count, char *nodes,
                            bool is_first, fold_plane_function *kernel) {
    layer.rows = count;
    layer.plane.pitch = run_of_group(&reducer->plan->layout) * reducer->plan->node_bytes;
    layer.result = is_first ? nodes : reducer->evaluator->spare[2].bytes;
    kernel(reducer, &layer, false);
    if (!is_first)
        reducer->plan->kind->join(reducer, nodes, layer.result, count);
}

/* The outputs' runs touch. Whole layers of short runs are folded onto one in a buffer. A long run, or a part of one at either
 * end of the group, goes straight to the nodes. */
static void fold_stack(struct reducer *reducer, struct range outputs, struct range group, char *nodes,
                       fold_plane_function *kernel) {
    const struct reduce_plan *plan = reducer->plan;
    char *const layer = reducer->evaluator->spare[0].bytes;
    bool has_layer = false, has_nodes = false;
    while (group.count > 0) {
        struct fold fold = find_layers(reducer, outputs, group);
        group = part_of(group, fold.rows * fold.columns, group.count);
        if (fold.rows == 1) {
            fold_along_runs(reducer, fold, outputs.count, nodes, !has_nodes, kernel);
            has_nodes = true;
            continue;
        }
        fold.columns *= outputs.count;
        fold.result = has_layer ? reducer->evaluator->spare[1].bytes : layer;
        fold.levels = (char *)&reducer->evaluator->offsets;
        kernel(reducer, &fold, true);
        if (has_layer)
            plan->kind->join(reducer, layer, fold.result, fold.columns);
        has_layer = true;
    }
    const struct fold folded = {
        plan->combining, {layer, 0}, 1, run_of_group(&plan->layout), .is_cached = true};
    if (has_layer)
        fold_along_runs(reducer, folded, outputs.count, nodes, !has_nodes, kernel);
}

void fold_by_layers(struct reducer *reducer, const struct tile *tile, char *nodes,
                    fold_plane_function *kernel) {
    const struct layout *layout = &reducer->plan->layout;
    const int64_t most = parts_in(LONG_RUN_BYTES, run_of_group(layout) * layout->element_bytes);
    for (struct range rest = tile->rows; rest.count > 0;) {
        const struct range some = part_of(rest, 0, min(most, count_touching(layout, rest)));
        fold_stack(reducer, some, tile->columns, nodes, kernel);
        nodes += some.count * reducer->plan->node_bytes;
        rest = part_of(rest, some.count, rest.count);
    }
}

/* ---- The path, for values of the working type ---------------------------------------------------------- */

bool has_plain_extremes_of_runs(const struct layout *layout) {
    return layout->is_plain && goes_by_layers(layout);
}

static void find_extremes(struct reducer *reducer, const struct fold *fold, bool down) {
    if (down)
        fold_columns(reducer->task->work_type, fold);
    else
        fold_kernels_of(reducer->task)->each_row(fold);
}

static void fold_plain_layers(struct reducer *reducer, const struct tile *tile, char *nodes) {
    fold_by_layers(reducer, tile, nodes, find_extremes);
}

axf_status reduce_extremes(const axf_context *context, const struct layout *layout) {
    struct reduce_plan plan = plan_tiles(layout);
    plan.chunking = WHOLE_GROUPS(fold_plain_layers);
    plan.fewest_outputs = fewest_outputs_of_a_layer(layout);
    return run_plan(context, &plan);
}
