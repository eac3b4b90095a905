#include "term/permute.h"

#include <stdlib.h>
#include <string.h>

axf_task copy_of_task(const axf_task *task) {
    axf_task copy = {0};
    memcpy(&copy, task, task->size < sizeof copy ? task->size : sizeof copy);
    copy.size = sizeof copy;
    return copy;
}

/* A dimension along which nothing moves goes first. */
static uint64_t slowness(int64_t stride) {
    return (uint64_t)llabs(stride) - 1;
}

static const axf_operand *permute_operand(struct permuted_task *permuted, int number,
                                          const axf_operand *operand, const int32_t *order, int32_t rank) {
    if (!has_strides(operand))
        return operand;
    for (int32_t dimension = 0; dimension < rank; dimension++)
        permuted->strides[number][dimension] = operand->strides[order[dimension]];
    permuted->operands[number] = *operand;
    permuted->operands[number].strides = permuted->strides[number];
    return &permuted->operands[number];
}

const axf_task *sort_dimensions(struct permuted_task *permuted, const axf_task *task, int32_t count,
                                const int64_t *strides) {
    int32_t order[AXF_MAX_TASK_RANK];
    for (int32_t dimension = 0; dimension < task->rank; dimension++) {
        int32_t at = dimension;
        for (; dimension < count && at > 0 && slowness(strides[order[at - 1]]) < slowness(strides[dimension]);
             at--)
            order[at] = order[at - 1];
        order[at] = dimension;
    }
    const axf_operand *operands[MOST_OPERANDS] = {0};
    for (int number = 0; number < operand_count(task); number++) {
        const axf_operand *operand = operand_at(task, number);
        operands[number] = number > 1 && operand == task->x
                               ? operands[1]
                               : permute_operand(permuted, number, operand, order, task->rank);
    }
    for (int32_t dimension = 0; dimension < task->rank; dimension++)
        permuted->shape[dimension] = task->shape[order[dimension]];
    for (int32_t number = 0; number < task->step_count; number++)
        permuted->steps[number] = (axf_task_step){axf_task_step_at(task, number)->op, 0,
                                                  operands[3 + 2 * number], operands[4 + 2 * number]};
    permuted->task = copy_of_task(task);
    permuted->task.shape = permuted->shape;
    permuted->task.out = operands[0];
    permuted->task.x = operands[1];
    permuted->task.mask = operands[2];
    const axf_operand **finishing =
        task->order == AXF_ORDER_FUSED ? &permuted->task.bias : &permuted->task.divisor;
    *finishing = permute_operand(permuted, OF_THE_RESULT, *finishing, order, task->rank);
    permuted->task.steps = permuted->steps;
    permuted->task.step_size = sizeof *permuted->steps;
    return &permuted->task;
}
