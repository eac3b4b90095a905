/* Sums, counts and extremes of integers of up to 32 bits, in their own width. Order cannot matter, so a group goes run
 * by run, and narrow rows with no gaps are taken many at a time as one wide row. */
#include "reduce/extremes.h"
#include "reduce/in_place.h"
#include "reduce/nodes/nodes.h"
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"
#include "reduce/slowest_first.h"

enum {
    SHORTEST_ROW_BYTES = 16,
    /* A plane with less does not pay for a call of its own. */
    SMALLEST_PLANE_BYTES = 256,
    /* The same, where a plane holds only one of its groups' many runs. */
    SMALLEST_LAYER_BYTES = 2048,
    /* Rows up to half as long are merged to this, in a plane of several such. */
    MERGED_ROW_BYTES = 512,
    FEWEST_MERGED_ROWS = 8,
    LONGEST_PACKED_BYTES = 64,
    /* `any` and `all` look at so many elements first, and then at about twice as many each time. */
    SETTLED_PIECE = 2048
};

/* The variant of a plan whose nodes are `out` itself. */
enum { SUMS_IN_OUT = 1 };

static bool is_extreme(const axf_task *task) {
    return task->fold == AXF_FOLD_MIN || task->fold == AXF_FOLD_MAX;
}

/* `all` is the min of x != 0, which is whether the unsigned min is not 0. */
static bool is_extreme_of_truths(const axf_task *task) {
    if (!is_extreme(task) || task->step_count != 1 || task->mask)
        return false;
    const axf_task_step *step = axf_task_step_at(task, 0);
    return step->op == AXF_NE && step->a->kind == AXF_OPERAND_IMMEDIATE && step->a->value.u64 == 0;
}

static bool has_the_bits_of_its_working_type(const struct layout *layout) {
    const axf_task *task = layout->task;
    const axf_dtype dtype = task->x->dtype;
    if (axf_is_float(task->work_type))
        return term_is_load(task) && task->fold == AXF_FOLD_SUM && task->order != AXF_ORDER_EXACT &&
               task->work_type == AXF_FLOAT64 &&
               bit_length(layout->group.count) + 8 * axf_element_bytes(dtype) <= 53;
    if (is_extreme_of_truths(task))
        return true;
    const bool keeps_order = task->work_type == AXF_INT64 || !axf_is_of_kind(dtype, AXF_KIND_SIGNED);
    return term_is_load(task) && task->fold != AXF_FOLD_PROD &&
           (keeps_order || task->fold == AXF_FOLD_SUM || task->fold == AXF_FOLD_COUNT);
}

static bool rows_merge(int64_t rows, int64_t row_bytes, int64_t pitch) {
    return pitch == row_bytes && 2 * row_bytes <= MERGED_ROW_BYTES &&
           rows * row_bytes >= (row_bytes < SHORTEST_ROW_BYTES ? SMALLEST_PLANE_BYTES
                                                               : FEWEST_MERGED_ROWS * MERGED_ROW_BYTES);
}

/* Groups that would not fill a vector along their rows, or that lie in tiny planes, are packed side by side. */
static bool has_short_groups(const struct layout *layout) {
    const int64_t plane_bytes = layout->run * layout->group.count * layout->element_bytes;
    return (!layout->across || plane_bytes < SMALLEST_PLANE_BYTES) &&
           !axf_fold_finds_index(layout->task->fold) &&
           layout->group.count * layout->element_bytes <= LONGEST_PACKED_BYTES &&
           layout->outputs.count * layout->element_bytes >= SMALLEST_PLANE_BYTES;
}

/* An argmin of short groups that lie side by side, or are packed so. */
static bool has_short_searches(const struct layout *layout) {
    return axf_fold_finds_index(layout->task->fold) && layout->task->x->dtype != AXF_BOOL &&
           layout->outputs.count * layout->element_bytes >= SMALLEST_PLANE_BYTES &&
           plan_tiles(layout).kind == &index_nodes;
}

