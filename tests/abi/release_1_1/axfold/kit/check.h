/* Declining a task that a plugin does not understand. The rest of the kit takes a task's numbers on trust, so that
 * its switches stay cheap, and would treat an unknown one as some other. So a kernel starts with:
 *
 *     if (!axf_task_is_known(context, task))
 *         return AXF_UNSUPPORTED;
 */
#ifndef AXFOLD_KIT_CHECK_H
#define AXFOLD_KIT_CHECK_H

#include <axfold/kit/convert.h>
#include <axfold/kit/traits.h>

#include <stdbool.h>

/* Sets of the numbers in a table, one bit for each. */
#define AXF_BIT(number) (UINT64_C(1) << (number))
#define AXF_BIT_OF_ROW(constant, ...) | AXF_BIT(constant)
#define AXF_ALL_OF(TABLE) (0 TABLE(AXF_BIT_OF_ROW))

#define AXF_FITS_A_SET(constant, ...) static_assert((constant) < 64, #constant " has no bit in a set");
AXF_DTYPE_TABLE(AXF_FITS_A_SET)
AXF_FOLD_TABLE(AXF_FITS_A_SET)
AXF_KERNEL_TABLE(AXF_FITS_A_SET)
#undef AXF_FITS_A_SET

/* Gives the reason. It is out of line, so that a check costs its caller only a compare and a branch. */
static __attribute__((cold, noinline, unused)) void axf_decline(const axf_context *context, const char *what,
                                                                int64_t number) {
    (void)context->host->fail(AXF_UNSUPPORTED, "a task has the unsupported %s %lld", what, (long long)number);
}

/* These return `holds`, or whether `number` is in the set. */
static inline __attribute__((always_inline)) bool axf_expect(const axf_context *context, bool holds,
                                                             const char *what, int64_t number) {
    if (!holds)
        axf_decline(context, what, number);
    return holds;
}

static inline __attribute__((always_inline)) bool axf_expect_in(const axf_context *context, uint64_t set,
                                                                const char *what, int32_t number) {
    return axf_expect(context, (uint32_t)number < 64 && set >> number & 1U, what, number);
}

static inline __attribute__((always_inline)) bool axf_operand_is_known(const axf_context *context,
                                                                       const axf_operand *operand,
                                                                       uint64_t kinds, bool may_be_state) {
    if (operand->kind != AXF_OPERAND_TENSOR)
        return axf_expect_in(context, kinds, "operand kind", operand->kind);
    return (may_be_state && axf_is_state(operand->dtype)) ||
           axf_expect_in(context, AXF_ALL_OF(AXF_DTYPE_TABLE), "dtype", operand->dtype);
}

/* Of an operand of the step that has `number`. */
static inline bool axf_step_operand_is_known(const axf_context *context, const axf_operand *operand,
                                             int32_t number) {
    if (operand && operand->kind == AXF_OPERAND_STEP)
        return axf_expect(context, operand->offset >= 1 && operand->offset <= number, "fork",
                          operand->offset);
    return !operand ||
           axf_operand_is_known(context, operand,
                                AXF_BIT(AXF_OPERAND_IMMEDIATE) | AXF_BIT(AXF_OPERAND_POSITION), false);
}

/* Of the steps, the mask, the divisor and the index, which the smallest tasks lack. */
static __attribute__((noinline, unused)) bool axf_extras_are_known(const axf_context *context,
                                                                   const axf_task *task) {
    const int32_t unfit = axf_is_float(task->work_type) ? AXF_INTEGERS_ONLY : AXF_FLOATS_ONLY;
    if (!axf_expect(context, (uint32_t)task->step_count <= AXF_MAX_TASK_STEPS, "step count",
                    task->step_count))
        return false;
    for (int32_t number = 0; number < task->step_count; number++) {
        const axf_task_step *step = axf_task_step_at(task, number);
        const axf_step_traits *row = axf_traits_of_step(step->op);
        const bool has_immediate = step->a && step->a->kind == AXF_OPERAND_IMMEDIATE;
        if (!axf_expect(context, row && !(row->traits & (has_immediate ? unfit : unfit | AXF_TAKES_WHOLE)),
                        "step", step->op) ||
            !axf_step_operand_is_known(context, step->a, number) ||
            !axf_step_operand_is_known(context, step->b, number))
            return false;
    }
    return (!task->mask || axf_operand_is_known(context, task->mask, 0, false)) &&
           (!task->index || axf_operand_is_known(context, task->index, 0, false)) &&
           (!task->divisor ||
            axf_operand_is_known(context, task->divisor, AXF_BIT(AXF_OPERAND_IMMEDIATE), false));
}

/* Whether a task has the one form that the fused order is defined for. Its steps are known. */
static __attribute__((noinline, unused)) bool axf_fused_is_known(const axf_context *context,
                                                                 const axf_task *task) {
    const axf_task_step *step = task->step_count == 1 ? axf_task_step_at(task, 0) : NULL;
    const bool sums_products = task->fold == AXF_FOLD_SUM && axf_is_float(task->work_type) && step &&
                               step->op == AXF_MUL && step->a && step->a->kind == AXF_OPERAND_TENSOR &&
                               task->x->kind == AXF_OPERAND_TENSOR && !axf_is_state(task->x->dtype);
    const bool is_plain = !task->mask && !task->divisor && !(task->flags & AXF_TASK_SKIP_NAN) &&
                          task->first == 0 && !axf_is_state(task->out->dtype);
    return axf_expect(context, sums_products && is_plain, "order", task->order) &&
           (!task->bias || axf_operand_is_known(context, task->bias, 0, false));
}

