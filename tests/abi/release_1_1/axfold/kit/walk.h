/* Walking a task on host memory, one element at a time: right for every task, and fast for none.
 *
 *     axf_cursor at = axf_cursor_begin(task);
 *     do
 *         axf_store(task->out->dtype, axf_address(&at, task->out), task->work_type, axf_term(&at));
 *     while (axf_next_outer(&at));
 */
#ifndef AXFOLD_KIT_WALK_H
#define AXFOLD_KIT_WALK_H

#include <axfold/kit/fold.h>
#include <axfold/kit/traits.h>

/* One index of a task. */
typedef struct axf_cursor {
    const axf_task *task;
    int64_t index[AXF_MAX_TASK_RANK];
} axf_cursor;

static inline axf_cursor axf_cursor_begin(const axf_task *task) {
    axf_cursor at = {task, {0}};
    return at;
}

/* Counts row-major in the dimensions first .. end-1. After the last index they are 0 again, and it is false. */
static inline bool axf_advance(axf_cursor *at, int32_t first, int32_t end) {
    for (int32_t dimension = end - 1; dimension >= first; dimension--) {
        if (++at->index[dimension] < at->task->shape[dimension])
            return true;
        at->index[dimension] = 0;
    }
    return false;
}

/* To the next group; or to the next element, in a task that has no group. */
static inline bool axf_next_outer(axf_cursor *at) {
    return axf_advance(at, 0, at->task->rank - at->task->group_rank);
}

static inline bool axf_next_in_group(axf_cursor *at) {
    return axf_advance(at, at->task->rank - at->task->group_rank, at->task->rank);
}

/* To the element of this group that has `number`. */
static inline void axf_seek_in_group(axf_cursor *at, int64_t number) {
    const axf_task *task = at->task;
    for (int32_t dimension = task->rank - 1; dimension >= task->rank - task->group_rank; dimension--) {
        at->index[dimension] = number ? number % task->shape[dimension] : 0;
        number = number ? number / task->shape[dimension] : 0;
    }
}

/* Σ index·stride, wrapping as positions may. */
static inline uint64_t axf_displacement(const axf_cursor *at, const axf_operand *operand) {
    uint64_t sum = 0;
    for (int32_t dimension = 0; dimension < at->task->rank; dimension++)
        sum += (uint64_t)at->index[dimension] * (uint64_t)operand->strides[dimension];
    return sum;
}

/* Of a tensor operand's element. */
static inline void *axf_address(const axf_cursor *at, const axf_operand *tensor) {
    int64_t bytes = (int64_t)axf_displacement(at, tensor) * axf_element_bytes(tensor->dtype);
    return (char *)tensor->memory + (tensor->offset + bytes);
}

/* A tensor, immediate or position, loaded as the working type `type`. NULL reads as 0. */
static inline axf_value axf_read(const axf_cursor *at, const axf_operand *operand, axf_dtype type) {
    if (!operand)
        return axf_value_u64(0);
    if (operand->kind == AXF_OPERAND_TENSOR)
        return axf_load(operand->dtype, axf_address(at, operand), type);
    if (operand->kind == AXF_OPERAND_IMMEDIATE)
        return operand->value;
    return axf_convert(AXF_INT64, axf_value_u64((uint64_t)operand->offset + axf_displacement(at, operand)),
                       type);
}

/* The task's `x`, which alone may be random. */
static inline axf_value axf_read_x(const axf_cursor *at) {
    const axf_operand *x = at->task->x;
    if (x->kind != AXF_OPERAND_UNIFORM && x->kind != AXF_OPERAND_NORMAL)
        return axf_read(at, x, at->task->work_type);
    uint64_t seed = x->value.u64;
    int64_t position = (int64_t)((uint64_t)x->offset + axf_displacement(at, x));
    bool normal = x->kind == AXF_OPERAND_NORMAL;
    if (at->task->work_type == AXF_FLOAT32)
        return axf_value_f32(normal ? axf_normal_f32(seed, position) : axf_uniform_f32(seed, position));
    return axf_value_f64(normal ? axf_normal_f64(seed, position) : axf_uniform_f64(seed, position));
}