/* Groups of many runs that are too short for a call are packed into rows. */
static bool packs_into_rows(const struct layout *layout) {
    return !layout->across && layout->task->group_rank > 1 && !axf_fold_finds_index(layout->task->fold) &&
           layout->group.count * layout->element_bytes > LONGEST_PACKED_BYTES &&
           (run_of_group(layout) * layout->element_bytes < 2 * SHORTEST_ROW_BYTES ||
            layout->run * run_of_group(layout) * layout->element_bytes < SMALLEST_LAYER_BYTES);
}

/* The dimension that a task of its own folds first, or 0. */
static int32_t dimension_to_fold_first(const struct layout *layout) {
    return axf_fold_finds_index(layout->task->fold) || goes_by_layers(layout) ? 0
                                                                              : find_slow_dimension(layout);
}

bool has_narrow_integer_rows(const struct layout *layout) {
    const axf_task *task = layout->task;
    const int64_t bytes = axf_element_bytes(task->x->dtype),
                  run = min(run_of_group(layout), layout->group.count);
    if (bytes > 4 || axf_is_float(task->x->dtype) || !has_the_bits_of_its_working_type(layout))
        return false;
    if (has_short_searches(layout) || dimension_to_fold_first(layout))
        return true;
    if (!layout->is_dense)
        return false;
    if (goes_by_layers(layout) || has_short_groups(layout) || packs_into_rows(layout))
        return true;
    if (layout->run * run * bytes < SMALLEST_PLANE_BYTES)
        return false;
    if (axf_fold_finds_index(task->fold) && (layout->across || task->group_rank > 1))
        return false;
    if (!layout->across)
        return run * bytes >= 2 * SHORTEST_ROW_BYTES;
    return layout->run * bytes >= SHORTEST_ROW_BYTES ||
           rows_merge(run, layout->run * bytes, task->x->strides[task->rank - 1] * bytes);
}

static uint64_t top_bit(axf_dtype dtype) {
    return UINT64_C(1) << (8 * axf_element_bytes(dtype) - 1);
}

static struct integer_fold begin_fold(const struct reducer *reducer) {
    const axf_task *task = reducer->task;
    const axf_dtype dtype = task->x->dtype;
    const bool is_signed = axf_is_of_kind(dtype, AXF_KIND_SIGNED) && task->step_count == 0;
    const bool is_max = task->fold == AXF_FOLD_MAX || task->fold == AXF_FOLD_ARGMAX;
    return (struct integer_fold){dtype, dtype == AXF_BOOL || task->fold == AXF_FOLD_COUNT,
                                 (is_signed ? 0 : top_bit(dtype)) ^ (is_max ? 2 * top_bit(dtype) - 1 : 0),
                                 task->flags & AXF_TASK_LAST_INDEX,
                                 .is_cached = reducer->plan->term.is_cached};
}

/* The nodes of no elements. */
static void clear_nodes(const struct reducer *reducer, char *nodes, int64_t count) {
    const int64_t bytes = reducer->plan->node_bytes;
    const uint64_t neutral =
        is_extreme(reducer->task) ? (top_bit(reducer->task->x->dtype) - 1) ^ begin_fold(reducer).flip : 0;
    if (neutral == 0) {
        memset(nodes, 0, (size_t)(count * bytes));
        return;
    }
    const uint64_t word = neutral * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * bytes)));
    memcpy(nodes, &word, sizeof word);
    repeat_bytes(nodes, sizeof word, count * bytes);
}

/* For what is too narrow for any vector. */
static void fold_one_by_one(const struct reducer *reducer, const struct integer_fold *fold, bool down) {
    const int64_t bytes = axf_element_bytes(fold->dtype), unused = 64 - 8 * bytes;
    for (int64_t row = 0; row < fold->rows; row++)
        for (int64_t column = 0; column < fold->columns; column++) {
            const char *element = fold->plane.data + row * fold->plane.pitch + column * bytes;
            char *node = (char *)fold->result + (down ? column : row) * reducer->plan->node_bytes;
            uint64_t value = 0, held = 0;
            if (!is_extreme(reducer->task)) {
                value = axf_widen(fold->dtype, element).u64;
                *(uint64_t *)(void *)node += fold->takes_truths ? value != 0 : value;
                continue;
            }
            memcpy(&value, element, (size_t)bytes);
            memcpy(&held, node, (size_t)bytes);
            if ((int64_t)((value ^ fold->flip) << unused) < (int64_t)((held ^ fold->flip) << unused))
                memcpy(node, element, (size_t)bytes);
        }
}

