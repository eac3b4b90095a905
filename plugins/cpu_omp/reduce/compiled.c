/* The commonest sums along long runs, whose steps are compiled into the loop that adds them. An operand is one element
 * for each group. The loops are those of kernels/fused.inc, and have nothing to do with the fused order. */
#include "reduce/pieces.h"
#include "reduce/plan.h"
#include "reduce/reduce.h"

enum {
    /* The end of each run goes through a buffer, and the end of each sum takes about as long as this many terms. */
    SHORTEST_RUN = 128,
    /* Groups of several runs go side by side, so that about this much is read in the order of memory. */
    STRETCH_BYTES = 128 * 1024,
    MOST_SIDE_BY_SIDE = 64,
    SHORTEST_SUBTREE = 4096,
    NO_KERNEL = -1
};

static int find_kernel(const struct layout *layout) {
#define FIELDS(name, ...) {__VA_ARGS__},
    static const struct fused_kernel kernels[] = {FUSED_KERNEL_TABLE(FIELDS)};
#undef FIELDS
    const axf_task *task = layout->task;
    const bool skips = task->flags & AXF_TASK_SKIP_NAN;
    if (task->step_count + skips > FUSED_STEPS || (skips && task->nan_test_step < task->step_count))
        return NO_KERNEL;
    struct fused_kernel wanted = {task->x->strides[task->rank - 1],
                                  task->x->dtype == task->work_type ? 0 : task->x->dtype};
    for (int32_t number = 0; number < task->step_count; number++) {
        const axf_task_step *step = axf_task_step_at(task, number);
        if (!is_one_for_each_group(layout, step->a))
            return NO_KERNEL;
        wanted.steps[number] = step->op;
    }
    if (skips)
        wanted.steps[task->step_count] = STEP_REPLACE_NAN;
    /* A count is the sum of a comparison. */
    if ((task->fold == AXF_FOLD_COUNT && wanted.steps[0] != AXF_EQ) ||
        (wanted.dtype && 2 * axf_element_bytes(wanted.dtype) != type_bytes(task->work_type)))
        return NO_KERNEL;
    for (int number = 0; number < (int)(sizeof kernels / sizeof *kernels); number++)
        if (kernels[number].stride == wanted.stride && kernels[number].dtype == wanted.dtype &&
            memcmp(kernels[number].steps, wanted.steps, sizeof wanted.steps) == 0)
            return number;
    return NO_KERNEL;
}

/* Two short lines that take turns in memory are faster to split in one pass, as packing does. */
static bool has_short_interleaved_lines(const axf_task *task) {
    const int32_t last = task->rank - 1;
    return task->group_rank > 1 && task->x->kind == AXF_OPERAND_TENSOR && task->x->strides[last] == 2 &&
           task->x->strides[last - 1] == 1 && 2 * task->shape[last] <= tile_capacity(task->work_type);
}

bool has_a_compiled_kernel(const struct layout *layout) {
    const axf_task *task = layout->task;
    return !layout->across && !has_short_interleaved_lines(task) && run_of_group(layout) >= SHORTEST_RUN &&
           folds_values(task) && axf_is_float(task->work_type) &&
           combining_of(task).combiner == COMBINE_ADD && task->x->kind == AXF_OPERAND_TENSOR && !task->mask &&
           find_kernel(layout) != NO_KERNEL && plan_tiles(layout).node_type == task->work_type;
}

static int64_t side_by_side(const struct layout *layout) {
    if (layout->task->group_rank == 1)
        return MOST_STREAMS;
    return min(MOST_SIDE_BY_SIDE,
               parts_in(STRETCH_BYTES, run_of_group(layout) * layout->element_bytes) * MOST_STREAMS);
}

static int64_t state_bytes(const struct layout *layout) {
    return fused_state_bytes(bit_length(layout->group.count));
}

/* The rows lie evenly in every operand. */
static struct plane plane_of(const axf_task *task, const axf_operand *operand, const struct tile *tile) {
    if (!operand || operand->kind == AXF_OPERAND_IMMEDIATE)
        return (struct plane){(const char *)(operand ? &operand->value : &task->identity), 0};
    return (struct plane){tile_address(task->shape, operand, tile),
                          operand->strides[tile->rows.end_dimension - 1] * axf_element_bytes(operand->dtype)};
}

