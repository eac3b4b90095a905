/* A task's operands one by one, and the same task with its dimensions in another order. */
#ifndef CPU_OMP_TERM_PERMUTE_H
#define CPU_OMP_TERM_PERMUTE_H

#include <axfold/plugin.h>

#include <stdbool.h>

enum { MOST_OPERANDS = 3 + 2 * AXF_MAX_TASK_STEPS };

/* A divisor or a bias. No task has both. */
enum { OF_THE_RESULT = MOST_OPERANDS };

/* `out`, x, the mask, and a and b of each step. Some are NULL. */
static inline int operand_count(const axf_task *task) {
    return 3 + 2 * task->step_count;
}

static inline const axf_operand *operand_at(const axf_task *task, int number) {
    if (number < 3)
        return number == 0 ? task->out : number == 1 ? task->x : task->mask;
    const axf_task_step *step = axf_task_step_at(task, (number - 3) / 2);
    return number % 2 ? step->a : step->b;
}

static inline bool has_strides(const axf_operand *operand) {
    return operand && operand->kind != AXF_OPERAND_IMMEDIATE && operand->kind != AXF_OPERAND_STEP;
}

/* A caller that was built against older headers has a shorter struct. */
axf_task copy_of_task(const axf_task *task);

struct permuted_task {
    axf_task task;
    int64_t shape[AXF_MAX_TASK_RANK], strides[MOST_OPERANDS + 1][AXF_MAX_TASK_RANK];
    axf_operand operands[MOST_OPERANDS + 1];
    axf_task_step steps[AXF_MAX_TASK_STEPS];
};

/* A task with no index, with its first `count` dimensions in the order of falling `strides`. */
const axf_task *sort_dimensions(struct permuted_task *permuted, const axf_task *task, int32_t count,
                                const int64_t *strides);

#endif