static void run_kernel(const struct reducer *reducer, const struct integer_fold *fold, bool down) {
    const int64_t row_bytes = fold->columns * axf_element_bytes(fold->dtype);
    const struct integer_kernels *kernels = kernels_filled_by(row_bytes)->integers;
    if (row_bytes < SHORTEST_ROW_BYTES)
        fold_one_by_one(reducer, fold, down);
    else if (is_extreme(reducer->task))
        (down ? kernels->min_columns : kernels->min_rows)(fold);
    else
        (down ? kernels->sum_columns : kernels->sum_rows)(fold);
}

static void fold_narrow_columns(struct reducer *reducer, struct integer_fold fold) {
    const int64_t pitch = fold.plane.pitch,
                  together = power_of_two_within(min(MERGED_ROW_BYTES / pitch, fold.rows / 4));
    struct integer_fold merged = fold;
    merged.plane.pitch *= together;
    merged.rows = fold.rows / together;
    merged.columns *= together;
    merged.result = reducer->evaluator->spare[0].bytes;
    clear_nodes(reducer, merged.result, merged.columns);
    run_kernel(reducer, &merged, true);
    /* An extreme may see a row twice, so the rows that are left over go with those before them. */
    const int64_t left = is_extreme(reducer->task) && fold.rows % together ? together : fold.rows % together;
    merged.plane.data += (fold.rows - left) * pitch;
    merged.rows = 1;
    merged.columns = left * fold.columns;
    run_kernel(reducer, &merged, true);
    /* The buffers have room for the narrowest vector, whose other lanes are then of no use. */
    const int64_t row_bytes = fold.columns * reducer->plan->node_bytes,
                  fewest = SHORTEST_ROW_BYTES / reducer->plan->node_bytes;
    for (int64_t half = together / 2; half > 0; half /= 2)
        reducer->plan->kind->join(reducer, merged.result, (char *)merged.result + half * row_bytes,
                                  max(half * fold.columns, fewest));
    memcpy(reducer->evaluator->spare[1].bytes, fold.result, (size_t)row_bytes);
    reducer->plan->kind->join(reducer, merged.result, reducer->evaluator->spare[1].bytes,
                              max(fold.columns, fewest));
    memcpy(fold.result, merged.result, (size_t)row_bytes);
}

/* Whether the node of `any` or `all` is what no later element can change. */
static bool is_settled(const struct reducer *reducer, const char *node) {
    uint64_t value = 0;
    memcpy(&value, node, (size_t)reducer->plan->node_bytes);
    return (value != 0) == (reducer->task->fold != AXF_FOLD_MIN);
}

/* A long row is looked at in pieces, and left once it is settled. */
static void fold_until_settled(const struct reducer *reducer, const struct integer_fold *fold) {
    const int64_t bytes = axf_element_bytes(fold->dtype);
    struct integer_fold piece = *fold;
    piece.rows = 1;
    for (int64_t row = 0; row < fold->rows; row++) {
        piece.result = (char *)fold->result + row * reducer->plan->node_bytes;
        for (int64_t done = 0; done < fold->columns && !is_settled(reducer, piece.result);
             done += piece.columns) {
            const int64_t wanted = done + SETTLED_PIECE;
            piece.plane.data = fold->plane.data + row * fold->plane.pitch + done * bytes;
            piece.columns = fold->columns - done < wanted + SETTLED_PIECE ? fold->columns - done : wanted;
            run_kernel(reducer, &piece, false);
        }
    }
}

/* `any` is a count into a bool, and `all` a min of truths. */
static bool asks_any_or_all(const axf_task *task) {
    return is_extreme(task) ? task->x->dtype == AXF_BOOL || is_extreme_of_truths(task)
                            : task->fold == AXF_FOLD_COUNT && task->out->dtype == AXF_BOOL && !task->divisor;
}