/* Whether plugin.h gives every number of the task a meaning where it stands: its kernel, fold, operator, order,
 * flags, types, steps and operand kinds; and whether its ranks and step count are within the limits. If not, the
 * host is told which is at fault. It touches no tensor's memory. */
static inline bool axf_task_is_known(const axf_context *context, const axf_task *task) {
    enum {
        FLAGS = AXF_TASK_ACCUMULATE | AXF_TASK_SKIP_NAN | AXF_TASK_LAST_INDEX | AXF_TASK_EXCLUSIVE,
        SORT_FLAGS = AXF_TASK_SKIP_NAN | AXF_TASK_DESCENDING | AXF_TASK_GIVES_INDEX,
        VALUES = AXF_BIT(AXF_OPERAND_IMMEDIATE) | AXF_BIT(AXF_OPERAND_POSITION),
        RANDOM = AXF_BIT(AXF_OPERAND_UNIFORM) | AXF_BIT(AXF_OPERAND_NORMAL),
        TYPES = AXF_BIT(AXF_FLOAT32) | AXF_BIT(AXF_FLOAT64) | AXF_BIT(AXF_INT64) | AXF_BIT(AXF_UINT64),
        JOINS = AXF_BIT(AXF_ADD) | AXF_BIT(AXF_SUB) | AXF_BIT(AXF_MUL) | AXF_BIT(AXF_MIN) | AXF_BIT(AXF_MAX) |
                AXF_BIT(AXF_EQ),
        SUM = AXF_BIT(AXF_FOLD_SUM),
        TREE = AXF_BIT(AXF_ORDER_TREE),
        FUSED = AXF_BIT(AXF_ORDER_FUSED),
        ORDERS = TREE | AXF_BIT(AXF_ORDER_EXACT) | AXF_BIT(AXF_ORDER_ANY),
        /* A field that the kernel does not use may hold 0, or any number that is known. */
        NO_FOLD = AXF_BIT(0) | AXF_ALL_OF(AXF_FOLD_TABLE),
        NO_OP = AXF_BIT(0) | JOINS,
        NO_TYPE = AXF_BIT(0) | TYPES
    };
    static const struct axf_kernel_takes {
        uint32_t ops, folds, fold_types, orders;
    } takes[] = {
        {NO_OP, NO_FOLD, NO_TYPE, ORDERS},                                         /* broadcast */
        {JOINS, NO_FOLD, NO_TYPE, ORDERS},                                         /* accumulate */
        {NO_OP, AXF_ALL_OF(AXF_FOLD_TABLE), TYPES, ORDERS | FUSED},                /* reduce */
        {NO_OP, SUM | AXF_BIT(AXF_FOLD_PROD), TYPES, TREE},                        /* scan */
        {NO_OP, SUM | AXF_BIT(AXF_FOLD_MIN) | AXF_BIT(AXF_FOLD_MAX), TYPES, TREE}, /* scatter */
        {NO_OP, NO_FOLD, NO_TYPE, ORDERS},                                         /* gather */
        {NO_OP, SUM, TYPES, TREE | AXF_BIT(AXF_ORDER_ANY) | FUSED},                /* matmul */
        {NO_OP, NO_FOLD, NO_TYPE, ORDERS},                                         /* sort */
    };
    enum { KERNELS = sizeof takes / sizeof *takes };
    static_assert(AXF_ALL_OF(AXF_KERNEL_TABLE) == AXF_BIT(KERNELS + 1) - 2, "each kernel needs a row");
    const uint32_t row = (uint32_t)task->kernel - 1;
    if (!axf_expect(context, row < KERNELS, "kernel", task->kernel))
        return false;
    const bool has_states = task->kernel == AXF_KERNEL_REDUCE || task->kernel == AXF_KERNEL_SCAN;
    const uint32_t flags = task->kernel == AXF_KERNEL_SORT ? SORT_FLAGS : FLAGS;
    return axf_expect(context, (uint32_t)task->rank - 1 < AXF_MAX_TASK_RANK, "rank", task->rank) &&
           axf_expect(context, (uint32_t)task->group_rank < (uint32_t)task->rank, "group rank",
                      task->group_rank) &&
           axf_expect(context, !(task->flags & ~flags), "flags", task->flags) &&
           axf_expect_in(context, TYPES, "working type", task->work_type) &&
           axf_expect_in(context, takes[row].ops, "operator", task->op) &&
           axf_expect_in(context, takes[row].folds, "fold", task->fold) &&
           axf_expect_in(context, takes[row].fold_types, "fold type", task->fold_type) &&
           axf_expect_in(context, takes[row].orders, "order", task->order) &&
           axf_operand_is_known(context, task->out, 0, has_states) &&
           axf_operand_is_known(context, task->x,
                                task->kernel == AXF_KERNEL_BROADCAST ? VALUES | RANDOM : VALUES,
                                has_states) &&
           (!(task->step_count || task->mask || task->divisor || task->index) ||
            axf_extras_are_known(context, task)) &&
           (task->order != AXF_ORDER_FUSED || axf_fused_is_known(context, task)) &&
           axf_expect(context, (uint32_t)task->nan_test_step <= (uint32_t)task->step_count, "NaN test step",
                      task->nan_test_step);
}

#endif
