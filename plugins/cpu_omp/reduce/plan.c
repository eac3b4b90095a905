#include "reduce/plan.h"

#include "reduce/nodes/nodes.h"

/* Floats count exactly up to here. */
#define LARGEST_FLOAT32_COUNT (INT64_C(1) << 24)

struct combining combining_of(const axf_task *task) {
    if (task->fold == AXF_FOLD_SUM || task->fold == AXF_FOLD_COUNT || task->fold == AXF_FOLD_PROD)
        return (struct combining){task->fold == AXF_FOLD_PROD ? COMBINE_MUL : COMBINE_ADD, 0};
    uint64_t reversal = task->work_type == AXF_FLOAT32   ? AXF_SIGN_F32 | AXF_SIGN_F64
                        : task->work_type == AXF_FLOAT64 ? AXF_SIGN_F64
                                                         : UINT64_MAX;
    uint64_t flip = task->fold == AXF_FOLD_MAX || task->fold == AXF_FOLD_ARGMAX ? reversal : 0;
    return (struct combining){task->flags & AXF_TASK_SKIP_NAN ? COMBINE_MIN_OF_NUMBERS : COMBINE_MIN,
                              task->work_type == AXF_UINT64 ? flip ^ AXF_SIGN_F64 : flip};
}

bool folds_values(const axf_task *task) {
    return task->order != AXF_ORDER_EXACT && !axf_fold_finds_index(task->fold) &&
           !(task->fold == AXF_FOLD_PROD && axf_is_float(task->work_type));
}

static bool has_short_exact_sums(const struct layout *layout) {
    const axf_task *task = layout->task;
    return task->order == AXF_ORDER_EXACT && task->work_type == AXF_FLOAT32 &&
           task->out->dtype == AXF_FLOAT32 && !axf_is_state(task->x->dtype) && !task->divisor &&
           !(task->flags & AXF_TASK_ACCUMULATE) && layout->group.count > 0 &&
           layout->group.count <= (layout->across ? SHORT_GROUP : LONGEST_ROUNDED_GROUP);
}

static void choose_nodes(struct reduce_plan *plan) {
    const axf_task *task = plan->layout.task;
    if (folds_values(task)) {
        const bool is_large_count = task->fold == AXF_FOLD_COUNT && task->work_type == AXF_FLOAT32 &&
                                    plan->layout.group.count > LARGEST_FLOAT32_COUNT;
        plan->kind = is_large_count ? &large_count_nodes : &value_nodes;
        plan->node_type = is_large_count ? AXF_INT64 : task->work_type;
    } else if (has_short_exact_sums(&plan->layout)) {
        plan->kind = &rounded_nodes;
        plan->node_type = AXF_FLOAT32;
    } else if (task->order == AXF_ORDER_EXACT) {
        plan->kind = &exact_nodes;
        plan->node_type = task->work_type == AXF_FLOAT32 ? AXF_STATE_WIDE32 : AXF_STATE_WIDE64;
    } else if (axf_fold_finds_index(task->fold) &&
               (plan->layout.across || has_rows_of_one_or_two_vectors(task, plan->layout.group.count)) &&
               plan->layout.group.count <= SHORT_GROUP && task->x->dtype != AXF_STATE_PAIR &&
               task->out->dtype != AXF_STATE_PAIR) {
        plan->kind = &index_nodes;
        plan->node_type = AXF_INT64;
    } else {
        plan->kind = task->x->dtype == AXF_STATE_PAIR ? &stored_pair_nodes
                     : task->fold == AXF_FOLD_PROD    ? &product_nodes
                                                      : &winner_nodes;
        plan->node_type = AXF_STATE_PAIR;
    }
    plan->node_bytes = axf_element_bytes(plan->node_type);
}

void cut_into_tiles(struct reduce_plan *plan, fold_function *fold, int64_t capacity) {
    const struct layout *layout = &plan->layout;
    const int64_t run = run_of_group(layout);
    int64_t chunk = capacity;
    plan->fewest_outputs = 1;
    if (layout->across) {
        /* Either way memory is read in order: a plane that fills tiles by itself goes alone. */
        if (planes_interleave(layout))
            plan->fewest_outputs = plan->width;
        else if (2 * layout->run * run >= capacity)
            plan->width = min(plan->width, layout->run);
        /* Nodes that are slow to join get more rows each. */
        chunk = max(folds_values(layout->task) ? BAND_ROWS : SHORT_GROUP,
                    power_of_two_within(max(capacity / plan->width, 1)));
    } else if (layout->task->group_rank > 1 && layout->is_dense &&
               run * layout->element_bytes < SHORT_RUN_BYTES) {
        /* Short runs of neighbouring outputs share cache lines, so a tile takes several outputs. */
        plan->fewest_outputs = layout->run;
        chunk = capacity / power_of_two_within(min(plan->width, 16));
    }
    /* Nodes that cannot be joined need whole groups. */
    chunk = plan->kind->join ? chunk : max(chunk, layout->group.count);
    /* Whole vectors of outputs, and tiles that start on a cache line. */
    const int64_t width = capacity / min(chunk, layout->group.count), lanes = MAX_VECTOR_BYTES / 4;
    plan->chunking = (struct chunking){fold, chunk,
                                       width >= 2 * lanes ? width & -lanes
                                       : width >= 4       ? width & -4
                                                          : width};
}

struct reduce_plan plan_tiles(const struct layout *layout) {
    struct reduce_plan plan = {*layout, term_of(layout->task), .combining = combining_of(layout->task)};
    choose_nodes(&plan);
    /* A short group is read again for where its extreme is. */
    plan.extra_cost = axf_fold_finds_index(layout->task->fold) ? layout->element_bytes : 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a node has a byte at least */
    plan.width = min(layout->outputs.count, NODE_ROW_BYTES / plan.node_bytes);
    cut_into_tiles(&plan, plan.kind->fold_term, tile_capacity(layout->task->work_type));
    return plan;
}