static char *place_for_nodes(const struct reducer *reducer, const struct tile *tile, char *nodes) {
    return reducer->plan->variant == SUMS_IN_OUT
               ? address_in(reducer->task->out, outputs_of(reducer, tile).start)
               : nodes;
}

/* Calls `fold` for each plane: one run of the groups of one run of outputs. */
static void fold_each_plane(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const axf_task *task = reducer->task;
    const bool across = reducer->plan->layout.across;
    struct integer_fold fold = begin_fold(reducer);
    nodes = place_for_nodes(reducer, tile, nodes);
    clear_nodes(reducer, nodes, outputs_of(reducer, tile).count);
    for (struct range group = group_of(reducer, tile), run; group.count > 0;
         group = part_of(group, run.count, group.count)) {
        run = part_of(group, 0, place_range(task->shape, task->x->strides, group).head);
        fold.result = nodes;
        int64_t done = 0;
        for (struct range outputs = outputs_of(reducer, tile); outputs.count > 0;
             outputs = part_of(outputs, done, outputs.count)) {
            struct fold stack;
            find_planes(task, outputs, &stack);
            const struct tile plane = tile_of_groups(across, part_of(outputs, 0, stack.columns), run);
            view_tile(task->shape, task->x, &plane, &fold.plane);
            fold.rows = plane.rows.count;
            fold.columns = plane.columns.count;
            const bool merges = across && rows_merge(fold.rows, fold.columns * axf_element_bytes(fold.dtype),
                                                     fold.plane.pitch);
            for (int64_t number = 0; number <= stack.more_planes; number++) {
                if (number > 0)
                    fold.plane.data += stack.plane_pitch;
                if (merges)
                    fold_narrow_columns(reducer, fold);
                else if (!across && fold.columns >= 4 * SETTLED_PIECE && asks_any_or_all(task))
                    fold_until_settled(reducer, &fold);
                else
                    run_kernel(reducer, &fold, across);
                fold.result = (char *)fold.result + stack.columns * reducer->plan->node_bytes;
            }
            done = stack.columns * (stack.more_planes + 1);
        }
    }
}

static void fold_packed(struct reducer *reducer, const struct tile *tile, char *nodes, bool down) {
    const axf_task *task = reducer->task;
    struct tile packed = tile_of_groups(down, outputs_of(reducer, tile), group_of(reducer, tile)), next;
    if (tile->next) {
        next = tile_of_groups(down, outputs_of(reducer, tile->next), group_of(reducer, tile->next));
        packed.next = &next;
    }
    struct integer_fold fold = begin_fold(reducer);
    fold.rows = packed.rows.count;
    fold.columns = packed.columns.count;
    fold.plane =
        (struct plane){reducer->evaluator->values.bytes, fold.columns * axf_element_bytes(fold.dtype)};
    fold.is_cached = true;
    fold.result = nodes = place_for_nodes(reducer, tile, nodes);
    pack_tile(task->shape, task->x, &packed, &reducer->evaluator->offsets, reducer->evaluator->values.bytes);
    clear_nodes(reducer, nodes, outputs_of(reducer, tile).count);
    run_kernel(reducer, &fold, down);
}

static void fold_side_by_side(struct reducer *reducer, const struct tile *tile, char *nodes) {
    fold_packed(reducer, tile, nodes, true);
}

static void fold_packed_rows(struct reducer *reducer, const struct tile *tile, char *nodes) {
    fold_packed(reducer, tile, nodes, false);
}

/* The kernel of fold_by_layers. */
static void find_extremes(struct reducer *reducer, const struct fold *plane, bool down) {
    struct integer_fold fold = begin_fold(reducer);
    fold.plane = plane->plane;
    fold.rows = plane->rows;
    fold.columns = plane->columns;
    fold.is_cached = plane->is_cached;
    fold.result = plane->result;
    clear_nodes(reducer, fold.result, down ? fold.columns : fold.rows);
    run_kernel(reducer, &fold, down);
}

static void fold_integer_layers(struct reducer *reducer, const struct tile *tile, char *nodes) {
    fold_by_layers(reducer, tile, nodes, find_extremes);
}

