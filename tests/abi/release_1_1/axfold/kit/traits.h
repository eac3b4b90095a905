/* What the table of steps says of one step, and what follows from it for a task. */
#ifndef AXFOLD_KIT_TRAITS_H
#define AXFOLD_KIT_TRAITS_H

#include <axfold/plugin.h>

#include <stdbool.h>

typedef struct axf_step_traits {
    const char *name;
    const char *meaning;
    int32_t operands;
    int32_t traits;
    int32_t abi_minor;
    int32_t formula_revision;
} axf_step_traits;

/* NULL for a number that is no step. */
static inline const axf_step_traits *axf_traits_of_step(axf_op op) {
#define AXF_TRAITS_ROW(X, constant, number, name, operands, traits, minor, revision, meaning, ...)           \
    {name, meaning, operands, traits, minor, revision},
    static const axf_step_traits table[] = {AXF_STEP_TABLE(AXF_TRAITS_ROW, )};
#undef AXF_TRAITS_ROW
    static_assert(sizeof table / sizeof *table == AXF_OP_END - 1,
                  "the steps are numbered from 1, with no gap");
    return op > 0 && op < AXF_OP_END ? &table[op - 1] : NULL;
}

/* Whether it is a step with any of these traits. */
static inline bool axf_step_is(axf_op op, int32_t traits) {
    return op > 0 && op < AXF_OP_END && (axf_traits_of_step(op)->traits & traits) != 0;
}

/* Whether a device with no float64 lacks this step on float32 too. */
static inline bool axf_step_needs_float64(axf_op op) {
    return axf_step_is(op, AXF_USES_FLOAT64);
}

/* A set of the term's values that later steps name, in which bit n is the value after n steps. */
static inline uint32_t axf_task_forks(const axf_task *task) {
    uint32_t named = 0;
    for (int32_t number = 0; number < task->step_count; number++) {
        const axf_task_step *step = axf_task_step_at(task, number);
        named |= step->a && step->a->kind == AXF_OPERAND_STEP ? 1U << step->a->offset : 0;
        named |= step->b && step->b->kind == AXF_OPERAND_STEP ? 1U << step->b->offset : 0;
    }
    return named;
}

/* What the `abi_minor` of a task, whose steps are known, must be. */
static inline int32_t axf_minor_needed_by(const axf_task *task) {
    int32_t needed =
        axf_task_forks(task) || task->order == AXF_ORDER_FUSED || task->kernel == AXF_KERNEL_SORT ? 1 : 0;
    for (int32_t number = 0; number < task->step_count; number++) {
        int32_t added = axf_traits_of_step(axf_task_step_at(task, number)->op)->abi_minor;
        needed = added > needed ? added : needed;
    }
    return needed;
}

#endif