/* A step's operand, where after[n] is the term's value after n steps. */
static inline axf_value axf_read_in_term(const axf_cursor *at, const axf_operand *operand,
                                         const axf_value *after) {
    return operand && operand->kind == AXF_OPERAND_STEP ? after[operand->offset]
                                                        : axf_read(at, operand, at->task->work_type);
}

/* Applies the steps first .. end-1 to `value`, which the steps before them gave. */
static inline axf_value axf_apply_steps(const axf_cursor *at, int32_t first, int32_t end, axf_value value) {
    axf_value after[AXF_MAX_TASK_STEPS + 1];
    if (first > 0 && axf_task_forks(at->task)) {
        first = 0;
        value = axf_read_x(at);
    }
    for (int32_t number = first; number < end; number++) {
        const axf_task_step *step = axf_task_step_at(at->task, number);
        after[number] = value;
        value = axf_apply_step(step->op, at->task->work_type, value, axf_read_in_term(at, step->a, after),
                               axf_read_in_term(at, step->b, after));
    }
    return value;
}

static inline axf_value axf_term(const axf_cursor *at) {
    return axf_apply_steps(at, 0, at->task->step_count, axf_read_x(at));
}

/* The leaf of the element that has `number` in its group: a pair state as it is, or else the term, subject to
 * the mask and skip_nan. */
static inline axf_pair axf_leaf(const axf_cursor *at, const axf_folding *folding, int64_t number) {
    const axf_task *task = at->task;
    if (task->x->dtype == AXF_STATE_PAIR)
        return *(const axf_pair *)axf_address(at, task->x);
    if (task->mask && !*(const uint8_t *)axf_address(at, task->mask))
        return axf_fold_masked(folding);
    axf_value value = axf_read(at, task->x, task->work_type);
    int32_t tested = 0;
    if (task->flags & AXF_TASK_SKIP_NAN) {
        tested = task->nan_test_step;
        value = axf_apply_steps(at, 0, tested, value);
        if (axf_is_nan(task->work_type, value))
            return axf_fold_skipped(folding);
    }
    value = axf_apply_steps(at, tested, task->step_count, value);
    return axf_fold_leaf(folding, value, task->index_base + number);
}

/* Of this group; 1 where the task has none. */
static inline double axf_divisor(const axf_cursor *at) {
    return at->task->divisor ? axf_read(at, at->task->divisor, AXF_FLOAT64).f64 : 1;
}

/* The fused order's chain of `count` products, from the cursor on. It leaves the cursor after them. */
static inline axf_value axf_chain(axf_cursor *at, int64_t count) {
    const axf_dtype type = at->task->work_type;
    axf_value sum = axf_value_u64(0);
    for (int64_t done = 0; done < count; done++, axf_next_in_group(at)) {
        const axf_value x = axf_read(at, at->task->x, type);
        const axf_value a = axf_read(at, axf_task_step_at(at->task, 0)->a, type);
        sum = type == AXF_FLOAT32 ? axf_value_f32(fmaf(x.f32, a.f32, sum.f32))
                                  : axf_value_f64(fma(x.f64, a.f64, sum.f64));
    }
    return sum;
}

/* Runs a whole reduce or matmul task whose order is fused. */
static inline void axf_reduce_fused(const axf_task *task) {
    const axf_folding folding = axf_folding_of(task);
    axf_cursor at = axf_cursor_begin(task);
    do {
        axf_tree tree;
        tree.count = 0;
        for (int64_t left = task->count; left > 0; left -= AXF_CHAIN_LENGTH) {
            const axf_value chain = axf_chain(&at, left < AXF_CHAIN_LENGTH ? left : AXF_CHAIN_LENGTH);
            axf_tree_push(&tree, &folding, axf_make_pair(chain, 0));
        }
        axf_value sum = axf_fold_result(&folding, axf_tree_root(&tree, &folding));
        if (task->bias)
            sum = axf_join(AXF_ADD, task->work_type, sum, axf_read(&at, task->bias, task->work_type));
        axf_fold_store(&folding, sum, task->out->dtype, axf_address(&at, task->out));
    } while (axf_next_outer(&at));
}

/* Whether a broadcast task moves bits unchanged. */
static inline bool axf_is_plain_copy(const axf_task *task) {
    return task->step_count == 0 && task->x->kind == AXF_OPERAND_TENSOR && task->x->dtype == task->out->dtype;
}

#endif