static void search_each_plane(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const axf_task *task = reducer->task;
    const int64_t row_bytes = tile->columns.count * axf_element_bytes(task->x->dtype);
    if (row_bytes < SHORTEST_ROW_BYTES) {
        fold_chunks(reducer,
                    (struct chunking){winner_nodes.fold_term, SHORTEST_ROW_BYTES,
                                      tile_capacity(AXF_INT64) / SHORTEST_ROW_BYTES},
                    tile->rows, tile->columns, nodes);
        return;
    }
    struct integer_fold fold = begin_fold(reducer);
    fold.columns = tile->columns.count;
    fold.first_number = task->index_base + tile->columns.start;
    for (int64_t done = 0; done < tile->rows.count; done += fold.rows) {
        const struct range rest = part_of(tile->rows, done, tile->rows.count);
        fold.rows = place_range(task->shape, task->x->strides, rest).head;
        fold.result = nodes + done * reducer->plan->node_bytes;
        view_tile(task->shape, task->x, &(struct tile){part_of(rest, 0, fold.rows), tile->columns},
                  &fold.plane);
        kernels_filled_by(row_bytes)->integers->search_rows(&fold);
    }
}

static void search_side_by_side(struct reducer *reducer, const struct tile *tile, char *nodes) {
    const axf_task *task = reducer->task;
    const int64_t row_bytes = tile->columns.count * axf_element_bytes(task->x->dtype);
    if (row_bytes < SHORTEST_ROW_BYTES) {
        index_nodes.fold_term(reducer, tile, nodes);
        return;
    }
    struct integer_fold fold = begin_fold(reducer);
    fold.rows = tile->rows.count;
    fold.columns = tile->columns.count;
    fold.first_number = task->index_base + tile->rows.start;
    fold.result = place_for_numbers(reducer, tile, nodes);
    if (!view_tile(task->shape, task->x, tile, &fold.plane)) {
        fold.plane = (struct plane){reducer->evaluator->values.bytes, row_bytes};
        fold.is_cached = true;
        pack_tile(task->shape, task->x, tile, &reducer->evaluator->offsets, reducer->evaluator->values.bytes);
    }
    kernels_filled_by(row_bytes)->integers->search_columns(&fold);
}

/* ---- Nodes: sums of 64 bits, and extremes of x's own dtype --------------------------------------------- */

static void join_integers(struct reducer *reducer, char *left, const char *right, int64_t count) {
    struct integer_fold fold = begin_fold(reducer);
    fold.plane.data = right;
    fold.rows = 1;
    fold.columns = count;
    fold.result = left;
    fold.is_cached = true;
    if (is_extreme(reducer->task))
        run_kernel(reducer, &fold, true);
    else
        for (int64_t i = 0; i < count; i++)
            ((uint64_t *)(void *)left)[i] += ((const uint64_t *)(const void *)right)[i];
}

/* Whether `out` takes the nodes' own bits. */
static bool nodes_are_results(const struct reduce_plan *plan) {
    const axf_task *task = plan->layout.task;
    const axf_dtype dtype = task->out->dtype;
    return (dtype == plan->node_type || (dtype == AXF_UINT64 && !is_extreme(task))) && dtype != AXF_BOOL &&
           task->step_count == 0 && !task->divisor && !(task->flags & AXF_TASK_ACCUMULATE) &&
           !axf_is_float(task->work_type);
}

static void finish_integers(struct reducer *reducer, const struct tile *tile, const char *nodes) {
    static const axf_value zero;
    const axf_task *task = reducer->task;
    const int64_t count = tile->columns.count;
    struct source results = dense_source(reducer->plan->node_type, nodes, count);
    struct plane out;
    if (reducer->plan->variant == SUMS_IN_OUT)
        return;
    if (task->step_count > 0) {
        const struct source truths = dense_source(AXF_BOOL, reducer->evaluator->spare[0].bytes, count);
        run_step(results.dtype == AXF_BOOL ? AXF_UINT8 : results.dtype, tile->rows.count, count, results,
                 AXF_NE, constant_source(AXF_INT64, &zero), truths);
        results = truths;
    }
    if (!nodes_are_results(reducer->plan))
        finish_values(reducer, tile, results);
    else if (tile->rows.count == 1 && view_tile(task->shape, task->out, tile, &out))
        memcpy((char *)out.data, results.data, (size_t)results.pitch);
    else
        unpack_tile(task->shape, task->out, tile, &reducer->evaluator->offsets, results.data);
}

