#include "term/layout.h"

#include "term/term.h"

#include <axfold/kit/fold.h>

#include <stdlib.h>

enum { FEWEST_TO_TRANSPOSE = 4 };

static bool varies_both_ways(const axf_task *task, const axf_operand *operand) {
    int32_t last = task->rank - 1, last_outer = last - task->group_rank;
    return operand->kind == AXF_OPERAND_TENSOR && operand->strides[last] != 0 &&
           (operand->strides[last_outer] != 0 || task->shape[last_outer] == 1);
}

/* The tensor whose layout decides: x, or where x is none or is broadcast, a step's operand. */
static const axf_operand *leading_tensor(const axf_task *task) {
    const axf_operand *x = task->x;
    if (varies_both_ways(task, x))
        return x;
    for (int32_t number = 0; number < task->step_count; number++) {
        const axf_operand *operand = axf_task_step_at(task, number)->a;
        if (operand && varies_both_ways(task, operand))
            return operand;
    }
    return x->kind == AXF_OPERAND_TENSOR ? x : task->out;
}

struct layout layout_along(const axf_task *task, struct range group, bool across) {
    const axf_operand *x = task->x, *tensor = leading_tensor(task);
    const struct range outputs = whole_range(task->shape, 0, task->rank - task->group_rank);
    const int32_t along_rows = (across ? outputs : group).end_dimension - 1;
    return (struct layout){task,
                           outputs,
                           group,
                           across,
                           term_is_load(task) && x->dtype == task->work_type && task->fold != AXF_FOLD_COUNT,
                           x->kind == AXF_OPERAND_TENSOR && x->strides[along_rows] == 1 &&
                               task->shape[along_rows] > 1,
                           place_range(task->shape, tensor->strides, outputs).run,
                           axf_element_bytes(tensor->dtype)};
}

bool has_rows_of_one_or_two_vectors(const axf_task *task, int64_t count) {
    const int64_t bytes = count * type_bytes(task->work_type);
    return 2 * bytes > cpu.kernels->vector_bytes && bytes <= 2 * cpu.kernels->vector_bytes &&
           task->group_rank == 1 && term_is_load(task) && task->x->dtype == task->work_type &&
           task->x->strides[task->rank - 1] == 1 && !(task->flags & AXF_TASK_LAST_INDEX);
}

struct layout layout_of(const axf_task *task) {
    /* With every field given, gcc does not first clear them all with a `rep stos`, which a small call would notice. */
    if (task->group_rank == 0)
        return (struct layout){
            task, whole_range(task->shape, 0, task->rank), ONE_ELEMENT, false, false, false, 0, 0};
    const int32_t last = task->rank - 1, last_outer = last - task->group_rank;
    struct range group = whole_range(task->shape, last_outer + 1, task->rank);
    if (task->kernel == AXF_KERNEL_REDUCE || task->kernel == AXF_KERNEL_MATMUL)
        group = part_of(group, task->first, task->count);
    const int64_t *strides = leading_tensor(task)->strides;
    const int64_t between_outputs = llabs(strides[last_outer]);
    int64_t within_group = llabs(strides[last]);
    /* Packing transposes a group that has no gaps along an earlier dimension, but picks spaced outputs one by one. */
    for (int32_t dimension = last_outer + 1; dimension < last; dimension++)
        if (strides[dimension] == 1 && task->shape[dimension] > 1 && between_outputs >= FEWEST_TO_TRANSPOSE)
            within_group = min(within_group, 1);
    const bool is_short_search =
        axf_fold_finds_index(task->fold) &&
        group.count * (axf_is_float(task->work_type) || !term_is_load(task)
                           ? type_bytes(task->work_type)
                           : max(4, axf_element_bytes(task->x->dtype))) <=
            4 * SHORT_GROUP &&
        !has_rows_of_one_or_two_vectors(task, group.count) &&
        place_range(task->shape, strides, whole_range(task->shape, 0, last_outer + 1)).run >= SHORT_GROUP;
    return layout_along(task, group,
                        task->shape[last_outer] > 1 &&
                            (is_short_search || group.count == 1 || within_group == 0 ||
                             (between_outputs && between_outputs < within_group)));
}

int64_t count_neighbours(const axf_task *task, int32_t end, int32_t skipped, int64_t step) {
    int64_t count = 1;
    for (int32_t dimension = end - 1; dimension >= 0; dimension--)
        if (dimension != skipped && task->shape[dimension] > 1 &&
            task->x->strides[dimension] == step * count) {
            count *= task->shape[dimension];
            dimension = end;
        }
    return count;
}

bool has_close_runs(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (layout->across || task->group_rank < 2 || !cpu.kernels->pack->copy_motifs)
        return false;
    const int64_t gap = task->x->strides[task->rank - 2], run = run_of_group(layout);
    const bool has_others_between =
        layout->outputs.count > 1 && llabs(task->x->strides[layout->outputs.end_dimension - 1]) < gap;
    /* About half of what a load reads is wanted. */
    return task->shape[task->rank - 2] >= FEWEST_SHUFFLED_RUNS && gap > run && gap < 2 * (run + 2) &&
           !has_others_between && run * layout->element_bytes <= MAX_VECTOR_BYTES;
}

bool planes_interleave(const struct layout *layout) {
    const axf_task *task = layout->task;
    if (!layout->across || task->x->kind != AXF_OPERAND_TENSOR ||
        layout->run * layout->element_bytes > MAX_VECTOR_BYTES)
        return false;
    const int32_t dimension = place_range(task->shape, task->x->strides, layout->outputs).run_dimension - 1;
    return dimension >= 0 && llabs(task->x->strides[dimension]) < llabs(task->x->strides[task->rank - 1]);
}

bool is_one_for_each_group(const struct layout *layout, const axf_operand *operand) {
    const axf_task *task = layout->task;
    return !operand || operand->kind == AXF_OPERAND_IMMEDIATE ||
           (operand->kind == AXF_OPERAND_TENSOR && operand->dtype == task->work_type &&
            is_constant(task->shape, operand->strides,
                        whole_range(task->shape, layout->group.first_dimension, task->rank)));
}