static struct fused_sums begin_sums(const struct reducer *reducer, const struct tile *tile) {
    const struct reduce_plan *plan = reducer->plan;
    const axf_task *task = reducer->task;
    struct fused_sums sums = {plan->variant,
                              plane_of(task, task->x, tile),
                              .rows = tile->rows.count,
                              .is_cached = plan->term.is_cached,
                              .layers = 1,
                              .layer_pitch = task->x->strides[task->rank - 2] * plan->layout.element_bytes,
                              .states = reducer->room,
                              .state_pitch = state_bytes(&plan->layout)};
    for (int32_t number = 0; number < FUSED_STEPS; number++)
        sums.operands[number] =
            plane_of(task, number < task->step_count ? axf_task_step_at(task, number)->a : NULL, tile);
    return sums;
}

/* The kernel takes as many whole runs at a time as lie evenly. */
static void add_rows(struct reducer *reducer, const struct tile *tile, char *result) {
    const axf_task *task = reducer->task;
    const int64_t run = task->shape[task->rank - 1], in_line = task->shape[task->rank - 2],
                  count = tile->columns.count;
    struct fused_sums sums = begin_sums(reducer, tile);
    while (sums.done < count) {
        const int64_t start = tile->columns.start + sums.done, left = count - sums.done;
        sums.x = plane_of(task, task->x, &(struct tile){tile->rows, part_of(tile->columns, sums.done, 1)});
        sums.columns = min(left, run - start % run);
        sums.layers = sums.columns == run ? min(left / run, in_line - start / run % in_line) : 1;
        sums.result = sums.layers * sums.columns == left ? result : NULL;
        cpu.kernels->add_fused[type_number(task->work_type)](&sums);
        sums.done += sums.layers * sums.columns;
    }
}

/* The kernel may read several rows faster than one, so it is given a long run as rows of subtrees. */
static void add_long_run(struct reducer *reducer, struct range row, struct range run, char *result) {
    const axf_task *task = reducer->task;
    const int64_t bytes = type_bytes(task->work_type),
                  subtree = power_of_two_within(max(run.count / MOST_STREAMS, 1));
    if (subtree < SHORTEST_SUBTREE) {
        add_rows(reducer, &(struct tile){row, run}, result);
        return;
    }
    _Alignas(MAX_VECTOR_BYTES) char roots[2 * MOST_STREAMS * sizeof(double)], root[2 * MAX_VECTOR_BYTES];
    struct fused_sums sums = begin_sums(reducer, &(struct tile){row, run});
    sums.rows = MOST_STREAMS;
    sums.columns = subtree;
    sums.x.pitch = subtree * task->x->strides[task->rank - 1] * reducer->plan->layout.element_bytes;
    for (int i = 0; i < FUSED_STEPS; i++)
        sums.operands[i].pitch = 0;
    sums.result = roots;
    cpu.kernels->add_fused[type_number(task->work_type)](&sums);
    const bool has_rest = MOST_STREAMS * subtree < run.count;
    if (has_rest)
        add_long_run(reducer, row, part_of(run, MOST_STREAMS * subtree, run.count),
                     roots + MOST_STREAMS * bytes);
    fold_kernels_of(task)->each_row(
        &(struct fold){reducer->plan->combining, {roots, 0}, 1, MOST_STREAMS + has_rest, root, true});
    memcpy(result, root, (size_t)bytes);
}

static void fold_compiled(struct reducer *reducer, const struct tile *tile, char *sums) {
    const struct layout *layout = &reducer->plan->layout;
    const axf_task *task = reducer->task;
    const int64_t line = task->shape[layout->outputs.end_dimension - 1];
    const int64_t most = task->group_rank > 1 ? side_by_side(layout) : line;
    for (int64_t first = 0, count; first < tile->rows.count; first += count) {
        const struct range rows =
            part_of(tile->rows, first, min(most, line - (tile->rows.start + first) % line));
        char *result = sums + first * type_bytes(task->work_type);
        count = task->group_rank == 1 && rows.count < MOST_STREAMS ? 1 : rows.count;
        if (task->group_rank == 1 && count == 1)
            add_long_run(reducer, part_of(rows, 0, 1), tile->columns, result);
        else
            add_rows(reducer, &(struct tile){rows, tile->columns}, result);
    }
}

axf_status reduce_compiled(const axf_context *context, const struct layout *layout) {
    struct reduce_plan plan = plan_tiles(layout);
    plan.variant = find_kernel(layout);
    plan.chunking = WHOLE_GROUPS(fold_compiled);
    plan.room_bytes = side_by_side(layout) * state_bytes(layout);
    return run_plan(context, &plan);
}