static const struct node_kind integer_nodes = {NULL, NULL, join_integers, finish_integers, true};

/* The sums of short groups can be larger than x, so they are made in `out`. That needs each group whole, and
 * cut_into_pieces splits none so short. */
static bool may_sum_in_out(const struct reduce_plan *plan) {
    const struct layout *layout = &plan->layout;
    const axf_task *task = layout->task;
    struct plane row;
    return !is_extreme(task) && layout->group.count <= SHORT_GROUP &&
           plan->chunking.chunk >= layout->group.count && nodes_are_results(plan) &&
           !outgrows_the_cache(layout->outputs.count, plan->node_bytes) &&
           view_tile(task->shape, task->out, &(struct tile){ONE_ELEMENT, layout->outputs}, &row);
}

static axf_status run_fold(const axf_context *context, const axf_task *task) {
    const struct layout layout = layout_of(task);
    return (has_narrow_integer_rows(&layout) ? reduce_integers : reduce_tiles)(context, &layout);
}

static axf_status fold_slowest_first(const axf_context *context, const struct layout *layout, int32_t slow) {
    const uint64_t bytes = bytes_between_folds(layout, slow);
    void *nodes = context->host->acquire_scratch(context, bytes);
    if (!nodes)
        return AXF_ERROR_MEMORY;
    struct two_folds folds;
    split_fold(&folds, layout, slow, nodes);
    axf_status status = run_fold(context, &folds.first);
    if (status == AXF_OK)
        status = run_fold(context, &folds.second);
    context->host->release_scratch(context, nodes, bytes);
    return status;
}

axf_status reduce_integers(const axf_context *context, const struct layout *layout) {
    const axf_task *task = layout->task;
    const int32_t slow = dimension_to_fold_first(layout);
    if (slow)
        return fold_slowest_first(context, layout, slow);
    struct reduce_plan plan = plan_tiles(layout);
    if (has_short_searches(layout)) {
        cut_into_tiles(&plan, search_side_by_side, tile_capacity(task->x->dtype));
        return run_plan(context, &plan);
    }
    plan.chunking = WHOLE_GROUPS(axf_fold_finds_index(task->fold) ? search_each_plane : fold_each_plane);
    if (!axf_fold_finds_index(task->fold)) {
        plan.kind = &integer_nodes;
        plan.node_type = is_extreme(task) ? task->x->dtype : AXF_INT64;
        plan.node_bytes = axf_element_bytes(plan.node_type);
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a node has a byte at least */
        plan.width = min(layout->outputs.count, NODE_ROW_BYTES / plan.node_bytes);
        plan.fewest_outputs = task->group_rank > 1
                                  ? parts_in(tuning.tile_bytes, run_of_group(layout) * layout->element_bytes)
                                  : 1;
    }
    if (goes_by_layers(layout)) {
        plan.chunking.fold = fold_integer_layers;
        plan.fewest_outputs = fewest_outputs_of_a_layer(layout);
    } else if (has_short_groups(layout)) {
        const int64_t width = tuning.tile_bytes / 2 / layout->element_bytes / layout->group.count;
        plan.chunking =
            (struct chunking){fold_side_by_side, LONGEST_PACKED_BYTES / layout->element_bytes,
                              min(width & -(MAX_VECTOR_BYTES / layout->element_bytes), MOST_INTEGER_COLUMNS)};
    } else if (packs_into_rows(layout)) {
        cut_into_tiles(&plan, fold_packed_rows, tile_capacity(task->x->dtype));
    }
    if (plan.kind == &integer_nodes && may_sum_in_out(&plan))
        plan.variant = SUMS_IN_OUT;
    return run_plan(context, &plan);
}
