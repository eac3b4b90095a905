/* What the paths of one step share. */
#ifndef CPU_OMP_ELEMENTWISE_STEP_H
#define CPU_OMP_ELEMENTWISE_STEP_H

#include "term/tile.h"

/* A task as result = op(v, a). `op` is 0 unless it is one step. */
struct operands {
    axf_op op;
    const axf_operand *v, *a;
};

static inline struct operands find_operands(const axf_task *task) {
    if (task->kernel == AXF_KERNEL_ACCUMULATE)
        return (struct operands){task->step_count == 0 ? task->op : 0, task->out, task->x};
    if (task->step_count != 1)
        return (struct operands){0, task->x, task->x};
    const axf_task_step *step = axf_task_step_at(task, 0);
    return (struct operands){step->op, task->x, step->a ? step->a : task->x};
}

static inline bool is_transposed(const axf_task *task, const axf_operand *operand) {
    return operand->kind == AXF_OPERAND_TENSOR && (uint64_t)operand->strides[task->rank - 1] > 1;
}

/* The tile's rows are some of the last dimension but one. */
static inline struct plane plane_in(const axf_task *task, const axf_operand *operand,
                                    const struct tile *tile) {
    if (operand->kind == AXF_OPERAND_IMMEDIATE)
        return (struct plane){(const char *)&operand->value, 0};
    const int32_t last = task->rank - 1, along = last - !is_transposed(task, operand);
    return (struct plane){address_in(operand, place_range(task->shape, operand->strides, tile->rows).offset +
                                                  tile->columns.start * operand->strides[last]),
                          along >= 0 ? operand->strides[along] * axf_element_bytes(operand->dtype) : 0};
}

static inline struct one_step step_on_tile(const axf_task *task, struct operands step,
                                           const struct tile *tile) {
    const struct plane out = plane_in(task, task->out, tile);
    return (struct one_step){step.op,
                             task->out->dtype,
                             tile->rows.count,
                             tile->columns.count,
                             plane_in(task, step.v, tile),
                             plane_in(task, step.a, tile),
                             step.a->kind == AXF_OPERAND_IMMEDIATE || step.a->strides[task->rank - 1] == 0,
                             is_transposed(task, step.v),
                             is_transposed(task, step.a),
                             false,
                             (char *)out.data,
                             out.pitch};
}

#endif
